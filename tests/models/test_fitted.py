"""Models that come fitted: what they predict, and whether they have seen the rows."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor, VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import paribus
from studies.gap_cells import partly_seen

RNG = np.random.default_rng(0)
X = RNG.standard_normal((600, 4))
Y, NEW, OLD = 2 * X[:, 0] + np.sin(2 * X[:, 1]) + RNG.standard_normal(600), slice(200), slice(200, None)
TWO, THREE = np.where(Y > 0, "yes", "no"), np.array(["low", "mid", "high"])[np.digitize(Y, [-1, 1])]


def prefit(model, y, rows=NEW):
    return paribus.importance(X[rows], y[rows], model=model, cv="prefit", n_draws=5, rng=0)


@pytest.mark.parametrize(
    ("y", "shape"),
    [
        (TWO, lambda chances, _: chances[:, 1]),
        (1 + (Y > 0), lambda chances, _: chances[:, 1:]),
        (TWO, lambda chances, _: chances),
        (THREE, lambda chances, _: chances),
        (THREE, lambda chances, classes: pd.DataFrame(chances, columns=classes).iloc[:, ::-1]),
    ],
)
def test_an_object_that_only_predicts_probabilities_equals_its_classifier(y, shape):
    fitted = LogisticRegression().fit(X[OLD], y[OLD])
    bare = prefit(SimpleNamespace(predict=lambda X: shape(fitted.predict_proba(X), fitted.classes_)), y)
    np.testing.assert_allclose(bare.estimate, prefit(fitted, y).estimate, atol=1e-9)
    assert any("taken for the chance" in note for note in bare.notes)


def test_an_object_that_predicts_labels_is_judged_by_its_mistakes():
    result = prefit(SimpleNamespace(predict=LogisticRegression().fit(X[OLD], TWO[OLD]).predict), TWO)
    assert (result.settings["loss"], result.estimate.argmax()) == ("misclassification", 0)


def test_predictions_of_the_other_class_or_of_none_are_refused():
    fitted = LogisticRegression().fit(X[OLD], TWO[OLD])
    of_no = SimpleNamespace(predict=lambda X: fitted.predict_proba(X)[:, 0])
    with pytest.raises(paribus.InputError, match=r"classes_ = \['yes', 'no'\]"):
        prefit(of_no, TWO)
    of_no.classes_ = ["yes", "no"]
    np.testing.assert_allclose(prefit(of_no, TWO).estimate, prefit(fitted, TWO).estimate, atol=1e-9)
    with pytest.raises(paribus.InputError, match="neither their labels nor"):
        prefit(SimpleNamespace(predict=fitted.decision_function), TWO)


FROZEN = FrozenEstimator(LogisticRegression().fit(X, TWO))


@pytest.mark.parametrize(
    "model",
    [
        FROZEN,
        make_pipeline(StandardScaler(), VotingClassifier([("a", CalibratedClassifierCV(FROZEN))], voting="soft")),
        GridSearchCV(Pipeline([("last", LogisticRegression())]), {"last": [FROZEN]}),
        make_pipeline(FrozenEstimator(SelectKBest(k=2).fit(X, TWO)), LogisticRegression()),
    ],
)
def test_a_frozen_model_is_refused_at_any_depth(model):
    with pytest.raises(paribus.InputError, match="frozen"):
        paribus.importance(X, TWO, model=model, rng=0)


def test_a_frozen_scaler_is_fine():
    model = make_pipeline(FrozenEstimator(StandardScaler().fit(X)), Ridge())
    assert paribus.importance(X, Y, model=model, cv=2, rng=0).estimate.argmax() == 0


@pytest.mark.parametrize(
    "model",
    [
        Ridge(),
        RandomForestRegressor(20, random_state=0),
        HistGradientBoostingRegressor(max_iter=60),
        KNeighborsRegressor(2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_rows_that_the_model_has_seen_are_told_from_new_ones(model):
    model.fit(X[OLD], Y[OLD])
    assert "fitted on these rows" in prefit(model, Y, OLD).notes[0]
    assert not any("fitted on" in note for note in prefit(model, Y).notes)


def test_so_are_rows_that_are_mostly_seen_and_those_of_a_model_that_cannot_be_refitted():
    forest = RandomForestRegressor(30, random_state=0).fit(X[100:], Y[100:])
    assert "fitted on these rows" in prefit(forest, Y, slice(None)).notes[0]
    assert "If it was fitted on them" in prefit(SimpleNamespace(predict=forest.predict), Y, OLD).notes[0]


def test_a_model_that_has_seen_a_few_of_the_rows_does_not_find_noise():
    found = partly_seen("importance", 0, rows=300)
    assert found["power"] == 1
    assert found["fdr"] <= 0.25
