"""The sparse regression of the outcome on all rows, and what it leaves when refitted without a feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from paribus._data.shared import Shared
from paribus._families.family import Family
from paribus._regression.budget import batches
from paribus._regression.dictionary import Dictionary, Term
from paribus._regression.innovations import adjustment
from paribus._regression.least_squares import LeastSquares, inverse_root, moments
from paribus._regression.penalty import gain, is_better, penalty
from paribus._regression.products import stacked, weighted_sum
from paribus._regression.stepwise import forward_backward
from paribus._regression.waves import Product, find_products
from paribus._types import Bools, Floats, Ints

_CLUSTERED = 1.25  # a design effect from which a term's price is looked at again


@dataclass(frozen=True)
class Remainder:
    """The outcome after a sparse regression that does not read some columns."""

    informed: LeastSquares
    """The regression's design, with each row also weighted by its information."""
    residuals: Floats
    """(outputs, rows), on the scale that fits best and with outliers pulled in."""
    weights: Floats
    """The sampling's."""
    working: Floats
    """The residuals divided by the information, less what `informed` explains of that."""

    @cached_property
    def fit(self) -> LeastSquares:
        """Like `informed`, without the information."""
        return (
            self.informed if self.informed.weights is self.weights else LeastSquares(self.informed.design, self.weights)
        )

    @cached_property
    def tested(self) -> Floats:
        """The residuals, less what `fit` explains of them."""
        return self.fit.residuals(self.residuals)

    @property
    def probes(self) -> Floats:
        """`tested`, weighted and of length 1: its product with a standardised term is about that term's z-score."""
        weighted = self.tested * self.weights
        return np.asarray(weighted / (np.linalg.norm(weighted, axis=1, keepdims=True) + 1e-12), dtype=np.float32)


