import numpy as np
import pandas as pd
import pytest
from scipy.linalg import toeplitz
from scipy.optimize import minimize

import paribus
from paribus import GaussianKnockoffs, InputError
from paribus._methods.knockoffs.checks import exchangeability
from paribus._methods.knockoffs.generators.choose import fit_generator
from paribus._methods.knockoffs.generators.covariance import shrunk_correlation
from paribus._methods.knockoffs.generators.separation import equicorrelated, minimum_reconstructability
from paribus._methods.nuisances import Nuisances
from paribus._seeds import Seeds
from paribus.datasets import simulate

SIGMA = toeplitz(0.6 ** np.arange(6))


def analyse(X, features=None):
    return Nuisances.of(X, np.arange(len(X)), features=features, rng=0)


def draw(nuisances, sampler):
    features = nuisances.problem.drawn_columns
    if sampler == "parallel":
        rows, rng = np.arange(len(nuisances.problem.kept)), np.random.default_rng(0)
        return np.hstack([law.draw(rows, 1, rng)[0] for law in nuisances.sampler.laws(features)])
    return fit_generator(sampler, nuisances, features).draw(Seeds(1))


def swap_error(X, knockoffs, groups):
    """The most that swapping one group changes the covariance of [X, X̃]."""
    covariance, p, errors = np.cov(np.hstack([X, knockoffs]).T), X.shape[1], []
    for group in map(np.array, groups):
        order = np.arange(2 * p)
        order[group], order[group + p] = group + p, group
        errors.append(np.abs(covariance[np.ix_(order, order)] - covariance).max())
    return max(errors)


@pytest.fixture(scope="module")
def X():
    return np.random.default_rng(0).multivariate_normal(np.ones(6), SIGMA, 12_000)


@pytest.mark.parametrize(
    "sampler", ["sequential", "gaussian", GaussianKnockoffs(method="equicorrelated"), GaussianKnockoffs(SIGMA)]
)
def test_swaps_keep_the_covariance(X, sampler):
    nuisances = analyse(X)
    knockoffs = draw(nuisances, sampler)
    assert swap_error(X, knockoffs, np.arange(6)[:, None]) < 0.05
    assert np.var(X - knockoffs, axis=0).min() > 0.4
    assert exchangeability(nuisances.dictionary, knockoffs, np.arange(6)[:, None], np.random.default_rng(0)) > 0.01


def test_parallel_draws_fail_the_same_checks(X):
    nuisances = analyse(X)
    drawn = draw(nuisances, "parallel")
    assert swap_error(X, drawn, np.arange(6)[:, None]) > 0.15
    assert exchangeability(nuisances.dictionary, drawn, np.arange(6)[:, None], np.random.default_rng(0)) < 1e-6


@pytest.mark.parametrize(("sampler", "expected"), [("sequential", 0.6), ("parallel", 0.6**3)])
def test_correlation_of_two_stand_ins(X, sampler, expected):
    assert np.corrcoef(draw(analyse(X[:, :2]), sampler).T)[0, 1] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("sampler", ["sequential", "gaussian"])
def test_group_knockoffs_swap_as_groups_and_leave_untested_columns(X, sampler):
    groups = {"a": [2, 0, 1], "b": [3, 4]}
    knockoffs = draw(analyse(X, groups), sampler)
    assert swap_error(X, knockoffs, groups.values()) < 0.05
    assert swap_error(X, knockoffs, [[1]]) > 0.2
    assert np.array_equal(knockoffs[:, 5], X[:, 5])


def test_sequential_knockoffs_of_mixed_columns_are_legal_values():
    nuisances = analyse(simulate("mixed", n=300, p=10, rng=0).X)
    knockoffs, values = draw(nuisances, "sequential"), nuisances.problem.table.values
    assert not np.isnan(knockoffs).any()
    for j in (1, 2, 3):
        assert set(knockoffs[:, j]) <= set(values[:, j])
        assert np.mean(knockoffs[:, j] != values[:, j]) > 0.1


