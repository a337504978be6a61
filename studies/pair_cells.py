"""Pairs that act together, and variables that are ruled out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any
from unittest.mock import patch

import numpy as np

import paribus
from paribus._inference.bounds import Bounds
from paribus._inference.multiplicity import benjamini_hochberg
from paribus._inference.sandwich import tail
from paribus.datasets._simulation import Rng
from studies.cells import Cell, Measures
from studies.margin_designs import AT_MARGIN, DESIGNS, NULLS
from studies.pair_designs import ADDITIVE, INTERACTING, PairTable

Design = Callable[[Rng], PairTable]

_FALSE = {"pair fdr": 0.1}
_OUT_OF_REACH = ("parts-of-a-total",)
"""One pair with the total does as well as the three true ones, so one set is all that can be named."""


def judge_pairs(found: list[tuple[Any, Any]], truth: set[frozenset[int]]) -> Measures:
    """A pair of sets is true if it holds a true pair. With no true pair, the FDR is the chance of reporting any."""
    sides = [[each if isinstance(each, tuple) else (each,) for each in pair] for pair in found]
    held = [{frozenset((a, b)) for a in one for b in other} & truth for one, other in sides]
    measures = {"pair fdr": sum(not each for each in held) / max(len(held), 1)}
    if not truth:
        return measures
    return measures | {
        "power": len(set().union(*held)) / len(truth),
        "named": len({*map(frozenset, found)} & truth) / len(truth),
    }


def _pairs(design: Design, seed: int) -> Measures:
    table = design(np.random.default_rng(seed))
    return judge_pairs(paribus.select(table.X, table.y, rng=seed, **table.options).interactions, table.pairs)


def _textbook(design: Design, seed: int) -> Measures:
    """Each product beside all lines, by least squares, with Benjamini–Hochberg."""
    table = design(np.random.default_rng(seed))
    pairs = list(combinations(range(table.X.shape[1]), 2))
    series = np.array([table.y, *(table.X[:, j] * table.X[:, k] for j, k in pairs)])
    lines = np.linalg.qr(np.column_stack([np.ones(len(table.y)), table.X]))[0]
    squares, freedom = np.corrcoef(series - series @ lines @ lines.T)[0, 1:] ** 2, len(lines) - lines.shape[1] - 1
    chosen = benjamini_hochberg(tail(freedom * squares / (1 - squares), 1, freedom), 0.1)
    return judge_pairs([pairs[k] for k in np.flatnonzero(chosen)], table.pairs)


def _without_rivals(design: Design, seed: int) -> Measures:
    with patch("paribus._methods.pairs.stand_ins._NEAR", np.inf):
        return _pairs(design, seed)


def _ruling_out(name: str, seed: int, is_trusting: bool = False) -> Measures:
    """If it `is_trusting`, each estimate is taken for its own bound."""
    table = DESIGNS[name](np.random.default_rng(seed))
    selection = paribus.select(table.X, table.y, rng=seed, **table.options)
    if is_trusting and (bounds := selection._run.bounds) is not None:
        certain = Bounds(bounds.root, bounds.offset, 0 * bounds.error, 0 * bounds.growth, bounds.freedom)
        selection = replace(selection, _run=replace(selection._run, bounds=certain))
    found = selection.verdicts(table.margin)
    is_out = (found.verdict == "ruled out").to_numpy()
    return {
        "at the margin": is_out[AT_MARGIN].mean(),
        "bound too low": (found.upper_bound[AT_MARGIN] < table.margin).mean(),
        "nulls": is_out[NULLS].mean(),
    }


_BOUNDED = {"at the margin": 0.1, "bound too low": 0.1}
CELLS = [
    *(Cell(f"pairs/additive/{name}", partial(_pairs, each), _FALSE) for name, each in ADDITIVE.items()),
    *(
        Cell(f"pairs/{name}", partial(_pairs, each), _FALSE, {} if name in _OUT_OF_REACH else {"power": 0.85})
        for name, each in INTERACTING.items()
    ),
    Cell("pairs/invalid/textbook", partial(_textbook, ADDITIVE["curves"]), _FALSE, invalid=True),
    Cell("pairs/invalid/no-rivals", partial(_without_rivals, INTERACTING["near-copy"]), _FALSE, invalid=True),
    *(
        Cell(
            f"margin/{name}",
            partial(_ruling_out, name),
            _BOUNDED,
            {"nulls": 0.9} if name in ("lines", "little-signal") else {},
        )
        for name in DESIGNS
    ),
    Cell("margin/invalid/no-error", partial(_ruling_out, "few-rows", is_trusting=True), _BOUNDED, invalid=True),
]
