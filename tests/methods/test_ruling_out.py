"""Upper bounds on the shares, and the verdicts that follow from them."""

import numpy as np
import pytest
from scipy.special import expit, xlogy

import paribus
from paribus._inference.bounds import Bounds
from paribus._methods.nuisances import Nuisances


@pytest.fixture(scope="module")
def result():
    """Column 0 matters, 1 and 2 are near copies that matter, and the rest do not."""
    rng = np.random.default_rng(1)
    X = rng.standard_normal((1000, 7))
    X[:, 2] = X[:, 1] + 0.02 * X[:, 2]
    return paribus.select(X, X[:, 0] + 0.5 * X[:, 1] + rng.standard_normal(len(X)))


def test_every_variable_has_one_verdict(result):
    found = result.verdicts(0.02)
    assert found.verdict.tolist() == ["matters", "undecided", "undecided", *["ruled out"] * 4]
    assert found.would_help.tolist() == ["", *["fewer near copies"] * 2, *[""] * 4]
    assert result.ruled_out(0.02) == [3, 4, 5, 6]
    np.testing.assert_array_equal(found.upper_bound, result.to_frame().upper_bound)
    assert 1 / 2.25 < found.upper_bound[0] < 0.55


def test_a_narrow_margin_needs_more_rows(result):
    assert result.verdicts(0.0001).would_help[3] == "more rows"
    assert "More rows would help: about" in result.explain(3, margin=0.0001)
    assert "is ruled out" not in result.explain(3, margin=0.0001)


def test_the_claim_names_what_it_covers(result):
    told = result.explain(3, margin=0.02)
    assert "under 2% of the variation as a line, a smooth curve or its levels" in told
    assert "does not cover" in told


@pytest.mark.parametrize("rule", [{"fdr": 0.3}, {"fwer": 0.1}, {"fdp": 0.2}])
def test_no_member_of_a_set_is_ruled_out_at_any_rate(result, rule):
    assert {0, 1, 2}.isdisjoint(result.select(**rule).ruled_out(0.9))


@pytest.mark.parametrize("margin", [0, 1, -0.1, np.nan, "small"])
def test_a_margin_is_a_share(result, margin):
    with pytest.raises(paribus.InputError, match="margin"):
        result.ruled_out(margin)


def test_a_result_without_bounds_rules_out_nothing():
    data = paribus.datasets.simulate("linear", n=100, p=8, rng=0)
    selection = paribus.knockoffs(data.X, data.y, method="lasso", rng=0).select()
    assert (selection.ruled_out(0.5), selection.interactions) == ([], [])


def test_the_bound_is_the_margin_at_which_the_test_just_rejects():
    bounds = Bounds(*np.array([[0.1], [0.002], [0.02], [0.001], [50]]))
    assert bounds.pvalues(bounds.upper(0.1)[0]) == pytest.approx(0.1)


@pytest.mark.parametrize("task", ["regression", "classification", "ordinal", "counts", "matched"])
def test_the_whole_is_the_textbooks_null_deviance(task):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 2))
    y = np.tile([1, 0, 0, 0], 50) if task == "matched" else rng.binomial(3, expit(2 * X[:, 0]))
    expected = {
        "regression": ((y - y.mean()) ** 2).sum(),
        "counts": 2 * xlogy(y, y / y.mean()).sum(),
        "matched": 2 * 50 * np.log(4),
    }.get(task, -2 * np.log(np.bincount(y)[y] / len(y)).sum())
    outcome = Nuisances.of(X, y, task=task, matched=np.arange(200) // 4 if task == "matched" else None, rng=0).outcome
    assert outcome.null_deviance(X.T, np.ones(len(y))) == pytest.approx(expected, rel=0.01)
