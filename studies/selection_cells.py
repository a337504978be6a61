"""The calibration of `select`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

import paribus
from paribus.datasets import Simulation
from studies.cells import Cell, Measures, judge, member_positions, on_design
from studies.safeguards import NEIGHBOURS, without

FDR, SET_FDR = {"fdr": 0.1}, {"set fdr": 0.1}
RATES = FDR | {"null 0.05": 0.05, "null 0.01": 0.01}
_POWER = {"weak": 0.65, "factor": 0.8, "even": 0.95, "curved": 0.8, "linear": 0.99, "interaction": 0.8, "visits": 0.8}


def selecting(**options: Any) -> Callable[[Simulation, int], Measures]:
    def procedure(data: Simulation, seed: int) -> Measures:
        structure: dict[str, Any] = {"clusters": data.clusters, "sample_weight": data.sample_weight}
        return judge(paribus.select(data.X, data.y, rng=seed, **structure | options), data)

    return procedure


def grouping(data: Simulation, seed: int) -> Measures:
    selection = paribus.select(data.X, data.y, features="auto", rng=seed)
    members = member_positions(selection, data)
    groups = [members[k] for k in np.flatnonzero(selection.mask)]
    grouped = set().union(*(columns for columns in members if len(columns) > 1))
    loners = [j for j in data.support.tolist() if j not in grouped]
    measures = judge(selection, data) | ({"size": np.mean([len(group) for group in groups])} if groups else {})
    return measures | ({"alone": np.mean([{j} in groups for j in loners])} if loners else {})


def small_trees() -> HistGradientBoostingRegressor:
    return HistGradientBoostingRegressor(max_iter=40, learning_rate=0.25, max_leaf_nodes=8, max_bins=32)


CELLS = [
    *(
        Cell(
            f"select/{design}",
            on_design(design, selecting()),
            RATES | SET_FDR | {"announced": 0.05},
            {"power": _POWER[design]} if design in _POWER else {},
        )
        for design in paribus.datasets.DESIGNS
    ),
    Cell("select/linear-5000", on_design("linear", selecting(), p=5000), RATES, {"power": 0.99}, repeats=30),
    Cell("select/model-trees/curved", on_design("curved", selecting(model=small_trees()), n=600, p=20), RATES),
    Cell("select/narrow", on_design("weak", selecting(), n=200, p=100), RATES),
    Cell(
        "select/invalid/linear-sampler",
        partial(without, NEIGHBOURS, on_design("curved", selecting(model=small_trees(), sampler=Ridge()), n=600, p=20)),
        FDR,
        invalid=True,
        repeats=30,
    ),
    Cell(
        "select/invalid/clusters-ignored",
        on_design("visits", selecting(clusters=None, dependence="ignore")),
        FDR,
        invalid=True,
        repeats=30,
    ),
    Cell("auto/twins", on_design("twins", grouping), FDR, {"power": 0.95, "alone": 0.95}, {"size": 2.5}),
    Cell("auto/weak", on_design("weak", grouping), FDR, {"power": 0.65}),
    Cell("auto/cancer", on_design("cancer", grouping), FDR),
]
