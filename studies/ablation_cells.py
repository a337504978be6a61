"""The study's designs with and without each tuned part, on the same tables."""

from collections.abc import Callable
from contextlib import ExitStack
from fnmatch import fnmatch
from functools import cache, partial
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import numpy as np

from paribus.datasets import Simulation
from studies import calibration
from studies.ablation_designs import FURTHER
from studies.cells import Cell, Measures
from studies.ordinary_tables import KINDS, has_tables, ordinary
from studies.parts import PARTS
from studies.selection_cells import selecting

RATES, POWERS = ("fdr", "set fdr", "pair fdr"), ("power", "covered")
_OF_SELECT = "select learned sets planted copies background followers tails rows gaps limits outcomes pairs"
_OTHERS = "*/invalid/* */importance */knockoffs */lasso *model* *5000 *0000"


def matches(name: str, patterns: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns.split())


def _selected(design: Callable[[int], Simulation], seed: int) -> Measures:
    return selecting()(design(seed), seed)


DESIGNS: dict[str, Callable[[int], Measures]] = {
    **{
        cell.name: cell.run
        for cell in calibration.CELLS
        if cell.name.split("/")[0] in _OF_SELECT.split() and not matches(cell.name, _OTHERS)
    },
    **{f"further/{name}": partial(_selected, design) for name, design in FURTHER.items()},
    **{f"ordinary/{kind}": partial(_selected, partial(ordinary, kind)) for kind in KINDS if has_tables()},
}


@cache
def _whole(design: str, seed: int) -> tuple[Measures, set[str]]:
    """And the parts that may have changed anything: those that gave what their replacement would have did not."""
    acting = {name for name, part in PARTS.items() if not (callable(part.off) and part.can_be_watched)}

    def watched(name: str, real: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            found = real(*arguments, **keywords)
            if name not in acting and not _are_equal(found, PARTS[name].off(*arguments, **keywords)):
                acting.add(name)
            return found

        return call

    with ExitStack() as patches:
        for name in PARTS.keys() - acting:
            target = f"paribus.{PARTS[name].target}"
            patches.enter_context(patch(target, watched(name, resolve_name(target))))
        return DESIGNS[design](seed), acting


def _are_equal(one: Any, other: Any) -> bool:
    try:
        np.testing.assert_equal(one, other)
    except (AssertionError, TypeError, ValueError):
        return one is other
    return True


def _compare(name: str, design: str, seed: int) -> Measures:
    """How each rate and each power changes when the part is switched off."""
    whole, acting = _whole(design, seed)
    with patch(f"paribus.{PARTS[name].target}", PARTS[name].off):
        without = DESIGNS[design](seed) if name in acting else whole
    return {key: without[key] - whole[key] for key in (*RATES, *POWERS) if key in whole and key in without}


def _cell(name: str, design: str) -> Cell:
    kind = "ordinary" if matches(design, "ordinary/*") else "own" if matches(design, PARTS[name].made_for) else "other"
    return Cell(f"{name}/{kind}/{design}", partial(_compare, name, design), repeats=50)


CELLS = [_cell(name, design) for design in DESIGNS for name in PARTS]
