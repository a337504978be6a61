import json

from click.testing import CliRunner

from studies.cells import Cell
from studies.runner import study_command


def test_a_stopped_study_resumes_and_a_miss_fails_it(tmp_path):
    seen, out = [], tmp_path / "out.jsonl"
    command = study_command("demo", [Cell("c", lambda seed: seen.append(seed) or {"fdr": 0.5}, {"fdr": 0.1})])
    options = ["--jobs", "1", "--first-seed", "0", "--out", str(out), "--repeats"]
    CliRunner().invoke(command, [*options, "2"])
    out.write_text(out.read_text() + '{"cell": "c", "se')
    result = CliRunner().invoke(command, [*options, "4"])
    assert seen == [json.loads(line)["seed"] for line in out.read_text().splitlines()] == [0, 1, 2, 3]
    assert (result.exit_code, "FAILED: fdr" in result.output) == (1, True)
