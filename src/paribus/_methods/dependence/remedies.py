"""What is done about each kind of dependence, and what the user is told of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from paribus._data.limits import MIN_CLUSTERS, MOST_LEVELS
from paribus._data.problem import Problem
from paribus._data.sampling import crossed, numbered
from paribus._data.screening import NAMES_CLUSTERS, ROWS_A_LEVEL
from paribus._data.shared import NO_COLUMN, Effect
from paribus._errors import listing
from paribus._inference.cycles import cycle_terms
from paribus._methods.dependence.candidates import (
    FEWEST_TIMES,
    Grouping,
    Timeline,
    constant_within,
    is_sorted_by_outcome,
)
from paribus._types import Floats, Ints

_ROWS_A_BLOCK, _MOST_BLOCKS = 20, 100  # twice the reach of the lags; more blocks would gain nothing in a t-test
_FEWEST_ROWS_A_BLOCK, _ENOUGH_BLOCKS = 6, 25  # a t-test on fewer blocks can hardly reach the small p-values of a list
_BLOCKS_A_WAVE = 4  # faster waves would make the residuals of neighbouring blocks depend on each other
_SLOWEST_WAVES = 3
_MOST_UNKNOWN = 0.1  # of the rows; those with no label or time stay dependent on others
_OVERRIDE = "To override this, pass {} or dependence='ignore' (--dependence ignore)."


@dataclass(frozen=True)
class Remedies:
    """The findings so far. All are applied anew each time, as what suits one depends on the others."""

    given: Problem
    findings: tuple[Grouping | Timeline, ...] = ()
    as_clusters: tuple[Grouping, ...] = ()
    """Those whose rows are still alike after an effect for each level."""
    unsolved: tuple[str, ...] = ()

    def add(self, found: Grouping | Timeline) -> "Remedies":
        if isinstance(found, Timeline) and found.n_times < FEWEST_TIMES:
            found = found.as_levels
        return replace(self, findings=(*self.findings, found))

    def clustered(self, grouping: Grouping) -> "Remedies":
        return replace(self, as_clusters=(*self.as_clusters, grouping))

    def given_up(self, found: Grouping | Timeline) -> "Remedies":
        return replace(self, unsolved=(*self.unsolved, found.name))

    def has(self, found: Grouping | Timeline) -> bool:
        return found in self.findings

    @property
    def only_effects(self) -> list[Grouping]:
        groupings = (each for each in self.findings if isinstance(each, Grouping) and each not in self.as_clusters)
        return [each for each in groupings if self._takes_effects(each)]

    @property
    def could_be_clusters(self) -> list[Grouping]:
        return [each for each in self.only_effects if len(each.levels) >= 2 * MIN_CLUSTERS]

    def unsettled(self, candidate: Grouping | Timeline) -> Iterator[Ints]:
        """The groups of rows in which a candidate could still show."""
        if isinstance(candidate, Grouping):
            yield from [candidate.groups] * (not self.has(candidate) or self.problem.sampling.clusters is None)
        elif not self.has(candidate):
            yield from candidate.scales(len(candidate.times) // 2)
            yield from map(candidate.phases, candidate.periods)
        else:
            # The edges of the blocks cut some pairs of close rows, which is allowed for.
            units, count = self.problem.sampling.units, self.problem.sampling.n_units
            is_cut = count <= _MOST_BLOCKS and _fit_in_blocks(candidate, count // 2, units)
            yield from candidate.scales(count // 4 if is_cut else len(candidate.times) // 2)

    @cached_property
    def problem(self) -> Problem:
        problem, notes = self.given, []
        # Only one timeline can give the blocks and the lags, and the finest comes nearest to a series.
        for each in sorted(self.findings, key=lambda each: -each.n_times if isinstance(each, Timeline) else -np.inf):
            if isinstance(each, Grouping):
                problem, done = self._by_levels(problem, each)
            else:
                problem, done = _by_time(problem, each, self._takes_effects(each.as_levels))
            problem = replace(problem, dependence=(*problem.dependence, each.name))
            notes.append(self._note(each, done))
        if problem.shared and len(problem.unlabeled):
            notes.append(
                "The unlabeled rows were not used, as it is not known what they share with the others; leave them out."
            )
            problem = replace(problem, unlabeled=problem.unlabeled[:0])
        doubts = [f"the rows are alike {name} in a way that could not be allowed for" for name in self.unsolved]
        doubts += [
            f"the rows are alike {each.name}, which is missing for {each.unknown:.0%} of them"
            for each in self.findings
            if each.unknown > _MOST_UNKNOWN
        ]
        return replace(problem, notes=(*notes, *problem.notes), doubts=tuple(doubts))

    def _note(self, found: Grouping | Timeline, done: list[str]) -> str:
        remedy = f"so {', and '.join(done)}" if done else "and nothing could be done about it"
        if self.given.time is not None and found is self.findings[0]:
            return f"Rows may be alike {found.name}, {remedy}."
        option = "clusters (--cluster)" if isinstance(found, Grouping) else "time (--time)"
        return f"Rows are not independent: they are alike {found.name}, {remedy}. {_OVERRIDE.format(option)}"

    def _by_levels(self, problem: Problem, grouping: Grouping) -> tuple[Problem, list[str]]:
        groups, done = grouping.groups, []
        units = _joined(problem.sampling.units, groups)
        can_cluster = _worth(units) >= MIN_CLUSTERS / 2 and units.max() + 1 >= MIN_CLUSTERS
        levels = grouping.levels
        if self._takes_effects(grouping) or (not can_cluster and len(levels) <= min(MOST_LEVELS, len(groups) // 4)):
            effect = _level_effects(grouping)
            is_variable = grouping.column != NO_COLUMN and problem.active[grouping.column]
            labels = (*problem.shared.labels, *[grouping.column] * int(is_variable))
            problem = replace(
                problem, shared=replace(problem.shared, effects=(*problem.shared.effects, effect), labels=labels)
            )
            done.append(f"each of the {len(levels):,} levels was given an effect of its own")
        if can_cluster and (not done or grouping in self.as_clusters):
            problem = _without_name(replace(problem, sampling=problem.sampling.clustered(units)), grouping)
            done.append(f"they were taken as {units.max() + 1:,} clusters")
        return problem, done

    def _takes_effects(self, grouping: Grouping) -> bool:
        """Effects lose less power than clusters, but would leave nothing of what is constant within the levels."""
        groups, response = grouping.groups, self.given.response
        if not _has_large_levels(grouping) or (grouping.names_units and grouping.column in self.given.forms.values()):
            return False
        compared = [response.values, *([] if response.treatment is None else [response.treatment.values])]
        varies = all(crossed(groups, each).max() > groups.max() for each in compared)
        return bool(varies) and set(constant_within(self.given, groups)) <= {grouping.column}


def _without_name(problem: Problem, grouping: Grouping) -> Problem:
    """A column that only names the clusters is no variable. Those that were taken for its bands are, after all."""
    j, table, features = grouping.column, problem.table, problem.features
    if not (grouping.names_units or j in table.levels) or not problem.active[j]:
        return problem
    forms = {form: base for form, base in problem.forms.items() if base != j}
    active, freed = problem.active.copy(), list(problem.forms.keys() - forms.keys())
    active[j], active[freed] = False, True
    columns = tuple(np.setdiff1d(each, freed) if j in each else each for each in features.columns)
    tested = (features.tested | [each[0] in freed for each in columns]) & [active[each].any() for each in columns]
    if not tested.any():
        return problem
    notes = [note for note in problem.notes if forms or not note.startswith("Some columns are another form")]
    return replace(
        problem,
        active=active,
        forms=forms,
        features=replace(features, columns=columns, tested=tested),
        shared=replace(problem.shared, labels=tuple(each for each in problem.shared.labels if each != j)),
        notes=(NAMES_CLUSTERS.format(listing([table.names[j]])), *notes),
    )


def _has_large_levels(grouping: Grouping) -> bool:
    return len(grouping.levels) <= min(MOST_LEVELS, len(grouping.labels) * (1 - grouping.unknown) / ROWS_A_LEVEL)


def _level_effects(grouping: Grouping) -> Effect:
    """Against the rows with no label, or else the first level."""
    return Effect(
        grouping.column, (grouping.labels == grouping.levels[int(not grouping.unknown) :, None]).astype(float)
    )


def _by_time(problem: Problem, line: Timeline, takes_effects: bool) -> tuple[Problem, list[str]]:
    rows, shared, done = len(line.times), problem.shared, []
    fewest = np.clip(rows // _FEWEST_ROWS_A_BLOCK, MIN_CLUSTERS, _ENOUGH_BLOCKS)
    count, order = int(np.clip(rows // _ROWS_A_BLOCK, fewest, _MOST_BLOCKS)), line.order
    # In a table sorted by the outcome, a row's place and its neighbours would give its outcome away.
    is_adjusted = problem.time is not None or not is_sorted_by_outcome(problem, order)
    blocks = whole_clusters(line, count, problem.sampling.units)
    # The jumps from one series to the next would pass for an effect of the column that names them, so it goes too.
    if line.series is not None and line.series.column not in shared.columns and _has_large_levels(line.series):
        shared = replace(shared, effects=(*shared.effects, _level_effects(line.series)._replace(column=NO_COLUMN)))
    if is_adjusted and (takes_effects or (blocks is None and _has_large_levels(line.as_levels))):
        shared = replace(shared, effects=(*shared.effects, _level_effects(line.as_levels)))
        done.append(f"the analysis adjusted for each of the {line.n_times:,} times")
    elif is_adjusted:
        waves = np.cos(np.pi * np.outer(1 + np.arange(_SLOWEST_WAVES + count // _BLOCKS_A_WAVE), line.places))
        periods = list(line.periods[: rows // ROWS_A_LEVEL // 2])
        effect = Effect(line.column, np.vstack([line.places, waves, cycle_terms(line.times, periods)]))
        cycles = [(line.column, period) for period in periods if line.column != NO_COLUMN]
        shared = replace(shared, effects=(*shared.effects, effect), cycles=(*shared.cycles, *cycles))
        done.append(f"the analysis adjusted for slow trends{_cycle_phrase(problem, line, periods)}")
    if blocks is None:
        return replace(problem, shared=shared), done
    if is_adjusted and shared.order is None:
        shared = replace(shared, order=order, order_column=line.column)
        done[-1] += " and for the rows just before each row"
    done.append(f"{blocks.max() + 1} blocks of neighbouring rows were taken as clusters")
    return replace(problem, shared=shared, sampling=problem.sampling.clustered(blocks)), done


def _cycle_phrase(problem: Problem, line: Timeline, periods: list[float]) -> str:
    is_date = problem.time.is_date if problem.time is not None else line.column in problem.table.dates
    unit = " days" if is_date else " rows" if line.column == NO_COLUMN and problem.time is None else ""
    if is_date and max(periods, default=0) < 2:
        unit, periods = " hours", [24 * period for period in periods]
    lengths = ", ".join(f"{period:.3g}" for period in sorted(periods, reverse=True))
    return f", for cycles (of {lengths}{unit})" if periods else ""


def whole_clusters(line: Timeline, count: int, units: Ints) -> Ints | None:
    """Blocks of time that cut no cluster. None if the clusters last longer than blocks, or too few blocks are left."""
    blocks = numbered((_middles(line, units) * count).astype(int))
    return blocks if _fit_in_blocks(line, count, units) and blocks.max() + 1 >= MIN_CLUSTERS else None


def _fit_in_blocks(line: Timeline, count: int, units: Ints) -> bool:
    """Whether the units' rows are no more spread out than they would be, evenly, over one of `count` blocks."""
    return bool(np.abs(line.places - _middles(line, units)).mean() * count <= 0.25)


def _middles(line: Timeline, units: Ints) -> Floats:
    return (np.bincount(units, line.places) / np.bincount(units))[units]


def _joined(first: Ints, second: Ints) -> Ints:
    """The smallest clusters that cut neither kind of group."""
    size = first.max() + second.max() + 2
    links = scipy.sparse.coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), (size, size))
    return numbered(connected_components(links, directed=False)[1][first])


def _worth(units: Ints) -> float:
    """The number of equal clusters that would tell as much."""
    sizes: Floats = np.bincount(units).astype(float)
    return float(sizes.sum() ** 2 / (sizes @ sizes))
