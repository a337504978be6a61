"""Writing docs/ablation.md and docs/ablation.csv from the repeats that the ablation study has saved."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from studies.ablation_cells import POWERS, RATES
from studies.cells import Measures, Summary, summarise
from studies.digest import present_digest
from studies.page import figure, present_commit, reported_repeats
from studies.parts import PARTS

Repeats = Mapping[str, Sequence[Measures]]
"""By cell."""

_HEAD = """# What each tuned part is worth

These parts of `select` are choices and not derivations. `make ablation` runs the study's designs with and without
each, on the same tables, and writes this page. The figures are of commit {commit}.

Each figure is the **change when the part is taken out**, ± one Monte Carlo standard error; an empty cell means that
no table changed. *Error* is the false discovery rate of the variables, the sets or the pairs, whichever rises most.
*Power* is the share of true variables that is selected or covered by sets, whichever changes most. Picking one of
several overstates a change a little. *Its own* designs are those that prompted the part. *Others* are the rest of the
study, and *ordinary* are outcomes planted on [48 real tables](credits.md). An average over many designs can hide a
large change in one, so [ablation.csv](ablation.csv) has every part on every design, except where nothing changed.

| part | which | its own: tables | error | power | others: tables | error | power | ordinary: tables | error | power |
|---|---|---|---|---|---|---|---|---|---|---|
"""


def page(done: Repeats, commit: str) -> str:
    pooled: dict[tuple[str, ...], list[Measures]] = defaultdict(list)
    for name, repeats in done.items():
        pooled[tuple(name.split("/")[:2])] += repeats
    rows = (
        [
            f"`{name}`",
            part.does,
            *(text for kind in ("own", "other", "ordinary") for text in _cells(pooled[name, kind])),
        ]
        for name, part in PARTS.items()
    )
    return _HEAD.format(commit=commit) + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _cells(repeats: Sequence[Measures]) -> list[str]:
    changes = _changes(repeats)
    error = max((each for key, each in changes.items() if key in RATES), key=lambda each: each.mean, default=None)
    power = max((each for key, each in changes.items() if key in POWERS), key=lambda each: abs(each.mean), default=None)
    return [str(len(repeats)), *(figure(each) if each else "" for each in (error, power))]


def _changes(repeats: Sequence[Measures]) -> dict[str, Summary]:
    changed = {key for each in repeats for key in (*RATES, *POWERS) if each.get(key)}
    return {key: each for key, each in summarise(repeats).items() if key in changed}


def every_cell(done: Repeats) -> pd.DataFrame:
    rows = [
        (*name.split("/", 2), len(repeats), key, each.mean, each.error)
        for name, repeats in sorted(done.items())
        for key, each in _changes(repeats).items()
    ]
    return pd.DataFrame(rows, columns=["part", "kind", "design", "tables", "measure", "change", "error"]).round(3)


if __name__ == "__main__":
    reported = reported_repeats(Path("study-results/ablation.jsonl"), present_digest())
    Path("docs/ablation.md").write_text(page(reported, present_commit()), encoding="utf-8")
    every_cell(reported).to_csv("docs/ablation.csv", index=False)
