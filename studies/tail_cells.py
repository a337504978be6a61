"""The calibration of `select` where few rows or units carry an estimate, with least squares beside it."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats
from scipy.special import expit

from paribus.datasets import Simulation
from paribus.datasets._simulation import chain, choose, planted, standardised
from studies.cells import Cell, Measures, discoveries
from studies.selection_cells import RATES, SET_FDR, selecting

Rng = np.random.Generator


def rare_flags(rng: Rng) -> Simulation:
    """Flags on 1% of 1,500 rows. Six multiply the odds of a rare outcome by 20."""
    X, support = (rng.random((1500, 60)) < 0.01).astype(float), np.sort(choose(rng, 60, 6))
    return Simulation(X, (rng.random(1500) < expit(3 * X[:, support].sum(1) - 3.3)).astype(int), support)


def heavy_columns(rng: Rng) -> Simulation:
    """Log-normal columns that act on their own scale."""
    X = np.exp(1.5 * chain(rng, 500, 50, 0.3))
    signal, support = planted(rng, standardised(X), 8, 0.25)
    return Simulation(X, rng.normal(signal), support)


def skewed_noise(rng: Rng) -> Simulation:
    """Flags on eight rows or so, and a rare outcome that none affects. A few cases agree easily by chance."""
    X = (rng.random((600, 100)) < 0.013).astype(float)
    return Simulation(X, (rng.random(600) < 0.03).astype(int), np.arange(0))


def noisy_carriers(rng: Rng) -> Simulation:
    """The rows that carry flags are also those with the most noise."""
    severity = rng.standard_normal(800)
    X = (rng.random((800, 50)) < expit(1.2 * severity[:, None] - 4.5)).astype(float)
    X[:, 0] = severity
    return Simulation(X, rng.normal(severity + 2 * X[:, 1:6].sum(1), np.exp(0.6 * severity)), np.arange(6))


def unequal_spread(rng: Rng) -> Simulation:
    """Each row's noise grows with the size of every third column, and doubles under each of a few uncommon flags."""
    X = chain(rng, 400, 18, 0.4)
    X[:, 1::3] = X[:, 1::3] > 1.5
    noise = np.sqrt((X[:, ::3] ** 2).mean(1)) * 2 ** X[:, 1::3].sum(1)
    return Simulation(X, rng.normal(0.5 * X[:, 2:12:3].sum(1), noise), np.arange(2, 12, 3))


def _null_flags(rng: Rng, share: float, flags: int = 10) -> np.ndarray:
    return np.column_stack([rng.random((500, flags)) < share, rng.standard_normal((500, 2))])


def mostly_zeros(rng: Rng) -> Simulation:
    """Costs that are 0 in 92% of the rows, so that all carriers of a flag easily have none."""
    return Simulation(_null_flags(rng, 0.04), (rng.random(500) < 0.08) * rng.lognormal(5, 0.5, 500), np.arange(0))


def overdispersed(rng: Rng, flags: int = 10) -> Simulation:
    """Counts of mean 10 and variance 210, and flags on a dozen rows."""
    return Simulation(_null_flags(rng, 0.025, flags), rng.poisson(10 * rng.gamma(0.5, 2, 500)), np.arange(0))


def many_effects(rng: Rng) -> Simulation:
    """Eight plain effects in 24 rows, none of which stands out until the others are allowed for."""
    X = rng.standard_normal((24, 10))
    return Simulation(X, rng.normal(X[:, :8].sum(1), 0.5), np.arange(8))


def _two_units_a_stratum(seed: int) -> Measures:
    """A survey of 30 units, whose twelve null columns vary mostly between them."""
    rng, units = np.random.default_rng(seed), np.arange(400) % 30
    X, y = rng.normal(rng.standard_normal((30, 12))[units], 0.5), rng.normal(0.5 * rng.standard_normal(30)[units])
    return selecting(strata=units // 2)(Simulation(X, y, np.arange(0), clusters=units), seed)


def multivariate_t(rng: Rng, p: int = 200, shared_by_noise: bool = False) -> Simulation:
    """The design `weak`, but each row has a scale of its own, which gives three degrees of freedom."""
    scale = np.sqrt(1 / rng.chisquare(3, 500))
    X = chain(rng, 500, p, 0.6) * scale[:, None]
    signal, support = planted(rng, standardised(X), p // 10, 0.22)
    return Simulation(X, rng.normal(signal, scale if shared_by_noise else 1), support)


def _least_squares(data: Simulation) -> Measures:
    """The t-tests of one regression on all columns, and Benjamini–Hochberg."""
    varying = np.flatnonzero(np.ptp(data.X, axis=0))
    X, y = data.X[:, varying] - data.X[:, varying].mean(0), data.y - data.y.mean()
    inverse, freedom = np.linalg.pinv(X.T @ X), len(y) - X.shape[1] - 1
    slopes = inverse @ X.T @ y
    z = slopes / np.sqrt(inverse.diagonal() * ((y - X @ slopes) ** 2).sum() / freedom)
    found = varying[stats.false_discovery_control(2 * stats.t.sf(np.abs(z), freedom)) <= 0.1].tolist()
    return {f"least squares {name}": value for name, value in discoveries([{j} for j in found], data.support).items()}


def _run(design: Callable[[Rng], Simulation], seed: int, **options: str) -> Measures:
    data = design(np.random.default_rng(seed))
    return selecting(**options)(data, seed) | _least_squares(data)


_DESIGNS: dict[str, tuple[Callable[[Rng], Simulation], dict[str, float]]] = {
    "rare-flags": (rare_flags, {"power": 0.9}),
    "heavy-columns": (heavy_columns, {"power": 0.95}),
    "skewed-noise": (skewed_noise, {}),
    "mostly-zeros": (mostly_zeros, {}),
    "many-effects": (many_effects, {"power": 0.95}),
    "noisy-carriers": (noisy_carriers, {}),
    "unequal-spread": (unequal_spread, {}),
    "multivariate-t": (multivariate_t, {}),
    "multivariate-t-noise": (partial(multivariate_t, p=50, shared_by_noise=True), {}),
    "multivariate-t-narrow": (partial(multivariate_t, p=40, shared_by_noise=True), {}),
}
CELLS = [
    Cell(f"tails/{name}", partial(_run, design), RATES | SET_FDR, least) for name, (design, least) in _DESIGNS.items()
]
CELLS += [
    Cell("tails/overdispersed", partial(_run, overdispersed, task="counts"), RATES | SET_FDR),
    Cell("tails/overdispersed-wide", partial(_run, partial(overdispersed, flags=80), task="counts"), RATES | SET_FDR),
    Cell("tails/two-units-a-stratum", _two_units_a_stratum, RATES | SET_FDR),
    Cell(
        "tails/invalid/least-squares",
        lambda seed: _least_squares(unequal_spread(np.random.default_rng(seed))),
        {"least squares fdr": 0.1},
        invalid=True,
    ),
]
