"""Each procedure broken on purpose, under the very check that it passes when whole."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import numpy as np

from paribus._data.splits import Split
from paribus._inference.intervals import Sizes
from studies.cells import Cell, Measures

Fault = Callable[..., Any]
"""Called with the whole function, and then with its arguments."""


def _in_sample(whole: Callable[..., list[Split]], *arguments: Any) -> list[Split]:
    return [Split(np.union1d(each.train, each.test), each.test) for each in whole(*arguments)]


def _shuffled(whole: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
    """Knockoffs that have lost their correlation with the columns."""
    return np.random.default_rng(0).permuted(whole(*arguments), axis=0)


def _too_sure(whole: Callable[..., Sizes], *arguments: Any) -> Sizes:
    sizes = whole(*arguments)
    return sizes._replace(root_error=sizes.root_error / 2)


def _halved(whole: Callable[..., Sizes], nuisances: Any, fit: Any, sizes: Sizes) -> Sizes:
    """And with no floor."""
    return sizes._replace(std_error=sizes.std_error / 2)


def _only_lines(whole: Callable[..., Any], *arguments: Any) -> Any:
    """No curves, products or shadows, as in a linear fine-mapping model."""
    model = whole(*arguments)
    return model._replace(pool=replace(model.pool, log_share=model.pool.log_share - 1e4 * ~model.roles.is_line))


def _plain_sandwich(whole: Any, seen: np.ndarray, expected: np.ndarray, freedom: np.ndarray, *_: Any) -> Any:
    """With a normal tail, however few rows it rests on."""
    return seen + 1e-9 * expected, 1e6 * freedom


_SPLITS, _GENERATORS = "_methods.nuisances.draw_splits", "_methods.knockoffs.generators"
FAULTS: dict[str, tuple[str, str, Fault]] = {
    "p-values-halved": (
        "select/narrow",
        "_methods.testing.combine_directions",
        lambda whole, pvalues: whole(pvalues) / 2,
    ),
    "model-in-sample": ("select/model-trees/curved", _SPLITS, _in_sample),
    "sets-too-sure": (
        "sets/narrow",
        "_results.sets.choose_sets",
        lambda whole, sets, doubts, level: whole(sets, np.where(doubts < 1, doubts / 5, 1), level),
    ),
    "sets-of-lines": ("sets/mimics", "_methods.sampled.few_effects", _only_lines),
    "plain-sandwich": ("tails/heavy-columns", "_inference.estimate.moderated", _plain_sandwich),
    "no-floor": ("tails/mostly-zeros", "_inference.estimate.moderated", _plain_sandwich),
    "gaps-held-equal": ("gaps/by-referral", "_methods.missingness._idle", lambda *_: []),
    "tests-too-sure": (
        "importance/linear/robust-cpi",
        "_methods.cpi.upper_tail",
        lambda whole, estimate, error, sampling: whole(estimate, error / 2, sampling),
    ),
    "errors-halved": ("importance/linear/half-cpi", "_methods.cpi.std_error", lambda whole, *each: whole(*each) / 2),
    "loco-too-sure": (
        "importance/linear/loco",
        "_methods.loco.Sizes.normal",
        lambda whole, mean, error: whole(mean, error / 3),
    ),
    "effects-too-sure": ("coverage/importance/small", "_methods.effects.sobol_indices", _too_sure),
    "auc-too-sure": ("population/boosting/roc_auc/robust-cpi", "_recipes.with_floor", _halved),
    "sage-too-sure": ("population/boosting/lines/sage", "_recipes.with_floor", _halved),
    "original-favoured": (
        "knockoffs/narrow/all-rows",
        "_methods.knockoffs.refit.signed_maximum",
        lambda whole, own, rivals: whole(own, rivals / 2),
    ),
    "cpi-in-sample": ("knockoffs/narrow/published", _SPLITS, _in_sample),
    "shapley-in-sample": ("knockoffs/narrow/shapley", _SPLITS, _in_sample),
    "gaussian-shuffled": ("knockoffs/narrow/gaussian", f"{_GENERATORS}.gaussian.GaussianGenerator.draw", _shuffled),
    "sequential-shuffled": (
        "knockoffs/narrow/sequential",
        f"{_GENERATORS}.sequential.SequentialGenerator.draw",
        _shuffled,
    ),
}
"""By name: the cell, the function that is broken, and the fault."""


def broken_cells(cells: Sequence[Cell]) -> list[Cell]:
    whole = {cell.name: cell for cell in cells}
    return [
        replace(whole[cell], name=f"broken/{name}", run=partial(_run, name, whole[cell]), invalid=True, repeats=30)
        for name, (cell, *_) in FAULTS.items()
    ]


def _run(name: str, cell: Cell, seed: int) -> Measures:
    _, target, fault = FAULTS[name]
    whole = resolve_name(f"paribus.{target}")
    with patch(f"paribus.{target}", lambda *arguments: fault(whole, *arguments)):
        return cell.run(seed)
