"""What is too large to take whole, and how it is divided. The regressions and samplers ask here."""

from math import ceil

import numpy as np

from paribus._data.sampling import evenly
from paribus._types import Floats, Ints

TALL = 20_000
"""With more rows, a table is worked through in runs, and its searches start on its `pilot_rows`."""

MANY_SLOTS = 100  # past this, the screen of all pairs outlasts the rest of a search's round
TREE_ROWS = 15_000  # to train trees on, and again to validate them on; the regression has all
GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples cover an interval evenly, in no order

NARROW = 40
"""With no more columns, a search can take them all, and needs no shortcut."""

_PILOT_ROWS = 8000  # these show a term that explains a five-hundredth of the variance
_CACHE_CELLS = 250_000  # fit the processor's cache
_MEMORY_CELLS = 2_000_000  # bound the memory of one step
_HUGE_CELLS = 20_000_000  # past these, the arrays that are as large as the table take over half a gigabyte
_PAIR_PRODUCTS = 4e9  # slots² · rows; past it, all pairs of slots are compared on a sample of rows
_FEWEST_PAIRED_ROWS = 300  # fewer would show only gross dependence
_TASKS_A_WORKER = 4  # evens out tasks of unequal length


def is_tall(rows: int) -> bool:
    return rows > TALL


def is_huge(slots: int, rows: int) -> bool:
    """Whether only the slots themselves stay in memory."""
    return slots * rows > _HUGE_CELLS


def is_small(rows: int, columns: int) -> bool:
    """Whether the slower fit of every column takes little."""
    return columns <= NARROW and rows <= _PILOT_ROWS


def precision(rows: int, slots: int) -> type[np.floating]:
    """Single for a large table, which halves its memory."""
    return np.float32 if is_tall(rows) or rows * slots > _MEMORY_CELLS else np.float64


def pilot_rows(rows: int) -> Ints:
    """Spread evenly, but with no period that the table could share. All rows, unless it is tall."""
    if not is_tall(rows):
        return np.arange(rows)
    places = np.sort((np.arange(_PILOT_ROWS) * GOLDEN_RATIO % 1 * rows).astype(int))
    return places[np.diff(places, prepend=-1) > 0]


def can_pilot(weights: Floats) -> bool:
    """Whether a fit with these weights should start on the `pilot_rows`: at least an eighth of those have weight."""
    return is_tall(len(weights)) and 8 * int(np.count_nonzero(weights[pilot_rows(len(weights))])) >= _PILOT_ROWS


def paired_rows(rows: int, slots: int) -> Ints:
    """Those on which every slot can be compared with every other."""
    return evenly(np.arange(rows), int(max(_FEWEST_PAIRED_ROWS, _PAIR_PRODUCTS / slots**2)))


def runs(rows: int) -> list[slice]:
    """Of rows. There is only one, unless the table is tall."""
    return equal_parts(rows, ceil(rows / TALL))


def block_size(cells: int) -> int:
    """How many things of so many `cells` fit the cache; at least one."""
    return max(1, _CACHE_CELLS // max(cells, 1))


def blocks(count: int, cells: int, first: int = 0) -> list[slice]:
    """Of `count` things of so many `cells` each, so that a block of them fits the cache."""
    return _slices(first, count, block_size(cells))


def blocks_of_estimates(count: int, cells: int, outputs: int) -> list[slice]:
    """Like `blocks`, where `cells` are those for one output. Outputs take turns in the cache, but all are held."""
    return _slices(0, count, max(min(block_size(cells), _MEMORY_CELLS // (cells * outputs)), 1))


def batches(count: int, cells: int, least: int = 1) -> list[slice]:
    """Like `blocks`, for work that gains from larger steps and is bounded only by memory."""
    return _slices(0, count, max(_MEMORY_CELLS // max(cells, 1), least))


def shares(count: int, workers: float) -> list[slice]:
    """Of `count` things, for as few tasks as keep the workers busy."""
    return equal_parts(count, ceil(_TASKS_A_WORKER * workers))


def equal_parts(count: int, most: int) -> list[slice]:
    """At least one, which is empty only if there is nothing to divide."""
    parts = max(1, min(count, most))
    return [slice(part * count // parts, (part + 1) * count // parts) for part in range(parts)]


def _slices(first: int, count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(first, count, size)]
