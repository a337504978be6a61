"""The manual's examples run and print what it shows, its links lead somewhere, and it names the whole interface.

A page's `python` and `sh` blocks run in order, in one folder. A `text` block shows what the block before it prints: all
of it, or its first lines if it ends in "...". Run this file as a script to renew those blocks, then check their prose.
"""

import io
import re
import shlex
from contextlib import chdir, redirect_stdout
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from click.testing import CliRunner
from matplotlib import pyplot

from paribus._cli import main

ROOT = Path(__file__).parents[1]
PAGES = [*(ROOT / f"{name}.md" for name in ("README", "CHANGELOG", "CONTRIBUTING")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?(?:e[-+]\d+)?)")
CUT = "...\n"


def read(page):
    return page.read_text(encoding="utf-8")


def examples(page, language="python"):
    return [code for kind, code in BLOCK.findall(read(page)) if kind == language]


@cache
def run(page):
    """The names that the page's examples define, and what each of its `text` blocks should hold."""
    names, outputs, printed = {"__name__": "example"}, [], ""
    with TemporaryDirectory() as folder, chdir(folder):
        for kind, code in BLOCK.findall(read(page)):
            if kind == "python":
                with redirect_stdout(io.StringIO()) as stream:
                    exec(compile(code, page.name, "exec"), names)
                printed = stream.getvalue()
            elif kind == "sh":
                printed = "".join(map(command, code.splitlines()))
            elif kind == "text":
                first = printed.splitlines(keepends=True)[: code.count("\n") - 1]
                outputs.append("".join(first) + CUT if code.endswith(f"\n{CUT}") else printed)
    pyplot.close("all")
    return names, outputs


def command(line):
    program, *arguments = shlex.split(line)
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert (program, result.exit_code) == ("paribus", 0), result.output
    return result.stdout


def words_and_numbers(text):
    parts = NUMBER.split(text)
    return [part.split() for part in parts[::2]], [float(part) for part in parts[1::2]]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(page):
    for printed, shown in zip(run(page)[1], examples(page, "text"), strict=True):
        words, numbers = words_and_numbers(shown)
        # The last digit can vary with the machine.
        assert words_and_numbers(printed) == (words, pytest.approx(numbers, rel=0.02, abs=0)), printed


@pytest.fixture
def studies():
    return run(ROOT / "docs" / "worked-studies.md")[0]


def test_the_start_finds_what_its_prose_says():
    result = run(ROOT / "docs" / "getting-started.md")[0]["result"]
    assert result.selected == ["sex", "bmi", "bp"]
    assert result.sets[3:] == [("s5",)]


def test_the_cohort_shows_what_its_prose_says(studies):
    cohort, response = studies["cohort"], studies["response"]
    assert cohort.sets == [("pnodes",), ("progrec",), ("horTh",), ("age",)]
    assert "age" not in cohort.selected
    assert cohort.effects_frame().set_index("name")["step_effect"]["pnodes"] == pytest.approx(4 / 3, abs=0.04)
    assert cohort.to_frame().set_index("name")["marginal_pvalue"]["tsize"] < 0.01
    assert cohort.ruled_out(0.01) == ["menostat"]
    assert response.selected == []
    assert response.treatment_frame()["high"].item() < 0
    assert response.treatment_frame()["overlap"].item() < 0.9


def test_the_genotypes_show_what_their_prose_says(studies):
    mapped = studies["mapped"]
    assert mapped.selected == ["age"]
    assert sorted(sorted({"v5", "v26"}.intersection(each)) for each in mapped.sets[1:]) == [["v26"], ["v5"]]


def test_the_booster_shows_what_its_prose_says(studies):
    true = ["dose", "age", "weight"]
    assert studies["shuffled"].select(fwer=0.05).selected == [*true, "waist"]
    assert studies["conditional"].select(fwer=0.05).selected == true
    assert studies["conditional"].share[2] < 0.1
    assert studies["population"].selected == true
    assert set(studies["population"].interactions[0]) == {"dose", "age"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page))
    assert [link for link in links if not leads_somewhere(page, *link)] == []


def leads_somewhere(page, path, anchor):
    target = page.parent / path if path else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_manual_names_the_whole_interface():
    """Every name, keyword, flag, choice, design and column, and the top keys of the JSON."""
    manual = " ".join(code for page in ROOT.glob("docs/*.md") for code in re.findall(r"`[^`\n]+`", read(page)))
    names = set()
    for line in read(ROOT / "tests" / "public_interface.txt").splitlines():
        if line.startswith(("paribus", "design")) or " frame " in line:
            names.update(re.findall(r"[A-Za-z-][\w-]*", line))
        elif line.count(".") == 1:
            names.add(line.partition(".")[2])
    assert names - {*re.findall(r"[\w-]+", manual), "file", "saved", "frame", "rows", "keywords"} == set()


def renew(page):
    outputs = iter(run(page)[1])
    text = BLOCK.sub(lambda block: f"```text\n{next(outputs)}```" if block[1] == "text" else block[0], read(page))
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    for each in PAGES:
        if examples(each) and examples(each, "text"):
            renew(each)
