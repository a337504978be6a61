"""The one estimate of a variable, with its variance. Tests and intervals invert the same likelihood ratio.

On the scale of the link, the outcome is f(the other columns) + θ·z, where the instruments z are the variable's terms
less what the others predict of them. docs/methods.md has the method on one page.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import stdtrit

from paribus._inference.adjusted import SPANNED, Adjusted, whitening
from paribus._inference.sandwich import Scores, moderated, sandwich, tail
from paribus._regression.newton import Likelihood, maximise
from paribus._regression.products import product
from paribus._types import Floats

_FLAT = 1e-7  # of the information at the start; a ridge that only keeps the arithmetic finite under separation
_UNBOUNDED = 20.0  # a logarithm of a ratio; an estimate that can move so far at no cost has no limit on that side
_AT_A_BOUND = 0.5
"""Of the model's variance. Rows that all lie at a bound, such as costs of 0, show no noise. But a test needs the mean
of the variance on the way from there to no effect, and that is about half."""
_MOST_STEPS = 40  # a bound: a limit takes two or three


@dataclass(frozen=True)
class Estimate:
    """Of a batch of features, in coordinates whose information at the estimate is 1."""

    fit: Adjusted
    coordinates: Floats
    """(features, directions)"""
    to_values: Floats
    """(features, values, directions): from coordinates to the slopes, or to contrasts of them. NaN if undetermined."""
    paths: Floats
    """(features, directions, rows): how each row's index moves with each coordinate. 0 for a direction too many."""
    scores: Scores
    shift: Floats
    """(features, rows): of the index, from the fit to the estimate."""
    information: Floats
    dispersion: Floats
    spent: Floats
    """The degrees of freedom that the estimate takes beyond the fit."""

    @classmethod
    def of(cls, fit: Adjusted, instruments: Floats, fitted: Floats) -> Self:
        """`instruments` are (features, terms, rows), and `fitted` (features, rows) is their part of the fit."""
        expansion, weights, count = fit.expansion, fit.sampling.weights, instruments.shape[1]
        probes = fit.probes(instruments)
        whiten, lost = whitening(product(probes, instruments), fit.least_information)
        start, terms = np.einsum("fdt,ft->fd", whiten, np.einsum("ftn,fn->ft", probes, fitted)), whiten @ instruments
        gradient, paths = np.asarray(fit.scores(terms, expansion.residuals.sum(0)) @ weights), terms
        if fit.has_parts:  # the paths then take in what the intercepts' own moves would undo
            paths = _symmetric_root(product(terms * (weights * fit.information), terms)) @ terms

        def likelihood(step: Floats) -> Likelihood:
            cost, slope, curvature = expansion.along(np.einsum("fd,fdn->fn", step, paths))
            rise = gradient - np.einsum("fdn,fn->fd", paths, slope * weights)
            bend = product(paths * (curvature * weights)[:, None], paths)
            return Likelihood((gradient * step).sum(1) - cost @ weights, rise, bend)

        step = gradient if expansion.chance is None else maximise(likelihood, 0 * start, np.full(count, _FLAT))
        _, moved, information = expansion.along(shift := np.einsum("fd,fdn->fn", step, paths))
        bend = product(paths * (information * weights)[:, None], paths)
        again = _symmetric_root(bend + np.where(whiten.any(2), _FLAT, 1)[:, None] * np.eye(count))
        rows = again @ ((fit.scores(terms, fit.residuals) - paths * moved[:, None]) * weights)
        paths, spent = again @ paths, (whiten.any(2).sum(1) - len(fit.own)).clip(0)

        # The residuals allow for the leverage of the fit, in which these directions now replace the variable's own.
        new = fit.sampling.totals(np.einsum("fdn,fdn->fn", paths, paths) * information * weights)
        old = fit.sampling.totals((fit.own**2).sum(0) * fit.information * weights)
        leverage = ((new - old) / (1 - old).clip(0.1)).clip(0)
        if fit.sampling.clusters is not None:  # a cluster's total is drawn along one of them only
            leverage /= spent.clip(1)[:, None]
        dispersion = np.ones(len(start))
        if expansion.is_in_units:
            left = max(np.count_nonzero(fit.information) - len(fit.slopes) - 1, 2)
            dispersion = (fit.residuals - moved) ** 2 @ weights / (weights @ (fit.information * fit.noise))
            dispersion *= left / (left - spent).clip(1)
        to_values = np.where(lost[:, :, None], np.nan, whiten.mT @ again)
        coordinates = np.linalg.solve(again, (start + step)[..., None])[..., 0]
        # An outcome without noise leaves only rounding, which must not pass for an effect.
        coordinates *= np.linalg.norm(coordinates, axis=1, keepdims=True) > fit.rounding
        scores = Scores(rows, leverage[:, None], fit.sampling)
        return cls(fit, coordinates, to_values, paths, scores, shift, information, dispersion + 1e-300, spent)

    @property
    def values(self) -> Floats:
        return np.einsum("fvd,fd->fv", self.to_values, self.coordinates)

    def contrasts(self, weights: Floats, influence: Floats | None = None) -> Self:
        """Of (contrasts, values). If the `weights` are estimates too, `influence` is each row's part in their error."""
        to_values = weights @ np.nan_to_num(self.to_values)
        left, sizes, axes = np.linalg.svd(to_values, full_matrices=False)
        axes = axes * (is_real := sizes > SPANNED * sizes[:, :1])[:, :, None]
        rows = axes @ self.scores.rows
        if influence is not None:
            rows += (left * (is_real / sizes.clip(1e-300))[:, None]).mT @ influence
        is_lost = np.isnan(self.to_values[:, :, 0]) @ (weights == 1).T
        return replace(
            self,
            coordinates=np.einsum("fcd,fd->fc", axes, self.coordinates),
            to_values=np.where(is_lost[:, :, None], np.nan, left * sizes[:, None]),
            paths=axes @ self.paths,
            scores=self.scores._replace(rows=rows),
        )

    @cached_property
    def rank(self) -> Floats:
        return np.asarray(self.paths.any(2).sum(1), dtype=float)

    @cached_property
    def variance(self) -> tuple[Floats, Floats]:
        """Of the coordinates, and its degrees of freedom."""
        fit, sampling = self.fit, self.fit.sampling
        spread = self.paths * (sampling.weights * np.sqrt(self.information * fit.noise))[:, None]
        by_row = expected = product(spread, spread)
        shares, between = np.einsum("fdn,fdn->fn", spread, spread), 0 * self.rank
        if sampling.clusters is not None:
            totals = sampling.totals(spread)
            expected = (1 - fit.likeness) * by_row + fit.likeness * product(totals, totals)
            shares = (1 - fit.likeness) * sampling.totals(shares) + fit.likeness * (totals**2).sum(1)
            between = fit.likeness * (totals**2).sum((1, 2)) / (shares.sum(1) + 1e-300)
        # Satterthwaite's degrees of freedom: about the number of units that carry the estimate.
        shares *= (self.rank / (shares.sum(1) + 1e-300))[:, None]
        freedom = (self.rank * (self.rank + 1) / (2 * (shares**2).sum(1) + 1e-300) - 1).clip(1)
        seen, most = sandwich(self.scores), (fit.freedom - self.spent * (sampling.clusters is None)).clip(1)
        expected = expected * self.dispersion[:, None, None]
        if sampling.strata is not None:
            seen += _shortfall(by_row * self.dispersion[:, None, None], product(self.scores.rows, self.scores.rows))
            return seen + 1e-12 * expected + 1e-300 * np.eye(len(seen[0])), np.minimum(freedom, most)
        # Events vary at least as their chances say, however much a few of them agree.
        least = _AT_A_BOUND if fit.expansion.is_in_units else 1.0
        covariance, freedom = moderated(seen, expected, freedom, self.rank, least)
        # The part that is `between` clusters rests on the levels that the design leaves, as in Bell and McCaffrey.
        left = np.maximum(fit.levels_left - between * self.spent, 1) / (sampling.n_units - 1)
        most = (most / (1 + between**2 * (1 / left - 1))).clip(1)
        return covariance / (1 + between * (fit.overshoot - 1))[:, None, None], np.minimum(freedom, most)

    @property
    def covariance(self) -> Floats:
        """Of the values."""
        return np.asarray(self.to_values @ self.variance[0] @ self.to_values.mT)

    @property
    def effect(self) -> Floats:
        """(features, rows): on each row's index."""
        return np.asarray(np.einsum("fd,fdn->fn", self.coordinates, self.paths))

    @property
    def residuals(self) -> Floats:
        """(features, rows): at the estimate."""
        return np.asarray(self.fit.expansion.residuals.sum(0) - self._at_estimate[1])

    @property
    def fall(self) -> Floats:
        """Of the deviance, from no effect to the estimate."""
        return self.deviance(-self.effect)[0]

    @cached_property
    def standardised(self) -> Floats:
        """The coordinates over their errors, scaled so that their squares add up to the likelihood ratio statistic."""
        whitened = np.einsum("fde,fe->fd", _symmetric_root(self.variance[0]), self.coordinates)
        if self.fit.expansion.chance is not None:
            whitened *= np.sqrt(self.fall / ((self.coordinates**2).sum(1) + 1e-300))[:, None]
        return np.asarray(whitened)

    @property
    def pvalue(self) -> Floats:
        """That all values are 0."""
        return tail((self.standardised**2).sum(1), self.rank, self.variance[1])

    def limits(self) -> tuple[Floats, Floats]:
        """Of a single value: the furthest that `pvalue` would not reject at 5%."""
        covariance, freedom = self.variance
        margin, unit = stdtrit(freedom, 0.975) * np.sqrt(covariance[:, 0, 0]), self.to_values[:, 0, 0]
        ends = [self.coordinates[:, 0] + side * self._reach(side * self.paths[:, 0], margin) for side in (-1, 1)]
        return np.minimum(ends[0] * unit, ends[1] * unit), np.maximum(ends[0] * unit, ends[1] * unit)

    def _reach(self, path: Floats, margin: Floats) -> Floats:
        """How far along the path the deviance has risen by `margin`². It is convex, and about a power of the way."""
        if self.fit.expansion.chance is None:
            return margin
        furthest = _UNBOUNDED / (np.ptp(path, axis=1) + 1e-300)
        is_flat = furthest < margin / 2
        low, high, way = 0 * margin, np.where(is_flat, furthest * _UNBOUNDED, np.inf), np.minimum(margin, furthest)
        is_flat &= self.deviance(furthest[:, None] * path)[0] < _FLAT**0.25 if is_flat.any() else False
        for _ in range(_MOST_STEPS):
            rise, slope = self.deviance(way[:, None] * path)
            excess = np.log(rise.clip(1e-300) / margin**2) * (path.any(1) & ~is_flat)
            if (np.abs(excess) < 1e-3).all():
                break
            low, high = np.where(excess < 0, way, low), np.where(excess > 0, way, high)
            guess = way * np.exp((-excess * rise / slope.clip(1e-300)).clip(-2, 2))
            way = np.where((low <= guess) & (guess <= high), guess, (low + high) / 2)
        return np.where(is_flat, np.inf, way)

    def deviance(self, move: Floats) -> tuple[Floats, Floats]:
        """Its rise as the index moves from the estimate, and the slope of that as the move is stretched."""
        (cost, slope, _), weights = self.fit.expansion.along(self.shift + move), self.fit.sampling.weights
        before, tangent, _ = self._at_estimate
        return 2 * ((cost - before - move * tangent) @ weights).clip(0), 2 * ((slope - tangent) * move) @ weights

    @cached_property
    def _at_estimate(self) -> tuple[Floats, Floats, Floats]:
        return self.fit.expansion.along(self.shift)


def _shortfall(expected: Floats, seen: Floats) -> Floats:
    """Near separation, or among zeros, the residuals vanish, and the model must give their variance.

    This is all that is `expected` where nothing is `seen`, and nothing from half of it on, which chance seldom leaves.
    """
    sizes, axes = np.linalg.eigh(expected - seen / _AT_A_BOUND)
    return np.asarray((axes * sizes.clip(0)[:, None]) @ axes.mT)


def _symmetric_root(matrices: Floats) -> Floats:
    """Of the inverse. It turns no direction, so that those of several outcomes stay comparable."""
    sizes, axes = np.linalg.eigh(matrices)
    is_real = sizes > 1e-14 * sizes[:, -1:]
    return (axes * (is_real / np.sqrt(sizes.clip(1e-300)))[:, None]) @ axes.mT
