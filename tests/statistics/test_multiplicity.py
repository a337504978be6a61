from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from paribus._inference import multiplicity as rules
from paribus._methods.estimates.directions import WEIGHTS, combine_directions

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


@given(st.sets(st.sampled_from(list(WEIGHTS)), min_size=1))
def test_the_shares_of_a_variable_s_directions_sum_to_one(present):
    def share(direction):
        pvalues = {name: np.array([1.0 if name in present else np.nan]) for name in WEIGHTS}
        return 1e-9 / combine_directions(pvalues | {direction: np.array([1e-9])}).item()

    assert sum(map(share, present)) == pytest.approx(1)
    assert "line" not in present or share("line") > 0.5
