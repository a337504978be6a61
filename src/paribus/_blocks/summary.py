"""All that is kept of one block."""

from typing import Any, NamedTuple

import numpy as np

from paribus._blocks.groupings import cluster_keys
from paribus._methods.accounts.context import Associations
from paribus._methods.accounts.marginal import marginal_pvalues
from paribus._methods.estimates.tabulated import Tabulated
from paribus._methods.estimates.variables import Variable
from paribus._recipes import Analysis
from paribus._results.importance import ImportanceData
from paribus._types import Floats


class Summary(NamedTuple):
    """By feature."""

    result: ImportanceData
    slopes: dict[int, Tabulated]
    steps: dict[int, float]
    bent: set[int]
    """Where both the column's regression and the outcome's have curves or products."""
    alone: Floats
    """(3, features): on its own, the p-value of any shape, that of a line, and a single line's z-score."""
    residual_totals: Floats
    clusters: np.ndarray
    """A key for each of the user's."""

    @classmethod
    def of(cls, analysis: Analysis, clusters: Any) -> "Summary":
        result, nuisances, estimates, _ = analysis
        problem, regressions = nuisances.problem, estimates.regressions
        assert problem.block is not None
        features = estimates.features.tolist()
        slopes = {k: each.tabulated for k, each in zip(features, estimates.readings, strict=True) if each.tabulated}
        associations = Associations(nuisances)

        def line(variable: Variable | None) -> float:
            is_single = variable is not None and len(variable.slots) == len(regressions.given.shared.subjects) == 1
            return (
                associations.line(variable.slots[0]) * np.sign(variable.units[0]) if variable and is_single else np.nan
            )

        alone = [
            [associations.of(problem.drawn_columns[k])[0] for k in features],
            marginal_pvalues(nuisances, estimates.features),
            [line(estimates.variables.get(k)) for k in features],
        ]
        return cls(
            result,
            slopes,
            {k: each.step for k, each in estimates.variables.items()},
            {k for k in slopes if regressions.given.bent and nuisances.sampler.bent(problem.drawn_columns[k])},
            nuisances.spread(estimates.features, np.array(alone), np.nan),
            problem.block.groups @ (regressions.given.residuals * problem.sampling.weights),
            np.zeros(0, np.uint64) if clusters is None else np.unique(cluster_keys(clusters)[problem.rows]),
        )
