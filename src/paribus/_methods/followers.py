"""Variables that go with the outcome only as both follow a function of other columns which the regressions missed."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata

from paribus._data.sampling import evenly
from paribus._inference.nugget import NEIGHBOURS, Nearest, Nugget
from paribus._methods.nuisances import Nuisances
from paribus._regression.budget import TALL
from paribus._regression.dictionary import Dictionary, Term
from paribus._regression.least_squares import LeastSquares
from paribus._regression.penalty import penalty
from paribus._types import Floats

_MOST_COORDINATES = 6  # in more, no rows are near each other
_MOST_LEADERS = 12  # bounds the work
_INDEX = -1  # among coordinates, what the regression predicts without the variable

Space = tuple[int, ...]


class Following(NamedTuple):
    nugget: Nugget
    leaders: Space
    """The columns that it follows."""
    misfit: float
    """The z-score of what rows that are near in those still share, in a regression that has the variable too."""


class Others(NamedTuple):
    """The terms that are held equal."""

    left: Callable[[Floats], Floats]
    """What least squares on them leaves of a series."""
    design: Callable[[], Floats]


class Followers:
    """Rows are compared in a few spaces that the fits suggest, and the best of those is improved column by column."""

    def __init__(self, nuisances: Nuisances, left: Floats) -> None:
        """`left` is what the whole regression leaves of the outcome."""
        self._dictionary, self._outcome = nuisances.dictionary, nuisances.regression.outcome
        self._weights = nuisances.problem.sampling.weights
        self._target = self._outcome.standardised(self._weights)
        self._rows = evenly(np.arange(len(self._dictionary.values)), TALL)
        self._sampling = nuisances.in_blocks().problem.sampling.take(self._rows)
        self._ties = 1e-7 * nuisances.seeds.stream("ties").random(len(self._rows))
        self._nearest: dict[Space, Nearest] = {}
        self._left = self._outcome.tempered(left)[:, self._rows]

    def check(self, terms: Floats, others: Others, leaders: Sequence[int], groups: list[set[int]]) -> Following | None:
        """None unless a variable's `terms` go with the residuals of rows that are near in other columns.

        Those may be the `leaders`, the likeliest first, or `groups` that act together.
        """
        leaders, groups = leaders[:_MOST_LEADERS], list(filter(None, groups))
        if not (leaders or groups) or len(self._rows) <= 2 * NEIGHBOURS:
            return None
        own, linear = LeastSquares(others.left(terms), self._weights), others.left(self._target)
        index = rankdata((self._target - linear)[0, self._rows].round(6)) / len(self._rows)

        def search(residuals: Floats) -> Following | None:
            residuals = others.left(residuals)
            direction = residuals - own.residuals(residuals)
            return self._search(direction[:, self._rows], residuals[:, self._rows], index, leaders, groups)

        # Least squares is quick, but it misses a link, which any variable can seem to follow.
        seen = search(self._outcome.tempered(linear))
        if seen is None or self._outcome.has_identity_link:
            return seen
        return search(self._outcome.residuals(others.design(), self._weights)[0])

    def _search(
        self, direction: Floats, residuals: Floats, index: Floats, leaders: Sequence[int], groups: list[set[int]]
    ) -> Following | None:
        found, with_index = dict[Space, float](), dict[Space, Nearest]()

        def nearest(space: Space) -> Nearest:
            known = with_index if _INDEX in space else self._nearest
            if space not in known:
                points = np.array([index if j == _INDEX else self._coordinate(j) for j in space])
                known[space] = Nearest.of(points + self._ties, self._sampling.units)
            return known[space]

        def best(spaces: Iterable[Collection[int]]) -> Space:
            for space in {tuple(sorted(each)) for each in spaces if 0 < len(each) <= _MOST_COORDINATES} - {*found}:
                found[space] = nearest(space).shared(direction, residuals, self._sampling)
            return max(sorted(found), key=found.__getitem__)

        space = best([*({j} for j in (_INDEX, *leaders)), leaders, *groups])
        others = {*leaders, *list(chain.from_iterable(groups))[:_MOST_LEADERS]}
        while (
            found[space] ** 2 > penalty(len(found))
            and (better := best({*space} ^ {j} for j in {*others, *space})) != space
        ):
            space = better
        if found[space] < np.sqrt(penalty(len(found)) + penalty()):
            return None
        followed, near = tuple(sorted({*space} - {_INDEX} or leaders)), nearest(space)
        misfit = near.shared(self._left, self._left, self._sampling)
        return Following(near.nugget(direction, residuals, self._sampling), followed, misfit)

    def acting_together(self, products: Iterable[Sequence[Term]], without: Collection[int]) -> list[set[int]]:
        """The columns of each product, and of each chain of products that share columns."""
        groups = [set(self._dictionary.columns_of(each)).difference(without) for each in products]
        touching = np.array([[bool(a & b) for b in groups] for a in groups]).reshape(len(groups), len(groups))
        count, joined = connected_components(touching)
        return groups + [set().union(*(groups[k] for k in np.flatnonzero(joined == c))) for c in range(count)]

    def _coordinate(self, column: int) -> Floats:
        """Ranks, which spread the rows evenly. The levels of a label are further apart than any."""
        dictionary = self._dictionary
        if dictionary.categorical[column]:
            return np.nan_to_num(dictionary.values[self._rows, column], nan=-1)
        return dictionary.ranks[dictionary.slots_of([column])[0], self._rows]


def likeness(dictionary: Dictionary, columns: Sequence[int], others: Sequence[int]) -> Floats:
    """Each of the `others`' largest standardised slope, in a regression of any of these `columns` on them all."""
    pilot = dictionary.pilot
    slots = [pilot.slots_of([j])[0] for j in (*columns, *others)]
    own, lines = np.split(
        np.array([pilot.ranks[k] if k < pilot.n_values else pilot.linear[k] for k in slots], float), [len(columns)]
    )
    slopes = LeastSquares(lines, pilot.sampling.weights).coefficients(own)[0]
    return np.asarray((np.abs(slopes) * lines.std(1) / (own.std(1, keepdims=True) + 1e-300)).max(0))
