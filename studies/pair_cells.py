"""Pairs that act together, and variables that are ruled out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any
from unittest.mock import Mock, patch

import numpy as np

import paribus
from paribus._inference.multiplicity import benjamini_hochberg
from paribus._inference.pairs import reported
from paribus._inference.rule import Rule
from paribus._inference.sandwich import tail
from paribus._methods.estimates.directions import Regressions
from paribus._methods.pairs.gather import find_pairs
from paribus.datasets._simulation import Rng
from studies.cells import Cell, Measures
from studies.margin_designs import AT_MARGIN, DESIGNS, NULLS
from studies.mimic_designs import siblings
from studies.pair_designs import ADDITIVE, INTERACTING, PairTable
from studies.safeguards import without

Design = Callable[[Rng], PairTable]

_FALSE = {"pair fdr": 0.1}
_BOUNDED = {"at the margin": 0.1, "bound too low": 0.1}


def quick_pairs(table: PairTable) -> list[tuple[Any, Any]]:
    """The pairs of `select` in a quarter of its time, without its allowances for relatives and followers."""
    with patch("paribus._blocks.run.in_the_population") as recipe, patch("paribus._api.public", Mock()):
        paribus.select(table.X, table.y, rng=0, **table.options)
    nuisances = recipe.call_args.args[0]
    nuisances = nuisances.amended(seeds=replace(nuisances.seeds, is_fixed=True))
    fits, widening = Regressions.of(nuisances).neutral(nuisances), np.ones(len(nuisances.problem.features.names))
    found = (sides for _, sides in reported(find_pairs(nuisances, fits, widening).pairs, Rule.of()))
    return [(one if one[1:] else one[0], other if other[1:] else other[0]) for one, other, _ in found]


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
    return judge_pairs(quick_pairs(table), table.pairs)


def _among_siblings(seed: int) -> Measures:
    data = siblings(np.random.default_rng(seed))
    return judge_pairs(paribus.select(data.X, data.y, rng=seed).interactions, set())


def _textbook(design: Design, seed: int) -> Measures:
    """Each product beside all lines, by least squares, with Benjamini–Hochberg."""
    table = design(np.random.default_rng(seed))
    pairs = list(combinations(range(table.X.shape[1]), 2))
    series = np.array([table.y, *(table.X[:, j] * table.X[:, k] for j, k in pairs)])
    lines = np.linalg.qr(np.column_stack([np.ones(len(table.y)), table.X]))[0]
    squares, freedom = np.corrcoef(series - series @ lines @ lines.T)[0, 1:] ** 2, len(lines) - lines.shape[1] - 1
    chosen = benjamini_hochberg(tail(freedom * squares / (1 - squares), 1, freedom), 0.1)
    return judge_pairs([pairs[k] for k in np.flatnonzero(chosen)], table.pairs)


def _ruling_out(name: str, seed: int) -> Measures:
    table = DESIGNS[name](np.random.default_rng(seed))
    found = paribus.select(table.X, table.y, rng=seed, **table.options).verdicts(table.margin)
    is_out = (found.verdict == "ruled out").to_numpy()
    return {
        "at the margin": is_out[AT_MARGIN].mean(),
        "bound too low": (found.upper_bound[AT_MARGIN] < table.margin).mean(),
        "nulls": is_out[NULLS].mean(),
    }


_NO_RIVALS = partial(without, {"_methods.pairs.stand_ins._NEAR": np.inf}, partial(_pairs, INTERACTING["near-copy"]))
_ESTIMATES_FOR_BOUNDS = {"_results.selection.upper_bounds": lambda _run, _rule, shares, _highs: shares}
_NO_ERROR = partial(without, _ESTIMATES_FOR_BOUNDS, partial(_ruling_out, "few-rows"))
CELLS = [
    *(Cell(f"pairs/additive/{name}", partial(_pairs, each), _FALSE) for name, each in ADDITIVE.items()),
    Cell("pairs/additive/siblings", _among_siblings, _FALSE, repeats=60),
    *(Cell(f"pairs/{name}", partial(_pairs, each), _FALSE, {"power": 0.85}) for name, each in INTERACTING.items()),
    Cell("pairs/invalid/textbook", partial(_textbook, ADDITIVE["curves"]), _FALSE, invalid=True),
    Cell("pairs/invalid/no-rivals", _NO_RIVALS, _FALSE, invalid=True, repeats=60),
    *(
        Cell(f"margin/{name}", partial(_ruling_out, name), _BOUNDED, {"nulls": 0.9} if name == "lines" else {})
        for name in DESIGNS
    ),
    Cell("margin/invalid/no-error", _NO_ERROR, _BOUNDED, invalid=True, repeats=30),
]
