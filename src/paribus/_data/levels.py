"""The few values of a flag, an arm or a class: which comes first, and which one a user means."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from paribus._data.cells.codes import Label, as_number, spelling
from paribus._data.encoding import Vector
from paribus._types import Floats

FEW_OUTCOMES = 10
"""An outcome with at most this many different values could be codes as well as a quantity."""

_ANSWERS = dict.fromkeys(("0", "false", "no", "n"), False) | dict.fromkeys(("1", "true", "yes", "y"), True)
CONTROLS = {"control", "ctrl", "placebo", "sham", "untreated", "unexposed", "no", "false"}
"""Words that can only name the baseline."""
_BASELINES = CONTROLS | {"standard", "usual care", "none"}
_BASELINES |= {"absent", "alive", "benign", "healthy", "negative", "never", "normal", "survived", "living", "nonsmoker"}


@dataclass(frozen=True)
class Coded:
    labels: list[Any]
    """Those that occur: in their own order if they have one, or else by `baseline_first`."""
    codes: Floats
    """Positions in `labels`, NaN where missing."""

    @classmethod
    def of(cls, vector: Vector) -> "Coded":
        distinct = np.unique(vector.values[~np.isnan(vector.values)])
        labels = plain_labels(distinct, vector.levels)
        order = baseline_first(labels) if vector.order is None else np.argsort(vector.order[distinct.astype(int)])
        places = np.append(np.argsort(order), np.nan)[np.searchsorted(distinct, vector.values)]
        return cls([labels[k] for k in order], places)

    def find(self, typed: Any) -> int | None:
        """The position of a label, or of its code, which a command line gives as text."""
        exact = [k for k, label in enumerate(self.labels) if label == typed]
        alike = [k for k, label in enumerate(self.labels) if spelling(label) == spelling(typed)]
        coded = [k for k, label in enumerate(self.labels) if spelling(getattr(label, "code", label)) == spelling(typed)]
        return next(iter(exact or alike or coded), None)


def plain_labels(values: Floats, levels: np.ndarray | None) -> list[Any]:
    """As the user wrote them."""
    if levels is not None:
        return list(levels[values.astype(int)].tolist())
    return [int(value) if value.is_integer() else value for value in values.tolist()]


def baseline_first(labels: Sequence[Any]) -> list[int]:
    """Their positions in rising order, except that a word such as "placebo" or "no" leads, or a file gave one."""

    def key(k: int) -> tuple[bool, float, str]:
        if isinstance(labels[k], Label):
            return True, labels[k].rank, ""
        if not isinstance(labels[k], str) and (number := as_number(spelling(labels[k]))) is not None:
            return True, number, ""
        return not is_baseline(labels[k]), 0, spelling(labels[k])

    return sorted(range(len(labels)), key=key)


def is_baseline(label: Any) -> bool:
    if isinstance(label, Label):
        return label.rank == 0
    text = spelling(label)
    return text in _BASELINES or is_yes_or_no(text) is False or text.startswith(("no ", "non-", "non ", "not "))


def is_yes_or_no(label: Any) -> bool | None:
    """None for a label that says neither."""
    return _ANSWERS.get(spelling(label))
