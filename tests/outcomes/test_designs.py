"""Matched sets, late entry and held-out treatment models, against other libraries and their formulas."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxTimeVaryingFitter
from scipy.special import logsumexp, softmax
from sklearn.linear_model import LogisticRegression, Ridge
from statsmodels.discrete.conditional_models import ConditionalLogit

import paribus
from paribus._data.problem import prepare
from paribus._methods.nuisances import Nuisances
from paribus._output.methods import methods_paragraph
from paribus._regression.conditional import MatchedSets
from paribus._regression.cox import RiskSets
from studies import outcome_designs as designs

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(120, 2)), columns=["a", "b"])
ROW = np.arange(120)
PAIRS = {"y": ROW % 2, "matched": ROW // 2}
TIME = 1 + RNG.exponential(size=120)
ENTERED = {"y": TIME, "event": ROW % 3 > 0, "entry": RNG.random(120)}


def log_ratios(result):
    return np.log(result.to_frame()[["effect", "effect_low", "effect_high"]].to_numpy())


@pytest.mark.parametrize(("size", "cases", "spread"), [(2, 1, 1), (5, 4, 1), (7, 3, 1), (6, 2, 30), (18, 2, 2)])
def test_the_conditional_likelihood_is_the_sum_over_all_choices_of_cases(size, cases, spread):
    index, shift = spread * np.random.default_rng(0).normal(size=(2, size))
    choices = np.array([np.isin(np.arange(size), each) for each in combinations(range(size), cases)])
    chances, moved = (softmax(choices @ each) @ choices for each in (index, index + shift))
    sets = MatchedSets(choices[0], np.zeros(size, dtype=int), np.ones(size))
    cost, slope, _ = sets.along(index, shift)
    assert sets.residuals(index)[0] == pytest.approx(choices[0] - chances, abs=1e-9)
    assert slope == pytest.approx(moved - chances, abs=1e-9)
    rise = logsumexp(choices @ (index + shift)) - logsumexp(choices @ index)
    assert cost.sum() == pytest.approx(rise - chances @ shift)


@pytest.mark.parametrize(("sets", "size", "cases"), [(200, 2, 1), (60, 5, 2)])
def test_odds_ratios_are_those_of_conditional_logistic_regression(sets, size, cases):
    data = designs._matched_lines(np.random.default_rng(0), sets, size, cases, 5)
    theirs = ConditionalLogit(data.y, data.X, groups=data.keywords["matched"]).fit(disp=False)
    ours = log_ratios(paribus.select(data.X, data.y, **data.keywords))
    assert ours[:, 0] == pytest.approx(theirs.params, abs=0.02)
    assert ours[:, 1:] == pytest.approx(theirs.conf_int(), abs=0.08)


def test_a_bystander_at_its_pairs_level_is_found_only_if_the_matching_is_ignored():
    rng = np.random.default_rng(0)
    table = (2 * rng.normal(size=(300, 1, 1)) + rng.normal(size=(300, 2, 2))).reshape(600, 2)
    data = designs._matched(rng, table, np.arange(1), table[:, 0], 2, 1)
    found = paribus.select(table, data.y, **data.keywords)
    assert (found.selected, list(found.sets)) == ([0], [(0,)])
    assert found.to_frame()["low"].iloc[1] == 0
    assert paribus.select(table, data.y, clusters=data.keywords["matched"], dependence="ignore").selected == [0, 1]


@pytest.mark.parametrize(
    ("design", "phrase"), [(designs.matched_pairs, "within 300 sets"), (designs.start_stop, "after its time of entry")]
)
def test_the_design_outlasts_reordering_dropped_rows_and_saving(design, phrase, tmp_path):
    data = design(np.random.default_rng(0))
    first = paribus.select(data.X, data.y, **data.keywords)
    rows = np.append(0, np.random.default_rng(1).permutation(len(data.y)))
    y, keywords = np.append(np.nan, data.y[rows[1:]]), {name: each[rows] for name, each in data.keywords.items()}
    paribus.select(data.X[rows], y, **keywords).save(tmp_path / "run.json")
    second = paribus.load(tmp_path / "run.json")
    assert second.pvalue == pytest.approx(first.pvalue)
    assert phrase in methods_paragraph(second)


def test_what_the_sets_cannot_compare_is_left_out_with_a_note():
    problem = prepare(X.assign(age=np.sqrt(ROW // 2)), np.where(ROW == 0, np.nan, ROW % 2), matched=ROW // 2)
    assert problem.rows.tolist() == list(range(2, 120))
    assert problem.features.tested.tolist() == [True, True, False]
    assert "without a case" in problem.notes[1]
    assert "'age'" in problem.notes[2]


def test_ordinary_clusters_are_not_taken_for_matched_sets():
    for y in RNG.random(120) < 0.5, ROW // 2 % 2, RNG.random(120) < 0.1:
        assert prepare(X.assign(home=ROW // 2), y, clusters=ROW // 2).sampling.sets is None


def test_risk_sets_with_entry_equal_a_loop_over_the_events():
    times, events = np.ceil(4 * TIME), ENTERED["event"]
    order = np.lexsort([~events, times])
    times, events, entries, risk = times[order], events[order], np.floor(times[order] * ENTERED["entry"]), np.exp(X.a)
    expected = np.zeros(120)
    for time in np.unique(times[events]):
        for k in range((died := (times == time) & events).sum()):
            at_risk = ((entries < time) & (time <= times)) - died * k / died.sum()
            expected += at_risk * risk.to_numpy() / (at_risk @ risk)
    assert RiskSets(times, events, np.ones(120), False, entries).hazards(X.a.to_numpy())[1] == pytest.approx(expected)


def test_hazard_ratios_of_start_stop_rows_are_those_of_lifelines():
    data = designs.start_stop(np.random.default_rng(0))
    spells = pd.DataFrame(data.X).rename(columns=str).assign(start=data.keywords["entry"], stop=data.y)
    theirs = CoxTimeVaryingFitter().fit(spells.assign(event=data.keywords["event"]), event_col="event")
    ours = log_ratios(paribus.select(data.X, data.y, **data.keywords))
    assert ours[:, 0] == pytest.approx(theirs.params_.to_numpy(), abs=0.01)
    assert ours[:, 1:] == pytest.approx(theirs.confidence_intervals_.to_numpy(), abs=0.04)


def test_the_risks_to_predict_make_up_for_late_entry():
    data = designs.late_entry(np.random.default_rng(0))
    outcome = Nuisances.of(data.X, data.y, **data.keywords).outcome
    truth = -np.expm1(-outcome.horizons[-1] * np.exp(data.X[:, data.support] @ data.log_ratios)).mean()
    seen = data.keywords["event"] & (data.y <= outcome.horizons[-1])
    assert abs(outcome.matrix[:, -1].mean() - truth) < 0.05 < truth - seen.mean()


def test_a_clusters_own_outcomes_move_none_of_its_treatment_models():
    arm, clusters = ROW // 4 % 2, ROW // 4
    y = X.a.to_numpy() + arm + RNG.normal(size=120)
    first, second = (
        Nuisances.of(X, each, treatment=arm, clusters=clusters).outcome for each in (y, y + 5 * (clusters == 0))
    )
    assert (second.errors - first.errors)[0, :4] == pytest.approx(5)
    assert second.modelled[0, :4] == pytest.approx(first.modelled[0, :4])
    assert np.abs(second.modelled - first.modelled).max() > 0.1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"y": ROW % 2, "clusters": ROW // 2}, "clusters hold the same number of cases.*matched"),
        ({"y": ROW % 3 == 0, "X": X.assign(stratum=ROW // 3)}, "levels of 'stratum'.*matched"),
        ({"y": ROW % 2, "task": "matched"}, "need matched"),
        (PAIRS | {"y": TIME}, "cases from controls"),
        (PAIRS | {"y": ROW // 2 % 2}, "0 matched set"),
        (PAIRS | {"matched": np.where(ROW, ROW // 2, np.nan)}, "Row 1 has no matched set"),
        (PAIRS | {"treatment": ROW % 3 == 0}, "does not go with treatment"),
        (PAIRS | {"sample_weight": TIME}, "same weight"),
        (PAIRS | {"clusters": ROW % 30}, "same cluster"),
        (PAIRS | {"time": TIME}, "leave out time"),
        (PAIRS | {"model": LogisticRegression()}, "leave out model"),
        (PAIRS | {"method": "loco"}, "robust-cpi"),
        (PAIRS | {"loss": "brier"}, "leave out loss"),
        (PAIRS | {"X": X.iloc[ROW // 2].to_numpy()}, "same within every matched set"),
        (ENTERED | {"event": None}, "needs event"),
        (ENTERED | {"entry": np.where(ROW == 4, TIME, 0)}, "row 5 is not before its time"),
        (ENTERED | {"entry": np.where(ROW == 4, np.nan, 0)}, "row 5 is missing"),
        (ENTERED | {"entry": -TIME}, "negative"),
        (ENTERED | {"entry": pd.to_timedelta(ENTERED["entry"], "D")}, "clock"),
        (ENTERED | {"treatment": ROW % 2}, "does not go with entry"),
        (ENTERED | {"loss": "concordance"}, "does not go with entry"),
        (ENTERED | {"model": Ridge()}, "does not go with entry"),
        ({"y": TIME, "treatment": ROW < 10, "clusters": ROW // 10}, "single cluster"),
    ],
)
def test_mistake(arguments, cause):
    with pytest.raises(paribus.InputError, match=cause):
        paribus.importance(**{"X": X} | arguments)


def test_knockoffs_refuse_matched_sets():
    with pytest.raises(paribus.InputError, match="use select"):
        paribus.knockoffs(X, **PAIRS)
