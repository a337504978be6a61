"""Tables with missing cells. The support is that of the complete columns."""

import numpy as np
from scipy.special import expit

from paribus.datasets import Simulation
from paribus.datasets._simulation import Rng, chain, planted


def at_random(rng: Rng, rows: int = 3000) -> Simulation:
    """A fifth of the cells, each on its own."""
    X = chain(rng, rows, 20, 0.8)
    y = rng.normal(X[:, 2] * X[:, 7] + X[:, 12] ** 2 + 2 * (X[:, 17] > 0), 0.5)
    X[rng.random(X.shape) < 0.2] = np.nan
    return Simulation(X, y, np.arange(2, 20, 5))


def in_blocks(rng: Rng, rows: int = 3000) -> Simulation:
    """A short form, given to half the rows, lacks every third column."""
    X = chain(rng, rows, 21, 0.8)
    y = rng.normal(X[:, 3] * X[:, 9] + X[:, 12] ** 2 + 2 * X[:, 18], 0.5)
    X[rng.random(rows) < 0.5, ::3] = np.nan
    return Simulation(X, y, np.array([3, 9, 12, 18]))


def in_cases(rng: Rng, rows: int = 5000) -> Simulation:
    """Cases lack three cells in ten, and controls one."""
    X, support = chain(rng, rows, 20, 0.8), np.arange(2, 20, 5)
    y = (rng.random(rows) < expit(X[:, support] @ [1, -1, 1, 1])).astype(int)
    X[rng.random(X.shape) < 0.1 + 0.2 * y[:, None]] = np.nan
    return Simulation(X, y, support)


def whole_assay(rng: Rng) -> Simulation:
    """Ten neighbouring columns are all missing in 40% of the rows. Every column follows one common factor."""
    X = 0.7 * (chain(rng, 1200, 30, 0.6) + rng.standard_normal((1200, 1)))
    y = rng.normal(X[:, 10] + np.abs(X[:, 14]) + 1.5 * (X[:, 19] > 0) + 0.5 * X[:, 25], 0.7)
    X[rng.random(1200) < 0.4, 10:20] = np.nan
    return Simulation(X, y, np.array([10, 14, 19, 25]))


def by_outcome(rng: Rng) -> Simulation:
    """The higher a numeric outcome, the likelier every other column is to be missing."""
    signal, support = planted(rng, X := chain(rng, 1500, 20, 0.7), 4, 0.8)
    y = rng.normal(signal)
    X[:, ::2][rng.random((1500, 10)) < expit(1.5 * y / y.std() - 1.5)[:, None]] = np.nan
    return Simulation(X, y, support)


def by_referral(rng: Rng) -> Simulation:
    """Three useless tests are skipped more often where the outcome and a null column are high."""
    X = chain(rng, 500, 8, 0.3)
    y = rng.normal(X[:, 0])
    X[:, 5:][rng.random((500, 3)) < expit(y + 1.5 * X[:, 2] - 1)[:, None]] = np.nan
    return Simulation(X, y, np.array([0]))


def by_neighbour(rng: Rng, rows: int = 1500) -> Simulation:
    """A test that matters is mostly made where a null screening value is high."""
    X, support = chain(rng, rows, 16, 0.75), np.arange(1, 16, 4)
    y = rng.normal(np.tanh(2 * X[:, support]).sum(1), 0.7)
    X[:, support] = np.where(rng.random((rows, 4)) < expit(-1 - 1.5 * X[:, support - 1]), np.nan, X[:, support])
    return Simulation(X, y, support)


def one_factor(rng: Rng, rows: int = 2000) -> Simulation:
    """Every column follows one factor closely, and lacks three cells in ten."""
    X, support = 0.8 * rng.standard_normal((rows, 1)) + 0.6 * rng.standard_normal((rows, 20)), np.array([2, 11, 17])
    y = rng.normal(X[:, support].sum(1))
    X[rng.random(X.shape) < 0.3] = np.nan
    return Simulation(X, y, support)


def censored(rng: Rng, X: np.ndarray, columns: np.ndarray, blur: float = 0) -> np.ndarray:
    """Each of these columns loses its lowest 10% to 60%, judged with noise of this size."""
    X = X.copy()
    for j in columns:
        sizes = X[:, j] + blur * X[:, j].std() * rng.standard_normal(len(X))
        X[sizes < np.quantile(sizes, rng.uniform(0.1, 0.6)), j] = np.nan
    return X


def below_limits(rng: Rng, rows: int = 1000, blur: float = 0) -> Simulation:
    """Every column has a detection limit, so neighbours go missing together."""
    X, support = chain(rng, rows, 16, 0.8), np.arange(1, 16, 4)
    return Simulation(censored(rng, X, np.arange(16), blur), rng.normal(X[:, support] @ [1, -1, 1, 1]), support)


def below_blurred_limits(rng: Rng) -> Simulation:
    """A low value is only likelier to be missing, as in mass spectrometry."""
    return below_limits(rng, blur=0.5)


def above_limits(rng: Rng) -> Simulation:
    """The columns that bear on a yes-or-no outcome are log-normal amounts, of which the highest cannot be read."""
    X, support = chain(rng, 2000, 16, 0.85), np.arange(1, 16, 4)
    y = (rng.random(2000) < expit(X[:, support] @ [1.5, -1.5, 1.5, -1.5])).astype(int)
    return Simulation(np.exp(-censored(rng, X, support)), y, support)


DESIGNS = (at_random, in_blocks, in_cases, whole_assay, by_outcome, by_referral, by_neighbour)
