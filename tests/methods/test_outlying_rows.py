"""Rows that are large in every column and in their noise. The error rates are cells of the calibration study."""

import numpy as np
import pytest

from paribus._data.sampling import Sampling
from paribus._families.expansion import Expansion
from paribus._inference.adjusted import Adjusted
from paribus._methods.estimates.design import design_terms
from paribus._methods.nuisances import Nuisances
from paribus._regression.curves import SPLINE
from studies.tail_cells import multivariate_t


@pytest.mark.parametrize("seed", [101, 103, 105])
def test_their_noise_is_not_fitted_with_splines(seed):
    data = multivariate_t(np.random.default_rng(seed), 50, shared_by_noise=True)
    nuisances = Nuisances.of(data.X, data.y, rng=seed)
    terms = design_terms(nuisances, nuisances.outcome, nuisances.regression.given_terms, False)
    assert min(term.curve for term in terms) >= SPLINE


def test_under_uneven_noise_such_a_rows_residual_is_nearly_that_of_a_fit_without_it():
    rng, ones = np.random.default_rng(0), np.ones(400)
    X, y = rng.normal(size=(400, 4)), rng.normal(size=400)
    X[0] = 8
    design = np.column_stack([ones, X])
    fitted = design @ np.linalg.lstsq(design, y)[0]
    fit = Adjusted(Expansion.of("", fitted, y - fitted, ones, ones, True), X.T, Sampling(ones))
    before = fit.residuals
    fit.allow_for(ones)
    assert fit.residuals[0] == pytest.approx(y[0] - design[0] @ np.linalg.lstsq(design[1:], y[1:])[0], rel=0.01)
    assert fit.residuals[0] / before[0] > 1.2
    assert fit.residuals[1:] == pytest.approx(before[1:], rel=0.03)
