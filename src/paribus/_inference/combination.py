"""From the tests of a variable's few directions to its one p-value."""

from collections.abc import Mapping

import numpy as np

from paribus._types import Floats


def combine(pvalues: Mapping[str, Floats], by: Mapping[str, float]) -> Floats:
    """Weighted Bonferroni. NaN marks a direction that a variable lacks, whose weight goes to its others."""
    tests = np.array(list(pvalues.values()))
    weights = np.array([by[name] for name in pvalues])[:, None]
    return np.asarray(np.nanmin(tests / weights, 0) * (weights * ~np.isnan(tests)).sum(0)).clip(max=1)
