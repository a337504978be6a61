from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

import paribus

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 2))
y = 1 + (X[:, 0] + 0.5 * rng.normal(size=90) > 0)


class BaseFirst(BaseEstimator, ClassifierMixin):
    def fit(self, X, y):
        self.inner_ = LogisticRegression().fit(X, y)
        self.classes_ = self.inner_.classes_
        return self

    def predict(self, X):
        return self.inner_.predict(X)

    def predict_proba(self, X):
        return self.inner_.predict_proba(X)


def test_a_classifier_without_tags_is_not_taken_for_a_regressor():
    own, plain = (paribus.importance(X, y, model=model, cv=2, rng=0) for model in (BaseFirst(), LogisticRegression()))
    np.testing.assert_allclose(own.estimate, plain.estimate, atol=1e-9)


def test_a_duck_is_a_classifier_by_its_classes_or_its_probabilities():
    fitted = LogisticRegression().fit(X, y)
    duck = SimpleNamespace(predict=fitted.predict, classes_=fitted.classes_)
    assert paribus.importance(X, y, model=duck, cv="prefit", rng=0).settings["task"] == "classification"
    duck = SimpleNamespace(predict=fitted.predict, predict_proba=fitted.predict_proba)
    assert "chances of 1, 2" in " ".join(paribus.importance(X, y, model=duck, cv="prefit", rng=0).notes)


def test_a_wrapper_without_fitted_attributes_can_be_prefit():
    class Formula(BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return 2 * X[:, 0]

    result = paribus.importance(X, 2 * X[:, 0], model=Formula(), cv="prefit", rng=0)
    assert result.select().selected == [0]
    with pytest.raises(paribus.InputError, match="needs a fitted model"):
        paribus.importance(X, y, model=BaseFirst(), cv="prefit", rng=0)


def test_loco_with_a_model_that_refuses_constant_columns():
    result = paribus.importance(X, y, model=QuadraticDiscriminantAnalysis(), method="loco", cv=3, rng=0)
    assert result.select().selected == [0]
