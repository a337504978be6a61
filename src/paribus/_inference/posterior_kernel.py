"""A step of the Gibbs sampler in compiled loops, which hold no lock. `Chains` has the same step in plain NumPy.

Logarithms and exponentials are left to NumPy, whose own are several times quicker than a loop's.
"""

from typing import Any

import numba
import numpy as np
from numba import types

from paribus._compiled import compiled, read, written

_STATE = [written(float, size) for size in (3, 3, 2, 3, 2)]
"""As `_sweep` takes them: the covariance, slopes, error, left and room of all chains."""
_OWNED = written(np.int64, 2), written(np.int64, 2), read(np.int64, 2)
"""Each chain's terms and its uses of each variable, and each term's variables."""


@numba.njit(fastmath={"contract"})
def _sweep(state: Any, c: int, overlaps: Any, column: Any, own: Any, factor: float) -> None:
    covariance, slopes, error, left, room = state
    overlap = np.zeros(room.shape[1])
    for a in range(len(column)):
        for b in range(len(column)):
            covariance[c, a, b] += column[a] * column[b] * factor
        weight = column[a]
        if weight != 0:
            for t in range(len(overlap)):
                overlap[t] += weight * overlaps[c, a, t]
    for o in range(len(own)):
        slope = own[o] * factor
        error[c, o] -= own[o] * slope
        for a in range(len(column)):
            slopes[c, a, o] += column[a] * slope
        for t in range(len(overlap)):
            left[c, o, t] -= slope * overlap[t]
    for t in range(len(overlap)):
        room[c, t] -= factor * overlap[t] * overlap[t]


@compiled(*_STATE, read(float, 3), *_OWNED, read(np.int64))
def remove(
    covariance: Any,
    slopes: Any,
    error: Any,
    left: Any,
    room: Any,
    overlaps: Any,
    terms: Any,
    uses: Any,
    owners: Any,
    place: Any,
) -> None:
    for c, k in enumerate(place):
        pivot = covariance[c, k, k]
        if pivot > 0:
            state = covariance, slopes, error, left, room
            _sweep(state, c, overlaps, covariance[c, k].copy(), slopes[c, k].copy(), -1 / pivot)
        for a in range(terms.shape[1]):
            covariance[c, k, a] = covariance[c, a, k] = 0
        for o in range(error.shape[1]):
            slopes[c, k, o] = 0
        for side in range(2):
            uses[c, owners[terms[c, k], side]] -= 1
        terms[c, k] = -1


@compiled(*_STATE, read(float, 3), *_OWNED, read(np.int64), read(np.int64), read(float))
def add(
    covariance: Any,
    slopes: Any,
    error: Any,
    left: Any,
    room: Any,
    overlaps: Any,
    terms: Any,
    uses: Any,
    owners: Any,
    place: Any,
    chosen: Any,
    ridge: Any,
) -> None:
    for c, t in enumerate(chosen):
        if t >= 0:
            column = np.zeros(terms.shape[1])
            for a in range(len(column)):
                for b in range(len(column)):
                    column[a] -= covariance[c, a, b] * overlaps[c, b, t]
            column[place[c]] = 1
            state = covariance, slopes, error, left, room
            _sweep(state, c, overlaps, column, left[c, :, t].copy(), 1 / (room[c, t] + ridge[c]))
        for side in range(2):
            uses[c, owners[t, side]] += 1
        terms[c, place[c]] = t


@compiled(read(float, 2), read(float, 3), read(float, 2), read(float), written(float, 3))
def ratios(error: Any, left: Any, room: Any, ridge: Any, found: Any) -> None:
    """For each chain, the share of each output's error that each term would leave, and then the term's room."""
    for c in range(len(found)):
        for t in range(room.shape[1]):
            found[c, -1, t] = room[c, t] + ridge[c]
        for o in range(error.shape[1]):
            for t in range(room.shape[1]):
                found[c, o, t] = max(1 - left[c, o, t] ** 2 / (found[c, -1, t] * error[c, o]), 1e-12)


@compiled(
    read(float, 3),
    types.float64,
    *_OWNED,
    read(np.int64),
    read(float),
    read(float, 2),
    read(float, 2),
    types.float64,
    written(float, 2),
)
def log_odds(
    logs: Any,
    rows: float,
    terms: Any,
    uses: Any,
    owners: Any,
    kind: Any,
    log_share: Any,
    by_kind: Any,
    opening: Any,
    least: float,
    odds: Any,
) -> None:
    """From the logarithms of the `ratios`. Each chain's highest comes out as 0."""
    outputs = logs.shape[1] - 1
    for c in range(len(odds)):
        for t in range(len(kind)):
            one, other = owners[t, 0], owners[t, 1]
            unopened = int(one > 0 and uses[c, one] == 0) + int(other > 0 and uses[c, other] == 0)
            odds[c, t] = opening[c, unopened] + by_kind[c, kind[t]] + log_share[t] - outputs / 2 * logs[c, -1, t]
        for o in range(outputs):
            for t in range(len(kind)):
                odds[c, t] -= rows / 2 * logs[c, o, t]
        for t in terms[c]:
            odds[c, t] = -np.inf
        odds[c, -1] = top = 0.0
        for t in range(len(kind)):
            top = max(top, odds[c, t])
        for t in range(odds.shape[1]):
            odds[c, t] = max(odds[c, t] - top, least)
