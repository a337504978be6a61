"""One error rate over the findings of many outcomes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paribus._inference.rule import Rule
from paribus._results.importance import ImportanceData
from paribus._results.rules import Tests, claim
from paribus._results.selection import SelectionData
from paribus._types import Bools, Floats

_OF_SETS = (
    "The sets from the model of few effects are chosen at a level of {level:.2g} within each outcome, so that an "
    "expected share of at most {overall:g} of them all holds no variable that matters. This assumes that each outcome "
    "depends on a modest number of columns, by lines, curves and products of two; it is simulated, not proved."
)
_NOT_COVERED = "Pairs, and variables that are ruled out, are not covered: they have their rate within one outcome."


def pooled(own: Sequence[SelectionData], rule: Rule) -> tuple[list[SelectionData], float]:
    """Each outcome's share of the findings, and the level at which its sets were chosen."""
    evidence = evidence_behind(own)
    masks = _spread(evidence, _tests(evidence).passing(rule), False)
    chosen, level = _sets(evidence, masks, rule)
    return [replace(each, mask=mask, _chosen=sets) for each, mask, sets in zip(own, masks, chosen, strict=True)], level


def pooled_qvalues(own: Sequence[SelectionData], rule: Rule) -> list[Floats]:
    evidence = evidence_behind(own)
    return _spread(evidence, _tests(evidence).qvalues(rule), 1.0)


def overall_claim(own: Sequence[SelectionData], rule: Rule, set_level: float) -> str:
    tests = f"all outcomes together, in {sum(int(each._run.tested.sum()) for each in own):,} tests"
    sets = _OF_SETS.format(level=set_level, overall=rule.level)
    if rule.rate != "fdr":
        sets = "Sets of several variables are given only at a false discovery rate."
    elif not set_level:
        sets = "No set from the model of few effects is sure enough for that rate over all outcomes."
    return " ".join([claim(rule, tests), *dict.fromkeys(each._run.assumptions for each in own), sets, _NOT_COVERED])


def evidence_behind(own: Sequence[SelectionData]) -> list[ImportanceData]:
    """Knockoffs have no p-values to pool."""
    return [each._evidence for each in own if isinstance(each._evidence, ImportanceData)]


def _tests(evidence: Sequence[ImportanceData]) -> Tests:
    return Tests(*map(np.concatenate, zip(*(each._tests for each in evidence), strict=True)))


def _spread(evidence: Sequence[ImportanceData], values: np.ndarray, untested: bool | float) -> list[np.ndarray]:
    """From one value for each test to one for each variable of each outcome."""
    tested = [each._run.tested for each in evidence]
    whole = np.full(sum(map(len, tested)), untested)
    whole[np.concatenate(tested)] = values
    return np.split(whole, np.cumsum([len(each) for each in tested])[:-1])


def _sets(evidence: Sequence[ImportanceData], masks: list[Bools], rule: Rule) -> tuple[list[tuple[int, ...]], float]:
    """At a level α, an outcome with R sets is allowed α · max(R, 1) false ones, since its own rate is that of
    V / max(R, 1). An outcome without sets thus spends as much as one with a single set, and α is lowered until

        α · Σ max(R, 1) ≤ q · Σ R.

    With at most one set for each outcome, this is the level of Benjamini and Bogomolov. The sets' probabilities cannot
    be pooled in its place, as their prior expects effects in every outcome.
    """
    level = rule.level
    while level:
        chosen = [
            () if each._candidates is None else each._candidates.chosen(each._run, mask, replace(rule, level=level))
            for each, mask in zip(evidence, masks, strict=True)
        ]
        counts = np.array([len(each) for each in chosen])
        if (affordable := rule.level * float(counts.sum() / counts.clip(1).sum())) >= level:
            return chosen, level
        level = affordable
    return [()] * len(evidence), 0.0
