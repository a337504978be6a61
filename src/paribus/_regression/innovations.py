"""What is new in each row: values less their shared effects, and less what the rows before them predict."""

import numpy as np

from paribus._data.shared import Shared
from paribus._regression.dictionary import Dictionary, Kind
from paribus._regression.least_squares import LeastSquares
from paribus._types import Bools, Floats

ABSORBED = 1e-4
"""Of a term's spread. What the shared effects leave below this is rounding error."""

_ROWS_A_LAGGED_TERM = 20  # each brings several regressors, which must leave most of the rows' freedom


def adjustment(shared: Shared, target: Floats, terms: Floats) -> Floats:
    """The regressors that take the dependence out of a regression of `target` (outputs, rows) on `terms`.

    The terms' own past is needed too, or the target's past would bring it in with the wrong slope.
    """
    rows = target.shape[1]
    if shared.order is None:
        return shared.terms(rows)
    return np.vstack([shared.terms(rows), shared.lags(np.vstack([target, terms[: rows // _ROWS_A_LAGGED_TERM]]))])


def innovations(dictionary: Dictionary) -> tuple[Dictionary, Floats]:
    """A dictionary of what is new in each slot, and the spread that this had before it was standardised."""
    weights = dictionary.sampling.weights
    observed = ~np.isnan(dictionary.values[:, dictionary.owner].T) | (dictionary.kind == Kind.MISSING)[:, None]
    new = _own_innovations(dictionary.shared, dictionary.linear, weights, observed)
    spread = np.sqrt(new**2 @ weights / len(weights))
    return dictionary.with_slots(new * ((spread > ABSORBED) / spread.clip(ABSORBED))[:, None]), spread


def _own_innovations(shared: Shared, series: Floats, weights: Floats, observed: Bools) -> Floats:
    """Each of the `series` less its own shared effects and its own past; 0 where it is not `observed`."""
    terms = shared.terms(len(weights))
    within = LeastSquares(terms, weights).residuals(series)
    for k in np.flatnonzero(~observed.all(1)):
        within[k] = LeastSquares(terms, weights * observed[k]).residuals(series[k]) * observed[k]
    if shared.order is not None:
        for each, is_observed in zip(within, observed, strict=True):
            each[:] = LeastSquares(shared.lags(each[None]), weights * is_observed).residuals(each) * is_observed
    return within


def filtered(shared: Shared, series: Floats, residual: Floats, weights: Floats) -> Floats:
    """The `series` under the filter that makes the `residual` (rows,) new in each row: generalised least squares."""
    effects = LeastSquares(shared.terms(len(weights)), weights)
    within, residual = effects.residuals(series), effects.residuals(residual[None])
    if shared.order is not None:
        slopes = LeastSquares(shared.lags(residual), weights).coefficients(residual)[0][0]
        for each in within:
            each -= slopes @ shared.lags(each[None])
    return within
