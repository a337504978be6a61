"""Small multinomial logistic regressions by Newton's method.

Thousands are fitted in one run, and each needs leave-one-out probabilities, which library solvers do not give.
"""

import numpy as np

from paribus._types import Floats

_PENALTY = 0.1  # on standardised slopes: enough to keep separable classes finite
_MOST_STEPS = 40  # a bound: Newton's method needs under ten, unless classes separate


def softmax(logits: Floats) -> Floats:
    """Probabilities from logits against the first class, along the last axis."""
    full = np.concatenate([np.zeros((*logits.shape[:-1], 1)), logits], axis=-1)
    odds = np.exp(full - full.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


class Logistic:
    """`design` is (terms, rows) and `indicators` (rows, classes)."""

    def __init__(self, design: Floats, indicators: Floats, weights: Floats, penalty: float = _PENALTY) -> None:
        centre = design @ weights / weights.sum()
        spread = np.sqrt((design - centre[:, None]) ** 2 @ weights / weights.sum()) + 1e-9
        self._rows = np.column_stack([np.ones(len(weights)), (design.T - centre) / spread])
        self._indicators, self._weights = indicators, weights
        self._penalty = np.append(1e-3, np.full(len(design), penalty))
        counts = weights @ indicators + 1e-3
        theta = np.zeros((indicators.shape[1] - 1, len(design) + 1))
        theta[:, 0] = np.log(counts[1:] / counts[0])
        theta = self._minimise(theta)
        self._logits = self._rows @ theta.T
        self.probabilities = softmax(self._logits)
        self.slopes = theta[:, 1:] / spread
        self.intercepts = theta[:, 0] - self.slopes @ centre

    def held_out_probabilities(self) -> Floats:
        """Each row's probabilities after one Newton step away from that row."""
        fitted = self.probabilities[:, 1:]
        outputs, terms = fitted.shape[1], self._rows.shape[1]
        inverse = np.linalg.inv(self._hessian(fitted)).reshape(outputs, terms, outputs, terms)
        influence = np.stack(
            [((self._rows @ part.transpose(1, 0, 2)) * self._rows).sum(-1).T for part in inverse], axis=1
        )
        influence *= self._weights[:, None, None]
        curvature = fitted[:, :, None] * (np.eye(outputs) - fitted[:, None, :])
        errors = (self._indicators[:, 1:] - fitted)[:, :, None]
        step = influence @ np.linalg.solve(np.eye(outputs) * (1 + 1e-6) - curvature @ influence, errors)
        return softmax(self._logits - step[:, :, 0])

    def _minimise(self, theta: Floats) -> Floats:
        cost, probabilities = self._cost(theta)
        for _ in range(_MOST_STEPS):
            errors = (probabilities - self._indicators)[:, 1:] * self._weights[:, None]
            gradient = errors.T @ self._rows + self._penalty * theta
            step = np.linalg.solve(self._hessian(probabilities[:, 1:]), gradient.ravel()).reshape(theta.shape)
            if np.vdot(step, gradient) < 1e-6:
                return theta - step
            while (trial := self._cost(theta - step))[0] > cost + 1e-9:
                step /= 2
            theta, (cost, probabilities) = theta - step, trial
        return theta

    def _cost(self, theta: Floats) -> tuple[float, Floats]:
        probabilities = softmax(self._rows @ theta.T)
        likelihood = self._weights @ np.log(np.einsum("ij,ij->i", probabilities, self._indicators) + 1e-300)
        return (self._penalty * theta**2).sum() / 2 - likelihood, probabilities

    def _hessian(self, fitted: Floats) -> Floats:
        outputs, terms = fitted.shape[1], self._rows.shape[1]
        spread = (fitted[:, :, None] * self._rows[:, None, :]).reshape(len(fitted), -1)
        weighted = spread * self._weights[:, None]
        hessian = -weighted.T @ spread
        for k in range(outputs):
            block = slice(k * terms, (k + 1) * terms)
            hessian[block, block] += weighted[:, block].T @ self._rows + np.diag(self._penalty)
        return hessian
