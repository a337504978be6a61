"""Each variable's test in the direction that a model learnt for it. A poor model costs that test its power, no more."""

import numpy as np

from paribus._inference.projected import projected_pvalue
from paribus._methods.digest import Digest
from paribus._methods.estimates.fits import Fits
from paribus._methods.nuisances import Nuisances
from paribus._types import Floats


def learnt_pvalues(nuisances: Nuisances, fits: Fits, redrawn: Digest, rival: Digest | None = None) -> Floats:
    """For all features. The direction is the prediction less its mean over redraws of the variable.

    The outcome is taken less what the regression `fits`, this model and any `rival` predict without the variable, each
    by a fitted slope. So whichever of them is right makes up for an error of the sampler.
    """
    fit, outcome, found = redrawn.fit, nuisances.outcome, []
    if not len(redrawn.features):
        return nuisances.spread(redrawn.features, np.ones(0), 1)
    target, beside = fit.target[fit.rows].T[outcome.scored], fits.least_squares(fit.rows, fit.sampling)
    predicted, unit = fit.pooled_predictions(), target.std() + 1e-300
    usual = ((fit.target[fit.rows].T - predicted) ** 2).sum(0).mean() + 1e-300
    theirs = None if rival is None else rival.fit.pooled_predictions()
    their_effects = {} if rival is None else dict(zip(rival.features.tolist(), rival.effects, strict=True))
    for k, effect, spread in zip(redrawn.features.tolist(), redrawn.effects, redrawn.spreads, strict=True):
        # With the original counted among the draws, their noise in the mean is uncorrelated with that in the direction.
        without: list[Floats] = [predicted - effect * fit.draws / (fit.draws + 1)]
        without += [] if theirs is None else [theirs - their_effects.get(k, 0)]
        rest = beside(nuisances.problem.drawn_columns[k], np.vstack([each[outcome.scored] / unit for each in without]))
        # A model errs most where the variable moves it most. This weight, too, ignores which value is the original.
        direction = effect[outcome.scored] / np.sqrt(1 + spread / usual)
        direction, residuals = np.split(rest.beside(np.vstack([direction, target]) / unit), 2)
        noise = outcome.variance(without[-1].T).T[outcome.scored].clip(0)
        residuals = rest.beside(outcome.tempered(residuals))
        found.append(projected_pvalue(direction, residuals, noise, fit.sampling, len(rest.slopes), fit.is_pooled))
    return nuisances.spread(redrawn.features, np.array(found), 1)
