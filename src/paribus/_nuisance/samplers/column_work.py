"""What has been learnt of a table's columns, which holds for any outcome on the same rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from paribus._data.packed import columns_of
from paribus._data.problem import Problem
from paribus._nuisance.samplers.builtin import Sketch

Key = tuple[int, ...]


@dataclass
class ColumnWork:
    """Only of the last table. Each outcome's sampler takes from it what it would have fitted, and no more."""

    problem: Problem | None = None
    fits: dict[str, Any] = field(default_factory=dict)
    """The sampler's cached properties."""
    begun: dict[Key, Sketch] = field(default_factory=dict)
    finished: dict[Key, Sketch] = field(default_factory=dict)

    @contextmanager
    def shared(self) -> Iterator[None]:
        """By the analyses that start within this."""
        token = current.set(self)
        try:
            yield
        finally:
            current.reset(token)

    def turn_to(self, problem: Problem) -> None:
        if self.problem is None or not _has_same_columns(self.problem, problem):
            self.problem, self.fits, self.begun, self.finished = problem, {}, {}, {}


current: ContextVar[ColumnWork | None] = ContextVar("column work", default=None)


def _has_same_columns(one: Problem, other: Problem) -> bool:
    def parts(problem: Problem) -> Iterator[np.ndarray]:
        sampling, values = problem.sampling, problem.table.values
        yield from (problem.active, problem.categorical, problem.unlabeled, sampling.weights, sampling.units)
        yield from (np.zeros(0) if each is None else each for each in (sampling.strata, sampling.sets))
        yield from columns_of(values, range(values.shape[1]))

    pairs = zip(parts(one), parts(other), strict=False)
    return one.forms == other.forms and all(np.array_equal(a, b, equal_nan=True) for a, b in pairs)
