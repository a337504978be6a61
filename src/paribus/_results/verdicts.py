"""Each variable as one that matters, is ruled out, or is undecided; and what would settle the last."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from paribus._inference.bounds import below, one_sided_level
from paribus._inference.rule import Rule
from paribus._results.base import Run
from paribus._types import Bools, Floats, Name

MATTERS, RULED_OUT, UNDECIDED = "matters", "ruled out", "undecided"
MORE_ROWS, FEWER_COPIES = "more rows", "fewer near copies"
ALL_BUT_FIXED = 0.99
"""Of a variable's variance. It would need a hundred times the rows, and whatever it does, it adds next to nothing."""

_POWER = 0.8


class Verdicts(NamedTuple):
    """Its fields are the columns of `verdicts` after the name."""

    verdict: np.ndarray
    upper_bound: Floats
    would_help: np.ndarray


def upper_bounds(run: Run, rule: Rule, shares: Floats, highs: Floats) -> Floats:
    """Where a model's estimate of the share is above the bound, it has seen an effect of another form. The high end
    of its own interval then takes the bound's place."""
    assert run.bounds is not None
    upper = run.bounds.upper(one_sided_level(rule))
    return np.where(run.tested, np.where(shares > upper, np.maximum(highs, shares), upper), np.nan)


def verdicts_of(
    run: Run, rule: Rule, mask: Bools, upper: Floats, margin: float, findings: Collection[tuple[Name, ...]]
) -> Verdicts:
    """Nothing is ruled out that shares a column with the `findings`, which are sets and the sides of pairs."""
    is_fixed, is_partnered = np.zeros((2, len(mask)), dtype=bool)
    for each in run.effects.accounts if run.effects else ():
        is_fixed[each.variable], is_partnered[each.variable] = each.explained > ALL_BUT_FIXED, bool(each.partner)
    is_out = np.zeros(len(mask), dtype=bool)
    if run.bounds is not None:
        is_open = _touching(run, findings) | is_fixed | is_partnered | ~(upper < margin)
        is_out[run.tested] = below(np.where(is_open, 1, run.bounds.pvalues(margin))[run.tested], rule)
    has_copies = is_fixed | _touching(run, [each for each in findings if each[1:]])
    has_copies |= _touching(run, [(name,) for k, name in enumerate(run.names) if mask[k] and run.members[k][1:]])
    verdict = np.where(mask, MATTERS, np.where(is_out, RULED_OUT, UNDECIDED)).astype(object)
    helps = np.where(has_copies, FEWER_COPIES, MORE_ROWS).astype(object)
    return Verdicts(verdict, upper, np.where(run.tested & (verdict == UNDECIDED), helps, ""))


def rows_to_rule_out(run: Run, rule: Rule, k: int, margin: float) -> float:
    """Four times in five, if variable k has no effect and half of all variables are ruled out with it."""
    assert run.bounds is not None
    offset, reach = run.bounds.offset[k], run.bounds.error[k] * (ndtri(_POWER) - ndtri(one_sided_level(rule) / 2))
    return float(int(run.settings["rows"] or 0) * ((np.sqrt(offset) + reach) ** 2 - offset) / margin)


def _touching(run: Run, groups: Iterable[tuple[Name, ...]]) -> Bools:
    members = dict(zip(run.names, run.members, strict=True))
    columns = {column for each in groups for name in each for column in members.get(name, (name,))}
    return np.array([not columns.isdisjoint(each) for each in run.members], dtype=bool)
