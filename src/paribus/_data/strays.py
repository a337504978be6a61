"""Cells that are no measurements: a code for a missing value that was not declared, or a typing slip.

Rescaled by their ranks, the gaps between the largest values of an honest tail all have about one exponential law: on
the log scale if the tail is heavy, and on the plain scale if it is light. A stray lies beyond a gap far too wide.
"""

import re
from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc

from paribus._data.cells.codes import as_number, is_no_answer, spelling
from paribus._data.encoding import Vector
from paribus._data.frames import Inputs, Table
from paribus._data.levels import plain_labels
from paribus._data.limits import MIN_ROWS
from paribus._data.outcome import Response
from paribus._errors import listing
from paribus._types import Bools, Floats, Ints

CHECK_CELLS = "Check these cells first"
"""How the note starts."""

_CODE = re.compile(r"-?(9+[6-8]?(\.9+)?|8{2,}|7{2,}|6{3,})|-[1-8]|[78]")
_NAMED = 5  # columns, and values of each, for a note that can still be read
_TAILS = 10, 30  # gaps: a few show where a rating ends, and more measure a long tail better
_MOST_SLIPS = 10  # more different values are a part of the distribution
_LIGHT = 4  # interquartile ranges from the lower quartile, within which a normal tail ends
_CODE_CHANCE, _SLIP_CHANCE = 1e-2, 1e-5  # of so wide a gap in any column; a value that looks like a code needs less
_FAR, _FAR_IF_HEAVY = 4, 10  # times as far as any other value; a slipped digit makes ten, and honest tails seldom do
_DECISIVE = 0.2  # of a column's sum of squares, and so of the weight in its slope
_LABELS = 10  # of an outcome, the commonest, which is enough for a rough test
_READ = 20  # effects that a user reads; in a wider table, slips count in as many columns, those likeliest to matter


def stray_notes(table: Table, response: Response, columns: Bools, rows: Ints, inputs: Inputs) -> list[str]:
    """`rows` are the positions among the user's of those in `table`."""
    own = {"the outcome": response, "the event": response.event, "the exposure": response.exposure}
    found = [(what, each, _of_outcome(each)) for what, each in own.items() if each is not None]
    numeric = [j for j in np.flatnonzero(columns).tolist() if j not in table.levels and j not in table.dates]
    for j in numeric:
        cells = strays(values := table.values[:, j], len(numeric))
        if cells is not None and _unrelated(np.where(cells, np.nan, values), response) > _READ / len(numeric):
            cells = strays(values, len(numeric), slips=False)
        if cells is not None:
            found.append((repr(table.names[j]), Vector(values), cells))
    said = [f"{what} has {_described(each, cells, rows, inputs)}" for what, each, cells in found if cells is not None]
    if not said:
        return []
    more = f"; and so on in {len(said) - _NAMED:,} more column(s)" * (len(said) > _NAMED)
    advice = "Correct any slip, and pass codes for no value as missing (--missing)."
    return [f"{CHECK_CELLS}: {'; '.join(said[:_NAMED])}{more}. They stand apart, and can decide the effects. {advice}"]


def strays(values: Floats, columns: int = 1, slips: bool = True) -> Bools | None:
    """Which cells are, if any, in one of so many `columns`. Without `slips`, only those that look like codes."""
    ordered = np.sort(values)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    low, high = -np.inf, np.inf
    while len(ordered) >= MIN_ROWS:  # as the larger strays hide the smaller
        below, above = (_first_stray(sign * ordered[::sign], sign, columns, slips) for sign in (-1, 1))
        ends = max(low, -below), min(high, above)
        if ends == (low, high):
            break
        (low, high), ordered = ends, ordered[(ordered > ends[0]) & (ordered < ends[1])]
    return None if (low, high) == (-np.inf, np.inf) else (values <= low) | (values >= high)


