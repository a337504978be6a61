"""Small multinomial logistic regressions by Newton's method.

Thousands are fitted in one run, and each needs leave-one-out probabilities, which library solvers do not give.
"""

from functools import cached_property, partial

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse.linalg import LinearOperator, cg

from paribus._regression.budget import can_pilot, pilot_rows, runs
from paribus._regression.newton import Likelihood, Standardised, maximise
from paribus._regression.products import inner, product, weighted_sum
from paribus._types import Floats

_PENALTY = 0.1  # on standardised slopes: enough to keep separable classes finite
_LARGEST_LOGIT = 600  # whose exponential is still far from overflow
_ROUNDING = 1e-5  # of the diagonal, which keeps an information in single precision positive
_MOST_DIRECT = 300  # coefficients; with more, the information costs more to form than a step's products with it
_ROUGH_STEP = 0.01  # a step's relative error, which the next step mends
_SLIGHT_INFLUENCE = 0.05  # the slack is then within a fortieth of 1


def softmax(logits: Floats) -> Floats:
    """Probabilities from logits against the first class, along the last axis."""
    if logits.shape[-1] == 1:  # NumPy is slow to reduce so short an axis
        chances = np.empty((*logits.shape[:-1], 2))
        odds = np.exp(logits[..., 0].clip(max=_LARGEST_LOGIT))
        np.reciprocal(1 + odds, out=chances[..., 0])
        np.multiply(odds, chances[..., 0], out=chances[..., 1])
        return chances
    full = np.concatenate([np.zeros((*logits.shape[:-1], 1)), logits], axis=-1)
    odds = np.exp(full - full.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


class Logistic:
    """`design` is (terms, rows) and `indicators` (rows, classes)."""

    def __init__(self, design: Floats, indicators: Floats, weights: Floats, penalty: float = _PENALTY) -> None:
        standard = Standardised.of(design, weights, intercept=True)
        self._ridge = np.tile(np.append(1e-3, np.full(len(design), penalty)), indicators.shape[1] - 1)
        self._likelihood = _Multinomial(standard.terms, np.ascontiguousarray(indicators.T), weights)
        self._theta = theta = self._likelihood.maximum(self._ridge).reshape(-1, len(standard.terms))
        self.slopes, self.intercepts = standard.restored(theta[:, 1:], theta[:, 0])

    @cached_property
    def probabilities(self) -> Floats:
        return softmax(weighted_sum(self._theta, self._likelihood.terms).T)

    def held_out_probabilities(self) -> Floats:
        """Each row's probabilities after one Newton step away from that row."""
        likelihood, (outputs, size) = self._likelihood, self._theta.shape
        logits = weighted_sum(self._theta, likelihood.terms).T
        chances = np.ascontiguousarray(softmax(logits).T[1:])
        inverse = np.linalg.inv(likelihood.information(chances) + np.diag(self._ridge))
        inverse = inverse.reshape(outputs, size, outputs, size).swapaxes(1, 2)
        for run in runs(len(logits)):
            terms = likelihood.terms[:, run]
            parts = inverse.astype(terms.dtype, copy=False)
            influence = np.stack([np.einsum("btn,tn->nb", part @ terms, terms) for part in parts], axis=1)
            influence = influence * likelihood.weights[run, None, None]
            errors, fitted = (
                (likelihood.indicators[1:, run] - chances[:, run]).T[:, :, None],
                chances[:, run].T[:, :, None],
            )
            # Where a row has next to no influence, as most in a tall table, neither has its own slack.
            own = np.einsum("naa->n", influence) > _SLIGHT_INFLUENCE
            slack = np.eye(outputs) * (1 + 1e-6) - fitted[own] * (
                influence[own] - (fitted[own] * influence[own]).sum(1, keepdims=True)
            )
            errors[own] = errors[own] / slack if outputs == 1 else np.linalg.solve(slack, errors[own])
            logits[run] -= np.einsum("nab,nb->na", influence, errors[:, :, 0])
        return softmax(logits)


class _Multinomial:
    """`terms` and `indicators` have rows on their last axis. The coefficients are by class, and then by term."""

    def __init__(self, terms: Floats, indicators: Floats, weights: Floats) -> None:
        self.terms, self.indicators, self.weights = terms, indicators, weights
        self._observed = indicators[1:] * weights

    def maximum(self, ridge: Floats) -> Floats:
        counts = self.indicators @ self.weights + 1e-3
        start = np.outer(np.log(counts[1:] / counts[0]), np.arange(len(self.terms)) == 0).ravel()
        if can_pilot(self.weights):
            rows = pilot_rows(len(self.weights))
            pilot = _Multinomial(self.terms.take(rows, 1), self.indicators.take(rows, 1), self.weights[rows])
            start = maximise(pilot.at, start, ridge)
        return maximise(self.at, start, ridge)

    def at(self, theta: Floats) -> Likelihood:
        logits = weighted_sum(theta.reshape(-1, len(self.terms)), self.terms)
        top = logits.max(0, initial=0) if logits.max() > _LARGEST_LOGIT else 0.0
        fitted = np.exp(logits - top)
        fitted /= (total := (fitted[0] if len(fitted) == 1 else fitted.sum(0)) + np.exp(-top))
        value = np.vdot(logits, self._observed) - self.weights @ (top + np.log(total))
        gradient = inner(self._observed - fitted * self.weights, self.terms)
        if len(fitted) > 1 and len(theta) > _MOST_DIRECT:
            return Likelihood(float(value), gradient.ravel(), partial(self._conjugate_step, fitted))
        information = self.information(fitted, np.float32)  # it takes most of the time, and only steers
        return Likelihood(float(value), gradient.ravel(), information + _ROUNDING * np.diag(information.diagonal()))

    def _conjugate_step(self, fitted: Floats, gradient: Floats, ridge: Floats) -> Floats:
        """By conjugate gradients, which need only the information's products with vectors.

        They are guided by the information that the rows would hold if all had the classes' mean covariance. That is a
        Kronecker product, and so is inverted by classes and by terms apart.
        """
        terms, weighted, shape = self._single, fitted * self.weights, (len(fitted), len(self.terms))
        among_classes = np.diag(weighted.sum(1)) - weighted @ fitted.T
        scaled = terms * np.sqrt((weighted * (1 - fitted)).sum(0) / among_classes.trace(), dtype=np.float32)
        (class_sizes, classes), (term_sizes, axes) = map(np.linalg.eigh, (among_classes, product(scaled, scaled)))
        sizes = np.outer(class_sizes, term_sizes).clip(0) + ridge.max()

        def times(vector: Floats) -> Floats:
            moved = weighted_sum(vector.reshape(shape), terms)
            return inner(weighted * (moved - (fitted * moved).sum(0)), terms).ravel() + ridge * vector

        def guide(vector: Floats) -> Floats:
            return np.ravel(classes @ (classes.T @ vector.reshape(shape) @ axes / sizes) @ axes.T)

        whole, rough = (LinearOperator((len(ridge),) * 2, each, dtype=float) for each in (times, guide))
        return np.asarray(cg(whole, gradient, rtol=_ROUGH_STEP, M=rough)[0])

    @cached_property
    def _single(self) -> Floats:
        return self.terms.astype(np.float32, copy=False)

    def information(self, fitted: Floats, precision: DTypeLike = float) -> Floats:
        """`fitted` holds the probabilities of all classes but the first."""
        fitted, weights = fitted.astype(precision, copy=False), self.weights.astype(precision, copy=False)
        parts = (
            _information(self.terms[:, run].astype(precision, copy=False), fitted[:, run], weights[run])
            for run in runs(len(weights))
        )
        return np.asarray(sum(part.astype(float) for part in parts))


def _information(terms: Floats, fitted: Floats, weights: Floats) -> Floats:
    """A product of a matrix with itself takes half the time of any other."""
    outputs, size, root = len(fitted), len(terms), np.sqrt(weights)
    if outputs == 1:
        scaled = terms * (root * np.sqrt(fitted[0] * (1 - fitted[0])))
        return product(scaled, scaled)
    spread = ((fitted * root)[:, None] * terms).reshape(outputs * size, -1)
    information, each = -(spread @ spread.T).reshape(outputs, size, outputs, size), np.arange(outputs)
    information[each, :, each] += (spread @ (terms * root).T).reshape(outputs, size, size)
    return np.asarray(information.reshape(outputs * size, -1))
