"""Penalised maximum likelihood for small regressions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from paribus._regression.budget import runs
from paribus._regression.products import inner
from paribus._types import Floats

RIDGE = 1.0
"""A standard normal prior on each standardised slope."""

_MOST_STEPS = 40  # a bound: Newton's method needs under ten, unless the outcome is separated
_SETTLED = 1e-4  # the next step's χ²; after that step the error is about its square


class Likelihood(NamedTuple):
    value: Floats | float
    gradient: Floats
    information: Floats | Callable[[Floats, Floats], Floats]
    """Or, where the matrix is too large to form, Newton's step from the penalised gradient and the ridge."""

    def step(self, gradient: Floats, ridge: Floats) -> Floats:
        if callable(self.information):
            return self.information(gradient, ridge)
        return np.linalg.solve(self.information + np.diag(ridge), gradient[..., None])[..., 0]


class Standardised(NamedTuple):
    terms: Floats
    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, design: Floats, weights: Floats, intercept: bool = False) -> "Standardised":
        """The terms keep the design's precision. An `intercept` comes first among them."""
        centre, squares = inner(weights, design) / weights.sum(), np.zeros(len(design))
        terms = np.empty((intercept + len(design), len(weights)), dtype=design.dtype)
        terms[: int(intercept)], own = 1, terms[int(intercept) :]
        for run in runs(len(weights)):
            np.subtract(design[:, run], centre[:, None].astype(design.dtype), out=own[:, run])
            squares += own[:, run] ** 2 @ weights[run].astype(design.dtype)
        spread = np.sqrt(squares / weights.sum()) + 1e-9
        own /= spread[:, None].astype(design.dtype)
        return cls(terms, centre, spread)

    def restored(self, slopes: Floats, intercepts: Floats) -> tuple[Floats, Floats]:
        """Slopes (indices, terms) and intercepts for the design as it was."""
        return slopes / self.spread, intercepts - slopes @ (self.centre / self.spread)


def maximise(likelihood: Callable[[Floats], Likelihood], start: Floats, ridge: Floats) -> Floats:
    """By Newton's method. Any axes before the last hold separate problems, which are solved side by side."""
    theta, now = start, likelihood(start)
    for _ in range(_MOST_STEPS):
        gradient = now.gradient - ridge * theta
        step = now.step(gradient, ridge)
        if ((step * gradient).sum(-1) < _SETTLED).all():
            return np.asarray(theta + step)
        floor = now.value - theta**2 @ ridge / 2 - 1e-9 * (1 + np.abs(now.value))
        for _ in range(_MOST_STEPS):
            if (rises := (now := likelihood(theta + step)).value - (theta + step) ** 2 @ ridge / 2 >= floor).all():
                break
            step /= np.where(rises, 1, 2)[..., None]
        else:
            break
        theta = theta + step
    return theta


def beside_intercepts(count: int, size: int) -> Floats:
    """The ridge for `size` parameters, of which the first `count` are intercepts and all but free."""
    return np.where(np.arange(size) < count, 1e-6, RIDGE)
