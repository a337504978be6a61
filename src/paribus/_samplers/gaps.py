"""The one treatment of missing cells.

Where a true column is missing, its null neighbours predict the outcome. So for the outcome's models a missing number is
filled with its mean given the other cells, which leaves the neighbours nothing to add. No one number does that for a
label, a skewed column or one that its neighbour follows along a curve, so there the neighbour keeps its own value.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from paribus._basis.dictionary import Dictionary, Kind
from paribus._samplers.flexible import refine
from paribus._samplers.laws import target_slots
from paribus._samplers.neighbours import Neighbourhoods, SlotFit
from paribus._samplers.protocol import QUADRATURE_POINTS, Law
from paribus._types import Bools, Floats, Ints

_NEIGHBOURLY = 0.3  # a column less correlated stands in for under a tenth of the missing one's effect


def filled(values: Floats, neighbourhoods: Neighbourhoods, blocks: list[list[Ints]]) -> Floats:
    """A copy of the sampler's first rows, with the gaps filled in the numeric columns of `blocks`."""
    values, dictionary = values.copy(), neighbourhoods.dictionary
    for block in blocks:
        fits = neighbourhoods.fit(block, [dictionary.slots_of(column)[:1] for column in block])
        for (j,), (fit,) in zip(block, fits, strict=True):
            gaps = np.flatnonzero(np.isnan(values[:, j]))
            mean = dictionary.restore(fit.slot)(refine(dictionary, fit, np.array([j]), spread=False).mean[gaps])
            values[gaps, j] = mean.clip(np.nanmin(values[:, j]), np.nanmax(values[:, j]))
    return values


def held_at_gaps(dictionary: Dictionary, columns: Ints, fits: Sequence[SlotFit], law: Law) -> Law:
    """The law, with the feature held at its own value on the rows that lack a neighbour which cannot be filled."""
    if not dictionary.missing.any():
        return law
    terms = [term for fit in fits for term in fit.terms if Kind.MISSING not in dictionary.kind[list(term.slots)]]
    gappy = np.setdiff1d(np.flatnonzero(dictionary.missing), columns)
    slots = np.array(dictionary.slots_of(gappy, [Kind.LEVEL, Kind.SCORE]), dtype=int)
    correlation = dictionary.linear[slots] @ dictionary.linear[[fit.slot for fit in fits]].T / len(dictionary.values)
    # A label explains about the sum of what its levels do.
    explained = np.bincount(dictionary.owner[slots], (correlation**2).max(1))
    neighbours = np.flatnonzero(explained > _NEIGHBOURLY**2)
    if all(fit.ridge is None and fit.factors is None for fit in fits):  # those would read every column
        neighbours = np.intersect1d(neighbours, dictionary.columns_of(terms)).astype(int)
    needed = [*neighbours, *dictionary.columns_of(term for term in terms if not term.is_linear)]
    if not (held := np.isnan(dictionary.values[:, needed]).sum(1) > 0).any():
        return law
    return _HeldLaw(law, held, dictionary.values[:, columns], law.residuals * ~held, law.free & ~held, law.keeps_gaps)


def others_held_at_gaps(neighbourhoods: Neighbourhoods, blocks: list[list[Ints]], laws: Sequence[Law]) -> list[Law]:
    """A user's sampler does not say which columns it leans on, so the built-in one's regressions do."""
    dictionary, held, waiting = neighbourhoods.dictionary, [], iter(laws)
    for block in blocks:
        by_feature = neighbourhoods.fit(block, [target_slots(dictionary, columns) for columns in block])
        for columns, fits in zip(block, by_feature, strict=True):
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

    def quadrature(self, points: int = QUADRATURE_POINTS) -> Floats:
        return np.where(self.held[:, None], self.own, self.law.quadrature(points))
