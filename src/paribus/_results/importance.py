"""How much each variable matters, and the selections that follow from its p-values."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from paribus._errors import check_fraction
from paribus._inference import multiplicity as rules
from paribus._inference.intervals import Sizes, least_index
from paribus._inference.rule import Rule
from paribus._numbers import number, probability
from paribus._results.base import Result
from paribus._results.rules import Tests, claim, needs
from paribus._results.selection import ReportedSet, SelectionData
from paribus._results.sets import FEW_EFFECTS, SetCandidates
from paribus._types import Floats

_NESTED = (
    "The rate is over the final list of disjoint groups, a group being false when all its members are null. That the "
    "rule keeps it is proved for valid p-values{}; that these p-values are such is only simulated."
)
_PREDICTIVE = 0.05  # a held-out score that chance seldom reaches


@dataclass(frozen=True, eq=False, repr=False)
class ImportanceData(Result):
    estimate: Floats
    """In the units of the loss."""
    std_error: Floats
    pvalue: Floats
    """One-sided, for the null that the variable adds nothing; before any correction for the number of variables."""
    is_sobol: bool
    """Whether `estimate` is on the scale of the total Sobol index."""
    _outcome_loss: float
    _freedom: float
    _root_error: Floats | None = None
    _root_offset: Floats | None = None
    """As in `Sizes`."""
    _noise: float = 0.0
    """As in `least_index`. Format 1 has neither this nor the offset."""
    _candidates: SetCandidates | None = None
    """Only from `select`."""

    @property
    def estimand(self) -> str:
        """What the estimates and their intervals describe: the "population", or the fitted "model"."""
        settings = self._run.settings
        return str(settings.get("estimand", "population" if settings.get("effect") == "refitted" else "model"))

    @property
    def share(self) -> Floats:
        """`estimate` as a share of the outcome's variance; for another loss, of the loss of predicting the mean.

        At most 1. NaN where the estimate is no part of a whole: for "cpi" and "pfi", and for "half-cpi" as a formula.
        """
        return self._as_share(self.estimate)

    @property
    def _has_shares(self) -> bool:
        """A mean loss over draws has no bound. That of a mean prediction has the loss of the outcome's mean."""
        settings = self._run.settings
        is_unbounded = settings.get("method") == "half-cpi" and settings.get("effect") != "refitted"
        return settings.get("method") not in ("cpi", "pfi") and not is_unbounded and self._outcome_loss > 0

    def _as_share(self, sizes: ArrayLike) -> Floats:
        """Every view takes its shares from here. The whole is estimated too, so chance can put a size above it."""
        return np.minimum(np.asarray(sizes) / (self._outcome_loss if self._has_shares else np.nan), 1.0)

    @property
    def _selectable(self) -> Floats:
        """The p-values for the rules. One from a rough fit of the sampler can only clear its variable."""
        return np.where(self.pvalue < float(self._run.settings.get("rough_from") or 1), self.pvalue, 1.0)

    @property
    def _tests(self) -> Tests:
        pvalues = self._selectable[tested := np.flatnonzero(self._run.tested)]
        return Tests(pvalues, rules.inner_pvalues(pvalues, [self._run.members[k] for k in tested]))

    def confidence_interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The low and high ends for each variable on its own."""
        check_fraction("level", level)
        root = (
            np.zeros_like(self.estimate) if each is None else each for each in (self._root_error, self._root_offset)
        )
        low, high = Sizes(self.estimate, self.std_error, *root).interval(self._freedom, level)
        least = np.minimum(least_index(self.pvalue, self._noise, level), self.estimate)
        low = np.where(least > 0, np.maximum(low, least), low)
        if self._root_offset is not None:  # of a variable that was not tested, nothing is ruled out
            high = np.where(self._run.tested, high, self._outcome_loss * (1 if self.is_sobol else 2))
        return low, high

    def _apply(self, rule: Rule) -> SelectionData:
        run, mask = self._run, np.zeros(len(self._run.names), dtype=bool)
        mask[run.tested] = self._tests.passing(rule)
        sentences = [claim(rule, f"{run.tested.sum()} tests"), run.assumptions]
        if run.similarity is not None:
            sentences.append(_NESTED.format(needs(rule) and f" that are {needs(rule)}"))
        chosen: tuple[int, ...] = ()
        if self._candidates is not None:
            chosen = self._candidates.chosen(run, mask, rule)
            sentences.append(self._candidates.promise(rule))
        if not mask.any() and not chosen:
            run = replace(run, notes=(self._why_empty(rule), *run.notes))
        return SelectionData(run, self, rule, mask, run.guarantee(" ".join(sentences)), self.pvalue, _chosen=chosen)

    def _qvalues(self, rule: Rule) -> Floats:
        return self._tests.qvalues(rule)

    def _describe(self, selected: list[int], chosen: tuple[int, ...]) -> list[ReportedSet]:
        names, candidates = self._run.names, self._candidates
        basis = "test of the model's reliance" if self._run.settings.get("method") == "pfi" else "conditional test"
        sizes = np.array([self.estimate, *self.confidence_interval(), self.share]).T.tolist()
        found = [ReportedSet((names[k],), basis, float(self.pvalue[k]), np.nan, *sizes[k]) for k in selected]
        for k in chosen:
            assert candidates is not None
            members, estimate = list(candidates.members[k]), float(candidates.estimate[k])
            size = estimate, float(candidates.low[k]), float(candidates.high[k]), float(self._as_share(estimate))
            chances = 1 - float(candidates.doubt[k]), tuple(candidates.plausibility[members].tolist())
            found.append(
                ReportedSet(tuple(names[j] for j in members), FEW_EFFECTS, np.nan, chances[0], *size, chances[1])
            )
        return found

    def _why_empty(self, rule: Rule) -> str:
        best, count = self._by_evidence()[0], int(self._run.tested.sum())
        needed = rule.level if rule.confidence is None else 1 - rule.confidence
        if rule.correction == "by":
            needed /= rules.dependence_penalty(count)
        closest = f"the smallest p-value is {probability(self.pvalue[best])}, for {self._run.names[best]!r}"
        reading = "That is no proof that nothing matters"
        if (score := self._run.score or 0) >= _PREDICTIVE:
            reading = f"Yet together the columns do predict the outcome (held-out score {number(score)})"
        return (
            f"Nothing was selected: {closest if self.pvalue[best] < 1 else 'every p-value is 1'}, and "
            f"{number(needed / count)} was needed. {reading}; see explain(name), or paribus show --explain."
        )

    def _ranking(self) -> np.ndarray:
        """A Shapley share is not what the p-value tests, and is the figure that was asked for."""
        is_shared = self._run.settings.get("method") == "sage"
        return np.lexsort([-self.estimate, ~self._run.tested]) if is_shared else self._by_evidence()

    def _by_evidence(self) -> np.ndarray:
        return np.lexsort([-self.estimate, self.pvalue, ~self._run.tested])

    def _columns(self) -> dict[str, Any]:
        low, high = self.confidence_interval()
        numbers = {"estimate": self.estimate, "std_error": self.std_error, "low": low, "high": high}
        return {**numbers, "share": self.share, "pvalue": self.pvalue}
