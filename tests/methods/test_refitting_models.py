import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import paribus

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 2))
y = X[:, 0] + 0.3 * rng.normal(size=90)


class Plain:
    def get_params(self, deep=True):
        return {}

    def fit(self, X, y):
        self.predict = Ridge().fit(X, y).predict

    def predict(self, X):
        raise NotImplementedError


def test_a_frozen_model_needs_prefit():
    frozen = FrozenEstimator(Ridge().fit(X[:40], y[:40]))
    for model in (frozen, make_pipeline(frozen)):
        with pytest.raises(paribus.InputError, match="frozen Ridge"):
            paribus.select(X[40:], y[40:], model=model)
    assert 0 in paribus.select(X[40:], y[40:], model=frozen, cv="prefit", rng=0).selected


def test_fit_and_get_params_are_enough():
    assert 0 in paribus.select(X, y, model=Plain(), cv=2, rng=0).selected
