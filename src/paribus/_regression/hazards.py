"""A regression of the hazard: Cox's model, in which a term's slope changes from period to period if it clearly must."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paribus._regression.cox import WIDEST_INDEX, RiskSets, cox_slopes
from paribus._regression.least_squares import moments
from paribus._regression.newton import Standardised
from paribus._regression.penalty import penalty
from paribus._regression.products import stacked
from paribus._regression.stepwise import forward_backward
from paribus._types import Bools, Floats, Ints

PERIODS = 5
"""Each holds an equal share of the events. A trend over five steps keeps 96% of the variance of a smooth one."""


@dataclass(frozen=True, eq=False)
class FollowUp:
    times: Floats
    events: Bools
    leave_early: bool = False
    entries: Floats | None = None
    """Both as in `RiskSets`."""

    @cached_property
    def order(self) -> Ints:
        return np.lexsort([~self.events, self.times])

    @cached_property
    def events_at_risk(self) -> tuple[Ints, Ints, Ints]:
        """The rows of the events by time, and for each row where those at which it was at risk start and stop."""
        events = self.order[self.events[self.order]]
        before, through = (np.searchsorted(self.times[events], self.times, side) for side in ("left", "right"))
        starts = 0 * before if self.entries is None else np.searchsorted(self.times[events], self.entries, "right")
        return events, starts, np.where(self.events | (not self.leave_early), through, before)

    def quantiles(self, count: int) -> Floats:
        """The times by which each further 1 / `count` of the events had happened, each time once."""
        times = np.sort(self.times[self.events])
        return np.unique(times[-(-np.arange(1, count + 1) * len(times) // count) - 1])

    @cached_property
    def ends(self) -> Floats:
        """Of the periods."""
        return self.quantiles(PERIODS)

    @cached_property
    def period(self) -> Ints:
        """In which each row left."""
        return np.searchsorted(self.ends[:-1], self.times)

    @cached_property
    def trend(self) -> Floats:
        """For each period: with mean 0 and variance 1 over the events."""
        shares = np.bincount(self.period[self.events]) / self.events.sum()
        centred = shares.cumsum() - shares / 2 - 0.5
        return np.asarray(centred / (np.sqrt(centred**2 @ shares) + 1e-9))


class Hazards:
    """`design` is (terms, rows). Rows of weight 0 are predicted but not fitted."""

    def __init__(self, follow_up: FollowUp, design: Floats, weights: Floats) -> None:
        self._follow_up, self._standard, order = follow_up, Standardised.of(design, weights), follow_up.order
        times, events, period = follow_up.times[order], follow_up.events[order], follow_up.period[order]
        terms = self._standard.terms[:, order]

        def risk_sets(counted: Bools, start: int) -> RiskSets:
            entries = None if follow_up.entries is None else follow_up.entries[order[start:]]
            return RiskSets(times[start:], counted[start:], weights[order[start:]], follow_up.leave_early, entries)

        self._starts = np.searchsorted(period, np.arange(len(follow_up.trend)))
        self._risk_sets = [risk_sets(events & (period == k), start) for k, start in enumerate(self._starts)]
        level = cox_slopes([risk_sets(events, 0)], [terms], np.zeros(len(terms)))
        self._settle(level, np.zeros(len(terms)))

        costs = np.full(len(terms), penalty(len(terms)) + penalty())
        gram = moments(stacked(design, self.drift[None]), weights)[1]
        if (drifts := forward_backward(gram, int(np.count_nonzero(weights)), costs, 0, len(terms))).any():
            steps = zip(self._starts, follow_up.trend, strict=True)
            designs = [np.vstack([terms, step * terms[drifts]])[:, start:] for start, step in steps]
            both, change = cox_slopes(self._risk_sets, designs, np.append(level, 0 * level[drifts])), 0 * level
            level, change[drifts] = np.split(both, [len(terms)])
            self._settle(level, change)

    def cumulative(self, times: Floats) -> Floats:
        """Each row's cumulative hazard by these times: (rows, times)."""
        return np.asarray(np.exp(self._indices).T @ self._baselines(times))

    def before_entry(self) -> Floats:
        """Each row's cumulative hazard when it came under observation: (rows, 1)."""
        if (entries := self._follow_up.entries) is None:
            return np.zeros((len(self.index), 1))
        return np.asarray((np.exp(self._indices) * self._baselines(entries)).sum(0)[:, None])

    def observed(self, times: Floats) -> Floats:
        """The part of `cumulative` that came while the row was under observation."""
        at_exit = (self._follow_up.events - self.martingale)[:, None]
        return np.minimum(self.since_entry(times), at_exit)

    def since_entry(self, times: Floats) -> Floats:
        return (self.cumulative(times) - self.before_entry()).clip(0)

    def coefficients(self, times: Floats) -> tuple[Floats, Floats]:
        """Of the logarithm of `cumulative`. Where slopes drift, each time gets their mean up to then."""
        baselines = self._baselines(times) + 1e-12
        return self._standard.restored(baselines.T @ self._slopes / baselines.sum(0)[:, None], np.log(baselines.sum(0)))

    def _settle(self, level: Floats, change: Floats) -> None:
        follow_up, order = self._follow_up, self._follow_up.order
        self.slopes = level / self._standard.spread
        """Averaged over the events."""
        self.index, self.drift_index = level @ self._standard.terms, change @ self._standard.terms
        self._slopes = level + follow_up.trend[:, None] * change
        self._indices = (self._slopes @ self._standard.terms).clip(-WIDEST_INDEX, WIDEST_INDEX)
        residuals, self._jumps = np.eye(len(self._starts))[:, follow_up.period] * follow_up.events, []
        for k, (risk_sets, start) in enumerate(zip(self._risk_sets, self._starts, strict=True)):
            jumps, expected = risk_sets.hazards(self._indices[k, order[start:]])
            residuals[k, order[start:]] -= expected
            self._jumps.append(jumps)
        self.martingale, self.drift = residuals.sum(0), follow_up.trend @ residuals
        """Events less expected events, and the same with late ones set against early ones."""

    def _baselines(self, times: Floats) -> Floats:
        """What each period adds by each time: (periods, times)."""
        pairs = zip(self._risk_sets, self._jumps, strict=True)
        return np.array([np.append(0, j.cumsum())[np.searchsorted(each.times, times, "right")] for each, j in pairs])
