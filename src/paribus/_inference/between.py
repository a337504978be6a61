"""What a few clusters can tell of the terms that vary between them, by a regression with a random level for each."""

from typing import NamedTuple

import numpy as np

from paribus._data.sampling import Sampling
from paribus._regression.least_squares import LeastSquares
from paribus._types import Bools, Floats

_FEW_CLUSTERS = 60  # with more, a search cannot use up the differences between them
_RATIOS = np.append(0, np.geomspace(1e-3, 1e2, 35))  # of the levels' variance to the rows', in steps of two fifths


class Between(NamedTuple):
    is_borne: Bools
    """For each term, whether it stays."""
    ratio: float
    """The variance of the clusters' levels over that of their rows, beside the terms that stay."""


def are_few(sampling: Sampling) -> bool:
    """Whether there are clusters, and few of them."""
    return sampling.clusters is not None and sampling.n_units <= _FEW_CLUSTERS


def between_clusters(base: Floats, terms: Floats, prices: Floats, target: Floats, sampling: Sampling) -> Between:
    """Of the `terms` that a search chose beside the `base`, those that vary mostly between clusters are chosen again.

    Among few clusters, each term that fits their levels by chance makes the next look surer, until none of the levels'
    variance is left to see. So they enter one by one, and that variance is fitted anew for each, by restricted
    likelihood.
    """
    weights = sampling.weights
    sizes = sampling.totals(weights)
    centred = terms - (terms @ weights / len(weights))[:, None]
    is_borne = 2 * sampling.totals(centred * weights) ** 2 @ (1 / sizes) < centred**2 @ weights
    fit, doubtful = LeastSquares(np.vstack([base, terms[is_borne]]), weights), np.flatnonzero(~is_borne)
    series = np.vstack([fit.basis, fit.residuals(np.vstack([terms[doubtful], target]))])
    totals, shrinkage = sampling.totals(series * weights), _RATIOS[:, None] / (1 + _RATIOS[:, None] * sizes)
    grams = (series * weights) @ series.T - (totals * shrinkage[:, None]) @ totals.T
    own, cross = grams[:, : fit.rank, : fit.rank], grams[:, : fit.rank, fit.rank :]
    volume = np.log1p(_RATIOS[:, None] * sizes).sum(1) + np.linalg.slogdet(own)[1]
    grams = grams[:, fit.rank :, fit.rank :] - cross.mT @ np.linalg.solve(own, cross)
    floor = 1e-9 * len(weights)  # keeps a term that the others span from gaining by its rounding errors
    while True:
        squares, freedom = np.einsum("rkk->rk", grams) + floor, len(weights) - fit.rank
        errors = squares[:, -1:] - grams[:, -1] ** 2 / squares
        errors[:, -1] = squares[:, -1]
        deviance = freedom * np.log(errors.clip(floor)) + volume[:, None]
        profits = deviance[:, -1].min() - deviance[:, :-1].min(0) - prices[doubtful]
        if not (profits > 0).any():
            return Between(is_borne, float(_RATIOS[deviance[:, -1].argmin()]))
        is_borne[doubtful[best := profits.argmax()]] = True
        volume = volume + np.log(squares[:, best])
        grams = grams - grams[:, :, best, None] * grams[:, None, best] / squares[:, best, None, None]
