import re

import numpy as np
import pandas as pd
import pytest

import paribus
from paribus._methods.missingness import allow_for_gaps
from paribus._methods.noise import Noise
from paribus._methods.nuisances import Nuisances
from paribus._nuisance.samplers.rough import RoughLaw
from paribus.datasets._simulation import chain
from studies import gap_cells
from studies import gap_designs as designs

rng = np.random.default_rng


@pytest.fixture(scope="module")
def by_outcome():
    data = designs.by_outcome(rng(0))
    return data, paribus.select(data.X, data.y, rng=0)


def test_gaps_that_predict_the_outcome_are_a_finding_of_their_own(by_outcome, tmp_path):
    data, result = by_outcome
    assert sorted(result.missingness) == list(range(0, 20, 2))
    assert set(result.missingness) - set(result.selected)
    assert result.settings["rows"] == len(data.y)
    result.save(tmp_path / "run.json")
    assert paribus.load(tmp_path / "run.json").missingness == result.missingness


def test_gaps_at_random_are_no_finding_even_in_a_column_that_acts_along_a_curve():
    data = designs.in_blocks(rng(0), 1500)
    assert paribus.select(data.X, data.y, rng=0).missingness == {}


def test_the_notes_and_the_guarantee_say_what_was_done_and_assumed(by_outcome):
    _, result = by_outcome
    assert any("tested only on the other rows" in note for note in result.notes)
    assert "Whether a cell is missing may depend on observed cells" in result.guarantee


def test_a_column_is_filled_from_those_that_are_at_hand_where_it_is_missing():
    X = paribus.datasets.simulate("linear", n=2000, p=8, rng=0).X
    gappy = X.copy()
    gappy[:1000, 2:5] = np.nan
    filled = Nuisances.of(gappy, X[:, 0], rng=0).sampler.completed[:1000, 2]
    assert np.polyfit(filled, X[:1000, 2], 1)[0] == pytest.approx(1, abs=0.15)


def _seldom_together():
    true, noise, other, error = rng(0).standard_normal((4, 2000))
    X = np.column_stack([np.where(np.arange(2000) % 15, np.nan, true), true + 0.3 * noise, other])
    return X, true + 0.2 * error


def test_a_stand_in_is_tested_on_the_few_rows_that_also_have_its_column():
    result = paribus.select(*_seldom_together(), rng=0)
    assert result.sets == [(0,)]
    assert result.pvalue[1] < 1
    assert "not promised" not in result.guarantee


def test_a_stand_in_that_is_hardly_ever_observed_with_its_column_is_not_testable():
    X, y = _seldom_together()
    X[150::15, 1] = np.nan
    result = paribus.select(X, y, fdr=0.5, rng=0)
    assert not any(1 in each for each in result.sets)
    assert "1" in result.explain(0).split("because")[1]
    assert "was not tested, because all or nearly all rows lack" in result.explain(1)
    assert " untested" in repr(result)
    with pytest.raises(paribus.InputError, match=r"No variable can be tested.*Test them as a group"):
        paribus.select(X[:, :2], y, rng=0)


@pytest.mark.parametrize(("side", "scale"), [(-1, np.positive), (1, np.positive), (-1, np.exp)])
def test_gaps_beyond_a_detection_limit_are_filled_there(side, scale):
    X = chain(rng(0), 600, 3, 0.7)
    lost = side * X[:, 1] > 0.3
    gappy = np.where(lost[:, None] & [False, True, False], np.nan, scale(X))
    filled = Nuisances.of(gappy, X[:, 0], rng=0).sampler.completed[lost, 1]
    assert (side * filled > side * scale(0.25 * side)).all()
    assert filled.mean() == pytest.approx(scale(X[lost, 1]).mean(), rel=0.2)


def test_gaps_at_random_in_an_amount_or_a_count_are_not_taken_for_a_limit():
    X = np.column_stack([rng(0).lognormal(size=600), 1 + rng(1).geometric(0.2, 600), rng(2).uniform(20, 80, 600)])
    gappy = np.where(rng(3).random(X.shape) < 0.3, np.nan, X)
    filled = Nuisances.of(gappy, rng(4).normal(size=600), rng=0).sampler.completed
    np.testing.assert_allclose(filled.mean(0), X.mean(0), rtol=0.1)


