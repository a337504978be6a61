"""Whole splines, for the columns whose curve a search has pieced together from other columns, or has left unfinished.

A search takes the cheapest term at each step. Beside a strong curve that is often a near copy's line, whose own noise
then looks like an effect. So each column that could carry a curve is given all of one, as fine as the rows can show.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from paribus._regression.costs import Costs
from paribus._regression.curves import SPLINE, SPLINE_SIZES, knot_ranks
from paribus._regression.dictionary import Dictionary, Term
from paribus._regression.least_squares import LeastSquares, inverse_root, moments
from paribus._regression.penalty import gain, penalty
from paribus._regression.products import product, stacked
from paribus._regression.stepwise import forward_backward
from paribus._types import Bools, Floats, Ints

_COPIES, _MOST_TRIED = 4, 24  # bound the work
_ROWS_A_KNOT = 10


class Smooth(NamedTuple):
    terms: list[Term]
    """The column's line, and its bends."""
    slopes: Floats
    """(curves, terms): one or two for each output."""
    is_needed: bool
    """Whether it fits better than the regression, or does without a term of another column."""


def find_smooths(
    dictionary: Dictionary, terms: Sequence[Term], target: Floats, weights: Floats, base: Floats, least: float = 0
) -> list[Smooth]:
    """`terms` are those of the regression of `target` (outputs, rows) beside `base`. Each is an alternative to them.

    Any two knots have at least the share `least` of the rows between them.
    """
    if not (sizes := [size for size in SPLINE_SIZES if knot_ranks(size + 1)[1] >= least]):
        return []
    slots, rows = _candidates(dictionary, terms, target, weights), dictionary.pilot_rows
    trial = _Trial(dictionary.pilot, terms, target[:, rows], weights[rows], base[:, rows], len(slots))
    bending = [slot for slot in slots if trial.bends(slot)]
    if bending and dictionary.is_tall:
        trial = _Trial(dictionary, terms, target, weights, base, len(slots))
    found = [each for slot in bending if (each := trial.smooth(slot, sizes)) is not None]
    return found if any(each.is_needed for each in found) else []


def _candidates(dictionary: Dictionary, terms: Sequence[Term], target: Floats, weights: Floats) -> list[int]:
    """The regression's numbers and those most like them, the strongest first."""
    pilot, rows = dictionary.pilot, dictionary.pilot_rows
    slots = np.array([k for k in range(pilot.n_values) if not pilot.is_discrete(pilot.owner[k])], dtype=int)
    if not len(read := np.flatnonzero(np.isin(pilot.owner[slots], pilot.columns_of(terms)))):
        return []
    ranks, probes = pilot.ranks[slots] - np.float32(0.5), (target[:, rows] * weights[rows]).astype("f")
    strength = (product(ranks, probes) ** 2).sum(1) / 12 + (pilot.shapes.products(probes, slots, 3) ** 2).sum(
        (0, 2)
    ) / 144
    read = read[np.argsort(-strength[read], kind="stable")[:_MOST_TRIED]]
    copies = np.argsort(-np.abs(product(ranks[read], ranks)), axis=1, kind="stable")[:, : 1 + _COPIES]
    return list(dict.fromkeys(slots[copies.ravel()].tolist()))[:_MOST_TRIED]


class _Fit(NamedTuple):
    size: int
    penalised_error: float
    bend: float
    """The χ² of the spline's bends."""
    kept: Ints
    """The places in the Gram matrix of the base, and of the regression's terms that are still worth their price."""


