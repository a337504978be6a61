"""The one treatment of missing cells.

Where a true column is missing, its null neighbours predict the outcome. So for the outcome's models a missing number is
filled with its mean given the other cells, which leaves the neighbours little to add. Where that little could be seen,
the neighbour keeps its own value, and is tested on the other rows. So it does beside a label, a skewed column or one
that it follows along a curve, which no one number can stand for.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, ndtri
from scipy.stats import rankdata

from paribus._data.limits import MIN_ROWS
from paribus._data.packed import columns_of
from paribus._nuisance.samplers.donors import DonorLaw
from paribus._nuisance.samplers.flexible import refine
from paribus._nuisance.samplers.laws import build_law, target_slots
from paribus._nuisance.samplers.neighbours import Neighbourhoods
from paribus._nuisance.samplers.protocol import QUADRATURE_POINTS, Law
from paribus._nuisance.samplers.slot_fit import SlotFit
from paribus._regression.dictionary import Dictionary, Kind, Term
from paribus._types import Bools, Floats, Ints

StandIns = Mapping[int, Sequence[int]]
"""For a column, the columns that matter and that it would stand in for where they are missing."""

_MISSING_TOGETHER = 0.75  # of a column's gaps; another that is missing in so many cannot help to fill them
_NEIGHBOURLY = 0.3  # a column less correlated stands in for under a tenth of the missing one's effect
_ABRUPT = 0.4  # of the quartiles' distance; a normal column's last tenth spans about 1, and about 0.2 at a limit
_APART = 1.2  # in standard deviations; a limit puts the gaps at least 1.6 from the observed cells, on average
_CLEAR = 3.0  # a z-score that gaps at random hardly ever reach


class Filling(NamedTuple):
    """The regression of a numeric column on those that are at hand where it is missing."""

    values: Floats
    """For its gaps, in its own units."""
    residuals: Floats
    terms: tuple[Term, ...]
    is_selective: bool
    """Whether its gaps lie among its low or its high values."""
    is_limited: bool
    """Whether they lie beyond a detection limit."""


def filled(values: Floats, by_column: Mapping[int, Filling]) -> Floats:
    """A copy of the sampler's first rows, with the gaps of these columns filled."""
    values = values.copy(order="K")
    for j, filling in by_column.items():
        gaps = np.isnan(column := columns_of(values, [j])[0])
        column[gaps] = filling.values[: gaps.sum()]
    return values


def fillings(neighbourhoods: Neighbourhoods, columns: Ints) -> list[Filling]:
    dictionary = neighbourhoods.dictionary
    gappy = np.flatnonzero(dictionary.missing)
    own, others = (np.isnan(dictionary.values[:, each]).astype(np.float32) for each in (columns, gappy))
    together, kinds = np.unique(own.T @ others >= _MISSING_TOGETHER * own.sum(0)[:, None], axis=0, return_inverse=True)
    absent, slots = [gappy[each] for each in together], np.array([dictionary.slots_of([j])[0] for j in columns])
    targets = [slots[kinds.ravel() == k].tolist() for k in range(len(absent))]
    by_kind = neighbourhoods.checked(absent, neighbourhoods.fit(absent, targets))
    fits = {
        fit.slot: refine(dictionary, fit, banned, spread=False)
        for banned, each in zip(absent, by_kind, strict=True)
        for fit in each
    }
    return [_filling(dictionary, fits[slot], gaps > 0) for slot, gaps in zip(slots.tolist(), own.T, strict=True)]


def _filling(dictionary: Dictionary, fit: SlotFit, gaps: Bools) -> Filling:
    """The mean given the other columns; past the last observed value, if the gaps lie beyond a detection limit."""
    j, means = dictionary.owner[fit.slot], dictionary.restore(fit.slot)(fit.mean.astype(float))
    seen, values, hints, likeness = dictionary.values[~gaps, j], means[gaps], np.zeros(len(gaps)), 0.0
    if (fit.terms or fit.ridge is not None or fit.factors is not None) and np.ptp(means[~gaps]):
        hints = ndtri((rankdata(means) - 0.5) / len(gaps))  # or a few outliers would decide
        likeness = max(np.corrcoef(hints[~gaps], rankdata(seen))[0, 1], 0)
    apart, chance = hints[gaps].mean() - hints[~gaps].mean(), _CLEAR * np.sqrt(1 / len(values) + 1 / len(seen))
    is_selective, is_measured = bool(abs(apart) > chance), not dictionary.is_discrete(j)
    if side := _limited_side(seen, apart, likeness, chance) if is_measured else 0:
        # Close neighbours know of a longer tail than the normal one.
        values, is_selective = side * np.maximum(side * values, side * _lost_tail(seen, side, hints, gaps)), True
    elif not (is_selective and is_measured):
        values = values.clip(seen.min(), seen.max())
    return Filling(values, fit.residuals, fit.terms, is_selective, bool(side))


