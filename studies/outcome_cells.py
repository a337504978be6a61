"""The calibration on censored times, counts, grades, matched sets and treatments."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.stats import false_discovery_control, spearmanr

import paribus
from paribus._families.survival import Survival
from paribus._families.treatment import Treatment
from studies import outcome_designs as designs
from studies.cells import Cell, Measures, discoveries, judge
from studies.outcome_designs import Design
from studies.selection_cells import FDR, SET_FDR

_POWER = {"survival": 0.9, "dropout": 0.8, "rates": 0.92, "grades": 0.82, "modifiers": 0.8, "confounded_modifiers": 0.7}
_TREATED: tuple[str, ...] = (
    "modifiers",
    "confounded_modifiers",
    "same_effect",
    "responders",
    "small_trial",
    "idle_drug",
)
_TREATED += ("hospitals", "whole_sites", "crossover", "many_confounders")
_COVERAGE = {"average covered": 0.92}
_WITH_RATIOS = ("late_entry", "start_stop", "matched_pairs", "bystanders", "matched_wide", "matched_several")
_KNOCKOFF_LEVEL = 0.3  # knockoffs cannot select fewer than 1 / level


def _run(design: Design, seed: int, procedure: str = "select", level: float = 0.1, **options: Any) -> Measures:
    data = design(np.random.default_rng(seed))
    result = getattr(paribus, procedure)(data.X, data.y, rng=seed, **(data.keywords | options))
    measures = judge(result.select(fdr=level), data) | {"level": level}
    if data.predict is not None and procedure == "select":
        truth = designs.sobol_indices(data, np.fromstring(result.settings.get("horizons", ""), sep=","))
        covered = (result.to_frame()["low"] <= truth) & (truth <= result.to_frame()["high"])
        if (truth > 0).any():  # a time that is read as a number has no horizons, and so no such index
            measures |= {"coverage": covered[truth > 0].mean(), "null coverage": covered[truth == 0].mean()}
    if data.log_ratios is not None and procedure == "select":
        truth = np.ones(data.X.shape[1])
        truth[data.support] = np.exp(data.log_ratios)
        covered = (result.to_frame()["effect_low"] <= truth) & (truth <= result.to_frame()["effect_high"])
        measures["ratio covered"] = covered.iloc[data.support].mean()
    for average in result.treatment_frame().itertuples():
        measures["average covered"] = average.low <= data.average_effect <= average.high
        measures["poor overlap"] = any("overlap" in note for note in result.notes)
    return measures


def _patched(owner: type, name: str, fault: Callable[..., Any], design: Design, seed: int) -> Measures:
    with patch.object(owner, name, fault):
        return _run(design, seed)


def _plain_difference(self: Treatment, dictionary: Any, fixed: Any) -> Treatment:
    even = replace(self, propensity=np.full(len(self.values), self.values.mean()))
    return even._regressed(dictionary, fixed, dictionary.sampling.weights, [], [])


def _each_alone(seed: int) -> Measures:
    data = designs.grades(np.random.default_rng(seed))
    pvalues = [spearmanr(column, data.y.cat.codes).pvalue for column in data.X.T]  # type: ignore[attr-defined]
    return discoveries([{j} for j in np.flatnonzero(false_discovery_control(pvalues) <= 0.1).tolist()], data.support)


def _as_clusters(rng: np.random.Generator) -> designs.Observed:
    data = designs.bystanders(rng)
    return replace(data, keywords={"clusters": data.keywords["matched"], "dependence": "ignore"})


def _name(design: Design) -> str:
    return f"outcomes/{design.__name__.replace('_', '-')}"


def _targets(design: Design) -> dict[str, float]:
    name = design.__name__
    targets = {"power": _POWER[name], "coverage": 0.92, "null coverage": 0.92} if name in _POWER else {}
    targets |= {"ratio covered": 0.92} if name in _WITH_RATIOS else {}
    return targets | (_COVERAGE if name in _TREATED else {})


_INVALID: dict[str, Callable[[int], Measures]] = {
    "censoring-ignored": partial(_run, designs.dropout, event=None),
    "rounding-ignored": partial(_patched, Survival, "_were_rounded", lambda *_: False, designs.rounded),
    "entry-ignored": partial(_run, designs.late_entry, entry=None),
    "matching-ignored": partial(_run, _as_clusters),
    "exposure-ignored": partial(_run, designs.rates, exposure=None, task="counts"),
    "grades-one-by-one": _each_alone,
    "confounding-ignored": partial(_patched, Treatment, "given", _plain_difference, designs.same_effect),
}
_HARDEST = designs.dropout, designs.rates, designs.grades, designs.confounded_modifiers

CELLS = [
    *(Cell(_name(design), partial(_run, design), FDR | SET_FDR, _targets(design)) for design in designs.DESIGNS),
    *(
        Cell(f"{_name(design)}/{name}", partial(_run, design, procedure=procedure, level=level, **more), {"fdr": level})
        for design in _HARDEST
        for name, procedure, level, more in (
            ("importance", "importance", 0.1, dict[str, Any]()),
            ("knockoffs", "knockoffs", _KNOCKOFF_LEVEL, {}),
            ("lasso", "knockoffs", _KNOCKOFF_LEVEL, {"method": "lasso"}),
        )
    ),
    *(Cell(f"outcomes/invalid/{name}", run, FDR, invalid=True, repeats=30) for name, run in _INVALID.items()),
    Cell(
        "outcomes/invalid/many-confounders-ignored",
        partial(_patched, Treatment, "given", _plain_difference, designs.many_confounders),
        at_least=_COVERAGE,
        invalid=True,
        repeats=30,
    ),
]
