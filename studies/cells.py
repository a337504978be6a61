"""A study is a list of cells: one procedure on one design, repeated over seeds, with the targets it must meet."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from paribus import Selection
from paribus.datasets import Simulation, simulate

Measures = dict[str, Any]
"""Numbers, by name."""
NULL_LEVELS = (0.05, 0.01, 0.001)


@dataclass(frozen=True)
class Summary:
    mean: float
    error: float
    """The Monte Carlo standard error."""
    spread: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Summary":
        spread = float(np.std(values, ddof=1)) if len(values) > 1 else float("nan")
        return cls(float(np.mean(values)), spread / np.sqrt(len(values)), spread)


@dataclass(frozen=True)
class Cell:
    name: str
    """Path-like, such as "select/weak"."""
    run: Callable[[int], Measures]
    """From a seed to one repeat's measures."""
    rates: Mapping[str, float] = field(default_factory=dict)
    """Error rates: each measure's mean must be at most this, within two standard errors."""
    at_least: Mapping[str, float] = field(default_factory=dict)
    at_most: Mapping[str, float] = field(default_factory=dict)
    invalid: bool = False
    """A variant known to be wrong. It passes only if the same targets reject it."""
    repeats: int = 200

    def misses(self, summary: Mapping[str, Summary], slack: float = 0) -> list[str]:
        """The measures that miss their targets. `slack` standard errors are allowed on those that are not rates."""

        def end(name: str, errors: float) -> float:
            return summary[name].mean + (errors and errors * summary[name].error)

        missed = [name for name, level in self.rates.items() if not end(name, -2) <= level]
        missed += [name for name, least in self.at_least.items() if not end(name, slack) >= least]
        return missed + [name for name, most in self.at_most.items() if not end(name, -slack) <= most]

    def passes(self, summary: Mapping[str, Summary], slack: float = 0) -> bool:
        return bool(self.misses(summary, slack)) == self.invalid

    def verdict(self, summary: Mapping[str, Summary]) -> str:
        """Empty for a cell without targets."""
        misses = ", ".join(self.misses(summary))
        if self.invalid:
            return f"rejected, for {misses}" if misses else "FAILED: not rejected"
        return f"FAILED: {misses}" if misses else "ok" * bool(self.rates or self.at_least or self.at_most)


def summarise(repeats: Sequence[Measures]) -> dict[str, Summary]:
    names = dict.fromkeys(name for measures in repeats for name in measures)
    return {name: Summary.of([measures[name] for measures in repeats if name in measures]) for name in names}


def on_design(design: str, procedure: Callable[[Simulation, int], Measures], **size: Any) -> Callable[[int], Measures]:
    return lambda seed: procedure(simulate(design, rng=seed, **size), seed)


def discoveries(groups: Sequence[set[int]], support: Sequence[int] | np.ndarray) -> Measures:
    """The false discovery proportion, which averages to the FDR, and the power. A group is false if wholly null."""
    truth = set(np.asarray(support).tolist())
    measures = {"fdr": sum(truth.isdisjoint(group) for group in groups) / max(len(groups), 1)}
    return measures | ({"power": len(truth & set().union(*groups)) / len(truth)} if truth else {})


def set_discoveries(sets: Sequence[set[int]], support: Sequence[int] | np.ndarray) -> Measures:
    """Their FDR, the share of true columns that they cover, and the power with each true set counted as 1 / size."""
    truth, found = set(np.asarray(support).tolist()), discoveries(sets, support)
    if not truth:
        return {"set fdr": found["fdr"]}
    adjusted = sum(1 / len(each) for each in sets if not truth.isdisjoint(each)) / len(truth)
    return {"set fdr": found["fdr"], "covered": found["power"], "adjusted": adjusted}


def overstatement(sets: Sequence[set[int]], probabilities: Sequence[float], support: np.ndarray) -> Measures:
    """How many sets are called 90% sure or more, and their mean probability less the share that is true."""
    pairs = zip(sets, probabilities, strict=True)
    errors = [stated - (not each.isdisjoint(support.tolist())) for each, stated in pairs if stated >= 0.9]
    return {"sure sets": len(errors), "overstated": np.mean(errors)} if errors else {}


def member_positions(selection: Selection, data: Simulation) -> list[set[int]]:
    """For each of the selection's names, the positions of its columns."""
    position = {name: j for j, name in enumerate(getattr(data.X, "columns", range(data.X.shape[1])))}
    return [{position[column] for column in columns} for columns in selection.members.values()]


def judge(selection: Selection, data: Simulation) -> Measures:
    """FDR and power, also of any sets; whether dependence was announced; how often null p-values are small."""
    members = member_positions(selection, data)
    measures = discoveries([members[k] for k in np.flatnonzero(selection.mask)], data.support)
    measures["announced"] = selection.settings["dependence"] is not None
    if selection.settings["method"] == "residual products and cpi":
        columns_of = dict(zip(selection.names, members, strict=True))
        sets = [set().union(*(columns_of[name] for name in each)) for each in selection.sets]
        measures |= set_discoveries(sets, data.support)
        measures |= overstatement(sets, selection.sets_frame().probability.tolist(), data.support)
    if selection.pvalue is not None:
        null = selection.pvalue[[columns.isdisjoint(data.support.tolist()) for columns in members]]
        measures |= {f"null {level}": float(np.mean(null <= level)) for level in NULL_LEVELS}
    return measures
