"""The kinds of outcome. A family owns all that depends on the kind."""

from pkgutil import iter_modules, resolve_name
from typing import Any

_BUILT_IN = {
    "matched": "matched:Matched",
    "survival": "survival:Survival",
    "counts": "counts:Counts",
    "ordinal": "grades:Grades",
    "classification": "classes:Classes",
    "regression": "quantity:Quantity",
}


def families() -> dict[str, str]:
    """By task. With `task="auto"` the first to claim the outcome gets it. Named, so that `--help` loads none of them.

    A file task_shares.py here, with the class Shares, adds the task "shares".
    """
    added = [each.name.removeprefix("task_") for each in iter_modules(__path__) if each.name.startswith("task_")]
    return {task: f"task_{task}:{task.title()}" for task in added} | _BUILT_IN


def tasks() -> tuple[str, ...]:
    return ("auto", *reversed(families()))


def family_of(task: str) -> Any:
    return resolve_name(f"{__name__}.{families()[task]}")
