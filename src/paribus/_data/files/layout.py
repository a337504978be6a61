"""Where the table lies among the cells: its header, its rows and its columns."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from paribus._data.cells.dates import DATE
from paribus._data.cells.missing import NO_LABEL
from paribus._data.cells.notes import Notes
from paribus._data.cells.numbers import to_number
from paribus._data.files.grid import MARGIN, Grid, make_grid
from paribus._errors import InputError, listing
from paribus._types import Ints

_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|overall|count|n|mean|average|avg|median|min(imum)?|max(imum)?|range|iqr|var(iance)?|cv"
    r"|s\.?[de]\.?m?|std|st(an)?d?(ard)?[._ ]?(dev|err)\w*|summe|gesamt|mittelwert|moyenne)\W*",
    re.I,
)
_ROWS_SAMPLED = 10


def find_table(grid: Grid, notes: Notes, key: str | None = None) -> tuple[dict[str, int], Ints]:
    """The position of each column by name, and the rows that hold data. Row names can serve as the column `key`."""
    names, rows = _header_and_rows(grid, notes)
    used = {j: name for j, name in enumerate(names) if name or _has_values(grid, j, rows)}
    if len(used) < len(names):
        notes.add("Columns with neither a name nor values were left out")
    first = min(used)
    if used[first] in ("", "Unnamed: 0") and key is not None and key.casefold() not in map(str.casefold, names):
        used[first] = key
    elif used[first] in ("", "Unnamed: 0") and _holds_row_names(grid, first, rows):
        notes.add("The unnamed first column was taken for row names and left out")
        del used[first]
    return name_columns(used, notes), rows


def transposed(grid: Grid, notes: Notes) -> Grid:
    """The table with its rows as columns. Its first cell named the variables, so the samples' column has no name."""
    names, rows = _header_and_rows(grid, notes, is_turned=True)
    used = [j for j, name in enumerate(names) if name or _has_values(grid, j, rows)]
    lines = ((j + 1, ["" if j == used[0] else names[j], *grid.column(j, rows).to_pylist()]) for j in used)
    return replace(make_grid(lines, grid.separator), is_turned=True)


def first_column(grid: Grid) -> list[str]:
    rows = np.flatnonzero(grid.filled)
    return list(grid.column(_first(grid, rows[-1])[0], rows).to_pylist())


def _header_and_rows(grid: Grid, notes: Notes, is_turned: bool = False) -> tuple[list[str], Ints]:
    rows = np.flatnonzero(grid.filled)
    if not len(rows):
        raise InputError("The file is empty." if grid.separator else "The sheet is empty.")
    top = _find_header(grid, rows)
    if top:
        notes.add(f"The header is on {grid.place(rows[top])}; what stands above it was left out")
    header, rows = rows[top], rows[top + 1 :]
    if empty := np.count_nonzero(grid.filled[header:] == 0):
        notes.add(f"{empty:,} empty row{' was' if empty == 1 else 's were'} left out")
    names = grid.row(header)
    while len(rows) and _is_footer(grid, rows, len(names), is_turned):
        notes.add(
            f"The footnote or summary on {grid.place(rows[-1])} ({_first(grid, rows[-1])[1][:40]!r}) was left out"
        )
        rows = rows[:-1]
    if len(rows) > 1 and not is_turned and _holds_units(grid, rows):
        notes.add(f"The units on {grid.place(rows[0])} were left out")
        rows = rows[1:]
    if not len(rows):
        raise InputError(f"There are no rows of data below the header on {grid.place(header)}.")
    if not is_turned:
        _check_names_are_not_data(grid, header, rows, notes)
    if grid.separator:
        # R's write.table gives the row names no cell in the header.
        one_more = (grid.lengths[rows] == len(names) + 1).all() and _has_values(grid, len(names), rows)
        names = ["", *names] if one_more and _holds_row_names(grid, 0, rows) else names
        _check_row_lengths(grid, names, rows)
    return names + [""] * (grid.lengths[rows].max() - len(names)), rows


def name_columns(header: dict[int, str], notes: Notes) -> dict[str, int]:
    names = {j: unicodedata.normalize("NFC", re.sub(r"\s*\n\s*", " ", name.strip())) for j, name in header.items()}
    if unnamed := {j: f"column {j + 1}" for j, name in names.items() if not name}:
        notes.add(f"Columns without a name are called by their position: {listing(unnamed.values(), 5)}")
    names |= unnamed
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise InputError(f"More than one column is named {listing(repeated, 5)}; give each its own name.")
    return {name: j for j, name in names.items()}