@pytest.mark.parametrize("sampler", ["sequential", "gaussian"])
def test_more_columns_than_rows(sampler):
    X = simulate("null", n=100, p=150, correlation=0.7, rng=0).X
    knockoffs = draw(analyse(X), sampler)
    assert np.mean(knockoffs[:, 1:] * knockoffs[:, :-1]) == pytest.approx(0.7, abs=0.06)
    assert np.mean(knockoffs[:, 1:] * X[:, :-1]) == pytest.approx(0.7, abs=0.06)
    assert np.mean(knockoffs * X) < 0.85


def test_mvr_reaches_the_optimum_of_a_general_solver():
    sigma = np.corrcoef(np.random.default_rng(0).normal(size=(8, 25)))

    def loss(s):
        eigenvalues = np.linalg.eigvalsh(2 * sigma - np.diag(s))
        return (1 / eigenvalues).sum() + (1 / s).sum() if min(eigenvalues[0], s.min()) > 0 else 1e9

    best = minimize(loss, equicorrelated(sigma) / 2, method="SLSQP")
    assert loss(minimum_reconstructability(sigma, np.linalg.inv(sigma))) == pytest.approx(best.fun, rel=0.005)


def test_a_pair_of_near_copies_spoils_only_its_own_mvr_knockoffs():
    sigma = np.eye(5)
    sigma[0, 1] = sigma[1, 0] = 0.999999
    assert minimum_reconstructability(sigma, np.linalg.inv(sigma))[2:].min() > 0.9
    assert equicorrelated(sigma).max() < 1e-5


def test_shrinking_keeps_strong_correlations_and_drops_noise():
    dictionary = analyse(simulate("null", n=200, p=300, rng=0).X).dictionary
    correlation = np.abs(shrunk_correlation(dictionary)[0])
    assert np.diagonal(correlation, 1).mean() == pytest.approx(0.6, abs=0.02)
    assert np.diagonal(correlation, 50).mean() < 0.02


def test_own_covariance_is_in_the_columns_units(X):
    units = np.array([1e6, -1, 1e-4, 3, -20, 1])
    plain = GaussianKnockoffs(SIGMA).draw_knockoffs(X[:50], 0)
    scaled = GaussianKnockoffs(SIGMA * np.outer(units, units)).draw_knockoffs(X[:50] * units, 0)
    np.testing.assert_allclose(scaled / units, plain, atol=1e-8)


@pytest.mark.parametrize(
    ("covariance", "message"),
    [
        (np.eye(5), "shape"),
        (np.triu(SIGMA), "not symmetric"),
        (SIGMA - 0.9 * np.eye(6), "not positive"),
        (SIGMA * np.nan, "finite"),
    ],
)
def test_a_bad_covariance_is_refused(X, covariance, message):
    with pytest.raises(InputError, match=message):
        paribus.knockoffs(X[:50], X[:50, 0], method="lasso", sampler=GaussianKnockoffs(covariance))


def test_a_covariance_frame_is_matched_by_name(X):
    names = [*"abcdef"]
    frame, sigma = pd.DataFrame(X[:200], columns=names), pd.DataFrame(SIGMA, names, names)
    expected = GaussianKnockoffs(SIGMA).draw_knockoffs(frame, rng=0)
    mixed = sigma.loc[[*"cadbfe"], [*"cadbfe"]]
    for given in (mixed, mixed.reset_index(drop=True), mixed.sort_index(), pd.DataFrame(SIGMA)):
        np.testing.assert_allclose(GaussianKnockoffs(given).draw_knockoffs(frame, rng=0), expected)
    by_name, by_position = (draw(analyse(frame), GaussianKnockoffs(given)) for given in (mixed, SIGMA))
    np.testing.assert_allclose(by_name, by_position)
    with pytest.raises(InputError, match="no column 'a'"):
        GaussianKnockoffs(sigma.rename(columns={"a": "z"})).draw_knockoffs(frame)
    with pytest.raises(InputError, match="square"):
        GaussianKnockoffs(sigma[:3]).draw_knockoffs(frame)
