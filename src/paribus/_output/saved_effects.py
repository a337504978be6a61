"""The effects in a saved file. Each kind of record is stored field by field, as lists of equal length."""

from collections.abc import Callable
from math import isfinite
from typing import Any

from scipy.special import stdtrit

from paribus._inference.accounts import DIRECTIONS, SMALL_SHARE, Account, Effects, Shape, Slope
from paribus._output.saved_fields import Fields, require


def _one(*types: type) -> Callable[[Fields, str], Any]:
    return lambda fields, key: fields.one(key, *types)


def _numbers(fields: Fields, key: str) -> tuple[float, ...]:
    return tuple(fields.array(key, len(fields.one(key, list))).tolist())


def _names(fields: Fields, key: str) -> tuple[Any, ...]:
    return fields.many(key, str, int)


_NUMBER, _TEXT, _FLAG = Fields.number, _one(str), _one(bool)
_RECORDS: dict[str, tuple[Any, dict[str, Callable[[Fields, str], Any]]]] = {
    "slopes": (
        Slope,
        {"variable": _one(int), "subject": _TEXT, "level": _TEXT, "reference": _TEXT}
        | {"step": _NUMBER, "value": _NUMBER, "error": _NUMBER, "low": _NUMBER, "high": _NUMBER},
    ),
    "shapes": (
        Shape,
        {"variable": _one(int), "subject": _TEXT, "places": _numbers, "values": _numbers, "errors": _numbers},
    ),
    "accounts": (
        Account,
        {"variable": _one(int), "direction": _TEXT, "partner": _names, "changes_shape": _FLAG, "alone_pvalue": _NUMBER}
        | {"alone_direction": _TEXT, "explained": _NUMBER, "stand_ins": _names, "span": _numbers, "is_date": _FLAG}
        | {"blank": _TEXT, "forms": _names, "swing": _numbers, "marginal_pvalue": _NUMBER},
    ),
}
"""The keys, in the order of each record's fields, and how each is read."""


def effect_fields(effects: Effects) -> dict[str, Any]:
    records = {"slopes": effects.slopes, "shapes": effects.shapes, "accounts": effects.accounts}
    return {
        "scale": effects.scale,
        "origin": effects.origin,
        "small": effects.small,
        "small_share": effects.small_share,
        "degrees_of_freedom": effects.freedom,
        "shows_every_slope": effects.shows_every_slope,
        **{
            part: {key: [each[k] for each in records[part]] for k, key in enumerate(keys)}
            for part, (_, keys) in _RECORDS.items()
        },
    }


def read_effects(fields: Fields, count: int, version: int) -> Effects:
    fields = _from_format_2(fields) if version < 3 else fields
    slopes, shapes, accounts = (_read_records(fields.part(part), *_RECORDS[part]) for part in _RECORDS)
    spans = {each.variable: each.span for each in accounts}
    require("accounts", all(0 <= each.variable < count and each.direction in DIRECTIONS for each in accounts))
    require("swing", all(len(each.swing) in (0, 5) and all(map(isfinite, each.swing[:2])) for each in accounts))
    require("slopes", all(each.variable in spans and (each.level or len(spans[each.variable]) == 2) for each in slopes))
    require(
        "shapes",
        all(each.variable in spans and len(each.places) == len(each.values) == len(each.errors) > 0 for each in shapes),
    )
    origin, small, freedom = map(fields.number, ("origin", "small", "degrees_of_freedom"))
    require("small", small > 0)
    require("marginal_pvalue", not any(each.marginal_pvalue < 0 or each.marginal_pvalue > 1 for each in accounts))
    records, more = (slopes, shapes, accounts), (fields.one("shows_every_slope", bool), fields.number("small_share"))
    return Effects(fields.one("scale", str), origin, small, freedom, *records, *more)


def _from_format_2(fields: Fields) -> Fields:
    """Its intervals were symmetric, and it had no blanks, forms, swings or marginal p-values."""
    slopes, accounts = fields.one("slopes", dict), fields.one("accounts", dict)
    count, described = (len(Fields(each).one("variable", list)) for each in (slopes, accounts))
    value, error = (Fields(slopes).array(key, count) for key in ("value", "error"))
    reach = stdtrit(fields.number("degrees_of_freedom"), 0.975) * error
    lacking: dict[str, Any] = {"blank": "", "forms": [], "swing": [], "marginal_pvalue": "nan"}
    return fields.updated(
        slopes=slopes | {"low": (value - reach).tolist(), "high": (value + reach).tolist()},
        accounts=accounts | {key: [each] * described for key, each in lacking.items()},
        small_share=SMALL_SHARE,
        shows_every_slope=True,
    )


def _read_records(fields: Fields, kind: Any, readers: dict[str, Callable[[Fields, str], Any]]) -> tuple[Any, ...]:
    rows = (
        Fields(dict(zip(readers, row, strict=True)))
        for row in zip(*(fields.one(key, list) for key in readers), strict=True)
    )
    return tuple(kind(*(read(row, key) for key, read in readers.items())) for row in rows)
