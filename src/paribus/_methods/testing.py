"""Each variable's one p-value, and what keeps other evidence honest where rows are alike along their order."""

from dataclasses import replace

import numpy as np

from paribus._inference.multiplicity import benjamini_hochberg
from paribus._inference.rule import DEFAULT_FDR
from paribus._methods.cpi import redrawn_effects
from paribus._methods.digest import Digest
from paribus._methods.estimates.directions import combine_directions
from paribus._methods.estimates.estimates import Estimates
from paribus._methods.learnt import learnt_pvalues
from paribus._methods.models import Models
from paribus._methods.nuisances import Nuisances
from paribus._types import Bools, Floats


def redrawn_by_given(nuisances: Nuisances, models: Models) -> list[Digest]:
    """Empty without a given model to test. Its draws are its own, so that their noise is not the built-in model's."""
    if models.given is None or nuisances.problem.is_series:
        return []
    apart = replace(nuisances.seeds, seed=nuisances.seeds.integer("given model"), is_fixed=False)
    return [redrawn_effects(nuisances.amended(seeds=apart), models.given, models.leads)]


def pvalues(estimates: Estimates, nuisances: Nuisances, redrawn: Digest, given: list[Digest]) -> Floats:
    """For all features. The built-in model has been `redrawn`, and so has any `given` one."""
    fits = estimates.regressions.given
    by_models: dict[str, Floats] = {"model": np.ones(len(nuisances.problem.features.names))}
    if not nuisances.problem.is_series:  # where no folds are far enough apart
        by_models["model"] = learnt_pvalues(nuisances, fits, redrawn)
    if given:
        by_models["given model"] = learnt_pvalues(nuisances, fits, given[0], redrawn)
    found = combine_directions(
        estimates.pvalues() | {name: each[estimates.features] for name, each in by_models.items()}
    )
    return nuisances.spread(estimates.features, found, 1)


def holds_in_series(nuisances: Nuisances, estimates: Estimates) -> Bools:
    """For all features: whether its estimate holds beside the drift and the cycles, which no draw of one row sees."""
    return nuisances.spread(estimates.features, 1.0 * could_be_selected(combine_directions(estimates.pvalues()))) > 0


def could_be_selected(pvalue: Floats) -> Bools:
    return benjamini_hochberg(pvalue, DEFAULT_FDR)
