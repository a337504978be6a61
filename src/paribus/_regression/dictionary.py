"""The terms from which regressions on a table are built.

Each column becomes one or more standardised *slots*: its value, its normal score if it is skewed, an indicator for
each level, an indicator of missing cells, two waves for each cycle of a time, and the other forms in which the table
holds it. A *term* is a slot, a curve of a slot, or the product of two slots. Arrays here have rows on their last axis.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from paribus._data.limits import MOST_LEVELS
from paribus._data.packed import taken
from paribus._data.sampling import Sampling
from paribus._data.shared import Shared
from paribus._parallel import Workers
from paribus._regression.budget import TALL, blocks, is_tall, pilot_rows, precision
from paribus._regression.curves import CLIP, SPLINE, SQUARE, curve_values, spline_bend
from paribus._regression.scales import MOST_KNOTS, LookUp, Rescale, middles, thinned
from paribus._regression.shapes import Shapes
from paribus._regression.shelf import room_for
from paribus._types import Bools, Floats, Ints

FEW_VALUES = 6
"""A numeric column with at most this many distinct values is modelled level by level."""

_FEWEST_MISSING = 5  # an indicator of fewer gaps would be a fit to single rows


class Kind(IntEnum):
    VALUE = 0
    SCORE = 1
    LEVEL = 2
    MISSING = 3
    CYCLE = 4
    FORM = 5


class Term(NamedTuple):
    slot: int
    curve: int = 0
    partner: int = -1

    @property
    def slots(self) -> tuple[int, ...]:
        return (self.slot,) if self.partner < 0 else (self.slot, self.partner)

    @property
    def is_linear(self) -> bool:
        return self.curve == 0 and self.partner < 0


class Dictionary:
    """Everything is invariant to a column's units, direction and label spelling."""

    def __init__(
        self,
        values: Floats,
        categorical: Bools,
        active: Bools,
        sampling: Sampling,
        workers: Workers | None = None,
        shared: Shared | None = None,
        forms: Mapping[int, int] | None = None,
        hidden_gaps: Mapping[int, Bools] | None = None,
    ) -> None:
        self.hidden_gaps = hidden_gaps or {}
        """For some columns, the rows whose `values` were drawn, which no term tells from the others."""
        self.values, self.categorical, self.sampling, self.shared = values, categorical, sampling, shared or Shared()
        numeric, workers = np.flatnonzero(active & ~categorical), workers or Workers()
        self.n_values = len(numeric)
        """The first slots are the values of the numeric columns."""
        self.distinct = np.zeros(values.shape[1], dtype=int)
        self.is_tall = is_tall(len(values))
        levels = {j: self._common_levels(j) for j in np.flatnonzero(active & categorical).tolist()}
        dtype = precision(len(values), len(numeric) + sum(map(len, levels.values())))
        self.linear: Floats = np.empty((len(numeric), len(values)), dtype=dtype)
        """Slots by rows, with weighted mean 0 and variance 1, and 0 where missing. Sums of them need `inner`."""
        self.ranks = room_for(self.linear.shape, np.float32)
        """Mid-ranks of the value slots, between 0 and 1."""
        self._centre, self._spread = np.empty((2, len(numeric)))
        tasks = [(block, numeric[block]) for block in blocks(len(numeric), len(values))]
        skewed = np.concatenate([np.zeros(0, dtype=bool), *workers.map_here(self._read_numeric, tasks)])

        extras = [(j, Kind.SCORE, 0.0) for j in numeric[skewed]]
        extras += [(j, Kind.LEVEL, level) for j, own in levels.items() for level in own]
        self.missing = np.isnan(values).sum(0)
        self.has_gaps = bool(self.missing.any() or self.hidden_gaps)
        extras += [(j, Kind.MISSING, 0.0) for j in np.flatnonzero(active & (self.missing >= _FEWEST_MISSING))]
        extras += [(j, Kind.CYCLE, sign * period) for j, period in self.shared.cycles if active[j] for sign in (1, -1)]
        self._forms = [each for j, base in sorted((forms or {}).items()) for each in self._as_curves(j, base)]
        extras += [(base, Kind.FORM, k) for k, (base, *_) in enumerate(self._forms)]
        self.owner = np.array([*numeric, *(extra[0] for extra in extras)], dtype=int)
        self._kinds = [Kind.VALUE] * len(numeric) + [extra[1] for extra in extras]
        self.kind = np.array(self._kinds, dtype=int)
        self._level = [0.0] * len(numeric) + [extra[2] for extra in extras]
        self._slots_of: list[list[int]] = [[] for _ in range(values.shape[1])]
        for slot, j in enumerate(self.owner):
            self._slots_of[j].append(slot)
        self._knots: dict[int, tuple[Floats, Floats]] = {}
        self._orders: dict[int, Ints] = {}
        if extras:
            self.linear.resize((len(self.owner), len(values)), refcheck=False)  # in place, as it may be most of memory
            self._centre, self._spread = np.pad([self._centre, self._spread], ((0, 0), (0, len(extras))))
            workers.map_here(
                self._read_extras, [(each,) for each in blocks(len(self.owner), len(values), len(numeric))]
            )
        self.can_curve = np.zeros(len(self.owner), dtype=bool)
        self.can_curve[: len(numeric)] = self.distinct[numeric] > 2

    def with_slots(self, linear: Floats) -> "Dictionary":
        """For searches among other versions of the slots, on which the rows share nothing."""
        other = copy(self)
        other.linear, other.coarse, other.shared = linear, linear.astype(np.float32, copy=False), Shared()
        for name in "_pilot", "_has_outliers":
            vars(other).pop(name, None)
        return other

    @cached_property
    def pilot_rows(self) -> Ints:
        return pilot_rows(len(self.values))

    @property
    def pilot(self) -> "Dictionary":
        """The same terms on the `pilot_rows`, for the choices that need no more."""
        return self._pilot if self.is_tall else self

    @cached_property
    def _pilot(self) -> "Dictionary":
        other, rows = copy(self), self.pilot_rows
        other.values, other.sampling, other.shared = taken(self.values, rows), self.sampling.take(rows), Shared()
        other.linear, other.ranks = self.linear.take(rows, 1).astype(float), self.ranks.take(rows, 1)
        other.is_tall, other.missing = False, np.isnan(other.values).sum(0)
        other._orders, other._knots = {}, dict(self._knots)
        for name in "pilot_rows", "coarse", "shapes":
            vars(other).pop(name, None)
        return other

    def gaps(self, columns: list[int]) -> Bools:
        """(rows, columns), hidden ones too."""
        gaps = np.isnan(self.values[:, columns])
        for own, j in zip(gaps.T, columns, strict=True):
            own |= self.hidden_gaps.get(j, False)
        return np.asarray(gaps)

    def slots_of(self, columns: Sequence[int] | Ints, kinds: Collection[Kind] | None = None) -> list[int]:
        slots = [slot for j in np.asarray(columns).tolist() for slot in self._slots_of[j]]
        return slots if kinds is None else [slot for slot in slots if self._kinds[slot] in kinds]

    def columns_of(self, terms: Iterable[Term]) -> list[int]:
        return sorted({int(self.owner[slot]) for term in terms for slot in term.slots})

    def is_discrete(self, column: int) -> bool:
        return bool(self.categorical[column] or self.distinct[column] <= FEW_VALUES)

    def evaluate(
        self,
        terms: Sequence[Term],
        column: Callable[[int], Floats] | None = None,
        rows: slice | Ints = slice(None),
    ) -> Floats:
        """The terms on the table's own `rows`, or on new values that `column` gives for each column position."""
        if not terms:
            return self.linear[:0, rows]
        slots = {slot for term in terms for slot in term.slots}
        ranked = {term.slot for term in terms if term.curve > 0}
        if column is None:
            linear = {slot: self.linear[slot, rows] for slot in slots}
            ranks = {slot: self.ranks[slot, rows] for slot in ranked}
        else:
            linear = {slot: self.standardised(slot, column(self.owner[slot])) for slot in slots}
            ranks = {slot: self._rank(slot, column(self.owner[slot])) for slot in ranked}
        bent = {slot for term in terms if term.curve < 0 or term.partner >= 0 for slot in term.slots}
        wild = bent if column else [slot for slot in bent if self._has_outliers[slot]]
        clipped = linear | {slot: linear[slot].clip(-CLIP, CLIP) for slot in wild}

        shape = np.broadcast_shapes(*{each.shape for each in linear.values()})
        values = np.empty((len(terms), *shape), dtype=self.linear.dtype)
        for (slot, curve, partner), value in zip(terms, values, strict=True):
            if partner >= 0:
                np.multiply(clipped[slot], clipped[partner], out=value)
            elif curve < SPLINE:
                value[...] = spline_bend(SPLINE - curve, self.linear[slot, self.order(slot)])(linear[slot])
            elif curve:
                value[...] = curve_values(curve, ranks[slot] if curve > 0 else clipped[slot])
            else:
                value[...] = linear[slot]
        return values

    def standardised(self, slot: int, values: Floats) -> Floats:
        standard = (self._raw(slot, values) - self._centre[slot]) / self._spread[slot]
        standard[np.isnan(standard)] = 0
        return standard

    def units(self, slots: Sequence[int]) -> Floats:
        """How far the value, or the level's indicator, moves as each slot rises by 1."""
        return self._spread[list(slots)]

    def levels(self, slots: Sequence[int]) -> Floats:
        return np.array([self._level[slot] for slot in slots])

    def order(self, slot: int) -> Ints:
        """The rows by a value slot's ranks."""
        if slot not in self._orders:
            self._orders[slot] = np.argsort(self.ranks[slot], kind="stable").astype(np.int32)
        return self._orders[slot]

    def restore(self, slot: int) -> Callable[[Floats], Floats]:
        """The way back from a value or score slot to the column's own units. It holds no reference to the table."""
        if slot < self.n_values:
            return Rescale(self._centre[slot], self._spread[slot])
        values, _ = self._score_knots(slot)
        scores = self.standardised(slot, values)
        order = np.argsort(scores)
        points = max(4 * min(len(self.values), MOST_KNOTS), MOST_KNOTS)  # closer together than the knots
        grid = np.linspace(scores.min(), scores.max(), points)
        return LookUp(grid[0], grid[1] - grid[0], np.interp(grid, scores[order], values[order]))

    @cached_property
    def most_levels(self) -> int:
        """Of any label."""
        return int(np.bincount(self.owner[self.kind == Kind.LEVEL]).max(initial=0))

    @cached_property
    def coarse(self) -> Floats:
        """`linear` in single precision, for screening."""
        return self.linear.astype(np.float32, copy=False)

    @cached_property
    def shapes(self) -> Shapes:
        """The curves looked for in every column. Once one is found, all others of that column are tried."""
        is_small = self.linear.dtype == float and self.n_values <= 1000
        curves = (2, 3, 4, 5, 6, 7, 8, SQUARE) if is_small else (2, 3, 4)
        return Shapes(curves, self.ranks, self.linear, self.can_curve)

    @cached_property
    def _has_outliers(self) -> list[bool]:
        return list((np.maximum(self.linear.max(1), -self.linear.min(1)) > CLIP).tolist())

    def _read_numeric(self, block: slice, columns: Ints) -> Bools:
        """Fill in the value slots of these columns, and say which are skewed or heavy-tailed."""
        raw = np.ascontiguousarray(self.values[:, columns].T)
        standard, self._centre[block], spread = self._standardise(raw)
        missing, each = np.isnan(raw), np.arange(len(raw))
        first = raw[each, missing.argmin(1)]
        direction = np.sign(raw[each, ((raw != first[:, None]) & ~missing).argmax(1)] - first)
        standard *= direction[:, None]
        self.linear[block], self._spread[block] = standard, spread * direction

        raw *= direction[:, None]
        order, rows = np.where(missing, np.inf, raw).argsort(1), raw.shape[1]  # NumPy sorts NaN far more slowly
        ordered = np.take_along_axis(raw, order, 1)
        self.distinct[columns] = distinct = 1 + (ordered[:, 1:] > ordered[:, :-1]).sum(1)
        ranks = np.empty(raw.shape, dtype=np.float32)
        np.put_along_axis(ranks, order, ((np.arange(rows) + 0.5) / rows).astype(np.float32), 1)
        observed = rows - missing.sum(1)
        if (tied := distinct < rows).any():
            middle = np.where(np.isnan(ordered[tied]), 0.5, middles(ordered[tied]) / observed[tied, None])
            ranks[np.flatnonzero(tied)[:, None], order[tied]] = middle
        self.ranks[block] = ranks

        squares = standard * standard
        variance = squares.sum(1) / observed
        skewness = np.einsum("ij,ij->i", squares, standard) / observed / variance**1.5
        kurtosis = np.einsum("ij,ij->i", squares, squares) / observed / variance**2 - 3
        lopsided = np.abs(skewness) > np.maximum(0.5, 4 * np.sqrt(6 / observed))
        return (lopsided | (kurtosis > np.maximum(1.5, 6 * np.sqrt(24 / observed)))) & (distinct > FEW_VALUES)

    def _read_extras(self, block: slice) -> None:
        raw = np.array([self._raw(s, self.values[:, self.owner[s]]) for s in range(block.start, block.stop)])
        self.linear[block], self._centre[block], self._spread[block] = self._standardise(raw)

    def _standardise(self, raw: Floats) -> tuple[Floats, Floats, Floats]:
        weights, missing = self.sampling.weights, np.isnan(raw)
        total = weights.sum() - missing @ weights if missing.any() else weights.sum()
        centred = np.where(missing, 0.0, raw)
        # A power of two changes no digit, and keeps the squares of any unit within the range of a float.
        unit = np.ldexp(1.0, np.frexp(np.maximum(centred.max(1), -centred.min(1)))[1] - 1)
        centred /= unit[:, None]
        centre = centred @ weights / total
        centred -= centre[:, None]
        centred[missing] = 0
        spread = np.sqrt((centred * centred) @ weights / weights.sum())
        spread[spread == 0] = 1
        centred /= spread[:, None]
        return centred, centre * unit, spread * unit

    def _common_levels(self, column: int) -> Floats:
        codes = self.values[:, column]
        levels, first, counts = np.unique(codes[~np.isnan(codes)], return_index=True, return_counts=True)
        self.distinct[column] = len(levels)
        return levels[np.lexsort([first, -counts])[:MOST_LEVELS]]

    def _as_curves(self, form: int, base: int) -> list[tuple[int, Floats, Floats]]:
        """Its knots and heights as a function of the column `base`; for labels, those of each level but the first."""
        seen = (pair := self.values[:, [form, base]])[~np.isnan(pair).any(1)]
        knots, first = np.unique(seen[:, 1], return_index=True)
        heights = seen[first, 0]
        levels = self._common_levels(form)[1:] if self.categorical[form] else None
        return [(base, knots, each) for each in ([heights] if levels is None else 1.0 * (heights == levels[:, None]))]

    def _raw(self, slot: int, values: Floats) -> Floats:
        kind = self._kinds[slot]
        if kind == Kind.VALUE:
            return values
        if kind == Kind.MISSING:
            return np.isnan(values).astype(float)
        if kind == Kind.CYCLE:  # a period and its negative give waves a quarter of a turn apart
            return np.cos(2 * np.pi * values / self._level[slot] + np.pi / 4)
        if kind == Kind.FORM:
            return np.interp(values, *self._forms[int(self._level[slot])][1:])
        if kind == Kind.LEVEL:
            return np.where(np.isnan(values), np.nan, values == self._level[slot])
        return np.interp(values, *self._score_knots(slot))

    def _score_knots(self, slot: int) -> tuple[Floats, Floats]:
        """Values and their normal scores."""
        if slot not in self._knots:
            knots, ranks = self._exact_knots(self._slots_of[self.owner[slot]][0])
            self._knots[slot] = thinned(knots, ndtri(ranks), MOST_KNOTS)
        return self._knots[slot]

    def _rank(self, slot: int, values: Floats) -> Floats:
        ranks = np.interp(values, *self._knots_of(slot))
        return np.where(np.isnan(ranks), 0.5, ranks).astype(np.float32)

    def _knots_of(self, slot: int) -> tuple[Floats, Floats]:
        if slot not in self._knots:
            self._knots[slot] = thinned(*self._exact_knots(slot), TALL)
        return self._knots[slot]

    def _exact_knots(self, slot: int) -> tuple[Floats, Floats]:
        """A value slot's distinct values in rising order, and their ranks."""
        column = self.values[:, self.owner[slot]]
        is_seen = ~np.isnan(column)
        values, ranks = np.sort(column[is_seen]), np.sort(self.ranks[slot, is_seen]).astype(float)
        is_first = np.diff(values, prepend=-np.inf) > 0
        return values[is_first], (ranks if self._spread[slot] > 0 else ranks[::-1])[is_first]
