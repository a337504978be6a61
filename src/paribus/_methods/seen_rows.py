"""Whether a model that came fitted has seen the rows that it is tested on. It would then find noise important."""

import numpy as np

from paribus._data.sampling import evenly
from paribus._data.splits import Split
from paribus._errors import InputError
from paribus._methods.nuisances import Nuisances
from paribus._nuisance.models.crossfit import CrossFit, predict
from paribus._nuisance.models.user import UserLearner
from paribus._types import Floats

_EXACT = 1e-3  # a z-score; the mean error on new rows is so small once in a thousand times
_SUSPECT, _UNHEARD_OF = 0.9, 0.4  # of the loss of our own regression, on the rows that it was fitted to
_CLEAR = 1.5  # a z-score, and a low one: a false alarm only costs what this model alone could have found
_MOST_ROWS = 2000  # bounds the work of the refit
_FLOOR = 0.02  # of the mean loss, so that the logarithm does not follow the best predicted rows

_SEEN = "the model seems to have been fitted on these rows, and will then find noise important"
_PERHAPS_SEEN = (
    "The model predicts these rows far better than a regression fitted on them. If it was fitted on them too, the "
    "p-values are void; pass rows that it has not seen."
)


def seen_rows(nuisances: Nuisances, fit: CrossFit) -> tuple[list[str], list[str]]:
    """Doubts and notes. Most models show nothing, and are cleared without a refit."""
    if not isinstance(fit.learner, UserLearner) or len(fit.splits[0].train):
        return [], []
    errors, weights = fit.target - fit.predictions[0], nuisances.problem.sampling.weights
    losses = (errors**2).sum(1)
    if not losses.any():
        return [], [_PERHAPS_SEEN]
    # An intercept makes the errors on its own rows sum to 0.
    is_varied = len(np.unique(errors[:, -1])) > len(errors) / 2
    if is_varied and (np.abs(weights @ errors) < _EXACT * np.sqrt(weights**2 @ errors**2)).all():
        return [_SEEN], []
    outcome, dictionary = nuisances.outcome, nuisances.dictionary
    fitted = outcome.inverse_link(outcome.index(dictionary.evaluate(nuisances.regression.terms), weights))
    ratio = weights @ losses / (weights @ ((fit.target - fitted) ** 2).sum(1) + 1e-300)
    if ratio > _SUSPECT:
        return [], []
    if (is_seen := _is_like_a_refit(nuisances, fit, fit.learner, losses)) is None:
        return [], [_PERHAPS_SEEN] * bool(ratio < _UNHEARD_OF)
    return [_SEEN] * is_seen, []


def knows_most(z: Floats) -> bool:
    """From z-scores for what a model knows of each feature that it reads. The rows' noise shows through all columns."""
    # The median of so many z-scores has a standard error of √(π/2) over their root.
    return len(z) > 0 and bool(np.median(z) > _CLEAR * np.sqrt(np.pi / 2 / len(z)))


def _is_like_a_refit(nuisances: Nuisances, fit: CrossFit, learner: UserLearner, losses: Floats) -> bool | None:
    """Whether its typical loss is nearer to a copy's on that copy's own rows than on others. None without a copy."""
    order = nuisances.seeds.stream("seen rows").permutation(len(losses))[:_MOST_ROWS]
    test = evenly(order, len(order) // 4)
    split = Split(np.setdiff1d(order, test), np.sort(test))
    try:
        copy = learner.refitting().fit(split, 0, 1)
    except InputError:
        return None
    own, other = (
        ((fit.target[rows] - predict(copy, learner.values, rows)) ** 2).sum(1) for rows in (split.train, split.test)
    )
    given, own, other = (np.log(each + _FLOOR * other.mean() + 1e-300) for each in (losses, own, other))
    error = np.sqrt(given.var() / len(given) + (own.var() / len(own) + other.var() / len(other)) / 4)
    return bool(given.mean() < (own.mean() + other.mean()) / 2 - 2 * error)
