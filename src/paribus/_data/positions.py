"""Where columns lie along a genome, and how a frame carries that from its file to a result."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from paribus._errors import InputError
from paribus._types import Name

# pandas copies a frame's `attrs` at every step and writes them to Parquet as JSON. One string is quick for both.
_POSITIONS, _NOTES = "paribus_positions", "paribus_notes"
_CHROMOSOME_NAMES, _POSITION_NAMES = ("chromosome", "chrom", "chr"), ("position", "pos", "bp", "start")


class Position(NamedTuple):
    chromosome: str
    position: float
    allele: str = ""
    """The one that is counted."""


Positions = Mapping[Name, Position]


def mark(frame: Any, positions: Positions, notes: Sequence[str] = ()) -> None:
    frame.attrs |= {_POSITIONS: json.dumps(list(positions.items())), _NOTES: list(notes)}


def marked_positions(table: Any) -> Positions:
    pairs = json.loads(getattr(table, "attrs", {}).get(_POSITIONS, "[]"))
    return {name: Position(*each) for name, each in pairs}


def marked_notes(table: Any) -> list[str]:
    return list(getattr(table, "attrs", {}).get(_NOTES, ()))


def listed_positions(table: Any) -> Positions:
    """From a pandas frame with a row for each variable. Empty unless it has a chromosome and a numeric position."""
    columns = {str(name).casefold(): name for name in table.columns}
    chromosomes = [table[columns[name]] for name in _CHROMOSOME_NAMES if name in columns]
    places = [table[columns[name]] for name in _POSITION_NAMES if name in columns]
    if not chromosomes or not places or places[0].dtype.kind not in "iuf":
        return {}
    values = places[0].to_numpy(float, na_value=np.nan)
    is_known = chromosomes[0].notna().to_numpy() & np.isfinite(values)
    rows = zip(table.index[is_known].tolist(), chromosomes[0][is_known], values[is_known].tolist(), strict=True)
    return {name: Position(str(chromosome).removesuffix(".0"), place) for name, chromosome, place in rows}


def given_positions(table: Any) -> Positions:
    if positions := marked_positions(table) or (listed_positions(table) if hasattr(table, "attrs") else {}):
        return positions
    raise InputError(
        "Positions come from a frame of paribus.read_samples, or from a pandas frame that is indexed by the "
        "variables' names and has the columns chromosome and position."
    )
