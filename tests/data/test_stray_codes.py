"""Codes for no value and typing slips: naming them, and declaring them missing."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

import paribus
from paribus._data.problem import prepare
from paribus._data.strays import strays

DRAWS = {
    "normal": lambda rng: rng.normal(size=300),
    "age": lambda rng: rng.normal(45, 12, 300).round(),
    "rating": lambda rng: rng.integers(1, 6, 300),
    "genotype": lambda rng: rng.binomial(2, 0.3, 300),
    "income": lambda rng: rng.lognormal(10, 1, 300).round(),
    "visits": lambda rng: rng.negative_binomial(0.3, 0.2, 300),
    "claims": lambda rng: rng.lognormal(5, 2, 300) * (rng.random(300) < 0.3),
    "cylinders": lambda rng: rng.choice([4, 5, 6, 8], 300),
}


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.normal(size=120), "age": rng.integers(20, 70, 120)}, range(100, 220))
    return X, (2 * X.dose + rng.normal(size=120)).rename("gain")


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("normal", [9999]),
        ("normal", [-9999, 9999, 99]),
        ("age", [450]),
        ("age", [-9]),
        ("age", [998, 999] * 30),
        ("rating", [9]),
        ("rating", [8, 9, 55]),
        ("genotype", [-9] * 40),
        ("income", [-99, 99_999_999]),
    ],
)
def test_just_the_strays_are_found(kind, values):
    column = DRAWS[kind](np.random.default_rng(0)).astype(float)
    column[: len(values)], column[-1] = values, np.nan
    assert np.flatnonzero(strays(column, 10)).tolist() == list(range(len(values)))


@pytest.mark.parametrize("kind", DRAWS)
def test_honest_tails_raise_no_alarm(kind):
    rng = np.random.default_rng(0)
    assert all(strays(DRAWS[kind](rng).astype(float), 10) is None for _ in range(50))


def test_the_first_note_names_column_row_and_value(table):
    X, y = table
    X.loc[107, "age"], y.loc[101], y.loc[110] = 999, np.nan, 9999
    result = paribus.select(X, y, rng=0)
    assert "the outcome has 9999 at index 110; 'age' has 999 at index 107" in result.notes[0]
    assert "rows" not in result.explain("age").split(". ")[-1]


@pytest.mark.parametrize("as_outcome", [lambda y: y, lambda y: np.array(list("bac"))[np.digitize(y, [-1, 1])]])
def test_a_wide_table_names_codes_and_only_the_slips_that_decide_an_effect(as_outcome):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(120, 1000))).add_prefix("p")
    y = as_outcome(X.p0 + rng.normal(size=120))
    X.loc[3, "p0"], X.loc[4:6, "p1"], X.loc[7, "p2"] = 45, [30, 31, 32], 999
    (note,) = prepare(X, y).warnings
    assert "'p0' has 45 at index 3; 'p2' has 999 at index 7." in note


@pytest.mark.parametrize("code", [-9, "-9", "Don't know"])
def test_a_stray_class_is_named_and_can_be_declared(table, code):
    X, y = table
    status = [code, *np.where(y > 0, 2, 1).astype(type(code)).tolist()[1:]]
    assert f"{code!r} at index 100" in prepare(X, status).warnings[0]
    problem = prepare(X, status, missing={"y": code})
    assert (problem.warnings, problem.rows[0], len(np.unique(problem.response.values))) == ((), 1, 2)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, lambda X: X.to_numpy(np.float32)])
def test_declared_codes_become_gaps(table, convert):
    X, y = table
    X.loc[103, "dose"], X.loc[107, "age"], y.loc[110] = 99.9, -9, -9
    problem = prepare(given := convert(X), y.to_numpy(), missing=[-9, 99.9, 77])
    assert (np.argwhere(np.isnan(problem.table.values)).tolist(), problem.kept[10]) == ([[3, 0], [7, 1]], False)
    assert sum("was read as missing" in note for note in problem.notes) == 2
    assert "No cell holds the missing code 77. Check its spelling." in problem.notes
    assert np.isnan(np.asarray(problem.table.to_native(problem.table.values), dtype=float)[7, 1])
    assert np.asarray(given)[7, 1] == -9


def test_codes_of_named_columns_give_the_result_of_empty_cells(table):
    X, y = table
    X.loc[107, "age"], X.loc[108, "dose"], y.loc[110] = 999, 3, 3
    options = {"model": LinearRegression(), "rng": 0}
    declared = paribus.select(X, y, missing={"age": [999], "gain": 3}, **options)
    emptied = paribus.select(X.replace(999, np.nan), y.replace(3, np.nan), **options)
    np.testing.assert_array_equal(declared.pvalue, emptied.pvalue)
    with pytest.raises(paribus.InputError, match="did you mean 'age'"):
        prepare(X, y, missing={"Age": 999})
