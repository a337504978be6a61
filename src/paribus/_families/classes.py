"""An outcome that is one of some unordered classes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit, xlogy

from paribus._data.levels import baseline_first
from paribus._data.outcome import Response
from paribus._errors import InputError, listing
from paribus._families.expansion import Expansion
from paribus._families.family import LEAST_INFORMATION, Family, whitened
from paribus._families.losses import Loss, squared, summed_squares
from paribus._regression.dictionary import Dictionary, Term
from paribus._regression.lasso import logistic_lasso
from paribus._regression.least_squares import LeastSquares
from paribus._regression.logistic import Logistic, softmax
from paribus._regression.newton import RIDGE
from paribus._regression.products import weighted_sum
from paribus._regression.search import Search
from paribus._regression.separation import splits_off
from paribus._types import Bools, Floats, Ints, Setting

_MOST_NUMERIC_CLASSES = 5  # more values are usually a score, and lose most of their power as classes
_MOST_CLASSES = 50  # more labels are usually an identifier, and a fit takes time as the cube of their number
_SMALLEST_CLASS = 5  # a row for each of the default folds
_MOST_REWEIGHTED = 5  # classes with a search of their own, which bounds the work
_CLEARLY_CURVED = 0.25  # the share of a class explained, past which a straight line no longer follows the logistic


@dataclass(frozen=True, eq=False)
class Classes(Family):
    """`values` are positions in `labels`."""

    labels: np.ndarray = field(default_factory=lambda: np.arange(2))
    """In order of first appearance, so that nothing depends on how they are spelled."""
    order: tuple[int, ...] = ()
    """Their positions from the lowest, if the user ordered them."""

    task = "classification"
    noun = "a class"
    score_name = "Brier skill score"
    effect_scale = "odds ratio"
    takes_classifiers = True

    @classmethod
    def claims(cls, response: Response) -> bool:
        return response.levels is not None or len(np.unique(response.values)) <= _MOST_NUMERIC_CLASSES

    @classmethod
    def read(cls, response: Response, is_guess: bool) -> Self:
        distinct, first, codes, counts = np.unique_all(response.values)
        labels = distinct if response.levels is None else response.levels[distinct.astype(int)]
        if len(distinct) > _MOST_CLASSES:
            raise InputError(
                f"The outcome has {len(distinct)} different labels ({listing(labels.tolist(), 3)}), "
                f"past the limit of {_MOST_CLASSES} classes."
            )
        if np.sort(counts)[-2] < _SMALLEST_CLASS:
            raise InputError(f"The outcome needs at least two classes of {_SMALLEST_CLASS} rows or more.")
        note = (
            f"The outcome has only {len(distinct)} different numbers. They were treated as classes; set the task to "
            "'ordinal' or 'regression' if they are in order, which finds more."
        )
        if response.levels is not None:
            note = (
                f"The outcome's {len(distinct)} labels were treated as classes with no order. If they are grades, pass "
                "an ordered categorical or a polars Enum (--order), which finds more."
            )
        if response.levels is None and (labels == np.rint(labels)).all():
            labels = labels.astype(np.int64)
        order, is_doubtful = np.argsort(first), is_guess and len(distinct) > 2
        ranked = [] if response.order is None else np.argsort(response.order[distinct[order].astype(int)]).tolist()
        return cls(np.argsort(order)[codes].astype(float), (note,) * is_doubtful, labels[order], tuple(ranked))

    @cached_property
    def matrix(self) -> Floats:
        return np.eye(len(self.labels))[self.values.astype(int)]

    @property
    def scored(self) -> slice:
        """With two classes, one residual is minus the other."""
        return slice(1 if len(self.labels) == 2 else 0, None)

    @property
    def strata(self) -> Floats:
        return self.matrix.T

    @property
    def settings(self) -> dict[str, Setting]:
        if len(self.labels) > 2:
            return {}
        event = self._ranked[1]
        return {"events": int((self.values == event).sum()), "event_code": str(self.labels[event])}

    def measures(self) -> dict[str, Floats]:
        labels, each = self.labels.tolist(), np.eye(len(self.labels))
        return {f"chance of {labels[k]!r}": each[k] for k in self._ranked[self.scored]}

    def standardised(self, weights: Floats) -> Floats:
        return whitened(self._present(weights)[:, 1:], weights)

    def fit(self, design: Floats, weights: Floats) -> tuple[Floats, Floats]:
        logistic = Logistic(design, self.matrix, weights, RIDGE)
        return logistic.slopes, logistic.intercepts

    def inverse_link(self, index: Floats) -> Floats:
        return softmax(index)

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def linearised(self, design: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
        """Several classes share no one set of weights. They get lines, less what lines miss of the logistic fit."""
        if len(self.labels) == 2:
            return super().linearised(design, weights)
        fit, classes = LeastSquares(design, weights), self.matrix.T[1:]
        errors = fit.residuals(classes - self.inverse_link(self.index(design, weights)).T[1:])
        # A class that the model separates would otherwise have no noise, and make every chance pattern certain.
        noise = np.cov(errors, aweights=weights) + LEAST_INFORMATION * np.cov(classes, aweights=weights)
        return np.linalg.solve(np.linalg.cholesky(noise), classes - fit.residuals(classes) + errors), weights, 1.0

    def null_deviance(self, design: Floats, weights: Floats) -> float:
        totals = weights @ self.matrix
        return float(-2 * xlogy(totals, totals / totals.sum()).sum())

    def expansions(self, design: Floats, weights: Floats) -> list[Expansion]:
        """Each class against the first, on the rows of those two, where their odds are those of the whole model."""
        labels, found, fit = self.labels.tolist(), [], Logistic(design, self.matrix, weights, RIDGE)
        (reference, *others), slopes = self._ranked, np.pad(fit.slopes, ((1, 0), (0, 0)))
        indices = weighted_sum(slopes, design) + np.append(0, fit.intercepts)[:, None]
        whole = (self.matrix - fit.probabilities).T * weights
        basis = LeastSquares(design, weights).basis if len(others) > 1 else None
        for k in others:
            is_either, chance = self.matrix[:, [reference, k]].sum(1), expit(index := indices[k] - indices[reference])
            residuals, information = (self.matrix[:, k] - chance) * is_either, self.variance(chance) * is_either
            if basis is not None:  # the pair's rows alone would lead away from the whole model's slopes
                pair, apart = self.matrix[:, [reference, k]], residuals * weights - (whole[k] - whole[reference]) / 2
                residuals -= information * _informed_step(basis, weights, information, pair, apart)
            subject = f"{labels[k]!r} against {labels[reference]!r}"
            found.append(Expansion.of(subject, index, residuals, information, weights, chance=chance))
        return found

    def separations(self, terms: Floats) -> Bools:
        reference, *others = self._ranked
        return splits_off(terms, self.values.astype(int), reference)[others]

    def corrected(self, mean: Floats, correction: Floats) -> Floats:
        # The floor keeps the log loss of a corrected row finite and moderate.
        probabilities = (mean + (correction * [-1, 1] if correction.shape[-1] == 1 else correction)).clip(1e-3)
        return probabilities / probabilities.sum(-1, keepdims=True)

    def choose_terms(
        self,
        dictionary: Dictionary,
        weights: Floats,
        start: Sequence[Term] | None = None,
        without: Sequence[int] | Ints = (),
        base: Floats | None = None,
    ) -> list[Term]:
        """Several classes share one least squares search, and each is reweighted against the rest if that matters."""
        classes, target = self._present(weights), self.standardised(weights)
        if len(target) == 1:
            return Family.choose_terms(Classes(classes[:, 1]), dictionary, weights, start, without, base)
        search = Search(dictionary, weights)
        terms = search.run(target, start=start or (), without=without, base=base, all_pairs=start is None)
        if start is not None and len(target) >= _MOST_REWEIGHTED:  # what single classes found is among those already
            kept = (term for term in start if set(dictionary.columns_of([term])).isdisjoint(without))
            return list(dict.fromkeys([*terms, *kept]))
        errors = weights @ (classes - Logistic(dictionary.evaluate(terms), classes, weights, RIDGE).probabilities) ** 2
        unexplained = errors / (weights @ (classes - weights @ classes / weights.sum()) ** 2)
        if (unexplained > 1 - _CLEARLY_CURVED).all():
            return terms
        # Of many classes, each has few rows and finds little alone. They keep the shared terms.
        is_few, curved = len(errors) <= _MOST_REWEIGHTED, unexplained <= 1 - _CLEARLY_CURVED
        searched = classes.T if is_few else classes.T[curved][np.argsort(unexplained[curved])[:_MOST_REWEIGHTED]]
        each = [Classes(one).choose_terms(dictionary, weights, terms, without, base) for one in searched]
        return list(dict.fromkeys(term for own in ([] if is_few else [terms]) + each for term in own))

    def lasso(self, design: Floats, weights: Floats, seed: int) -> Floats:
        return logistic_lasso(design, self.matrix, weights, seed)

    def named_loss(self, name: str, has_probabilities: bool) -> Loss:
        if name == "absolute" and len(self.labels) == 2:
            return Loss("absolute", _absolute)
        if name == "absolute":
            raise InputError("The loss 'absolute' needs a numeric outcome; for classes use 'brier' or 'log_loss'.")
        if not has_probabilities and name != "auto":
            raise InputError(f"The loss {name!r} needs class probabilities, but the model has no predict_proba.")
        brier = squared if len(self.labels) == 2 else summed_squares
        if not has_probabilities:
            return Loss("misclassification", brier)
        return Loss("log_loss", _log_loss) if name == "log_loss" else Loss("brier", brier, True)

    def metric_arguments(self, target: Floats, predicted: Floats) -> tuple[Any, Any]:
        """Labels, and probabilities in sorted order; for two, the greater's."""
        order = np.argsort(self.labels)
        return self.labels[target.argmax(1)], predicted[:, order[1] if len(order) == 2 else order]

    def target_for(self, model: Any, train: Ints) -> np.ndarray:
        return np.array(self.labels[self.values[train].astype(int)].tolist())

    def output_order(self, classes: np.ndarray | None, train: Ints) -> Floats | None:
        if classes is None:
            raise InputError("The classifier needs a classes_ attribute: its labels, in the order of predict_proba.")
        known, labels = classes.tolist(), self.labels.tolist()
        order = np.array([[theirs == ours for ours in labels] for theirs in known], dtype=float)
        if not order.any() or not (len(train) or order.any(0).all()):
            unknown = [label for label in labels if label not in known]
            raise InputError(
                f"The outcome has the class {listing(unknown, 5)}, but the model knows {listing(known, 5)}."
            )
        return None if np.array_equal(order, np.eye(len(labels))) else order

    def neutral(self) -> Self:
        """Against the commonest class, so that no p-value hangs on the spelling of the labels."""
        order = np.argsort(-self.matrix.sum(0), kind="stable").tolist()
        return self if len(order) == 2 or order[0] == self._ranked[0] else replace(self, order=tuple(order))

    @property
    def _ranked(self) -> list[int]:
        """The reference first."""
        return list(self.order) or baseline_first(self.labels.tolist())

    def _present(self, weights: Floats) -> Floats:
        """A fold's training rows may lack a rare class."""
        matrix = self.matrix
        return matrix[:, weights @ matrix > 0]


def _informed_step(basis: Floats, weights: Floats, information: Floats, pair: Floats, scores: Floats) -> Floats:
    """Newton's step in a pair's index along the orthonormal `basis`, but not where the pair is all but separated.

    The least pull along those directions would send its slopes to infinity.
    """
    rows, counts = pair.any(1), weights @ pair
    scaled = basis[:, rows] * np.sqrt(weights * information)[rows]
    sizes, axes = np.linalg.eigh(scaled @ scaled.T)
    unfitted = counts.prod() / (counts.sum() * weights.sum() + 1e-300)
    is_informed = sizes > unfitted * LEAST_INFORMATION + 1e-12
    return np.asarray(axes[:, is_informed] @ (basis @ scores @ axes[:, is_informed] / sizes[is_informed]) @ basis)


def _log_loss(target: Floats, predicted: Floats) -> Floats:
    return -np.log((predicted * target).sum(-1).clip(1e-12))


def _absolute(target: Floats, predicted: Floats) -> Floats:
    return np.abs(predicted[..., 1] - target[..., 1])
