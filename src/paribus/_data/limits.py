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
MAX_BYTES = 400_000_000  # the cells of a table that is held at a byte each
BLOCK_ROWS = 125_000  # of a table that is analysed in blocks; so many rows of 30 columns fit in 2 GB
MAX_BLOCKS = 100  # the error that is allowed for each block's bias then outweighs what more would add
MAX_COUNTED = 2_000_000  # a table of counts is written out row by row, and a survey's weights usually add up to more


def check_size(rows: int, columns: int, cell_bytes: int = 8) -> None:
    if columns > MAX_COLUMNS or rows * columns > (MAX_BYTES if cell_bytes == 1 else MAX_CELLS):
        raise InputError(
            f"The table has {rows:,} rows and {columns:,} columns, past the limit of {MAX_COLUMNS:,} columns and "
            f"{MAX_CELLS:,} cells, or {MAX_BYTES:,} for genotypes with no missing calls and the built-in model."
        )


def needs_blocks(rows: int) -> bool:
    """Past 200,000. A table that is only a little over one block would lose more by the split than it saves."""
    return 5 * rows > 8 * BLOCK_ROWS


def check_blocks(rows: int, columns: int) -> None:
    if rows > MAX_BLOCKS * BLOCK_ROWS or columns * BLOCK_ROWS > MAX_CELLS:
        raise InputError(
            f"The table has {rows:,} rows and {columns:,} columns. One that is analysed in blocks may have at most "
            f"{MAX_BLOCKS * BLOCK_ROWS:,} rows and {MAX_CELLS // BLOCK_ROWS:,} columns."
        )
