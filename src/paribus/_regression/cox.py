"""Cox's partial likelihood with Efron's rule for ties, and slopes that may drift with time."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np

from paribus._data.sampling import group_totals
from paribus._regression.newton import Likelihood, beside_intercepts, maximise
from paribus._types import Bools, Floats, Ints

WIDEST_INDEX = 25.0  # past it a risk is as good as 0 or infinite, and its square is still a number


class RiskSets:
    """Who is at risk at each event. The rows must be sorted by time, events before the rows censored with them.

    By convention those rows are at risk throughout their time. If the times were rounded, they `leave_early` instead.
    A row is at risk only after its time among the `entries`.
    """

    def __init__(
        self, times: Floats, events: Bools, weights: Floats, leave_early: bool, entries: Floats | None = None
    ) -> None:
        self._weights, self._rows = weights, np.flatnonzero(events & (weights > 0))
        self.times, first, tie, sizes = np.unique(times[self._rows], True, True, True)
        """Of the events, each once."""
        self._tie, self._counts = tie, (np.bincount(tie, weights[self._rows]) / sizes)[tie]
        starts, ends = np.searchsorted(times, self.times), np.searchsorted(times, self.times, "right")
        middles = starts + np.diff(np.append(0, events.cumsum())[np.array([starts, ends])], axis=0)[0]
        # Each event meets the rows from three places on: those that its tie has left in, then the later ones.
        place = np.arange(len(tie)) - first[tie]
        gone, left = place / sizes[tie], leave_early * (place + 1) / (sizes[tie] + 1)
        self._places, self._shares = np.array([starts, middles, ends])[:, tie], np.array([1 - gone, gone - left, left])
        if not self._shares[1:].any():
            self._places, self._shares = self._places[:1], self._shares[:1]
        self._missed = None if entries is None else np.searchsorted(times[self._rows], entries, "right")
        """For each row, the number of events that came before it entered."""

    def hazards(self, index: Floats) -> tuple[Floats, Floats]:
        """The baseline hazard at each of `times`, and each row's cumulative hazard when it left."""
        risk = _risk(index)
        jumps = self._counts / self._totals(self._weights * risk)
        return np.bincount(self._tie, jumps, len(self.times)).astype(float), risk * self._met(jumps)

    def likelihood(self, design: Floats, slopes: Floats) -> Likelihood:
        index = (slopes @ design).clip(-WIDEST_INDEX, WIDEST_INDEX)
        risk = self._weights * np.exp(index)
        totals = self._totals(risk)
        means, expected = self._sums(design * risk) / totals, risk * self._met(self._counts / totals)
        weights = self._weights[self._rows]
        return Likelihood(
            float(weights @ index[self._rows] - self._counts @ np.log(totals)),
            design[:, self._rows] @ weights - design @ expected,
            (design * expected) @ design.T - (means * self._counts) @ means.T,
        )

    def _sums(self, values: Floats) -> Floats:
        """Over the rows that each event meets."""
        later = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
        np.cumsum(values[..., ::-1], axis=-1, out=later[..., -2::-1])
        sums = np.asarray((later[..., self._places] * self._shares).sum(-2))
        if self._missed is None:
            return sums
        entering = group_totals(values, self._missed)[..., :0:-1]
        sums[..., : entering.shape[-1]] -= entering.cumsum(-1)[..., ::-1]
        return sums

    def _totals(self, risk: Floats) -> Floats:
        """Rounding could leave nothing of a few small risks, once the large ones yet to enter are taken away."""
        return np.maximum(self._sums(risk), 0 if self._missed is None else 1e-14 * risk.sum())

    def _met(self, jumps: Floats) -> Floats:
        """For each row, the sum over the events that meet it."""
        starts: Ints = self._places.ravel()
        met = np.bincount(starts, (self._shares * jumps).ravel(), len(self._weights) + 1)[:-1].cumsum()
        return met if self._missed is None else (met - np.append(0, jumps.cumsum())[self._missed]).clip(0)


def cox_slopes(risk_sets: Sequence[RiskSets], designs: Sequence[Floats], start: Floats) -> Floats:
    """Each period of time has its risk sets and its standardised design, and all share the slopes."""

    def likelihood(slopes: Floats) -> Likelihood:
        parts = (each.likelihood(design, slopes) for each, design in zip(risk_sets, designs, strict=True))
        return Likelihood(*(reduce(add, part) for part in zip(*parts, strict=True)))

    return maximise(likelihood, start, beside_intercepts(0, len(start))) if len(start) else start


def _risk(index: Floats) -> Floats:
    return np.exp(index.clip(-WIDEST_INDEX, WIDEST_INDEX))
