"""The records of pairs that act together, and which of them an error rate reports. docs/methods.md has the method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from paribus._inference.bounds import one_sided_level
from paribus._inference.rule import Rule
from paribus._types import Name

LOOSEST = 0.25
"""Half of a false discovery rate that hardly anyone would accept. No pair is looked at beyond it."""


class Sides(NamedTuple):
    """The claim that one of `one` acts together with one of `other`."""

    one: tuple[Name, ...]
    other: tuple[Name, ...]
    pvalue: float
    """That pairs outside these would do as well."""


class Contrast(NamedTuple):
    """The effect of `name` at one value of `given`, on the scale of the link."""

    name: Name
    level: str
    reference: str
    given: Name
    at: str
    subject: str
    value: float
    low: float
    high: float


class Pair(NamedTuple):
    pvalue: float
    weight: float
    """Its part of the error rate. Those of all possible pairs add up to at most 1."""
    sides: tuple[Sides, ...]
    """Ever wider, from the two alone."""
    contrasts: tuple[Contrast, ...]


class Pairs(NamedTuple):
    found: tuple[Pair, ...]
    """Any other has a p-value of 1."""
    possible: int
    """The number of all pairs."""
    by_subgroup: tuple[Contrast, ...] = ()
    """With a treatment, which is then one side of every pair: its effect at some values of the leading variables."""


def reported(pairs: Pairs, rule: Rule) -> list[tuple[Pair, Sides]]:
    """The best first. Half of the level is spent on whether a pair is there, and half on which columns carry it.

    The first half goes by weighted Benjamini–Hochberg, or by weighted Bonferroni for a rule that bounds a chance.
    """
    level = one_sided_level(rule) / 2
    told = [(each, sides) for each in pairs.found if (sides := _narrowest(each.sides, level)) is not None]
    told.sort(key=lambda each: each[0].pvalue / each[0].weight)
    limits = np.arange(1, len(told) + 1) if rule.rate == "fdr" else np.ones(len(told))
    # This bounds Benjamini and Yekutieli's sum, which for a wide table would have billions of terms.
    limits = limits * level / (1 + np.log(max(pairs.possible, 1)) * (rule.correction == "by"))
    passing = np.flatnonzero(np.array([each.pvalue / each.weight for each, _ in told]) <= limits)
    return told[: passing.max(initial=-1) + 1]


def _narrowest(sides: Sequence[Sides], level: float) -> Sides | None:
    return next((each for each in sides if each.pvalue <= level), None)
