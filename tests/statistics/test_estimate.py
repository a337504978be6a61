"""The one estimate and its variance, beside plain formulas."""

import numpy as np
import pytest
from scipy.optimize import brentq, minimize
from scipy.special import expit, stdtrit

from paribus._data.sampling import Sampling
from paribus._families.expansion import Expansion
from paribus._inference.adjusted import Adjusted
from paribus._inference.between import variance_of_levels
from paribus._inference.estimate import Estimate
from paribus._inference.sandwich import moderated, sandwich
from paribus._methods.nuisances import Nuisances

RNG, ROWS = np.random.default_rng(0), 300
TERMS = RNG.standard_normal((4, ROWS)) + 0.7 * RNG.standard_normal(ROWS)
Y = RNG.normal(TERMS[0] + 0.3 * TERMS[2], 0.3 + np.abs(TERMS[2]))
DESIGN = np.column_stack([np.ones(ROWS), *TERMS[:3]])


def last_slope(y, sampling):
    """Of the third term, in the regression on three."""
    (expansion,) = Nuisances.of(TERMS.T, y).outcome.expansions(TERMS[:3], sampling.weights)
    fit = Adjusted(expansion, TERMS[:3], sampling).setting_aside(np.array([2]), TERMS[:0])
    instruments = fit.instruments(TERMS[None, 2:3], TERMS[None, 2:3]).of()
    return Estimate.of(fit, instruments, fit.slopes[2] * instruments[:, 0])


def plain_sandwich(estimate):
    return (estimate.to_values @ sandwich(estimate.scores) @ estimate.to_values.mT).item()


def test_a_slope_is_least_squares_with_the_hc2_variance():
    estimate, dual = last_slope(Y, Sampling(np.ones(ROWS))), np.linalg.pinv(DESIGN)
    residuals, leverage = Y - DESIGN @ dual @ Y, (DESIGN * dual.T).sum(1)
    assert estimate.values.item() == pytest.approx(dual[3] @ Y)
    assert plain_sandwich(estimate) == pytest.approx(dual[3] ** 2 @ (residuals**2 / (1 - leverage)))


def test_with_clusters_the_variance_is_the_jackknife():
    clusters = RNG.integers(0, 20, ROWS)
    estimate = last_slope(Y, Sampling(np.ones(ROWS), clusters))
    without = np.array([np.linalg.lstsq(DESIGN[clusters != k], Y[clusters != k])[0][3] for k in range(20)])
    assert plain_sandwich(estimate) == pytest.approx(((without - estimate.values.item()) ** 2).sum())


def test_terms_that_describe_the_clusters_use_up_their_freedom():
    """Six terms and the intercept leave five of twelve levels, and the jackknife overstates those by as much."""
    rng, clusters = np.random.default_rng(1), np.arange(ROWS) % 12
    terms, y = rng.standard_normal((6, 12)), rng.normal(3 * rng.standard_normal(12)[clusters])
    design, ones = terms[:, clusters], np.ones(ROWS)
    (expansion,) = Nuisances.of(design.T, y).outcome.expansions(design, ones)
    fit = Adjusted(expansion, design, Sampling(ones, clusters)).setting_aside(np.array([0]), design[:0])
    instruments = fit.instruments(design[None, :1], design[None, :1]).of()
    estimate = Estimate.of(fit, instruments, fit.slopes[0] * instruments[:, 0])
    assert (fit.levels_left, fit.overshoot) == pytest.approx((5, 12 / 5))
    assert estimate.variance[1] < 5.1
    assert estimate.covariance.item() == pytest.approx(plain_sandwich(estimate) * 5 / 12, rel=0.4)


def test_terms_that_fit_few_clusters_by_chance_do_not_hide_their_variance():
    rng, clusters = np.random.default_rng(1), np.arange(ROWS) % 20
    terms = np.vstack([rng.standard_normal(ROWS), rng.standard_normal((12, 20))[:, clusters]])
    y = rng.normal(3 * terms[1] + rng.standard_normal(20)[clusters])
    sampling = Sampling(np.ones(ROWS), clusters)
    assert 0.5 < variance_of_levels(terms, 8.0, y, sampling) < 2


def test_the_limits_of_an_odds_ratio_are_those_of_the_profile_likelihood():
    y = RNG.random(ROWS) < expit(TERMS[0] + 0.8 * TERMS[2] - 2)

    def profile(slope):
        def deviance(others):
            index = DESIGN[:, :3] @ others + slope * DESIGN[:, 3]
            return 2 * (np.logaddexp(0, index) - y * index).sum()

        return minimize(deviance, np.zeros(3)).fun

    estimate = last_slope(y, Sampling(np.ones(ROWS)))
    (covariance, freedom), value = estimate.variance, estimate.values.item()
    level = profile(value) + covariance.item() * stdtrit(freedom.item(), 0.975) ** 2
    plain = [brentq(lambda slope: profile(slope) - level, value, value + side) for side in (-2, 2)]
    assert np.ravel(estimate.limits()) == pytest.approx(plain, abs=0.02)


def test_setting_a_term_aside_equals_starting_without_it():
    ones, asked = np.ones(ROWS), TERMS[None, 3:]
    expansion = Expansion.of("", TERMS[0], Y, 1 + TERMS[1] ** 2, ones)
    quick = Adjusted(expansion, TERMS[:3], Sampling(ones)).setting_aside(np.array([1]), TERMS[:0])
    plain = Adjusted(expansion, TERMS[[0, 2]], Sampling(ones))
    assert quick.instruments(asked, asked).of() == pytest.approx(plain.instruments(asked, asked).of())


def test_a_batch_equals_its_estimates_one_by_one():
    ones = np.ones(ROWS)
    fit = Adjusted(Nuisances.of(TERMS.T, Y > 0).outcome.expansions(TERMS[:1], ones)[0], TERMS[:1], Sampling(ones))
    instruments = fit.instruments(TERMS[1:, None], TERMS[1:, None]).of()
    batch = Estimate.of(fit, instruments, 0 * TERMS[1:])
    singles = [Estimate.of(fit, each[None], 0 * each) for each in instruments]
    assert batch.pvalue == pytest.approx(np.ravel([each.pvalue for each in singles]), rel=0.01)
    assert batch.values.ravel() == pytest.approx(np.ravel([each.values for each in singles]), rel=0.01)


@pytest.mark.parametrize(
    ("seen", "freedom", "low", "high"), [(0.6, 5, 0.95, 1), (4, 50, 3.9, 4), (1.3, 10**5, 1.29, 1.3)]
)
def test_the_model_counts_only_while_chance_explains_its_gap_to_the_sandwich(seen, freedom, low, high):
    one = np.ones((1, 1, 1))
    assert low < moderated(seen * one, one, np.array([freedom]), np.ones(1), 0)[0].item() < high
