"""The selections of many outcomes, and the findings that hold over all of them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import numpy as np

from paribus._data.frames import Frame, make_frame
from paribus._errors import InputError, listing
from paribus._inference.rule import Rule
from paribus._results.overall import evidence_behind, overall_claim, pooled, pooled_qvalues
from paribus._results.selection import ReportedSet, SelectionData, shown_qvalues
from paribus._types import Name

Own = TypeVar("Own", bound=SelectionData)


@dataclass(frozen=True, eq=False, repr=False)
class SelectionsData(Mapping[Name, Own], Generic[Own]):
    _own: Mapping[Name, Own]
    _overall: Mapping[Name, SelectionData]
    """The same with the masks and sets that hold over all outcomes. Their guarantees and q-values are not those."""
    _failed: Mapping[Name, str]
    _rule: Rule
    guarantee: str
    """What is controlled over all outcomes, how exactly, and under what assumptions."""

    @classmethod
    def _of(cls, found: Mapping[Name, Own | InputError], rule: Rule) -> Self:
        own = {name: each for name, each in found.items() if not isinstance(each, InputError)}
        failed = {name: str(each) for name, each in found.items() if name not in own}
        if not own:  # then the fault is most likely in the table or the arguments
            name, reason = next(iter(failed.items()))
            is_shared = len(set(failed.values())) == 1
            raise InputError(reason if is_shared else f"No outcome can be analysed; for {name!r}: {reason}")
        overall, set_level = pooled([*own.values()], rule)
        claim = overall_claim([*own.values()], rule, set_level)
        guarantee = f"{warning} Otherwise: {claim}" if (warning := _warning(own)) else claim
        return cls(own, dict(zip(own, overall, strict=True)), failed, rule, guarantee)

    def __getitem__(self, name: Name) -> Own:
        if name in self._failed:
            raise KeyError(f"{name!r} could not be analysed: {self._failed[name]}")
        return self._own[name]

    def __iter__(self) -> Iterator[Name]:
        return iter(self._own)

    def __len__(self) -> int:
        return len(self._own)

    @property
    def selected(self) -> dict[Name, list[Name]]:
        """For each outcome, the names that are selected at the error rate over all outcomes."""
        return {name: each.selected for name, each in self._overall.items()}

    @property
    def sets(self) -> dict[Name, list[tuple[Name, ...]]]:
        """For each outcome, its sets as in `Selection.sets`, at the error rate over all outcomes."""
        return {name: each.sets for name, each in self._overall.items()}

    @property
    def failed(self) -> dict[Name, str]:
        """The outcomes that could not be analysed, each with the reason. They are not keys, and count as no tests."""
        return dict(self._failed)

    @property
    def notes(self) -> list[str]:
        """Those of all outcomes, each said once, with the outcomes that it concerns unless that is all of them."""
        concerned: dict[str, list[Name]] = defaultdict(list)
        for name, evidence in zip(self, evidence_behind([*self.values()]), strict=True):
            for note in evidence.notes:
                concerned[note].append(name)
        return [f"{name!r} could not be analysed: {reason}" for name, reason in self._failed.items()] + [
            note if len(names) == len(self) else f"For {listing(names, 5)}: {note}" for note, names in concerned.items()
        ]

    def to_frame(self) -> Frame:
        """A pandas frame with one row for each outcome and variable, with the columns of `Selection.to_frame`.

        `selected`, `qvalue` and `set` are at the error rate over all outcomes. `selected_in_outcome` and
        `qvalue_in_outcome` are those of the outcome's own `Selection`.
        """
        return make_frame(self._columns())

    def sets_frame(self) -> Frame:
        """A pandas frame with one row for each of `sets`: its `outcome`, and the columns of `Selection.sets_frame`."""
        rows = [(name, *each) for name, each in self._reported()]
        return make_frame({key: [row[k] for row in rows] for k, key in enumerate(["outcome", *ReportedSet._fields])})

    @property
    def _warning(self) -> str:
        return _warning(self._own)

    def _reported(self) -> list[tuple[Name, ReportedSet]]:
        return [(name, found) for name, each in self._overall.items() for found in each._reported()]

    def _columns(self) -> dict[str, np.ndarray]:
        parts: list[dict[str, Any]] = []
        for name, qvalues in zip(self, pooled_qvalues([*self.values()], self._rule), strict=True):
            own, overall = self._own[name], self._overall[name]
            part = {"outcome": [name] * len(own.mask), "name": own.names, **overall._columns(), **overall._context()}
            part.pop("upper_bound", None)  # it holds for one outcome
            part |= {"qvalue": shown_qvalues(qvalues, overall), "tested": own._run.tested}
            part |= {"selected_in_outcome": own.mask, "qvalue_in_outcome": own._qvalues}
            parts.append(part | own._positions())
        keys = dict.fromkeys(key for part in parts for key in part)
        return {key: np.concatenate([_column(part, key) for part in parts]) for key in keys}


def _column(part: Mapping[str, Any], key: str) -> np.ndarray:
    """Lists become objects, as NumPy would turn positions among names into text."""
    values = part.get(key, np.full(len(part["name"]), np.nan))
    return np.array(values, dtype=float if key == "position" else object) if isinstance(values, list) else values


def _warning(own: Mapping[Name, SelectionData]) -> str:
    """Empty where the error rate is promised."""
    doubted = [name for name, each in own.items() if each._run.doubts]
    sentence = f"The error rate is not promised, because it is not for {listing(doubted, 5)}; the notes say why."
    return sentence * bool(doubted)
