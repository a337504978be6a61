"""The curves that are looked for in every numeric column, standardised, for screening."""

from copy import copy

import numpy as np

from paribus._regression.budget import blocks, is_tall
from paribus._regression.curves import CLIP, curve_values
from paribus._regression.products import product
from paribus._regression.shelf import room_for
from paribus._types import Bools, Floats, Ints

_STEPS = 127  # a byte's worth either side of 0, which is precise enough to screen by


class Shapes:
    """The `curves` of the value slots, from their `ranks` and their values in `linear`, which are (slots, rows).

    Where those are in single precision, the curves must be waves, and take a byte a cell.
    """

    def __init__(self, curves: tuple[int, ...], ranks: Floats, linear: Floats, can_curve: Bools) -> None:
        self.curves, is_packed = curves, linear.dtype != float
        self._held = room_for((len(curves), *ranks.shape), np.int8 if is_packed else np.float32)
        self._centre, self._scale = np.empty((2, len(curves), len(ranks), 1), dtype=np.float32)
        for block in blocks(*ranks.shape):
            for k, curve in enumerate(curves):
                shape = curve_values(curve, ranks[block] if curve > 0 else linear[block].clip(-CLIP, CLIP))
                self._held[k, block] = shape = np.rint(_STEPS * shape) if is_packed else shape
                self._centre[k, block] = shape.mean(1, keepdims=True)
                self._scale[k, block, 0] = can_curve[block] / (shape.std(1) + np.float32(1e-4))

    def on(self, rows: Ints) -> "Shapes":
        """A sample of the rows. Its curves are unpacked, as it is small and much used, unless it is tall itself."""
        other = copy(self)
        other._held = self._held.take(rows, 2).astype(self._held.dtype if is_tall(len(rows)) else "f", copy=False)
        return other

    def values(self, k: int, slots: Ints | slice = slice(None)) -> Floats:
        """Of the k-th curve, in single precision."""
        return np.asarray((self._held[k, slots] - self._centre[k, slots]) * self._scale[k, slots])

    def products(self, probes: Floats, slots: Ints | None = None, count: int | None = None) -> Floats:
        """Of the first `count` curves with (probes, rows) in single precision: (curves, slots, probes)."""
        own = slice(None) if slots is None else slots
        products = np.empty((*self._centre[:count, own].shape[:2], len(probes)), dtype=np.float32)
        for block in blocks(products.shape[1], probes.shape[1]):
            for k, shape in enumerate(self._held[:count, block if slots is None else slots[block]]):
                products[k, block] = product(shape.astype(np.float32, copy=False), probes)
        return np.asarray((products - self._centre[:count, own] * probes.sum(1)) * self._scale[:count, own])
