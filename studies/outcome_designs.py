"""Censored times, counts, grades, matched sets and treatments, with known truth."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from paribus._types import Floats, Ints
from paribus.datasets import Simulation
from paribus.datasets._simulation import Rng, chain

_NONE = np.arange(0)
_GRADES = ["none", "slight", "mild", "moderate", "severe", "extreme"]


@dataclass(frozen=True, eq=False)
class Observed(Simulation):
    keywords: dict[str, Any] = field(default_factory=dict)
    average_effect: float | None = None
    """Of the treatment, in the population."""
    log_ratios: Floats | None = field(default=None, kw_only=True)
    """Of the columns of `support`."""
    predict: Callable[[Floats, Floats], Floats] | None = None
    """The best predictions (outputs, rows), from the columns of `support` and any horizons."""


def _linear(rng: Rng, X: Floats, count: int, size: float) -> tuple[Floats, Ints]:
    support = rng.choice(X.shape[1], count, replace=False)
    return size * rng.choice([-1, 1], count), support


def _columns(rng: Rng, n: int, p: int, count: int) -> tuple[Floats, Ints, Floats]:
    X, chosen = chain(rng, n, p, 0.5), rng.choice(p, count, replace=False)
    return X, chosen, X[:, chosen].T


def _wait(rng: Rng, log_hazard: Floats) -> Floats:
    return rng.exponential(np.exp(-log_hazard))


def _risks(log_hazard: Floats, times: Floats) -> Floats:
    """Scaled, so that their squares add up to a mean over the times."""
    return -np.expm1(-np.outer(times, np.exp(log_hazard))) / np.sqrt(len(times))


def censored(X: Any, support: Ints, time: Floats, end: Floats) -> Observed:
    return Observed(X, np.minimum(time, end), support, keywords={"event": time <= end})


def survival(rng: Rng) -> Observed:
    """Ten proportional hazards among 100 columns; two fifths of 600 rows are censored at random."""
    slopes, support = _linear(rng, X := chain(rng, 600, 100, 0.5), 10, 0.3)
    data = censored(X, support, _wait(rng, X[:, support] @ slopes), _wait(rng, np.full(600, -0.5)))
    return replace(data, predict=lambda x, times: _risks(slopes @ x, times))


def dropout(rng: Rng) -> Observed:
    """Curved hazards, and five null columns that decide who leaves."""

    def hazard(x: Floats) -> Floats:
        return (x[0] ** 2 - 1 + x[1] * x[2] + x[4]) / 2 + np.sin(2 * x[3])

    X, chosen, x = _columns(rng, 1000, 40, 10)
    data = censored(X, chosen[:5], _wait(rng, hazard(x)), _wait(rng, 0.7 * x[5:].sum(0) - 0.5))
    return replace(data, predict=lambda x, times: _risks(hazard(x), times))


def crossing(rng: Rng) -> Observed:
    """Two effects reverse with time and one fades. Their null neighbours decide who leaves, until the study ends."""
    X, support = chain(rng, 1000, 30, 0.5), np.array([3, 9, 15, 21])
    x = X[:, support].T
    early, late = _wait(rng, 0.5 * (x[0] + x[1] + x[3]) + 0.8 * x[2]), _wait(rng, 0.5 * (x[3] - x[0] - x[1]))
    end = _wait(rng, 0.6 * X[:, [3, 4, 10, 16]].sum(1) - 1).clip(max=2.5)
    return censored(X, support, np.where(early < 0.4, early, 0.4 + late), end)


def _tied(rng: Rng) -> tuple[Floats, Ints, Floats, Floats]:
    X, chosen, x = _columns(rng, 1500, 30, 7)
    return X, chosen[:4], 4 * _wait(rng, 0.3 * x[:4].sum(0)), 4 * _wait(rng, 0.7 * x[3:].sum(0) - 0.3)


def visits(rng: Rng) -> Observed:
    """Events are found, and rows leave, only at a few visits. Three null columns and a true one decide who leaves."""
    X, support, time, end = _tied(rng)
    return censored(X, support, np.ceil(time), np.ceil(end))


def rounded(rng: Rng) -> Observed:
    """The same, but each time is exact until it is rounded up, so that a row may leave early within its tie."""
    data = censored(*_tied(rng))
    return replace(data, y=np.ceil(data.y))


def competing(rng: Rng) -> Observed:
    """A rare cause of interest, a common one with causes of its own, and entry over years. Sorted by the status."""
    X, chosen, x = _columns(rng, 1500, 30, 7)
    times = np.array(
        [2 - 1.8 * expit(2 * x[6]), _wait(rng, 0.5 * x[:3].sum(0) - 2), _wait(rng, 0.8 * x[2:6].sum(0) - 1)]
    )
    order = np.argsort(status := times.argmin(0), kind="stable")
    return Observed(X[order], times.min(0)[order], chosen[:3], keywords={"event": status[order], "event_code": 1})


def few_events(rng: Rng) -> Observed:
    """The study of 300 rows stops at the 20th event. One strong effect, among columns of which half are skewed."""
    time = _wait(rng, (X := chain(rng, 300, 10, 0.5))[:, 0])
    X[:, 5:] = np.exp(X[:, 5:])
    return censored(X, np.arange(1), time, np.full(300, np.sort(time)[19]))


def no_hazard(rng: Rng) -> Observed:
    """Nothing matters. Skewed columns, a curve and a product decide who leaves."""
    X, _, x = _columns(rng, 500, 40, 5)
    end = _wait(rng, x[0] + 0.5 * x[1] ** 2 + x[2] * x[3] + 1.5 * (x[4] > 1) - 1)
    return censored(np.exp(X / 2), _NONE, rng.weibull(1.5, 500), end)


def late_entry(rng: Rng) -> Observed:
    """Only rows that outlast their entry are seen. Four null columns decide when that is, and one who leaves."""
    X, chosen, x = _columns(rng, 2400, 20, 9)
    slopes, entry = np.array([0.5, -0.4, 0.3, 0.3]), _wait(rng, 0.5 * x[4:8].sum(0) + 0.5)
    time, end = _wait(rng, slopes @ x[:4]), entry + _wait(rng, 0.6 * x[8] - 0.7)
    seen = np.flatnonzero(time > entry)[:800]
    keywords = {"event": (time <= end)[seen], "entry": entry[seen]}
    return Observed(X[seen], np.minimum(time, end)[seen], chosen[:4], keywords=keywords, log_ratios=slopes)


def start_stop(rng: Rng) -> Observed:
    """300 patients, with a row for each spell between visits. The last column is an idle drug, given to survivors."""
    visits = np.pad(rng.uniform(0.1, 0.5, (300, 6)).cumsum(1), ((0, 0), (1, 0)))
    start, stop, patient = visits[:, :-1].ravel(), visits[:, 1:].ravel(), np.arange(1800) // 6
    X = (chain(rng, 300, 10, 0.5)[patient] + chain(rng, 1800, 10, 0.5)) / np.sqrt(2)
    X[:, -1], slopes = start > rng.exponential(size=300)[patient], np.array([0.5, -0.3, 0.3])
    event = (time := start + _wait(rng, X[:, :3] @ slopes - 0.3)) <= stop
    alive = event.reshape(300, 6).cumsum(1).ravel() == event
    keywords = {"event": event[alive], "entry": start[alive], "clusters": patient[alive]}
    return Observed(X[alive], np.minimum(time, stop)[alive], np.arange(3), keywords=keywords, log_ratios=slopes)


def _in_sets(rng: Rng, sets: int, size: int, p: int, spread: float) -> Floats:
    """Columns with a level for each set. The levels go together far more closely than the rows' own parts do."""
    return spread * chain(rng, sets, p, 0.9).repeat(size, axis=0) + chain(rng, sets * size, p, 0.3)


