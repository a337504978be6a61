"""The calibration on tables so tall that searches start on a sample of their rows."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

import paribus
from paribus.datasets import Simulation
from paribus.datasets._simulation import Rng, chain
from studies.cells import Cell, Measures, judge, on_design
from studies.selection_cells import RATES, SET_FDR, selecting

_ROWS = 60_000
_FAINT = 6 / np.sqrt(_ROWS)  # a z-score of 6 on all rows, and of about 2 on the sample


def faint(rng: Rng) -> Simulation:
    """A line, a curve and a product that only all rows show; each has null columns that follow it, some as faintly."""
    true = rng.standard_normal((4, _ROWS))
    effects = np.array([true[0], (true[1] ** 2 - 1) / np.sqrt(2), 1.5 * true[2] * true[3]])
    followers = rng.normal(np.vstack([0.7 * effects, _FAINT * effects, 0 * effects]))
    return Simulation(np.vstack([true, followers]).T, rng.normal(_FAINT * 1.3 * effects.sum(0)), np.arange(4))


def rare_events(rng: Rng) -> Simulation:
    """About 250 events. Two numbers matter, and a flag that 0.3% of the rows carry; another such flag goes with it."""
    hidden = chain(rng, _ROWS, 12, 0.7)
    X = np.where(np.arange(12) < 8, hidden, hidden > 2.75)
    return Simulation(
        X, rng.random(_ROWS) < expit(0.5 * X[:, 0] - 0.5 * X[:, 4] + 3 * X[:, 9] - 5.8), np.array([0, 4, 9])
    )


def records(rng: Rng) -> Simulation:
    """Measurements, costs, counts, flags and labels. Three matter as they are recorded, and then lose a tenth."""
    hidden, columns = chain(rng, _ROWS, 15, 0.6), {}
    for j, z in enumerate(hidden.T):
        columns[f"x{j}"] = [z, np.exp(z), rng.poisson(np.exp(z / 2)), z > 1, np.digitize(z, [-1, 0, 1])][j % 5] * 1.0
    X, support = pd.DataFrame(columns), np.array([0, 6, 12])
    y = rng.random(_ROWS) < expit(0.6 * X.x0 + 0.6 * np.log(X.x6) + 0.3 * X.x12 - 1)
    X = X.astype({"x4": str, "x9": str, "x14": str})
    return Simulation(X.mask((rng.random(X.shape) < 0.1) & np.isin(np.arange(15), support)), y, support)


def derived(rng: Rng, rows: int = 30_000) -> Simulation:
    """Null numbers, flags and labels are noisy records of the very functions that add up to the outcome."""
    true = rng.standard_normal((2, 6, rows))
    shapes = np.minimum, lambda a, b: np.cos(a + b), lambda a, b: a * np.exp(-(b**2) / 2)
    made = np.array([1.5 * shapes[k % 3](*true[:, k]) for k in range(6)])
    noisy = rng.normal(made - made.mean(1, keepdims=True), 0.5)
    X = pd.DataFrame(np.vstack([*true, noisy[:2], noisy[2:4] > 0, np.digitize(noisy[4:], [-0.5, 0.5])]).T)
    return Simulation(X.astype({16: str, 17: str}), rng.normal(0.5 * made.sum(0)), np.arange(12))


def _on(design: Callable[[Rng], Simulation]) -> Callable[[int], Measures]:
    def run(seed: int) -> Measures:
        data = design(np.random.default_rng(seed))
        return judge(paribus.select(data.X, data.y, rng=seed), data)

    return run


CELLS = [
    *(
        Cell(f"tall/{design.__name__.replace('_', '-')}", _on(design), RATES | SET_FDR, {"power": 0.9}, repeats=30)
        for design in (faint, rare_events, records, derived)
    ),
    Cell(
        "tall/tangled", on_design("tangled", selecting(), n=40_000, p=24), RATES | SET_FDR, {"power": 0.9}, repeats=30
    ),
]
