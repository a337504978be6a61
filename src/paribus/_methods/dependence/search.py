"""The search for dependence that would make the tests too sure."""

from dataclasses import replace

import numpy as np

from paribus._data.limits import MIN_CLUSTERS
from paribus._errors import listing
from paribus._methods.dependence.candidates import (
    FEWEST_TIMES,
    Grouping,
    Timeline,
    groupings,
    is_sorted,
    order_of_rows,
    timelines,
)
from paribus._methods.dependence.remedies import Remedies
from paribus._methods.dependence.residuals import Candidate, Residuals, is_identifier
from paribus._methods.dependence.series import raw_series, shows, with_cycles
from paribus._methods.dependence.succession import succession_along
from paribus._methods.nuisances import Nuisances
from paribus._progress import step
from paribus._types import Floats

_MOST_FINDINGS = 4  # each costs a refit
_AS_SERIES = "They look like a series, so a finding had to hold beside its drift and cycles, and no sets were sought. "


@step("Looking for dependent rows")
def allow_for_dependence(nuisances: Nuisances, searches: bool) -> Nuisances:
    """Find the clearest dependence, allow for it, refit, and look for what is left."""
    problem = nuisances.problem
    if not searches and problem.time is None:
        return nuisances
    raw, remedies = raw_series(nuisances, problem.active & ~problem.categorical), Remedies(problem)
    lines = [with_cycles(nuisances, line, raw) for line in timelines(problem)]
    if problem.time is not None:
        remedies = remedies.add(lines.pop(0))
        nuisances = nuisances.refitted(remedies.problem)
    candidates: list[Candidate] = []
    if searches:
        lines = [line for line in lines if shows(nuisances, raw, line)]
        candidates = [*remedies.findings, *groupings(problem, nuisances.dictionary), *lines]
    for count in range(_MOST_FINDINGS + 1):
        residuals = Residuals(nuisances, remedies)
        if (found := residuals.clearest(candidates)) is None:
            break
        if count == _MOST_FINDINGS or remedies.has(found):
            candidates = [each for each in candidates if each is not found] * (count < _MOST_FINDINGS)
            remedies = remedies.given_up(found)
            nuisances = nuisances.amended(problem=replace(nuisances.problem, doubts=remedies.problem.doubts))
            continue
        within = next((each for each in remedies.could_be_clusters if residuals.lies_within(found, each)), None)
        remedies = remedies.add(found) if within is None else remedies.clustered(within)
        nuisances = nuisances.refitted(remedies.problem)
    if searches:
        nuisances, remedies = _clustered_where_needed(nuisances, remedies, candidates)
        nuisances = _with_succession(nuisances, remedies, raw)
    problem, names = nuisances.problem, problem.table.names
    repeated = [names[each.column] for each in candidates if is_identifier(each) and not remedies.has(each)]
    if not repeated or problem.sampling.clusters is not None:
        return nuisances
    note = (
        f"The identifier {listing(repeated)} repeats, but its rows did not look alike, and were taken as independent. "
        "If they belong together, pass it as clusters (--cluster)."
    )
    return nuisances.amended(problem=replace(problem, notes=(*problem.notes, note)))


def _with_succession(nuisances: Nuisances, remedies: Remedies, raw: Floats) -> Nuisances:
    """The order of the rows is looked at last, and changes no fit."""
    problem, line = nuisances.problem, order_of_rows(nuisances.problem)
    times = [each for each in remedies.findings if isinstance(each, Timeline) and each.n_times >= FEWEST_TIMES]
    if any(is_sorted(each.times[line.order], 0) for each in times):
        return nuisances
    line = with_cycles(nuisances, line, raw)
    if not shows(nuisances, raw, line) or Residuals(nuisances, remedies).clearest([line]) is None:
        return nuisances
    series = np.vstack([raw[:1], nuisances.regression.remainder.tested])
    if (succession := succession_along(line, problem, series, raw[1:])) is None:
        doubt = f"the rows are alike {line.name} in a way that could not be allowed for"
        return nuisances.amended(problem=replace(problem, doubts=(*problem.doubts, doubt)))
    note = (
        "Neighbouring rows are alike, so intervals were widened where that matters; the order moved no estimate. "
        f"{_AS_SERIES if succession.is_series else ''}If the rows are in order of time, pass time (--time), which "
        "finds more. If they are independent and were only sorted, pass dependence='ignore' (--dependence ignore)."
    )
    found = {"succession": succession, "dependence": (*problem.dependence, line.name), "notes": (note, *problem.notes)}
    return nuisances.amended(problem=replace(problem, **found))  # type: ignore[arg-type]


def _clustered_where_needed(
    nuisances: Nuisances, remedies: Remedies, candidates: list[Candidate]
) -> tuple[Nuisances, Remedies]:
    """An effect takes out a level's mean, but not its own history or slopes. Those show in the products themselves.

    So do those of subjects who all got the same treatments, and whose columns are therefore not alike.
    """
    units = [each for each in candidates if isinstance(each, Grouping) and each.names_units and not remedies.has(each)]
    for grouping in *remedies.only_effects, *(each for each in units if len(each.levels) >= MIN_CLUSTERS):
        if Residuals(nuisances, remedies).products_are_alike(grouping):
            more = (remedies if remedies.has(grouping) else remedies.add(grouping)).clustered(grouping)
            helps = more.problem.sampling.n_units != nuisances.problem.sampling.n_units
            remedies = more if helps else remedies.given_up(grouping)
            nuisances = nuisances.refitted(remedies.problem)
    return nuisances, remedies
