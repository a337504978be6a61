"""The average effect of a treatment, and how far its arms can be compared."""

import numpy as np
from scipy.special import stdtrit

from paribus._data.limits import MIN_ROWS
from paribus._errors import listing
from paribus._inference.means import degrees_of_freedom, mean, std_error, upper_tail
from paribus._methods.nuisances import Nuisances
from paribus._types import Bools, Floats

_UNLIKELY = 0.1  # of an arm's share; for equal arms a chance of 0.05, where rows are usually trimmed
_POOR = 0.1  # of the rows


def average_effects(nuisances: Nuisances) -> list[tuple[str, str, str, float, float, float, float, float]]:
    """For each measure: the two arms, its name, the effect with its 95% interval and p-value, and the overlap.

    The overlap is the area that the two arms' distributions of the propensity share.
    """
    if (comparison := nuisances.outcome.comparison) is None:
        return []
    sampling, (control, treated) = nuisances.problem.sampling, comparison.arms
    effects, errors = mean(comparison.effects, sampling), std_error(comparison.effects, sampling)
    margins, pvalues = (
        stdtrit(degrees_of_freedom(sampling), 0.975) * errors,
        2 * upper_tail(abs(effects), errors, sampling),
    )
    overlap = float(mean(_relative_chance(nuisances, comparison.propensity), sampling))
    rows = zip(comparison.measures, effects.tolist(), margins.tolist(), pvalues.clip(max=1).tolist(), strict=True)
    return [(treated, control, name, size, size - half, size + half, p, overlap) for name, size, half, p in rows]


def unadjustable_rows(nuisances: Nuisances) -> dict[str, Bools]:
    """Among the user's rows, by their reason: those that lack a confounder, which no filled value would stand for."""
    if not (columns := _gappy_confounders(nuisances)):
        return {}
    problem = nuisances.problem
    lacking = np.isnan(problem.table.values[:, columns]).any(1)
    assert problem.response.treatment is not None
    arm = problem.response.treatment.values
    if min((~lacking & (arm == side)).sum() for side in (0, 1)) < MIN_ROWS:
        return {}
    rows = np.zeros(len(problem.kept), dtype=bool)
    rows[problem.rows] = lacking
    names = listing((problem.table.names[j] for j in columns), 5)
    return {f"that lack {names}, which predict(s) both the arm and the outcome,": rows}


def confounding_doubts(nuisances: Nuisances) -> list[str]:
    names = listing((nuisances.problem.table.names[j] for j in _gappy_confounders(nuisances)), 5)
    return [f"{names} may confound the treatment on the rows with gaps there; fill those or leave them out"] * bool(
        names
    )


def _gappy_confounders(nuisances: Nuisances) -> list[int]:
    problem = nuisances.problem
    if problem.response.treatment is None or not (gaps := np.isnan(problem.table.values)).any():
        return []
    assert nuisances.outcome.comparison is not None
    return [j for j in nuisances.outcome.comparison.confounders if gaps[:, j].any()]


def overlap_notes(nuisances: Nuisances) -> list[str]:
    if (comparison := nuisances.outcome.comparison) is None:
        return []
    lonely = float(
        mean(1.0 * (_relative_chance(nuisances, comparison.propensity) < _UNLIKELY), nuisances.problem.sampling)
    )
    note = (
        f"The overlap of the arms is poor: {lonely:.0%} of the rows had almost no chance of one arm, given their "
        "columns. The tests say little about those rows, and the average effect extrapolates to them. Keep only rows "
        "that could have had either arm, and drop any column that was measured after the treatment."
    )
    return [note] * (lonely > _POOR)


def _relative_chance(nuisances: Nuisances, propensity: Floats) -> Floats:
    """Each row's chance of its less likely arm, over that arm's share."""
    share = mean(propensity, nuisances.problem.sampling)
    return np.minimum(propensity / share, (1 - propensity) / (1 - share))
