"""Outcomes planted on the columns of real studies, so that the columns are as hard as real ones and the truth is known.

The files are not part of the project. They are read from the folder that PARIBUS_DATA names; see docs/credits.md.
"""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from paribus.datasets import Simulation

Rng = np.random.Generator

RESISTANCE_FDR = 0.2

_ADULT_SURVEY = (
    *("Age", "Gender", "Race1", "Education", "Work", "MaritalStatus", "SleepHrsNight", "SleepTrouble", "PhysActive"),
    *("Smoke100", "Diabetes", "HomeRooms", "HomeOwn", "Weight", "Height", "BMI", "UrineVol1", "UrineFlow1"),
    *("BPSys1", "BPSys2", "BPSys3", "BPDia1", "BPDia2", "BPDia3", "Pulse", "DirectChol", "TotChol", "Poverty"),
    *("HHIncomeMid", "DaysMentHlthBad", "DaysPhysHlthBad", "HealthGen", "AlcoholYear"),
)


def has_data() -> bool:
    return "PARIBUS_DATA" in os.environ


@cache
def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(os.environ["PARIBUS_DATA"], name), low_memory=False)


def _stretch(table: pd.DataFrame, rng: Rng, width: int) -> pd.DataFrame:
    first = rng.integers(len(table.columns) - width + 1)
    return table.iloc[:, first : first + width]


def _mutations() -> pd.DataFrame:
    return _read("vrc01.csv").filter(like="hxb2").dropna(axis=1)


def markers() -> pd.DataFrame:
    return _read("mice_genotypes.csv.gz").iloc[:, 2:]


def adults() -> pd.DataFrame:
    survey = _read("nhanes.csv.gz")
    return survey.loc[survey.Age >= 20, list(_ADULT_SURVEY)].dropna()


TABLES: dict[str, Callable[[Rng], pd.DataFrame]] = {
    "snps": lambda rng: _stretch(markers(), rng, 200).sample(600, random_state=rng),
    "flags": lambda rng: _stretch(_mutations(), rng, 150),
    "proteins": lambda rng: _stretch(_read("labor_proteomics.csv.gz").iloc[:, 3:], rng, 400),
    "genes": lambda rng: _stretch(_read("riboflavin.csv").drop(columns="y"), rng, 500),
    "microbes": lambda rng: _read("crohn_microbiome.csv.gz").iloc[:, 1:],
    "survey": lambda rng: adults().sample(1000, random_state=rng),
    "spectra": lambda rng: _read("tecator.csv.gz").filter(like="x_").diff(axis=1).iloc[:, 1:],
}


def planted(table: str, outcome: str, seed: int) -> Simulation:
    """One of `OUTCOMES` on one of `TABLES`."""
    rng = np.random.default_rng(seed)
    X = _distinct(TABLES[table](rng))
    count, make = OUTCOMES[outcome]
    support = rng.choice(_varying_numbers(X), count, replace=False)
    noise = rng.standard_normal(len(X))
    signed = np.array([rng.choice([-1, 1]) * _on_natural_scale(X.iloc[:, j]) for j in support])
    return Simulation(X, make(signed, noise, rng), np.sort(support))


def resistance(seed: int) -> Simulation:
    """A drug-resistance assay: 200 mutations, most of them rare, of which 40 each multiply the dose that is needed.

    The outcome is the log of that dose, which is skewed, and the assay cannot read past a ceiling.
    """
    rng = np.random.default_rng(seed)
    flags = _mutations()
    flags = _distinct(flags.ne(flags.mode().iloc[0]).astype(int))
    carriers = flags.mean()
    X = flags.loc[:, (carriers * len(flags) >= 5) & (carriers < 0.25)].sample(200, axis=1, random_state=rng)
    support = np.sort(rng.choice(200, 40, replace=False))
    dose = X.iloc[:, support].to_numpy() @ rng.gamma(3, 0.35, 40) + rng.standard_normal(len(X))
    return Simulation(X, np.minimum(dose, np.quantile(dose, 0.9)), support)


def _distinct(X: pd.DataFrame) -> pd.DataFrame:
    varying = X.loc[:, X.nunique() > 1].reset_index(drop=True)
    return varying.loc[:, ~varying.T.duplicated()]


def _varying_numbers(X: pd.DataFrame) -> list[int]:
    is_usable = [X[name].dtype.kind in "fi" and len(X) - X[name].value_counts().max() >= 5 for name in X]
    return np.flatnonzero(is_usable).tolist()


def _on_natural_scale(column: pd.Series) -> np.ndarray:
    """Standardised, after a logarithm if it is an amount with a long tail."""
    values = column.astype(float)
    if values.min() >= 0 and values.skew() > 2:
        values = np.log1p(values)
    return ((values - values.mean()) / values.std()).to_numpy()


def _total(effects: np.ndarray, z: float = 7) -> np.ndarray:
    """Scaled so that each alone would have this z-score against standard normal noise."""
    return (effects / (effects.std(1, ddof=1, keepdims=True) + 1e-12)).sum(0) * z / np.sqrt(effects.shape[1])


def _binary(x: np.ndarray, noise: np.ndarray, rng: Rng) -> np.ndarray:
    return (rng.random(len(noise)) < expit(_total(x, 18) - 1)).astype(int)


def _curved(x: np.ndarray, noise: np.ndarray, rng: Rng) -> np.ndarray:
    return noise + _total(np.array([np.abs(x[0]), np.tanh(2 * x[1]), x[2] > 0, np.sin(2 * x[3])]), 9)


def _interacting(x: np.ndarray, noise: np.ndarray, rng: Rng) -> np.ndarray:
    x = x.clip(-3, 3)
    return noise + _total(np.array([x[0] * x[1], x[2] * (x[3] > 0), x[4]]), 9)


OUTCOMES: dict[str, tuple[int, Callable[[np.ndarray, np.ndarray, Rng], np.ndarray]]] = {
    "linear": (4, lambda x, noise, rng: noise + _total(x)),
    "binary": (4, _binary),
    "curved": (4, _curved),
    "interacting": (5, _interacting),
    "thirty": (30, lambda x, noise, rng: noise + _total(x, 3)),
}
"""By name: how many columns matter, and the outcome from those columns and normal noise."""
