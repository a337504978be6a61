"""Finding the columns that cannot be treated as ordinary variables."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from paribus._data.cells.identifiers import (
    FEWEST_IDENTIFIERS,
    MANY_LEVELS,
    are_row_numbers,
    are_too_many,
    is_code,
    is_identifier_name,
    is_numbering,
)
from paribus._data.encoding import Vector
from paribus._data.frames import Table
from paribus._data.limits import MOST_LEVELS
from paribus._data.sampling import crossed
from paribus._errors import listing
from paribus._types import Bools, Floats, Ints

FEWEST_DIFFERENT_ROWS = 5  # no test of fewer reaches a useful level
ROWS_A_LEVEL = 10  # with fewer, an effect for each level would spend over a tenth of the rows

NAMES_CLUSTERS = "Left out, as it only names the clusters: {}. If it is an amount, call it so, such as 'dose' or 'age'."

_YEAR_9999 = 2_932_532  # in days since 1970
_HEAD_ROWS = 20  # enough to rule out most columns as row numbers


@dataclass(frozen=True)
class Screening:
    active: Bools
    """Columns that carry information, which every test conditions on."""
    testable: Bools
    distinct: Ints
    """The number of different values in each column."""
    copies: list[list[int]]
    """Sets of columns that hold the same information."""
    notes: list[str]


def screen_columns(
    table: Table, requested: Collection[int], trusts_rows: bool, clusters: Vector | None = None
) -> Screening:
    """`requested` columns were named by the user, and so are never taken for identifiers.

    `trusts_rows` says that the rows will be taken as independent, with no check. `clusters` are the user's, as labels.
    """
    distinct = np.zeros(len(table.names), dtype=int)
    constant, almost_constant, identifiers, repeating, incomplete = [], [], [], [], []
    codes, naming = list[int](), list[int]()
    same: dict[int, list[int]] = defaultdict(list)
    for j in range(len(table.names)):
        column = np.ascontiguousarray(table.values[:, j])
        observed = column[~np.isnan(column)]
        ordered = np.sort(observed)
        counts = np.diff(np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]])))
        distinct[j] = len(counts)
        if len(counts) < 2:
            constant.append(j)
        elif j not in requested and _is_identifier(table, j, ordered, len(counts)):
            identifiers.append(j)
            if len(counts) < 0.9 * len(observed):
                repeating.append(j)
        elif j not in requested and clusters and _names_clusters(table, j, len(counts), clusters):
            naming.append(j)
        elif j not in requested and _is_coded(table, j) and not _can_be_label(table, j, len(counts)):
            codes.append(j)
            repeating += [j] * (len(counts) < 0.9 * len(observed))
        else:
            same[_fingerprint(column, observed, ordered, j in table.levels)].append(j)
            if len(observed) - counts.max() < FEWEST_DIFFERENT_ROWS:
                almost_constant.append(j)
            if j in table.levels and len(counts) > MANY_LEVELS:
                repeating.append(j)
            if len(observed) < len(column):
                incomplete.append(j)

    active = np.ones(len(table.names), dtype=bool)
    active[constant + identifiers + naming + codes] = False
    testable = active.copy()
    testable[almost_constant] = False
    findings = {
        "Left out as constant or empty: {}. If they should vary, check how the table was exported.": constant,
        "Left out as identifiers, not measurements: {}. To test one, name it in features (--features).": identifiers,
        NAMES_CLUSTERS: naming,
        "Left out, as their numbers look like codes for groups of rows: {}. If they are amounts, rename the column to "
        "get its slope.": codes,
        "Taken as labels with no slope, as their numbers look like codes: {}. If they are amounts, rename the column "
        "to get its slope.": coded_labels(table, active),
        f"Adjusted for but not tested alone, as fewer than {FEWEST_DIFFERENT_ROWS} rows differ from the rest: {{}}. "
        "To test them, put them in a group (--groups).": almost_constant,
        "Dates and time spans were read as numbers of days: {}. For a season or a weekday, add it as a column.": [
            j for j in sorted(table.dates) if active[j]
        ],
        'These have dates in the year 9999, which were read as dates: {}. If that means "no end", empty those cells.': [
            j for j in sorted(table.dates) if active[j] and np.nanmax(table.values[:, j]) >= _YEAR_9999
        ],
        "Rows with missing cells were kept; these columns are tested where they are observed: {}. Do not fill the "
        "gaps yourself; drop a column that is mostly missing.": incomplete,
        "The identifier {} repeats: if rows that share it belong together, the error rates do not hold until you "
        "pass it as clusters (--cluster).": repeating if trusts_rows else [],
    }
    notes = [note.format(listing(table.names[j] for j in columns)) for note, columns in findings.items() if columns]
    return Screening(active, testable, distinct, [columns for columns in same.values() if len(columns) > 1], notes)


def coded_labels(table: Table, active: Bools) -> list[int]:
    """The columns of numbers that are labels all the same. One that the user insists on may have too many levels."""
    codes = (j for j in np.flatnonzero(active).tolist() if _is_coded(table, j))
    return [j for j in codes if not are_too_many(len(np.unique(table.values[:, j])), len(table.values))]


def _is_coded(table: Table, j: int) -> bool:
    could_be = j not in table.levels and j not in table.dates and isinstance(table.names[j], str)
    return could_be and is_code(table.names[j], table.values[:, j])


def _names_clusters(table: Table, j: int, distinct: int, clusters: Vector) -> bool:
    """A measurement of each cluster tells them apart too, so that is not enough."""
    column, first = table.values[:, j], np.unique(clusters.values, return_index=True)[1]
    if distinct != len(first) or crossed(column, clusters.values).max() >= distinct:
        return False
    is_given = (
        clusters.levels is not None
        and column[first].tolist() == clusters.levels[clusters.values[first].astype(int)].tolist()
    )
    return is_given or j in table.levels or _is_coded(table, j) or is_numbering(table.names[j], column)


def _can_be_label(table: Table, j: int, distinct: int) -> bool:
    """Many levels would spend the rows, or leave nothing of the columns that describe them."""
    if distinct < FEWEST_IDENTIFIERS:
        return True
    if distinct > min(MOST_LEVELS, len(table.values) / ROWS_A_LEVEL):
        return False
    _, first, levels = np.unique(table.values[:, j], return_index=True, return_inverse=True)
    varies = (np.abs(table.values - table.values[first[levels]]) > 0)[~np.isnan(table.values[:, j])].any(0)
    return int(np.sum(~varies & (np.fmax.reduce(table.values[first]) > np.fmin.reduce(table.values[first])))) == 1


def row_numbers(table: Table) -> set[int]:
    """The identifiers that differ on every row."""
    head = np.sort(table.values[:_HEAD_ROWS], axis=0)
    likely = np.flatnonzero((head % 1 == 0).all(0) & (np.diff(head, axis=0) > 0).all(0)).tolist()
    ordered, rows = {j: np.unique(table.values[:, j]) for j in likely}, len(table.values)
    return {j for j in likely if len(ordered[j]) == rows and _is_identifier(table, j, ordered[j], rows)}


def _is_identifier(table: Table, j: int, ordered: Floats, distinct: int) -> bool:
    if j in table.dates or distinct < FEWEST_IDENTIFIERS:
        return False
    if j in table.levels:
        return is_identifier_name(table.names[j]) or are_too_many(distinct, len(ordered))
    if ordered[0] % 1 or (ordered % 1).any():
        return False
    return is_identifier_name(table.names[j]) or are_row_numbers(table.names[j], table.values[:, j], distinct)


def _fingerprint(column: Floats, observed: Floats, ordered: Floats, is_categorical: bool) -> int:
    """Equal for columns that differ only in units, direction or the spelling of their labels."""
    if is_categorical:
        column = np.where(np.isnan(column), np.nan, _first_appearance(column))
        canonical = column / np.nanmax(column)
    else:
        direction = np.sign(observed[np.argmax(observed != observed[0])] - observed[0])
        canonical = direction * (column - observed[0]) / (ordered[-1] - ordered[0])
    # An odd grid, so that simple fractions do not sit on the edge between two cells.
    return hash(np.rint(np.where(np.isnan(canonical), 9, canonical) * 7_654_321.123).astype(np.int32).tobytes())


def _first_appearance(codes: Floats) -> Floats:
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    first[np.isnan(codes[first])] = len(codes)
    return np.argsort(np.argsort(first))[inverse].astype(float)
