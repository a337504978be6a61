"""A variable's estimates on all of the outcome's subjects, such as its classes, and under each view of the rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from paribus._inference.estimate import Estimate
from paribus._inference.sandwich import tail
from paribus._types import Floats

_NORMAL = 1e9  # degrees of freedom, for estimates that have been put on the normal scale


class Joint(NamedTuple):
    views: tuple[tuple[Estimate, ...], ...]
    """For each view of the rows, an estimate for each subject. The first view gives the values. Any other can only
    widen: a finding must hold in every view, and an interval takes in those of all."""
    correlation: Floats
    """Between the subjects."""

    def contrasts(self, weights: Floats, influences: Sequence[Floats | None] = ()) -> "Joint":
        """As in `Estimate`, with an influence for each subject, or none."""
        influences = influences or [None] * len(self.correlation)
        views = (zip(view, influences, strict=True) for view in self.views)
        return self._replace(views=tuple(tuple(each.contrasts(weights, own) for each, own in view) for view in views))

    def by_subject(self) -> list["Joint"]:
        return [Joint(tuple((each,) for each in views), np.eye(1)) for views in zip(*self.views, strict=True)]

    @property
    def values(self) -> Floats:
        """(features, subjects, values)"""
        return _values(self.views[0])

    @property
    def covariance(self) -> Floats:
        """(features, subjects, values, values), from the view in which it is largest."""
        found = np.array([np.stack([each.covariance for each in view], 1) for view in self.views])
        widest = np.nan_to_num(np.einsum("vfskk->vfs", found)).argmax(0)
        return np.take_along_axis(found, widest[None, :, :, None, None], 0)[0]

    @property
    def pvalue(self) -> Floats:
        pvalue = self._pvalue(self.views[0])
        for view in self.views[1:]:
            agrees = np.nansum(_values(view) * self.values, axis=(1, 2)) > 0
            pvalue = np.maximum(pvalue, np.where(agrees, self._pvalue(view), 1))
        return pvalue

    def limits(self) -> tuple[Floats, Floats]:
        """Of a single value: (features, subjects) each."""
        low, high = np.array([[each.limits() for each in view] for view in self.views]).transpose(2, 0, 3, 1)
        return low.min(0), high.max(0)

    def _pvalue(self, view: Sequence[Estimate]) -> Floats:
        if len(view) == 1:
            return view[0].pvalue
        normal = np.array([_as_normal(each) for each in view])
        statistic = np.einsum("sfd,st,tfd->f", normal, np.linalg.pinv(self.correlation, 1e-6, hermitian=True), normal)
        size = np.max([each.rank for each in view], 0) * np.linalg.matrix_rank(self.correlation, 1e-6, hermitian=True)
        return tail(statistic, size, _NORMAL)


def _values(view: Sequence[Estimate]) -> Floats:
    return np.stack([each.values for each in view], 1)


def _as_normal(estimate: Estimate) -> Floats:
    """Its standardised values, at the length at which normal ones would have the same p-value.

    Each subject has coordinates of its own. They are turned back to the values, which the subjects' correlation is for.
    """
    towards, _, back = np.linalg.svd(np.nan_to_num(estimate.to_values), full_matrices=False)
    standardised = np.einsum("fvd,fd->fv", towards @ back, estimate.standardised)
    length = chdtri(estimate.rank.clip(1), estimate.pvalue.clip(1e-300))
    return np.asarray(standardised * np.sqrt(length / ((standardised**2).sum(1) + 1e-300))[:, None])
