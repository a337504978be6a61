"""The pairs and the bounds in a saved file."""

from collections.abc import Collection
from typing import Any

from paribus._inference.bounds import Bounds
from paribus._inference.pairs import Contrast, Pair, Pairs, Sides
from paribus._output.saved_fields import Fields, require
from paribus._types import Name

_NAME, _TEXT = (str, int), (str,)
_WORDS = {"name": _NAME, "level": _TEXT, "reference": _TEXT, "given": _NAME, "at": _TEXT, "subject": _TEXT}
_NUMBERS = ("value", "low", "high")
_BOUNDS = ("root", "offset", "error", "growth", "degrees_of_freedom")
"""The keys, in the order of each record's fields."""


def pair_fields(pairs: Pairs) -> dict[str, Any]:
    found = [
        {
            "pvalue": each.pvalue,
            "weight": each.weight,
            "sides": [{"one": one, "other": other, "pvalue": pvalue} for one, other, pvalue in each.sides],
            "contrasts": list(map(_contrast_fields, each.contrasts)),
        }
        for each in pairs.found
    ]
    return {"found": found, "count": pairs.possible, "by_subgroup": list(map(_contrast_fields, pairs.by_subgroup))}


def bound_fields(bounds: Bounds) -> dict[str, Any]:
    return dict(zip(_BOUNDS, bounds, strict=True))


def read_pairs(fields: Fields, names: Collection[Name]) -> Pairs:
    found = tuple(_read_pair(Fields(each), names) for each in fields.many("found", dict))
    return Pairs(found, fields.one("count", int), _read_contrasts(fields, "by_subgroup"))


def read_bounds(fields: Fields, count: int) -> Bounds:
    arrays = [fields.array(key, count) for key in _BOUNDS]
    require("bounds", not any((each < 0).any() for each in arrays))
    return Bounds(*arrays)


def _contrast_fields(contrast: Contrast) -> dict[str, Any]:
    return dict(zip((*_WORDS, *_NUMBERS), contrast, strict=True))


def _read_pair(fields: Fields, names: Collection[Name]) -> Pair:
    sides = tuple(
        Sides(each.many("one", *_NAME), each.many("other", *_NAME), each.number("pvalue"))
        for each in map(Fields, fields.many("sides", dict))
    )
    require("sides", all(side and side[0] in names for each in sides for side in (each.one, each.other)))
    pvalue, weight = fields.number("pvalue"), fields.number("weight")
    require("pvalue", all(0 <= each <= 1 for each in (pvalue, *(each.pvalue for each in sides))))
    require("weight", weight > 0)
    return Pair(pvalue, weight, sides, _read_contrasts(fields, "contrasts"))


def _read_contrasts(fields: Fields, key: str) -> tuple[Contrast, ...]:
    return tuple(
        Contrast._make([*(each.one(word, *kinds) for word, kinds in _WORDS.items()), *map(each.number, _NUMBERS)])
        for each in map(Fields, fields.many(key, dict))
    )
