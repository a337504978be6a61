"""The error rates over many outcomes, beside the plain union of the outcomes' own lists, which does not hold them."""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

import paribus
from studies.cells import Cell, Measures

LEVEL = 0.2
"""Looser than the default, so that fewer outcomes and repeats tell a valid rule from the union."""

_ROWS, _BUNCHES, _COPIES = 120, 3, 3


class Design(NamedTuple):
    outcomes: int
    with_effects: int
    """How many of them have two: of a column on its own, and of one that has near copies."""
    correlation: float
    """Between the noise of any two outcomes."""


DESIGNS = {"null": Design(10, 0, 0), "mostly-null": Design(10, 2, 0), "correlated": Design(10, 2, 0.6)}


@lru_cache(maxsize=256)
def _analysed(design: Design, seed: int) -> tuple[paribus.Selections, set[tuple[int, int]]]:
    """With the true pairs of outcome and column. The cells of a design share it, as it takes all of their time."""
    rng = np.random.default_rng(seed)
    copies = rng.normal(np.sqrt(0.97) * rng.standard_normal((_ROWS, _BUNCHES)).repeat(_COPIES, axis=1), np.sqrt(0.03))
    X = np.hstack([copies, rng.standard_normal((_ROWS, 3))])
    shared = np.sqrt(design.correlation) * rng.standard_normal((_ROWS, 1))
    Y = rng.normal(shared, np.sqrt(1 - design.correlation), (_ROWS, design.outcomes))
    truth = {(k, j) for k in range(design.with_effects) for j in (k * _COPIES, copies.shape[1] + k)}
    for k, j in truth:
        Y[:, k] += 0.6 * X[:, j]
    return paribus.select_each(X, Y, fdr=LEVEL, rng=seed), truth


def _judged(design: Design, is_union: bool, seed: int) -> Measures:
    results, truth = _analysed(design, seed)

    def lists(results: paribus.Selections) -> tuple[list[bool], list[bool]]:
        """Whether each selected variable is true, and each further set."""
        variables, further = [], []
        for name, own in results.items():
            selected, sets = (own.selected, own.sets) if is_union else (results.selected[name], results.sets[name])
            are_true = [any((name, j) in truth for j in each) for each in sets]
            variables += are_true[: len(selected)]
            further += are_true[len(selected) :]
        return variables, further

    variables, further = lists(results)
    measures = {"fdr": _false(variables), "set fdr": _false(variables + further), "model fdr": _false(further)}
    measures["fwer"] = not all(lists(results.select(fwer=LEVEL))[0])
    measures["fdp exceeded"] = _false(lists(results.select(fdp=LEVEL, confidence=1 - LEVEL))[0]) > LEVEL
    if truth:
        measures |= {"power": sum(variables) / len(truth), "covered": sum(variables + further) / len(truth)}
    return measures


def _false(are_true: list[bool]) -> float:
    return are_true.count(False) / max(len(are_true), 1)


_RATES = dict.fromkeys(("fdr", "set fdr", "model fdr", "fwer", "fdp exceeded"), LEVEL)
CELLS = [
    Cell(
        f"many/{'invalid/union/' * is_union}{name}",
        partial(_judged, design, is_union),
        _RATES,
        invalid=is_union,
        repeats=40,
    )
    for name, design in DESIGNS.items()
    for is_union in (False, True)
]
