"""A pair's p-value by the core's estimate and variance, and the sets of columns that could carry it."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri

from paribus._inference.joint import Joint
from paribus._inference.pairs import LOOSEST
from paribus._methods.pairs.factors import Candidate
from paribus._methods.pairs.model import PairModel
from paribus._methods.pairs.stand_ins import MOST_NEAR, Rival, StandIns
from paribus._types import Floats

_SETTLED = 1e-4  # a p-value at which any usual error rate names the columns


class Tested(NamedTuple):
    pvalue: float
    subject: int
    """The one on which the pair shows most."""
    sides: list[tuple[list[int], list[int], float]]
    """As in `Sides`, with columns for names."""


def tested(model: PairModel, pair: Candidate, grains: dict[int, float], loosest: float) -> Tested | None:
    """None if its p-value is over the `loosest`. Its `grains`, with their weights, and the outcome's subjects are
    combined by Bonferroni's rule."""
    if not model.can_test(pair):
        return None
    places, pvalue_of = model.places[pair], partial(_pvalue, model.widening(pair))
    estimate = model.estimator(model.apart(pair, places), places)
    joints = {k: estimate(model.factors.tested(pair, k)).by_subject() for k in grains if k <= pair.grain}

    def worth(grain: int, subject: int) -> tuple[float, float]:
        joint = joints[grain][subject]
        return pvalue_of(joint) * len(joints[0]) / grains[grain], -float(joint.views[0][0].fall[0])

    (pvalue, _), grain, subject = min((worth(k, s), k, s) for k in joints for s in range(len(joints[k])))
    if pvalue > loosest:
        return None
    stand_ins = StandIns(model, pair._replace(grain=grain), joints[grain][subject].views[0][0])

    def beside(rivals: Floats) -> Joint:
        again = model.estimator(model.apart(pair, places, rivals), places)(model.factors.tested(pair, grain))
        return again.by_subject()[subject]

    def against(rivals: list[Rival]) -> float:
        """A single product has shown its sign by now, so only that side counts."""
        again = beside(np.vstack([stand_ins.held, stand_ins.terms(rivals)]))
        if again.values.size > 1:
            return pvalue_of(again)
        return pvalue_of(again) / 2 if (again.values * joints[grain][subject].values).item() > 0 else 1.0

    if len(stand_ins.held):
        pvalue = max(pvalue, pvalue_of(beside(stand_ins.held)) * len(joints[0]) / grains[grain])
    if pvalue > loosest:
        return None
    sides = []
    for one, other, outside in _widening(pair, stand_ins):
        doubt = 0.0
        if outside:
            rivals, left = stand_ins.strongest(outside)
            doubt = 1.0 if chdtrc(1, left) / 2 > LOOSEST else against(rivals)
            doubt = min(doubt * max(stand_ins.close_calls(outside), 1), 1.0)
        sides.append((one, other, doubt))
        if doubt <= _SETTLED:
            break
    return Tested(pvalue, subject, sides)


def _widening(pair: Candidate, stand_ins: StandIns) -> Iterator[tuple[list[int], list[int], list[Rival]]]:
    """Two sides, and the rivals outside them. The strongest of those joins next.

    It ends where the sides would meet, or one would take in the last column that was looked at, past which lie more.
    """
    one, other = [pair.one], [pair.other]
    while {*one}.isdisjoint(other) and max(len(one), len(other)) <= MOST_NEAR:
        inside = {frozenset((a, b)) for a in one for b in other}
        yield one, other, (outside := [each for each in stand_ins.rivals if frozenset(each) not in inside])
        if not outside:
            return
        first, second = stand_ins.strongest(outside)[0][0]
        one, other = list(dict.fromkeys([*one, first])), list(dict.fromkeys([*other, second]))


def _pvalue(widening: float, joint: Joint) -> float:
    pvalue, size = float(np.nan_to_num(joint.pvalue[0], nan=1.0)), max(joint.views[0][0].rank[0], 1)
    return pvalue if widening == 1 else float(chdtrc(size, chdtri(size, max(pvalue, 1e-300)) / widening**2))
