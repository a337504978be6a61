"""The compiled loops for trees.

`route` sorts the rows of each tree so that those passing through any node lie side by side. The other two loops
then visit only the (row, tree) pairs whose path meets a replaced input. `add_by_walking` takes any replacement.
`add_by_steps` is several times faster on many rows, but takes only one numeric input with few thresholds.

`cells` holds the bound rows as inputs by rows, so that the rows at one node share cache lines.

All run on one thread without the GIL; callers spread columns over threads. They share this file because numba's
cache does not notice changes to a function in another.
"""

from typing import Any

import numba
import numpy as np
from numba import types

from paribus._compiled import compiled, read, written
from paribus._nuisance.models.prediction.trees.ensemble import NODE

_WORD = 64
_ONE = np.uint64(1)
_ROWS_IN_CACHE = 1024
_ROUNDING = 1e-13


@numba.njit(inline="always")
def _child(node: Any, sets: Any, value: float) -> Any:
    child = node.left if value <= node.threshold else node.right
    if node.set_start >= 0:
        child = node.left if 0 <= value < node.set_size and sets[node.set_start + int(value)] else node.right
    return node.missing if np.isnan(value) else child


@numba.njit(inline="always")
def _going_left(node: Any, sets: Any, drawn: Any, slot: int, count: int) -> Any:
    """One bit for each draw. The numeric cases have loops of their own, which compile to vector instructions."""
    bits, threshold = np.uint64(0), node.threshold
    if node.set_start >= 0:
        for draw in range(count):
            bits |= np.uint64(_child(node, sets, drawn[slot, draw]) == node.left) << np.uint64(draw)
    elif node.missing == node.left:
        for draw in range(count):
            bits |= np.uint64(drawn[slot, draw] > threshold) << np.uint64(draw)
        bits = ~bits
    else:
        for draw in range(count):
            bits |= np.uint64(drawn[slot, draw] <= threshold) << np.uint64(draw)
    return bits


@numba.njit(inline="always")
def _partition(node: Any, sets: Any, cells: Any, members: Any, begin: Any, end: Any) -> Any:
    """Moves the `members[begin:end]` that go left to the front, and returns where the rest begin.

    Sending many rows through one node, without branching, is far faster than sending one row through many.
    """
    middle, number, threshold = np.uint64(begin), np.uint32(node.input), node.threshold
    is_numeric, missing_left = node.set_start < 0, node.missing == node.left
    for place in range(np.uint64(begin), np.uint64(end)):
        row = members[place]
        value = cells[number, row]
        if is_numeric:
            goes_left = (value <= threshold) | (missing_left & np.isnan(value))
        else:
            goes_left = _child(node, sets, value) == node.left
        members[place], members[middle] = members[middle], row
        middle += np.uint64(goes_left)
    return np.int64(middle)


@numba.njit(inline="always")
def _find_bins(thresholds: Any, drawn: Any, count: int, missing_bin: int, bins: Any) -> None:
    """Binary searches in lockstep and without branches, in thresholds padded to one less than a power of two."""
    for row in range(count):
        bins[row] = 0
    stride = np.uint64(len(thresholds) + 1) >> _ONE
    while stride:
        for row in range(count):
            bins[row] += stride * np.uint64(thresholds[bins[row] + stride - _ONE] < drawn[row])
        stride >>= _ONE
    for row in range(count):
        if np.isnan(drawn[row]):
            bins[row] = missing_bin


_TREES = (read(NODE), read(bool), read(float, 2), read(np.uint32))


@compiled(
    *_TREES,
    read(np.uint32),
    read(float, 2),
    written(float, 2),
    written(np.uint32, 2),
    written(np.uint32, 2),
    written(np.uint32),
    written(np.uint32),
)
def route(
    nodes: Any,
    sets: Any,
    values: Any,
    first_score: Any,
    roots: Any,
    cells: Any,
    scores: Any,
    leaves: Any,
    order: Any,
    start: Any,
    size: Any,
) -> None:
    """Adds each row's leaves to `scores`. The rows through a node become `order[tree, start:start + size]`."""
    members = np.empty(_ROWS_IN_CACHE, np.uint32)
    waiting_branches = np.empty((_ROWS_IN_CACHE, 3), np.int64)
    for block in range(0, cells.shape[1], _ROWS_IN_CACHE):
        count = min(_ROWS_IN_CACHE, cells.shape[1] - block)
        for tree in range(len(roots)):
            for place in range(count):
                members[place] = block + place
            at, begin, end, waiting = np.int64(roots[tree]), 0, count, 0
            while True:
                node = nodes[at]
                if node.input >= 0:
                    middle = _partition(node, sets, cells, members, begin, end)
                    if middle == begin:
                        at = node.right
                        continue
                    if middle < end:
                        waiting_branches[waiting, 0], waiting_branches[waiting, 1] = node.right, middle
                        waiting_branches[waiting, 2] = end
                        waiting += 1
                    at, end = node.left, middle
                    continue
                size[at] += end - begin
                for place in range(begin, end):
                    leaves[tree, members[place]] = at
                    for k in range(values.shape[1]):
                        scores[members[place], first_score[tree] + k] += values[at, k]
                if waiting == 0:
                    break
                waiting -= 1
                at, begin, end = (
                    waiting_branches[waiting, 0],
                    waiting_branches[waiting, 1],
                    waiting_branches[waiting, 2],
                )

    # Children come after their parents: sizes add up backwards, and ranges are handed down forwards.
    for number in range(len(nodes) - 1, -1, -1):
        if nodes[number].input >= 0:
            size[number] = size[nodes[number].left] + size[nodes[number].right]
    for number in range(len(nodes)):
        node = nodes[number]
        if node.input >= 0:
            start[node.left] = start[number]
            start[node.right] = start[number] + size[node.left]
        else:
            size[number] = 0
    for tree in range(len(roots)):
        for row in range(cells.shape[1]):
            at = leaves[tree, row]
            order[tree, start[at] + size[at]] = row
            size[at] += 1


