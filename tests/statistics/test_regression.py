"""Each fast regression against a plain one."""

import numpy as np
import pytest
from scipy.special import ndtri
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

from paribus._data.sampling import Sampling
from paribus._regression.budget import batches, blocks, pilot_rows, runs, shares
from paribus._regression.curves import CURVES
from paribus._regression.dictionary import Dictionary, Term
from paribus._regression.least_squares import LeastSquares, added_by, inverse_root, moments
from paribus._regression.logistic import Logistic
from paribus._regression.screen import pair_scores
from paribus._regression.spectrum import RIDGES, Spectrum
from paribus._regression.stepwise import forward_backward, sparse_fits
from paribus.datasets import simulate


def dictionary_of(X, weights=None):
    numeric = np.zeros(X.shape[1], dtype=bool)
    return Dictionary(X, numeric, ~numeric, Sampling.of(np.ones(len(X)) if weights is None else weights))


def left_out(model, X, y, weights):
    rest = ~np.eye(len(y), dtype=bool)
    return np.array([model.fit(X[k], y[k], sample_weight=weights[k]).predict(X[~k])[0] for k in rest])


def test_held_out_residuals_are_those_of_refits():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(40, 3)), rng.normal(size=40), rng.uniform(0.5, 2, 40)
    X = np.column_stack([X, X[:, 0] - X[:, 1]])
    expected = y - left_out(LinearRegression(), X, y, weights)
    np.testing.assert_allclose(LeastSquares(X.T, weights).held_out_residuals(y), expected, atol=1e-8)


@pytest.mark.parametrize(("p", "group"), [(8, [2]), (8, [1, 5]), (70, [3]), (70, [0, 9, 11])])
def test_ridge_for_all_columns_is_ridge_refitted_without_the_group_and_the_row(p, group):
    rng = np.random.default_rng(1)
    dictionary = dictionary_of(rng.normal(size=(30, 1)) + rng.normal(size=(30, p)), rng.uniform(0.5, 2, 30))
    _, (predicted,) = Spectrum(dictionary).ridge(np.array([group]), np.full((1, len(group)), np.inf))
    others, targets = np.delete(dictionary.linear, group, axis=0).T, dictionary.linear[group].T
    plain = [left_out(Ridge(30 * penalty), others, targets, dictionary.sampling.weights) for penalty in RIDGES]
    assert min(np.abs(each.reshape(30, -1) - predicted.T).max() for each in plain) < 1e-6


@pytest.mark.parametrize("p", [8, 70])
def test_ridge_beside_effects_is_what_it_adds_to_them_without_the_row(p):
    rng = np.random.default_rng(1)
    dictionary = dictionary_of(rng.normal(size=(30, 1)) + rng.normal(size=(30, p)), rng.uniform(0.5, 2, 30))
    weights, levels = dictionary.sampling.weights, (np.arange(30) % 4 == np.arange(1, 4)[:, None]).astype(float)
    _, ((predicted,),) = Spectrum(dictionary, levels).ridge(np.array([[0]]), np.full((1, 1), np.inf))
    target, design = dictionary.linear[0], np.vstack([dictionary.linear[1:], 1e4 * levels]).T  # so barely penalised
    alone, free = left_out(LinearRegression(), levels.T, target, weights), 1 - LeastSquares(levels, weights).leverage
    plain = [free * (left_out(Ridge(30 * each, solver="svd"), design, target, weights) - alone) for each in RIDGES]
    assert min(np.abs(each - predicted).max() for each in plain) < 1e-3


def plain_stepwise(X, y, cost):
    def evidence(small, large):
        errors = [np.linalg.lstsq(np.column_stack([np.ones(len(y)), X[:, sorted(s)]]), y)[1][0] for s in (small, large)]
        return (len(y) - len(small) - 2) * np.log(errors[0] / errors[1])

    chosen = set()
    while True:
        moves = {k: evidence(chosen, chosen | {k}) - cost for k in range(X.shape[1]) if k not in chosen}
        moves |= {k: cost - evidence(chosen - {k}, chosen) for k in chosen}
        if moves[best := max(moves, key=moves.get)] <= 0:
            return sorted(chosen)
        chosen ^= {best}


@pytest.mark.parametrize("seed", range(5))
def test_stepwise_on_cross_products_is_stepwise_by_refitting(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(80, 10))
    X[:, 2] = X[:, 0] + X[:, 1] + 0.6 * X[:, 2]  # taken first, and then no longer needed
    y = X[:, 0] + X[:, 1] + 0.3 * X[:, 5] + 0.5 * rng.normal(size=80)
    both_ways = forward_backward(moments(np.vstack([X.T, y]), np.ones(80))[1], 80, np.full(10, 4.0), 0, 10)
    assert np.flatnonzero(both_ways).tolist() == plain_stepwise(X, y, 4)

    targets = np.array([y, X[:, 7] + rng.normal(size=80), rng.normal(size=80)])  # whose searches end at different steps
    pools, costs = np.tile(np.vstack([np.ones(80), X.T]), (3, 1, 1)), np.tile([-np.inf] + [4.0] * 10, (3, 1))
    for target, chosen, residuals, leverage in zip(
        targets, *sparse_fits(pools, targets, costs, np.full(3, 80)), strict=True
    ):
        assert np.flatnonzero(chosen[1:]).tolist() == plain_stepwise(X, target, 4)
        held_out = target - left_out(LinearRegression(fit_intercept=False), pools[0, chosen].T, target, np.ones(80))
        np.testing.assert_allclose(residuals / (1 - leverage), held_out)


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_matches_the_library_and_its_own_refits(classes):
    rng = np.random.default_rng(2)
    X, weights = rng.normal(size=(150, 2)), rng.uniform(0.5, 1.5, 150)
    y = (X @ rng.normal(size=(2, classes)) + rng.gumbel(size=(150, classes))).argmax(1)
    indicators, fit = np.eye(classes)[y], Logistic(X.T, np.eye(classes)[y], weights, penalty=1e-9)
    plain = LogisticRegression(C=1e9, tol=1e-10).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(fit.probabilities, plain.predict_proba(X), atol=1e-3)
    refits = [Logistic(X.T, indicators, weights * (np.arange(150) != i), 1e-9).probabilities[i] for i in range(150)]
    assert np.abs(fit.held_out_probabilities() - refits).mean() < 0.05 * np.abs(fit.probabilities - refits).mean()


