"""Choosing s, the amount by which each Gaussian knockoff's covariance with its original falls short of the variance.

Any s ≥ 0 that leaves 2Σ − diag(s) positive definite is valid; the choice only decides the power.
"""

import numpy as np
from scipy.linalg import eigvalsh, lapack

from paribus._types import Floats

_MOST_STEPS = 12  # every step is valid, so stopping early costs only power
_TOLERANCE = 0.02  # the optimum is flat, so closer steps gain nothing
_MARGIN = 0.999  # keeps the joint covariance invertible


def equicorrelated(correlation: Floats) -> Floats:
    """The same s for every column, as large as it can be."""
    smallest = eigvalsh(correlation, subset_by_index=(0, 0))[0]
    return np.full(len(correlation), _MARGIN * np.clip(2 * smallest, 0, 1))


def minimum_reconstructability(correlation: Floats, precision: Floats) -> Floats:
    """MVR: the s that minimises the trace of the inverse covariance of [X, X̃], tr (2Σ − S)⁻¹ + tr S⁻¹.

    Each step moves every entry towards its own optimum at once, so that it costs one inverse and no loop over columns.
    """
    separation = 0.5 / precision.diagonal()
    while (slack := _slack(correlation, separation)) is None:
        separation /= 2
    pace = 0.7
    for _ in range(_MOST_STEPS):
        diagonal, norms = slack
        move = (1 - separation * norms) / (norms + diagonal)
        if np.mean(np.abs(move) / separation) < _TOLERANCE / 2 and np.max(np.abs(move) / separation) < 5 * _TOLERANCE:
            break
        trial = separation + pace * move
        new = _slack(correlation, trial)
        # Relative changes, or a pair of near copies would outweigh all other columns.
        if new is not None and separation @ (new[0] - diagonal + 1 / trial - 1 / separation) < 0:
            separation, slack = trial, new
        else:
            pace /= 2
    return separation


def inverse(matrix: Floats) -> Floats | None:
    """Of a symmetric matrix, which is overwritten; None unless it is positive definite."""
    factor, failed = lapack.dpotrf(matrix.T, overwrite_a=1)
    if failed:
        return None
    triangle = lapack.dpotri(factor, overwrite_c=1)[0].T
    triangle += np.tril(triangle, -1).T
    return np.asarray(triangle)


def _slack(correlation: Floats, separation: Floats) -> tuple[Floats, Floats] | None:
    """The diagonal and the row norms of (2Σ − S)⁻¹."""
    matrix = 2 * correlation
    matrix[np.diag_indices_from(matrix)] -= separation
    inverted = inverse(matrix)
    return None if inverted is None else (inverted.diagonal().copy(), np.linalg.norm(inverted, axis=1))