class _Trial:
    def __init__(
        self, dictionary: Dictionary, terms: Sequence[Term], target: Floats, weights: Floats, base: Floats, tried: int
    ) -> None:
        self._dictionary, self._terms, self._weights, self._tried = dictionary, terms, weights, tried
        self._series, self._outputs = stacked(stacked(base, dictionary.evaluate(terms)), target), len(target)
        self._rows, costs = dictionary.sampling.n_units, Costs(dictionary, list(terms), len(target), 0, len(weights))
        self._costs = np.append(np.full(len(base), -np.inf), [costs.of(term) for term in terms])
        self._columns = [*([[]] * len(base)), *(dictionary.columns_of([term]) for term in terms)]

    def bends(self, slot: int) -> bool:
        """A quick look, with the two coarsest splines. Beside the first, a near copy can still pay its way."""
        if any(term.curve and term.slot == slot for term in self._terms):
            return True
        gram = self._gram(_spline(slot, SPLINE_SIZES[1]))
        return any(self._fit(slot, gram, size).bend > self._price(size) for size in SPLINE_SIZES[:2])

    def smooth(self, slot: int, sizes: list[int]) -> Smooth | None:
        """None unless it clearly bends."""
        most = min(self._rows // _ROWS_A_KNOT, self._dictionary.distinct[self._dictionary.owner[slot]] - 2)
        if not (sizes := [size for size in sizes if size <= most]):
            return None
        gram = self._gram(own := _spline(slot, sizes[-1]))
        # Akaike's price of 2 a knot is low, as too fine a spline does a test less harm than too coarse a one.
        size, _, bend, kept = min(
            (self._fit(slot, gram, size) for size in sizes),
            key=lambda each: each.penalised_error + 2 * each.size * self._outputs,
        )
        if bend <= self._price(size) or self._support(own[: size + 1], kept - len(own)) <= self._price(size):
            return None
        spline, places = np.arange(size + 1), np.arange(len(self._costs)) + len(own)
        better = gain(self._error(gram, np.r_[spline, places]), self._error(gram, places), self._rows).sum()
        displaces = not (self._is_own(slot) | np.isneginf(self._costs) | np.isin(places, kept)).all()
        return Smooth(own[: size + 1], self._slopes(gram, spline, kept), displaces or better > self._price(size))

    def _price(self, size: int) -> float:
        return penalty(self._tried, 1, size * self._outputs) + penalty()

    def _support(self, spline: list[Term], kept: Ints) -> float:
        """The bends' score test by a sandwich, to which no row adds over 1. An outlier can get a knot to itself."""
        values, target = self._dictionary.evaluate(spline), self._series[-self._outputs :]
        fit = LeastSquares(stacked(values[:1], self._series[kept]), self._weights)
        bends, found = fit.residuals(values[1:]), 0.0
        for residuals in fit.residuals(target) * self._weights:
            scores = bends * residuals
            found += float(((inverse_root(product(scores, scores)) @ scores.sum(1)) ** 2).sum())
        return found

    def _gram(self, spline: list[Term]) -> Floats:
        return moments(stacked(self._dictionary.evaluate(spline), self._series), self._weights)[1]

    def _is_own(self, slot: int) -> Bools:
        return np.array([each == [self._dictionary.owner[slot]] for each in self._columns], dtype=bool)

    def _fit(self, slot: int, gram: Floats, size: int) -> _Fit:
        """With the line and the first `size` bends. They replace the column's other terms, which would hide them."""
        others = np.flatnonzero(~self._is_own(slot))
        costs = np.append(np.full(size + 1, -np.inf), self._costs[others])
        places = np.r_[: size + 1, len(gram) - len(self._series) + others, len(gram) - self._outputs : len(gram)]
        stays = forward_backward(gram[np.ix_(places, places)], self._rows, costs, len(costs), len(costs))[size + 1 :]
        kept = places[size + 1 : len(costs)][stays]
        error = self._error(gram, np.r_[: size + 1, kept])
        bend = gain(error, self._error(gram, np.r_[0, kept]), self._rows).sum()
        return _Fit(size, self._rows * np.log(error).sum() + self._costs[others[stays]].clip(0).sum(), bend, kept)

    def _slopes(self, gram: Floats, spline: Ints, kept: Ints) -> Floats:
        """A curve that is fitted beside a term much like it leaves a hole that only that term fills. So it is also
        fitted without those that the spline mostly explains."""
        explained = ((inverse_root(gram[np.ix_(spline, spline)]) @ gram[np.ix_(spline, kept)]) ** 2).sum(0)
        is_base = np.isneginf(self._costs[kept - len(gram) + len(self._series)])
        unlike, slopes = kept[is_base | (2 * explained < gram.diagonal()[kept])], []
        for beside in [kept, unlike][: 1 + (len(unlike) < len(kept))]:
            root = inverse_root(gram[np.ix_(chosen := np.r_[spline, beside], chosen)])
            slopes.append(gram[-self._outputs :, chosen] @ root.T @ root[:, : len(spline)])
        return np.vstack(slopes)

    def _error(self, gram: Floats, places: np.ndarray) -> Floats:
        explained = inverse_root(gram[np.ix_(places, places)]) @ gram[places, -self._outputs :]
        whole = gram.diagonal()[-self._outputs :]
        return np.asarray(np.maximum(whole - (explained**2).sum(0), 1e-9 * whole))


def _spline(slot: int, size: int) -> list[Term]:
    return [Term(slot), *(Term(slot, SPLINE - k) for k in range(1, size + 1))]
