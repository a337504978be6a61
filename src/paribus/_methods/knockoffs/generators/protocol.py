"""What the knockoff statistics ask of a generator."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from paribus._seeds import Seeds
from paribus._types import Floats


class Generator(Protocol):
    """Fitted to one table, without its outcome."""

    name: str
    notes: list[str]

    def draw(self, seeds: Seeds) -> Floats:
        """A table like the original, in which the tested columns are knockoffs and the others are unchanged."""


@runtime_checkable
class KnockoffSampler(Protocol):
    """A user's own generator. Swapping any columns with their knockoffs must leave the joint distribution as it is."""

    def draw_knockoffs(self, X: Any, rng: np.random.Generator) -> Any:
        """Knockoffs of the float matrix X, in the same shape."""
