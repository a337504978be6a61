"""A quick look at all pairs, by matrix products, for the few that are worth a closer one."""

from collections.abc import Collection, Sequence

import numpy as np

from paribus._methods.pairs.factors import GRAIN_WEIGHTS, SIZES, Candidate, Factors
from paribus._methods.pairs.weights import Weights, surprise
from paribus._types import Floats, Ints

# These bound the work. A wider table has only its first columns paired with each other, and with all the rest.
_MOST_FACTORS, _PAIRED_WITH_ALL, _NOMINEES = 400, 20, 10


class _Block:
    """The factors of some columns at one grain."""

    def __init__(self, factors: Factors, columns: Sequence[int], grain: int, rows: Ints) -> None:
        parts = [factors.values(j, grain, rows).astype(np.float32) for j in columns]
        self.columns, self.sizes = np.array(columns), np.array([len(each) for each in parts])
        self.values, self.starts = np.vstack(parts), self.sizes.cumsum() - self.sizes
        self.squares = self.values**2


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
            variance = (left.squares * (scores**2).mean(0)) @ right.squares.T + np.float32(1e-20)
            squares = sum(((left.values * each) @ right.values.T) ** 2 for each in scores) / variance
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
