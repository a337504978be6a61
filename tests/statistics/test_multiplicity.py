from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from paribus._inference import multiplicity as rules
from paribus._inference.combination import combine, favour_side

# Off any round grid, so that no p-value sits exactly on a step of a rule.
pvalue = st.integers(0, 999).map(lambda k: ((k + 0.371) / 1000) ** 3) | st.just(1.0)
pvalue_lists = st.lists(pvalue, min_size=1, max_size=8).map(np.array)
levels = st.sampled_from([0.01, 0.05, 0.1, 0.3])


def flat(pvalues):
    return np.full(len(pvalues), np.inf)


@given(pvalue_lists, levels, st.sampled_from(["bh", "by"]))
def test_fdr_rules_match_scipy(pvalues, level, method):
    mask = rules.false_discovery_rate(pvalues, flat(pvalues), level, method == "by")
    np.testing.assert_array_equal(mask, false_discovery_control(pvalues, method=method) <= level)


def subsets(count):
    return [list(each) for size in range(1, count + 1) for each in combinations(range(count), size)]


@given(pvalue_lists, levels)
def test_holm_is_closed_testing_by_bonferroni(pvalues, level):
    kept = {k for subset in subsets(len(pvalues)) if pvalues[subset].min() * len(subset) > level for k in subset}
    assert set(np.flatnonzero(~rules.family_wise(pvalues, flat(pvalues), level))) == kept


@given(pvalue_lists, levels, levels)
def test_fdp_rule_takes_the_longest_list_within_the_simes_bound(pvalues, proportion, risk):
    def bound(chosen):
        return min(len(chosen), *((chosen > risk * k / len(pvalues)).sum() + k - 1 for k in range(1, len(pvalues) + 1)))

    lists = [pvalues[pvalues <= threshold] for threshold in pvalues]
    longest = max((len(chosen) for chosen in lists if bound(chosen) <= proportion * len(chosen)), default=0)
    assert rules.false_discovery_proportion(pvalues, flat(pvalues), proportion, 1 - risk).sum() == longest


TREE = [{0}, {1}, {2}, {3}, {0, 1}, {0, 1, 2}, {4}]


@given(st.lists(pvalue, min_size=7, max_size=7).map(np.array), levels)
def test_nested_rule_reports_disjoint_groups_at_the_largest_consistent_threshold(pvalues, level):
    def innermost(threshold):
        rejected = [k for k in range(7) if pvalues[k] <= threshold]
        return [k for k in rejected if not any(TREE[other] < TREE[k] for other in rejected)]

    threshold = max((t for t in pvalues if 7 * t <= level * len(innermost(t))), default=-1)
    reported = np.flatnonzero(rules.false_discovery_rate(pvalues, rules.inner_pvalues(pvalues, TREE), level))
    assert reported.tolist() == innermost(threshold)
    assert all(TREE[a].isdisjoint(TREE[b]) for a, b in combinations(reported, 2))


@pytest.mark.parametrize("indirect_z", [0.0, 1.0, 4.0, 30.0])
def test_favouring_a_side_leaves_the_level_alone(indirect_z):
    """Under the null either side is observed half the time, whatever the indirect_z."""
    grid = (np.arange(2000) + 0.5) / 2000
    tilted = np.array([favour_side(p, side * indirect_z, 1.0) for p in grid for side in (-1, 1)])
    assert np.mean(tilted <= 0.05) == pytest.approx(0.05, abs=1e-3)


def test_shares_sum_to_one_and_ignore_a_feature_s_own_pvalues():
    others = np.random.default_rng(0).uniform(size=(3, 30)) ** 8

    def share(test, pvalue):
        own = np.where(np.arange(3) == test, pvalue, 1.0)
        return pvalue / combine(np.column_stack([own, others]))[0]

    shares = [share(test, 1e-9) for test in range(3)]
    assert sum(shares) == pytest.approx(1)
    assert [share(test, 0.01) for test in range(3)] == pytest.approx(shares)
