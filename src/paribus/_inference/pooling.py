"""One estimate from several blocks of rows: their likelihoods are added, and the sandwich is taken across them all.

A mean of the blocks' estimates would not do. Where a block has only a few events, its estimate is biased or infinite,
and a mean keeps that bias while its error shrinks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.special import chdtrc, stdtrit

from paribus._inference.estimate import Estimate
from paribus._inference.intervals import Sizes
from paribus._types import Bools, Floats

_ERRORS = np.array([-60.0, -6, -2, 0, 2, 6, 60])
_SHIFTS = np.array([-12.0, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 6, 12])
"""A likelihood is tabulated so many errors from its peak, and where the slope shifts the index by so much."""

_FEW_EVENTS = 0.2  # an error, on the scale of the link; with less, about 25 events or more make a likelihood quadratic
_LEAST_LEFT = 0.01  # of the information, where the cells all but fix a variable
_POINTS = 2001  # of each of the two scans for the pooled peak and its limits


class Profile(NamedTuple):
    """One block's deviance, as a function of one slope."""

    places: Floats
    deviance: Floats
    gradient: Floats
    information: float
    """At the peak."""
    variance: float
    """Of the score, by the sandwich. It equals the information where the model's own variance is right."""
    freedom: float

    @classmethod
    def of(cls, estimate: Estimate, unit: float, variance: float) -> "Profile":
        """`estimate` is of one value of one feature. A coordinate moves the slope by `unit`; `variance` is its own."""
        peak, path = estimate.coordinates[0, 0], estimate.paths[0, 0]
        reach = np.ptp(path) * (estimate.fit.expansion.chance is not None)
        ways = np.append(_ERRORS * max(np.sqrt(variance), 1), -peak)
        if reach > _FEW_EVENTS:
            ways = np.append(ways[np.abs(ways) * reach < _SHIFTS[-1]], _SHIFTS / reach - peak)
        ways = np.unique(ways)[:: int(np.sign(unit))]
        ways = ways[np.abs(np.diff(ways, prepend=np.inf)) > 1e-6 * np.abs(ways)]
        rise, stretch = np.array([estimate.deviance(way * path[None]) for way in ways])[:, :, 0].T
        gradient = stretch / np.where(ways == 0, 1, ways) / unit
        freedom = float(estimate.variance[1][0])
        return cls((peak + ways) * unit, rise, gradient, unit**-2, variance * unit**-2, freedom)

    def at(self, slopes: Floats) -> Floats:
        """Beyond its places it goes on straight, which a convex function never falls below."""
        within = slopes.clip(self.places[0], self.places[-1])
        curve = CubicHermiteSpline(self.places, self.deviance, self.gradient)
        return np.asarray(curve(within) + curve(within, 1) * (slopes - within))


class Pooled(NamedTuple):
    value: float
    """NaN if the likelihood has no peak."""
    error: float
    low: float
    high: float
    z: float
    """The signed root of the likelihood ratio against no effect."""

    @property
    def has_a_limit(self) -> bool:
        return bool(np.isfinite([self.low, self.high]).any())


def pool(profiles: Sequence[Profile], inflation: float, freedom: float) -> Pooled:
    """The blocks' own variances are multiplied by `inflation`."""
    information = sum(each.information for each in profiles)
    dispersion = inflation * sum(each.variance for each in profiles) / information
    margin = stdtrit(freedom, 0.975) ** 2

    def excess(slopes: Floats) -> Floats:
        return np.asarray(sum(each.at(slopes) for each in profiles) / dispersion)

    knots = np.unique(np.concatenate([each.places for each in profiles]))
    slopes = np.interp(np.linspace(0, len(knots) - 1, _POINTS), np.arange(len(knots)), knots)
    inside = np.flatnonzero((coarse := excess(slopes)) <= coarse.min() + margin)
    slopes = np.linspace(slopes[max(inside[0] - 1, 0)], slopes[min(inside[-1] + 1, _POINTS - 1)], _POINTS)
    best = int((fine := excess(slopes)).argmin())
    rise = fine - fine[best]
    low = float(np.interp(-margin, -rise[: best + 1], slopes[: best + 1], left=-np.inf))
    high = float(np.interp(margin, rise[best:], slopes[best:], right=np.inf))
    z = np.sign(slopes[best]) * np.sqrt(max(excess(np.zeros(1))[0] - fine[best], 0))
    value = float(slopes[best]) if np.isfinite(high - low) else np.nan
    return Pooled(value, float(np.sqrt(dispersion / information)), low, high, float(z))


def within_cells(profiles: Sequence[Profile], sums: Floats) -> tuple[list[Profile], float]:
    """The profiles if each cell had an intercept of its own, and the factor that this puts on the variance.

    `sums` are (3, cells): of the rows' information, of that times the instrument, and of their residuals.
    """
    whole, means = sum(each.information for each in profiles), sums[1] / (sums[0] + 1e-300)
    left = max(whole - means @ sums[1], whole * _LEAST_LEFT)
    return [each._replace(places=each.places - means @ sums[2] / left) for each in profiles], whole / left


class Totals:
    """Sums of scores within groups of rows that cut across the blocks: (groupings, groups)."""

    def __init__(self) -> None:
        self._sums: Floats | float = 0.0
        self._squares: Floats | float = 0.0

    def add(self, block: Floats) -> None:
        self._sums, self._squares = self._sums + block, self._squares + (block**2).sum(1)

    @property
    def groups(self) -> Floats:
        return np.asarray(np.count_nonzero(self._sums, axis=1).clip(2))

    @property
    def likeness(self) -> Floats:
        """For each grouping, the z-score of the products between different blocks' sums."""
        return np.asarray((self.inflation(np.inf) - 1) * np.sqrt(self.groups / 2))

    def inflation(self, variance: float) -> Floats:
        """Of the blocks' own `variance`. One that allows for the grouping already keeps its small-sample terms."""
        return np.asarray(np.square(self._sums).sum(1) / (np.minimum(self._squares, variance) + 1e-300))


def joint_pvalues(pvalues: Floats, are_independent: bool) -> Floats:
    """Of (blocks, features), with NaN where a block has none: by Fisher's rule where it holds, else Bonferroni's."""
    count, logs = (~np.isnan(pvalues)).sum(0).clip(1), np.log(np.nan_to_num(pvalues, nan=1).clip(1e-300))
    return chdtrc(2 * count, -2 * logs.sum(0)) if are_independent else (count * np.exp(logs.min(0))).clip(max=1)


def pooled_sizes(sizes: Floats, counted: Bools, inflation: Floats) -> Sizes:
    """From (blocks, fields of `Sizes`, features), of which each feature has been `counted` in some blocks.

    No block's estimate is negative, so near 0 each is too high by about its error there. That does not average out.
    """
    count = counted.sum(0).clip(1)
    estimate, error, root_error, _ = np.moveaxis(sizes, 1, 0)
    floor = ((error**2 - 4 * root_error**2 * estimate).clip(0) * counted).sum(0) / count
    estimate, variance = ((each * counted).sum(0) / count for each in (estimate, root_error**2))
    variance *= np.minimum(inflation / count, 1)
    return Sizes(estimate, np.sqrt(4 * variance * estimate + floor), np.sqrt(variance), floor / (4 * variance + 1e-300))
