"""The batched residual product test against its formulas, one feature at a time."""

import numpy as np
import pytest
from scipy import stats

from paribus._basis.least_squares import LeastSquares
from paribus._data.sampling import Sampling
from paribus._inference.product import product_tests
from paribus._models.regression import Remainder


def remainder_of(y, design):
    fit = LeastSquares(design, np.ones(len(y)))
    left = fit.residuals(y[None])
    return Remainder(design, fit, left, left, fit, left, fit.leverage, [])


def plain_pvalue(feature, y, design):
    controls = np.column_stack([np.ones(len(y)), design.T])
    hat = controls @ np.linalg.pinv(controls)
    r, e, size, freedom = feature.T - hat @ feature.T, y - hat @ y, len(feature), len(y) - controls.shape[1]
    scores = r * (e / np.sqrt(1 - np.diag(hat)))[:, None]
    robust = r.T @ e @ np.linalg.solve(scores.T @ scores, r.T @ e) / len(y)
    apart = e @ r @ np.linalg.pinv(r) @ e / (e @ e) / 0.9
    return max(
        stats.beta.sf(robust, size / 2, (len(y) - size) / 2), stats.beta.sf(apart, size / 2, (freedom - size) / 2)
    )


@pytest.mark.parametrize("components", [1, 3])
def test_batches_equal_the_formula(components):
    rng = np.random.default_rng(0)
    features, design = rng.normal(size=(6, components, 90)), rng.normal(size=(2, 90))
    y = 0.3 * features[0, 0] + design[0] + rng.normal(size=90) * (1 + np.abs(features[1, 0]))
    found = product_tests(features, remainder_of(y, design), Sampling(np.ones(90)))
    np.testing.assert_allclose(found.pvalue, [plain_pvalue(feature, y, design) for feature in features])


def null_tail(make):
    rng = np.random.default_rng(0)
    features, y = make(rng)
    return np.mean(
        product_tests(features[:, None], remainder_of(y, features[:0]), Sampling(np.ones(len(y)))).pvalue < 0.01
    )


def test_the_level_holds_where_either_variance_alone_fails():
    def rare(rng):
        features, y = (rng.random((4000, 400)) < 0.02) - 0.02, (rng.random(400) < 0.1) * 1.0
        return features, y

    def uneven(rng):
        spread = np.exp(rng.normal(size=400))
        return rng.normal(size=(4000, 400)) * spread, rng.normal(size=400) * spread

    assert null_tail(rare) < 0.012
    assert null_tail(uneven) < 0.012
    features, y = rare(np.random.default_rng(0))
    products = features * (y - y.mean())
    assert np.mean(stats.ttest_1samp(products, 0, axis=1).pvalue < 0.01) > 0.03
    features, y = uneven(np.random.default_rng(0))
    assert np.mean(stats.pearsonr(features, y[None], axis=1).pvalue < 0.01) > 0.03
