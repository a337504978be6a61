"""The pairs that a selection reports."""

from collections.abc import Sequence
from typing import NamedTuple

from paribus._inference.pairs import Contrast, reported
from paribus._inference.rule import Rule
from paribus._results.base import Run
from paribus._types import Name

Side = Name | tuple[Name, ...]


class ReportedPair(NamedTuple):
    one: tuple[Name, ...]
    other: tuple[Name, ...]
    """Each has its likeliest member first."""
    pvalue: float
    """NaN for a treatment with a set from the model of few effects."""
    contrasts: tuple[Contrast, ...]

    @property
    def sides(self) -> tuple[Side, Side]:
        first, second = (each if each[1:] else each[0] for each in (self.one, self.other))
        return first, second

    def effects_of(self, name: Name | None = None) -> list[Contrast]:
        """Of the side that holds this name, if they were kept; otherwise of the first side that has any."""
        lead = next((side[0] for side in (self.one, self.other) if name in side), None)
        own = [each for each in self.contrasts if each.name == lead]
        return own or [each for each in self.contrasts if each.name == self.contrasts[0].name]


class PairEffect(NamedTuple):
    """Its fields are the columns of `interactions_frame`."""

    one: Side
    other: Side
    pvalue: float
    name: Name
    level: str
    reference: str
    given: Name
    at: str
    scale: str
    outcome: str
    effect: float
    low: float
    high: float


def pairs_of(run: Run, rule: Rule, sets: Sequence[tuple[tuple[Name, ...], float]]) -> list[ReportedPair]:
    """With a treatment, the `sets` and their p-values are those of what changes its effect, and so are its pairs."""
    if run.pairs is None:
        return []
    if treatment := run.settings.get("treatment"):
        told = run.pairs.by_subgroup
        return [
            ReportedPair((str(treatment),), members, pvalue, tuple(each for each in told if each.given == members[0]))
            for members, pvalue in sets
        ]
    places = {name: k for k, name in enumerate(run.names)}
    found = []
    for each, sides in reported(run.pairs, rule):
        one, other = sorted([sides.one, sides.other], key=lambda side: places[side[0]])
        found.append(ReportedPair(one, other, each.pvalue, each.contrasts))
    return found
