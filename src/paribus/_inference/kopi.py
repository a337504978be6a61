"""A bound on the share of false discoveries from several knockoff draws, after KOPI (Blain et al. 2023).

Each draw gives a variable the rank 1 + #{W_k ≤ −W_j}, which is the paper's π statistic times the number of variables,
and the ranks are combined by their harmonic mean. The paper calibrates on independent draws, but draws share X and y
and may all but agree. So the joint error rate is calibrated here on draws that agree fully. That this
also covers draws which agree in part is simulated, not proved.
"""

from functools import cache

import numpy as np
from scipy.stats import nbinom

from paribus._inference.knockoff_filter import negatives_above
from paribus._types import Bools, Floats, Ints

_MOST_NEGATIVES = 50  # bounds the work; longer lists are then bounded a little less tightly
_BISECTIONS = 30  # far finer than the whole numbers of the envelope


def harmonic_ranks(statistics: Floats) -> Floats:
    """From (draws, variables). A draw in which W is not positive gives the worst rank."""
    count = statistics.shape[1]
    ranks = [np.where(each > 0, 1 + negatives_above(each, each), count) for each in statistics]
    return np.where((statistics > 0).any(0), 1 / np.mean(1 / np.array(ranks), axis=0), np.inf)


def false_discovery_proportion(statistics: Floats, proportion: float, confidence: float) -> Bools:
    """The longest list of the best ranks whose bound on false discoveries is at most `proportion` of it."""
    ranks = harmonic_ranks(statistics)
    ordered = np.sort(ranks)
    # Ranks that no list of these variables could afford would only spend confidence.
    allowed = null_envelope(confidence, int(np.clip(proportion * len(ranks) / 2, 1, _MOST_NEGATIVES)))
    # One draw's ranks are whole numbers, so a combined rank counts as the nearest one, on the harmonic scale.
    whole = np.arange(1, len(allowed) + 1)
    within = np.searchsorted(ordered, 2 / (1 / whole + 1 / (whole + 1)) - 1e-9)
    sizes = np.searchsorted(ordered, ordered, side="right")
    bounds = (allowed + (sizes[:, None] - within).clip(0)).min(1)
    passing = (bounds <= proportion * sizes + 1e-9) & np.isfinite(ordered)
    return ranks <= ordered[passing].max(initial=0)


@cache
def null_envelope(confidence: float, length: int) -> Ints:
    """For v = 1..`length`, the most positive signs that fair coins show before their v-th negative one.

    All hold together with this confidence. Early ranks get most of the risk, as short lists depend on them.
    """
    steps = np.arange(1, length + 1)
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        holds = _chance_within(nbinom.isf(middle / steps**2, steps, 0.5).astype(int)) >= confidence
        low, high = (middle, high) if holds else (low, middle)
    return np.asarray(nbinom.isf(low / steps**2, steps, 0.5), dtype=int)


def _chance_within(allowed: Ints) -> float:
    chance, run = np.ones(1), 0.5 ** np.arange(1, allowed.max() + 2)
    for most in allowed:
        chance = np.convolve(chance, run)[: max(most + 1, 1)]
    return float(chance.sum())
