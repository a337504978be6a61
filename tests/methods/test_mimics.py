"""The safeguards against null columns that mimic an effect. Their error rates are cells of the calibration study."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

import paribus
from paribus._data.sampling import Sampling
from paribus._inference.background import Background, level_variances
from paribus._inference.nugget import Nearest
from paribus._inference.posterior import Pool, level_odds, nested_odds
from paribus._methods.few_effects import few_effects
from paribus._methods.nuisances import Nuisances
from studies import mimic_designs as designs


def has_background(X, y, **options):
    nuisances, width = Nuisances.of(X, y, rng=0, **options), X.shape[1]
    return few_effects(nuisances, np.arange(width), width).pool.background.is_present


def test_the_odds_of_each_background_are_those_of_its_whole_covariance():
    rng, rows, ridge = np.random.default_rng(0), 30, 0.2
    table, target = rng.standard_normal((8, rows)), rng.standard_normal((1, rows))
    terms, target = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (table[:3], target))
    _, roots, components = np.linalg.svd(table, full_matrices=False)
    background = Background(terms @ components.T, target @ components.T, level_variances(roots**2), 1.0)
    pool = Pool(terms @ terms.T, target @ terms.T, rows, *[None] * 5, background)

    def plain(model, variances):
        covariance = np.eye(rows) + components.T * variances @ components + terms[model].T @ terms[model] / ridge
        noise = target[0] @ np.linalg.solve(covariance, target[0]) / rows
        return multivariate_normal(cov=noise * covariance).logpdf(target[0])

    fast = level_odds(pool, np.array([[0, 2, -1], [1, -1, -1]]), ridge)
    slow = np.array([[plain(model, each) for each in background.variances] for model in ([0, 2], [1])])
    assert np.ptp(fast - slow) < 1e-8 < np.ptp(fast)
    fast = nested_odds(pool, np.array([[0, 1, 2]]), ridge)[0]
    slow = np.array([[plain(np.arange(size), each) for size in range(4)] for each in background.variances])
    assert np.ptp(fast - slow) < 1e-8 < np.ptp(fast)


@pytest.mark.parametrize("design", [designs.siblings, designs.ancestry])
def test_relatives_and_ancestry_are_a_background(design):
    data = design(np.random.default_rng(0))
    assert has_background(data.X, data.y)


def test_many_small_effects_are_no_background():
    data = paribus.datasets.simulate("weak", n=200, p=100, rng=0)
    assert not has_background(data.X, data.y)


@pytest.mark.parametrize("slope", [0, 0.6])
def test_the_nugget_is_what_a_variable_does_beyond_a_shared_function(slope):
    rng = np.random.default_rng(0)
    points = rng.random((2, 3000))
    x, y = rng.normal(np.cos(5 * points.sum(0)), size=(2, 3000))
    y += slope * x
    direction, sampling = (x * (x @ y) / (x @ x))[None], Sampling(np.ones(3000))
    nearest = Nearest.of(points, sampling.units)
    own = nearest.nugget(direction, y[None], sampling).own
    assert nearest.shared(direction, y[None], sampling) > 10
    assert own > 5 if slope else own < 2


@pytest.mark.parametrize(
    "seed", [10012, 10034, 10020], ids=["a product of copies", "its own normal scores", "a copy beside its spline"]
)
def test_a_curve_is_not_given_to_copies_when_other_terms_hide_it(seed):
    data = designs.stones(np.random.default_rng(seed), 500)
    result = paribus.select(data.X, data.y, rng=seed)
    assert any(0 in each for each in result.sets)
    assert all(0 in each for each in result.sets[len(result.selected) :])


def test_a_follower_is_left_out_with_a_note_unless_it_also_acts():
    data = designs.FOLLOWERS["band"](np.random.default_rng(1))
    result = paribus.select(data.X, data.y, rng=0)
    assert sorted(result.selected) == [1, 4, 7]
    assert any("follows the same function" in note for note in result.notes)
    acting = replace(data, y=data.y + 0.6 * data.X[:, -1])
    assert 9 in paribus.select(acting.X, acting.y, rng=0).selected


def test_a_sensor_gets_no_set_beside_its_motor():
    data = designs.motors(np.random.default_rng(3), 3000)
    assert sorted(map(min, paribus.select(data.X, data.y, rng=0).sets)) == [0, 1, 2, 3]


def test_a_cause_that_other_columns_nearly_fix_is_not_left_out():
    rng = np.random.default_rng(3)
    X = rng.standard_normal((1000, 5))
    X[:, 1] = plan = rng.integers(5, size=1000)
    X[:, 2] = np.array([0, 1, 0.6, 1.1, 0.9])[plan] * np.minimum(5 + 1.5 * X[:, 0] + 0.08 * X[:, 2], 6)
    assert paribus.select(X, rng.normal(6 * np.tanh(X[:, 2] - 4)), rng=0).sets == [(2,)]


def test_a_variable_is_never_its_own_leader(monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"label": rng.choice([*"abc", None], 600), "dose": rng.normal(size=600)})
    y = rng.normal(2 * X.label.isna() + (X.label == "a") + X.dose)
    offered = []

    def check(self, terms, others, leaders, groups):
        offered.append(len(leaders))

    monkeypatch.setattr("paribus._methods.followers.Followers.check", check)
    paribus.select(X, y, rng=0)
    assert max(offered) == 1


def test_a_function_that_is_plain_only_in_the_follower_is_found():
    data = designs.faint_follower(designs.parity, np.random.default_rng(0))
    result = paribus.select(data.X, data.y, rng=0)
    assert result.pvalue[-1] > 0.05 > 100 * result.pvalue[10:14].max()
    assert {1, 4, 7, 15} in map(set, result.sets)
