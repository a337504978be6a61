"""The peers' half of the comparison. It is slow, so its repeats stand for as long as the peers and the tables do."""

import contextlib
import io
import warnings
from functools import partial
from shutil import which

import numpy as np

from studies import outcome_designs
from studies.cells import Cell, Measures, discoveries, set_discoveries
from studies.compared_tables import ORDINARY, PLANTED, REPEATS, SIMULATED, Table, repeats_of
from studies.digest import peers_digest
from studies.peers import PEERS, Peer, knockpy_at
from studies.r_peers import classical_selection, credible_sets, regression_selection
from studies.real_tables import RESISTANCE_FDR, has_data, resistance
from studies.runner import study_command

CLASSICAL = {
    "cox": (outcome_designs.survival, outcome_designs.dropout),
    "poisson": (outcome_designs.rates,),
    "odds": (outcome_designs.grades,),
    "interactions": (outcome_designs.modifiers, outcome_designs.confounded_modifiers),
    "forest": (outcome_designs.modifiers, outcome_designs.confounded_modifiers),
}
_TOO_WIDE = "planted/proteins", "planted/genes"  # more columns than rows


def _in_python(peer: Peer, table: Table, seed: int) -> Measures:
    data = table(seed)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        return discoveries([{j} for j in np.flatnonzero(peer(data, seed)).tolist()], data.support)


def _regression(table: Table, seed: int) -> Measures:
    data = table(seed)
    return discoveries(regression_selection(data), data.support)


def _fine_mapping(table: Table, seed: int) -> Measures:
    data = table(seed)
    return set_discoveries(credible_sets(data), data.support)


def _classical(peer: str, design: outcome_designs.Design, seed: int) -> Measures:
    data = design(np.random.default_rng(seed))
    return discoveries(classical_selection(peer, data), data.support)


CELLS = [
    Cell(f"{name}/{method}", partial(_in_python, peer, table), repeats=REPEATS)
    for name, table in SIMULATED.items()
    for method, peer in PEERS.items()
]
if has_data():
    CELLS += [
        Cell(
            "resistance/knockpy", partial(_in_python, partial(knockpy_at, RESISTANCE_FDR), resistance), repeats=REPEATS
        )
    ]
if which("Rscript"):
    CELLS += [
        Cell(f"{name}/{method}", partial(run, table), repeats=repeats_of(name))
        for name, table in (SIMULATED | PLANTED | ORDINARY).items()
        for method, run in (("regression", _regression), ("susieR", _fine_mapping))
        if method != "regression" or name not in _TOO_WIDE
    ]
    CELLS += [
        Cell(
            f"outcomes/{design.__name__.replace('_', '-')}/{peer}",
            partial(_classical, peer, design),
            repeats=REPEATS if peer == "forest" else 4 * REPEATS,
        )
        for peer, designs in CLASSICAL.items()
        for design in designs
    ]

if __name__ == "__main__":
    study_command("peers", CELLS, peers_digest)()
