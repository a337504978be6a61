"""Writing docs/measured.md from the repeats that the calibration study has saved."""

import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from studies import calibration
from studies.cells import Cell, Measures, Summary, summarise
from studies.digest import present_digest
from studies.runner import REPORTED_SEEDS, saved_repeats

Column = Callable[[Mapping[str, Summary]], str]


def figure(summary: Summary, digits: int = 3) -> str:
    return re.sub(r"\b0\.", ".", f"{summary.mean:.{digits}f} ± {summary.error:.{digits}f}")


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def present_commit() -> str:
    return subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], text=True).strip()


def reported_repeats(path: Path, code: str) -> dict[str, list[Measures]]:
    """By cell, without the seeds that are for tuning."""
    saved = saved_repeats(path, code)
    found = {name: [own[seed] for seed in sorted(own) if seed >= REPORTED_SEEDS] for name, own in saved.items()}
    if not any(found.values()):
        raise SystemExit(f"{path} holds no repeats of the present code; run the study first.")
    return {name: own for name, own in found.items() if own}


def _figure(name: str, digits: int = 3) -> Column:
    return lambda summary: figure(summary[name], digits) if name in summary else ""


def _extreme(prefix: str, digits: int = 2, pick: Callable[..., str] = min) -> Column:
    def column(summary: Mapping[str, Summary]) -> str:
        names = [name for name in summary if name.startswith(f"{prefix} ")]
        return _figure(pick(names, key=lambda name: summary[name].mean), digits)(summary) if names else ""

    return column


@dataclass(frozen=True)
class Table:
    title: str
    patterns: Sequence[str]
    legend: str
    columns: Mapping[str, Column]
    needs: str | None = None
    """Only repeats with this measure count."""

    def lines(self, cells: Sequence[Cell], done: Mapping[str, Sequence[Measures]]) -> list[str]:
        header = ["cell", "repeats", *self.columns, "check"]
        rows = []
        for cell in (cell for cell in cells if any(fnmatch(cell.name, pattern) for pattern in self.patterns)):
            repeats = [measures for measures in done.get(cell.name, []) if self.needs is None or self.needs in measures]
            if repeats:
                summary = summarise(repeats)
                figures = [column(summary) for column in self.columns.values()]
                if any(figures) or not figures:
                    rows.append([f"`{cell.name}`", str(len(repeats)), *figures, cell.verdict(summary)])
        shown = [k for k in range(len(header)) if any(row[k] for row in rows)]
        table = markdown([header[k] for k in shown], [[row[k] for k in shown] for row in rows])
        return [f"## {self.title}", "", self.legend, "", table, ""] if shown else []


