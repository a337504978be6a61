"""The residual product test: are what is left of a feature and what is left of the outcome correlated?"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincc

from paribus._data.sampling import Sampling
from paribus._models.regression import Remainder
from paribus._types import Floats, Ints

_UNITS_A_COMPONENT = 10
_FEWEST_COMPONENTS = 4
_LEADING_SHARE = 0.7
_GUARD_SLACK = 0.9  # the second variance is only a guard, and should not win by chance half the time


class Products(NamedTuple):
    """One value for each feature."""

    pvalue: Floats
    explained: Floats
    """The outcome's variance that the feature's residuals explain linearly: a lower bound on its Sobol index."""
    root_error: Floats
    """The standard error of the square root of `explained`, which unlike it is close to normal."""
    side: Floats
    """The sign of the correlation where there is just one; otherwise 0."""


def product_tests(features: Floats, remainder: Remainder, sampling: Sampling) -> Products:
    """`features` is (features, components, rows), with mean 0 given the other columns."""
    weights, (count, components, rows) = remainder.informed.weights, features.shape
    right, spreads = _orthonormal(remainder.working[None], weights)
    right, freedom = right[spreads > 0] * weights, rows - len(remainder.informed.basis)
    if not components or not 0 < len(right) < freedom:
        return Products(np.ones(count), *np.zeros((3, count)))
    left, sizes = _orthonormal(
        remainder.informed.residuals(features.reshape(-1, rows)).reshape(features.shape), weights
    )
    most = max(_FEWEST_COMPONENTS, sampling.n_units // _UNITS_A_COMPONENT)
    products, kept = sampling.totals(left[:, :most, None] * right), (sizes[:, :most] > 0).sum(1)
    pvalue = _pvalues(products, kept, remainder.leverage, freedom)
    if (dominated := (kept > 1) & (sizes[:, 0] > _LEADING_SHARE * sizes.sum(1))).any():
        # Near copies act mostly through what they share, which the other components would dilute.
        leading = _pvalues(products[:, :1], kept.clip(max=1), remainder.leverage, freedom)
        pvalue = np.where(dominated, (2 * np.minimum(pvalue, leading)).clip(max=1), pvalue)
    explained, root_error = _effects(features, remainder.plain, sampling, freedom) * (kept > 0)
    return Products(pvalue, explained, root_error, np.sign(products[:, 0, 0].sum(1)) * (components == len(right) == 1))


def _pvalues(products: Floats, components: Ints, leverage: Floats, freedom: int) -> Floats:
    """The larger of two, for products (features, components, outputs, units) of orthonormal sides.

    One takes the variance from the products themselves, which holds for uneven noise and clusters. The other takes it
    from the two sides apart, which holds for rare values, where the few products seen can agree by chance.
    """
    count, _, outputs, units = products.shape
    products, rank = products.reshape(count, -1, units), components.clip(1, outputs)
    correlations = products.sum(2)
    apart = _beta_tail((correlations**2).sum(1) / rank / _GUARD_SLACK, components * outputs, freedom * rank)  # Pillai
    variances, axes = np.linalg.eigh((products / (1 - leverage)) @ products.transpose(0, 2, 1))
    distinct = variances > 1e-10 * variances[:, -1:]
    statistic = ((correlations[:, None] @ axes)[:, 0] ** 2 * distinct / np.where(distinct, variances, 1)).sum(1)
    return np.maximum(apart, _beta_tail(statistic / units, distinct.sum(1), units))


def _effects(features: Floats, outcome: Floats, sampling: Sampling, freedom: int) -> Floats:
    """`Products.explained` and `Products.root_error`."""
    weights, rows = sampling.weights, len(sampling.weights)
    components, sizes = _orthonormal(features, weights)
    effect = np.einsum("fco,fcn->fon", components @ (outcome * weights).T, components)
    influence = (effect * (2 * outcome - effect)).sum(1)
    explained = (influence @ weights / rows).clip(1e-300)
    error = np.linalg.norm(sampling.totals(weights * (influence - explained[:, None])), axis=1) / rows
    chance = (sizes > 0).sum(1) * ((outcome * outcome).sum(0) @ weights) / rows / freedom
    return np.array([(explained - chance).clip(0), error / (2 * np.sqrt(explained))])


def _beta_tail(share: Floats, size: Ints, freedom: Ints | int) -> Floats:
    """The tail of the share of `freedom` squared normals held by `size` of them; for size 1, that of a t-test."""
    tail = betaincc(size.clip(1) / 2, np.maximum(freedom - size, 1) / 2, share.clip(max=1))
    return np.where((size > 0) & (size < freedom), tail, 1.0)


def _orthonormal(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each feature's uncorrelated components of length 1 and their sizes, the largest first; 0 for rounding error."""
    sizes, directions = np.linalg.eigh((values * weights) @ values.transpose(0, 2, 1))
    keep = sizes > np.maximum(1e-12 * len(weights), 1e-8 * sizes[:, -1:])
    directions *= (keep / np.sqrt(np.where(keep, sizes, 1)))[:, None]
    return np.einsum("fab,fan->fbn", directions[:, :, ::-1], values), (sizes * keep)[:, ::-1]
