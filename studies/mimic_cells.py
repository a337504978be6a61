"""Near copies of a strong effect, backgrounds of relatives, and followers, each also without its safeguard."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from paribus.datasets import Simulation
from paribus.datasets._simulation import Rng
from studies import mimic_designs as designs
from studies.cells import Cell, Measures
from studies.real_tables import has_data
from studies.safeguards import BACKGROUND, NEIGHBOURS, SPLINES, without
from studies.selection_cells import FDR, SET_FDR, selecting

Design = Callable[[Rng], Simulation]


def _selected(design: Design, seed: int) -> Measures:
    return selecting()(design(np.random.default_rng(seed)), seed)


_DESIGNS: dict[str, tuple[Design, float]] = {
    **{f"copies/stones/{rows}": (partial(designs.stones, rows=rows), 0.9) for rows in (500, 5_000, 50_000)},
    **{f"copies/motors/{rows}": (partial(designs.motors, rows=rows), 0.9) for rows in (500, 10_000)},
    "background/ancestry": (designs.ancestry, 0.65),
    "background/siblings": (designs.siblings, 0.65),
    **{f"followers/{name}": (design, 0.9) for name, design in designs.FOLLOWERS.items()},
    "followers/faint": (partial(designs.faint_follower, designs.parity), 0.5),
}
"""With the least share of true columns that the sets must cover."""
if has_data():
    _DESIGNS["copies/body-weight"] = partial(designs.body_weight, rows=2000), 0.9
    _DESIGNS["background/relatives"] = designs.relatives, 0.65

_INVALID: dict[str, tuple[Design, dict[str, Any]]] = {
    "copies/invalid/no-splines": (partial(designs.stones, rows=2000), SPLINES | NEIGHBOURS),
    "background/invalid/ignored": (designs.siblings, BACKGROUND),
    "followers/invalid/unchecked": (designs.FOLLOWERS["band"], NEIGHBOURS),
}

CELLS = [
    *(
        Cell(name, partial(_selected, design), FDR | SET_FDR, {"covered": covered})
        for name, (design, covered) in _DESIGNS.items()
    ),
    *(
        Cell(name, partial(without, parts, partial(_selected, design)), FDR | SET_FDR, invalid=True, repeats=30)
        for name, (design, parts) in _INVALID.items()
    ),
]
