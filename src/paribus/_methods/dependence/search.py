"""The search for dependence that would make the tests too sure."""

from dataclasses import replace

from paribus._errors import listing
from paribus._methods.dependence.candidates import (
    FEWEST_TIMES,
    Timeline,
    coarse_columns,
    groupings,
    is_sorted,
    order_of_rows,
    timelines,
)
from paribus._methods.dependence.remedies import Remedies
from paribus._methods.dependence.residuals import Candidate, Residuals, is_identifier
from paribus._methods.dependence.series import SCREENED_COLUMNS, raw_series, shows, with_cycles
from paribus._methods.dependence.succession import is_short_series, succession_along
from paribus._methods.dependence.turns import in_turns
from paribus._methods.nuisances import Nuisances
from paribus._progress import step
from paribus._types import Floats

_MOST_FINDINGS = 4  # each costs a refit
_AS_SERIES = "They look like a series, so a finding had to hold beside its drift and cycles. "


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
        nuisances = _with_succession(_clustered_where_needed(nuisances, remedies), remedies, raw, lines)
    problem, names = nuisances.problem, problem.table.names
    repeated = [names[each.column] for each in candidates if is_identifier(each) and not remedies.has(each)]
    if not repeated or problem.sampling.clusters is not None:
        return nuisances
    note = (
        f"The identifier {listing(repeated)} repeats, but its rows did not look alike, and were taken as independent. "
        "If they belong together, pass it as clusters (--cluster)."
    )
    return nuisances.amended(problem=replace(problem, notes=(*problem.notes, note)))


def _with_succession(nuisances: Nuisances, remedies: Remedies, raw: Floats, lines: list[Timeline]) -> Nuisances:
    """The order of the rows is looked at last, and changes no fit."""
    problem, line = nuisances.problem, order_of_rows(nuisances.problem)
    times = [each for each in remedies.findings if isinstance(each, Timeline) and each.n_times >= FEWEST_TIMES]

    def is_alike(along: Timeline) -> bool:
        return shows(nuisances, raw, along) and Residuals(nuisances, remedies).clearest([along]) is not None

    # Treatments and visits come in turns by design, and would be erased. They count only if nothing else could show.
    numbers, is_set = problem.active & ~problem.categorical, coarse_columns(problem)
    is_only = problem.sampling.clusters is None and is_set[numbers].all()
    among = numbers & (is_only | ~is_set)
    columns = raw_series(nuisances, among)[::-1][: min(among.sum(), SCREENED_COLUMNS)]  # without the outcome
    turns = in_turns(line, columns)
    turns = turns if turns and (is_short_series(turns, nuisances, columns) or is_alike(turns)) else None
    if turns is None and any(is_sorted(each.times[line.order], 0) for each in times):
        return nuisances
    line = with_cycles(nuisances, line, raw)
    # The search may have missed a short series along its dates too.
    unsettled = [line, *(each for each in lines if not times)]
    short = next((each for each in unsettled if is_short_series(each, nuisances, raw[1:])), None)
    if not (turns or short or is_alike(line)):
        return nuisances
    name = (turns or short or line).name
    if (succession := succession_along(short or line, turns, nuisances, raw, short is not None)) is None:
        doubt = f"the rows are alike {name} in a way that could not be allowed for"
        return nuisances.amended(problem=replace(problem, doubts=(*problem.doubts, doubt)))
    alike = f"The rows take turns and are alike {name}" if turns else "Neighbouring rows are alike"
    note = (
        f"{alike}, so intervals were widened where that matters; the order moved no estimate. "
        f"{_AS_SERIES if succession.is_series else ''}If the rows are in order of time, pass time (--time)"
        f"{' and add a column that says whose turn it is' if turns else ''}, which finds more. "
        "If they are independent and were only sorted, pass dependence='ignore' (--dependence ignore)."
    )
    found = {"succession": succession, "dependence": (*problem.dependence, name), "notes": (note, *problem.notes)}
    return nuisances.amended(problem=replace(problem, **found))  # type: ignore[arg-type]


def _clustered_where_needed(nuisances: Nuisances, remedies: Remedies) -> Nuisances:
    """An effect takes out a level's mean, but not its own history or slopes. Those show in the products themselves."""
    for grouping in remedies.only_effects:
        if Residuals(nuisances, remedies).products_are_alike(grouping):
            more = remedies.clustered(grouping)
            helps = more.problem.sampling.n_units != nuisances.problem.sampling.n_units
            remedies = more if helps else remedies.given_up(grouping)
            nuisances = nuisances.refitted(remedies.problem)
    return nuisances
