"""A selection as data for other programs."""

import csv
import io
import json
import math
from typing import Any

from paribus._inference.rule import DEFAULT_MARGIN
from paribus._output import findings, verdicts
from paribus._output.saved import rule_fields
from paribus._output.text import printable
from paribus._results.pairs import PairEffect, ReportedPair
from paribus._results.selection import SelectionData
from paribus._types import Name

FORMAT_VERSION = 1

_LAST = ("qvalue", "direction", "effect", "effect_low", "effect_high")  # a program may count the columns before them
_USERS_TEXT = ("outcome", "name", "chromosome", "allele")


def as_json(selection: SelectionData, margin: float = DEFAULT_MARGIN) -> str:
    effects = [] if (table := selection._effects) is None else table.reported(selection._run.names)
    document = {
        "format_version": FORMAT_VERSION,
        "sets": [{key: finite(value) for key, value in each._asdict().items()} for each in selection._reported()],
        "selected": selection.selected,
        "error_rate": rule_fields(selection._rule),
        "guarantee": selection.guarantee,
        "missingness": [{"name": name, "pvalue": pvalue} for name, pvalue in selection.missingness.items()],
        "treatment": [
            {key: finite(value) for key, value in each._asdict().items()} for each in selection._run.contrasts
        ],
        "effects": [{key: finite(value) for key, value in each._asdict().items()} for each in effects],
        "interactions": [
            {"one": each.one, "other": each.other, "pvalue": finite(each.pvalue), "effects": _of_pair(selection, each)}
            for each in selection._pairs
        ],
        "ruled_out": {"margin": margin, "names": selection.ruled_out(margin), "covers": verdicts.FORMS},
        "score": finite(selection.score),
        "diagnostics": {name: finite(pvalue) for name, pvalue in findings.checks(selection).items()},
        "seed": selection.seed,
        "settings": {key: finite(value) for key, value in selection.settings.items()},
        "versions": dict(selection._run.versions),
        "notes": selection.notes,
        "variables": [
            row | {"members": members}
            for row, members in zip(_rows(selection, margin), selection._run.members, strict=True)
        ],
    }
    return json_text(document)


def json_text(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def as_csv(selection: SelectionData, margin: float = DEFAULT_MARGIN) -> str:
    return csv_text(_rows(selection, margin))


def csv_text(rows: list[dict[str, Any]]) -> str:
    text, names = io.StringIO(), [key for key in _USERS_TEXT if key in rows[0]]
    writer = csv.DictWriter(text, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(row | {key: _inert(row[key]) for key in names} for row in rows)
    return text.getvalue()


def _rows(selection: SelectionData, margin: float) -> list[dict[str, Any]]:
    arrays = selection._columns() | {"tested": selection._run.tested}
    columns: dict[str, Any] = {"name": selection.names} | {
        key: map(finite, values.tolist()) for key, values in arrays.items()
    }
    if findings.has_sets(selection):
        number = {name: k for k, members in enumerate(selection.sets, 1) for name in members}
        columns["set"] = [number.get(name) for name in selection.names]
    columns |= {key: columns.pop(key) for key in _LAST}
    columns |= {key: map(finite, each.tolist()) for key, each in selection._context().items() if key not in columns}
    if verdicts.has_bounds(selection):
        found = selection._verdicts(margin)
        columns |= {"verdict": found.verdict, "would_help": found.would_help}
    columns |= selection._positions()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _of_pair(selection: SelectionData, pair: ReportedPair) -> list[dict[str, Any]]:
    own = (each._asdict() for each in selection._pair_effects() if each[:2] == pair.sides)
    return [{key: finite(each[key]) for key in PairEffect._fields[3:]} for each in own]


def finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _inert(name: Name | None) -> Name | None:
    """A spreadsheet takes a cell with one of these signs for a formula, unless an apostrophe comes first."""
    if not isinstance(name, str):
        return name
    text = printable(name)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
