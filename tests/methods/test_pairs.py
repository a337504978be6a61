"""Pairs that act together, beside the textbook's regression with products."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import paribus
from paribus._inference.pairs import Pair, Pairs, Sides, reported
from paribus._inference.rule import Rule
from paribus._methods.pairs.weights import Weights
from paribus.datasets._simulation import chain
from studies.mimic_designs import FOLLOWERS
from studies.pair_cells import quick_pairs
from studies.pair_designs import INTERACTING, PairTable


def columns(rows=400, width=4):
    rng = np.random.default_rng(0)
    return chain(rng, rows, width, 0.3), rng


def unordered(pairs):
    return set(map(frozenset, pairs))


def test_the_effects_in_a_pair_of_flags_are_the_differences_between_its_cells():
    X, rng = columns(width=2)
    X = pd.DataFrame(1 * (X > 0), columns=["drug", "diet"])
    y = X.drug * (1 - 2 * X.diet) + rng.standard_normal(len(X))
    found = paribus.select(X, y).interactions_frame().query("name == 'drug'")
    cells = y.groupby([X.drug, X.diet])
    means, variances = cells.mean(), cells.var() / cells.size()
    assert found["at"].tolist() == ["0", "1"]
    np.testing.assert_allclose(found.effect, means[1] - means[0], atol=1e-4)
    np.testing.assert_allclose((found.high - found.low) / 3.93, np.sqrt(variances[1] + variances[0]), rtol=0.1)


def test_a_pair_with_no_effect_alone_is_found_in_any_order_and_units():
    X, rng = columns()
    X, y = pd.DataFrame(X, columns=list("abcd")), np.cos(2 * (X[:, 0] - X[:, 3])) + 0.5 * rng.standard_normal(len(X))
    result, order = paribus.select(X, y), rng.permutation(len(X))
    again = paribus.select(10 * X.iloc[order, ::-1] + 3, y[order])
    assert unordered(result.interactions) == unordered(again.interactions) == {frozenset("ad")}
    assert again.interactions_frame().pvalue[0] == pytest.approx(result.interactions_frame().pvalue[0], rel=0.05, abs=0)


def test_a_pair_is_on_the_scale_of_the_effects():
    X, rng = columns(1500)
    chance = expit(2 * X[:, 0] + 2 * X[:, 2] - 2)
    assert quick_pairs(PairTable(X, rng.random(len(X)) < chance, set())) == []
    assert unordered(quick_pairs(PairTable(X, rng.normal(chance, 0.1), set()))) == {frozenset((0, 2))}


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_rounding_makes_no_pair_in_an_exact_sum(seed):
    X = chain(np.random.default_rng(seed), 500, 6, 0.5)
    assert quick_pairs(PairTable(X, X[:, 0] + 2 * X[:, 1], set())) == []


def test_flags_that_fix_the_outcome_together_are_a_pair():
    X = 1 * (columns()[0] > 0)
    assert unordered(quick_pairs(PairTable(X, X[:, 0] ^ X[:, 1], set()))) == {frozenset((0, 1))}


@pytest.mark.parametrize("name", ["classes", "grades", "counts", "survival", "matched", "labels", "polarisers"])
def test_each_kind_of_outcome_and_column_has_its_pair(name):
    table = INTERACTING[name](np.random.default_rng(0))
    assert unordered(quick_pairs(table)) == table.pairs


def test_near_copies_are_named_together_and_not_ruled_out():
    X, rng = columns()
    X[:, 3] = X[:, 0] + 0.03 * X[:, 3]
    result = paribus.select(X, X[:, 2] + 0.6 * X[:, 0] * X[:, 2] + rng.standard_normal(len(X)))
    [sides] = result.interactions
    assert {frozenset(np.ravel(each)) for each in sides} == {frozenset((0, 3)), frozenset((2,))}
    assert result.verdicts(0.5).would_help[[0, 3]].tolist() == ["fewer near copies"] * 2
    assert "At least one of" in result.explain(3)


def test_a_column_that_follows_the_outcomes_own_rule_is_in_no_pair():
    data = FOLLOWERS["product"](np.random.default_rng(0))
    assert any(9 in each for each in quick_pairs(PairTable(data.X, data.y, set())))  # without the allowance
    assert not any(9 in np.hstack(each) for each in paribus.select(data.X, data.y).interactions)


def test_a_treatment_is_one_side_of_every_pair():
    X, rng = columns()
    treated = pd.Series(rng.integers(2, size=len(X)), name="arm")
    y = X[:, 0] * X[:, 2] + 2 * treated.to_numpy() * (X[:, 1] > 0) + rng.standard_normal(len(X))
    result = paribus.select(X, y, treatment=treated)
    assert result.interactions == [("arm", *each) for each in result.sets]
    found = result.interactions_frame().query("given == 1")
    assert ((found.low < [0, 1, 2]) & (found.high > [0, 1, 2])).all()


def test_only_tested_variables_are_paired_and_a_group_is_one_side():
    X, rng = columns(width=6)
    y = X[:, 0] * X[:, 1] + X[:, 1] * X[:, 3] + X[:, 3] * X[:, 5] + rng.standard_normal(len(X))
    table = PairTable(X, y, set(), {"features": {"first": [0, 1], "second": [2, 3]}})
    assert unordered(quick_pairs(table)) == {frozenset(("first", "second"))}


@pytest.mark.parametrize("leading", [[], [2], [0, 3, 4], range(6)])
def test_the_weights_of_all_pairs_add_up_to_one(leading):
    assert Weights(range(6), leading, 6).of(*np.triu_indices(6, 1)).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("rule", "count"), [({"fdr": 0.1}, 2), ({"fwer": 0.1}, 1), ({"fdr": 0.1, "correction": "by"}, 1), ({"fdr": 0.4}, 3)]
)
def test_each_rule_spends_half_of_its_level_on_whether_a_pair_is_there(rule, count):
    found = [Pair(p, 0.1, (Sides((k,), (9,), 0.0),), ()) for k, p in enumerate([0.03, 0.001, 0.009])]
    told = reported(Pairs(tuple(found), 10), Rule.of(**rule))
    assert [sides.one for _, sides in told] == [(1,), (2,), (0,)][:count]
