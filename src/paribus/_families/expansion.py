"""A likelihood around a fit: all that an estimate needs to know of a family."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from paribus._types import Bools, Floats

_LARGEST_SHIFT = 100.0  # keeps a wild trial step finite


class Expansion(NamedTuple):
    """A row's outcome may fall into parts that each have an intercept: steps of time, or the cuts between grades."""

    subject: str
    """What the index is of, where the outcome leaves a choice, such as "'yes' against 'no'"."""
    fitted: Floats
    """The index: (rows,)."""
    residuals: Floats
    """(parts, rows): the scores of the intercepts, which add up to that of the index."""
    information: Floats
    """(parts, rows): between each intercept and the index."""
    among_intercepts: Floats
    """(parts, parts): their own information, over all rows."""
    is_in_units: bool = False
    """Whether the residuals are in the outcome's units. If not, their variance is at least their information."""
    chance: Floats | float | None = None
    """How the likelihood bends further from the fit: as for events of this chance, which is 0 for Poisson's counts.
    None if it stays quadratic."""
    exact: Callable[[Floats], tuple[Floats, Floats, Floats]] | None = None
    """In place of that `chance`, for a likelihood that bends in another way: as `along`."""

    @classmethod
    def of(
        cls,
        subject: str,
        fitted: Floats,
        residuals: Floats,
        information: Floats,
        weights: Floats,
        is_in_units: bool = False,
        chance: Floats | float | None = None,
    ) -> "Expansion":
        """For one part, or parts that share no information."""
        information = np.atleast_2d(information)
        among = np.diag(information @ weights)
        return cls(subject, fitted, np.atleast_2d(residuals), information, among, is_in_units, chance)

    def along(self, shift: Floats) -> tuple[Floats, Floats, Floats]:
        """As each row's index shifts: the fall of its log likelihood below the tangent, and two derivatives of that."""
        information = self.information.sum(0)
        if self.chance is None:
            return information * shift**2 / 2, information * shift, np.broadcast_to(information, shift.shape)
        if self.exact is not None:
            return self.exact(shift)
        # Of many classes, each pair's rows are a small share.
        rows = np.flatnonzero(information) if 2 * np.count_nonzero(information) < len(information) else None
        if rows is None:
            return of_events(shift, information, self.chance)
        found = np.zeros((3, *shift.shape))
        chance = np.broadcast_to(self.chance, information.shape)[rows]
        found[..., rows] = of_events(shift.take(rows, -1), information[rows], chance)
        return found[0], found[1], found[2]

    def on(self, rows: Bools) -> "Expansion":
        """For one that was fitted on only these."""
        return self._replace(residuals=self.residuals * rows, information=self.information * rows)


def of_events(shift: Floats, information: Floats, chance: Floats | float) -> tuple[Floats, Floats, Floats]:
    chance, held = np.clip(chance, 1e-9, 1 - 1e-9), np.minimum(shift, _LARGEST_SHIFT)
    growth = np.expm1(held)
    cost = np.log1p(total := chance * growth)
    cost += (shift - held) - chance * shift
    cost *= information / (chance * (1 - chance))
    total += 1
    damped = information / total
    return cost, damped * growth, damped * (1 + growth) / total
