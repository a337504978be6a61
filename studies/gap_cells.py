"""Values missing because of their size; and models that came fitted, on gaps or on rows that they have seen."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import paribus
from paribus.datasets import Simulation
from paribus.datasets._simulation import Rng, chain
from studies import gap_designs
from studies.cells import Cell, Measures, judge
from studies.real_tables import has_data, planted
from studies.selection_cells import FDR, SET_FDR, selecting, small_trees

Design = Callable[[Rng], Simulation]

_TRUSTING = patch("paribus._recipes.knows_most", lambda z: False)


def _real(table: str, outcome: str, rng: Rng) -> Simulation:
    """The measurements that matter have a detection limit, and so have half of the others."""
    data = planted(table, outcome, int(rng.integers(2**32)))
    X, is_limited = data.X.copy(), rng.random(data.X.shape[1]) < 0.5
    is_limited[data.support] = True
    names = X.columns[is_limited & (X.nunique() > 10).to_numpy() & [kind.kind in "fi" for kind in X.dtypes]]
    X[names] = gap_designs.censored(rng, X[names].to_numpy(float), np.arange(len(names)))
    return replace(data, X=X)


def _selected(design: Design, seed: int) -> Measures:
    return selecting()(design(np.random.default_rng(seed)), seed)


def _half_the_limit(design: Design, seed: int) -> Measures:
    """What is often put in such gaps before an analysis."""
    data = design(np.random.default_rng(seed))
    X = np.exp(data.X)
    return selecting()(replace(data, X=np.where(np.isnan(X), np.nanmin(X, 0) / 2, X)), seed)


def imputing() -> Any:
    return make_pipeline(SimpleImputer(), Ridge())


def own_importance(model: Callable[[], Any], design: Design, seed: int, **options: Any) -> Measures:
    """The model is fitted on one half of the rows, gaps and all, and judged on the other."""
    data = design(np.random.default_rng(seed))
    (old, X), (known, y) = np.array_split(data.X, 2), np.array_split(data.y, 2)
    found = paribus.importance(X, y, model=model().fit(old, known), cv="prefit", rng=seed, **options)
    return judge(found.select(), data)


def _gaps_left(seed: int) -> Measures:
    with _TRUSTING, patch("paribus._nuisance.models.user._legal", lambda completed, table: table.values):
        return own_importance(imputing, gap_designs.one_factor, seed)


def partly_seen(procedure: str, seed: int, rows: int = 500) -> Measures:
    """A fifth of the rows were also among those that the model was fitted on."""
    rng = np.random.default_rng(seed)
    y = rng.normal(0.4 * (X := chain(rng, 2 * rows, 15, 0.3))[:, :3].sum(1))
    model = ExtraTreesRegressor(15, random_state=seed).fit(X[rows * 4 // 5 :], y[rows * 4 // 5 :])
    found = getattr(paribus, procedure)(X[:rows], y[:rows], model=model, cv="prefit", rng=seed)
    return judge(found.select(), Simulation(X, y, np.arange(3)))


def _trusted(seed: int) -> Measures:
    with _TRUSTING:
        return partly_seen("importance", seed)


_LIMITS = {
    "below": (gap_designs.below_limits, 0.9),
    "blurred": (gap_designs.below_blurred_limits, 0.9),
    "above": (gap_designs.above_limits, 0.8),
}
_REAL = {("proteins", "linear"): 0.7, ("survey", "linear"): 0.6, ("survey", "binary"): 0.6} if has_data() else {}
_FITTED: dict[str, tuple[Callable[[], Any], Design]] = {
    "imputing/one-factor": (imputing, gap_designs.one_factor),
    "trees/in-blocks": (small_trees, gap_designs.in_blocks),
    "trees/below-limits": (small_trees, partial(gap_designs.below_limits, rows=2000)),
}
_INVALID: dict[str, Callable[[int], Measures]] = {
    "limits/invalid/half-the-limit": partial(_half_the_limit, partial(gap_designs.below_limits, rows=3000)),
    "fitted/invalid/gaps-left": _gaps_left,
    "fitted/invalid/partly-seen": _trusted,
}

CELLS = [
    *(
        Cell(f"limits/{name}", partial(_selected, design), FDR | SET_FDR, {"power": power})
        for name, (design, power) in _LIMITS.items()
    ),
    *(
        Cell(f"limits/{'/'.join(each)}", partial(_selected, partial(_real, *each)), FDR | SET_FDR, {"covered": least})
        for each, least in _REAL.items()
    ),
    *(Cell(f"fitted/{name}", partial(own_importance, *each), FDR, {"power": 0.9}) for name, each in _FITTED.items()),
    Cell("fitted/partly-seen/select", partial(partly_seen, "select"), FDR | SET_FDR, {"power": 0.9}),
    Cell("fitted/partly-seen/importance", partial(partly_seen, "importance"), FDR, {"power": 0.9}),
    *(Cell(name, run, FDR, invalid=True, repeats=30) for name, run in _INVALID.items()),
]
