import numpy as np
import pandas as pd
import pytest

import paribus


@pytest.fixture(scope="module")
def selection():
    rng, n = np.random.default_rng(0), 300
    X = pd.DataFrame({"heat": rng.normal(size=n), "lipid": rng.integers(100, 900, n), "site": rng.choice([*"abc"], n)})
    X["fahrenheit"], X["site code"] = 32 - 1.8 * X["heat"], X["site"].map({"a": "z", "b": "x", "c": "y"})
    X["same"], X["empty"], X["seldom"] = 7, np.nan, np.arange(n) == 3
    X["pid"], X["counter"], X["name"] = rng.permutation(n) * 3, np.arange(n), [f"s{k}" for k in range(n)]
    X["patient_id"] = rng.integers(0, 60, n)
    X["seen"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days := rng.integers(0, 400, n), unit="D")
    y = X["heat"] + days / 100 + rng.normal(size=n)
    y[:4] = np.nan
    return paribus.select(X.assign(seldom=np.arange(n) == 9), y, fdr=0.01, rng=0)


@pytest.mark.parametrize(
    "note",
    [
        "4 row(s) without an outcome",
        "constant or empty: 'same', 'empty'.",
        "identifiers, not measurements: 'pid', 'counter', 'name', 'patient_id'.",
        "differ from the rest: 'seldom'.",
        "numbers of days: 'seen'.",
        "'patient_id' repeats",
        "'heat', 'fahrenheit'; 'site', 'site code'.",
    ],
)
def test_each_is_named_in_the_notes(selection, note):
    assert any(note in each for each in selection.notes)


def test_copies_do_not_hide_each_other_and_dates_are_tested(selection):
    assert selection.selected == ["heat", "seen"]
    assert selection.members["heat"] == ["heat", "fahrenheit"]


def test_every_column_keeps_its_place(selection):
    frame = selection.to_frame().set_index("name")
    assert len(frame) == len(selection.mask) == 13
    assert (frame.loc[["same", "pid", "fahrenheit", "seldom"], "pvalue"] == 1).all()
    effects = ["effect", "effect_low", "effect_high"]
    assert (
        not frame.drop(columns=[*effects, "set", "probability_in_set", "marginal_pvalue", "upper_bound"])
        .isna()
        .any(axis=None)
    )
    # An untested column has no effect, and a label of several contrasts has no single one.
    assert frame.index[frame[effects].notna().all(axis=1)].tolist() == ["heat", "lipid", "seen"]


def test_a_full_set_of_dummies_is_explained_and_found_as_a_group():
    rng = np.random.default_rng(1)
    X = pd.get_dummies(pd.DataFrame({"x": rng.normal(size=200), "g": rng.choice([*"abc"], 200)}))
    y = 2 * X["g_a"] + rng.normal(size=200)
    alone = paribus.select(X, y, rng=0)
    assert (alone.pvalue[1:] == 1).all()
    assert any("exact functions" in note and "'g_a'" in note for note in alone.notes)
    assert paribus.select(X, y, features={"g": ["g_a", "g_b", "g_c"]}, rng=0).selected == ["g"]


def test_an_index_of_something_is_a_measurement():
    rng = np.random.default_rng(2)
    X = pd.DataFrame(rng.integers(18, 40, (90, 4)), columns=["body_mass_index", "index", "row_index", "patient index"])
    result = paribus.select(X, X["body_mass_index"] + rng.normal(size=90), rng=0)
    assert result.selected == ["body_mass_index"]
    assert any("not measurements: 'index', 'row_index', 'patient index'." in note for note in result.notes)
