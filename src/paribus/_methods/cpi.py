"""Conditional permutation importance and its relatives: how the held-out loss rises when a variable is redrawn."""

from collections.abc import Iterator

import numpy as np

from paribus._data.sampling import Sampling
from paribus._inference.intervals import Sizes
from paribus._inference.means import mean, std_error, upper_tail
from paribus._methods.digest import Digest
from paribus._methods.evidence import Estimates, Evidence
from paribus._methods.nuisances import Nuisances
from paribus._nuisance.models.crossfit import CrossFit
from paribus._nuisance.models.redrawing import Redrawn, redraw
from paribus._nuisance.samplers.external import shuffle_law
from paribus._nuisance.samplers.protocol import Law
from paribus._regression.budget import equal_parts
from paribus._types import Bools, Floats, Ints

# The scores of a large table are taken a few features at a time. Each pass sends every row through the models anew.
_PASS_CELLS, _MOST_PASSES = 10_000_000, 4
_RELIANCE = (
    "PFI measures the model's reliance on a variable, not whether it matters given the others; for that, use select."
)


def permutation_importance(nuisances: Nuisances, fit: CrossFit, method: str) -> Evidence[Estimates]:
    """A feature that no model reads has the estimate 0 and the p-value 1."""
    read, columns = nuisances.read_by(fit)
    if method == "pfi":
        laws = [shuffle_law(fit.learner.values, each, nuisances.problem.sampling) for each in columns]
    else:
        laws = nuisances.sampler.laws(columns)
    linear = all(model.is_linear for model in fit.models) and fit.target[:, nuisances.outcome.scored].shape[1] == 1
    one_slope = nuisances.spread(read, np.array([linear and len(law.residuals) == 1 for law in laws])) > 0

    def tested(scores: Redrawn) -> tuple[Floats, Digest]:
        pvalue = permutation_pvalues(scores, fit.sampling, one_slope[scores.features] if fit.is_pooled else None)
        return np.array([*permutation_estimates(method, scores, fit.draws, fit.sampling), pvalue]), Digest.of(scores)

    figures, digests = zip(*map(tested, _passes(nuisances, fit, read, laws, with_effect=False)), strict=True)
    (estimate, error, pvalue), digest = np.hstack(figures), Digest.joined(digests)
    found = Estimates(
        Sizes.normal(*nuisances.spread(read, np.array([estimate, error]))), nuisances.spread(read, pvalue, 1)
    )
    if method == "pfi":
        return Evidence(found, [_RELIANCE], {"sampler": None}, redrawn=digest)
    return Evidence(found, drawn=read, redrawn=digest)


def redrawn_effects(nuisances: Nuisances, fit: CrossFit, features: Ints | None = None) -> Digest:
    """Of these features, or all that a model reads: the predictions less their means over conditional draws."""
    features = nuisances.read_by(fit)[0] if features is None else features
    laws = nuisances.sampler.laws(nuisances.problem.drawn_columns[k] for k in features)
    return Digest.joined(list(map(Digest.of, _passes(nuisances, fit, features, laws))))


def _passes(
    nuisances: Nuisances, fit: CrossFit, features: Ints, laws: list[Law], with_effect: bool = True
) -> Iterator[Redrawn]:
    for part in equal_parts(len(features), min(1 + len(features) * len(fit.rows) // _PASS_CELLS, _MOST_PASSES)):
        columns = [nuisances.problem.drawn_columns[k] for k in features[part]]
        yield redraw(fit, features[part], columns, laws[part], nuisances.seeds, nuisances.workers, with_effect)


def permutation_estimates(method: str, scores: Redrawn, draws: int, sampling: Sampling) -> tuple[Floats, Floats]:
    """Estimates and their standard errors.

    The rows show neither the error of the fitted model nor that of the pool of residuals. To first order the two add
    a multiple of the efficient score, `change_of_mean`, to each row's influence.
    """
    rows: Floats
    unseen: Floats
    efficient = scores.change_of_mean
    if method == "robust-cpi" and not scores.fit.loss.is_additive:  # its draws are evenly spaced, and add no noise
        rows, unseen = efficient, 0 * efficient
    elif method == "robust-cpi":
        rows, unseen = efficient * draws / (draws + 1), efficient / (draws + 1)
    else:
        factor = 0.5 if method == "half-cpi" else 1.0
        rows, unseen = factor * scores.change, factor * efficient
    estimate, error = mean(rows, sampling), std_error(rows + unseen, sampling)
    if method == "robust-cpi" and scores.fit.loss.is_quadratic:
        # Its bias is minus the square of the model's error, which is all there is to a null column. 0.5CPI has none
        # there, so the gap between the two measures it.
        error = np.hypot(error, mean(scores.change, sampling) / 2 - estimate)
    return estimate, error


def permutation_pvalues(scores: Redrawn, sampling: Sampling, one_slope: Bools | None) -> Floats:
    """The test that redrawing raises the loss. Under the null its rows have mean exactly 0, for any model and loss.

    Those rows are skewed, and a sample that lacks the rare large ones understates their variance; the draws do not.
    Pooled folds count each pair of rows twice, once either way round, which can double the variance. For a single
    slope the statistic is instead bounded by a two-sided z, which at most doubles the tail. `one_slope` marks the
    features that the models read so, and is None where there is nothing to pool.
    """
    by_draws = np.sqrt(scores.null_variance @ sampling.weights**2) / len(sampling.weights)
    error = np.maximum(std_error(scores.tempered_change, sampling), by_draws)
    estimate = mean(scores.tempered_change, sampling)
    plain = upper_tail(estimate, error, sampling)
    if one_slope is None:
        return plain
    return np.where(one_slope, np.minimum(2 * plain, 1), upper_tail(estimate, np.sqrt(2) * error, sampling))
