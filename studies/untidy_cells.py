"""The calibration on dependent rows and missing cells, with no option passed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import paribus
from paribus.datasets import Simulation
from studies import dependent_designs, gap_designs
from studies.cells import Cell, Measures, judge
from studies.safeguards import NEIGHBOURS, SPLINES, without
from studies.selection_cells import FDR, SET_FDR

Design = Callable[[np.random.Generator], Simulation]

_POWERFUL = (
    "repeated",
    "autocorrelated",
    "seasonal",
    "batches",
    "sorted_by_outcome",
    "sorted_unrelated",
    "stations_in_turns",
    "slipping_turns",
    "turns_with_shocks",
    "at_random",
    "in_blocks",
    "in_cases",
    "by_referral",
)
_AMONG_CLUSTERS = FDR | SET_FDR | {"between 0.005": 0.005, "missed": 0.05}


def _select(design: Design, seed: int, **options: Any) -> Measures:
    data = design(np.random.default_rng(seed))
    return judge(paribus.select(data.X, data.y, rng=seed, **options), data)


def _then_select(procedure: str, design: Design, seed: int) -> Measures:
    data = design(np.random.default_rng(seed))
    level = 0.25 if procedure == "knockoffs" else 0.1  # knockoffs cannot select fewer than 1 / level
    return judge(getattr(paribus, procedure)(data.X, data.y, rng=seed).select(fdr=level), data) | {"level": level}


def _only_filled(design: Design, seed: int) -> Measures:
    """Each gap gets its column's mean, as is often done before an analysis."""

    def filled(rng: np.random.Generator) -> Simulation:
        data = design(rng)
        return replace(data, X=np.where(np.isnan(data.X), np.nanmean(data.X, 0), data.X))

    return _select(filled, seed)


def _among_clusters(design: Design, seed: int, **options: Any) -> Measures:
    """Also how the null columns that describe the clusters fare, which follow the ten of the rows."""
    data = design(np.random.default_rng(seed))
    result = paribus.select(data.X, data.y, rng=seed, **{"clusters": data.X["clinic_id"]} | options)
    null = result.to_frame().set_index("name").loc[data.X.columns[10:-1]]
    missed = (null.effect_low > 0) | (null.effect_high < 0)
    return judge(result, data) | {"between 0.005": float(np.mean(null.pvalue <= 0.005)), "missed": float(missed.mean())}


def _coded(name: str, seed: int) -> Measures:
    """Also whether the hospitals' numbers got a slope, under this name."""
    data = dependent_designs.numbered_hospitals(np.random.default_rng(seed))
    data = replace(data, X=data.X.rename(columns={"hospital": name}))
    result = paribus.select(data.X, data.y, rng=seed, dependence="auto" if name == "hospital" else "ignore")
    return judge(result, data) | {"slope": float(result.to_frame().set_index("name").effect.notna()[name])}


def _plates_as_amounts(rng: np.random.Generator) -> Simulation:
    """Under its own name, the plate would be a label and adjusted for."""
    data = dependent_designs.batches(rng)
    return replace(data, X=data.X.rename(columns={"plate": "x30"}))


def _cell(family: str, design: Design, **rates: float) -> Cell:
    least = {"power": 0.9} if design.__name__ in _POWERFUL else {}
    return Cell(f"{family}/{_name(design)}", partial(_select, design), FDR | SET_FDR | rates, least)


def _name(design: Design) -> str:
    return design.__name__.replace("_", "-")


CELLS = [
    *(_cell("rows", design) for design in dependent_designs.DEPENDENT),
    *(_cell("rows", design, announced=0.05) for design in dependent_designs.INDEPENDENT),
    *(
        Cell(f"rows/{_name(design)}", partial(_select, design), FDR | SET_FDR, {"power": power})
        for design, power in zip(dependent_designs.LISTED, (0.95, 0.85), strict=True)
    ),
    *(
        Cell(f"rows/{_name(design)}", partial(_among_clusters, design), _AMONG_CLUSTERS, {"covered": 0.9})
        for design in dependent_designs.FEW_CLUSTERS
    ),
    Cell("rows/numbered-hospitals", partial(_coded, "hospital"), FDR | SET_FDR | {"slope": 0.01}),
    *(_cell("gaps", design) for design in gap_designs.DESIGNS),
    *(
        Cell(f"{family}/{_name(design)}/{procedure}", partial(_then_select, procedure, design), {"fdr": level})
        for family, design in (
            ("rows", dependent_designs.autocorrelated),
            ("rows", dependent_designs.batches),
            ("gaps", gap_designs.by_outcome),
        )
        for procedure, level in (("importance", 0.1), ("knockoffs", 0.25))
    ),
    *(
        Cell(
            f"rows/invalid/{_name(design)}",
            partial(_select, design, dependence="ignore"),
            FDR,
            invalid=True,
            repeats=30,
        )
        for design in (
            dependent_designs.autocorrelated,
            dependent_designs.stations_in_turns,
            dependent_designs.very_short_walks,
        )
    ),
    Cell(
        "rows/invalid/batches",
        partial(without, NEIGHBOURS | SPLINES, partial(_select, _plates_as_amounts, dependence="ignore")),
        FDR,
        invalid=True,
        repeats=30,
    ),
    Cell(
        "rows/invalid/few-clusters",
        partial(_among_clusters, dependent_designs.few_clusters, clusters=None, dependence="ignore"),
        _AMONG_CLUSTERS,
        invalid=True,
        repeats=30,
    ),
    Cell("rows/invalid/code-as-amount", partial(_coded, "beds"), {"slope": 0.01}, invalid=True, repeats=30),
    Cell("gaps/invalid/only-filled", partial(_only_filled, gap_designs.by_outcome), FDR, invalid=True, repeats=30),
]