_ROUTES = (*_TREES, read(np.uint32), read(float, 2), read(np.uint32, 2), read(np.uint32), read(np.uint32))


@compiled(
    *_ROUTES,
    read(np.uint32, 2),
    read(np.int32),
    read(np.uint32),
    read(np.int32),
    read(float, 3),
    written(float, 3),
)
def add_by_walking(
    nodes: Any,
    sets: Any,
    values: Any,
    first_score: Any,
    tree_of: Any,
    cells: Any,
    leaves: Any,
    start: Any,
    size: Any,
    order: Any,
    parent: Any,
    splits: Any,
    slot_of: Any,
    draws: Any,
    scores: Any,
) -> None:
    """Adds to `scores` what `draws` change, sending a row's draws down each tree together as the bits of a word.

    `splits` are the nodes on replaced inputs, and `slot_of` gives each such input's place in `draws`.
    """
    n_draws, n_rows, n_slots = draws.shape

    # For each row, list the first node of each tree at which it meets a replaced input.
    is_first = np.zeros(len(splits), np.bool_)
    ends = np.zeros(n_rows + 1, np.int64)
    for number in range(len(splits)):
        split = splits[number]
        above = parent[split]
        while size[split] > 0 and above >= 0 and slot_of[nodes[above].input] < 0:
            above = parent[above]
        if above < 0:
            is_first[number] = True
            for place in range(start[split], start[split] + size[split]):
                ends[order[tree_of[split], place] + 1] += 1
    for row in range(n_rows):
        ends[row + 1] += ends[row]
    meetings = np.empty(ends[n_rows], np.uint32)
    for number in range(len(splits)):
        split = splits[number]
        if is_first[number]:
            for place in range(start[split], start[split] + size[split]):
                passing = order[tree_of[split], place]
                meetings[ends[passing]] = split
                ends[passing] += 1

    drawn = np.empty((n_slots, _WORD))
    change = np.zeros((scores.shape[2], _WORD))
    # Waiting branches hold disjoint draws, so there are never more than a word has bits.
    waiting_node, waiting_bits = np.empty(_WORD, np.uint32), np.empty(_WORD, np.uint64)
    for first_draw in range(0, n_draws, _WORD):
        count = min(_WORD, n_draws - first_draw)
        for row in range(n_rows):
            begin = ends[row - 1] if row > 0 else 0
            if begin == ends[row]:
                continue
            for draw in range(count):
                for slot in range(n_slots):
                    drawn[slot, draw] = draws[first_draw + draw, row, slot]

            for meeting in range(begin, ends[row]):
                tree = tree_of[meetings[meeting]]
                own_leaf = leaves[tree, row]
                waiting_node[0], waiting_bits[0] = meetings[meeting], ~np.uint64(0) >> np.uint64(_WORD - count)
                waiting = 1
                while waiting > 0:
                    waiting -= 1
                    at, bits = waiting_node[waiting], waiting_bits[waiting]
                    while nodes[at].input >= 0:
                        node = nodes[at]
                        slot = slot_of[np.uint32(node.input)]
                        if slot < 0:
                            at = _child(node, sets, cells[np.uint32(node.input), row])
                            continue
                        left = bits & _going_left(node, sets, drawn, slot, count)
                        if left == 0:
                            at = node.right
                            continue
                        if left != bits:
                            waiting_node[waiting], waiting_bits[waiting] = node.right, bits ^ left
                            waiting += 1
                        at, bits = node.left, left
                    if at != own_leaf:
                        for k in range(values.shape[1]):
                            score, step = first_score[tree] + k, values[at, k] - values[own_leaf, k]
                            for draw in range(count):
                                change[score, draw] += step if bits & (_ONE << np.uint64(draw)) else 0.0

            for score in range(len(change)):
                before = scores[first_draw, row, score]
                for draw in range(count):
                    # Steps that cancel leave a trace of rounding, which must not pass for an effect.
                    moved = abs(change[score, draw]) > _ROUNDING * abs(before)
                    scores[first_draw + draw, row, score] = before + (change[score, draw] if moved else 0.0)
                    change[score, draw] = 0.0


