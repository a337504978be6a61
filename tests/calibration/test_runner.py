import json

import pytest
from click.testing import CliRunner

from studies import calibration, comparison_page, runner
from studies.cells import Cell, summarise
from studies.digest import digest, peers_digest, present_digest
from studies.page import page, pooled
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


def test_a_study_never_resumes_from_other_code(tmp_path):
    seen, out = [], tmp_path / "out.jsonl"
    cell = Cell("c", lambda seed: seen.append(seed) or {"fdr": rate}, {"fdr": 0.1})
    command = study_command("demo", [cell], lambda: f"code with a rate of {rate}")
    options = ["--jobs", "1", "--first-seed", "0", "--out", str(out), "--repeats", "2"]
    out.write_text(json.dumps({"cell": "c", "seed": 0, "measures": {"fdr": 0.0}}) + "\n")
    rate = 0.0
    assert CliRunner().invoke(command, options).exit_code == 0
    rate = 0.5
    assert "FAILED: fdr" in CliRunner().invoke(command, options).output
    assert seen == [0, 1, 0, 1]


@pytest.mark.parametrize(("rate", "count"), [(0.0, 3), (0.5, 15)])
def test_a_cell_that_misses_within_its_time_gets_more(tmp_path, monkeypatch, rate, count):
    monkeypatch.setattr(runner, "_timed", lambda cell, seed: {"fdr": rate, "seconds": 1.0})
    command = study_command("demo", [Cell("c", dict, {"fdr": 0.1})])
    result = CliRunner().invoke(command, ["--jobs", "1", "--seconds", "3", "--out", str(tmp_path / "out.jsonl")])
    assert f"[{count} repeats]" in result.output


def test_the_page_shows_only_repeats_of_the_present_code(tmp_path, monkeypatch):
    def save(*cells):
        records = (
            {"cell": cell, "seed": runner.REPORTED_SEEDS + k, "code": code, "measures": {"coverage": 0.95}}
            for cell, code in cells
            for k in range(3)
        )
        (tmp_path / "calibration.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))

    monkeypatch.setattr(calibration, "CELLS", [Cell(f"effects/{name}", dict, {}) for name in ("unrelated", "wide")])
    save(("effects/unrelated", present_digest()), ("effects/wide", "other"))
    assert [line.split("`")[1] for line in page(tmp_path, "").splitlines() if line.startswith("| `")] == [
        "effects/unrelated"
    ]
    save(("effects/wide", "other"))
    with pytest.raises(SystemExit, match="no repeats of the present code"):
        page(tmp_path, "")


CODE = '"""A module."""\nLEVEL = 0.1\n"""A constant."""\ndef f():\n    """A function."""\n    return "text"\n'


@pytest.mark.parametrize(
    ("file", "text", "counts"),
    [
        ("package/inner/a.py", CODE.replace("A ", "The ") + "\n# a comment\n", False),
        ("package/inner/a.py", "LEVEL = (0.1)\ndef f(): return 'text'", False),
        ("studies/page.py", "other = 1", False),
        ("package/inner/a.py", CODE.replace("0.1", "0.2"), True),
        ("package/inner/a.py", CODE.replace("text", "other"), True),
        ("package/page.py", "other = 1", True),
        ("studies/cells.py", "other = 1", True),
    ],
)
def test_the_digest_follows_code_and_not_comments(tmp_path, file, text, counts):
    for name in ("package/inner/a.py", "studies/cells.py", "studies/page.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(CODE)
    before = digest(tmp_path / "package", tmp_path / "studies")
    (tmp_path / file).write_text(text)
    assert (digest(tmp_path / "package", tmp_path / "studies") != before) == counts


def test_the_comparison_marks_a_rate_that_is_clearly_too_high(tmp_path):
    for study, code, cell, rate in (
        ("comparison", present_digest(), "ordinary/line/select", 0.05),
        ("peers", peers_digest(), "ordinary/line/regression", 0.4),
    ):
        record = {"cell": cell, "code": code, "measures": {"fdr": rate, "power": 0.9}}
        lines = (json.dumps(record | {"seed": runner.REPORTED_SEEDS + k}) + "\n" for k in range(3))
        (tmp_path / f"{study}.jsonl").write_text("".join(lines))
    assert "| `line` | 3 | .05 ± .00 / .90 ± .00 | **.40 ± .00** / .90 ± .00 |" in comparison_page.page(
        tmp_path, "", ""
    )


def test_a_cell_that_repeats_another_adds_no_precision_to_the_pooled_rate():
    rates = [0, 0.5, 0.1, 0.2]
    assert pooled([rates, rates]).mean == pytest.approx(0.2)
    assert pooled([rates, rates]).error == pytest.approx(summarise([{"fdr": each} for each in rates])["fdr"].error)
