"""Rows that take turns, as stations listed day by day do: how long a turn is, and which row each one follows.

Only the columns decide both, so the outcome can be tested along the result as if it had been given.
"""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import chdtrc

from paribus._data.sampling import group_totals
from paribus._methods.dependence.candidates import Grouping, Timeline
from paribus._types import Floats, Ints

_FEWEST_TURNS = 3
_LEVEL = 0.05  # lenient, as the residuals decide
_AS_HIGH = 0.7  # of the highest peak, which may be a multiple of the turn where stations have levels
_SLIP = 3.0  # minus the logarithm of the chance that a row is missing, at the most: one in twenty
_CLOSEST = 0.95  # a correlation; a column that is more alike would overrule all others
_PASSES = 3  # slips hide part of the likeness from the first
_SHORT_TURN = 20  # a slip misplaces the rows of one turn, and fewer can hardly show it
_FIRST_TURNS = 8  # enough for a first guess at the stations' means, and seldom with a slip among them
_LONGEST = 2000  # bounds the work


def in_turns(line: Timeline, columns: Floats) -> Timeline | None:
    """The rows of each station after one another, if the centred `columns` take turns along the `line`."""
    ordered = columns[:, line.order] / (columns.std(1, keepdims=True) + 1e-12)
    if (count := _turn(ordered)) is None:
        return None
    ways = [_by_last_rows(ordered, count), *([_by_levels(ordered, count)] if count <= _SHORT_TURN else [])]
    tracks, place = min(ways, key=lambda each: each[1])[0], np.argsort(line.order)
    times = np.argsort(np.argsort(tracks, kind="stable"))[place].astype(float)
    name = f"{line.name}, {count} rows apart"
    return Timeline(name, times, series=Grouping(name, tracks[place].astype(float)))


def _turn(ordered: Floats) -> int | None:
    """The first lag at which rows are clearly more alike than at the lags around it."""
    rows = ordered.shape[1]
    lags = np.arange(2, min(rows // _FEWEST_TURNS, _LONGEST) + 1)
    size = next_fast_len(2 * rows)
    products = irfft(np.abs(rfft(ordered, size)) ** 2, size)[:, :rows] / (rows - np.arange(rows))
    reach = _reach(lags)
    peaks = products[:, lags] - np.maximum(products[:, lags - reach], products[:, lags + reach])
    # The columns that take turns may be few, so each counts by its own evidence.
    evidence = (peaks.clip(0) ** 2).sum(0) * (rows - lags) / 2  # at most a χ², to which half of the columns add
    if chdtrc((len(ordered) + 1) / 2, evidence.max(initial=0)) * len(lags) > _LEVEL:
        return None
    heights = (peaks[:, evidence.argmax()] > 0) @ peaks
    first = int(np.argmax(heights > _AS_HIGH * heights.max()))
    return int(lags[first + heights[first : first + 2 * reach[first] - 1].argmax()])


def _reach(lags: Ints) -> Ints:
    """The rows that are missing from a turn vary as the root of its length, and blur its peak so far."""
    return np.ceil(np.sqrt(lags) / 2).astype(int)


def _by_last_rows(ordered: Floats, count: int) -> tuple[Ints, float]:
    """A track for each row, by its likeness to the row that it follows; and the log variances that this leaves."""
    rows, reach = np.arange(ordered.shape[1]), 2 * int(_reach(np.array(count)))
    lags, before = np.arange(max(count - reach, 1), count + reach + 1), rows - count
    for _ in range(_PASSES):
        likeness = (ordered * ordered[:, before])[:, before >= 0].mean(1).clip(0, _CLOSEST)[:, None]
        misfits = ((ordered - likeness * np.roll(ordered, lag, 1)) ** 2 / (2 - 2 * likeness**2) for lag in lags)
        costs = np.array([each.sum(0) for each in misfits]).T * (rows >= count)[:, None]
        before = rows - lags[path := _likeliest(costs, np.abs(lags - lags[:, None]))]
    # Where a station was missing a turn ago, two rows follow the same one. The less alike starts a new track.
    by_fit, tracks = np.argsort(costs[rows, path], kind="stable"), rows.copy()
    followers = by_fit[np.unique(before[by_fit], return_index=True)[1]]
    for row in np.sort(followers[before[followers] >= 0]).tolist():
        tracks[row] = tracks[before[row]]
    return tracks, float(np.log(1 - likeness**2).sum())


def _by_levels(ordered: Floats, count: int) -> tuple[Ints, float]:
    """The same by its likeness to each station's mean, which all later rows confirm."""
    rows, shifts = np.arange(ordered.shape[1]), np.arange(count)
    tracks, shifted = rows[: _FIRST_TURNS * count] % count, (rows[:, None] + shifts) % count
    for _ in range(_PASSES):
        means = (group_totals(ordered[:, : len(tracks)], tracks) / np.bincount(tracks).clip(1)).T
        costs = np.zeros(shifted.shape)
        costs[:, : len(means)] = (means**2).sum(1) / 2 - (means @ ordered).T
        tracks = shifted[rows, _likeliest(costs[rows[:, None], shifted], (shifts[:, None] - shifts) % count)]
    explained = group_totals(ordered, tracks) ** 2 @ (1 / np.bincount(tracks).clip(1))
    return tracks, float(np.log(((len(rows) - explained) / (len(rows) - count)).clip(1 - _CLOSEST**2)).sum())


def _likeliest(costs: Floats, slips: Ints) -> Ints:
    """Viterbi's path through the `costs` (rows, states). A step to one state from another takes so many `slips`."""
    total, sources = np.zeros(len(slips)), np.empty(costs.shape, dtype=int)
    for row, own in enumerate(costs):
        ways = total + _SLIP * slips
        sources[row], total = ways.argmin(1), ways.min(1) + own
    path = np.full(len(costs), total.argmin())
    for row in range(len(costs) - 1, 0, -1):
        path[row - 1] = sources[row, path[row]]
    return path
