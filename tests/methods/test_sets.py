"""What `select` reports where columns hide each other."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge

import paribus
from studies.set_cells import clustered


def table(n=300, seed=0):
    """Ten independent columns, and noise."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.standard_normal((n, 10)), columns=list("abcdefghij")), rng.standard_normal(n), rng


def with_twin():
    X, noise, rng = table()
    return X.assign(twin=rng.normal(X.a, 0.01)), X.a + X.b + noise, rng


def holding(selection, name):
    (found,) = [set(each) for each in selection.sets if name in each]
    return found


@pytest.fixture(scope="module")
def twins():
    return paribus.select(*with_twin()[:2], rng=0)


def test_near_copies_form_a_set_after_the_selected_variable(twins):
    assert twins.selected == ["b"]
    assert [set(each) for each in twins.sets] == [{"b"}, {"a", "twin"}]


def test_the_frame_gives_each_sets_basis_evidence_and_size(twins):
    tested, modelled = twins.sets_frame().itertuples()
    assert (tested.basis, tested.pvalue) == ("conditional test", twins.pvalue[1])
    assert (modelled.basis, modelled.members) == ("model of few effects", twins.sets[1])
    assert modelled.probability > 0.95
    assert modelled.low < 1 < modelled.high < 2
    assert modelled.share == pytest.approx(1 / 3, abs=0.08)
    assert modelled.plausibility[0] >= modelled.plausibility[1] > 0.2


def test_a_variable_that_is_no_longer_selected_can_still_be_a_set():
    X, noise, rng = table()
    found = paribus.select(X.assign(close=rng.normal(X.a, 0.2)), X.a + noise, fdr=0.3, rng=0)
    strict = found.select(fdr=float(found.pvalue[0]))
    assert "a" in found.selected
    assert not strict.selected
    assert strict.select(fdr=0.3).sets == found.sets
    assert "a" in holding(found.select(fdr=0.02), "a")


def test_other_error_rates_and_procedures_give_the_selected_variables(twins):
    X, y, _ = with_twin()
    for other in twins.select(fwer=0.05), paribus.importance(X, y, model=Ridge(), rng=0).select():
        assert other.sets == [("b",)]
    assert paribus.knockoffs(X, y, rng=0).select().sets_frame().empty


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("error", "fdr"), [(0, 0.1), (0.02, 0.1), (0.05, 0.05)])
def test_a_total_is_not_reported_alone_for_its_parts(error, fdr, seed):
    X, noise, rng = table()
    found = paribus.select(X.assign(total=rng.normal(X.a + X.b, error)), X.a + X.b + noise, fdr=fdr, rng=seed)
    assert holding(found, "total") & {"a", "b"}


def test_three_effects_among_four_columns_that_fix_each_other_give_true_sets():
    X, noise, _ = table(600)
    found = paribus.select(X.assign(total=X.a + X.b + X.c), X.a - X.b + 2 * X.c + noise, rng=0)
    assert found.sets
    assert all({"a", "b", "c"} & set(each) for each in found.sets)


def test_forms_of_one_measurement_stay_together():
    X, noise, _ = table()
    X = X.assign(raw=np.exp(X.a), inverse=np.exp(-X.a), band=pd.cut(X.a, [-9, -1, 0, 1, 9]).astype(str))
    result = paribus.select(X, X.a + noise, rng=0)
    assert holding(result, "a") == {"a"}
    assert set(result.members["a"]) == {"a", "raw", "inverse", "band"}


def test_a_duplicate_is_named_in_its_set_or_among_the_selected_variables_members():
    X, y, _ = with_twin()
    found = paribus.select(X.assign(a_again=X.a, b_again=X.b), y, rng=0)
    assert holding(found, "a") == {"a", "a_again", "twin"}
    assert found.members[found.sets[0][0]] == ["b", "b_again"]


@pytest.mark.parametrize(
    "outcome",
    [lambda y: y > 0.5, lambda y: pd.cut(y, [-9, -1, 1, 9]).astype(str), np.exp],
    ids=["two", "three", "skew"],
)
def test_every_kind_of_outcome_has_sets(outcome):
    X, y, _ = with_twin()
    assert holding(paribus.select(X, outcome(y), rng=0), "a") == {"a", "twin"}


def test_labels_that_nearly_agree_form_a_set():
    X, noise, rng = table()
    site = rng.choice(["north", "south", "east"], len(X))
    X = X.assign(site=site, region=np.where(np.arange(len(X)) < 2, "west", site))
    assert "site" in holding(paribus.select(X, 1.0 * (site == "east") + noise, rng=0), "region")


@pytest.mark.parametrize(
    "options",
    [
        {"clusters": np.arange(300) // 3},
        {"sample_weight": 1 + np.arange(300) % 4},
        {"unlabeled": with_twin()[0].head(40) + 0.1},
        {"sampler": Ridge()},
        {"features": ["a", "b", "twin"]},
    ],
    ids=lambda options: next(iter(options)),
)
def test_sets_hold_with_each_option(options):
    X, y, _ = with_twin()
    assert holding(paribus.select(X.mask(np.eye(300, 11, dtype=bool)), y, rng=0, **options), "a") == {"a", "twin"}


def test_sets_are_made_of_the_features_and_never_overlap_a_selected_group():
    X, y, _ = with_twin()
    named = paribus.select(X, y, features={"one": ["a", "c"], "other": ["twin", "d"], "rest": ["e"]}, rng=0)
    assert [set(each) for each in named.sets] == [{"one", "other"}]
    assert sorted(paribus.select(X, y, features="auto", rng=0).sets) == [("a | twin",), ("b",)]
    assert not paribus.select(X, y, features=["a"], rng=0).sets, "the twin that is only adjusted for may be the one"


@pytest.mark.parametrize("seed", range(4))
def test_noise_gives_no_set_and_says_why(seed):
    X, noise, _ = table(100, seed)
    found = paribus.select(X[["a", "b", "c"]], noise, fdr=0.01, rng=0)
    assert found.sets == []
    assert found.notes[0].startswith("Nothing was selected")
    assert "no proof that nothing matters" in found.notes[0]


def test_an_outcome_without_noise_gives_its_columns():
    X = table()[0]
    assert sorted(paribus.select(X, X.a + X.b, fdr=0.01, rng=0).sets) == [("a",), ("b",)]


def test_in_the_diabetes_data_a_set_holds_the_triglycerides():
    found = paribus.select(*load_diabetes(return_X_y=True, as_frame=True, scaled=False), rng=0)
    assert "s5" not in found.selected
    assert len(holding(found, "s5")) <= 2


def test_a_strong_effect_of_a_rare_flag_is_not_capped():
    X, noise, _ = table()
    flag = np.arange(300) < 6
    found = paribus.select(X.assign(flag=flag, again=flag), 3 * flag + noise, rng=0)
    assert found.pvalue[10] < 1e-4, "six rows alone would allow a z-score of 2.4"


def test_near_copies_in_clusters_get_their_sets():
    """The clusters' levels are in the residuals already, and must not be charged twice."""
    covered = []
    for seed in range(3):
        data = clustered(seed)
        result = paribus.select(data.X, data.y, clusters=data.clusters, rng=seed)
        covered += [any(j in members for members in result.sets) for j in data.support]
    assert np.mean(covered) >= 2 / 3
