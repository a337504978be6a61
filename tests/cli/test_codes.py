"""Value labels, missing codes and counts in files."""

import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

RATING = {1: "poor", 2: "fair", 3: "good", 4: "excellent", 8: "Don't know"}


@pytest.fixture
def select(run):
    return lambda flags: json.loads(run(f"select {flags} --format json").stdout)


def save(table, name, values, labels, measure=None):
    """With the column v."""
    write = pyreadstat.write_sav if name.endswith("sav") else pyreadstat.write_dta
    options = {"variable_measure": {"v": measure}} if measure else {}
    write(table.assign(v=np.asarray(values, float)), name, variable_value_labels={"v": labels}, **options)


def rating(table):
    return np.append([8] * 6, pd.qcut(table.y, 4, False)[6:] + 1)


@pytest.mark.parametrize(
    ("labels", "control"),
    [({0: "waitlist", 1: "CBT"}, 0), ({1: "waitlist", 2: "standard"}, 1), ({1: "drug", 2: "placebo"}, 2)],
)
def test_the_control_arm(table, select, labels, control):
    save(table, "t.dta", np.random.default_rng(0).choice(list(labels), 120), labels)
    assert select("t.dta --target y --treatment v")["treatment"][0]["control"] == labels[control]


def test_the_first_level_of_a_factor_is_the_reference(table, select):
    levels = ["waitlist", "CBT", "both"]
    rdata.write_rds("t.rds", table.assign(arm=pd.Categorical(np.random.default_rng(0).choice(levels, 120), levels)))
    effects = [each for each in select("t.rds --target y")["effects"] if each["name"] == "arm"]
    assert [(each["level"], each["reference"]) for each in effects] == [("CBT", "waitlist"), ("both", "waitlist")]


@pytest.mark.parametrize(
    ("flag", "event"), [("", "relapsed"), ("--event-code 0", "clear"), ("--event-code Clear", "clear")]
)
def test_a_code_or_a_label_names_the_event(table, select, flag, event):
    save(table.assign(y=np.exp(table.y / 4)), "t.dta", np.arange(120) % 3 > 0, {0: "clear", 1: "relapsed"})
    settings = select(f"t.dta --target y --event v {flag}")["settings"]
    assert (settings["event_code"], settings["events"]) == (event, 80 if event == "relapsed" else 40)


@pytest.mark.parametrize(
    ("name", "measure", "flag", "task", "rows"),
    [
        ("t.sav", "scale", "", "regression", 114),
        ("t.sav", "ordinal", "", "ordinal", 114),
        ("t.sav", "nominal", "", "classification", 120),
        ("t.dta", None, "--task ordinal", "ordinal", 114),
        ("t.dta", None, "--task regression", "regression", 114),
        ("t.dta", None, "--missing v=8 --order 1,2,good,4", "ordinal", 114),
    ],
)
def test_the_measure_decides_and_no_answer_is_no_grade(table, select, name, measure, flag, task, rows):
    save(table.drop(columns="y"), name, rating(table), RATING, measure)
    found = select(f"{name} --target v {flag}")
    assert (found["settings"]["task"], found["settings"]["rows"]) == (task, rows)
    assert found["settings"].get("grades") == ("poor < fair < good < excellent" if task == "ordinal" else None)
    assert any("Don't know" in note or "'8' was read as missing" in note for note in found["notes"])


def test_no_response_to_a_treatment_is_a_grade(table, select):
    save(
        table.drop(columns="y"),
        "t.sav",
        pd.qcut(table.y, 3, False),
        {0: "No response", 1: "some", 2: "full"},
        "ordinal",
    )
    assert select("t.sav --target v")["settings"]["grades"] == "No response < some < full"


def test_a_stray_is_named_by_its_line_and_can_be_declared(table, select, run):
    table = table.assign(site=np.arange(120) // 2).astype({"age": object})
    table.loc[7, "dose"], table.loc[9, "y"], table.loc[11, "age"] = 9999, 59, "refused"
    table.to_csv("t.csv", index=False)
    flags = "t.csv --target y --cluster site --missing AGE=refused"
    assert "the outcome has 59 at line 11; 'dose' has 9999 at line 9" in select(flags)["notes"][0]
    settings = select(f"{flags} --missing 9999,59")["settings"]
    assert (settings["rows"], settings["missing_cells"], settings["clusters"]) == (119, 2, 60)
    assert "did you mean 'dose'" in run(f"select {flags} --missing dos=9999", status=2).stderr


def test_a_table_of_counts(select, run):
    pd.DataFrame({"smoker": [0, 0, 1, 1], "ill": [0, 1, 0, 1], "n": [900, 100, 750, 250]}).to_csv("t.csv", index=False)
    assert select("t.csv --target ill --frequency n")["variables"][0]["effect"] == pytest.approx(3, rel=0.01)
    assert all(
        "--frequency" in run(f"select t.csv --target ill {flag}", status=2).stderr for flag in ("", "--weight n")
    )
