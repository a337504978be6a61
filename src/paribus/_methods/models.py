"""The built-in model and the user's, side by side. The user's is spent only where it sees more on held-out rows."""

from typing import Any, NamedTuple

import numpy as np

from paribus._data.splits import cuts_units, is_prefit
from paribus._errors import InputError
from paribus._methods.evidence import Evidence
from paribus._methods.nuisances import Nuisances
from paribus._methods.seen_rows import knows_most, seen_rows
from paribus._nuisance.models.blend import Mixture, blended
from paribus._nuisance.models.crossfit import CrossFit
from paribus._nuisance.models.held_out import shuffled_effects
from paribus._nuisance.models.rearranged import Arrangement
from paribus._types import Floats, Ints, Setting

_FOLDS = 5  # for the built-in model, beside one that came fitted; and where the user's splits will not do
_LEAD = 2.0  # a z-score from one shuffle; one that the test could select is expected above 3
_SEEN = "The given model may have been fitted on these rows, and would then find noise important, so {}."
_REFITTED, _SET_ASIDE = _SEEN.format("a copy was refitted on each fold"), _SEEN.format("it was not used")


class Models(NamedTuple):
    builtin: CrossFit
    given: CrossFit | None = None
    mixture: Mixture | None = None
    """None if the given model adds nothing."""
    leads: Ints = np.arange(0)
    """The features of which the given model may know more."""
    notes: tuple[str, ...] = ()

    def best(self, nuisances: Nuisances) -> CrossFit:
        if self.given is None or self.mixture is None:
            return self.builtin
        is_lead = np.zeros_like(self.builtin.used)
        is_lead[[j for k in self.leads for j in nuisances.problem.drawn_columns[k]]] = True
        return blended(self.builtin, self.given, self.mixture, is_lead)

    def evidence(self, builtin_score: float) -> Evidence[None]:
        """For the record of the run."""
        share = 0.0 if self.mixture is None else self.mixture.share
        settings: dict[str, Setting] = {"model_share": round(share, 4), "builtin_score": round(builtin_score, 4)}
        return Evidence(None, self.notes, {} if self.given is None else settings)


def fit_models(nuisances: Nuisances, cv: Any, draws: int) -> Models:
    splits = nuisances.splits(_FOLDS if is_prefit(cv) else cv)
    if nuisances.model is None:
        return Models(nuisances.builtin_fit(splits, draws))
    # A model that fails does so before the wait for ours.
    theirs = nuisances.given_fit(nuisances.splits(cv) if is_prefit(cv) else splits, draws)
    models, is_suspect = _compared(nuisances, nuisances.builtin_fit(splits, draws), theirs)
    if not is_prefit(cv) or not (any(seen := seen_rows(nuisances, theirs)) or models.mixture):
        return models
    # A model that has seen some rows knows their noise through every column, and need not show it. A copy cannot.
    try:
        refitted = nuisances.amended(model=nuisances.seeds.clone(nuisances.model, "copy")).given_fit(splits, draws)
    except (InputError, TypeError):
        return Models(models.builtin, notes=(_SET_ASIDE,)) if seen[0] or is_suspect else models
    return _compared(nuisances, models.builtin, refitted)[0]._replace(notes=(_REFITTED,))


def models_in_blocks(blocked: Nuisances, cv: Any, draws: int) -> Models:
    """On folds that keep each block of neighbouring rows together, as the user's own splits need not."""
    return fit_models(blocked, _FOLDS if cuts_units(blocked.splits(cv), blocked.problem.sampling.units) else cv, draws)


def _compared(nuisances: Nuisances, builtin: CrossFit, theirs: CrossFit) -> tuple[Models, bool]:
    """And whether the given model knows more of most of the features that it reads."""
    given = Arrangement.of(nuisances.problem).rearranged(theirs)
    if (mixture := Mixture.of(nuisances.outcome, builtin, given)) is None:
        return Models(builtin, given), False
    read, z = _shuffle_scores(nuisances, given, builtin)
    return Models(builtin, given, mixture, read[z > _LEAD]), knows_most(z)


def _shuffle_scores(nuisances: Nuisances, given: CrossFit, builtin: CrossFit) -> tuple[Ints, Floats]:
    """The features that the given model reads, and z-scores for what each explains of the built-in model's errors.

    One shuffle costs a twentieth of a feature's draws, and needs no sampler. It can only clear the feature.
    """
    errors = nuisances.outcome.tempered(builtin.target[builtin.rows] - builtin.pooled_predictions().T)
    (read, columns), weights = nuisances.read_by(given), builtin.sampling.weights
    totals, squares = np.zeros((2, len(read)))
    for features, rows, effects in shuffled_effects(given, columns, nuisances.seeds.stream("shuffles")):
        products = np.einsum("fno,no->fn", effects, errors[rows]) * weights[rows]
        totals[features] += products.sum(1)
        squares[features] += (products**2).sum(1)
    return read, totals / np.sqrt(squares + 1e-300)
