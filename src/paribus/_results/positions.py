"""Giving a finished result the positions of its variables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from paribus._data.positions import Position, Positions
from paribus._results.base import Result, Run
from paribus._results.selection import SelectionData

AnyResult = TypeVar("AnyResult", bound=Result)


def located(result: AnyResult, positions: Positions, notes: Sequence[str] = ()) -> AnyResult:
    """`notes` say how the table was read."""
    if not positions and not notes:
        return result
    run = result._run
    found = tuple(_position(run, k, positions) for k in range(len(run.names)))
    run = replace(run, positions=found if any(found) else run.positions, notes=(*dict.fromkeys([*run.notes, *notes]),))
    evidence: Any = result._evidence if isinstance(result, SelectionData) else None
    return replace(result, _run=run, **({"_evidence": located(evidence, positions, notes)} if evidence else {}))


def _position(run: Run, k: int, positions: Positions) -> Position | None:
    """A group stands at its first member that has one, and counts no allele."""
    if run.names[k] in run.members[k] and run.names[k] in positions:
        return positions[run.names[k]]
    return next((positions[name]._replace(allele="") for name in run.members[k] if name in positions), None)
