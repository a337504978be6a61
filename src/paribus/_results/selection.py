"""The variables chosen at some error rate."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from paribus._inference.rule import Rule
from paribus._results.base import Result
from paribus._types import Bools, Floats, Name


class Evidence(Protocol):
    """What a selection was made from: an `Importance` or a `Knockoffs`."""

    def _apply(self, rule: Rule) -> "SelectionData": ...

    def _columns(self) -> dict[str, Any]: ...

    def _ranking(self) -> np.ndarray:
        """Positions in `names`, the strongest evidence first."""


@dataclass(frozen=True, eq=False, repr=False)
class SelectionData(Result):
    _evidence: Evidence
    _rule: Rule
    mask: Bools
    """Whether each of `names` is selected."""
    guarantee: str
    """What is controlled, how exactly, and under what assumptions."""
    pvalue: Floats | None = None
    """One for each of `names`, before any correction for their number; None from knockoffs."""
    frequency: Floats | None = None
    """From knockoffs, the share of draws that select each of `names` on their own; otherwise None."""
    _thresholds: Floats | None = None
    """From knockoffs, each draw's threshold for its statistics; infinite where there is none."""

    @property
    def selected(self) -> list[Name]:
        """The selected names, in the order of `names`."""
        return [self._run.names[k] for k in np.flatnonzero(self.mask)]

    def _columns(self) -> dict[str, Any]:
        frequency = {} if self.frequency is None else {"frequency": self.frequency}
        return {"selected": self.mask, **self._evidence._columns(), **frequency}
