"""Searches, splitters and scikit-learn's configuration."""

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor, StackingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, PredefinedSplit, ShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import paribus

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.standard_normal((120, 3)), columns=["dose", "age", "noise"])
Y, SITES = 2 * X.dose - X.age + RNG.standard_normal(120), np.arange(120) // 4
GRID = {"alpha": np.geomspace(0.1, 10, 6)}


def run(model, y=Y, **options):
    return paribus.importance(X, y, model=model, n_draws=5, rng=0, **{"cv": 2} | options)


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(Ridge(), GRID, cv=ShuffleSplit(1)),
        StackingRegressor([("line", Ridge())], cv=KFold(2, shuffle=True)),
        GridSearchCV(Pipeline([("last", Ridge())]), {"last": [RandomForestRegressor(3)]}, cv=2),
    ],
)
def test_whatever_is_nested_is_seeded_and_the_users_model_is_untouched(model):
    before = repr(model)
    np.testing.assert_array_equal(run(model).estimate, run(model).estimate)
    assert repr(model) == before


@pytest.mark.parametrize("written", [PredefinedSplit, lambda folds: list(PredefinedSplit(folds).split())])
def test_predefined_splits_count_the_users_rows(written):
    folds, y, scored = np.where(np.arange(120) < 40, 0, -1), Y.mask(np.arange(120) % 7 == 0), []

    def score(model, rows, y):
        scored.extend(rows.dose)
        return 0

    run(GridSearchCV(Ridge(), {"alpha": [1]}, cv=written(folds), scoring=score), y)
    assert set(scored) == set(X.dose[(folds == 0) & y.notna()])
    pairs = list(PredefinedSplit(folds).split())
    np.testing.assert_array_equal(run(Ridge(), y, cv=written(folds)).estimate, run(Ridge(), y, cv=pairs).estimate)


@pytest.mark.parametrize("is_routed", [False, True])
def test_weights_and_clusters_reach_a_search(is_routed):
    weights = RNG.uniform(1, 2, 120)
    with sklearn.config_context(enable_metadata_routing=is_routed):
        line = (
            Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True) if is_routed else Ridge()
        )
        result = run(GridSearchCV(line, GRID, cv=GroupKFold(2)), clusters=SITES, sample_weight=weights)
    assert result.select().selected == ["dose", "age"]
    assert not any("resampled" in note for note in result.notes)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_the_configuration_reaches_the_workers(backend):
    model = make_pipeline(StandardScaler(), FunctionTransformer(lambda frame: frame[["dose", "age"]]), Ridge())
    with sklearn.config_context(transform_output="pandas"):
        alone = run(model)
        with joblib.parallel_config(backend=backend):
            np.testing.assert_allclose(run(model, n_jobs=2).estimate, alone.estimate)


@pytest.mark.parametrize("labels", [[0, 1], ["a", "b"]])
def test_a_monotone_constraint_points_the_way_it_was_meant(labels):
    model = HistGradientBoostingClassifier(monotonic_cst={"dose": 1}, max_iter=15, min_samples_leaf=5)
    order = np.argsort(-Y.to_numpy() > 0, kind="stable")  # the greater label first
    y = np.array(labels)[1 * (Y > 0)][order]
    result = paribus.importance(X.iloc[order], y, model=model, cv=3, dependence="ignore", rng=0)
    assert "dose" in result.select().selected


def test_any_error_of_the_model_is_named():
    class Broken(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            raise KeyError("kernel")

        def predict(self, X): ...

    with pytest.raises(paribus.InputError, match=r"model failed.*kernel"):
        run(Broken())


def test_a_model_that_cannot_be_cloned_is_refused():
    with pytest.raises(paribus.InputError, match="cannot be cloned"):
        run(GridSearchCV(Ridge(), GRID, cv=KFold(2).split(X)))
