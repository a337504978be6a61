"""The likelihood of who is a case in each matched set, given how many are: conditional logistic regression."""

import numpy as np
from scipy.special import expit

from paribus._data.matching import is_compared
from paribus._regression.newton import Likelihood, Standardised, beside_intercepts, maximise
from paribus._types import Bools, Floats, Ints

_HALVINGS = 16  # of the range of a set's intercept, which needs to be only roughly right
_REFINEMENTS = 3  # of the rows' information; a fourth moves a standard error by far less than a percent


class MatchedSets:
    """Arrays have all rows on their last axis. Rows of weight 0 count for nothing, nor do sets left without a contrast.

    The other rows of a set share one weight.
    """

    def __init__(self, cases: Bools, sets: Ints, weights: Floats) -> None:
        self._cases, self._weights, rows = cases, weights, np.flatnonzero(is_compared(cases, sets, weights > 0))
        self._rows = rows[np.argsort(sets[rows], kind="stable")]
        _, self._starts, self._set, self._sizes = np.unique(sets[self._rows], True, True, True)
        self._counts = self._sums(1.0 * cases[self._rows])

    def slopes(self, design: Floats) -> Floats:
        """`design` is (terms, rows), and centred within the sets."""
        if not len(self._rows) or not len(design):
            return np.zeros(len(design))
        standard = Standardised.of(design, self._weights)
        terms, weights, cases = standard.terms[:, self._rows], self._weights[self._rows], self._cases[self._rows]

        def likelihood(slopes: Floats) -> Likelihood:
            log_total, chances, information = self._moments(index := slopes @ terms)
            centred = self._centred(terms, information)
            value = float(weights @ (cases * index) - weights[self._starts] @ log_total)
            return Likelihood(value, terms @ (weights * (cases - chances)), centred * weights * information @ centred.T)

        return maximise(likelihood, np.zeros(len(terms)), beside_intercepts(0, len(terms))) / standard.spread

    def residuals(self, index: Floats) -> tuple[Floats, Floats]:
        """And each row's information, as if its set had an intercept of its own."""
        _, chances, information = self._moments(index[self._rows])
        return self._spread(self._cases[self._rows] - chances), self._spread(information)

    def along(self, index: Floats, shift: Floats) -> tuple[Floats, Floats, Floats]:
        """As in `Expansion`. The rows of a set share its cost."""
        index, shift = index[self._rows], shift[..., self._rows]
        (before, chances, _), (after, moved, information) = self._moments(index), self._moments(index + shift)
        cost = (after - before - self._sums(chances * shift)) / self._sizes
        # The set's intercept takes up the part of the shift that its rows now have in common.
        own, whole = (self._sums(information * each**2) + 1e-300 for each in (self._centred(shift, information), shift))
        information *= (own / whole)[..., self._set]
        return self._spread(cost[..., self._set]), self._spread(moved - chances), self._spread(information)

    def _moments(self, index: Floats) -> tuple[Floats, Floats, Floats]:
        """The logarithm of each set's odds, summed over all choices of its cases; each row's chance; its information.

        The last is the w for which diag(w) − ww′/Σw has the rows' variances on its diagonal (Hájek). That is their
        whole covariance if a set has one case or one control, and otherwise close to it.
        """
        highest = np.maximum.reduceat(index, self._starts, -1)
        if (self._counts == 1).all():
            total = self._sums(odds := np.exp(index - highest[..., self._set]))
            odds /= total[..., self._set]
            return highest + np.log(total), odds, odds.copy()
        log_total, chances = self._of_several(index, highest)
        information = np.where((2 * self._counts <= self._sizes)[self._set], chances, 1 - chances)
        for _ in range(_REFINEMENTS):
            shares = information / (self._sums(information)[..., self._set] + 1e-300)
            information = chances * (1 - chances) / (1 - shares).clip(1e-9)
        return log_total, chances, information

    def _of_several(self, index: Floats, highest: Floats) -> tuple[Floats, Floats]:
        """By Fourier's inversion of the number of cases among independent rows.

        Any intercept cancels. One that makes the set's own number a likely one keeps rounding errors out.
        """
        low = -highest - np.log(self._sizes)
        high = np.log(self._sizes) - np.minimum.reduceat(index, self._starts, -1)
        for _ in range(_HALVINGS):
            alone = expit(tilted := index + (intercept := (low + high) / 2)[..., self._set])
            is_high = self._sums(alone) > self._counts
            low, high = np.where(is_high, low, intercept), np.where(is_high, intercept, high)
        # Only numbers eight standard deviations away can pass for it. An odd count keeps each factor from 0.
        nodes = int(min(size := self._sizes.max(), 4 * np.sqrt(size)) + 1) | 1
        total, chances = np.ones_like(intercept), alone.copy()
        for angle in 2 * np.pi * np.arange(1, nodes // 2 + 1) / nodes:
            factors = 1 - alone + (own := alone * np.exp(1j * angle))
            wave = 2 * np.multiply.reduceat(factors, self._starts, -1) * np.exp(-1j * angle * self._counts)
            total += wave.real
            chances += (wave[..., self._set] * own / factors).real
        log_total = np.log(total / nodes) - self._counts * intercept + self._sums(np.logaddexp(0, tilted))
        return log_total, (chances / total[..., self._set]).clip(0, 1)

    def _sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._starts, -1)

    def _centred(self, values: Floats, weights: Floats) -> Floats:
        return values - (self._sums(values * weights) / (self._sums(weights) + 1e-300))[..., self._set]

    def _spread(self, values: Floats) -> Floats:
        full = np.zeros((*values.shape[:-1], len(self._cases)))
        full[..., self._rows] = values
        return full
