"""Null columns that predict the outcome well. Each table pairs four true columns with four such proxies."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import paribus


def pairs(rng, n):
    true = rng.normal(size=(n, 4))
    return true, rng.normal(0.8 * true, 0.6)


def with_gaps(rng, values):
    return np.where(rng.random(values.shape) < 0.2, np.nan, values)


def missing_numbers(rng):
    true, proxies = pairs(rng, 500)
    return np.hstack([with_gaps(rng, true), proxies]), true.sum(1)


def missing_labels(rng):
    true, proxies = pairs(rng, 500)
    levels = np.digitize(true, [-0.5, 0.5])
    X = pd.DataFrame(np.hstack([with_gaps(rng, levels), proxies]))
    return X.astype(dict.fromkeys(range(4), "category")), levels.sum(1)


def missing_labels_of_many_levels(rng):
    levels = rng.integers(20, size=(3000, 4))
    effects = np.linspace(-1.7, 1.7, 20)[levels]
    X = pd.DataFrame(np.hstack([with_gaps(rng, levels), rng.normal(effects, 0.6)]))
    return X.astype(dict.fromkeys(range(4), "category")), effects.sum(1)


def missing_roots_of_squares(rng):
    true = rng.normal(size=(1000, 4))
    return np.hstack([with_gaps(rng, true), rng.normal(true**2, 0.7)]), (true**2).sum(1)


def missing_log_normals(rng):
    true, proxies = pairs(rng, 1500)
    return np.exp(np.hstack([with_gaps(rng, true), proxies])), true.sum(1)


def jumps(rng):
    true = rng.normal(size=(1500, 4))
    return np.hstack([true, rng.normal(true > 0.5, 0.3)]), 2 * (true > 0.5).sum(1)


def sites(rng):
    """The first column has eighty levels, and the proxies measure the site."""
    site, effects, true = rng.integers(80, size=1000), rng.normal(size=80), rng.normal(size=(1000, 3))
    X = pd.DataFrame(np.column_stack([site, true, rng.normal(effects[site, None], 0.7, (1000, 4))]))
    return X.astype({0: int}).astype({0: "category"}), effects[site] + true.sum(1)


@pytest.mark.parametrize(
    ("make", "model"),
    [
        *((make, None) for make in (missing_labels, missing_roots_of_squares, missing_log_normals, jumps, sites)),
        (missing_labels_of_many_levels, None),
        (missing_numbers, None),
        (missing_numbers, make_pipeline(SimpleImputer(), Ridge())),
    ],
)
def test_the_true_columns_are_found_and_their_proxies_are_not(make, model):
    rng = np.random.default_rng(2)
    X, signal = make(rng)
    y = rng.normal(signal, 0.5)
    pvalue = paribus.select(X, y, model=model, rng=0).pvalue
    assert pvalue[:4].max() < 1e-3 < pvalue[4:].min()
    # Without the true columns the proxies do matter, so the check above could fail.
    assert paribus.select(pd.DataFrame(X).iloc[:, 4:], y, model=model, rng=0).pvalue.min() < 1e-3


def test_gaps_are_treated_alike_with_another_sampler():
    rng = np.random.default_rng(0)
    X, signal = missing_labels(rng)
    pvalue = paribus.select(X, rng.normal(signal, 0.5), sampler=Ridge(), rng=0).pvalue
    assert pvalue[:4].max() < 1e-3 < pvalue[4:].min()
