import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import paribus
from paribus.datasets import simulate


# The checks use tiny tables, and outcomes of pure noise.
@pytest.mark.filterwarnings("ignore:No (columns|features) were")
@parametrize_with_checks([paribus.Selector()])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


def test_in_a_grid_search_with_feature_names():
    data = simulate("linear", n=300, p=8, rng=0)
    X = pd.DataFrame(data.X, columns=[*"abcdefgh"])
    pipeline = make_pipeline(paribus.Selector(random_state=0), Ridge()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"selector__fdr": [0.001, 0.01]}, cv=2).fit(X, data.y)
    assert search.best_estimator_[-1].feature_names_in_.tolist() == [*"abcde"]
    assert search.best_score_ > 0.85


def test_a_mixed_frame_keeps_its_columns_and_agrees_with_select():
    data = simulate("mixed", n=300, p=10, rng=0)
    selector = paribus.Selector(random_state=4).set_output(transform="pandas").fit(data.X, data.y)
    pd.testing.assert_frame_equal(selector.transform(data.X), data.X[paribus.select(data.X, data.y, rng=4).selected])


@pytest.mark.parametrize("make", [np.int64, np.random.default_rng])
def test_it_takes_the_seeds_that_select_takes(make):
    data = simulate("linear", n=80, p=6, rng=0)
    selector = paribus.Selector(random_state=make(3)).fit(data.X, data.y)
    assert selector.selection_.seed == paribus.select(data.X, data.y, rng=make(3)).seed


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((200, 4)), columns=["dose", "age", "a", "b"])
    return X, 2 * X.dose + rng.standard_normal(200), rng


def test_one_of_two_near_copies_is_kept(table):
    X, y, rng = table
    selector = paribus.Selector(random_state=0).fit(X.assign(again=X.dose + 0.01 * rng.standard_normal(200)), y)
    (found,) = selector.selection_.sets
    assert set(found) == {"dose", "again"}
    assert selector.get_feature_names_out().tolist() == [found[0]]


@pytest.mark.parametrize("features", [["dose", "a", "b"], {"dose": ["dose"], "noise": ["a", "b"]}])
def test_adjusted_columns_are_kept_but_not_those_left_out(table, features):
    X, y, _ = table
    selector = paribus.Selector(features=features, random_state=0).fit(X.assign(id=range(200), constant=1), y)
    assert selector.get_feature_names_out().tolist() == ["dose", "age"]


def test_noise_keeps_nothing_unless_a_column_is_asked_for(table):
    X, _, rng = table
    noise = rng.standard_normal(200)
    with pytest.warns(UserWarning, match="at_least=1"):
        assert not paribus.Selector(fdr=0.01, random_state=0).fit(X, noise).support_.any()
    selector = paribus.Selector(fdr=0.01, at_least=1, random_state=0).fit(X, noise)
    assert selector.get_support(indices=True).tolist() == [selector.selection_.pvalue.argmin()]
