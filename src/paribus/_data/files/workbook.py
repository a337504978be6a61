"""The cells of one sheet of an Excel workbook."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

import openpyxl

from paribus._data.cells.missing import UNCALCULATED
from paribus._data.cells.notes import Notes
from paribus._data.files.grid import Grid, cell_text, check_size_so_far, make_grid
from paribus._errors import InputError, listing

_FEWEST_BYTES_A_CELL = 15
_FORMULA = re.compile(rb"[<:]f[ >/]")


def read_workbook(path: Path, sheet: str | None, decimal: str | None, notes: Notes) -> Grid:
    # openpyxl warns of styles and extensions that it skips, which do not affect values.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            most_cells = sum(part.file_size for part in ZipFile(file).infolist()) // _FEWEST_BYTES_A_CELL
            with closing(openpyxl.load_workbook(file, read_only=True)) as book:
                declared = {page.title: (page.max_row or 0, page.max_column or 1) for page in book.worksheets}
                page = _choose_sheet(book, sheet, notes)
                # Formatting alone can stretch a sheet's declared size, so the file must also be large enough for it.
                rows, columns = declared[page.title]
                check_size_so_far(min(rows, most_cells // columns), columns)
                if not _has_formulas(file):
                    return make_grid(_rows(page.iter_rows(values_only=True), decimal or "."), None)
                with (
                    path.open("rb") as again,
                    closing(openpyxl.load_workbook(again, read_only=True, data_only=True)) as stored,
                ):
                    return make_grid(_rows(_results(page, stored[page.title]), decimal or "."), None)
        except InputError:
            raise
        except Exception:  # Damage surfaces as any of a dozen ZIP, XML and lookup errors.
            raise InputError(f"{path.name!r} is damaged, password-protected or not an .xlsx workbook.") from None


def _choose_sheet(book: Any, sheet: str | None, notes: Notes) -> Any:
    pages = {page.title: page for page in book.worksheets}
    for page in pages.values():
        page.reset_dimensions()  # Some programs declare too small a size, which would cut the table short.
    if sheet is not None:
        if sheet not in pages:
            raise InputError(f"The workbook has no sheet {sheet!r}; its sheets are {listing(pages, 10)}.")
        return pages[sheet]
    used = [
        title for title, page in pages.items() if any(row for _, row in _rows(page.iter_rows(values_only=True), "."))
    ]
    visible = [title for title in used if pages[title].sheet_state == "visible"] or used
    if len(visible) > 1:
        raise InputError(
            f"The workbook has several sheets with data ({listing(visible, 10)}); choose one with --sheet."
        )
    if len(used) > 1:
        notes.add(f"The sheet {visible[0]!r} was read; the others with data are hidden")
    return pages[visible[0]] if visible else book.worksheets[0]


def _has_formulas(file: BinaryIO) -> bool:
    """A search of the XML takes a hundredth of the time of reading the sheet for them."""
    archive = ZipFile(file)
    return any(_FORMULA.search(archive.read(name)) for name in archive.namelist() if "sheets/" in name)


def _results(formulas: Any, stored: Any) -> Iterator[list[Any]]:
    """Programs that cannot calculate store no value for a formula, or 0 for every one."""
    stored.reset_dimensions()

    def rows() -> Iterator[list[tuple[bool, Any]]]:
        for written, kept in zip(formulas.iter_rows(), stored.iter_rows(), strict=True):
            yield [(one.data_type == "f", other) for one, other in zip(written, kept, strict=True)]

    def is_blank(cell: Any) -> bool:
        return cell.value is None and cell.data_type == "n"  # a formula that gives "" has the type of text

    is_calculated = any(
        is_formula and cell.value != 0 and not is_blank(cell) for row in rows() for is_formula, cell in row
    )
    for row in rows():
        yield [
            UNCALCULATED if is_formula and (is_blank(cell) or not is_calculated) else cell.value
            for is_formula, cell in row
        ]


def _rows(cells: Iterable[Iterable[Any]], decimal: str) -> Iterator[tuple[int, list[str]]]:
    for number, values in enumerate(cells, 1):
        row = [cell_text(value, decimal) for value in values]
        while row and not row[-1]:
            row.pop()
        yield number, row
