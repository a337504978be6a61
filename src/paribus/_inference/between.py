"""How much a few clusters differ, by a regression with a random level for each."""

import numpy as np

from paribus._data.sampling import Sampling
from paribus._regression.least_squares import LeastSquares
from paribus._types import Floats

_FEW_CLUSTERS = 60  # with more, a search cannot use up the differences between them
_RATIOS = np.append(0, np.geomspace(1e-3, 1e2, 35))  # of the levels' variance to the rows', in steps of two fifths


def are_few(sampling: Sampling) -> bool:
    """Whether there are clusters, and few of them."""
    return sampling.clusters is not None and sampling.n_units <= _FEW_CLUSTERS


def variance_of_levels(terms: Floats, price: float, target: Floats, sampling: Sampling) -> float:
    """Over that of the rows. Of a search's `terms`, those that vary mostly between clusters are chosen again.

    Among few clusters, each term that fits their levels by chance makes the next look surer, until none of the levels'
    variance is left to see. So they enter one by one, and that variance is fitted anew for each, by restricted
    likelihood.
    """
    weights = sampling.weights
    sizes = sampling.totals(weights)
    centred = terms - (terms @ weights / len(weights))[:, None]
    is_within = 2 * sampling.totals(centred * weights) ** 2 @ (1 / sizes) < centred**2 @ weights
    fit = LeastSquares(terms[is_within], weights)
    series = np.vstack([fit.basis, fit.residuals(np.vstack([terms[~is_within], target]))])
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
        profits = deviance[:, -1].min() - deviance[:, :-1].min(0) - price
        if not (profits > 0).any():
            return float(_RATIOS[deviance[:, -1].argmin()])
        best = profits.argmax()
        volume = volume + np.log(squares[:, best])
        grams = grams - grams[:, :, best, None] * grams[:, None, best] / squares[:, best, None, None]
