"""The reference values are those of `svyglm` in R's survey 4.5, with `nest=TRUE`."""

import numpy as np
import pandas as pd
import pytest

import paribus
from paribus._data.problem import prepare
from paribus._inference.means import mean, std_error
from paribus._regression.dictionary import Term
from paribus._regression.least_squares import LeastSquares


def slope_errors(X, y, **design):
    sampling, columns = prepare(X, y, **design).sampling, np.asarray(X).T
    noise = LeastSquares(columns, sampling.weights).residuals(np.asarray(y))
    fits = [LeastSquares(np.delete(columns, j, 0), sampling.weights) for j in range(len(columns))]
    own = np.array([fit.residuals(column) for fit, column in zip(fits, columns, strict=True)])
    return std_error(own * noise, sampling) / mean(own**2, sampling)


def survey():
    """Twelve strata of three units, in which the first slope differs."""
    rng, unit = np.random.default_rng(0), np.arange(720) // 20
    X = rng.normal(rng.standard_normal((36, 2))[unit])
    y = rng.normal(np.linspace(0, 3, 12)[unit // 3] * X[:, 0] + rng.standard_normal(36)[unit])
    return X, y, {"clusters": unit % 3, "strata": unit // 3, "sample_weight": rng.uniform(1, 4, 720)}


def test_the_error_of_a_slope_is_that_of_r():
    X, y, design = survey()
    assert slope_errors(X, y, **design) == pytest.approx([0.1381586, 0.08831139], rel=1e-4)


def test_on_nhanes_too(real_file):
    columns, table = (
        ["Age", "BMI", "TotChol", "Pulse", "Poverty"],
        pd.read_csv(real_file("nhanes.csv.gz"), low_memory=False),
    )
    adults = table[(table.Age >= 20) & (table.WTMEC2YR > 0)].dropna(subset=[*columns, "BPSysAve"])
    design = {"clusters": adults.SDMVPSU, "strata": adults.SDMVSTRA, "sample_weight": adults.WTMEC2YR}
    reference = [0.00999953, 0.02734725, 0.25337492, 0.01873614, 0.10847778]
    assert slope_errors(adults[columns], adults.BPSysAve, **design) == pytest.approx(reference, rel=1e-4)


def test_strata_narrow_the_interval_of_an_effect_that_differs_between_them():
    X, y, design = survey()
    plain = design | {"clusters": np.arange(720) // 20, "strata": None}
    within, across = (paribus.importance(X, y, rng=0, **each) for each in (design, plain))
    assert (within.settings["strata"], within.settings["clusters"]) == (12, 36)
    assert within.std_error[0] < 0.9 * across.std_error[0]


def test_the_effects_of_select_have_errors_a_little_above_the_jackknife_of_r(monkeypatch):
    """The plain ones are too small where units are few beside the slopes, as `tails/two-units-a-stratum` shows."""
    monkeypatch.setattr("paribus._methods.estimates.directions.design_terms", lambda *_: [Term(0), Term(1)])
    X, y, design = survey()
    slopes = paribus.select(X, y, **design)._run.effects.slopes
    jackknife = np.array([0.14335907, 0.09218385])  # from as.svrepdesign(type="JKn")
    assert [each.error for each in slopes] / jackknife == pytest.approx(1.07, abs=0.02)
