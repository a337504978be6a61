"""Our half of the comparison, on the tables that `peer_study` gives to the peers."""

from functools import partial
from shutil import which

import numpy as np

import paribus
from studies import effect_designs
from studies.cells import Cell, Measures, judge
from studies.compared_tables import FDR, ORDINARY, PLANTED, REPEATS, SIMULATED, Table, repeats_of
from studies.effect_cells import slopes_on_link
from studies.r_peers import classical_slopes
from studies.runner import study_command

SLOPES = {"number": "lm", "binary": "logit", "survival": "cox", "counts": "poisson", "grades": "odds"}


def _select(table: Table, seed: int) -> Measures:
    data = table(seed)
    return judge(paribus.select(data.X, data.y, fdr=FDR, rng=seed), data)


def _knockoffs(table: Table, seed: int) -> Measures:
    data = table(seed)
    return judge(paribus.knockoffs(data.X, data.y, rng=seed).select(fdr=FDR), data)


def _agreement(outcome: str, peer: str, seed: int) -> Measures:
    """Of our effects with those of the classical fit, on a design where that is right."""
    data = effect_designs.lines(outcome, np.random.default_rng(seed))
    result = paribus.select(data.X, data.y, rng=seed, **data.keywords)
    (ours, low, high), (theirs, error) = slopes_on_link(result), classical_slopes(peer, data)
    distance, width = np.abs(ours - theirs) / error, (high - low) / (2 * 1.96 * error)
    return {"distance": np.nanmean(distance), "within one error": (distance <= 1).mean(), "width": width.mean()}


CELLS = [
    Cell(f"{name}/select", partial(_select, table), repeats=repeats_of(name))
    for name, table in (SIMULATED | PLANTED | ORDINARY).items()
]
CELLS += [Cell(f"{name}/knockoffs", partial(_knockoffs, table), repeats=REPEATS) for name, table in SIMULATED.items()]
if which("Rscript"):
    CELLS += [
        Cell(
            f"effects/{outcome}",
            partial(_agreement, outcome, peer),
            at_most={"distance": 1, "width": 1.3},
            repeats=REPEATS,
        )
        for outcome, peer in SLOPES.items()
    ]

if __name__ == "__main__":
    study_command("comparison", CELLS)()
