import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import paribus
from paribus._api import METHODS
from paribus._cli import main
from paribus._methods.knockoffs import choose
from paribus._output.methods import methods_paragraph

SELECT = "select data.csv --target y"


@pytest.fixture
def as_json(run):
    return lambda line, *more: json.loads(run(line, *more, "--format", "json").stdout, parse_constant=pytest.fail)


def column(document, key):
    return [variable[key] for variable in document["variables"]]


def test_select_gives_the_librarys_answer_at_a_fixed_seed(as_json, table):
    document, expected = as_json(SELECT), paribus.select(table.drop(columns="y"), table["y"], rng=0)
    assert document["selected"] == expected.selected == ["dose", "age"]
    assert column(document, "pvalue") == pytest.approx(expected.pvalue)
    assert (document["format_version"], document["seed"], document["settings"]["outcome"]) == (1, 0, "y")
    keys = "format_version sets selected error_rate guarantee missingness treatment effects interactions ruled_out"
    assert list(document) == [
        *keys.split(),
        "score",
        "diagnostics",
        "seed",
        "settings",
        "versions",
        "notes",
        "variables",
    ]
    assert as_json(f"{SELECT} --jobs 2") == document


def test_table_and_csv(run):
    assert run(SELECT).stdout.startswith("2 of 4 variables matter for y given the others")
    frame = pd.read_csv(io.StringIO(run(f"{SELECT} --format csv").stdout), index_col="name")
    assert frame["selected"].to_dict() == {"dose": True, "age": True, "noise": False, "größe": False}


def test_the_files_notes_reach_every_output(run, table):
    Path("data.csv").write_text("My study\n" + table.to_csv(sep=";", decimal=",", index=False), encoding="cp1252")
    result = run(f"{SELECT} --encoding cp1252 --decimal , --format json --save run.json --report page.html")
    note = "The header is on line 2; what stands above it was left out."
    assert note in json.loads(result.stdout)["notes"]
    assert f"Note: {note}" in result.stderr
    assert note in Path("page.html").read_text(encoding="utf-8")
    assert note in paribus.load("run.json").select(fdr=0.2).notes


@pytest.mark.parametrize("flags", ["--drop noise --features dose,age", "--cluster id --groups groups.csv"])
def test_a_header_in_capitals_gives_the_same_result(as_json, table, flags):
    Path("groups.csv").write_text("column,group\ndose,drug\nage,patient\nnoise,patient\n")
    # Read as numbers, the clusters 7 and 07 would merge.
    table = table.drop(columns="größe").assign(id=[f"{'0' * (row % 2)}{row // 4}" for row in range(len(table))])
    table.to_csv("data.csv", index=False)
    expected = as_json(f"{SELECT} {flags}")
    table.rename(columns=str.upper).to_csv("data.csv", index=False)
    document = as_json(f"{SELECT} {flags}")
    assert column(document, "pvalue") == column(expected, "pvalue")
    assert any("another letter case: 'Y'" in note for note in document["notes"])


def test_sheet(as_json, table):
    with pd.ExcelWriter("data.xlsx") as book:
        table[:50].to_excel(book, sheet_name="pilot", index=False)
        table.to_excel(book, sheet_name="main", index=False)
    assert as_json("select data.xlsx --target y --sheet main") == as_json(SELECT)


