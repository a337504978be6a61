"""Upper bounds on each variable's share of the deviance, and the variables that they rule out.

The fall in deviance from a variable's terms is |μ + ε|², and its share is |μ|² over the whole. The root of such a
square is about normal around √(|μ|² + offset), where the offset is the variance of ε in all directions but one.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from paribus._inference import multiplicity as rules
from paribus._inference.estimate import Estimate
from paribus._inference.joint import Joint
from paribus._inference.rule import Rule
from paribus._types import Bools, Floats


class Bounds(NamedTuple):
    """One value for each variable, as a share of the deviance. NaN where nothing can be ruled out."""

    root: Floats
    """Of the fall in deviance. It is at least that of the offset, so that luck alone rules nothing out."""
    offset: Floats
    error: Floats
    """Of the root, at a share of 0."""
    growth: Floats
    """Of the root's variance with the share, as the rows that carry an effect are a sample too."""
    freedom: Floats

    def pvalues(self, margin: float) -> Floats:
        """That the share is at least the `margin`."""
        distance = (self.root - np.sqrt(margin + self.offset)) / np.sqrt(self.error**2 + self.growth * margin + 1e-300)
        return np.nan_to_num(stdtr(self.freedom, distance), nan=1.0)

    def upper(self, level: float) -> Floats:
        """The margin at which the p-value is the `level`, up to 1. Each step takes the error at the last bound."""
        quantile, bound = stdtrit(self.freedom, 1 - min(level, 0.5)), np.ones(len(self.root))
        for _ in range(50):
            reach = quantile * np.sqrt(self.error**2 + self.growth * bound)
            bound = np.minimum((self.root + reach) ** 2 - self.offset, 1).clip(0)
        return bound

    def widened(self, factors: Floats) -> "Bounds":
        return self._replace(error=self.error * factors)


def one_sided_level(rule: Rule) -> float:
    return rule.level if rule.confidence is None else 1 - rule.confidence


def below(pvalues: Floats, rule: Rule) -> Bools:
    """Which of these hypotheses the rule rejects. None has a p-value above its `one_sided_level`."""
    inner = np.full(len(pvalues), np.inf)
    if rule.rate == "fwer":
        return rules.family_wise(pvalues, inner, rule.level)
    if rule.confidence is None:
        return rules.false_discovery_rate(pvalues, inner, rule.level, rule.correction == "by")
    return rules.false_discovery_proportion(pvalues, inner, rule.level, rule.confidence) & (
        pvalues <= 1 - rule.confidence
    )


def bounds_of(joint: Joint, deviance: float) -> Bounds:
    """For a batch of features, from the estimate of all their terms. Of several views, the one that allows most."""
    views = np.array([_in_view(joint, view) for view in joint.views])
    widest = (views[:, 0] + 2 * views[:, 2]).argmax(0)
    root, offset, error, growth, freedom = np.take_along_axis(views, widest[None, None], 0)[0]
    return Bounds(root / np.sqrt(deviance), offset / deviance, error / np.sqrt(deviance), growth, freedom)


def _in_view(joint: Joint, view: tuple[Estimate, ...]) -> Bounds:
    """In units of the deviance itself."""
    first, sampling = joint.views[0], joint.views[0][0].fit.sampling
    effects, falls, traces, variances, freedoms = map(np.array, zip(*map(_parts, first, view), strict=True))
    # Classes that share a reference share its rows, so their falls do not simply add up.
    is_plain = first[0].fit.expansion.is_in_units
    mixing = np.eye(len(view)) if is_plain else np.linalg.pinv(joint.correlation, 1e-6, hermitian=True)
    along = effects * np.sqrt(falls / ((effects**2).sum(2) + 1e-300))[:, :, None]
    fall, variance = np.einsum("sfn,st,tfn->f", along, mixing, along), variances.max(0)
    offset = (traces.sum(0) - variance).clip(0)
    parts = sampling.totals(
        sum(e**2 * each.information for e, each in zip(effects, first, strict=True)) * sampling.weights
    )
    growth = ((parts / (parts.sum(1, keepdims=True) + 1e-300)) ** 2).sum(1) / 4
    return Bounds(np.sqrt(np.maximum(fall, offset)), offset, np.sqrt(variance), growth, freedoms.min(0))


def _parts(first: Estimate, seen: Estimate) -> tuple[Floats, ...]:
    """The effect on the rows, the fall, the variance in all directions and along the effect, and its freedom. The
    estimate that is `seen` in another view is measured as the `first` one is."""
    coordinates, (covariance, freedom), fall = seen.coordinates, seen.variance, None
    if seen is not first:
        into = np.linalg.pinv(np.nan_to_num(first.to_values), 1e-8) @ np.nan_to_num(seen.to_values)
        coordinates, covariance = np.einsum("fde,fe->fd", into, coordinates), into @ covariance @ into.mT
        fall = (coordinates**2).sum(1)
    is_real = first.paths.any(2)
    squares, trace = (coordinates**2).sum(1) + 1e-300, np.einsum("fdd,fd->f", covariance, is_real)
    variance = np.maximum(
        np.einsum("fd,fde,fe->f", coordinates, covariance, coordinates) / squares, trace / first.rank.clip(1)
    )
    # The regression's other terms take their part of any effect, as they do of the noise.
    rows = int(np.count_nonzero(first.fit.information))
    taken = rows / max(rows - len(first.fit.slopes) + len(first.fit.own) - 1, 1)
    effect = np.einsum("fd,fdn->fn", coordinates, first.paths)
    return effect, (first.fall if fall is None else fall) * taken, trace * taken, variance * taken, freedom
