"""How much more slopes vary than independent rows with even noise would let them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, stdtrit

from paribus._data.sampling import Sampling
from paribus._inference.between import are_few, variance_of_levels
from paribus._inference.sandwich import Scores, sandwich
from paribus._regression.least_squares import HIGHEST_LEVERAGE, LeastSquares
from paribus._regression.penalty import penalty
from paribus._types import Bools, Floats


def variance_inflation(
    blocks: Iterable[Floats], target: Floats, fit: LeastSquares, sampling: Sampling, is_line: Bools
) -> tuple[float, Floats, Floats]:
    """Each term's sandwich variance over its classical one, as a common factor and each term's excess beyond chance;
    and one over the number of rows that each rests on.

    The common factor is the median over the lines. The `blocks` of terms have length 1, and are multiplied by the roots
    of the weights with which the `target` is `fit`. Each unit's score is taken as if the fits had not seen that unit.
    """
    leverage, root = fit.leverage, np.sqrt(fit.weights)
    if sampling.clusters is not None:
        totals = sampling.totals(fit.basis * fit.weights)
        leverage = np.einsum("ij,ij->j", totals, totals) / sampling.totals(fit.weights)
    residuals, levels = fit.residuals(target) * root, _levels(target, fit, sampling, penalty(len(is_line)))
    noise, found = np.mean((residuals / (1 - fit.leverage)) ** 2, axis=1) + 1e-300, []
    for terms in blocks:
        squares, ratio = sampling.totals(by_row := terms**2), np.zeros(len(terms))
        # Left out, and not only corrected for, a unit's score grows by its slack and not by the root of that.
        twice = 1 - (1 - np.maximum(leverage, squares).clip(max=HIGHEST_LEVERAGE)) ** 2
        for left, variance in zip(residuals, noise, strict=True):
            rows = terms * left - by_row * (terms @ left)[:, None]
            ratio += sandwich(Scores(rows[:, None], twice[:, None], sampling))[:, 0, 0] / variance / len(residuals)
        pairs = (sampling.totals(terms * root) ** 2).sum(1) - by_row @ fit.weights if levels else 0 * ratio
        found.append([ratio, np.einsum("ij,ij->i", squares, squares), np.einsum("ij,ij->i", by_row, by_row), pairs])
    ratios, in_units, in_rows, pairs = np.hstack(found)
    common = max(float(np.median(ratios[is_line])), 1)
    # Among few clusters some term's sandwich is small by chance, so Moulton's factor is a floor. The excess is charged
    # at a line's price, and that of a curve or a product is about twice as high.
    if levels:
        moulton = _within_share(residuals, root, sampling) * (1 + levels * (1 + pairs * np.where(is_line, 1, 2)))
        ratios = np.maximum(ratios, moulton)
    excess = (ratios / common - 1 - 2 * np.sqrt(2 * in_units)).clip(0)
    # A sandwich seldom sees the heaviest rows at their noisiest, so Kish's factor is a floor.
    return max(common, float(np.mean(sampling.weights**2))), excess, in_rows


def _within_share(residuals: Floats, root: Floats, sampling: Sampling) -> float:
    """The rows' own variance over that of the `residuals`, which also holds what is left of the clusters' levels."""
    between = (sampling.totals(residuals * root) ** 2 / sampling.totals(root**2)).sum()
    within = 1 - between / ((residuals**2).sum() + 1e-300)
    return min(float(within) * len(root) / max(len(root) - sampling.n_units, 1), 1)


def _levels(target: Floats, fit: LeastSquares, sampling: Sampling, price: float) -> float:
    """The variance of few clusters' levels over that of their rows, enlarged as Student's t is at this `price`."""
    if not are_few(sampling):
        return 0.0
    weighted = replace(sampling, weights=fit.weights)
    ratio = np.mean([variance_of_levels(fit.design, price, each, weighted) for each in target])
    return float(ratio * stdtrit(sampling.n_units - 1, ndtr(price**0.5)) ** 2 / price)