_SELECTED = {"FDR": _figure("fdr"), "power": _figure("power")}
_SETS = {"FDR of sets": _figure("set fdr"), "covered": _figure("covered")}
_NULLS = {"nulls below .05": _figure("null 0.05"), "below .01": _figure("null 0.01", 4)}
_ANNOUNCED = {"announced": _figure("announced", 2)}
_COVERED = {
    "coverage": _figure("coverage"),
    "of the worst variable": _extreme("coverage"),
    "of null variables": _figure("null coverage"),
}
TABLES = [
    Table(
        "Selection",
        ["select/*", "tall/*", "auto/*", "planted/*", "resistance"],
        'At `fdr=0.1`, and 0.2 for `resistance`. `auto` is `features="auto"`, whose power counts the true variables\n'
        "inside reported groups. *Announced* is the share of runs that say that the rows are dependent.",
        _SELECTED | _NULLS | {"below .001": _figure("null 0.001", 4)} | _ANNOUNCED,
    ),
    Table(
        "Sets",
        ["planted/*", "resistance", "sets/*", "tails/*", "select/*", "tall/*"],
        "At `fdr=0.1`, and 0.2 for `resistance`. A set is false when no member matters. *Covered* is the share of\n"
        "the true columns that lie in a set, and *adjusted* counts each true set as 1 / its size. *Overstated* is the\n"
        "mean probability of the model's sets that are called 90% sure or more, less the share of them that is true.",
        _SETS | {"adjusted": _figure("adjusted"), "overstated": _figure("overstated")},
        "set fdr",
    ),
    Table(
        "Near copies, relatives and followers",
        ["copies/*", "background/*", "followers/*"],
        "With no option passed, at `fdr=0.1`. A number in a name is the rows. The `invalid` cells lack the safeguard.",
        _SELECTED | _SETS,
    ),
    Table(
        "Blocks of rows",
        ["blocks/*"],
        "At `fdr=0.1`, on 30,000 to 60,000 rows in blocks of 4,000. *In blocks* is the share of runs that were not\n"
        "held whole instead. Each `invalid` cell lacks one part of the pooling.",
        _SELECTED | {"FDR of sets": _figure("set fdr")} | _NULLS | {"in blocks": _figure("in blocks", 2)},
    ),
    Table(
        "Many outcomes",
        ["many/*"],
        "Over ten outcomes together, at a level of 0.2. The `invalid` cells pool each outcome's own list.",
        _SELECTED | _SETS | {"any false, at `fwer`": _figure("fwer"), "`fdp` exceeded": _figure("fdp exceeded")},
    ),
    Table(
        "With your own model",
        ["models/*"],
        "`select` on the same tables with no model, and with each of a lasso, a forest, LightGBM, a small neural net\n"
        "and a model that predicts noise (`studies/model_cells.py`). *Cost* is the time, over the default's plus\n"
        "twice that of the model's five fits.",
        {f"no model: {name}": column for name, column in _SELECTED.items()}
        | {"highest FDR": _extreme("fdr", 3, max), "least gain in power": _extreme("gain", 3)}
        | {"lowest cost": _extreme("cost"), "highest cost": _extreme("cost", 2, max)},
    ),
    Table(
        "What only a learner sees",
        ["learned/*"],
        "With no model named, but for the last row: the parity of five columns, with a model that knows it.",
        _SELECTED | {"FDR of sets": _figure("set fdr")} | _NULLS | {"power with no model": _figure("default power")},
    ),
    Table(
        "Rare and heavy-tailed columns",
        ["tails/*"],
        "The selected variables, beside the t-tests of one least squares fit on all columns, with Benjamini–Hochberg.",
        _SELECTED | _NULLS | {f"least squares: {name}": _figure(f"least squares {name.lower()}") for name in _SELECTED},
    ),
    Table(
        "Dependent rows and missing cells",
        ["rows/*", "gaps/*", "limits/*", "fitted/*"],
        "With no option passed, at `fdr=0.1`; 0.25 for `knockoffs`. The `invalid` cells ignore the dependence, or\n"
        "only fill the gaps. `limits` are detection limits, and `fitted` models that came fitted. *Announced* is the\n"
        "share of runs that say that the rows are dependent.",
        _SELECTED | _SETS | _NULLS | _ANNOUNCED,
    ),
    Table(
        "Censored times, counts, grades and treatments",
        ["outcomes/*"],
        "The designs are in `studies/outcome_designs.py`. The level is 0.1, and 0.3 for `knockoffs` and `lasso`.\n"
        "*Average covered* is how often the 95% interval holds the treatment's average effect. It must be .92, and so\n"
        "must the coverage of importance, and of the hazard and odds ratios.",
        _SELECTED
        | {"FDR of sets": _figure("set fdr"), "nulls below .05": _figure("null 0.05")}
        | {"importance covered": _figure("coverage"), "of null variables": _figure("null coverage")}
        | {"ratios covered": _figure("ratio covered")}
        | {"average covered": _figure("average covered", 2), "overlap called poor": _figure("poor overlap", 2)},
    ),
    Table(
        "Directions and effects",
        ["effects/*"],
        "The designs are in `studies/effect_designs.py`. The first shares are of the true variables that were\n"
        "selected. A monotone effect is *wrong* if it is reversed or called curved, which at most .02 may be;\n"
        ".90 must be *given*. The effects' 95% intervals must cover .92, but for those of the selected variables.",
        {name: _figure(name) for name in ("wrong", "reversed", "given")}
        | {"U called curved": _figure("curved"), "partner named": _figure("partner")}
        | {"coverage": _figure("coverage"), "of null variables": _figure("null coverage")}
        | {"of the selected": _figure("selected coverage")},
    ),
    Table(
        "Pairs",
        ["pairs/*"],
        "At `fdr=0.1`, on the designs of `studies/pair_designs.py`. In an `additive` design the FDR is the share of\n"
        "runs with any pair. *Power* counts a pair of sets that holds a true pair, and *named* only the two columns.",
        {"FDR of pairs": _figure("pair fdr"), "power": _figure("power"), "named": _figure("named")},
    ),
    Table(
        "Ruling out",
        ["margin/*"],
        "At `fdr=0.1`, on the designs of `studies/margin_designs.py`, where three variables explain exactly the\n"
        "margin. At most .10 of those may be ruled out, or have an `upper_bound` below their share.",
        {"ruled out at the margin": _figure("at the margin"), "bound too low": _figure("bound too low")}
        | {"nulls ruled out": _figure("nulls")},
    ),
    Table(
        "Intervals",
        ["coverage/*"],
        "How often a 95% interval holds the true Sobol index, on the designs of `studies/sobol_designs.py`. `select`\n"
        "and `importance` use the built-in model, and must cover .92 on average and .85 for each variable, with no\n"
        "interval of zero width.",
        _COVERED,
    ),
    Table(
        "Intervals with your own model",
        ["population/*", "reliance/*"],
        "`population` is a model that paribus fits, judged against the true importance. `reliance` is one that came\n"
        "fitted, judged against its own. `roc_auc` is a design with two classes, and `roc_auc_ovr` the same through\n"
        "the jackknife. Coverage must be .92.",
        _COVERED,
    ),
    Table(
        "A model's own importance",
        ["importance/*"],
        "Least squares on `linear`, and boosted trees on `interaction` with one 70/30 split. `cpi` is judged against\n"
        "twice the Sobol index, and `pfi` on `linear` against its own limit. Bias is that of the first column.",
        {"estimate over truth": _figure("ratio", 2), "its lowest": _extreme("ratio"), "bias": _figure("error 0", 2)}
        | _COVERED
        | {"nulls below .05": _figure("null 0.05")},
    ),
    Table(
        "Knockoffs",
        ["knockoffs/*"],
        "`cpi` is the default, `split` one 70/30 split, `folds` three folds, and `gaussian` or `sequential` the lasso\n"
        "with that generator. `narrow` is `weak` at 300 × 60, and `wide` the same at 500 × 1,000; the other cells of\n"
        "the two generators may use fewer columns than their design. Half of the null statistics should be positive.",
        {"level": lambda summary: f"{summary['level'].mean:.1f}" if "level" in summary else ""}
        | _SELECTED
        | {"one draw: FDR": _figure("one draw fdr", 2), "its power": _figure("one draw power", 2)}
        | {"positive nulls": _figure("positive nulls", 2), "a diagnostic failed": _figure("failed check", 2)},
    ),
    Table(
        "Bounds on the share of false discoveries",
        ["knockoffs/fdp/*"],
        "With `fdp=0.1, confidence=0.9` on `many`, the share may exceed 0.1 in a tenth of the runs.",
        {"ten draws: exceeds": _figure("kopi exceeds"), "power": _figure("kopi power")}
        | {"one draw: exceeds": _figure("bound exceeds"), "its power": _figure("bound power")},
    ),
    Table(
        "Agreement between seeds",
        ["knockoffs/seeds/*"],
        "The number of variables that one seed of `knockoffs` selects and another does not.",
        {"20 draws": _figure("differing", 1), "one draw": _figure("one draw differing", 1)},
    ),
    Table(
        "Procedures broken on purpose",
        ["broken/*"],
        "Each fault of `studies/broken_cells.py` meets the check that the whole procedure passes.",
        {},
    ),
]
_HEAD = """# Measured figures

`make page` writes this page from the repeats that `make study` has saved. All are of commit {commit}.
[Guarantees](guarantees.md) says what the figures mean, and describes the [designs](guarantees.md#the-designs).

"±" is one Monte Carlo standard error. An error rate passes its check if it is at most its level, within two standard
errors; power and coverage get no such allowance. Cells named `invalid` or `broken` must be rejected by that check.
**Rows with few repeats are weak evidence.** A row that missed a target was given more repeats, and most that passed
were not, which favours passing. Seeds start at 10,000. No constant was tuned on those, but the first few of
`tall/derived`, `gaps/at-random`, `copies/stones/500` and `planted/genes` led to changes, so those are no fresh check.

## In sum

Of {cells} cells with {repeats:,} repeats in all, {failed} miss a target, and say FAILED below. The next table pools
the valid cells that hold a rate at 0.1, with equal weight for each cell. Its errors allow for cells that share tables.

{rates}
"""
_POOLED = {"fdr": "FDR of the variables", "set fdr": "FDR of the sets", "pair fdr": "FDR of the pairs"}


