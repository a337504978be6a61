"""The ways in which the rows of a table could depend on each other."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from paribus._data.cells.identifiers import TIME_NAME, is_code_name, is_numbering
from paribus._data.copies import copied_rows
from paribus._data.packed import columns_of
from paribus._data.problem import Problem
from paribus._data.replicates import replicate_groups
from paribus._data.sampling import evenly
from paribus._data.shared import NO_COLUMN
from paribus._regression.budget import GOLDEN_RATIO
from paribus._regression.curves import CLIP
from paribus._regression.dictionary import FEW_VALUES, Dictionary
from paribus._types import Bools, Floats, Ints

FEWEST_TIMES = 20
"""Fewer different times are levels, and too few for blocks."""

_FEWEST_GROUPS = 3  # of equal size
_MOST_UNEVEN = 0.2
"""A number whose values are worth a smaller share of as many equal groups is a count, or a measurement with a floor."""
_FEWEST_TIED = 0.1  # of the rows; fewer cannot raise a variance by much
_BLOCK_GROWTH = 4  # dependence shows about as well in blocks within this factor of its reach
_PHASES = 6
_FILLED_PANEL = 0.5  # of its cells; in an emptier one, rows would have cells of their own by chance
_FINE_VALUES, _FEWEST_FINE = 20, 5  # with fewer values or columns, rows are often near each other by chance
_MOST_COMPARED_ROWS = 50_000  # replicates need every pair of rows, which in a taller table outlasts the analysis
_MOST_FINE = 256  # bounds the work; distances over so many columns are precise to a twentieth


@dataclass(frozen=True, eq=False)
class Grouping:
    """Rows with the same label may be alike."""

    name: str
    """To follow "alike"."""
    labels: Floats
    """NaN for a row that belongs to no group."""
    column: int = NO_COLUMN
    is_identifier: bool = False
    names_units: bool = False
    """Whether the column evidently names subjects or sites, even if it is still among the variables."""

    @property
    def groups(self) -> Ints:
        return np.unique(self.labels, return_inverse=True, equal_nan=False)[1]

    @property
    def levels(self) -> Floats:
        return np.unique(self.labels[~np.isnan(self.labels)])

    @property
    def unknown(self) -> float:
        """The share of the rows that have no label."""
        return float(np.isnan(self.labels).mean())


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rows that are close in time, or at the same point of a cycle, may be alike."""

    name: str
    times: Floats
    column: int = NO_COLUMN
    periods: tuple[float, ...] = ()
    unknown: float = 0.0
    """The share of the rows whose time is made up."""
    series: Grouping | None = None
    """If `times` only puts several series one after another. Their cycles are those of the time itself."""

    @cached_property
    def n_times(self) -> int:
        return len(np.unique(self.times))

    @cached_property
    def order(self) -> Ints:
        return np.argsort(self.times, kind="stable")

    @property
    def as_levels(self) -> Grouping:
        return Grouping(self.name, self.times, self.column)

    @cached_property
    def places(self) -> Floats:
        """Between 0 and 1, evenly spaced but for ties."""
        return np.asarray((rankdata(self.times) - 0.5) / len(self.times))

    def blocks(self, count: int) -> Ints:
        return np.unique((self.places * count).astype(int), return_inverse=True)[1]

    def scales(self, most: int) -> Iterator[Ints]:
        """Ever longer blocks, from `most` of them to a few."""
        while most >= _FEWEST_GROUPS:
            yield self.blocks(most)
            most //= _BLOCK_GROWTH

    def phases(self, period: float) -> Ints:
        return np.rint((self.times - self.times.min()) / period * _PHASES).astype(int) % _PHASES


def groupings(problem: Problem, dictionary: Dictionary) -> list[Grouping]:
    """Columns with few values are left out, as the regressions take those level by level already."""
    table, rows, found = problem.table, len(problem.table.values), []
    for j in np.flatnonzero((problem.distinct > FEW_VALUES) & (problem.distinct <= (1 - _FEWEST_TIED) * rows)).tolist():
        if j in problem.forms:
            continue
        labels = table.values[:, j]
        sizes = np.unique(labels[~np.isnan(labels)], return_counts=True)[1]
        is_number = problem.active[j] and j not in table.levels and not problem.categorical[j]
        least = max(_FEWEST_GROUPS, _MOST_UNEVEN * len(sizes) * is_number)
        if sizes.sum() - len(sizes) >= _FEWEST_TIED * rows and sizes.sum() ** 2 >= least * (sizes @ sizes):
            name = f"within the levels of {table.names[j]!r}"
            found.append(Grouping(name, labels, j, not problem.active[j], _names_units(problem, j)))
    numbering = set(np.flatnonzero(~problem.active & (problem.distinct == rows)).tolist())
    if (
        first := copied_rows(columns_of(table.values, (j for j in range(len(table.names)) if j not in numbering)))
    ) is not None:
        # Rows that one factor tells apart, as the arms of an experiment are, are equal by design.
        most = (problem.distinct + np.isnan(table.values).any(0))[coarse_columns(problem)].max(initial=0)
        if problem.active.sum() > 1 and most < len(np.unique(first)):
            found.insert(0, Grouping("where they are equal in every variable", first.astype(float)))
    elif (groups := _replicates(dictionary, rows)) is not None:
        found.append(Grouping("where they are nearly equal in their measurements", groups.astype(float)))
    # Of candidates that group the rows alike, the first is named.
    return sorted(
        found,
        key=lambda each: (not each.is_identifier, each.column != NO_COLUMN and not problem.categorical[each.column]),
    )


