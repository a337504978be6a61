"""Null p-values fall below 0.05 at most that often, by a check that is sharp enough to reject a rate of 0.08."""

import numpy as np
import pytest
from scipy.special import expit

import paribus
from paribus.datasets._simulation import chain

ROWS, COLUMNS, TABLES = 900, 54, 20
OUTCOMES = {
    "number": lambda index, rng: {"y": rng.normal(index, np.exp(index / 3))},
    "yes or no": lambda index, rng: {"y": rng.random(ROWS) < expit(index)},
    "survival": lambda index, rng: {"y": rng.exponential(np.exp(-index)), "event": rng.random(ROWS) < 0.7},
}


def passes(pvalues):
    """Given the others, the null columns are as good as independent, so the count is binomial."""
    return np.mean(pvalues <= 0.05) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / len(pvalues))


def null_pvalues(outcome, seed):
    """They are those of `select`, which would also spend time on sets and pairs."""
    X = chain(rng := np.random.default_rng(seed), ROWS, COLUMNS, 0.4)
    return paribus.importance(X, **OUTCOMES[outcome](0.4 * X[:, :4].sum(1), rng)).pvalue[4:]


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_the_null_rate_is_kept_and_one_of_eight_percent_would_not_be(outcome):
    pvalues = np.concatenate([null_pvalues(outcome, seed) for seed in range(TABLES)])
    assert passes(pvalues)
    assert not passes(pvalues * 0.05 / np.quantile(pvalues, 0.08))
    # A procedure whose true rate is 0.08 is caught nineteen times in twenty.
    assert np.mean([passes(np.random.default_rng(k).uniform(0, 0.05 / 0.08, len(pvalues))) for k in range(400)]) < 0.05
