"""The total Sobol index of a variable, by refitting with the variable forced in. docs/methods.md derives it.

The index is the mean square of h, the best prediction less its mean over redraws of the variable. A model gives ĥ, and
its held-out residuals e hold h − ĥ, so

    E h² = E[ĥ² + 2·ĥ·e] + E(h − ĥ)².

The first part is Robust-CPI. The second, which it leaves out, is what terms of the variable explain of e.
"""

import numpy as np

from paribus._data.sampling import Sampling
from paribus._inference.components import principal_components
from paribus._inference.intervals import Sizes
from paribus._inference.means import mean, std_error
from paribus._inference.sandwich import Scores, sandwich
from paribus._types import Floats

_TINY, _Z = 1e-300, 1.96


def sobol_indices(terms: Floats, effect: Floats, errors: Floats, draws: int, sampling: Sampling) -> Sizes:
    """`terms` (features, outputs, terms, rows) have mean 0 given the other columns.

    `effect` is ĥ from `draws` draws and `errors` is e, both (features, outputs, rows).
    """
    weights, (count, outputs, size, rows) = sampling.weights, terms.shape
    terms, effect, errors = map(sampling.within, (terms, effect, errors))
    basis = principal_components(terms.reshape(-1, size, rows), weights)[0].reshape(terms.shape)
    both = np.stack(np.broadcast_arrays(errors, effect), axis=2)
    missed, known = np.moveaxis((both * weights) @ basis.swapaxes(2, 3) @ basis, 2, 0)
    refitted = known + missed
    by_terms = (refitted * (2 * (errors + effect) - refitted)).sum(1)
    # The mean of K draws adds 1/K to the square of the effect.
    by_model = (effect * (effect * draws / (draws + 1) + 2 * errors) + missed * (2 * errors - missed)).sum(1)
    # For a right model the misfit is 0. Noise in the model makes it negative, and lowers Robust-CPI by as much.
    misfit = mean(((effect - known) * errors).sum(1), sampling)
    # The index is no less than what the terms explain alone.
    estimates = mean(by_terms, sampling), mean(by_model, sampling) - misfit.clip(max=0)
    explained, uses_model = np.maximum(*estimates).clip(_TINY), estimates[1] > estimates[0]
    influence = np.where(uses_model[:, None], by_model, by_terms)

    # The terms explain some by chance: the trace of their slopes' sandwich covariance.
    leverage = sampling.totals(np.einsum("fokn,fokn->fon", basis, basis) * weights).repeat(size, axis=1)
    scores = (basis * ((errors - missed) * weights)[:, :, None]).reshape(count, outputs * size, rows)
    covariance = sandwich(Scores(scores, leverage, sampling)) / rows
    chance, null_variance = np.einsum("fkk->f", covariance), 2 * (covariance**2).sum((1, 2))

    variance = (std_error(influence, sampling) * _skew_allowance(influence, sampling)) ** 2 + uses_model * misfit**2
    one_slope = null_variance / (2 * chance + _TINY)
    # The few rows of a rare value can agree by chance, so the classical variance of a slope is a floor.
    classical = mean(errors**2, sampling).mean(1) / rows
    root_variance = np.maximum(variance / (4 * explained), np.maximum(one_slope, classical))
    # One slope's worth of chance stays in, so that the root is centred on that of the index.
    estimate = (explained - chance + one_slope).clip(0)
    offset = (null_variance / (4 * root_variance + _TINY) - root_variance / 2).clip(0)
    return Sizes(estimate, np.sqrt(4 * root_variance * estimate + null_variance), np.sqrt(root_variance), offset)


def _skew_allowance(scores: Floats, sampling: Sampling) -> Floats:
    """By its Edgeworth expansion, a 95% t-interval for n scores of skewness γ falls short on the side of the long tail,
    by a share (2z² + 1) / 6z of γ/√n. A sample that lacks the rare large scores understates their variance too."""
    totals = sampling.totals((scores - mean(scores, sampling)[:, None]) * sampling.weights)
    totals /= np.linalg.norm(totals, axis=1, keepdims=True) + _TINY
    return 1 + (2 * _Z**2 + 1) / (6 * _Z) * np.abs(np.einsum("fn,fn,fn->f", totals, totals, totals))
