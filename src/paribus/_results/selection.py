"""The variables, and the sets of variables, chosen at some error rate."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from paribus._data.frames import Frame, make_frame
from paribus._errors import check_fraction
from paribus._inference.rule import DEFAULT_MARGIN, Rule
from paribus._results.base import Result
from paribus._results.effects import EffectTable, ReportedEffect, effect_columns
from paribus._results.pairs import PairEffect, ReportedPair, Side, pairs_of
from paribus._results.verdicts import RULED_OUT, Verdicts, upper_bounds, verdicts_of
from paribus._types import Bools, Floats, Name


class ReportedSet(NamedTuple):
    """Its fields are the columns of `sets_frame`. NaN marks a number that its basis does not give."""

    members: tuple[Name, ...]
    basis: str
    pvalue: float = np.nan
    probability: float = np.nan
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    share: float = np.nan
    plausibility: tuple[float, ...] = ()

    @property
    def within(self) -> Floats:
        """For each member, the chance that it matters if any of them does."""
        if len(self.members) == 1:
            return np.ones(1)
        chances = np.array(self.plausibility)
        # The chance of any is at most the sum of theirs.
        return np.minimum(chances / (min(self.probability, chances.sum()) + 1e-300), 1)


class Evidence(Protocol):
    """What a selection was made from: an `Importance` or a `Knockoffs`."""

    def _apply(self, rule: Rule) -> "SelectionData": ...

    def _columns(self) -> dict[str, Any]: ...

    def _qvalues(self, rule: Rule) -> Floats:
        """For the tested variables."""

    def _ranking(self) -> np.ndarray:
        """Positions in `names`, the strongest evidence first."""

    def _describe(self, selected: list[int], chosen: tuple[int, ...]) -> list[ReportedSet]:
        """These variables as sets of one, and then these candidate sets."""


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
    _chosen: tuple[int, ...] = ()
    """The candidate sets that are reported beside the selected variables."""

    @property
    def selected(self) -> list[Name]:
        """The selected names, in the order of `names`."""
        return [self._run.names[k] for k in np.flatnonzero(self.mask)]

    @property
    def sets(self) -> list[tuple[Name, ...]]:
        """Disjoint sets of names, each claiming that at least one of its members matters.

        The selected variables come first, each as a set of one. The rest are from the model of few effects, the surest
        first, and list their most plausible member first. The false discovery rate is over the whole list.
        """
        return [each.members for each in self._reported()]

    def sets_frame(self) -> Frame:
        """A pandas frame with one row for each of `sets`: what the claim rests on, its evidence and its effect size."""
        reported = self._reported()
        return make_frame({key: [getattr(each, key) for each in reported] for key in ReportedSet._fields})

    def effects_frame(self) -> Frame:
        """A pandas frame with one row for each slope or contrast, with all other columns held equal.

        `effect` is for one unit, and `step_effect` for a round `step` near the interquartile range, or for `level`
        against `reference`. Each has 95% limits. `scale` and `outcome` say what they measure.

        A selected variable whose slope could be none has, in its place, the contrast between the two places of its
        curve where the outcome is highest and lowest, or else no row.
        """
        rows = [] if self._effects is None else self._effects.reported(self._run.names)
        return make_frame({key: [row[k] for row in rows] for k, key in enumerate(ReportedEffect._fields)})

    @property
    def interactions(self) -> list[tuple[Side, Side]]:
        """The pairs that act together on the scale of the effects, the best first, at this selection's error rate.

        Each side is a name, or a tuple of names that cannot be told apart, of which at least one is in the pair. With
        a treatment, it is one side of every pair. Only `select` looks for pairs, so other results have none.
        """
        return [each.sides for each in self._pairs]

    def interactions_frame(self) -> Frame:
        """A pandas frame with one row for each effect in each of `interactions`, both ways round.

        `effect` is that of `name`, at `level` against `reference`, where `given` is `at` a low, middle or high value,
        or at a level. It has 95% limits.
        """
        rows = self._pair_effects()
        return make_frame({key: [row[k] for row in rows] for k, key in enumerate(PairEffect._fields)})

    def ruled_out(self, margin: float = DEFAULT_MARGIN) -> list[Name]:
        """The names shown to explain less than `margin` beyond the other columns, at this selection's error rate.

        `margin` is a share of the outcome's variation, or for other outcomes than a number, of its deviance. The claim
        covers a variable's line, smooth curves and levels, and not an effect that it has only together with others.
        No member of `sets` or `interactions` is ruled out. Only `select` gives bounds, so other results rule out none.
        """
        return [self._run.names[k] for k in np.flatnonzero(self._verdicts(margin).verdict == RULED_OUT)]

    def verdicts(self, margin: float = DEFAULT_MARGIN) -> Frame:
        """A pandas frame with each variable's `verdict` at this `margin`: "matters", "ruled out" or "undecided".

        `upper_bound` is the most of the variation that it could explain, as in `ruled_out`. For an undecided variable
        that was tested, `would_help` is "more rows" or "fewer near copies".
        """
        return make_frame({"name": self.names, **self._verdicts(margin)._asdict()})

    @cached_property
    def _pairs(self) -> list[ReportedPair]:
        sets = self._reported() if self._run.settings.get("treatment") else []
        return pairs_of(self._run, self._rule, [(each.members, each.pvalue) for each in sets])

    def _pair_effects(self) -> list[PairEffect]:
        if (table := self._effects) is None:
            return []
        return [
            PairEffect._make(
                [
                    *pair.sides,
                    pair.pvalue,
                    *each[:5],
                    table.effects.scale,
                    each.subject,
                    *table.on_scale(np.array(each[6:])).tolist(),
                ]
            )
            for pair in self._pairs
            for each in pair.contrasts
        ]

    @cached_property
    def _upper_bounds(self) -> Floats:
        if self._run.bounds is None:
            return np.full(len(self.mask), np.nan)
        source: Any = self._evidence
        return upper_bounds(self._run, self._rule, source.share, source._as_share(source.confidence_interval()[1]))

    @cached_property
    def _findings(self) -> list[tuple[Name, ...]]:
        """The sets, and the sides of the pairs."""
        sets = self.sets
        if self._rule.rate != "fdr" and self._run.bounds is not None:  # it reports no sets, but they are still there
            sets += self._evidence._apply(Rule.of()).sets
        return sets + [side for each in self._pairs for side in (each.one, each.other)]

    def _verdicts(self, margin: float) -> Verdicts:
        check_fraction("margin", margin)
        return verdicts_of(self._run, self._rule, self.mask, self._upper_bounds, margin, self._findings)

    @cached_property
    def _effects(self) -> EffectTable | None:
        effects = self._run.effects
        # A loose rate can select a variable by a slope that is not quite clear, and that slope is then all there is.
        found = self.mask if self.pvalue is None else self.mask & (self.pvalue < 0.05)
        return None if effects is None else EffectTable(effects, np.flatnonzero(found).tolist())

    def _reported(self) -> list[ReportedSet]:
        order = self._evidence._ranking()
        return self._evidence._describe(order[self.mask[order]].tolist(), self._chosen)

    def _columns(self) -> dict[str, Any]:
        frequency = {} if self.frequency is None else {"frequency": self.frequency}
        added = {"qvalue": self._qvalues, **effect_columns(self._effects, self.mask)}
        return {"selected": self.mask, **self._evidence._columns(), **frequency, **added}

    def _context(self) -> dict[str, Floats]:
        if not (context := super()._context()) or getattr(self._evidence, "_candidates", None) is None:
            return context
        numbers, chances = np.full((2, len(self.mask)), np.nan)
        positions = {name: k for k, name in enumerate(self._run.names)}
        for number, each in enumerate(self._reported(), 1):
            members = [positions[name] for name in each.members]
            numbers[members], chances[members] = number, each.within
        bounds = {} if self._run.bounds is None else {"upper_bound": self._upper_bounds}
        return context | {"set": numbers, "probability_in_set": chances} | bounds

    @cached_property
    def _qvalues(self) -> Floats:
        qvalues = np.ones(len(self.mask))
        if self._rule.rate != "fdp":
            qvalues[self._run.tested] = self._evidence._qvalues(self._rule)
        return shown_qvalues(qvalues, self)


def shown_qvalues(qvalues: Floats, selection: SelectionData) -> Floats:
    """At most the level just where selected. A group that gave way to a part of it has none, nor has any under fdp."""
    level = selection._rule.level
    qvalues = np.where(selection._run.tested & (selection._rule.rate == "fdp"), np.nan, qvalues)
    # The minimum undoes rounding.
    return np.where(selection.mask, np.minimum(qvalues, level), np.where(qvalues <= level, np.nan, qvalues))
