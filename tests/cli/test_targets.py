"""Several targets in one run, and taking it up again."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from paribus import _each
from paribus._cli.header import Header
from paribus._cli.targets import targets

LINE = "select data.csv --target y --target =t?,flat --drop größe"
ODD = "=t<b>"


@pytest.fixture(autouse=True)
def _more_outcomes(table):
    table["=t1"], table["flat"] = np.random.default_rng(1).normal(table["noise"]).round(3), 1
    table.to_csv("data.csv", index=False)


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        (["T_*"], ["t_1", "t_2"]),
        (["t_2", "t_?,Y"], ["t_2", "t_1", "y"]),
        (["a,b"], ["a,b"]),
        (["why?"], ["why?"]),
        (["*[mg]"], ["x [mg]"]),
        (["z*"], ["z*"]),
    ],
)
def test_names_lists_and_patterns(typed, found):
    assert targets(typed, Header(["t_1", "t_2", "t_w", "y", "a,b", "why?", "whyx", "x [mg]"]), {"t_w"}) == found


def test_every_view_has_the_findings_over_all_outcomes(run, table):
    table.rename(columns={"=t1": ODD}).to_csv("data.csv", index=False)
    done = run(f"{LINE.replace('?', '*')} --fdr 0.01 --save r.json --report r.html")
    assert "3 findings for 2 of 2 outcomes" in done.stdout
    assert "'flat' could not be analysed" in done.stderr
    assert sorted(each.name for each in Path().iterdir()) == ["data.csv", "r.html", "r.json"]
    page = Path("r.html").read_text(encoding="utf-8")
    assert ("=t&lt;b&gt;" in page, ODD in page) == (True, False)
    assert run("show r.json").stdout == done.stdout
    found = json.loads(run("show r.json --format json --fwer 0.01").stdout)
    assert (found["selected"], list(found["failed"])) == ({"y": ["dose", "age"], ODD: ["noise"]}, ["flat"])
    rows = pd.read_csv(io.StringIO(run("show r.json --format csv").stdout))
    assert rows["outcome"].tolist() == ["y"] * 3 + [f"'{ODD}"] * 3
    assert rows["name"].tolist() == ["dose", "age", "noise"] * 2
    alone = run(f"select data.csv --target y --drop größe --drop flat --drop {ODD} --fdr 0.01 --format json")
    assert run("show r.json --outcome Y --format json").stdout == alone.stdout
    for flags, cause in ("--explain age", "--outcome"), ("--outcome flat", "one class"), ("--outcome z", "it has 'y'"):
        assert cause in run(f"show r.json {flags}", status=2).stderr


def test_a_stopped_run_resumes_only_on_the_same_data_flags_and_version(run, table, monkeypatch):
    whole, analysed, real = run(LINE, "--format", "json").stdout, [], _each.select

    def stopping_at(stop):
        def select(X, y, **keywords):
            analysed.append(y.name)
            if y.name == stop:
                raise KeyboardInterrupt
            return real(X, y, **keywords)

        analysed.clear()
        monkeypatch.setattr(_each, "select", select)

    def starts_afresh(*flags):
        stopping_at("y")
        return run(LINE, *flags, status=130) and analysed == ["y"]

    stopping_at("=t1")
    run(LINE, status=130)
    assert starts_afresh("--seed", "1")
    with monkeypatch.context() as patch:
        patch.setattr("paribus._cli.unfinished.versions", lambda: {"paribus": "0"})
        assert starts_afresh()
    table[1:].to_csv("data.csv", index=False)
    assert starts_afresh()
    table.to_csv("data.csv", index=False)
    stopping_at(None)
    done = run(LINE, "--format", "json", "--jobs", "1")
    assert (done.stdout, analysed) == (whole, ["=t1", "flat"])
    assert "Resuming: 1 of 3" in done.stderr
    assert not list(Path().glob("paribus-unfinished-*"))


def test_a_folder_that_cannot_be_written_does_not_stop_the_run(run, monkeypatch):
    monkeypatch.setattr("paribus._cli.unfinished.Unfinished.of", classmethod(lambda cls, *_: cls(Path("gone/folder"))))
    done = run("select data.csv --target y* --format json")
    assert list(json.loads(done.stdout)["selected"]) == ["y"]
    assert "cannot be resumed" in done.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("select data.csv --target z*", "matches the pattern 'z*'"),
        ("select data.csv --target ,", "needs the name"),
        ("select data.csv --target *", "No column of"),
        ("select data.csv --target y,agee", "did you mean 'age'"),
        ("select data.csv --target y,age --drop age", "both --target and --drop"),
        ("select data.csv --target y,age --margin 0.1", "for one outcome"),
        ("importance data.csv --target y,age", "Only select"),
    ],
)
def test_mistakes(run, line, cause):
    assert cause in run(line, status=2).stderr
