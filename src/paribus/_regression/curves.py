"""The one basis of curves of a column. A search chooses among them; where there is none, the first few serve."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicSpline

from paribus._types import Floats

SQUARE, CUBE = -2, -3
CURVES = (SQUARE, CUBE, *range(1, 13))
"""Two powers, which follow the tails, and cos(kπ·rank), which approximate any smooth shape in between."""

STEP = 1_000_000
"""The curve STEP + k is a jump at the rank k / STEP."""

SPLINE, SPLINE_SIZES = -100, (3, 7, 15, 31)
"""The curve SPLINE − k is the k-th bend of a natural cubic spline in the values, which unlike ranks are smooth where
rows heap up. Each of these numbers of bends halves the gaps between the knots."""

CLIP = 5.0
"""In standard deviations, so that one outlier cannot own a power or a product."""

CURVE_COUNT = 4  # each further curve costs a degree of freedom, and few effects bend more often


def curve_values(curve: int, of: Floats) -> Floats:
    """A power is `of` standardised values within `CLIP`, and a wave or a jump is of ranks between 0 and 1."""
    if curve < 0:
        return of * of if curve == SQUARE else of * of**2
    return (of > curve / STEP - 1).astype(of.dtype) if curve >= STEP else np.cos(curve * np.pi * of)


def knot_ranks(gaps: int) -> Floats:
    """Closer in the tails, where a rank is a long way."""
    return (1 - np.cos(np.pi * np.arange(gaps + 1) / gaps)) / 2


def spline_bend(number: int, ordered: Floats) -> Callable[[Floats], Floats]:
    """1 at its own knot and 0 at the others of its size. Knots are quantiles of `ordered`."""
    gaps = 2 ** number.bit_length()
    knots = ordered[np.rint(knot_ranks(gaps) * (len(ordered) - 1)).astype(int)]
    distinct = np.unique(knots)
    spline = CubicSpline(distinct, distinct == knots[2 * number + 1 - gaps], bc_type="natural")
    return lambda values: spline(values.clip(knots[0], knots[-1]))


def fixed_curves(standard: Floats, count: int = CURVE_COUNT) -> Floats:
    """The square, and ever shorter waves: (..., rows) to (curves, ..., rows)."""
    clipped = standard.astype(np.float32).clip(-CLIP, CLIP)
    ranks = (1 + np.tanh(0.85 * clipped)) / 2  # within 0.015 of Φ, and far cheaper than sorting
    return np.array([curve_values(SQUARE, clipped), *(curve_values(wave, ranks) for wave in range(2, count + 1))])
