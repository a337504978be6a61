"""Columns of numbers that the user calls labels."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import paribus
from paribus._data.problem import prepare

RNG = np.random.default_rng(0)
X = pd.DataFrame({"dose": RNG.normal(size=120), "ward": RNG.choice([4, 37, 250], 120)})
Y = X.dose.to_numpy() + 2 * (X.ward.to_numpy() == 37) + RNG.normal(size=120)
GAPPY = X.assign(ward=X.ward.mask(X.index < 3))


def test_a_named_column_is_analysed_as_a_categorical_one():
    named, typed = paribus.select(X, Y, labels=["ward"]), paribus.select(X.astype({"ward": "category"}), Y)
    pd.testing.assert_frame_equal(named.effects_frame(), typed.effects_frame())
    assert len(named.effects_frame()) == 3


@pytest.mark.parametrize(
    "table", [X, GAPPY, pl.from_pandas(GAPPY), GAPPY.to_numpy(), scipy.sparse.csr_array(X.to_numpy())]
)
def test_a_model_gets_the_column_as_it_was(table):
    read = prepare(table, Y, labels=["ward" if hasattr(table, "columns") else 1]).table
    assert sorted(map(str, read.levels[1])) == ["250", "37", "4"]
    native = read.to_native(read.values)
    assert type(native) is type(table)
    if hasattr(table, "columns"):
        assert native.equals(table)
    else:
        np.testing.assert_array_equal(*(scipy.sparse.csr_array(each).toarray() for each in (native, table)))


def test_unlabeled_rows_get_the_same_codes():
    problem = prepare(X, Y, labels=["ward"], unlabeled=X.iloc[::-1, ::-1].astype({"ward": str}))
    np.testing.assert_array_equal(problem.unlabeled, problem.table.values[::-1])


@pytest.mark.parametrize(("labels", "cause"), [(["wart"], "did you mean 'ward'"), (Y, "list of the names")])
def test_mistake(labels, cause):
    with pytest.raises(paribus.InputError, match=cause):
        paribus.select(X, Y, labels=labels)