class OutcomeRegression:
    """Fitted on all rows. That is sound because a feature is tested against a fit that never reads it."""

    def __init__(self, dictionary: Dictionary, outcome: Family, factors: Floats) -> None:
        self.dictionary, self._weights = dictionary, (weights := dictionary.sampling.weights)
        self.is_independence, self._factors = outcome.is_independence, factors
        # The last scale is the most robust to outliers, so another must be clearly better.
        self.outcome, *others = reversed(outcome.scales())
        self._target, (self._start, self.terms) = self.outcome.standardised(weights), self._fit(self.outcome)
        self.given_terms = self.terms
        """Those for the outcome as it was given. `terms` are for `outcome`, the scale that fits best."""
        for scale in others:
            target, (start, self.given_terms) = scale.standardised(weights), self._fit(scale)
            cost = penalty(len(dictionary.owner)) * (len(terms := self.given_terms) - len(self.terms))
            if is_better(self._error(target, terms), self._error(self._target, self.terms), len(weights), cost):
                self.outcome, self._target, self._start, self.terms = scale, target, start, terms
        self.read = set(dictionary.columns_of([*self._start, *self.terms]))
        self.remainder = self._remainder(self.terms, dictionary.shared)

    def without(self, columns: Ints) -> Remainder:
        """Dropping the feature's terms is not enough: others must be free to take their place."""
        shared = self.dictionary.shared
        if (self.read | shared.columns).isdisjoint(columns.tolist()):
            return self.remainder
        return self._remainder(self.terms_without(columns), shared.without(columns))

    def terms_without(self, columns: Ints) -> list[Term]:
        return (
            self.terms if self.read.isdisjoint(columns.tolist()) else self._fit(self.outcome, self._start, columns)[1]
        )

    def adjustment(self, outcome: Family, columns: Ints) -> Floats:
        """The regressors for what dependent rows share, but for any that read these columns."""
        if (shared := self.dictionary.shared.without(columns)).order is None:
            return shared.terms(len(self._weights))
        terms = self.terms if outcome is self.outcome else self.given_terms
        return adjustment(shared, outcome.standardised(self._weights), self.dictionary.evaluate(terms))

    @cached_property
    def linearised(self) -> tuple[Floats, Floats, float]:
        """As in `Family.linearised`, on the scale that fits best."""
        return self.outcome.linearised(self._design(self.terms), self._weights)

    @cached_property
    def products(self) -> dict[Product, float]:
        """The products of waves that the residuals show, each with about its χ²."""
        residuals = self.remainder.tested
        found = find_products(self.dictionary, residuals, np.arange(residuals.shape[1]))
        values = (self.dictionary.evaluate(each).prod(0) for each in found)
        return {
            each: float(((self.remainder.probes @ own) ** 2).sum() / own.var())
            for each, own in zip(found, values, strict=True)
        }

    def needed_columns(self, evidence: float) -> list[int]:
        """Columns whose terms cannot be dropped, with nothing in their place, without losing this much χ²."""
        return [j for j in sorted(self.read) if self.worth(j, self.dictionary.sampling.n_units) > evidence]

    def cautious_residuals(self, groups: Ints, trusted: set[int]) -> Floats | None:
        """Without the terms that would not have been chosen, were these `groups` clusters; None if all would.

        Terms that vary only between groups can fit the groups' own effects, and so hide them. Those that read only
        `trusted` columns stay.
        """
        sampling, weights = self.dictionary.sampling.clustered(groups), self._weights
        pool = self.dictionary.evaluate(self.terms)
        is_own = np.array([trusted.issuperset(self.dictionary.columns_of([term])) for term in self.terms], dtype=bool)
        fixed, pool = stacked(pool[is_own], adjustment(self.dictionary.shared, self._target, pool[:0])), pool[~is_own]
        beside = LeastSquares(fixed, weights)
        for part in batches(*pool.shape):
            pool[part] = beside.residuals(pool[part])
        target = beside.residuals(self._target)
        kept, left, cost = np.zeros(len(pool), dtype=bool), target, penalty(len(self.dictionary.owner))
        gram, size = moments(stacked(pool, target), weights)[1], len(pool)
        design_effects = sampling.design_effects_of(pool), self.dictionary.sampling.design_effects_of(pool)
        while not kept.all():
            effect, present = (each(left[0]) * np.ones(size) for each in design_effects)
            # A term whose price would hardly change has paid it already.
            prices = np.where(kept, -np.inf, np.where(effect / present < _CLUSTERED, 0, cost * effect))
            # A few at a time, as the groups' effects show only once the strongest terms are in.
            most = 1 + 3 * int(kept.sum()) // 2
            if (more := forward_backward(gram, len(weights), prices, 0, most) | kept).sum() == kept.sum():
                return left
            root, slopes = inverse_root(gram[:size, :size][np.ix_(more, more)]), np.zeros((len(target), size))
            slopes[:, more] = gram[size:, :size][:, more] @ root.T @ root
            kept, left = more, target - weighted_sum(slopes, pool)
        return None

    def worth(self, column: int, units: int) -> float:
        """The χ² of the terms that read a column, from so many independent `units`."""
        gram, outputs = self._gram, len(self._target)

        def error(kept: Bools) -> float:
            places = np.flatnonzero(np.append(kept, np.ones(len(gram) - outputs - len(kept))))
            explained = inverse_root(gram[np.ix_(places, places)]) @ gram[places, -outputs:]
            return max(float(np.trace(gram[-outputs:, -outputs:]) - (explained**2).sum()), 0) + 1e-12

        rest = ~self._reading([column])
        return float(gain(error(np.ones_like(rest)), error(rest), units))

    @cached_property
    def _gram(self) -> Floats:
        return moments(stacked(self._design(self.terms), self._target), self._weights)[1]

    def _reading(self, columns: Sequence[int] | Ints) -> Bools:
        own = set(self.dictionary.slots_of(columns))
        return np.array([not own.isdisjoint(term.slots) for term in self.terms], dtype=bool)

    def _fit(
        self, outcome: Family, start: Sequence[Term] | None = None, without: Sequence[int] | Ints = ()
    ) -> tuple[list[Term], list[Term]]:
        """The terms found beside the factors, and from there the final ones.

        A search without the factors takes stand-ins for them and gets stuck. But they read every column, and so
        cannot stay.
        """
        effects = self.dictionary.shared.without(without).terms(len(self._weights))
        choose = partial(outcome.choose_terms, self.dictionary, self._weights, without=without)
        first = choose(start, base=np.vstack([self._factors, effects]))
        return first, choose(first, base=effects) if len(self._factors) else first

    def _design(self, terms: Sequence[Term]) -> Floats:
        return stacked(self.dictionary.evaluate(terms), self.dictionary.shared.terms(len(self._weights)))

    def _error(self, target: Floats, terms: Sequence[Term]) -> float:
        residuals = LeastSquares(self._design(terms), self._weights).residuals(target)
        return float((residuals**2).sum(0) @ self._weights) + 1e-12

    def _remainder(self, terms: Sequence[Term], shared: Shared) -> Remainder:
        chosen, weights = self.dictionary.evaluate(terms), self._weights
        design = stacked(chosen, adjustment(shared, self._target, chosen))
        residuals, information = self.outcome.residuals(design, weights)
        if information is None:
            informed = LeastSquares(design, weights)
            return Remainder(informed, residuals, weights, informed.residuals(residuals))
        informed = LeastSquares(design, weights * information / np.average(information, weights=weights))
        return Remainder(informed, residuals, weights, informed.residuals(residuals / information))
