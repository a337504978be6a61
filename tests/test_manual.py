"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    pyplot.close("all")
    assert "paribus" in names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def run_example(name, argument, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, str(argument)])
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def test_in_the_breast_cancer_data_groups_are_the_finding(tmp_path, monkeypatch):
    names = run_example("breast_cancer", tmp_path / "tree.png", monkeypatch)
    assert names["alone"].selected == []
    assert any("worst texture" in each for each in names["grouped"].sets)
    assert any("worst radius" in str(each) for each in names["grouped"].sets)
    assert (tmp_path / "tree.png").exists()


@pytest.mark.parametrize(
    ("name", "table", "shown"),
    [
        ("pbcseq", "pbcseq.csv", "312 clusters"),
        ("vrc01", "vrc01.csv", "position 280"),
        ("riboflavin", "riboflavin.csv", "YXLD_at"),
        ("labor", "labor_proteomics.csv.gz", "Angiopoietin.2"),
        ("gbsg", "gbsg.csv", "299 events"),
        ("actg175", "actg175.csv.gz", "average effect"),
    ],
)
def test_examples_on_real_tables(name, table, shown, real_file, monkeypatch, capsys):
    run_example(name, real_file(table.removesuffix(".csv")), monkeypatch)
    assert shown in capsys.readouterr().out
