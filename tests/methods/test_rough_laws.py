"""In a wide table, only the columns whose result is in doubt get the sampler's slower fit."""

import numpy as np
import pytest

import paribus
from paribus._inference.multiplicity import benjamini_hochberg
from paribus._methods.estimates.directions import combine_directions
from paribus._methods.estimates.estimates import estimate_features
from paribus._methods.nuisances import Nuisances
from paribus._nuisance.samplers.laws import curve_residuals
from paribus._nuisance.samplers.rough import rough_curves
from paribus.datasets import simulate


@pytest.mark.parametrize("design", ["genotypes", "curved", "skewed"])
def test_every_small_pvalue_is_that_of_the_finished_law(design, monkeypatch):
    data = simulate(design, n=400, p=60, rng=0)
    quick = Nuisances.of(data.X, data.y, rng=0)
    fast = combine_directions((estimates := estimate_features(quick, np.arange(60))).pvalues())
    assert (fast[list(map(quick.sampler.is_rough, quick.problem.drawn_columns))] >= estimates.rough_from).all()
    monkeypatch.setattr("paribus._regression.budget.NARROW", np.inf)
    plain = combine_directions(estimate_features(Nuisances.of(data.X, data.y, rng=0), np.arange(60)).pvalues())
    assert sum(map(quick.sampler.is_rough, quick.problem.drawn_columns)) >= 10
    small = (fast < 0.05) | ((plain < 0.01) & np.isin(np.arange(60), data.support))
    assert small.any()
    assert fast[small] == pytest.approx(plain[small], rel=0.02)


def test_no_rate_selects_on_a_rough_pvalue(tmp_path):
    data = simulate("weak", n=400, p=60, rng=0)
    paribus.select(data.X, data.y, rng=0).save(tmp_path / "run.json")
    result = paribus.load(tmp_path / "run.json")
    is_rough = result.pvalue >= result.settings["rough_from"]
    assert (benjamini_hochberg(result.pvalue, 0.9) & is_rough).any()
    for rate in {"fdr": 0.9}, {"fwer": 0.9}, {"fdp": 0.9, "confidence": 0.1}:
        assert not (result.select(**rate).mask & is_rough).any()
    np.testing.assert_array_equal(result.mask, benjamini_hochberg(result.pvalue, 0.1))
    assert "quicker fit" in result.select(fdr=0.9).explain(int(np.where(is_rough, result.pvalue, 1).argmin()))


def test_rough_curves_are_those_of_the_finished_law():
    data = simulate("linear", n=2000, p=45, rng=0)
    sampler, column = Nuisances.of(data.X, data.y, rng=0).sampler, np.array([20])
    (rough,) = rough_curves(sampler.dictionary, [20], sampler.rough_laws([column]))
    plain = curve_residuals(sampler.dictionary, column, sampler.laws([column])[0], points=200)
    assert ((rough - plain).var(1) < 0.02 * plain.var(1)).all()
