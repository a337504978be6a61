"""Whether the 95% intervals of `select` and `importance` cover known Sobol indices."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.ensemble import RandomForestRegressor

import paribus
from studies.cells import Cell, Measures
from studies.selection_cells import small_trees
from studies.sobol_designs import DESIGNS


def covering(design: str, function: Callable[..., Any], seed: int, **options: Any) -> Measures:
    data, truth = DESIGNS[design].draw(seed), DESIGNS[design].truth
    result = function(data.X, data.y, rng=seed, **options)
    low, high, pvalue = result.to_frame()[["low", "high", "pvalue"]].to_numpy().T
    covered = (low <= truth) & (truth <= high)
    return {
        "coverage": covered[data.support].mean(),
        **{f"coverage {j}": covered[j] for j in data.support},
        "null coverage": covered[truth == 0].mean(),
        "zero width": (high <= low).any(),
        "at odds": ((pvalue < 0.001) & (low <= 0)).any(),
        "of the model": any("describes this model" in note for note in result.notes),
    }


def _on_data(name: str, design: str, function: Callable[..., Any], **options: Any) -> Cell:
    each = {f"coverage {j}": 0.85 for j in DESIGNS[design].support}
    least, most = {"coverage": 0.92, "null coverage": 0.92, **each}, {"zero width": 0, "at odds": 0}
    return Cell(f"coverage/{name}/{design}", partial(covering, design, function, **options), {}, least, most)


CELLS = [
    *(_on_data("select", design, paribus.select) for design in DESIGNS),
    *(_on_data("importance", design, paribus.importance) for design in DESIGNS),
    *(
        Cell(
            f"coverage/{name}/{design}",
            partial(covering, design, paribus.importance, model=model, n_draws=20),
            at_least={"of the model": 1},
            at_most={"zero width": 0},
            repeats=30,
        )
        for name, model in (("forest", RandomForestRegressor(30, min_samples_leaf=5)), ("boosting", small_trees()))
        for design in ("both", "products")
    ),
]