def _first_stray(ordered: Floats, sign: int, columns: int, finds_slips: bool) -> float:
    """The least stray at the upper end, or infinity. The column's own values are `sign` times these."""
    first, count, middle = np.inf, len(ordered), ordered[len(ordered) // 2]
    for cut in _cuts_below_codes(ordered, sign):
        rest, code = ordered[:cut], ordered[cut]
        is_lone_negative = sign < 0 and rest[-1] <= 0 and code >= 7  # -9 among values that are never negative
        is_apart = code > 8 or code - rest[-1] > 2  # an engine's 4, 5, 6 and 8 cylinders are no rating
        if is_lone_negative or (is_apart and _chance(rest, code, count - cut) < _CODE_CHANCE / columns):
            first = code
    most = count // MIN_ROWS * finds_slips
    distances = ordered[-most - 1 :][::-1] - middle
    for few in (np.flatnonzero(distances[:-1] > _FAR * distances[1:]) + 1).tolist():
        rest, slips = ordered[:-few], ordered[-few:]
        is_decisive = len(rest) * rest.var() < (1 - _DECISIVE) * count * ordered.var()
        if (
            is_decisive
            and len(np.unique(slips)) <= _MOST_SLIPS
            and _chance(rest, slips[0], few, True) < _SLIP_CHANCE / columns
        ):
            first = min(first, slips[0])
    return float(first)


def _cuts_below_codes(ordered: Floats, sign: int) -> Iterator[int]:
    """As long as the largest values are codes, such as 99, 98 and 97, and most of the cells remain."""
    cut = len(ordered)
    while (top := ordered[cut - 1]) > 0 and _CODE.fullmatch(f"{sign * top:.7g}" if top % 1 else str(sign * int(top))):
        if 2 * (cut := int(np.searchsorted(ordered, top))) < len(ordered):
            return
        yield cut


def _chance(rest: Floats, value: float, beyond: int, is_slip: bool = False) -> float:
    """That in a tail like that of the `rest`, the next `beyond` cells would all be as far as this `value`."""
    if is_slip and rest[len(rest) // 4] == rest[len(rest) // 2] and len(np.unique(rest)) > 2:
        rest = rest[rest != rest[len(rest) // 2]]  # a heap of zeros says nothing of the tail
    steps, count = np.diff(np.unique(rest)), len(rest)
    if count < _TAILS[0] or len(steps) <= is_slip or value - rest[-1] < 2 * np.median(steps[-_TAILS[0] :]):
        return 1.0
    # Equal values are spread over their step, as they were before rounding.
    left, right = np.searchsorted(rest, rest), np.searchsorted(rest, rest, "right")
    spread = rest + steps.min() * ((np.arange(count) + 0.5 - left) / (right - left) - 0.5)
    tail, far = spread[count // 2 :] - spread[count // 4], value - spread[count // 4]
    if tail[-1] > _LIGHT * tail[len(tail) // 2]:
        if is_slip and far < _FAR_IF_HEAVY * tail[-1]:
            return 1.0
        tail, far = np.log(tail), np.log(far)
    gaps = np.diff(tail)[::-1] * (beyond + np.arange(1, len(tail)))
    return min(float((1 + beyond * (far - tail[-1]) / gaps[:k].sum()) ** -len(gaps[:k])) for k in _TAILS)


def _unrelated(values: Floats, response: Response) -> float:
    """A rough p-value, by the outcome's ranks or labels, that there is no effect for stray cells to decide."""
    seen, parts = ~np.isnan(values), []
    for vector in filter(None, [response, response.event]):
        _, places, counts = np.unique(vector.values[seen], return_inverse=True, return_counts=True)
        if vector.levels is None:
            parts.append((counts.cumsum() - counts / 2)[places])
        else:
            parts += [places == k for k in np.argsort(-counts)[:_LABELS]]
    design, column = np.column_stack([np.ones(seen.sum()), *parts]), values[seen] - values[seen].mean()
    slopes, _, rank, _ = np.linalg.lstsq(design, column)
    return float(chdtrc(max(rank - 1, 1), ((design @ slopes) ** 2).sum() / (column.var() + 1e-300)))


def _of_outcome(vector: Vector) -> Bools | None:
    """Among labels, a stray makes a class or a grade of its own."""
    if vector.levels is None:
        return None if vector.is_date else strays(vector.values)
    labels, places = vector.levels.tolist(), vector.values.astype(int)
    cells = np.array([is_no_answer(label) and len(labels) > 2 for label in labels])[places]
    if vector.order is not None:  # between two grades, "not sure" is one
        ranks = vector.order[places]
        cells &= (ranks < ranks[~cells].min(initial=ranks.max())) | (ranks > ranks[~cells].max(initial=0))
    codes = np.array([as_number(spelling(getattr(label, "code", label))) for label in labels], dtype=float)
    if (coded := strays(codes[places])) is not None:
        cells |= coded
    return cells if cells.any() else None


def _described(vector: Vector, cells: Bools, rows: Ints, inputs: Inputs) -> str:
    values = plain_labels(np.array(list(dict.fromkeys(vector.values[cells].tolist()))), vector.levels)
    return f"{listing(values, _NAMED)} {inputs.place(np.unique(rows[cells]))}"
