"""A treatment's average effect among the rows with low, middle and high values of a variable, or with each level."""

from collections.abc import Iterator

import numpy as np
from scipy.special import stdtrit

from paribus._inference.means import degrees_of_freedom, mean, std_error
from paribus._inference.pairs import Contrast
from paribus._methods.nuisances import Nuisances
from paribus._methods.pairs.contrasts import has_levels, points_of, written
from paribus._types import Bools

_FEWEST_UNITS = 5  # of each arm, for an interval


def by_subgroup(nuisances: Nuisances, feature: int) -> Iterator[Contrast]:
    """From the rows' own effects, whose mean is the average effect."""
    problem, comparison = nuisances.problem, nuisances.outcome.comparison
    assert comparison is not None
    treatment, (control, treated) = str(nuisances.outcome.settings["treatment"]), comparison.arms
    for text, rows in _subgroups(nuisances, int(problem.drawn_columns[feature][0])):
        arms = (problem.sampling.units[rows & (nuisances.outcome.values == arm)] for arm in (0, 1))
        if min(len(np.unique(each)) for each in arms) < _FEWEST_UNITS:
            continue
        sampling, effects = problem.sampling.take(np.flatnonzero(rows)), comparison.effects[:, rows]
        margins = stdtrit(degrees_of_freedom(sampling), 0.975) * std_error(effects, sampling)
        for measure, value, margin in zip(
            comparison.measures, mean(effects, sampling).tolist(), margins.tolist(), strict=True
        ):
            where = problem.features.names[feature], text, f"the {measure}"
            yield Contrast(treatment, treated, control, *where, value, value - margin, value + margin)


def _subgroups(nuisances: Nuisances, column: int) -> Iterator[tuple[str, Bools]]:
    values = nuisances.problem.table.values[:, column]
    is_seen = ~np.isnan(values)
    if has_levels(nuisances, column):
        yield from ((each.text, values == values[each.row]) for each in points_of(nuisances, column, is_seen))
        return
    thirds = np.searchsorted(np.quantile(values[is_seen], [1 / 3, 2 / 3], method="lower"), values)
    for third in np.unique(thirds[is_seen]):
        rows = np.flatnonzero(is_inside := is_seen & (thirds == third))
        ends = list(dict.fromkeys(rows[[values[rows].argmin(), values[rows].argmax()]].tolist()))
        yield " to ".join(written(nuisances, column, ends)), is_inside
