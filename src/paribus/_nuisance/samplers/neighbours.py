"""Linear regressions of many slots on all the other columns at once.

Matrix products screen the neighbours, a stepwise search picks among them, and dense structure is taken up by factors
or by ridge, whichever has the lower penalised error.
"""

from collections.abc import Sequence

import numpy as np

from paribus._nuisance.samplers.slot_fit import SlotFit
from paribus._nuisance.samplers.suspects import Suspects, top_places
from paribus._regression.budget import blocks
from paribus._regression.dictionary import Dictionary, Term
from paribus._regression.least_squares import HIGHEST_LEVERAGE, LeastSquares
from paribus._regression.penalty import penalty
from paribus._regression.products import product, stacked
from paribus._regression.spectrum import RIDGES, Spectrum
from paribus._regression.stepwise import SparseFits, sparse_fits
from paribus._types import Bools, Floats, Ints

_NEIGHBOURS = 8  # a column that needs more is left to ridge, or to the slower fit
_LARGEST_RIDGE_GROUP = 1000  # slots; the work of leaving a group out grows as their cube


class Neighbourhoods:
    """What every block of regressions shares."""

    def __init__(self, dictionary: Dictionary, effects: Floats | None = None) -> None:
        self.dictionary, self.spectrum = dictionary, Spectrum(dictionary, effects)
        self._spreads = np.ones(len(dictionary.owner), dtype=np.float32)
        for block in blocks(*dictionary.linear.shape) if len(self.spectrum.factors) else ():
            self._spreads[block] = self._idiosyncratic(block).std(1) + np.float32(1e-3)
        self._suspects = Suspects(dictionary)

    def checked(self, features: Sequence[Ints], fits: Sequence[Sequence[SlotFit]]) -> list[list[SlotFit]]:
        """With their `suspects`, which the slower fit needs."""
        return self._suspects.added(features, fits)

    def fit(
        self, features: Sequence[Ints], targets: Sequence[list[int]], usable: Sequence[Bools | None] | None = None
    ) -> list[list[SlotFit]]:
        """For each feature's columns, the fits of its `targets` slots on its `usable` rows, or on all."""
        dictionary, usable = self.dictionary, usable or [None] * len(features)
        own = [dictionary.slots_of(columns) for columns in features]
        home = np.repeat(np.arange(len(features)), [len(slots) for slots in targets])
        slots = np.concatenate(targets)
        banned = np.repeat(np.arange(len(slots)), [len(own[k]) for k in home]), np.concatenate([own[k] for k in home])
        observed, gappy = (
            np.ones((len(slots), len(dictionary.values)), dtype=bool),
            dictionary.missing[dictionary.owner[slots]] > 0,
        )
        observed[gappy] = ~np.isnan(dictionary.values[:, dictionary.owner[slots[gappy]]].T)
        for k, feature in enumerate(home.tolist()):
            if (own_rows := usable[feature]) is not None:
                observed[k] &= own_rows
        root = np.sqrt(dictionary.sampling.weights) * observed
        values, rows = dictionary.linear[slots], observed.sum(1)

        similarity = self._similarity(slots, root * root)
        similarity[banned] = -1
        neighbours, is_real = top_places(similarity, _NEIGHBOURS)
        forced = 1 + len(self.spectrum.factors)
        pools = np.empty((len(slots), forced + neighbours.shape[1], values.shape[1]), dtype=values.dtype)
        pools[:, 0] = 1
        factors = [self.spectrum.factors_without(slots).astype(values.dtype) if forced > 1 else None for slots in own]
        for k, feature in enumerate(home.tolist()):
            if forced > 1:
                pools[k, 1:forced] = factors[feature]
            dictionary.linear.take(neighbours[k], axis=0, out=pools[k, forced:], mode="clip")
        costs = np.zeros(pools.shape[:2])
        costs[:, forced:] = np.where(is_real, penalty(len(dictionary.owner)), np.inf)
        costs *= dictionary.sampling.design_effect(pools, values[:, None])
        costs[:, :forced] = -np.inf
        if (root != 1).any():
            pools *= root[:, None].astype(pools.dtype, copy=False)

        sparse = sparse_fits(pools, values * root, costs, rows)
        residuals, price = _held_out(sparse, root), _price(sparse, costs, rows) + 2 * forced
        chosen = sparse.chosen[:, forced:]
        ridge: list[Floats | None] = [None] * len(slots)
        tried, predictions = self._ridge(own, home, slots, (residuals**2 * root**2).mean(1))
        if len(tried):
            # Missing cells count as 0 in the ridge fit, which shrinks it by the share observed.
            predictions /= 1 - dictionary.missing[dictionary.owner[slots[tried]], None] / values.shape[1]
            keep = np.r_[0, forced : pools.shape[1]]
            remainder = (values[tried] - predictions) * root[tried]
            dense = sparse_fits(pools[np.ix_(tried, keep)], remainder, costs[np.ix_(tried, keep)], rows[tried])
            saving = price[tried] - _price(dense, costs[np.ix_(tried, keep)], rows[tried]) - penalty(len(RIDGES))
            # The slots of a feature go the same way, so that their errors cancel where they are near copies.
            for k in np.flatnonzero(np.bincount(home[tried], saving)[home[tried]] > 0).tolist():
                ridge[tried[k]], chosen[tried[k]] = predictions[k].astype(values.dtype), dense.chosen[k, 1:]
                residuals[tried[k]] = _held_out(dense, root[tried], k)

        fits: list[list[SlotFit]] = [[] for _ in features]
        residuals = residuals.astype(values.dtype, copy=False)
        for k, feature in enumerate(home.tolist()):
            terms = tuple(Term(slot) for slot in neighbours[k, chosen[k]].tolist())
            base, offset = (factors[feature], None) if ridge[k] is None else (None, ridge[k])
            mean, nearest = values[k] - residuals[k], tuple(neighbours[k, is_real[k]].tolist())
            if rows[k] < len(mean):
                np.copyto(mean, self._predict(values[k], root[k] ** 2, terms, base, offset), where=~observed[k])
            fit = SlotFit(
                int(slots[k]), residuals[k], mean, terms, base, offset, usable=usable[feature], nearest=nearest
            )
            fits[feature].append(fit)
        return fits

    def _idiosyncratic(self, slots: slice | Ints) -> Floats:
        """What the factors leave of them."""
        return self.dictionary.coarse[slots] - self.spectrum.loadings[slots].astype("f") @ self.spectrum.factors.astype(
            "f"
        )

    def _similarity(self, slots: Ints, weights: Floats) -> Floats:
        """Of what the factors leave of each of these and of every slot. The latter would be as large as the table."""
        probes = self._idiosyncratic(slots) * weights.astype("f")
        shared = probes @ self.spectrum.factors.T @ self.spectrum.loadings.T
        return np.asarray(np.abs(product(probes, self.dictionary.coarse) - shared) / self._spreads)

    def _predict(
        self, values: Floats, weights: Floats, terms: Sequence[Term], factors: Floats | None, ridge: Floats | None
    ) -> Floats:
        design = self.dictionary.evaluate(terms)
        fit = LeastSquares(design if factors is None else stacked(factors, design), weights)
        return values - fit.residuals(values if ridge is None else values - ridge)

    def _ridge(self, own: list[list[int]], home: Ints, slots: Ints, errors: Floats) -> tuple[Ints, Floats]:
        """The targets for which ridge comes near the sparse fit's error, and its predictions of them."""
        targets_of = np.split(np.arange(len(slots)), np.flatnonzero(np.diff(home)) + 1)
        tried, predictions = [], []
        for size in sorted({len(group) for group in own if len(group) <= _LARGEST_RIDGE_GROUP}):
            features = [k for k, group in enumerate(own) if len(group) == size]
            places = [[own[k].index(slot) for slot in slots[targets_of[k]]] for k in features]
            worthwhile = np.zeros((len(features), size))
            for row, k, place in zip(worthwhile, features, places, strict=True):
                row[place] = np.minimum(1.25 * errors[targets_of[k]], 0.98)
            for k, predicted in zip(
                *self.spectrum.ridge(np.array([own[k] for k in features]), worthwhile), strict=True
            ):
                tried.extend(targets_of[features[k]])
                predictions.extend(predicted[places[k]])
        return np.array(tried, dtype=int), np.array(predictions)


def _held_out(fit: SparseFits, root: Floats, which: int | slice = slice(None)) -> Floats:
    return fit.residuals[which] / (1 - fit.leverage[which].clip(max=HIGHEST_LEVERAGE)) / root[which].clip(1e-150)


def _price(fit: SparseFits, costs: Floats, rows: Ints) -> Floats:
    """Minus twice the log likelihood, plus the costs of the terms taken."""
    error = np.einsum("ij,ij->i", fit.residuals, fit.residuals)
    return rows * np.log(error / rows + 1e-12) + np.where(fit.chosen, costs.clip(0), 0).sum(1)