def _names_units(problem: Problem, j: int) -> bool:
    """Under any other name, subjects are still numbered one after another as they are listed."""
    name, values = problem.table.names[j], problem.table.values[:, j]
    if j in problem.table.levels:
        return not problem.active[j] or is_code_name(name)
    is_listed = np.count_nonzero(np.diff(values[np.argsort(problem.rows)])) < problem.distinct[j] >= _FINE_VALUES
    return bool(not problem.active[j] or problem.categorical[j] or (is_listed and is_numbering(name, values)))


def _replicates(dictionary: Dictionary, rows: int) -> Ints | None:
    slots = np.flatnonzero(dictionary.distinct[dictionary.owner[: dictionary.n_values]] >= _FINE_VALUES)
    if len(slots) < _FEWEST_FINE or rows > _MOST_COMPARED_ROWS:
        return None
    return replicate_groups(dictionary.linear[evenly(slots, _MOST_FINE), :rows].clip(-CLIP, CLIP), _FEWEST_TIED)


def coarse_columns(problem: Problem) -> Bools:
    """Those that an experimenter may have set. That they repeat or run in turns is no sign of dependence."""
    return problem.active & (problem.categorical | (problem.distinct < _FINE_VALUES))


def timelines(problem: Problem) -> list[Timeline]:
    """The user's, or else the columns of dates and times."""
    table, found = problem.table, []
    if problem.time is not None:
        times = problem.time.values
        column = next((j for j in np.flatnonzero(problem.active) if np.array_equal(table.values[:, j], times)), None)
        along = f"along {problem.time.name!r}" if problem.time.name else "along the given time"
        found.append(Timeline(along, times, NO_COLUMN if column is None else int(column)))
    for j, name in enumerate(table.names if problem.time is None else ()):
        is_time = j in table.dates or (j not in table.levels and isinstance(name, str) and TIME_NAME.fullmatch(name))
        if is_time and problem.distinct[j] >= FEWEST_TIMES:
            # Rows with no time are spread evenly, as all at one time they would make a false peak.
            gaps = np.isnan(times := table.values[:, j].copy())
            times[gaps] = np.quantile(times[~gaps], np.arange(gaps.sum()) * GOLDEN_RATIO % 1, method="lower")
            found.append(Timeline(f"along {name!r}", times, problem.forms.get(j, j), unknown=float(gaps.mean())))
    return found + [panel for line in found if (panel := _series_by_series(problem, line)) is not None]


def order_of_rows(problem: Problem) -> Timeline:
    return Timeline("along the order of the rows", problem.rows.astype(float))


def _series_by_series(problem: Problem, line: Timeline) -> Timeline | None:
    """In a panel, a row follows the last of its own firm or station: the column that has one row a level and time."""
    rows, ticks = len(line.times), np.unique(line.times, return_inverse=True)[1]
    could_be = (problem.distinct > 1) & (problem.distinct * line.n_times <= rows / _FILLED_PANEL)
    for j in np.flatnonzero(could_be & (FEWEST_TIMES <= line.n_times < (1 - _FEWEST_TIED) * rows)).tolist():
        times = np.unique(problem.table.values[:, j], return_inverse=True)[1] * float(line.n_times) + ticks
        if len(np.unique(times)) >= (1 - _FEWEST_TIED) * rows:
            name = f"{line.name} within each level of {problem.table.names[j]!r}"
            return replace(line, name=name, times=times, series=Grouping(name, problem.table.values[:, j], j))
    return None


def constant_within(problem: Problem, groups: Ints) -> list[int]:
    """The columns that differ only between groups, which are numbered from 0."""
    first, possible = np.unique(groups, return_index=True)[1], problem.active & (problem.distinct <= groups.max() + 1)
    values = problem.table.values[:, possible]
    return np.flatnonzero(possible)[~(np.abs(values - values[first[groups]]) > 0).any(0)].tolist()


def is_sorted_by_outcome(problem: Problem, order: Ints) -> bool:
    """Or by its event flag, its rate or its arm."""
    response = problem.response
    keys = [*response.parts, *([] if response.exposure is None else [response.values / response.exposure.values])]
    return any(np.ptp(key) > 0 and is_sorted(key[order]) for key in keys)


def is_sorted(values: Floats, tolerance: float = 0.2) -> bool:
    """Whether they turn back at most `tolerance` times as often as if shuffled: sorted, or sorted within groups."""
    steps, shares = np.diff(values), np.unique(values, return_counts=True)[1] / len(values)
    return bool(min((steps < 0).sum(), (steps > 0).sum()) <= tolerance * len(steps) * (1 - shares @ shares) / 2)
