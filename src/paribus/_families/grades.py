"""An outcome that is one of some ordered grades."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import eval_legendre, expit

from paribus._data.levels import plain_labels
from paribus._data.outcome import Response
from paribus._errors import InputError, listing
from paribus._families.classes import Classes
from paribus._families.expansion import Expansion
from paribus._families.losses import Loss, LossChoice, summed_squares
from paribus._families.scored import ScoredFamily, Scores
from paribus._regression.cumulative import cumulative_logit
from paribus._regression.least_squares import LeastSquares
from paribus._regression.logistic import Logistic
from paribus._regression.newton import RIDGE
from paribus._regression.penalty import is_better, penalty
from paribus._regression.separation import sorts
from paribus._types import Bools, Floats, Ints, Setting

_SHAPES = 2  # the spread and the skew; each further one costs the second test a degree of freedom


@dataclass(frozen=True, eq=False, kw_only=True)
class Grades(ScoredFamily):
    """`values` count from 0 for the lowest grade. Predictions are the chances of a grade above each but the last."""

    classes: Classes
    """The same outcome as a user's classifier and loss see it."""

    task = "ordinal"
    noun = "an ordered grade"
    score_name = "ranked probability skill score"
    effect_scale = "odds ratio"
    takes_classifiers = True

    @classmethod
    def claims(cls, response: Response) -> bool:
        return response.order is not None and len(np.unique(response.values)) > 2

    @classmethod
    def read(cls, response: Response, is_guess: bool) -> Self:
        classes, distinct = Classes.read(response, False), np.unique(response.values)
        if response.levels is not None and response.order is None:
            raise InputError(
                f"The labels {listing(plain_labels(distinct, response.levels), 4)} have no order; pass an ordered "
                "categorical or a polars Enum (--order)."
            )
        ranks = response.values if response.order is None else response.order[response.values.astype(int)]
        _, first, grades = np.unique(ranks, return_index=True, return_inverse=True)
        labels = classes.labels[classes.values[first].astype(int)]
        return cls(grades.astype(float), classes=Classes(grades.astype(float), labels=labels))

    @property
    def settings(self) -> dict[str, Setting]:
        return {"grades": " < ".join(map(str, self.classes.labels.tolist()))}

    @property
    def matrix(self) -> Floats:
        return self._above[self.values.astype(int)]

    @property
    def strata(self) -> Floats:
        return self.classes.strata

    def measures(self) -> dict[str, Floats]:
        return {"mean grade, in steps": np.ones(len(self._above) - 1)}

    def summarised(self, outputs: Floats) -> Floats:
        return np.asarray(outputs.sum(-1, keepdims=True))

    def fit(self, design: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Proportional odds, unless the terms clearly change the shape too. Then each cut gets slopes of its own."""
        slopes, intercepts = cumulative_logit(design, self.values.astype(int), weights)
        shape = self._scores_at(design.T @ slopes.T + intercepts).shape
        if not shape.size or not len(design):
            return slopes, intercepts
        errors = [(LeastSquares(each, weights).residuals(shape) ** 2 @ weights).prod() for each in (design, design[:0])]
        if not is_better(
            errors[0], errors[1], int(np.count_nonzero(weights)), penalty(outputs=len(shape) * len(design))
        ):
            return slopes, intercepts
        cuts = [Logistic(design, np.column_stack([1 - cut, cut]), weights, RIDGE) for cut in self.matrix.T]
        return np.vstack([cut.slopes for cut in cuts]), np.concatenate([cut.intercepts for cut in cuts])

    def inverse_link(self, index: Floats) -> Floats:
        return np.asarray(expit(index))

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def corrected(self, mean: Floats, correction: Floats) -> Floats:
        return self._corrected_chances(mean, correction)

    def scores(self, design: Floats, weights: Floats) -> Scores:
        slopes, intercepts = cumulative_logit(design, self.values.astype(int), weights)
        return self._scores_at(design.T @ slopes.T + intercepts)

    def null_deviance(self, design: Floats, weights: Floats) -> float:
        return self.classes.null_deviance(design, weights)

    def expansions(self, design: Floats, weights: Floats) -> list[Expansion]:
        grades = self.values.astype(int)
        slopes, intercepts = cumulative_logit(design, grades, weights)
        above = expit(index := design.T @ slopes.T + intercepts)
        chances, density = -np.diff(above, prepend=1.0, append=0.0).clip(max=-1e-12), above * (1 - above)
        seen = np.eye(len(self._above))[grades] / chances
        among = np.diag(weights @ (density**2 * (1 / chances[:, 1:] + 1 / chances[:, :-1])))
        beside = np.diag(weights @ (density[:, 1:] * density[:, :-1] / chances[:, 1:-1]), 1)
        residuals, information = density * np.diff(seen), density * (chances[:, 1:] + chances[:, :-1])
        return [Expansion("a higher grade", index[:, 0], residuals.T, information.T, among - beside - beside.T)]

    def separations(self, terms: Floats) -> Bools:
        return sorts(terms, self.values.astype(int))[None]

    def loss(self, choice: LossChoice = "auto", has_probabilities: bool = True) -> Loss:
        if isinstance(choice, str) and choice == "auto":
            return Loss("ranked probability" if has_probabilities else "steps off", summed_squares, has_probabilities)
        unordered = self.classes.loss(choice, has_probabilities)
        return Loss(unordered.name, partial(_on_classes, unordered))

    def metric_arguments(self, target: Floats, predicted: Floats) -> tuple[Any, Any]:
        return self.classes.metric_arguments(_chances(target), _chances(predicted))

    def target_for(self, model: Any, train: Ints) -> np.ndarray:
        return self.classes.target_for(model, train)

    def output_order(self, classes: np.ndarray | None, train: Ints) -> Floats:
        order = self.classes.output_order(classes, train)
        return self._above if order is None else order @ self._above

    @property
    def _above(self) -> Floats:
        """(grades, cuts)"""
        return np.tri(len(self.classes.labels), len(self.classes.labels) - 1, -1)

    def _scores_at(self, index: Floats) -> Scores:
        """Under the model a row's hidden rank is uniform, and its grade gives an interval for it. The scores are the
        means of Legendre's polynomials over that interval, of which the first is the likelihood's own."""
        edges = 1 - 2 * np.pad(expit(index), ((0, 0), (1, 1)), constant_values=(1, 0))
        rows, grades = np.arange(len(index)), self.values.astype(int)
        low, high = edges[rows, grades], edges[rows, grades + 1]
        # Gauss's two points give the exact mean of a cubic.
        points = (low + high) / 2 + np.outer([-1, 1], high - low) / np.sqrt(12)
        degrees = np.arange(2, min(index.shape[1], 1 + _SHAPES) + 1)
        shape = eval_legendre(degrees[:, None, None], points).mean(1)
        return Scores(index.T[:1], points.mean(0)[None], (1 - ((np.diff(edges) / 2) ** 3).sum(1)) / 3, shape)


def _on_classes(loss: Loss, target: Floats, predicted: Floats) -> Floats:
    return loss.function(_chances(target), _chances(predicted))


def _chances(above: Floats) -> Floats:
    """Of each grade."""
    return -np.diff(above, prepend=1.0, append=0.0)
