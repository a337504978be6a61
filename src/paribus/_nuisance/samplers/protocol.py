"""What the rest of the package asks of a conditional sampler."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from paribus._types import Bools, Floats, Ints

QUADRATURE_POINTS = 24
"""Evenly spaced quantiles leave about a fiftieth of a square's variance in its mean."""


class Residual(Protocol):
    """What the other columns leave of one feature."""

    @property
    def residuals(self) -> Floats:
        """(components, rows): functions of the feature with mean 0 given the rest. None at all if it is determined."""

    @property
    def free(self) -> Bools:
        """The rows on which the feature can be tested: it is observed there, and not held at its own value."""


class Law(Residual, Protocol):
    """The distribution of one feature's columns given all other columns, for each row of the table."""

    @property
    def keeps_gaps(self) -> bool:
        """Whether the feature has missing cells that every draw leaves missing."""

    def draw(self, rows: Ints, count: int, rng: np.random.Generator) -> Floats:
        """(count, rows, columns) in the table's encoding."""

    def quadrature(self, points: int = QUADRATURE_POINTS, rows: Ints | None = None) -> Floats:
        """Draws for these rows, or all, over which an average is close to the conditional mean."""


class Fitted(NamedTuple):
    law: Residual
    """A `Law`, once it is finished."""
    is_doubtful: bool
    """Whether its residuals still depend on the other columns."""
    chosen: tuple[int, ...] = ()
    """The slots that its regression picked."""
    nearest: tuple[int, ...] = ()
    """Where that also reads all the others, the likest of them."""
    bent: tuple[int, ...] = ()
    """Those of `chosen` that it reads along curves or in products, the most used first."""


@runtime_checkable
class ConditionalSampler(Protocol):
    """A user's own sampler. Its draws are made one feature at a time, and so are not knockoffs."""

    def draw_conditional(self, X: Any, columns: Any, n_draws: int, rng: np.random.Generator) -> Any:
        """Draws of `X[:, columns]` given the other columns of the float matrix X: (n_draws, rows, columns)."""
