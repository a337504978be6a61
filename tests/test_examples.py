"""The scripts in examples/ run, and find what they say."""

import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run_example(name, argument, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, str(argument)])
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def test_in_the_breast_cancer_data_groups_are_the_finding(tmp_path, monkeypatch):
    names = run_example("breast_cancer", tmp_path / "tree.png", monkeypatch)
    assert names["alone"].selected == []
    assert "mean texture | worst texture" in names["grouped"].selected
    assert any("worst radius" in str(each) for each in names["grouped"].sets)
    assert (tmp_path / "tree.png").exists()


@pytest.mark.parametrize(
    ("name", "table", "shown"),
    [
        ("pbcseq", "pbcseq.csv", "312 clusters"),
        ("vrc01", "vrc01.csv", "position 456"),
        ("riboflavin", "riboflavin.csv", "YXLD_at"),
        ("labor", "labor_proteomics.csv.gz", "Angiopoietin.2"),
        ("gbsg", "gbsg.csv", "299 events"),
        ("actg175", "actg175.csv.gz", "average effect"),
    ],
)
def test_examples_on_real_tables(name, table, shown, real_file, monkeypatch, capsys):
    run_example(name, real_file(table.removesuffix(".csv")), monkeypatch)
    assert shown in capsys.readouterr().out