def test_neighbours_do_not_stand_in_below_a_detection_limit():
    data = designs.below_limits(rng(1), 600)
    result = paribus.select(data.X, data.y, fdr=0.02, rng=0)
    assert sorted(result.sets) == [(j,) for j in data.support]


def test_a_fitted_model_s_own_importance_does_not_find_stand_ins():
    assert gap_cells.own_importance(gap_cells.imputing, designs.one_factor, 0)["fdr"] <= 0.25


def _with_neighbours_for_each_half(seed):
    """Only x and the rare flag matter. Each row lacks a or b, which are skewed and so cannot be filled."""
    generator, rows = rng(seed), 1000
    x, half = generator.normal(size=rows), generator.random(rows) < 0.5
    a, b = (np.where(seen, np.exp(generator.normal(x)), np.nan) for seen in (half, ~half))
    X = pd.DataFrame({"x": x, "a": a, "b": b, "rare": 1.0 * (np.arange(rows) % 125 == 3)})
    return X, generator.normal(x + 3 * X.rare)


@pytest.mark.parametrize("procedure", [paribus.select, paribus.importance])
def test_a_variable_that_gaps_leave_no_row_to_test_is_named_and_not_ruled_out(procedure):
    result = procedure(*_with_neighbours_for_each_half(1), rng=0)
    row = result.to_frame().set_index("name").loc["x"]
    assert any(note.startswith("These could not be tested") and "'x'" in note for note in result.notes)
    assert (row.pvalue, row.low) == (1, 0)
    assert row.high >= 1  # the variance of x, which is more than its index


def test_such_a_variable_is_explained_and_both_remedies_find_it():
    X, y = _with_neighbours_for_each_half(1)
    assert re.search(
        r"predict [45]\d\.\d% of its variance \(chiefly [ab], [ab]\)", paribus.select(X, y, rng=0).explain("x")
    )
    assert paribus.select(X, y, features={"group": ["x", "a", "b"]}, rng=0).selected == ["group"]
    assert "x" in paribus.select(X.drop(columns="a"), y, rng=0).selected


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_variable_with_no_residual_adds_nothing_to_the_model_of_the_noise(precision):
    nuisances = Nuisances.of(*_with_neighbours_for_each_half(1), rng=0)
    laws = nuisances.sampler.laws([np.array([3])])
    held = RoughLaw(np.zeros((1, 1000), precision), np.zeros(1000, bool))
    with_it, without = (Noise.of(nuisances.regression, each) for each in ([*laws, held], laws))
    np.testing.assert_array_equal(with_it.row_sizes, without.row_sizes)


@pytest.mark.parametrize("kind", ["number", "label", "assay"])
def test_gaps_that_follow_the_outcome_in_useless_columns_bend_no_other_estimate(kind):
    random = rng(0)
    X = pd.DataFrame(random.normal(size=(2000, 5)), columns=list("abcde"))
    y = random.normal(X.a)
    X["e"] = pd.qcut(X.e, 3, labels=list("xyz")).astype(str) if kind == "label" else X.d + 0.5 * X.e
    X.loc[random.logistic(y + 1.5 * X.b) > 1, ["d", "e"] if kind == "assay" else "e"] = None
    result = paribus.select(X, y, fdr=0.01, rng=0)
    assert result.selected == ["a"]
    assert result.to_frame().set_index("name").effect["a"] == pytest.approx(1, abs=0.06)
    assert "e" in result.missingness
    assert result.settings["missing_cells"] == X.isna().sum().sum()


def test_a_column_with_hidden_gaps_is_tested_only_where_it_is_observed():
    random = rng(0)
    X = random.normal(size=(400, 3))
    y = random.normal(X[:, 0])
    X[gaps := random.logistic(2 * y) > 0.5, 2] = np.nan
    sampler = allow_for_gaps(Nuisances.of(X, y, rng=0)).sampler
    assert not np.isnan(sampler.dictionary.values).any()
    assert (sampler.laws([np.array([2])])[0].free == ~gaps).all()
    assert np.isnan(X[:, 2]).sum() == gaps.sum()
