"""Weighted least squares with an intercept, and its leave-one-out residuals."""

from contextlib import nullcontext

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import lapack

from paribus._parallel import one_thread
from paribus._regression.budget import runs
from paribus._regression.products import inner, product, weighted_sum
from paribus._types import Floats, Ints

HIGHEST_LEVERAGE = 0.9
"""A row that a term fits on its own has leverage 1, and no leave-one-out residual."""

_UNTHREADED = 30  # terms, for which no BLAS starts threads


class LeastSquares:
    """`design` is (terms, rows), may be collinear, and is not copied. Rows of weight 0 are predicted but not fitted."""

    def __init__(self, design: Floats, weights: Floats, penalty: Floats | None = None) -> None:
        self.design, self.weights, self._total = design, weights, weights.sum()
        self.centre, gram = moments(design, weights)
        self.to_basis = inverse_root(gram if penalty is None else gram + np.diag(penalty))
        self.rank = 1 + len(self.to_basis)
        # Before Python 3.12, `cached_property` would make all threads take turns.
        self._basis: Floats | None = None
        self._leverage: Floats | None = None

    @property
    def basis(self) -> Floats:
        """Spans the intercept and the design; orthonormal under the weights when there is no penalty."""
        if self._basis is None:
            basis = np.full((self.rank, len(self.weights)), self._total**-0.5)
            for run in runs(len(self.weights)):
                np.matmul(self.to_basis, self._centred(run), out=basis[1:, run])
            self._basis = basis
        return self._basis

    @property
    def leverage(self) -> Floats:
        if self._leverage is not None:
            return self._leverage
        squares = np.empty(len(self.weights))
        for run in runs(len(self.weights)):
            part = self.to_basis.astype(self.design.dtype, copy=False) @ self._centred(run, self.design.dtype)
            squares[run] = np.einsum("ij,ij->j", part, part)
        self._leverage = leverage = np.minimum((squares + 1 / self._total) * self.weights, HIGHEST_LEVERAGE)
        return leverage

    def coordinates(self, series: Floats) -> Floats:
        """Of (series, rows) in `basis`, but for the intercept. The products are taken in the precision of `series`."""
        products = np.zeros((len(series), len(self.design)))
        for run in runs(len(self.weights)):
            probes = self._centred(run, series.dtype)
            probes *= self.weights[run].astype(series.dtype, copy=False)
            products += product(series[:, run], probes)
        return products @ self.to_basis.T

    def residuals(self, target: Floats) -> Floats:
        slopes, intercepts = self.coefficients(target)
        left = weighted_sum(-slopes, self.design)
        left += target
        left -= intercepts[..., None]
        return left

    def held_out_residuals(self, target: Floats) -> Floats:
        return self.residuals(target) / (1 - self.leverage)

    def coefficients(self, target: Floats) -> tuple[Floats, Floats]:
        """The slopes (outputs, terms) and intercepts (outputs,) for a target of (outputs, rows)."""
        mean = np.asarray(target @ self.weights / self._total)
        probes = target - mean[..., None]
        probes *= self.weights
        slopes = inner(probes, self.design) @ self.to_basis.T @ self.to_basis
        return slopes, np.asarray(mean - slopes @ self.centre)

    def _centred(self, run: slice, precision: DTypeLike = float) -> Floats:
        return np.subtract(self.design[:, run], self.centre[:, None], dtype=precision)


def moments(series: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The means of (series, rows), and their cross-products about those.

    These are in double precision whatever the series are in, as solving with them squares their errors.
    """
    total, gram, sums = weights.sum(), np.zeros((len(series), len(series))), np.zeros(len(series))
    centre = inner(weights, series) / total
    for run in runs(len(weights)):
        centred = series[:, run] - centre[:, None]
        centred *= (root := np.sqrt(weights[run]))
        gram += product(centred, centred)
        sums += product(centred, root)
    return centre + sums / total, gram - np.outer(sums, sums) / total


def inverse_root(gram: Floats) -> Floats:
    """Rows that turn the terms into orthonormal ones."""
    scale = np.sqrt(gram.diagonal().clip(0)) + 1e-9
    return _inverse_root(gram / scale / scale[:, None]) / scale


def added_by(places: Ints, gram: Floats, to_basis: Floats) -> Floats:
    """Orthonormal rows, in that basis, for what the terms at `places` add to all the others.

    The columns of `to_basis` are dual to the terms, so each lies at right angles to every other term. Among collinear
    terms that holds only for some mixes of them.
    """
    scale = np.sqrt(gram.diagonal().clip(0)) + 1e-9
    duals = to_basis[:, places] * scale[places]
    overlaps = gram @ (to_basis.T @ duals) / scale[:, None]
    overlaps[places, np.arange(len(places))] -= 1
    strays, mixes = np.linalg.eigh(overlaps.T @ overlaps)
    return np.asarray(np.linalg.qr(duals @ mixes[:, strays < 1e-8])[0].T)


def _inverse_root(correlation: Floats) -> Floats:
    """Only collinear terms need the slower eigendecomposition."""
    if not len(correlation):
        return correlation
    # SciPy has a BLAS of its own, whose threads would wait in the way of NumPy's.
    with one_thread("blas") if len(correlation) > _UNTHREADED else nullcontext():
        root, failed = lapack.dpotrf(correlation, lower=1)
        if not failed and root.diagonal().min() > 1e-3:
            return np.asarray(lapack.dtrtri(root, lower=1)[0])
    eigenvalues, vectors = np.linalg.eigh(correlation)
    keep = eigenvalues > 1e-10
    return np.asarray((vectors[:, keep] / np.sqrt(eigenvalues[keep])).T)