def _limited_side(seen: Floats, apart: float, likeness: float, chance: float) -> int:
    """-1 for a lower detection limit, 1 for an upper one, and 0 for none.

    The values must stop abruptly there. The other columns, whose prediction has this `likeness` to the column, put the
    gaps `apart` from the rest, give or take `chance`. They must either bear the limit out or not speak against it.
    """
    spans = _end_spans(seen)
    for side in (abrupt := [side for side, span in spans.items() if span < _ABRUPT]):
        # A scale can have two ends of its own, or a heap at one. Amounts crowd towards 0, but not their logarithms.
        is_natural = len(abrupt) > 1 or not spans[side]
        if side < 0 <= seen.min():
            is_natural = is_natural or not seen.min() or _end_spans(np.log(seen))[side] >= _ABRUPT
        if side * apart > _APART * likeness + (chance if is_natural else -chance):
            return side
    return 0


def _end_spans(values: Floats) -> dict[int, float]:
    """How far the lowest and the highest tenth reach, over the distance between the quartiles."""
    least, low, first, third, high, most = np.quantile(values, [0, 0.1, 0.25, 0.75, 0.9, 1]).tolist()
    return {-1: (low - least) / (third - first + 1e-300), 1: (most - high) / (third - first + 1e-300)}


def _lost_tail(seen: Floats, side: int, hints: Floats, gaps: Bools) -> Floats:
    """Tobin's mean beyond the limit, on normal scores. `hints` are those of the other columns' prediction.

    Beyond the limit the column is taken to be normal or log-normal, whichever it is more like.
    """
    scores = np.empty(len(gaps))  # turned so that the gaps are at the low end
    scores[~gaps] = kept = ndtri((gaps.sum() + rankdata(-side * seen) - 0.5) / len(gaps))
    scores[gaps] = -kept.sum() / gaps.sum()
    slope = np.clip(-side * hints @ scores / (scores @ scores), 0, 0.99)
    centres, spread, limit = -side * slope * hints[gaps], np.sqrt(1 - slope**2), ndtri(gaps.mean())
    lost = centres - spread * np.sqrt(2 / np.pi) / erfcx((centres - limit) / spread / np.sqrt(2))
    is_log = seen.min() > 0 and np.corrcoef(kept, np.log(seen))[0, 1] ** 2 > np.corrcoef(kept, seen)[0, 1] ** 2
    seen, near = np.log(seen) if is_log else seen, kept <= np.quantile(kept, 0.5, method="higher")
    edge = seen[kept.argmin()]
    values = edge + (lost - limit) * (seen[near] - edge).sum() / (kept[near] - limit).sum()
    return np.asarray(np.exp(values) if is_log else values)


def drawn_into_gaps(neighbourhoods: Neighbourhoods, columns: Ints, rng: np.random.Generator) -> Floats:
    """(rows, columns): their values, and in their gaps one draw from their joint law given the other columns."""
    dictionary, own = neighbourhoods.dictionary, neighbourhoods.dictionary.values[:, columns]
    (fits,) = neighbourhoods.checked([columns], neighbourhoods.fit([columns], [target_slots(dictionary, columns)]))
    law = build_law(dictionary, columns, [refine(dictionary, fit, columns, spread=False) for fit in fits])
    drawn = replace(law, missing=np.zeros_like(law.missing)).draw(np.arange(len(own)), 1, rng)[0]
    return np.where(np.isnan(own), drawn, own)


