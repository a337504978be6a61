"""The calibration of tables that are analysed in blocks of rows.

What pooling can get wrong grows with the number of blocks and falls with their size. So these blocks are about a
thirtieth of the real ones: their rows squared, over the table's, are under half of what the tallest accepted table has.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import expit

import paribus
from paribus._inference.pooling import Profile, Totals
from paribus.datasets import Simulation
from paribus.datasets._simulation import Rng, chain
from studies.cells import Cell, Measures, judge
from studies.selection_cells import RATES, SET_FDR
from studies.tall_cells import derived, faint, rare_events, records

_BLOCK, _ROWS = 4000, 40_000
Fault = Callable[[], AbstractContextManager[Any]]


def lines(rng: Rng) -> Simulation:
    """Four of twelve correlated columns matter, each by a z-score of about 1.3 in a block and 4 in the table."""
    X, support = chain(rng, _ROWS, 12, 0.5), np.arange(0, 12, 3)
    return Simulation(X, rng.normal(5 / np.sqrt(_ROWS) * X[:, support].sum(1)), support)


def rare_flags(rng: Rng) -> Simulation:
    """Most blocks have no event among a flag's 20 carriers. One flag of ten matters, and a number."""
    X = np.column_stack([rng.standard_normal(_ROWS), rng.random((_ROWS, 10)) < 0.005])
    return Simulation(X, rng.random(_ROWS) < expit(0.5 * X[:, 0] + 1.8 * X[:, 1] - 3.7), np.arange(2))


def patients(rng: Rng, count: int = _ROWS // 5) -> Simulation:
    """Each has rows all over the table, which share most of the noise and of every column. Few meet in a block."""
    patient = rng.permutation(_ROWS) % count
    X, noise = np.split(rng.normal(rng.standard_normal((count, 11))[patient], 0.5), [10], 1)
    table = pd.DataFrame(X).add_prefix("x").assign(patient_id=patient)
    return Simulation(table, noise[:, 0] + 6 / np.sqrt(count) * X[:, 0], np.arange(1))


def hospitals(rng: Rng) -> Simulation:
    return patients(rng, 30)


def _on(design: Callable[[Rng], Simulation], fault: Fault = nullcontext) -> Callable[[int], Measures]:
    def run(seed: int) -> Measures:
        data, options = design(np.random.default_rng(seed)), {}
        if design is hospitals:
            data, options = replace(data, X=data.X.drop(columns="patient_id")), {"clusters": data.X.patient_id}
        with patch("paribus._data.limits.BLOCK_ROWS", _BLOCK), fault():
            found = paribus.select(data.X, data.y, rng=seed, **options)
        return judge(found, data) | {"in blocks": "blocks" in found.settings}

    return run


def _as_independent() -> AbstractContextManager[Any]:
    return patch.object(Totals, "inflation", lambda self, _: np.ones(len(self.groups)))


def _as_normal() -> AbstractContextManager[Any]:
    """The usual mean of the blocks' estimates, each weighted by its precision."""
    return patch.object(
        Profile, "at", lambda self, x: self.information * (x - self.places[self.deviance.argmin()]) ** 2
    )


def _without_cells() -> AbstractContextManager[Any]:
    return patch("paribus._blocks.pool.within_cells", lambda profiles, _: (profiles, 1))


CELLS = [
    *(
        Cell(f"blocks/{each.__name__.replace('_', '-')}", _on(each), RATES | SET_FDR, {"power": 0.7}, repeats=30)
        for each in (lines, rare_flags, patients, hospitals, faint, rare_events, records, derived)
    ),
    Cell("blocks/invalid/as-independent", _on(patients, _as_independent), RATES, invalid=True, repeats=30),
    Cell("blocks/invalid/no-cells", _on(derived, _without_cells), RATES, invalid=True, repeats=30),
    Cell("blocks/invalid/mean-of-estimates", _on(rare_flags, _as_normal), RATES, invalid=True, repeats=30),
]
