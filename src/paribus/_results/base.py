"""What every result holds."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from paribus._data.frames import Frame, make_frame
from paribus._data.positions import Position
from paribus._inference.accounts import Effects
from paribus._inference.bounds import Bounds
from paribus._inference.pairs import Pairs
from paribus._results.effects import EffectTable
from paribus._types import Bools, Floats, Ints, Name, Setting


class Frozen:
    """For frozen dataclasses: their arrays become read-only copies."""

    def __post_init__(self) -> None:
        for field in fields(self):  # type: ignore[arg-type]
            if isinstance(value := getattr(self, field.name), np.ndarray):
                copy = value.copy()
                copy.flags.writeable = False
                object.__setattr__(self, field.name, copy)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickling and deep copying make arrays writeable again."""
        vars(self).update(state)
        self.__post_init__()


@dataclass(frozen=True, eq=False)
class Traces(Frozen):
    """A small sample of the scores per row, kept for the diagnostic plots."""

    features: Ints
    """Positions in `names`."""
    rows: Ints
    """Positions among the user's rows."""
    loss: Floats
    """(rows,)"""
    perturbed_loss: Floats
    """(features, rows), the mean over draws."""
    prediction_difference: Floats
    """(features, rows): the original prediction minus that at one draw."""
    mean_loss: float
    mean_perturbed_loss: Floats
    """(features,), over all test rows."""


class ArmContrast(NamedTuple):
    """The average effect of a treatment. Its fields are the columns of `treatment_frame`."""

    treated: str
    control: str
    measure: str
    effect: float
    low: float
    high: float
    pvalue: float
    overlap: float


@dataclass(frozen=True, eq=False)
class Run(Frozen):
    """The facts of one run, whatever the procedure."""

    names: tuple[Name, ...]
    members: tuple[tuple[Name, ...], ...]
    tested: Bools
    """False for columns that were left out or only adjusted for. They do not count as tests."""
    similarity: Floats | None
    """For groups found automatically, the correlation at which each formed; 1 for a single column."""
    notes: tuple[str, ...]
    seed: int
    settings: Mapping[str, Setting]
    versions: Mapping[str, str]
    score: float | None
    assumptions: str
    """Sentences on when the error rates hold."""
    traces: Traces | None = None
    doubts: tuple[str, ...] = ()
    """Why the error rate is not promised, each to follow "because"."""
    missingness: tuple[tuple[Name, float], ...] = ()
    """The columns whose being missing predicts the outcome, with p-values adjusted for their number."""
    contrasts: tuple[ArmContrast, ...] = ()
    effects: Effects | None = None
    adjusted: tuple[Name, ...] = ()
    """The columns that were held equal, but are in no variable."""
    pairs: Pairs | None = None
    bounds: Bounds | None = None
    """Both only from `select`."""
    positions: tuple[Position | None, ...] = ()
    """One for each of `names`, or none at all."""

    @cached_property
    def forms(self) -> dict[int, tuple[Name, ...]]:
        """For each variable that has them, the other columns that are the same measurement."""
        return {each.variable: each.forms for each in (self.effects.accounts if self.effects else ()) if each.forms}

    @cached_property
    def form_of(self) -> dict[Name, int]:
        """For each such column, the variable that it was tested as: the smallest, where groups nest."""
        largest_first = sorted(self.forms, key=lambda k: -len(self.members[k]))
        return {name: k for k in largest_first for name in self.forms[k]}

    def measurements(self, k: int) -> tuple[Name, ...]:
        """The columns of a variable, without their other forms. Only a group has several."""
        return tuple(name for name in self.members[k] if name not in self.form_of) or self.members[k]

    @property
    def warning(self) -> str:
        """Empty where the error rate is promised."""
        return f"The error rate is not promised, because {'; and because '.join(self.doubts)}." if self.doubts else ""

    def guarantee(self, claim: str) -> str:
        """The `claim` for a rule, which doubts take back."""
        return f"{self.warning} Otherwise: {claim}" if self.doubts else claim


@dataclass(frozen=True, eq=False, repr=False)
class Result(Frozen, ABC):
    _run: Run

    @cached_property
    def _effects(self) -> EffectTable | None:
        return None if self._run.effects is None else EffectTable(self._run.effects)

    @property
    def names(self) -> list[Name]:
        """The variables: column names, positions for an array, or group names. Every array follows this order."""
        return list(self._run.names)

    @property
    def members(self) -> dict[Name, list[Name]]:
        """The columns of each variable."""
        return {name: list(columns) for name, columns in zip(self._run.names, self._run.members, strict=True)}

    @property
    def notes(self) -> list[str]:
        """What you should know about the data and the run, in plain sentences."""
        return list(self._run.notes)

    @property
    def missingness(self) -> dict[Name, float]:
        """The columns whose being missing predicts the outcome, with p-values that allow for their number.

        This is a finding about the gaps, and says nothing of whether the column's values matter.
        """
        return dict(self._run.missingness)

    @property
    def seed(self) -> int:
        """Pass this as `rng` to repeat the run."""
        return self._run.seed

    @property
    def settings(self) -> dict[str, Setting]:
        """What was run, with every automatic choice resolved."""
        return dict(self._run.settings)

    @property
    def score(self) -> float | None:
        """The model's held-out R²; for classes, the same share of the Brier score. None where none was held out."""
        return self._run.score

    def treatment_frame(self) -> Frame:
        """The average effect of `treatment` with its 95% interval, and the overlap of the arms from 0 to 1.

        A pandas frame with one row, or one for each of several classes. It is empty without a treatment.
        """
        return make_frame({key: [getattr(each, key) for each in self._run.contrasts] for key in ArmContrast._fields})

    def to_frame(self) -> Frame:
        """A pandas frame with one row for each variable, in the order of `names`.

        `pvalue` is given all other columns, and `marginal_pvalue` is that of a regression on the variable alone.
        """
        return make_frame({"name": self.names, **self._columns(), **self._context(), **self._positions()})

    def _positions(self) -> dict[str, list[Any]]:
        """As columns, of which a table without positions has none."""
        if not (positions := self._run.positions):
            return {}
        return {
            "chromosome": [each and each.chromosome for each in positions],
            "position": [each and round(each.position) for each in positions],
            "allele": [(each and each.allele) or None for each in positions],
        }

    def _context(self) -> dict[str, Floats]:
        """The last columns of `to_frame`, which no printed table shows. Results of formats 1 and 2 have none."""
        marginal = np.full(len(self._run.names), np.nan)
        for each in self._run.effects.accounts if self._run.effects else ():
            marginal[each.variable] = each.marginal_pvalue
        return {} if np.isnan(marginal).all() else {"marginal_pvalue": marginal}

    @abstractmethod
    def _columns(self) -> dict[str, Any]:
        """The columns of `to_frame` after the name."""