def fit_on_usable_rows(
    neighbourhoods: Neighbourhoods, features: Sequence[Ints], stand_ins: StandIns
) -> list[list[SlotFit]]:
    """A feature's law is learnt only where it stands in for nothing, as it leans on other columns elsewhere."""
    dictionary = neighbourhoods.dictionary
    usable: list[Bools | None] = []
    for columns in features:
        needed = [k for j in columns.tolist() for k in stand_ins.get(j, ()) if k not in columns]
        is_hidden = dictionary.hidden_gaps.keys() >= set(columns.tolist())
        if not (needed or is_hidden):
            usable.append(None)
            continue
        complete = np.asarray(~dictionary.gaps(needed).any(1) & ~(is_hidden & dictionary.gaps([*columns]).all(1)))
        # The members of a group each leave enough rows, but all together they may not.
        is_enough = (complete[:, None] & ~np.isnan(dictionary.values[:, columns])).sum(0).min() >= MIN_ROWS
        usable.append(complete if is_enough else None)
    return neighbourhoods.fit(features, [target_slots(dictionary, columns) for columns in features], usable)


def held_rows(dictionary: Dictionary, columns: Ints, fits: Sequence[SlotFit]) -> Bools | None:
    """Those that lack a neighbour which cannot be filled, if any do."""
    if not dictionary.has_gaps:
        return None
    terms = [term for fit in fits for term in fit.terms if Kind.MISSING not in dictionary.kind[list(term.slots)]]
    is_gappy = dictionary.missing > 0
    is_gappy[columns] = False
    slots = np.flatnonzero(
        is_gappy[dictionary.owner] & ((dictionary.kind == Kind.LEVEL) | (dictionary.kind == Kind.SCORE))
    )
    linear = dictionary.pilot.linear
    correlation = linear[slots] @ linear[[fit.slot for fit in fits]].T / linear.shape[1]
    # A label explains about the sum of what its levels do.
    explained = np.bincount(dictionary.owner[slots], (correlation**2).max(1))
    neighbours = np.flatnonzero(explained > _NEIGHBOURLY**2)
    # A dense fit reads every column a little. A number then counts only if it matters, which is not known of a label.
    is_dense = any(fit.ridge is not None or fit.factors is not None for fit in fits)
    neighbours = neighbours[
        np.isin(neighbours, dictionary.columns_of(terms)) | (is_dense & dictionary.categorical[neighbours])
    ]
    needed = [*neighbours, *dictionary.columns_of(term for term in terms if not term.is_linear)]
    held = np.isnan(dictionary.values[:, needed]).sum(1) > 0
    return held if (held := held if fits[0].usable is None else held | ~fits[0].usable).any() else None


def held_at_gaps(dictionary: Dictionary, columns: Ints, fits: Sequence[SlotFit], law: Law) -> Law:
    """The law, with the feature held at its own value on its `held_rows`."""
    return law if (held := held_rows(dictionary, columns, fits)) is None else held_on(held, dictionary, columns, law)


def held_on(held: Bools, dictionary: Dictionary, columns: Ints, law: Law) -> Law:
    residuals, free = law.residuals * ~held, law.free & ~held
    law = replace(law, residuals=residuals) if isinstance(law, DonorLaw) else law  # so that only one copy is kept
    own = dictionary.values[:, columns if len(columns) > 1 else slice(columns[0], columns[0] + 1)]
    return _HeldLaw(law, held, own, residuals, free, law.keeps_gaps)


def others_held_at_gaps(
    neighbourhoods: Neighbourhoods, blocks: list[list[Ints]], stand_ins: StandIns, laws: Sequence[Law]
) -> list[Law]:
    """A user's sampler does not say which columns it leans on, so the built-in one's regressions do."""
    dictionary, held, waiting = neighbourhoods.dictionary, [], iter(laws)
    for block in blocks:
        for columns, fits in zip(
            block, neighbourhoods.checked(block, fit_on_usable_rows(neighbourhoods, block, stand_ins)), strict=True
        ):
            refined = [refine(dictionary, fit, columns, spread=False) for fit in fits]
            held.append(held_at_gaps(dictionary, columns, refined, next(waiting)))
    return held


@dataclass(frozen=True)
class _HeldLaw:
    law: Law
    held: Bools
    own: Floats
    residuals: Floats
    free: Bools
    keeps_gaps: bool

    def draw(self, rows: Ints, count: int, rng: np.random.Generator) -> Floats:
        return np.where(self.held[rows, None], self.own[rows], self.law.draw(rows, count, rng))

    def quadrature(self, points: int = QUADRATURE_POINTS, rows: Ints | None = None) -> Floats:
        each = slice(None) if rows is None else rows
        return np.where(self.held[each, None], self.own[each], self.law.quadrature(points, rows))
