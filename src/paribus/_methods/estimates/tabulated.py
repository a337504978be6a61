"""A block's slopes for one variable, in the form in which they are pooled."""

from typing import NamedTuple

import numpy as np

from paribus._data.problem import Block
from paribus._inference.joint import Joint
from paribus._inference.pooling import Profile
from paribus._methods.estimates.variables import Variable
from paribus._types import Floats

Contrast = tuple[str, str, str]
"""A subject, a level and its reference."""


class Tabulated(NamedTuple):
    profiles: dict[Contrast, Profile]
    totals: dict[Contrast, Floats]
    """Of the scores, within the block's `groups`."""
    by_cell: dict[Contrast, Floats]
    """As `within_cells` takes them."""
    correlations: dict[tuple[Contrast, Contrast], float]
    """Between the contrasts of one subject."""


def tabulate(joint: Joint, variable: Variable, subjects: list[str], block: Block) -> Tabulated:
    """`joint` is of that variable alone."""
    profiles, totals, by_cell, correlations, count = {}, {}, {}, {}, len(variable.contrasts)
    cells, size = block.cells(variable.feature)
    for subject, own in zip(subjects, joint.by_subject(), strict=True):
        keys, covariance = [(subject, *each) for each in variable.contrasts], own.covariance[0, 0]
        for k, key in enumerate(keys):
            estimate = (own.contrasts(np.eye(count)[k, None]) if count > 1 else own).views[0][0]
            if not (np.isfinite(to_value := estimate.to_values[0, 0, 0]) and estimate.paths.any()):
                continue
            unit = to_value / variable.units[k]
            profiles[key] = Profile.of(estimate, unit, covariance[k, k] / to_value**2)
            totals[key] = block.groups @ estimate.scores.rows[0, 0] / unit
            information = estimate.information[0] * (weights := estimate.fit.sampling.weights)
            by_row = information, information * estimate.paths[0, 0] / unit, estimate.residuals[0] * weights
            by_cell[key] = np.array([np.bincount(cells, each, size) for each in by_row], dtype=float)
        spreads = np.sqrt(covariance.diagonal()) * np.sign(variable.units) + 1e-300
        for (a, b), value in np.ndenumerate(np.nan_to_num(covariance / spreads / spreads[:, None])):
            correlations[keys[a], keys[b]] = float(value)
    return Tabulated(profiles, totals, by_cell, correlations)