def test_columns_with_a_role_are_not_variables_and_dropped_ones_are_not_parsed(as_json, table):
    extra = {"site": np.arange(120) // 3, "w": 1 + np.arange(120) % 2, "lab": ["<5", *np.arange(119) / 7]}
    table.assign(**extra).to_csv("data.csv", index=False)
    document = as_json(f"{SELECT} --cluster site --weight w --drop lab --drop noise --seed 3")
    assert column(document, "name") == ["dose", "age", "größe"]
    assert (document["settings"]["clusters"], document["settings"]["weighted"], document["seed"]) == (40, True, 3)


def test_a_column_dropped_in_another_letter_case_is_not_parsed(as_json, table):
    table.assign(Lab=["<5", *np.arange(119) / 7]).to_csv("data.csv", index=False)
    assert column(as_json(f"{SELECT} --drop lab"), "name") == list(table.columns.drop("y"))


def test_features(as_json, table):
    table.rename(columns={"noise": "a,b"}).to_csv("data.csv", index=False)
    assert column(as_json(f"{SELECT} --features dose,gro\u0308ße --features a,b"), "name") == ["dose", "größe", "a,b"]
    table.assign(twin=table["dose"] + 0.01 * np.sin(np.arange(120))).to_csv("data.csv", index=False)
    assert "dose | twin" in as_json(f"{SELECT} --features auto")["selected"]


@pytest.mark.parametrize(
    "text", ["column,group\ndose,01\nage,01\nnoise,rest\n", "Group;Column\n01;dose\n01;age\n;größe\nrest;noise\n"]
)
def test_groups(as_json, text):
    Path("groups.csv").write_text(text, encoding="utf-8")
    document = as_json(f"{SELECT} --groups groups.csv")
    assert document["selected"] == ["01"]
    assert column(document, "members") == [["dose", "age"], ["noise"]]


def test_unlabeled_rows_and_task(as_json, table):
    table[:30].assign(y="").to_csv("more.csv", index=False)
    table.assign(y=(table["y"] > 0) * 1).to_csv("data.csv", index=False)
    settings = as_json(f"{SELECT} --unlabeled more.csv --task regression")["settings"]
    assert (settings["unlabeled_rows"], settings["task"]) == (30, "regression")


def test_importance(as_json):
    document = as_json("importance data.csv --target y --method half-cpi --draws 7 --fwer 0.05")
    assert (document["settings"]["method"], document["settings"]["draws"]) == ("half-cpi", 7)
    assert (document["selected"], document["error_rate"]["rate"]) == (["dose", "age"], "fwer")


@pytest.mark.parametrize(
    ("flags", "described"),
    [
        ("--draws 3", "own all-rows variant of CPI-knockoffs"),
        ("--draws 3 --cluster site", "rise in held-out squared loss"),
        ("--draws 3 --method lasso --sampler gaussian", "lasso coefficient difference"),
        ("--draws 3 --method shapley --sampler sequential", "Shapley-knockoff"),
    ],
)
def test_knockoffs(as_json, table, flags, described):
    table.assign(site=np.arange(120) // 2).to_csv("data.csv", index=False)
    document = as_json(f"knockoffs data.csv --target y --drop site --fdr 0.5 --save run.json {flags}")
    assert {"dose", "age"} <= set(document["selected"])
    assert list(document["variables"][0])[:5] == ["name", "selected", "statistic", "frequency", "tested"]
    paragraph = methods_paragraph(paribus.load("run.json"))
    assert described in paragraph
    assert "in 3 draws" in paragraph
    assert "cannot select fewer than 10" in as_json("show run.json --fdr 0.1")["notes"][0]


def test_choices_are_those_of_the_library():
    """The command spells them out, as importing them would slow --help."""
    types = {option.name: option.type for option in main.commands["importance"].params}
    assert types["method"].choices == METHODS
    types = {option.name: option.type for option in main.commands["knockoffs"].params}
    assert types["method"].choices == choose.METHODS


def test_show_repeats_a_run_and_changes_only_what_is_asked(run, as_json):
    assert run(f"{SELECT} --fdp 0.2 --confidence 0.8 --save run.json").stdout == run("show run.json").stdout
    assert as_json("show run.json --fdr 0.3 --correction by") == as_json(f"{SELECT} --fdr 0.3 --correction by")
    rate = as_json("show run.json --confidence 0.7")["error_rate"]
    assert rate == {"rate": "fdp", "level": 0.2, "confidence": 0.7, "correction": "bh"}


def test_show_selects_from_a_saved_importance(as_json, table):
    paribus.importance(table.drop(columns="y").to_numpy(), table["y"], rng=0).save("run.json")
    assert as_json("show run.json")["selected"] == [0, 1]


def test_demo(as_json):
    assert {"bmi", "blood pressure"} <= set(as_json("demo")["selected"])


def test_time_strata_and_dependence_reach_the_library(as_json, table):
    table.assign(seen=pd.date_range("2020-01-01", periods=120), region=["north", "south"] * 60).to_csv(
        "data.csv", index=False
    )
    timed, stratified = as_json(f"{SELECT} --time seen --drop region"), as_json(f"{SELECT} --strata region --drop seen")
    assert (timed["settings"]["dependence"], timed["settings"]["columns"]) == ("along 'seen'", 4)
    assert (stratified["settings"]["strata"], stratified["settings"]["columns"]) == (2, 4)
    pd.concat([table, table]).to_csv("data.csv", index=False)
    assert [as_json(f"{SELECT} --dependence {each}")["settings"]["rows"] for each in ("auto", "ignore")] == [120, 240]


def test_importance_on_a_scorer_shows_its_estimates(run):
    text = " ".join(run("importance data.csv --target y --method sage --loss r2").stdout.split())
    assert "selected estimate 95% low" in text
    assert "Shapley share of the gain in r2 in the population" in text
