"""The candidate sets of a run, and which of them are reported at an error rate."""

from dataclasses import dataclass, replace

import numpy as np

from paribus._inference.rule import Rule
from paribus._inference.sets import choose_sets
from paribus._results.base import Frozen, Run
from paribus._types import Bools, Floats

FEW_EFFECTS = "model of few effects"

_PROMISE = (
    "Each set holds at least one variable that matters, except for an expected share of {level:g} of the sets. "
    "Beyond the selected variables, this also assumes that the outcome depends on a modest number of columns, by "
    "lines, curves and products of two; it is simulated, not proved."
)


@dataclass(frozen=True, eq=False)
class SetCandidates(Frozen):
    members: tuple[tuple[int, ...], ...]
    """Positions in `names`, the most plausible first. Candidates overlap."""
    doubt: Floats
    """The chance that no member matters."""
    estimate: Floats
    low: Floats
    high: Floats
    """What each explains beside the other effects found, with a 95% interval."""
    plausibility: Floats
    """For each of `names`, the chance that it has an effect."""

    def chosen(self, run: Run, mask: Bools, rule: Rule) -> tuple[int, ...]:
        """Those reported beside the selected variables, the surest first.

        They spend only their own share of the error rate, as the selected variables may have used all of theirs.
        """
        if rule.rate != "fdr":
            return ()
        chosen = choose_sets(self.members, self._doubt_beside(run, mask), rule.level)
        return tuple(sorted(chosen, key=lambda k: (self.doubt[k].round(2), len(self.members[k]), self.doubt[k], k)))

    def promise(self, rule: Rule) -> str:
        if rule.rate != "fdr":
            return "Sets of several variables are given only at a false discovery rate."
        return _PROMISE.format(level=rule.level)

    def closest(self) -> int | None:
        """The candidate that would be reported first, as the error rate is raised."""
        places = np.flatnonzero(self.doubt < 1).tolist()
        return min(places, key=lambda k: (self.doubt[k].round(2), len(self.members[k])), default=None)

    def of_several(self) -> "SetCandidates":
        """For a run that then tests each variable on many more rows. One that it leaves was here by chance."""
        kept = np.flatnonzero([len(each) > 1 for each in self.members])
        sizes = {name: getattr(self, name)[kept] for name in ("doubt", "estimate", "low", "high")}
        return replace(self, members=tuple(self.members[k] for k in kept), **sizes)

    def _doubt_beside(self, run: Run, mask: Bools) -> Floats:
        taken = {column for k in np.flatnonzero(mask) for column in run.members[k]}
        is_free = np.array([taken.isdisjoint(columns) for columns in run.members])
        return np.where([is_free[list(members)].all() for members in self.members], self.doubt, 1.0)
