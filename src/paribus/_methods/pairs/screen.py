"""A quick look at all pairs, by matrix products, for the few that are worth a closer one."""

from collections.abc import Collection, Sequence

import numpy as np

from paribus._methods.pairs.factors import GRAIN_WEIGHTS, SIZES, Candidate, Factors
from paribus._methods.pairs.weights import Weights, surprise
from paribus._regression.budget import batches
from paribus._regression.shelf import room_for
from paribus._types import Floats, Ints

# These bound the work. A wider table has only its first columns paired with each other, and with all the rest.
_MOST_FACTORS, _PAIRED_WITH_ALL, _NOMINEES = 400, 20, 10


class _Block:
    """The factors of some columns at one grain."""

    def __init__(self, factors: Factors, columns: Sequence[int], grain: int, rows: Ints) -> None:
        self.columns, self.sizes = np.array(columns), np.array([len(factors.terms(j, grain)) for j in columns])
        self.starts = self.sizes.cumsum() - self.sizes
        self.values = room_for((int(self.sizes.sum()), len(rows)), np.float32)
        for j, start, size in zip(columns, self.starts.tolist(), self.sizes.tolist(), strict=True):
            self.values[start : start + size] = factors.values(j, grain, rows)

    def squared_scores(self, left: Floats, scores: Floats) -> Floats:
        """Of the products of each of the factors `left` with each of these, summed over the outputs."""
        found, spread = [], left**2 * (scores**2).mean(0)
        for batch in batches(len(self.values), self.values.shape[1], least=_MOST_FACTORS):
            right = self.values[batch]
            found.append(
                sum(((left * each) @ right.T) ** 2 for each in scores) / (spread @ right.T**2 + np.float32(1e-20))
            )
        return np.hstack(found)


class PairScreen:
    """`columns` have the most promising first."""

    def __init__(self, factors: Factors, columns: Sequence[int], rows: Ints, weights: Weights, room: float) -> None:
        self._weights, self._room, self._blocks = weights, room, list[tuple[int, _Block, _Block]]()
        for grain in (k for k, size in enumerate(SIZES) if not k or size <= room):
            sizes = np.cumsum([len(factors.terms(j, grain)) for j in columns[:_MOST_FACTORS]])
            first = _Block(factors, columns[: int((sizes <= _MOST_FACTORS).sum())], grain, rows)
            self._blocks.append((grain, first, first))
            if not grain and (rest := columns[len(first.columns) :]):
                self._blocks.append(
                    (0, _Block(factors, columns[:_PAIRED_WITH_ALL], 0, rows), _Block(factors, rest, 0, rows))
                )

    def nominees(self, scores: Floats, taken: Collection[Candidate]) -> list[Candidate]:
        """`scores` are the rows' weighted residuals: (outputs, rows). None is `taken` at its grain or a finer one."""
        scores, found = (scores / (np.abs(scores).max() + 1e-300)).astype(np.float32), []
        for grain, left, right in self._blocks:
            squares = right.squared_scores(left.values[:], scores)
            statistic = np.add.reduceat(np.add.reduceat(squares, left.starts), right.starts, axis=1)
            sizes, one, other = np.outer(left.sizes, right.sizes), left.columns[:, None], right.columns
            worth = surprise(statistic, sizes * len(scores)) + np.log(
                self._weights.of(one, other) * GRAIN_WEIGHTS[grain]
            )
            is_open = ((one < other) | (left is not right)) & (sizes <= (self._room if grain else np.inf))
            places = np.flatnonzero(is_open)
            for k in places[np.argsort(-worth.ravel()[places], kind="stable")[: _NOMINEES + len(taken)]].tolist():
                a, b = divmod(k, len(right.columns))
                ends = int(one[a, 0]), int(other[b])
                found.append((-worth[a, b], Candidate(min(ends), max(ends), grain)))
        finest = {each.columns: each.grain for each in sorted(taken)}
        return [each for _, each in sorted(found) if each.grain > finest.get(each.columns, -1)][:_NOMINEES]
