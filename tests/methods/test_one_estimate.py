"""The views of a variable's estimate agree, and the answer hangs on nothing but the rows and columns themselves."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import paribus
from paribus._methods.estimates.estimates import estimate_features
from paribus._methods.nuisances import Nuisances

OUTCOMES = {
    "number": lambda index, rng: {"y": rng.normal(index)},
    "skewed": lambda index, rng: {"y": rng.lognormal(index / 2)},
    "yes or no": lambda index, rng: {"y": rng.random(len(index)) < expit(index)},
    "counts": lambda index, rng: {"y": rng.poisson(np.exp(index.clip(max=4) / 2)), "task": "counts"},
    "survival": lambda index, rng: {"y": rng.exponential(np.exp(-index)), "event": rng.random(len(index)) < 0.7},
}
FIGURES = ["pvalue", "effect", "effect_low", "effect_high"]


@st.composite
def studies(draw):
    """A table, and the keywords of `select` for it."""
    rng, rows = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.sampled_from([80, 300]))
    hidden = rng.standard_normal((rows, 6)) + draw(st.sampled_from([0, 1])) * rng.standard_normal((rows, 1))
    X = pd.DataFrame(hidden, columns=list("abcdef"))
    X = X.assign(b=np.exp(X.b), c=(3 * X.c).round(), d=1.0 * (X.d > 0.5), f=rng.choice(list("xyz"), rows))
    index = hidden[:, :4] @ rng.normal(0, 0.3, 4) + draw(st.sampled_from([0, 0.4])) * hidden[:, 4] ** 2
    keywords = OUTCOMES[draw(st.sampled_from(list(OUTCOMES)))](index - index.mean(), rng)
    if draw(st.booleans()):
        X.loc[rng.random(rows) < 0.1, "a"] = np.nan
    extras = {"clusters": rng.integers(0, 40, rows), "sample_weight": rng.uniform(1, 3, rows)}
    return X, keywords | {key: extras[key] for key in draw(st.sets(st.sampled_from(list(extras))))}


def frame(X, keywords, **options):
    return paribus.select(X, **keywords, **options).to_frame().set_index("name").sort_index()


@settings(max_examples=25)
@given(studies())
def test_the_pvalue_the_interval_and_the_direction_agree(study):
    result = paribus.select(study[0], **study[1])
    rows, nothing = result.to_frame(), 1.0 * (result.settings["effect_scale"] != "difference")
    is_up, is_down = rows.effect_low > nothing, rows.effect_high < nothing
    assert (rows.pvalue[is_up | is_down] < 0.1).all()
    assert is_up[rows.direction == "up"].all()
    assert is_down[rows.direction == "down"].all()
    assert not ((rows.effect < rows.effect_low) | (rows.effect > rows.effect_high)).any()


@settings(max_examples=10)
@given(studies(), st.integers(1, 100))
def test_order_and_seed_change_nothing(study, seed):
    (X, keywords), rng = study, np.random.default_rng(seed)
    rows = rng.permutation(len(X))
    moved = {key: value if isinstance(value, str) else value[rows] for key, value in keywords.items()}
    other = frame(X.iloc[rows, rng.permutation(X.shape[1])].reset_index(drop=True), moved, rng=seed)
    columns = [*FIGURES, "selected", "direction", "estimate"]
    pd.testing.assert_frame_equal(other[columns], frame(X, keywords, rng=0)[columns], rtol=1e-6)


@settings(max_examples=10)
@given(studies(), st.sampled_from("abce"), st.sampled_from([1e-3, 2.54, 1e4]), st.sampled_from([0, 32]))
def test_units_change_only_the_unit_of_the_effect(study, name, factor, shift):
    X, keywords = study
    given_, other = frame(X, keywords), frame(X.assign(**{name: (X[name] + shift) * factor}), keywords)
    assert list(other.pvalue) == pytest.approx(list(given_.pvalue), rel=0.01)
    pd.testing.assert_frame_equal(other.drop(name)[FIGURES], given_.drop(name)[FIGURES], rtol=0.01, atol=1e-4)


def test_sorting_by_the_outcome_moves_no_estimate():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((600, 4)), columns=list("abcd"))
    y = rng.normal(0.4 * X.a - 0.3 * X.b)
    rows = np.argsort(rng.normal(y + X.c))  # by something that follows from the outcome
    listed, shuffled = frame(X.iloc[rows].reset_index(drop=True), {"y": y[rows]}), frame(X, {"y": y})
    assert list(listed.effect) == pytest.approx(list(shuffled.effect))
    assert (listed.effect_high - listed.effect_low >= shuffled.effect_high - shuffled.effect_low - 1e-9).all()
    assert list(listed.selected) == [True, True, False, False]


def test_the_curves_of_many_classes_are_combined_along_the_same_terms():
    """If each class kept coordinates of its own, a tenth of these null columns would have p-values below 0.001."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 60))
    ranks = rng.normal(0.4 * X[:, :10].sum(1)).argsort().argsort()
    nuisances = Nuisances.of(X, (ranks // 50).astype(str), is_canonical=True)
    assert estimate_features(nuisances, np.arange(10, 60)).pvalues()["curve"].min() > 0.001