def _matched(rng: Rng, X: Floats, support: Ints, log_odds: Floats, size: int, cases: int) -> Observed:
    """Each choice of a set's cases is as likely as the product of their odds."""
    choices = np.array([np.isin(np.arange(size), each) for each in combinations(range(size), cases)])
    totals = log_odds.reshape(-1, size) @ choices.T
    y = choices[(totals + rng.gumbel(size=totals.shape)).argmax(1)].ravel().astype(int)
    return Observed(X, y, support, keywords={"matched": np.arange(len(X)) // size})


def _matched_lines(rng: Rng, sets: int, size: int, cases: int, p: int) -> Observed:
    slopes, support = _linear(rng, X := _in_sets(rng, sets, size, p, 1.5), 4, 0.5)
    return replace(_matched(rng, X, support, X[:, support] @ slopes, size, cases), log_ratios=slopes)


def matched_pairs(rng: Rng) -> Observed:
    """300 pairs. Four of 12 columns matter, and their neighbours share their pair's level."""
    return _matched_lines(rng, 300, 2, 1, 12)


def bystanders(rng: Rng) -> Observed:
    """400 pairs. Each of three columns that matter shares its pair's level with one that does not."""
    X = np.tile(1.5 * rng.standard_normal((400, 3)), 2).repeat(2, axis=0) + rng.standard_normal((800, 6))
    return replace(_matched(rng, X, np.arange(3), X[:, :3].sum(1), 2, 1), log_ratios=np.ones(3))


def matched_wide(rng: Rng) -> Observed:
    """150 cases with three controls each, and 100 columns."""
    return _matched_lines(rng, 150, 4, 1, 100)


def matched_several(rng: Rng) -> Observed:
    """60 sets of three cases and four controls."""
    return _matched_lines(rng, 60, 7, 3, 12)


def matched_curves(rng: Rng) -> Observed:
    """A U, a jump and a product, among 20 columns of 400 sets of three."""
    X, support = _in_sets(rng, 400, 3, 20, 1.0) / np.sqrt(2), rng.choice(20, 4, replace=False)
    x = X[:, support].T
    return _matched(rng, X, support, 0.5 * x[0] ** 2 + 1.2 * (x[1] > 0) + 0.6 * x[2] * x[3], 3, 1)


def no_odds(rng: Rng) -> Observed:
    """Nothing matters in 50 pairs, with 30 skewed columns."""
    return _matched(rng, np.exp(_in_sets(rng, 50, 2, 30, 1.0) / 2), _NONE, np.zeros(100), 2, 1)


def rates(rng: Rng) -> Observed:
    """Overdispersed counts, and five null columns that decide the exposure."""
    X, chosen, x = _columns(rng, 1500, 40, 11)
    exposure, slopes = np.exp(0.4 * x[6:].sum(0)), 0.2 * rng.choice([-1, 1], 6)
    counts = rng.poisson(exposure * np.exp(slopes @ x[:6] - 0.5) * rng.gamma(2, 0.5, 1500))
    data = Observed(X, counts, chosen[:6], keywords={"exposure": exposure})
    return replace(data, predict=lambda x, _: np.exp(slopes @ x - 0.5)[None])


def claims(rng: Rng) -> Observed:
    """Nine rows in ten have no claim, and some are insured for days. A true column also decides for how long."""
    X, chosen, x = _columns(rng, 4000, 20, 6)
    exposure = expit(x[0] + x[4] - x[5] + 2 * rng.standard_normal(4000))
    rate = np.exp(0.4 * x[0] + 0.25 * x[1] ** 2 + 0.7 * (x[2] > 0.5) - 0.3 * x[3] - 2.4)
    return Observed(X, rng.poisson(exposure * rate), chosen[:4], keywords={"exposure": exposure})


def no_rate(rng: Rng) -> Observed:
    """Nothing matters. Districts differ a thousandfold in size, and in their noise. Some flags are rare."""
    X, chosen, x = _columns(rng, 400, 30, 4)
    exposure, shape = 20 * np.exp(x[0] + x[1] + 2 * (x[2] > 1.7)), 3 * np.exp(0.7 * x[3])
    X[:, chosen[2]], X[:, ::7] = x[2] > 1.7, X[:, ::7] > 1.5
    counts = rng.poisson(exposure * 0.1 * rng.gamma(shape, 1 / shape))
    return Observed(X, counts, _NONE, keywords={"exposure": exposure})


def graded(X: Any, support: Ints, hidden: Floats, cuts: list[float]) -> Observed:
    labels = pd.Categorical.from_codes(np.digitize(hidden, cuts), _GRADES[: len(cuts) + 1], ordered=True)
    return Observed(X, pd.Series(labels), support)


def grades(rng: Rng) -> Observed:
    """Proportional odds over six grades."""
    (slopes, support), cuts = _linear(rng, X := chain(rng, 500, 60, 0.5), 8, 0.4), [-2.5, -1.2, 0, 1.2, 2.5]
    data = graded(X, support, X[:, support] @ slopes + rng.logistic(size=500), cuts)
    return replace(data, predict=lambda x, _: expit(slopes @ x - np.array(cuts)[:, None]))


def polarised(rng: Rng) -> Observed:
    """Two columns push the grades to both ends and leave their mean alone; one shifts them, and one does so by a U."""
    X, chosen, x = _columns(rng, 800, 30, 4)
    hidden = 0.6 * x[0] + 0.4 * (x[1] ** 2 - 1) + np.exp(0.4 * (x[2] - x[3])) * rng.logistic(size=800)
    return graded(X, chosen, hidden, [-2, -0.7, 0.7, 2])


def no_grade(rng: Rng) -> Observed:
    """Nothing matters. The columns are skewed, and the top grade is rare."""
    return graded(np.exp(chain(rng, 200, 40, 0.5)), _NONE, rng.logistic(size=200), [1, 2, 3.5])


def _treated(X: Any, support: Ints, y: Floats, arm: Any, average: float, **keywords: Any) -> Observed:
    return Observed(X, y, support, keywords={"treatment": arm.astype(int), **keywords}, average_effect=average)


def modifiers(rng: Rng, confounding: float = 0.0) -> Observed:
    """Three columns change the effect. Five others predict the outcome strongly, and are null."""

    def effect(x: Floats) -> Floats:
        return 0.5 + 0.35 * x[0] + 0.7 * (x[1] > 0) + 0.25 * x[2] ** 2

    X, chosen, x = _columns(rng, 2000, 30, 8)
    arm = rng.random(2000) < expit(confounding * (x[3] - x[4]))
    y = x[3:6].sum(0) + x[3] ** 2 + x[6] * x[7] / 2 + arm * effect(x) + rng.standard_normal(2000)
    return replace(_treated(X, chosen[:3], y, arm, 1.1), predict=lambda x, _: effect(x)[None])


def confounded_modifiers(rng: Rng) -> Observed:
    """The same, where two of the five also decide the arm."""
    return modifiers(rng, 0.6)


def many_confounders(rng: Rng) -> Observed:
    """Eight of 150 columns decide both the arm and the outcome of 600 rows. Two others change the effect."""
    X, chosen, x = _columns(rng, 600, 150, 10)
    arm = rng.random(600) < expit(0.3 * x[2:].sum(0))
    y = 0.5 * x[2:].sum(0) + arm * (1 + 0.6 * x[0] - 0.6 * x[1]) + rng.standard_normal(600)
    return _treated(X, chosen[:2], y, arm, 1)


def same_effect(rng: Rng) -> Observed:
    """Nothing changes the effect. Curves decide both the arm and the outcome, and the noise is uneven."""
    X, _, x = _columns(rng, 1000, 30, 5)
    arm = rng.random(1000) < expit(1.2 * x[0] + np.abs(x[1]) + 0.8 * x[2] * x[3] - 1.5)
    mean = np.exp(x[0] / 2) + 2 * np.abs(x[1]) + x[2] * x[3] + np.sin(2 * x[4])
    return _treated(X, _NONE, mean + 2 * arm + np.exp(0.4 * x[4]) * (rng.exponential(size=1000) - 1), arm, 2)


def responders(rng: Rng) -> Observed:
    """A yes or no outcome, in a trial of two to one. Two columns change the risk difference, and two only the risk."""
    X, chosen, x = _columns(rng, 2000, 20, 4)
    arm = rng.random(2000) < 2 / 3
    risk = 0.1 + 0.3 * expit(2 * x[2]) + 0.15 * (x[3] > 0) + arm * (0.3 * (x[0] > 0) + 0.15 * np.tanh(2 * x[1]) + 0.05)
    return _treated(X, chosen[:2], (rng.random(2000) < risk).astype(int), arm, 0.2)


def small_trial(rng: Rng) -> Observed:
    """120 rows and 200 columns, of which six predict the outcome and none changes the effect."""
    slopes, predictors = _linear(rng, X := chain(rng, 120, 200, 0.5), 6, 0.5)
    arm = rng.random(120) < 0.5
    return _treated(X, _NONE, X[:, predictors] @ slopes + 0.5 * arm + rng.standard_t(5, 120), arm, 0.5)


def idle_drug(rng: Rng) -> Observed:
    """A censored time that the treatment leaves alone. The sick get it, and the treated leave sooner."""
    X, _, x = _columns(rng, 1000, 20, 4)
    arm = rng.random(1000) < expit(0.8 * x[0])
    data = censored(X, _NONE, _wait(rng, 0.6 * x[:3].sum(0)), _wait(rng, 0.6 * (x[3] + x[0]) + arm - 1.2))
    return _treated(X, _NONE, data.y, arm, 0, **data.keywords)


def hospitals(rng: Rng) -> Observed:
    """Hospitals differ in whom they treat and in how their patients fare. A confounder has gaps. One modifier."""
    X, chosen, x = _columns(rng, 1200, 15, 2)
    hospital = rng.integers(30, size=1200)
    habit = rng.standard_normal(30)[hospital]
    arm = rng.random(1200) < expit(habit + x[0])
    y = habit + 2 * x[0] + arm * (1 + 0.5 * x[1]) + rng.standard_normal(1200)
    X[rng.random(1200) < 0.2, chosen[0]] = np.nan
    return _treated(X, chosen[1:], y, arm, 1, clusters=hospital)


def whole_sites(rng: Rng) -> Observed:
    """Thirty sites are randomised, and only a column of labels says so. Nothing changes the effect."""
    X, site = chain(rng, 600, 10, 0.5), np.arange(600) % 30
    arm = rng.permutation(30)[site] < 15
    y = X[:, 0] + 0.5 * arm + 0.5 * rng.standard_normal(30)[site] + rng.standard_normal(600)
    return _treated(pd.DataFrame(X).assign(site=[f"s{k}" for k in site]), _NONE, y, arm, 0.5)


def crossover(rng: Rng) -> Observed:
    """Each of 60 patients has both arms, and patients differ far more than the arms do."""
    X, patient, arm = chain(rng, 60, 10, 0.5).repeat(2, axis=0), np.arange(120) // 2, np.arange(120) % 2
    y = 2 * rng.standard_normal(60)[patient] + arm * (1 + X[:, 0]) + 0.5 * rng.standard_normal(120)
    return _treated(X, np.arange(1), y, arm, 1, clusters=patient)


def sobol_indices(data: Observed, horizons: Floats, rows: int = 20_000) -> Floats:
    """Of every column, by Monte Carlo: half the mean square of what redrawing it does to the best predictions."""
    assert data.predict is not None
    rng, indices = np.random.default_rng(0), np.zeros(data.X.shape[1])
    X = np.pad(chain(rng, rows, len(indices), 0.5), ((0, 0), (1, 1)))
    x = X[:, 1 + data.support].T
    for k, j in enumerate(data.support):
        slope, variance = (0.5, 0.75) if j in (0, len(indices) - 1) else (0.4, 0.6)  # given its neighbours in the chain
        redrawn = x.copy()
        redrawn[k] = slope * (X[:, j] + X[:, j + 2]) + np.sqrt(variance) * rng.standard_normal(rows)
        indices[j] = ((data.predict(x, horizons) - data.predict(redrawn, horizons)) ** 2).sum() / rows / 2
    return indices


Design = Callable[[Rng], Observed]
DESIGNS: tuple[Design, ...] = (
    *(survival, dropout, crossing, visits, rounded, competing, few_events, no_hazard, late_entry, start_stop),
    *(matched_pairs, bystanders, matched_wide, matched_several, matched_curves, no_odds),
    *(rates, claims, no_rate),
    *(grades, polarised, no_grade),
    *(modifiers, confounded_modifiers, same_effect, responders, small_trial, idle_drug),
    *(hospitals, whole_sites, crossover, many_confounders),
)
