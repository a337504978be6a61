"""The change to one file that CONTRIBUTING.md shows adds a direction of test."""

from pathlib import Path

import numpy as np
import pytest
from test_manual import ROOT, examples

from paribus._methods.estimates import directions, estimates
from paribus._methods.nuisances import Nuisances


def changed(source, diff):
    for hunk in diff.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        before = "".join(line[1:] for line in lines if line[0] != "+")
        assert source.count(before) == 1
        source = source.replace(before, "".join(line[1:] for line in lines))
    return source


@pytest.fixture
def module(monkeypatch):
    (diff,) = examples(ROOT / "CONTRIBUTING.md", "diff")
    names = {"__name__": directions.__name__}
    exec(changed(Path(directions.__file__).read_text(encoding="utf-8"), diff), names)
    for name in "read", "combine_directions":
        monkeypatch.setattr(estimates, name, names[name])
    return names


def test_a_slope_that_varies_with_the_other_columns_is_found(module):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 40))
    y = rng.normal(1.5 * X[:, 0] * ((X[:, 1:] ** 2).mean(1) - 1))
    found = estimates.estimate_features(Nuisances.of(X, y, rng=0), np.arange(40)).pvalues()
    with_it = module["combine_directions"](found)
    assert with_it[0] < 1e-4 < with_it[1:].min()
    del found["varying slope"]
    assert directions.combine_directions(found)[0] > 0.01
