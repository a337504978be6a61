"""A fine grid over the columns that predict a variable, the same in every block.

A block's regressions leave errors that suit its own rows. They are the same in every block, so pooling would magnify
their product. But all rows together can afford to compare only those that lie in one cell of a much finer grid.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from paribus._data.problem import Problem
from paribus._methods.nuisances import Nuisances
from paribus._types import Floats, Ints, Name

_MOST_CELLS, _ROWS_A_CELL = 8000, 100  # the second keeps the cost at a hundredth of the information
_MOST_AXES = 3  # over more, the cells would be no finer than the regressions
_REACH = 3.5  # normal scores, at which the cuts are evenly spaced, as curves miss most in the tails


class Cells(NamedTuple):
    cuts: dict[Name, Floats]
    """Along each column."""

    @classmethod
    def around(cls, nuisances: Nuisances, columns: Ints, rows: int) -> "Cells":
        """For a feature of the first block, in a table of so many `rows`. Columns that act by curves come first."""
        table, dictionary = nuisances.problem.table, nuisances.sampler.dictionary
        slots = *nuisances.sampler.bent(columns), *nuisances.sampler.neighbours(columns)[0]
        axes = [j for j in dict.fromkeys(dictionary.owner[list(slots)].tolist()) if j not in table.levels]
        # Where some bend, lines would only make their cells coarser.
        axes = axes[: min(len({*dictionary.owner[list(nuisances.sampler.bent(columns))]}) or _MOST_AXES, _MOST_AXES)]
        count = int(min(_MOST_CELLS, rows / _ROWS_A_CELL) ** (1 / max(len(axes), 1)))
        shares = ndtr(np.linspace(-_REACH, _REACH, count + 1)[1:-1])
        return cls({table.names[j]: np.unique(np.nanquantile(table.values[:, j], shares)) for j in axes})

    def of(self, problem: Problem) -> tuple[Ints, int]:
        """Each row's cell, and their number. A gap has a place of its own along its column."""
        cells, count = np.zeros(len(problem.rows), dtype=int), 1
        for name, cuts in self.cuts.items():
            values = problem.table.values[:, problem.table.names.index(name)]
            cells += count * np.where(np.isnan(values), len(cuts) + 1, np.searchsorted(cuts, values))
            count *= len(cuts) + 2
        return cells, count
