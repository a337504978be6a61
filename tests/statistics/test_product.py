"""The batched residual product test against its formulas, one feature at a time."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from paribus._data.sampling import Sampling
from paribus._inference.product import product_tests
from paribus._methods.gcm import residual_products
from paribus._methods.nuisances import Nuisances


def plain_pvalue(feature, y, design, weights, units):
    """Weighted least squares is plain least squares on rows scaled by the weights' roots."""
    root, member = np.sqrt(weights), np.eye(units.max() + 1)[units].T
    controls = np.column_stack([np.ones(len(y)), design.T]) * root[:, None]
    hat, size, freedom, count = controls @ np.linalg.pinv(controls), len(feature), len(y) - len(design) - 1, len(member)
    r, e = ((np.eye(len(y)) - hat) @ (each * root).T for each in (feature, y))
    leverage = np.diag((member * root) @ hat @ (member * root).T) / (member @ weights)
    scores = member @ (r * e[:, None]) / np.sqrt(1 - leverage)[:, None]
    robust = r.T @ e @ np.linalg.solve(scores.T @ scores, r.T @ e) / count
    apart = e @ r @ np.linalg.pinv(r) @ e / (e @ e) / 0.9
    return max(
        stats.beta.sf(robust, size / 2, (count - size) / 2), stats.beta.sf(apart, size / 2, (freedom - size) / 2)
    )


@pytest.mark.parametrize("features", [None, {"three": [0, 2, 3], "two": [1, 4]}], ids=["single", "groups"])
@pytest.mark.parametrize("structure", ["plain", "weights", "clusters", "classes"])
def test_the_linear_test_equals_its_formula(structure, features, monkeypatch):
    monkeypatch.setattr("paribus._methods.gcm._WORTH_A_SIDE", 0)
    rng = np.random.default_rng(0)
    X, weights, units = rng.normal(size=(240, 6)), np.ones(240), np.arange(240) // (3 if structure == "clusters" else 1)
    y = 0.2 * X[:, 0] + X[:, 5] + rng.uniform(-2, 2, 240)
    y = 1.0 * (y > 0) if structure == "classes" else y
    weights = rng.uniform(0.5, 2, 240) if structure == "weights" else weights
    nuisances = Nuisances.of(X, y, features=features, clusters=units, sample_weight=weights, rng=0)
    tested, columns = nuisances.problem.tested_columns
    expected = []
    for each, law in zip(columns, nuisances.sampler.laws(columns), strict=True):
        design = nuisances.dictionary.evaluate(nuisances.regression.without(each).sparse_terms)
        target, informed = y, weights / weights.mean()
        if structure == "classes":
            scaled = np.vstack([np.zeros(240), design / design.std(1, keepdims=True)]).T
            chance = LogisticRegression(C=1, tol=1e-10).fit(scaled, y).predict_proba(scaled)[:, 1]
            informed = np.maximum(chance * (1 - chance), 0.05 * np.mean(chance * (1 - chance)))
            target = (y - chance) / informed
        expected.append(plain_pvalue(law.residuals, target, design, informed, units))
    np.testing.assert_allclose(np.log(residual_products(nuisances).values[0, tested]), np.log(expected), atol=2e-3)


def null_tail(make):
    rng = np.random.default_rng(0)
    features, y = make(rng)
    features, y, ones = features - features.mean(1, keepdims=True), y - y.mean(), np.ones(len(y))
    pvalue, _ = product_tests(features[:, None], y[None], ones, ones / len(y), len(y) - 1, Sampling(ones))
    return np.mean(pvalue < 0.01)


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
