"""The sampler's grids, which fit what its curves miss on tables of thousands of rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import paribus
from paribus._methods.nuisances import Nuisances
from paribus._nuisance.samplers.grids import Grid

ROWS = 6000


def law_of_first(*columns, **options):
    X = np.column_stack(columns)
    return Nuisances.of(X, np.arange(len(X)) % 7 + X[:, 1], rng=0, **options).sampler.laws([np.array([0])])[0]


def test_a_grid_equals_two_passes_of_its_plain_smoother():
    rng, cells = np.random.default_rng(0), 3
    axes, target, weights = rng.random((2, 80), dtype="f"), rng.normal(size=(2, 80)), rng.integers(3, size=80) * 1.0
    along = (1 - np.abs(axes[:, :, None] * cells - np.arange(cells + 1))).clip(0)
    tents = np.einsum("ij,ik->ijk", *along).reshape(80, -1)
    smoother = tents / (weights @ tents + 1) @ tents.T * weights
    held_out = (np.eye(80) - smoother) / (1 - smoother.diagonal())[:, None]
    found = Grid(axes, cells).held_out_residuals(target, weights)
    assert found == pytest.approx(target @ (held_out @ held_out).T, abs=1e-5)


def test_a_rare_flag_that_follows_nothing_looks_even():
    rng = np.random.default_rng(0)
    freedom, chi_square = Grid(rng.random((2, ROWS)), 10).unevenness((rng.random((1, ROWS)) < 0.005) - 0.005)
    assert chi_square < freedom + 3 * np.sqrt(2 * freedom)


@pytest.mark.parametrize(
    ("shape", "options"),
    [(lambda a, b: np.tanh(2 * (a + b)), {}), (lambda a, b: 1.5 * a / (1 + b**2), {"clusters": np.arange(ROWS) // 10})],
)
@pytest.mark.usefixtures("followers_unchecked")
def test_a_flag_is_not_found_for_a_shape_that_it_shares_with_the_outcome(shape, options, monkeypatch):
    rng = np.random.default_rng(1)
    a, b = rng.standard_normal((2, ROWS))
    X, y = pd.DataFrame({"flag": rng.random(ROWS) < expit(3 * shape(a, b)), "a": a, "b": b}), 3 * shape(a, b)
    y += rng.standard_normal(ROWS)
    assert paribus.select(X, y, features=["flag"], rng=0, **options).pvalue[0] > 0.01
    monkeypatch.setattr("paribus._nuisance.samplers.grids._MOST_GRIDS", 0)
    assert paribus.select(X, y, features=["flag"], rng=0, **options).pvalue[0] < 1e-3


def test_draws_have_the_spread_that_the_grids_leave():
    rng = np.random.default_rng(2)
    a, b = rng.standard_normal((2, ROWS))
    draws = law_of_first(x := rng.normal(np.sin(2 * a * b), 0.15), a, b).quadrature()[:, :, 0]
    assert draws.var(0).mean() == pytest.approx((x - draws.mean(0)).var(), rel=0.3)


def test_a_rare_flag_stays_possible_on_every_row_and_keeps_its_rate():
    rng = np.random.default_rng(3)
    a, b = rng.standard_normal((2, ROWS))
    flag = rng.random(ROWS) < 0.002 + 0.5 * ((np.abs(a - b) < 0.15) & (a > 0))
    chances = np.abs(flag - np.abs(law_of_first(flag, a, b).residuals[0]) * flag.std())
    assert chances.min() > 0
    assert chances.mean() == pytest.approx(flag.mean(), rel=0.1)
    assert chances[np.abs(a - b) > 0.4].mean() < flag.mean() / 4


def test_columns_that_are_constant_within_few_clusters_get_no_grid(monkeypatch):
    rng, clusters = np.random.default_rng(4), np.arange(ROWS) // 30
    a, b = rng.standard_normal((2, ROWS // 30))
    columns = rng.normal(a**2 + b)[clusters], a[clusters], b[clusters]
    found = law_of_first(*columns, clusters=clusters).residuals
    monkeypatch.setattr("paribus._nuisance.samplers.grids._MOST_GRIDS", 0)
    assert np.array_equal(found, law_of_first(*columns, clusters=clusters).residuals)
