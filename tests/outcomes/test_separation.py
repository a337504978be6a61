"""A ratio has no limit on the side to which the likelihood never falls."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import paribus
from paribus._regression.hazards import FollowUp
from paribus._regression.separation import leads_risk_sets, splits_off

N = 300
_rng = np.random.default_rng(0)
X = pd.DataFrame(_rng.normal(size=(N, 2)), columns=["x", "noise"])
x, FLAG = X.x.to_numpy(), _rng.random(N) < 0.12
EVENT, TIME, SEEN = _rng.random(N) < expit(x - 0.5), _rng.exponential(size=N) / np.exp(0.7 * x), _rng.random(N) < 0.7
GRADE, COUNT = np.digitize(x + _rng.logistic(size=N), [-1, 0, 1]), _rng.poisson(np.exp(x / 2))
SETS = np.arange(N) // 3
CASE = np.eye(3, dtype=bool)[(x + _rng.gumbel(size=N)).reshape(-1, 3).argmax(1)].ravel()
GAPS, SURVEY = _rng.random(N) < 0.15, {"sample_weight": _rng.lognormal(0, 0.5, N)[SETS], "strata": SETS % 4}
OUTCOMES = {
    "all events": (FLAG, EVENT | FLAG, {}, "up"),
    "no events": (FLAG, EVENT & ~FLAG, {}, "down"),
    "counts": (FLAG, COUNT * ~FLAG, {"task": "counts"}, "down"),
    "grades": (FLAG, np.where(FLAG, 3, GRADE), {"task": "ordinal"}, "up"),
    "all censored": (FLAG, TIME, {"event": SEEN & ~FLAG}, "down"),
    "first to fail": (FLAG, np.where(FLAG, TIME / 1e6, TIME + 0.01), {"event": SEEN | FLAG}, "up"),
    "matched": (CASE & (SETS < 30), CASE, {"matched": SETS}, "up"),
}


def effects(table, y, **options):
    return paribus.select(table, y, rng=0, **options).effects_frame().set_index("name")


def side(row):
    """Where its interval is open, if its other limit leaves out no effect."""
    is_up, is_down = row.low > 1 and row.high == np.inf, row.low == 0 and row.high < 1
    assert np.isnan(row.effect) == (is_up or is_down)
    return "up" if is_up else "down" if is_down else None


@pytest.mark.parametrize("name", OUTCOMES)
def test_every_family_leaves_that_side_open_with_gaps_weights_and_strata(name):
    flag, y, options, way = OUTCOMES[name]
    found = effects(X.assign(flag=np.where(GAPS, np.nan, flag)), y, **options, **SURVEY)
    assert (side(found.loc["flag"]), side(found.loc["x"])) == (way, None)


def test_the_finite_limit_is_the_profile_likelihoods():
    """statsmodels' deviance, with the flag as an offset, rises by 3.84 at 48.8."""
    found = effects(X.assign(flag=FLAG), EVENT | FLAG).loc["flag"]
    assert (found.low, found.high) == (pytest.approx(48.8, rel=0.1), np.inf)


def test_a_few_rows_that_fail_first_get_no_higher_limit_than_the_partial_likelihoods():
    """Its profile gives 360."""
    flag = np.arange(N) < 5
    found = effects(X.assign(flag=flag), np.where(flag, TIME / 1e6, TIME + 0.01), event=SEEN | flag)
    assert 10 < found.low["flag"] < 360


def test_one_row_against_the_rule_bounds_the_ratio():
    assert side(effects(X.assign(flag=FLAG), (EVENT | FLAG) & (np.arange(N) != FLAG.argmax())).loc["flag"]) is None


@pytest.mark.parametrize(("empty", "ways"), [(2, [None, "down"]), (0, ["up", "up"])])
def test_a_level_without_events_opens_its_contrast_and_the_reference_all(empty, ways):
    site = np.arange(N) % 5 % 4 % 3
    found = effects(X.assign(site=np.array(list("ABC"))[site]), EVENT & (site != empty)).loc["site"]
    assert list(map(side, found.itertuples())) == ways


def test_flags_that_separate_only_together():
    former = ~FLAG & (np.arange(N) % 5 == 0)
    found = effects(X.assign(smokes=FLAG, ever=FLAG | former), EVENT | former)
    assert (side(found.loc["smokes"]), side(found.loc["ever"])) == ("down", "up")


def test_a_number_that_decides_the_outcome_keeps_its_direction():
    assert side(effects(X, x > 0).loc["x"]) == "up"


def test_classes_that_hardly_overlap_leave_the_noise_its_interval():
    found = effects(X, np.digitize(x + 0.3 * np.random.default_rng(1).normal(size=N), [-0.5, 0.3]))
    assert (found.low[["x"]] > 10).tolist() == [True, True]
    assert ((found.low[["noise"]] < 1) & (found.high[["noise"]] > 1)).all()


def test_a_class_that_overlaps_two_others_ties_them_together():
    terms = np.array([[0, 1, 0.5, 2.5, 2, 3], [0, 1, 1, 2.5, 2, 3], [0, 1, 0, 1, 0, np.nan]])
    assert splits_off(terms, np.repeat([0, 1, 2], 2), 0)[1:].T.tolist() == [[False] * 2, [True] * 2, [False] * 2]


def test_risk_sets_agree_with_comparing_every_pair():
    rng = np.random.default_rng(0)
    for _ in range(50):
        times, events = rng.integers(3, 12, 12).astype(float), np.append(True, rng.random(11) < 0.5)
        entries, terms = times - rng.integers(1, 9, 12), rng.choice([0, 1, np.nan], (40, 12), p=[0.8, 0.1, 0.1])
        meets = events[:, None] & (entries < times[:, None]) & (times >= times[:, None])
        plain = ~((terms[:, None] > terms[:, :, None]) & meets).any((1, 2))
        assert (leads_risk_sets(terms, *FollowUp(times, events, entries=entries).events_at_risk) == plain).all()
