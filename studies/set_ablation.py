"""What each safeguard of the sets is worth: the same tables with and without it."""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from paribus._inference.inflation import variance_inflation
from paribus.datasets import Simulation, simulate
from studies.cells import Cell, Measures
from studies.real_tables import has_data, planted
from studies.selection_cells import selecting
from studies.set_cells import clustered, weighted


def totals(seed: int) -> Simulation:
    """Three null columns, each the sum of two that matter."""
    rng = np.random.default_rng(seed)
    parts = rng.standard_normal((300, 12))
    X = np.hstack([parts, parts[:, 0:6:2] + parts[:, 1:6:2]])
    return Simulation(X, rng.normal(0.4 * parts[:, :6].sum(1)), np.arange(6))


def _unimitated(imitation: Any, sets: list[Any], held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.zeros(len(sets)), np.full(len(sets), -1)


def _untempered(*arguments: Any) -> tuple[float, np.ndarray, np.ndarray]:
    _, excess, concentration = variance_inflation(*arguments)
    return 1, 0 * excess, concentration


PARTS: dict[str, tuple[str, Any]] = {
    "imitation": ("_inference.imitation.Imitation.odds", _unimitated),
    "shadows": ("_methods.few_effects._KIND_SHARES", np.array([0.88, 0.1, 0.02, 1e-300])),
    "row-tempering": ("_methods.few_effects.variance_inflation", _untempered),
}
_DESIGNS: dict[str, Callable[[int], Simulation]] = {
    "imitation/totals": totals,
    "shadows/tangled": lambda seed: simulate("tangled", rng=seed),
    "row-tempering/clustered": clustered,
    "row-tempering/weighted": weighted,
}
if has_data():
    _DESIGNS["imitation/spectra"] = partial(planted, "spectra", "linear")


def _compare(name: str, seed: int) -> Measures:
    (target, off), data = PARTS[name.split("/")[0]], _DESIGNS[name](seed)
    whole = selecting()(data, seed)
    with patch(f"paribus.{target}", off):
        without = selecting()(data, seed)
    pairs = {"fdr": "set fdr", "power": "covered"}.items()
    return {key: whole[own] for key, own in pairs} | {f"{key} change": without[own] - whole[own] for key, own in pairs}


CELLS = [Cell(name, partial(_compare, name), repeats=30) for name in _DESIGNS]