def pooled(cells: Sequence[Sequence[float]]) -> Summary:
    """The mean of the cells' means. Cells share their seeds, and often their tables, so each seed is one cluster."""
    by_seed = np.zeros(max(map(len, cells)))
    for each in cells:
        by_seed[: len(each)] += np.subtract(each, np.mean(each)) / np.sqrt(len(each) * max(len(each) - 1, 1))
    means = np.array([np.mean(each) for each in cells])
    return Summary(means.mean(), float(np.linalg.norm(by_seed)) / len(cells), means.std())


def _pooled_row(measure: str, done: Mapping[str, Sequence[Measures]]) -> list[str]:
    own = [
        cell for cell in calibration.CELLS if cell.name in done and not cell.invalid and cell.rates.get(measure) == 0.1
    ]
    if not own:
        return []
    rate = pooled([[each[measure] for each in done[cell.name] if measure in each] for cell in own])
    above = sum(measure in cell.misses(summarise(done[cell.name])) for cell in own)
    return [_POOLED[measure], str(len(own)), figure(rate), str(above)]


def page(results: Path, commit: str) -> str:
    """A cell that the present code has not run has no row."""
    done = reported_repeats(results / "calibration.jsonl", present_digest())
    summaries = [(cell, summarise(done[cell.name])) for cell in calibration.CELLS if cell.name in done]
    rates = [row for measure in _POOLED if (row := _pooled_row(measure, done))]
    head = _HEAD.format(
        commit=commit,
        cells=len(summaries),
        repeats=sum(map(len, done.values())),
        failed=sum(not cell.passes(each) for cell, each in summaries),
        rates=markdown(["rate", "cells", "mean", "cells above their level"], rates),
    )
    return "\n".join([head, *(line for table in TABLES for line in table.lines(calibration.CELLS, done))])


if __name__ == "__main__":
    Path("docs/measured.md").write_text(page(Path("study-results"), present_commit()), encoding="utf-8")
