"""Whether directions are right, and whether the effects' intervals cover."""

from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import numpy as np

import paribus
from paribus._inference.adjusted import Adjusted, Instruments
from paribus.datasets._simulation import Rng
from studies import effect_designs as designs
from studies.cells import Cell, Measures
from studies.effect_designs import Directed
from studies.real_tables import has_data

_OPPOSITE = {"up": "down", "down": "up"}
_WRONG, _GIVEN, _COVERED = {"wrong": 0.02}, {"given": 0.9}, {"coverage": 0.92, "null coverage": 0.92}


def slopes_on_link(result: paribus.Selection) -> np.ndarray:
    """Each variable's slope and its limits, whether or not it is shown. A blank one rules nothing out."""
    slopes = np.tile([np.nan, -np.inf, np.inf], (len(result.names), 1))
    for slope in result._run.effects.slopes if result._run.effects else ():
        slopes[slope.variable] = slope.value, slope.low, slope.high
    return slopes.T


def _judge(design: Callable[[Rng], Directed], seed: int) -> Measures:
    """Shares are over the true variables that were selected. A monotone effect called curved counts as wrong."""
    data = design(np.random.default_rng(seed))
    result = paribus.select(data.X, data.y, rng=seed, **data.keywords)
    frame, found = result.to_frame(), [j for j in data.directions if result.mask[j]]
    pairs = [(data.directions[j], frame.direction[j]) for j in found]
    shares = {
        "wrong": [said not in ("", truth) for truth, said in pairs if truth in _OPPOSITE],
        "reversed": [said == _OPPOSITE[truth] for truth, said in pairs if truth in _OPPOSITE],
        "given": [said == truth for truth, said in pairs if truth in _OPPOSITE],
        "curved": [said == truth for truth, said in pairs if truth == "curved"],
        "partner": [
            f"together with column {data.partners[j]}." in result.explain(j) for j in found if j in data.partners
        ],
    }
    if data.slopes is not None:
        _, low, high = slopes_on_link(result)
        covered = (low <= data.slopes) & (data.slopes <= high)
        shares |= {"coverage": covered[np.abs(data.slopes) > 0], "null coverage": covered[data.slopes == 0]}
        shares["selected coverage"] = covered[result.mask & ~np.isnan(data.slopes)]
    return {name: np.mean(each) for name, each in shares.items() if len(each)}


def _unadjusted(design: Callable[[Rng], Directed], seed: int) -> Measures:
    """Each variable's slope on its own."""
    with (
        patch("paribus._methods.estimates.directions.design_terms", lambda *_: []),
        patch.object(Adjusted, "instruments", lambda fit, whole, *_: Instruments(fit, whole, whole)),
    ):
        return _judge(design, seed)


def _cell(name: str, design: Callable[[Rng], Directed], **least: float) -> Cell:
    return Cell(f"effects/{name}", partial(_judge, design), {}, _GIVEN | least, _WRONG)


_HARD = designs.wide, designs.untidy, designs.many_sites, designs.extreme_odds, designs.missing_hazard
CELLS = [
    *(_cell(f"lines/{outcome}", partial(designs.lines, outcome), **_COVERED) for outcome in designs.OUTCOMES),
    _cell("unrelated", partial(designs.unrelated, "number"), **_COVERED),
    *(_cell(f"curves/{each}", partial(designs.curves, each), curved=0.9) for each in ("number", "binary", "survival")),
    *(_cell(design.__name__.replace("_", "-"), design, **_COVERED) for design in _HARD),
    _cell("outliers", designs.outliers),
    _cell("together", designs.together, partner=0.9),
    Cell(
        "effects/invalid/unadjusted",
        partial(_unadjusted, partial(designs.lines, "number")),
        at_least={"coverage": 0.92},
        at_most=_WRONG,
        invalid=True,
        repeats=30,
    ),
]
if has_data():
    CELLS += [_cell(table, partial(designs.real_columns, table)) for table in ("survey", "flags", "microbes")]
