"""What a method returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from paribus._inference.intervals import Sizes
from paribus._methods.digest import Digest
from paribus._types import Floats, Ints, Setting

T = TypeVar("T")


class Estimates(NamedTuple):
    sizes: Sizes
    pvalue: Floats


@dataclass(frozen=True)
class Evidence(Generic[T]):
    """Numbers on each variable, with what the record of the run should say of how they came about."""

    values: T
    notes: Sequence[str] = ()
    settings: Mapping[str, Setting] = field(default_factory=dict)
    drawn: Sequence[int] | Ints = ()
    """The features whose conditional laws the numbers rest on."""
    redrawn: Digest | None = None
    """Kept for the diagnostic plots."""
    checks: Mapping[str, float] = field(default_factory=dict)
    """P-values of checks on the method's assumptions."""
    doubts: Sequence[str] = ()
    """Why this method cannot promise its error rate on these rows, each to follow "because"."""
