"""The variables as a table for a reader."""

import sys
from dataclasses import dataclass

import numpy as np

from paribus._inference.accounts import DIRECTIONS
from paribus._numbers import number, percent, probability
from paribus._output.findings import leads_with_effects
from paribus._output.text import printable, shortened
from paribus._results.base import Result
from paribus._results.effects import EffectTable
from paribus._types import Ints

_HEADINGS = {"std_error": "std. error", "low": "95% low", "high": "95% high", "pvalue": "p-value", "qvalue": "q-value"}
_OF_EFFECTS = ("direction", "effect", "effect_low", "effect_high")
_RAW_SIZES = ("estimate", "std_error", "low", "high")
_LONGEST_CONTRAST = 24


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None
    """What it is sorted by. None for a variable that was not tested."""


def table(result: Result, rows: Ints, without: tuple[str, ...] = ()) -> tuple[list[str], list[list[Cell]]]:
    """The headings and the cells after the name. Effects for a readable step take the place of the raw importance."""
    columns, effects = result._columns(), result._effects if leads_with_effects(result) else None
    hidden = (*without, *_OF_EFFECTS, *(_RAW_SIZES if effects else ()))
    plain = {key: values for key, values in columns.items() if key not in hidden}
    plain = {
        key: values for key, values in plain.items() if key not in ("qvalue", "share") or not np.isnan(values).all()
    }
    headings, cells = [_HEADINGS.get(key, key) for key in plain], []
    if effects:
        headings[1:1] = ["direction", "step", effects.effects.scale, "95% interval"]
    for k in rows.tolist():
        row = [cell(key, float(values[k])) for key, values in plain.items()]
        if effects:
            row[1:1] = [_direction_cell(columns["direction"][k]), *effect_cells(effects, k)]
        cells.append(row if result._run.tested[k] else [Cell("")] * len(row))
    return headings, cells


def cell(key: str, value: float) -> Cell:
    if np.isnan(value):
        return Cell("")
    if key == "selected":
        return Cell("yes" if value else "", value)
    form = {"pvalue": probability, "qvalue": probability, "share": percent, "frequency": percent}.get(key, number)
    return Cell(form(value), value)


def _direction_cell(direction: str) -> Cell:
    return Cell(direction, DIRECTIONS.index(direction))


def effect_cells(effects: EffectTable, k: int) -> list[Cell]:
    if (slope := effects.only_slope(k)) is None:
        count = len(effects.slopes.get(k, []))
        is_blank = k in effects.withheld or (k in effects.accounts and bool(effects.accounts[k].blank))
        return [Cell(f"{count:,} contrasts" if count else "no slope" * is_blank), Cell(""), Cell("")]
    effect, low, _ = effects.interval(slope, slope.step)
    per = printable(effects.per(slope))
    step = Cell(per if k in effects.withheld else shortened(per, _LONGEST_CONTRAST), slope.step)
    return [step, cell("effect", effect), Cell(effects.limits(slope), max(low, -sys.float_info.max))]