def _find_header(grid: Grid, rows: Ints) -> int:
    filled = grid.filled[rows[:MARGIN]]
    # The upper quartile, so that one overlong row does not set the table's width.
    top = int(np.argmax(filled > np.quantile(filled, 0.75, method="higher") / 2))
    # Export details and group names can be that wide too; then a fuller row of names stands between them and the data.
    for i in range(top + 1, len(filled)):
        cells = grid.row(rows[i])
        if filled[i] > filled[top]:
            is_names = not any(_is_value(cell) or cell in NO_LABEL for cell in cells if cell)
            # A matrix leaves its corner empty, and its first row may hold labels, which recur as names do not.
            is_labels = filled[i] == filled[top] + 1 > 3 and len(set(cells) - {""}) < filled[i]
            if is_labels or not (is_names and any(_value_columns(grid, rows[i + 1 :]))):
                break
            top = i
        elif i > top + _ROWS_SAMPLED or filled[top] >= filled.max():
            break
    return top


def _is_footer(grid: Grid, rows: Ints, width: int, is_turned: bool) -> bool:
    j, text = _first(grid, rows[-1])
    if _SUMMARY.fullmatch(text) and not is_turned:  # where MAX and N may be variables
        # "Total" may equally be one of the column's labels.
        return pc.sum(pc.equal(grid.column(j, rows), text)).as_py() == 1
    is_cut_short = grid.separator and grid.lengths[rows[-1]] < width
    is_sparse = width > 1 and grid.filled[rows[-1]] == 1 and text not in NO_LABEL
    return bool(is_sparse or is_cut_short) and not any(map(_is_value, grid.row(rows[-1])))


def _holds_units(grid: Grid, rows: Ints) -> bool:
    texts = {j: cell for j, cell in enumerate(grid.row(rows[0])) if cell not in NO_LABEL}
    if not texts or any(_is_value(cell) or re.match(r"[<>]|\d+\s", cell) for cell in texts.values()):
        return False
    return texts.keys() <= {j for j, is_value in enumerate(_value_columns(grid, rows[1:])) if is_value}


def _check_names_are_not_data(grid: Grid, header: int, rows: Ints, notes: Notes) -> None:
    names = grid.row(header)
    if not any(map(_is_value, names)):
        return
    over_values = zip(names, _value_columns(grid, rows), strict=False)
    names = [name for name, is_value in over_values if is_value and name not in NO_LABEL]
    if names and all(map(_is_value, names)):
        # Years, wavelengths and positions rise along the header, which a row of data seldom does.
        numbers = [to_number(name, ".") or 0 for name in names]
        if len(names) < 4 or not all(a < b for a, b in pairwise(numbers)):
            raise InputError(
                f"The table seems to have no header, as {grid.place(header)} holds values such as {names[0]!r}; "
                "add a first row of column names, or if the variables are in rows, pass --transpose."
            )
        notes.add(f"The numbers on {grid.place(header)} were taken for column names")


def _check_row_lengths(grid: Grid, names: list[str], rows: Ints) -> None:
    named = max(j for j, name in enumerate(names) if name) + 1
    # Extra cells are harmless only if empty and in every row: otherwise a stray separator has shifted the values.
    usual = int(np.bincount(grid.lengths[rows]).argmax())
    lengths = grid.lengths[rows]
    wrong = (lengths < named) | (lengths > max(usual, len(names)))
    for j in range(len(names), usual):
        wrong |= pc.not_equal(grid.column(j, rows), "").to_numpy(zero_copy_only=False)
    if wrong.any():
        i = rows[wrong.argmax()]
        raise InputError(
            f"Line {grid.lines[i]} has {grid.lengths[i]} cells where the header has {len(names)}; give every row "
            f"one cell for each column, and put quotes around a cell that contains {grid.separator!r}."
        )


def _holds_row_names(grid: Grid, j: int, rows: Ints) -> bool:
    cells = grid.column(j, rows)
    is_measured = pc.all(pc.match_substring_regex(cells, r"^-?\d+[.,]\d+$")).as_py()
    return len(cells.unique()) == len(rows) and not is_measured


def _has_values(grid: Grid, j: int, rows: Ints) -> bool:
    return pc.any(pc.not_equal(grid.column(j, rows), "")).as_py()


def _value_columns(grid: Grid, rows: Ints) -> list[bool]:
    """Whether each column has a number or a date in its first few rows."""
    sample = [grid.row(i) for i in rows[:_ROWS_SAMPLED]]
    return [any(_is_value(row[j]) for row in sample if j < len(row)) for j in range(max(map(len, sample), default=0))]


def _first(grid: Grid, i: int) -> tuple[int, str]:
    return next((j, cell) for j, cell in enumerate(grid.row(i)) if cell)


def _is_value(cell: str) -> bool:
    return to_number(cell, ".") is not None or to_number(cell, ",") is not None or bool(DATE.fullmatch(cell))
