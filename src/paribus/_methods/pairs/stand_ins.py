"""What could pass for a pair: a curve of one column, and the pairs of the columns that are like its two."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import TypeAlias

import numpy as np

from paribus._inference.estimate import Estimate
from paribus._methods.pairs.factors import SIZES, Candidate, products
from paribus._methods.pairs.model import PairModel
from paribus._regression.budget import batches
from paribus._regression.curves import CURVES
from paribus._regression.dictionary import Kind, Term
from paribus._regression.least_squares import LeastSquares
from paribus._regression.penalty import penalty
from paribus._regression.products import stacked
from paribus._types import Floats

Rival: TypeAlias = tuple[int, int]
"""The columns that take the places of the pair's one and other."""

# These bound the work.
MOST_NEAR, _NEAR_BOTH, _CURVED_COLUMNS, _MOST_CURVES, _MOST_RIVALS = 10, 3, 4, 8, 4
_NEAR = 0.3  # a correlation; a column that has less takes under a tenth of a pair
_CURVE_PRICE = 2.0  # Akaike's: a curve is held equal on far less evidence than would show it
_FINEST = len(SIZES) - 1


class StandIns:
    """For a `pair` whose products at its grain have this `estimate`.

    Stand-ins are chosen by how much of its evidence they take, as an opponent would choose them.
    """

    def __init__(self, model: PairModel, pair: Candidate, estimate: Estimate) -> None:
        self._model, self._pair, self._fit = model, pair, estimate.fit
        self._dictionary, self._factors = model.factors.dictionary, model.factors
        self._likeness: dict[tuple[int, int], Floats] = {}
        self.near = [self._near(j) for j in pair.columns]
        """For each side, the columns most like it."""
        (one, other), found = self.near, {each.columns for each in model.found}
        rivals = [
            *product(one, [pair.other]),
            *product([pair.one], other),
            *product(one[:_NEAR_BOTH], other[:_NEAR_BOTH]),
        ]
        rivals = [each for each in rivals if each[0] != each[1] and each[::-1] != pair.columns]
        known = [each for each in rivals if tuple(sorted(each)) in found]
        self.rivals = [each for each in rivals if each not in known]

        effect, slopes = estimate.effect[0], np.nan_to_num(estimate.values[0])
        curves = self._curves(effect)
        shapes = [(slopes @ self._predicted(each))[None] for each in self.rivals]
        self._gram = self._products(effect, stacked(curves, *shapes))
        self._unit = float((estimate.standardised**2).sum()) / (self._evidence(self._gram) + 1e-300)
        self._first = 2 + len(curves)
        chosen, self._gram = self._take(np.arange(2, self._first), _CURVE_PRICE, _MOST_CURVES, forced=0)
        self.held = np.vstack([curves[np.array(chosen, dtype=int) - 2], self.terms(known)])
        """The curves that are held equal, and whatever the other pairs that were found could do in its place."""

    def terms(self, rivals: Iterable[Rival]) -> Floats:
        """What each rival's columns predict of the pair's products; and their own, as that prediction has errors."""
        grain = min(self._pair.grain, 1)
        parts = (
            part for each in rivals for part in (self._predicted(each), self._factors.whole(Candidate(*each, grain)))
        )
        return np.vstack([np.empty((0, len(self._dictionary.values))), *parts])

    def strongest(self, rivals: Sequence[Rival]) -> tuple[list[Rival], float]:
        """The best of these, with any that pay a pair's price beside it; and about the χ² that they leave."""
        places = self._first + np.array([self.rivals.index(each) for each in rivals])
        chosen, gram = self._take(places, penalty(len(self._dictionary.owner) ** 2 / 2), _MOST_RIVALS, forced=1)
        return [self.rivals[k - self._first] for k in chosen], self._unit * self._evidence(gram)

    def close_calls(self, rivals: Sequence[Rival]) -> int:
        """How many of these could take over half of the pair. Any of them, if true, could lose to it by chance."""
        places, gram = self._first + np.array([self.rivals.index(each) for each in rivals]), self._gram
        return int((gram[0, places] ** 2 > gram[0, 0] * gram[places, places] / 2).sum())

    def _near(self, column: int) -> list[int]:
        pilot = self._dictionary.pilot
        own = self._factors.values(column, 1, self._dictionary.pilot_rows).astype(np.float32)
        closeness = self._closeness(own / len(pilot.values))
        closeness[column] = 0
        return [j for j in np.argsort(-closeness, kind="stable")[:MOST_NEAR].tolist() if closeness[j] > _NEAR]

    def _closeness(self, probes: Floats) -> Floats:
        """For each column, how well orthogonal `probes` on the pilot rows go with its best line or curve, or with all
        its levels, of which each alone may show little."""
        pilot = self._dictionary.pilot
        slots = ((pilot.coarse @ probes.T) ** 2).sum(1) * (pilot.kind != Kind.MISSING)
        curves = (pilot.shapes.products(probes, count=3) ** 2).sum(2).max(0)
        slots[: len(curves)] = np.maximum(slots[: len(curves)], curves)
        closeness = np.bincount(pilot.owner, slots * (pilot.kind == Kind.LEVEL), pilot.values.shape[1])
        np.maximum.at(closeness, pilot.owner, slots)
        return np.sqrt(closeness)

    def _predicted(self, rival: Rival) -> Floats:
        return products(*map(self._like, self._pair.columns, rival))

    def _like(self, column: int, stand_in: int) -> Floats:
        """The column's factors, as far as the `stand_in` predicts them: by all its levels, or its own pair's rare ones
        would pass to the column."""
        own = self._factors.values(column, self._pair.grain)
        if stand_in == column:
            return own
        levels = list(map(Term, self._dictionary.slots_of([stand_in], [Kind.LEVEL])))
        design = self._dictionary.evaluate(levels) if levels else self._factors.fitted(stand_in, _FINEST)
        if (key := (column, stand_in)) not in self._likeness:
            rows = self._dictionary.pilot_rows
            fit = LeastSquares(design[:, rows].astype(float), np.ones(len(rows)))
            self._likeness[key] = fit.coefficients(own[:, rows].astype(float))[0].astype(design.dtype)
        return np.asarray(self._likeness[key] @ design)

    def _curves(self, effect: Floats) -> Floats:
        """Of the pair's own columns, and of those that follow its `effect` best."""
        dictionary, probe = self._dictionary, self._fit.probes(effect)[self._dictionary.pilot_rows]
        closeness = self._closeness((probe / (np.abs(probe).max() + 1e-300)).astype(np.float32)[None])
        columns = {*self._pair.columns, *np.argsort(-closeness, kind="stable")[:_CURVED_COLUMNS].tolist()}
        slots, fitted = dictionary.slots_of(sorted(columns)), set(self._model.terms)
        terms = [Term(k, curve) for k in slots for curve in (0, *CURVES * bool(dictionary.can_curve[k]))]
        return dictionary.evaluate([term for term in terms if term not in fitted])

    def _products(self, effect: Floats, pool: Floats) -> Floats:
        """Among the effect, the outcome without it, and what the regression leaves of each term of the pool."""
        fit, series = self._fit, np.empty((len(pool) + 1, len(effect)), dtype=self._dictionary.linear.dtype)
        series[0], sizes = effect / (scale := np.abs(effect).max() + 1e-300), np.ones(len(pool))
        gram = np.zeros((len(pool) + 2, len(pool) + 2))
        for part in batches(*pool.shape):
            series[1:][part], sizes[part] = (
                fit.beside(pool[part]),
                pool[part] ** 2 @ (fit.information * fit.sampling.weights),
            )
        places = np.append(0, np.arange(2, len(gram)))
        for part in batches(*series.shape):
            gram[np.ix_(places[part], places)] = fit.probes(series[part]).astype(series.dtype) @ series.T
        gram[1, places] = gram[places, 1] = gram[0, places] + series @ (
            fit.expansion.residuals.sum(0) * fit.sampling.weights / scale
        )
        is_new = np.append([True, True], gram.diagonal()[2:] > 1e-6 * sizes)
        return np.asarray(gram * is_new * is_new[:, None])

    def _take(self, places: np.ndarray, price: float, most: int, forced: int) -> tuple[list[int], Floats]:
        """Greedily, while each lowers the pair's χ² by its `price`, but for the first `forced`."""
        gram, chosen = self._gram, list[int]()
        while len(places) and len(chosen) < most:
            sizes = gram[places, places]
            inverse = (sizes > 1e-6 * self._gram[places, places]) / (np.abs(sizes) + 1e-300)
            own = (gram[0, 0] - gram[0, places] ** 2 * inverse).clip(1e-6 * self._gram[0, 0] + 1e-300)
            left = (gram[0, 1] - gram[0, places] * gram[1, places] * inverse).clip(0) ** 2 / own
            best = int(left.argmin())
            if len(chosen) >= forced and self._unit * (self._evidence(gram) - left[best]) < price:
                break
            chosen.append(k := int(places[best]))
            gram, places = gram - np.outer(gram[k], gram[k] * inverse[best]), np.delete(places, best)
        return chosen, gram

    @staticmethod
    def _evidence(gram: Floats) -> float:
        return float(max(gram[0, 1], 0) ** 2 / (abs(gram[0, 0]) + 1e-300))
