"""The tables on which paribus meets its peers, each as a function of the seed."""

from collections.abc import Callable
from functools import partial

from paribus.datasets import Simulation, simulate
from studies import ordinary_tables, real_tables

FDR, REPEATS = 0.1, 50
Table = Callable[[int], Simulation]


def _narrow(design: str, columns: int, seed: int) -> Simulation:
    """Several peers take minutes for a table of full width."""
    return simulate(design, rng=seed, n=500, p=columns)


SIMULATED: dict[str, Table] = {
    f"simulated/{design}": partial(_narrow, design, columns)
    for design, columns in (("null", 30), ("weak", 60), ("even", 30), ("curved", 30))
}
PLANTED: dict[str, Table] = {
    f"planted/{table}": partial(real_tables.planted, table, "linear")
    for table in real_tables.TABLES
    if real_tables.has_data()
}
ORDINARY: dict[str, Table] = {
    f"ordinary/{kind}": partial(ordinary_tables.ordinary, kind)
    for kind in ordinary_tables.KINDS
    if ordinary_tables.has_tables()
}


def repeats_of(table: str) -> int:
    """Each of the ordinary tables comes twice."""
    return 2 * len(ordinary_tables.TABLES) if table in ORDINARY else REPEATS
