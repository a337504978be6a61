"""The kinds of outcome. A family owns all that depends on the kind."""

from pkgutil import resolve_name
from typing import Any

FAMILIES = {
    "matched": "matched:Matched",
    "survival": "survival:Survival",
    "counts": "counts:Counts",
    "ordinal": "grades:Grades",
    "classification": "classes:Classes",
    "regression": "quantity:Quantity",
}
"""By task. With `task="auto"` the first to claim the outcome gets it. Named, so that `--help` loads none of them."""


def tasks() -> tuple[str, ...]:
    return ("auto", *reversed(FAMILIES))


def family_of(task: str) -> Any:
    return resolve_name(f"{__name__}.{FAMILIES[task]}")
