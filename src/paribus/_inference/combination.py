"""From the tests of a variable's few directions to its one p-value."""

from collections.abc import Mapping

import numpy as np

from paribus._types import Floats

WEIGHTS = {"line": 16, "line on ranks": 10, "score": 2, "curve": 1, "shape": 1, "model": 1, "given model": 0.5}
"""Most effects have a slope, and those that have none are seldom faint. The line keeps over half the level even beside
all others, so a 95% interval that is clear of no effect goes with a p-value below 0.1."""


def combine(pvalues: Mapping[str, Floats], by: Mapping[str, float] = WEIGHTS) -> Floats:
    """Weighted Bonferroni. NaN marks a direction that a variable lacks, whose weight goes to its others."""
    tests = np.array(list(pvalues.values()))
    weights = np.array([by[name] for name in pvalues])[:, None]
    return np.asarray(np.nanmin(tests / weights, 0) * (weights * ~np.isnan(tests)).sum(0)).clip(max=1)
