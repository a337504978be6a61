"""The terms that could take the place of those in a regression, or join them."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.special import chdtri

from paribus._regression.budget import batches
from paribus._regression.curves import CLIP, CURVES, STEP
from paribus._regression.dictionary import Dictionary, Term
from paribus._regression.least_squares import LeastSquares
from paribus._regression.products import inner, weighted_sum
from paribus._regression.screen import best_pairs, best_step, pair_scores
from paribus._types import Floats, Ints

# These bound the work. The terms left out are the ones that explain least in every situation.
_LINES, _LINES_A_TERM = 600, 8
_CURVES, _BENDING_SLOTS, _STEPS = 50, 8, 40
_PRODUCTS, _FACTORS = 150, 30
_UNSEEN_PRODUCTS, _PAIR_SITUATIONS, _PAIR_BUDGET = 80, 8, 2e8
_FEWEST_LINES, _LEAST_LINE, _LEAST_BEND = 100, 0.1, 0.02
"""A term with a larger p-value in every situation is seldom drawn, and is then too small to count as an effect."""


def rival_terms(dictionary: Dictionary, terms: Sequence[Term], target: Floats, weights: Floats) -> list[Term]:
    """`terms` are those of the regression of `target` (outputs, rows). They come first, and every slot has its line."""
    contest = _Contest(dictionary.evaluate(terms), target, weights)
    lines = contest.of_slots(dictionary.coarse)
    found = [*terms, *map(Term, _leaders(lines, max(_LINES, _LINES_A_TERM * len(terms))).tolist())]
    if dictionary.can_curve.any():
        found += _curves(dictionary, terms, contest, lines)
    products = [k for k, term in enumerate(terms) if term.partner >= 0]
    for k in products:  # a rival for one factor, with a rival for the other
        first, second = (
            np.append(own, _leaders(contest.of_slots(dictionary.coarse, other)[k, None], _FACTORS))
            for own, other in (terms[k].slots, terms[k].slots[::-1])
        )
        found += _products(dictionary, first, second, [contest.without(k) * weights], _PRODUCTS // len(products))
    # The search leaves a product out if a line has taken most of its effect already.
    if dictionary.coarse.size * len(slots := np.arange(len(dictionary.owner))) <= _PAIR_BUDGET:
        situations = [contest.centred, *map(contest.without, range(min(len(terms), _PAIR_SITUATIONS)))]
        found += _products(dictionary, slots, slots, [left * weights for left in situations], _UNSEEN_PRODUCTS)
    found = [*terms, *_contenders(dictionary, contest, list(dict.fromkeys(found))[len(terms) :], lines)]
    return list(dict.fromkeys([*found, *(Term(slot) for term in found for slot in term.slots)]))


def _contenders(dictionary: Dictionary, contest: "_Contest", rivals: list[Term], lines: Floats) -> list[Term]:
    """Without those that explain next to nothing in every situation. `lines` is the evidence of each slot."""
    straight, bent = [term for term in rivals if term.is_linear], [term for term in rivals if not term.is_linear]
    is_clear = lines[:, [term.slot for term in straight]].max(0) > contest.by_chance(_LEAST_LINE)
    kept = list(compress(straight, is_clear | (np.arange(len(straight)) < _FEWEST_LINES)))
    for block in contest.batches(len(bent)):
        evidence = contest.evidence(dictionary.evaluate(bent[block]).astype(np.float32, copy=False))
        kept += compress(bent[block], evidence.max(0) > contest.by_chance(_LEAST_BEND))
    return kept


class _Contest:
    def __init__(self, design: Floats, target: Floats, weights: Floats) -> None:
        self.fit = fit = LeastSquares(design, weights)
        self._residuals, self._fitted = fit.residuals(target), fit.coordinates(target)
        self.centred = target - (target @ weights / weights.sum())[:, None]
        # For each term, the direction in the basis that it alone adds to the others.
        self._own = fit.to_basis.T / (np.linalg.norm(fit.to_basis.T, axis=1, keepdims=True) + 1e-300)
        self._probes = (np.vstack([self._residuals, np.full(len(weights), weights.sum() ** -0.5)]) * weights).astype(
            np.float32
        )

    def batches(self, count: int) -> list[slice]:
        """Of so many candidates. Each batch reads the whole design, and so may as well be as large."""
        return batches(count, len(self.fit.weights), self.fit.rank)

    def by_chance(self, tail: float) -> float:
        """The evidence that a useless term exceeds with this chance."""
        return float(chdtri(len(self._residuals), tail) * np.mean(self._residuals**2 * self.fit.weights))

    def of_slots(self, slots: Floats, partner: int | None = None) -> Floats:
        """The `evidence` of each, or of its product with one of them."""
        parts = (
            slots[batch] if partner is None else slots[batch] * slots[partner] for batch in self.batches(len(slots))
        )
        return np.hstack(list(map(self.evidence, parts)))

    def evidence(self, candidates: Floats) -> Floats:
        """(situations, candidates): what each explains in place of each term, beside them all, and alone."""
        weights, inside = self.fit.weights, self.fit.coordinates(candidates).T
        products = inner(self._probes, candidates)
        left = products[:-1]
        whole = np.einsum("ij,ij,j->i", candidates, candidates, weights.astype(np.float32)) - products[-1] ** 2
        floor = 1e-4 * weights.sum()  # single precision cannot tell less from nothing
        room, freed = (whole - (inside**2).sum(0)).clip(0) + floor, self._own @ inside
        lost = self._fitted @ self._own.T
        instead = sum((one + freed * part[:, None]) ** 2 for one, part in zip(left, lost, strict=True))
        alone = ((left + self._fitted @ inside) ** 2).sum(0) / (whole + floor)
        return np.vstack([instead / (room + freed**2), (left**2).sum(0) / room, alone])

    def without(self, k: int) -> Floats:
        """The residuals of the other terms."""
        slopes = self._own[k] @ self.fit.to_basis
        own = weighted_sum(slopes, self.fit.design) - slopes @ self.fit.centre
        return self._residuals + np.outer(self._fitted @ self._own[k], own)


def _leaders(evidence: Floats, count: int) -> Ints:
    """The best candidate in each situation, then the second best in each, and so on."""
    order = np.argsort(-evidence, axis=1, kind="stable")[:, :count].T.ravel()
    return order[np.sort(np.unique(order, return_index=True)[1])[:count]]


def _curves(dictionary: Dictionary, terms: Sequence[Term], contest: _Contest, lines: Floats) -> list[Term]:
    slots, screened = np.flatnonzero(dictionary.can_curve), np.array(dictionary.shapes.curves)
    # A column of d values has only d − 1 shapes, and further curves would repeat them.
    shapes = dictionary.distinct[dictionary.owner] - 1
    order = np.array([2 if curve < 0 else curve for curve in screened])
    parts = [slots[batch] for batch in contest.batches(len(slots))]
    curves = np.stack(
        [
            np.hstack([contest.evidence(dictionary.shapes.values(k, part)) for part in parts])
            for k in range(len(screened))
        ],
        axis=1,
    )
    curves *= order[:, None] <= shapes[slots]
    leading = _leaders(curves.reshape(len(curves), -1), _CURVES)
    found = [Term(int(slots[k % len(slots)]), int(screened[k // len(slots)])) for k in leading]
    any_shape = np.maximum(lines[:, slots], curves.max(1))
    bent = [slot for term in terms if not term.is_linear for slot in term.slots if dictionary.can_curve[slot]]
    for slot in dict.fromkeys([*bent, *slots[_leaders(any_shape, _BENDING_SLOTS)].tolist()]):
        found += [Term(slot, curve) for curve in CURVES if 1 < abs(curve) <= shapes[slot] or shapes[slot] > len(CURVES)]
    # Each rival gets its own best threshold, or the regression's choice would win by having been fitted.
    constant = LeastSquares(dictionary.evaluate([]), contest.fit.weights)
    for k, term in enumerate(terms):
        if count := _STEPS if term.curve >= STEP else _STEPS // max(len(terms), 6):
            left, rivals = contest.without(k), slots[_leaders(any_shape[k : k + 1], count)]
            found += [best_step(dictionary, slot, left, constant) for slot in rivals.tolist()]
    return found


def _products(dictionary: Dictionary, first: Ints, second: Ints, situations: list[Floats], count: int) -> list[Term]:
    """The best products of one of the `first` slots with one of the `second`, for the weighted residuals of each."""
    a, b = (dictionary.coarse[slots].clip(-CLIP, CLIP) for slots in (first, second))
    lengths, found = a**2 @ b.T**2 + 1, []
    for left in situations:
        scores = pair_scores(a, left.astype(np.float32), b) / lengths
        found += best_pairs(dictionary, scores, first, second, count // len(situations), 0)
    return found
