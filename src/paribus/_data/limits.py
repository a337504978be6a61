"""The sizes of table that are accepted."""

from paribus._errors import InputError

DEPENDENCE = ("auto", "ignore")
"""What may be done about dependent rows. It stands here so that `--help` need not load NumPy."""
MIN_ROWS = 20  # below these, large-sample tests mean nothing
MIN_CLUSTERS = 10
MOST_LEVELS = 200
"""A column with more labels than this is taken for an identifier."""
MAX_COLUMNS = 100_000  # a run holds about ten times the table, and its time grows with the square of the columns
MAX_CELLS = 100_000_000
MAX_COUNTED = 2_000_000  # a table of counts is written out row by row, and a survey's weights usually add up to more


def check_size(rows: int, columns: int, cell_bytes: int = 8) -> None:
    if columns > MAX_COLUMNS or rows * columns * cell_bytes > 8 * MAX_CELLS:
        raise InputError(
            f"The table has {rows:,} rows and {columns:,} columns, past the limit of "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells."
        )