def test_terms_on_new_values_are_the_terms_on_the_table():
    X = simulate("skewed", n=200, p=8, rng=0).X.round(1)
    X[:20, 1] = np.nan
    dictionary = dictionary_of(X)
    terms = [Term(slot) for slot in range(len(dictionary.owner))] + [Term(1, c) for c in CURVES] + [Term(0, 0, 1)]
    np.testing.assert_allclose(dictionary.evaluate(terms, lambda j: X[:, j]), dictionary.evaluate(terms), atol=1e-12)


@pytest.mark.parametrize("classes", [2, 4])
def test_a_tall_logistic_fit_from_a_pilot_equals_a_plain_one(classes, monkeypatch):
    rng, rows = np.random.default_rng(0), 24_000
    flag = np.isin(np.arange(rows), np.setdiff1d(np.arange(rows), pilot_rows(rows))[::600])  # the pilot lacks it
    design = np.vstack([rng.normal(size=(3, rows)), flag])
    indicators = np.eye(classes)[
        (np.arange(classes)[:, None] * design.sum(0) + rng.gumbel(size=(classes, rows))).argmax(0)
    ]
    quick = Logistic(design, indicators, np.ones(rows))
    monkeypatch.setattr("paribus._regression.budget.TALL", rows)
    assert quick.slopes == pytest.approx(Logistic(design, indicators, np.ones(rows)).slopes, abs=1e-3)


def test_a_fit_of_many_classes_by_conjugate_gradients_equals_a_direct_one(monkeypatch):
    rng = np.random.default_rng(0)
    design, weights = simulate("linear", n=500, p=60, rng=0).X.T, rng.uniform(0.5, 1.5, 500)
    indicators = np.eye(8)[(3 * design[:8] + rng.gumbel(size=(8, 500))).argmax(0)]
    monkeypatch.setattr("paribus._regression.logistic._MOST_DIRECT", 0)
    quick = Logistic(design, indicators, weights)
    monkeypatch.setattr("paribus._regression.logistic._MOST_DIRECT", np.inf)
    assert quick.slopes == pytest.approx(Logistic(design, indicators, weights).slopes, abs=1e-3)


@pytest.mark.parametrize(
    ("places", "count"), [([], 0), ([3], 1), ([0], 0), ([0, 1], 1), ([0, 1, 3, 5, 6], 3), ([6], 0)]
)
def test_what_some_terms_add_is_the_gap_between_two_hat_matrices(places, count):
    terms = np.random.default_rng(0).normal(size=(7, 40)) * np.array([1, 1e3, 1e-3, 1, 1, 1, 0])[:, None]
    terms[5] = terms[0] + terms[1] / 1e3
    to_basis, others = inverse_root(gram := terms @ terms.T), np.delete(terms, places, 0)
    added = added_by(np.array(places, dtype=int), gram, to_basis) @ to_basis @ terms
    assert len(added) == count
    gap = np.linalg.pinv(terms, 1e-10) @ terms - np.linalg.pinv(others, 1e-10) @ others
    np.testing.assert_allclose(added.T @ added, gap, atol=1e-7)


def test_normal_scores_from_fewer_knots_are_close_to_the_exact_ones():
    rng = np.random.default_rng(0)
    values = np.exp(rng.normal(size=30_000)) * (rng.random(30_000) < 0.7)
    dictionary = Dictionary(values[:, None], np.zeros(1, bool), np.ones(1, bool), Sampling.of(np.ones(30_000)))
    exact = ndtri(dictionary.ranks[0].astype(float))
    assert dictionary.linear[1] == pytest.approx((exact - exact.mean()) / exact.std(), abs=0.02)
    assert dictionary.restore(1)(dictionary.linear[1]) == pytest.approx(values, rel=0.01)


@pytest.mark.parametrize("rows", [40, 500])
def test_the_way_back_from_normal_scores_is_interpolation_between_the_values(rows):
    rng = np.random.default_rng(0)
    values = np.sort(np.exp(1.5 * rng.normal(size=rows)))
    dictionary, scores = dictionary_of(values[:, None]), 2 * rng.normal(size=1000)
    assert dictionary.restore(1)(scores) == pytest.approx(np.interp(scores, dictionary.linear[1], values), rel=0.01)


@pytest.mark.parametrize("count", [0, 1, 20_000, 20_001, 70_001])
def test_every_division_takes_each_thing_once(count):
    for parts in runs(count), blocks(count, 90), batches(count, 90), batches(count, 10**9, 999), shares(count, 0.2):
        assert [k for part in parts for k in range(count)[part]] == list(range(count))


@pytest.mark.parametrize("slots", [5, 50])
def test_scores_of_pairs_are_their_squared_products_with_the_probes(slots):
    probes, factors = np.split(np.random.default_rng(0).normal(size=(2 + slots, 60)).astype("f"), [2])
    plain = (np.einsum("in,jn,kn->kij", factors, factors, probes) ** 2).sum(0)
    np.testing.assert_allclose(pair_scores(factors, probes, factors), plain, rtol=1e-3, atol=1e-3)
