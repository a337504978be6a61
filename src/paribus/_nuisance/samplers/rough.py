"""What the linear regressions alone give of a column's law: enough to clear it, and to size a small effect."""

from collections.abc import Sequence

import numpy as np

from paribus._nuisance.samplers.laws import is_determined
from paribus._nuisance.samplers.slot_fit import SlotFit, observed_weights
from paribus._regression.curves import fixed_curves
from paribus._regression.dictionary import Dictionary
from paribus._types import Bools, Floats

_RIDGE = 1e-3  # a prediction that varies less than this is left in, and single precision can solve for the rest


class RoughLaw:
    def __init__(self, store: Floats, free: Bools, places: slice | list[int] = slice(None)) -> None:
        """The residuals are at the `places` of the `store`, which in a huge table is a shelf for all laws."""
        self._store, self._places, self.free = store, places, free

    @property
    def residuals(self) -> Floats:
        return self._store[self._places]

    def __reduce__(self) -> tuple[type, tuple[Floats, Bools]]:
        return RoughLaw, (self.residuals, self.free)


def rough_law(dictionary: Dictionary, fits: Sequence[SlotFit], held: Bools | None) -> RoughLaw | None:
    """None if the other columns fix this one."""
    if any(map(is_determined, fits)):
        return None
    residuals = np.array([fit.residuals for fit in fits]) if fits[1:] else fits[0].residuals[None]
    free = observed_weights(dictionary, fits[0].slot, fits[0].usable) > 0
    return RoughLaw(residuals, free) if held is None else RoughLaw(residuals * ~held, free & ~held)


def rough_curves(dictionary: Dictionary, slots: Sequence[int], laws: Sequence[RoughLaw]) -> Floats:
    """Fixed curves of each law's last slot, less their means under it: (laws, curves, rows).

    Such a law only shifts with its mean, so the curves' means are smooth in that, and a regression finds them.
    """
    lines, free = dictionary.coarse[list(slots)], np.array([law.free for law in laws])[:, None]
    means = lines - np.array([law.residuals[-1] for law in laws], dtype=np.float32)
    curves = np.ascontiguousarray(fixed_curves(lines).swapaxes(0, 1))
    design = np.stack([np.ones_like(means), means, *fixed_curves(means)], axis=1)
    weights = dictionary.sampling.weights.astype(np.float32) * free
    probes = design * weights if (weights != 1).any() else design
    penalty = _RIDGE * weights.sum(2, keepdims=True) * np.diag(np.arange(design.shape[1]) > 0) + 1e-9 * np.eye(
        design.shape[1]
    )
    slopes = np.linalg.solve(probes @ design.swapaxes(1, 2) + penalty, probes @ curves.swapaxes(1, 2))
    curves -= slopes.swapaxes(1, 2).astype(np.float32) @ design
    return curves * free
