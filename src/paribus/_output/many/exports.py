"""The selections of many outcomes as data for other programs."""

from typing import Any

from paribus._output.exports import FORMAT_VERSION, csv_text, finite, json_text
from paribus._output.saved import rule_fields
from paribus._results.many import SelectionsData


def as_json(results: SelectionsData[Any]) -> str:
    document = {
        "format_version": FORMAT_VERSION,
        "sets": [_finite({"outcome": name, **each._asdict()}) for name, each in results._reported()],
        "selected": results.selected,
        "error_rate": rule_fields(results._rule),
        "guarantee": results.guarantee,
        "failed": results.failed,
        "outcomes": [
            {"name": name, "score": finite(each.score), "seed": each.seed, "settings": _finite(each.settings)}
            for name, each in results.items()
        ],
        "versions": dict(next(iter(results.values()))._run.versions),
        "notes": results.notes,
        "variables": _rows(results),
    }
    return json_text(document)


def as_csv(results: SelectionsData[Any]) -> str:
    return csv_text(_rows(results))


def _rows(results: SelectionsData[Any]) -> list[dict[str, Any]]:
    columns = {key: list(map(finite, values.tolist())) for key, values in results._columns().items()}
    for key in columns.keys() & {"set", "position"}:
        columns[key] = [each if each is None else round(each) for each in columns[key]]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _finite(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: finite(value) for key, value in fields.items()}
