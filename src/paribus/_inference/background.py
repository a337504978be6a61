"""Many small effects, as a random effect along the table's principal components: the kinship of a mixed model."""

from typing import NamedTuple

import numpy as np

from paribus._types import Floats

POWERS = (0.5, 1, 2, 4)
"""A component's variance grows as a power of its eigenvalue: the root for relatives, who also share what the table
lacks; 1 for small effects of the columns themselves; more for ancestry, which is only the leading components."""

PRIOR = 0.1
"""The chance that there is a background at all."""

_STRENGTHS = 2.0 ** np.arange(-4, 5)  # the mean variance of a component, over that of the noise


class Background(NamedTuple):
    """The first level is no background."""

    terms: Floats
    """(terms, components): each one's coordinates."""
    target: Floats
    variances: Floats
    """(levels, components), over that of the noise."""
    tempering: float
    """What a row is worth."""
    prior: float = PRIOR

    @classmethod
    def none(cls, terms: int, outputs: int) -> "Background":
        return cls(np.zeros((terms, 0)), np.zeros((outputs, 0)), np.zeros((1, 0)), 1.0)

    @property
    def taken(self) -> Floats:
        """The share of each component that generalised least squares takes out of a sum of squares."""
        return self.variances / (1 + self.variances)

    @property
    def log_prior(self) -> Floats:
        """Of each level, with the determinant that its likelihood has whatever the terms."""
        count = len(self.variances)
        prior = np.append(1 - self.prior + 1e-300, np.full(count - 1, self.prior) / (count - 1))
        return np.asarray(np.log(prior) - np.log1p(self.variances).sum(1) * self.tempering * len(self.target) / 2)

    @staticmethod
    def chance_of_relatives(chances: Floats) -> float:
        return float(chances[1 : 1 + len(_STRENGTHS)].sum())


def inflation(variances: Floats, coordinates: Floats, squares: Floats, residuals: Floats) -> Floats:
    """Of the variance of the slope on what the other columns leave of a column, which has these sums of `squares`.

    A column's own part in the background counts as noise too, as siblings who share a home look just the same.
    `residuals` are the coordinates of the regression's, at length 1: its variance holds that part already.
    """
    along = coordinates**2 @ variances / (squares + 1e-300)
    return np.asarray((1 + along) * (1 - (residuals**2).mean(0) @ (variances / (1 + variances)))).clip(1)


def level_variances(eigenvalues: Floats) -> Floats:
    shapes = eigenvalues ** np.array(POWERS)[:, None]
    levels = (shapes / shapes.mean(1, keepdims=True))[:, None] * _STRENGTHS[:, None]
    return np.vstack([0 * eigenvalues, *levels])
