"""The built-in model: a piecewise sparse regression on lines, curves and products, then boosted trees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from paribus._data.splits import Split
from paribus._families.family import Family
from paribus._nuisance.models.boosting import Trees, boost
from paribus._nuisance.models.prediction.protocol import BoundPredictor
from paribus._regression.dictionary import Dictionary
from paribus._regression.products import weighted_sum
from paribus._regression.regimes import Piece, evaluate_pieces, find_pieces
from paribus._seeds import Seeds
from paribus._types import Floats, Ints


class BuiltinLearner:
    """The dictionary never sees the outcome, so all folds share it; a fold's test rows just get weight 0."""

    name = "built-in"
    notes: tuple[str, ...] = ()

    def __init__(self, dictionary: Dictionary, outcome: Family, seeds: Seeds, tries_products: bool = True) -> None:
        self.dictionary, self.values = dictionary, dictionary.values
        self._outcome, self._seeds, self._tries_products = outcome, seeds, tries_products

    def gives_probabilities(self, models: Sequence[object]) -> bool:
        return True

    def fit(self, split: Split, fold: int, draws: int, without: Sequence[int] | Ints = ()) -> "BuiltinModel":
        dictionary, outcome = self.dictionary, self._outcome
        weights = np.zeros(len(self.values))
        weights[split.train] = dictionary.sampling.weights[split.train]
        terms = outcome.choose_terms(dictionary, weights, without=without)
        pieces = [Piece(term) for term in terms]
        if outcome.has_identity_link:
            pieces = find_pieces(dictionary, outcome.standardised(weights), weights, terms, without)
        design = evaluate_pieces(dictionary, pieces)
        slopes, intercepts = outcome.fit(design, weights)
        residuals = outcome.summarised(
            outcome.matrix - outcome.inverse_link(weighted_sum(slopes, design).T + intercepts)
        )
        residuals = dictionary.sampling.within(residuals.T).T
        terms = [term for piece in pieces for term in piece.terms]
        rng = self._seeds.stream("trees", fold)
        trees = boost(dictionary, terms, residuals, split, without, draws, rng, self._tries_products)
        model, seen = BuiltinModel(dictionary, pieces, slopes, intercepts, trees, outcome), outcome.matrix[split.train]
        # Products of skewed columns can run far beyond any outcome on a new row. A line stays one, as its test needs.
        is_bounded = outcome.has_identity_link and not model.is_linear
        return replace(model, limits=(seen.min(), seen.max())) if is_bounded else model


@dataclass(frozen=True)
class BuiltinModel:
    dictionary: Dictionary
    pieces: list[Piece]
    slopes: Floats
    intercepts: Floats
    trees: Trees | None
    outcome: Family
    limits: tuple[float, float] | None = None
    notes: tuple[str, ...] = ()

    @property
    def is_linear(self) -> bool:
        return self.trees is None and all(term and term.is_linear and not sides for term, sides in self.pieces)

    @property
    def used(self) -> np.ndarray:
        used = np.zeros(self.dictionary.values.shape[1], dtype=bool)
        used[self.dictionary.columns_of(term for piece in self.pieces for term in piece.terms)] = True
        used[[] if self.trees is None else self.dictionary.columns_of(self.trees.terms)] = True
        return used

    def bind(self, values: Floats) -> BoundPredictor:
        return _Bound(self, values)


class _Bound:
    def __init__(self, model: BuiltinModel, values: Floats) -> None:
        self._model, self._values = model, values
        self._design = evaluate_pieces(model.dictionary, model.pieces, lambda j: values[:, j]).reshape(-1, len(values))
        self._reads = [set(model.dictionary.columns_of(piece.terms)) for piece in model.pieces]
        self._index = self._design.T @ model.slopes.T + model.intercepts
        self._trees = None if model.trees is None else model.trees.bind(model.dictionary, values)
        self.baseline = self._respond(self._index, None if self._trees is None else self._trees.baseline)

    def replaced(self, columns: Ints, values: Floats) -> Floats:
        model, dictionary = self._model, self._model.dictionary
        new = {j: values[:, :, k] for k, j in enumerate(columns.tolist())}
        touched = [k for k, read in enumerate(self._reads) if not read.isdisjoint(new)]
        index = np.tile(self._index, (len(values), 1, 1))
        if touched:
            pieces = [model.pieces[k] for k in touched]
            design = evaluate_pieces(dictionary, pieces, lambda j: new.get(j, self._values[:, j]))
            index += np.tensordot(design - self._design[touched, None], model.slopes[:, touched], axes=(0, 1))
        return self._respond(index, None if self._trees is None else self._trees.replaced(new))

    def _respond(self, index: Floats, correction: Floats | None) -> Floats:
        mean = self._model.outcome.inverse_link(index)
        mean = mean if correction is None else self._model.outcome.corrected(mean, correction)
        return mean if self._model.limits is None else mean.clip(*self._model.limits)
