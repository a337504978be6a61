"""Selecting by p-values.

Hypotheses may nest, as a group and its parts do. Only the innermost rejected ones are then reported, so each rule
takes `inner`: for each hypothesis, the smallest p-value strictly inside it, or infinity.
"""

from collections.abc import Collection, Hashable, Sequence

import numpy as np

from paribus._types import Bools, Floats


def inner_pvalues(pvalues: Floats, members: Sequence[Collection[Hashable]]) -> Floats:
    """`members` are sets that are either disjoint or nested."""
    inner = np.full(len(pvalues), np.inf)
    smallest: dict[Hashable, float] = {}
    for k in sorted(range(len(members)), key=lambda k: len(members[k])):
        inner[k] = min((smallest.get(member, np.inf) for member in members[k]), default=np.inf)
        smallest.update(dict.fromkeys(members[k], min(inner[k], pvalues[k])))
    return inner


def false_discovery_rate(pvalues: Floats, inner: Floats, level: float, any_dependence: bool = False) -> Bools:
    """Benjamini–Hochberg, or with `any_dependence` Benjamini–Yekutieli, counting only what is reported.

    Where hypotheses nest this is Focused BH with the outer-nodes filter.
    """
    count = len(pvalues)
    penalty = dependence_penalty(count) if any_dependence else 1
    passing = pvalues * count * penalty <= level * _reported(pvalues, inner)
    return _innermost(pvalues, inner, pvalues[passing].max(initial=-1))


def benjamini_hochberg(pvalues: Floats, level: float) -> Bools:
    """For hypotheses that do not nest."""
    return false_discovery_rate(pvalues, np.full(len(pvalues), np.inf), level)


def false_discovery_qvalues(pvalues: Floats, inner: Floats, any_dependence: bool = False) -> Floats:
    """The least level at which `false_discovery_rate` takes each p-value."""
    levels = pvalues * len(pvalues) * (dependence_penalty(len(pvalues)) if any_dependence else 1)
    order, qvalues = np.argsort(-pvalues), np.empty(len(pvalues))
    qvalues[order] = np.minimum.accumulate((levels / _reported(pvalues, inner).clip(1))[order])
    return qvalues.clip(max=1)


def family_wise_qvalues(pvalues: Floats) -> Floats:
    """Holm's adjusted p-values."""
    order, qvalues = np.argsort(pvalues), np.empty(len(pvalues))
    qvalues[order] = np.maximum.accumulate(pvalues[order] * np.arange(len(pvalues), 0, -1))
    return qvalues.clip(max=1)


def dependence_penalty(count: int) -> float:
    """What Benjamini–Yekutieli divides the level by."""
    return float((1 / np.arange(1, count + 1)).sum())


def family_wise(pvalues: Floats, inner: Floats, level: float) -> Bools:
    """Holm."""
    ordered = np.sort(pvalues)
    passing = np.logical_and.accumulate(ordered * np.arange(len(pvalues), 0, -1) <= level)
    return _innermost(pvalues, inner, ordered[passing].max(initial=-1))


def false_discovery_proportion(pvalues: Floats, inner: Floats, proportion: float, confidence: float) -> Bools:
    """The longest list whose Simes post hoc bound on false discoveries is at most `proportion` of it."""
    ranks = np.arange(1, len(pvalues) + 1)
    steps = (1 - confidence) * ranks / len(pvalues)

    def surely_true(chosen: Floats) -> int:
        return int(np.max(np.searchsorted(np.sort(chosen), steps, side="right") - ranks + 1, initial=0))

    within_reach = _reported(pvalues, inner) * (1 - proportion) <= surely_true(pvalues) + 1e-9
    for threshold in np.unique(pvalues[within_reach])[::-1]:
        mask = _innermost(pvalues, inner, threshold)
        if mask.sum() - surely_true(pvalues[mask]) <= proportion * mask.sum() + 1e-9:
            return mask
    return np.zeros(len(pvalues), dtype=bool)


def _innermost(pvalues: Floats, inner: Floats, threshold: float) -> Bools:
    return (pvalues <= threshold) & (inner > threshold)


def _reported(pvalues: Floats, inner: Floats) -> np.ndarray:
    """How many would be reported with each p-value as the threshold."""
    entered = np.searchsorted(np.sort(pvalues), pvalues, side="right")
    return entered - np.searchsorted(np.sort(np.maximum(pvalues, inner)), pvalues, side="right")
