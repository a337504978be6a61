"""What counts as a small effect on an outcome that is nearly always the same."""

import numpy as np
import pandas as pd
import pytest

import paribus

_rng = np.random.default_rng(0)
X = pd.DataFrame(_rng.standard_normal((3000, 3)), columns=list("abc"))
ARM, RESPONDS = _rng.random(3000) < 0.5, _rng.random(3000) < 0.006


@pytest.mark.parametrize(
    ("y", "options"),
    [(RESPONDS, {"treatment": ARM}), (RESPONDS * _rng.lognormal(3, 0.5, 3000), {"task": "regression"})],
)
def test_a_small_effect_is_well_below_the_mean_of_a_rare_outcome(y, options):
    result = paribus.select(X, y, rng=0, **options)
    assert result._run.effects.small == pytest.approx(np.log(1.5) * y.mean(), rel=0.02)
    assert not any("small one" in result.explain(name) for name in X)


@pytest.mark.parametrize(("y", "verdict"), [(RESPONDS, "cannot tell"), (ARM, "a small one")])
def test_a_group_is_cleared_by_its_share_only_if_a_large_ratio_would_explain_more(y, verdict):
    assert verdict in paribus.select(X, y, features={"both": ["a", "b"]}, rng=0).explain("both")
