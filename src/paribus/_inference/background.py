"""Many small effects, as a random effect along the table's principal components: the kinship of a mixed model."""

from typing import NamedTuple

import numpy as np

from paribus._types import Floats

RELATIVES, OWN_EFFECTS, ANCESTRY = 0.5, 1, 4
_POWERS = np.array([RELATIVES, OWN_EFFECTS, 2, ANCESTRY])
"""A component's variance grows as a power of its eigenvalue: the root for relatives, who also share what the table
lacks; 1 for small effects of the columns themselves; more for ancestry, which is only the leading components."""

_STRENGTHS = 2.0 ** np.arange(-4, 5)  # the mean variance of a component, over that of the noise

LEVEL_POWERS = _POWERS.repeat(len(_STRENGTHS))


class Background(NamedTuple):
    """Its levels are equally likely before the data."""

    terms: Floats
    """(terms, components): each one's coordinates."""
    target: Floats
    variances: Floats
    """(levels, components), over that of the noise."""
    tempering: float
    """What a row is worth."""

    @classmethod
    def none(cls, terms: int, outputs: int) -> "Background":
        return cls(np.zeros((terms, 0)), np.zeros((outputs, 0)), np.zeros((1, 0)), 1.0)

    @property
    def is_present(self) -> bool:
        return bool(self.variances.size)

    @property
    def taken(self) -> Floats:
        return taken(self.variances)

    @property
    def log_determinant(self) -> Floats:
        """The part of each level's likelihood that is the same whatever the terms."""
        return np.asarray(-np.log1p(self.variances).sum(1) * self.tempering * len(self.target) / 2)


def level_variances(eigenvalues: Floats) -> Floats:
    shapes = eigenvalues ** _POWERS[:, None]
    return np.vstack((shapes / shapes.mean(1, keepdims=True))[:, None] * _STRENGTHS[:, None])


def taken(variances: Floats) -> Floats:
    """The share of each component that generalised least squares takes out of a sum of squares."""
    return variances / (1 + variances)


def row_worth(variances: Floats, rows: int) -> float:
    """The table's kinship is only a sample of the causes', so rows count for less by the background's share."""
    strength = variances.sum() / rows
    return float((1 + strength) / (1 + 2 * strength))


def inflation(variances: Floats, coordinates: Floats, squares: Floats, residuals: Floats) -> Floats:
    """Of the variance of the slope on what the other columns leave of a column, which has these sums of `squares`.

    `residuals` are the coordinates of the regression's, at length 1: its variance holds that part of the background.
    """
    along = coordinates**2 @ variances / (squares + 1e-300)
    return np.asarray((1 + along) * (1 - (residuals**2).mean(0) @ taken(variances))).clip(1)