@compiled(
    *_ROUTES,
    read(np.uint32),
    read(float),
    types.int64,
    read(np.int32),
    types.float64,
    read(float, 3),
    written(float, 3),
)
def add_by_steps(
    nodes: Any,
    sets: Any,
    values: Any,
    first_score: Any,
    tree_of: Any,
    cells: Any,
    leaves: Any,
    start: Any,
    size: Any,
    first_splits: Any,
    thresholds: Any,
    n_bins: int,
    bins_left: Any,
    largest_value: float,
    draws: Any,
    scores: Any,
) -> None:
    """Adds to `scores` what `draws` change, building each row's score as a step function of the replaced input.

    `first_splits` are the nodes on that input with no other above them, and `thresholds` cut it into `n_bins`.
    `bins_left` says how many bins each node on it sends left.
    """
    n_draws, n_rows, n_scores = scores.shape
    replaced = nodes[first_splits[0]].input
    missing_bin = n_bins + 1  # The bin before it takes the steps down at the far end.
    steps = np.empty((n_scores, missing_bin + 1, _ROWS_IN_CACHE))
    own, drawn, bins = np.empty(_ROWS_IN_CACHE), np.empty(_ROWS_IN_CACHE), np.empty(_ROWS_IN_CACHE, np.uint64)
    members = np.empty(_ROWS_IN_CACHE, np.uint32)
    # Each waiting branch has rows, bins or the missing value to itself.
    branches = np.empty((_ROWS_IN_CACHE + missing_bin + 1, 6), np.int64)

    for block in range(0, n_rows, _ROWS_IN_CACHE):
        count = min(_ROWS_IN_CACHE, n_rows - block)
        block_cells = cells[:, block : block + count]
        steps.fill(0.0)
        for split in first_splits:
            tree, end = tree_of[split], 0
            for row in range(count):
                members[end] = row
                leaf_start = start[leaves[tree, block + row]]
                end += (start[split] <= leaf_start) & (leaf_start < start[split] + size[split])
            # A branch is a node, a range of members, a range of bins, and whether a missing value gets there.
            at, begin, low, high, takes_missing, waiting = np.int64(split), 0, 0, n_bins, 1, 0
            while True:
                node = nodes[at]
                if begin < end and (low < high or takes_missing):
                    if node.input >= 0:
                        right_begin, right_end, right_low, right_high = begin, end, low, high
                        right_missing = takes_missing
                        if node.input == replaced:
                            high = right_low = max(low, min(high, bins_left[at]))
                            takes_missing &= node.missing == node.left
                            right_missing -= takes_missing
                        else:
                            end = right_begin = _partition(node, sets, block_cells, members, begin, end)
                        if right_begin < right_end and (right_low < right_high or right_missing):
                            branches[waiting, 0], branches[waiting, 1] = node.right, right_missing
                            branches[waiting, 2], branches[waiting, 3] = right_begin, right_end
                            branches[waiting, 4], branches[waiting, 5] = right_low, right_high
                            waiting += 1
                        at = node.left
                        continue
                    for k in range(values.shape[1]):
                        score, value = first_score[tree] + k, values[at, k]
                        for place in range(np.uint64(begin), np.uint64(end)):
                            if low < high:
                                steps[score, np.uint64(low), members[place]] += value
                                steps[score, np.uint64(high), members[place]] -= value
                            if takes_missing:
                                steps[score, np.uint64(missing_bin), members[place]] += value
                if waiting == 0:
                    break
                waiting -= 1
                at, takes_missing = branches[waiting, 0], branches[waiting, 1]
                begin, end = branches[waiting, 2], branches[waiting, 3]
                low, high = branches[waiting, 4], branches[waiting, 5]

        for score in range(n_scores):
            for number in range(1, n_bins):
                for row in range(count):
                    steps[score, number, row] += steps[score, number - 1, row]
            for row in range(count):
                drawn[row] = block_cells[replaced, row]
            _find_bins(thresholds, drawn, count, missing_bin, bins)
            for row in range(count):
                own[row] = steps[score, bins[row], row]
            for draw in range(n_draws):
                for row in range(count):
                    drawn[row] = draws[draw, np.uint64(block + row), 0]
                _find_bins(thresholds, drawn, count, missing_bin, bins)
                for row in range(count):
                    change = steps[score, bins[row], row] - own[row]
                    moved = abs(change) > _ROUNDING * largest_value
                    scores[draw, np.uint64(block + row), score] += change * moved
