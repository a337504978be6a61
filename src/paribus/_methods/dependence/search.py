"""The search for dependence that would make the tests too sure."""

from dataclasses import replace

from paribus._errors import listing
from paribus._methods.dependence.candidates import (
    groupings,
    timelines,
)
from paribus._methods.dependence.remedies import Remedies
from paribus._methods.dependence.residuals import Candidate, Residuals, is_identifier
from paribus._methods.dependence.series import raw_series, shows, with_cycles
from paribus._methods.nuisances import Nuisances
from paribus._progress import step

_MOST_FINDINGS = 4  # each costs a refit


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
    nuisances = _clustered_where_needed(nuisances, remedies) if searches else nuisances
    problem, names = nuisances.problem, problem.table.names
    repeated = [names[each.column] for each in candidates if is_identifier(each) and not remedies.has(each)]
    if not repeated or problem.sampling.clusters is not None:
        return nuisances
    note = (
        f"The identifier {listing(repeated)} repeats, but its rows did not look alike, and were taken as independent. "
        "If they belong together, pass it as clusters (--cluster)."
    )
    return nuisances.amended(problem=replace(problem, notes=(*problem.notes, note)))


def _clustered_where_needed(nuisances: Nuisances, remedies: Remedies) -> Nuisances:
    """An effect takes out a level's mean, but not its own history or slopes. Those show in the products themselves."""
    for grouping in remedies.only_effects:
        if Residuals(nuisances, remedies).products_are_alike(grouping):
            more = remedies.clustered(grouping)
            helps = more.problem.sampling.n_units != nuisances.problem.sampling.n_units
            remedies = more if helps else remedies.given_up(grouping)
            nuisances = nuisances.refitted(remedies.problem)
    return nuisances
