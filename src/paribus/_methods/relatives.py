"""Whether the rows share a background of relatives or ancestry, and how much wider it makes each test's errors.

Small effects of the columns themselves look much the same, but are real. So the tests allow only for what they
cannot explain.
"""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from paribus._data.sampling import evenly
from paribus._inference.background import (
    ANCESTRY,
    LEVEL_POWERS,
    OWN_EFFECTS,
    RELATIVES,
    Background,
    inflation,
    level_variances,
    row_worth,
    taken,
)
from paribus._inference.candidates import LARGEST_SET
from paribus._inference.posterior import Pool, nested_odds
from paribus._methods.nuisances import Nuisances
from paribus._regression.budget import batches
from paribus._regression.penalty import penalty
from paribus._types import Bools, Floats, Ints

_MATCHED_ROWS, _MATCHES = 2000, 4  # the first bounds the work; more matches show relatives better than the best alone
_ALIKE, _SURE = 2.0, 0.95  # a z-score and a chance; lenient, as a needless background costs only power
_PRIOR_ODDS = 0.1  # of any background
_SLAB = 50.0  # the squared z-score of a clear effect


def can_have_background(nuisances: Nuisances) -> bool:
    """Among fewer columns, one set could name all that a background would stand for."""
    return bool(nuisances.problem.active.sum() > LARGEST_SET)


def with_background(nuisances: Nuisances, pool: Pool, background: Background, is_bent: Bools) -> Pool:
    """The `pool` as it is, unless the rows show that `background`. Its first terms are the regression's."""
    # The regression explains a background by chance effects, so each of its earlier steps is weighed too.
    steps = np.arange(len(nuisances.regression.terms) + 1)
    log_prior = gammaln(steps + 1) + gammaln((pool.variables - steps).clip(0) + 1)
    without, odds = (
        logsumexp(nested_odds(each, steps[None, :-1], 1 / _SLAB)[0] + log_prior, axis=1)
        for each in (pool, replace(pool, background=background))
    )
    chances = softmax(np.append(odds + np.log(_PRIOR_ODDS / len(odds)), without))[:-1]
    if chances @ np.isin(LEVEL_POWERS, [RELATIVES, ANCESTRY]) > _SURE or _closest_rows_agree(nuisances):
        worth = row_worth(kinship := softmax(odds) @ background.variances, rows := len(nuisances.dictionary.values))
        # Relatives share curves and products too, along which the components of the lines take nothing out. So those
        # vary more by the background's whole strength, and a product is the best of the variables squared.
        excess = kinship.sum() / rows * is_bent * penalty(pool.variables) * (1 + (pool.owners[1] >= 0))
        background = background._replace(tempering=background.tempering * worth)
        return replace(pool, rows=pool.rows * worth, log_share=pool.log_share - excess / 2, background=background)
    return pool


def unseen_relatives(nuisances: Nuisances) -> list[str]:
    """A doubt, for a table with a background. Close relatives show in no few components."""
    if nuisances.spectrum.is_whole or not _closest_rows_agree(nuisances):
        return []
    return ["some rows look like close relatives, and a table this large needs their families as clusters (--cluster)"]


def background_widening(nuisances: Nuisances, features: Ints, kinship: Floats) -> Floats:
    """For all features. `kinship` is the background's variance along each component."""
    root, along = np.sqrt(nuisances.problem.sampling.weights), nuisances.spectrum.coordinates
    laws = nuisances.sampler.rough_laws(nuisances.problem.drawn_columns[k] for k in features)
    left = along(lambda run: _left(nuisances)[:, run])

    def factors_of(batch: slice) -> Floats:
        lines = np.concatenate([law.residuals[:, : len(root)] for law in laws[batch]]) * root
        return inflation(kinship, along(lambda run: lines[:, run]), (lines**2).sum(1), left)

    factors = np.concatenate(list(map(factors_of, batches(len(laws), len(root), least=500))))
    largest = np.ones(len(laws))
    np.maximum.at(largest, np.repeat(np.arange(len(laws)), [len(law.residuals) for law in laws]), factors)
    return nuisances.spread(features, np.sqrt(largest / row_worth(kinship, len(root))), 1)


def _left(nuisances: Nuisances) -> Floats:
    """The regression's residuals, weighted and at length 1."""
    left = nuisances.regression.remainder.tested * np.sqrt(nuisances.problem.sampling.weights)
    return np.asarray(left / (np.linalg.norm(left, axis=1, keepdims=True) + 1e-300))


def _closest_rows_agree(nuisances: Nuisances) -> bool:
    """A score test: are rows still like their best matches, once small effects of all columns are taken out?"""
    spectrum, left, (first, second) = nuisances.spectrum, _left(nuisances), _closest_rows(nuisances)
    along, rows = spectrum.coordinates(lambda run: left[:, run]), left.shape[1]
    variances = level_variances(spectrum.eigenvalues)[LEVEL_POWERS == OWN_EFFECTS]
    variances = np.vstack([0 * variances[0], variances])
    errors = (1 - taken(variances) @ (along**2).mean(0)).clip(1e-12)
    best = (rows * np.log(errors) + np.log1p(variances).sum(1)).argmin()
    share = taken(variances[best])
    left = left - spectrum.on_rows(along * share)
    products = (left[:, first] * left[:, second]).mean(0)
    # Fitting alone makes like rows differ, by their entry in the hat matrix.
    paired, places = np.unique([first, second], return_inverse=True)
    basis = np.ascontiguousarray(spectrum.on_rows(None, paired).T * np.sqrt(share))
    hat = sum(basis[one] @ basis[other] for one, other in places.reshape(2, -1).T) + len(first) / rows
    return bool(products.sum() + errors[best] / rows * hat > _ALIKE * np.linalg.norm(products))


def _closest_rows(nuisances: Nuisances) -> Ints:
    """(2, pairs), in the standardised columns. Rows of one cluster are known to be alike, and are not paired."""
    columns, units = nuisances.dictionary.linear, nuisances.problem.sampling.units
    lengths = np.sqrt(np.einsum("jn,jn->n", columns, columns)) + 1e-9
    rows, pairs = evenly(np.arange(len(lengths)), _MATCHED_ROWS), []
    for block in batches(len(rows), len(lengths)):
        likeness = columns[:, rows[block]].T @ columns / lengths
        likeness[units[rows[block], None] == units] = -np.inf
        for _ in range(_MATCHES):
            pairs.append(np.sort([rows[block], best := likeness.argmax(1)], axis=0))
            likeness[np.arange(len(best)), best] = -np.inf
    return np.unique(np.hstack(pairs), axis=1)
