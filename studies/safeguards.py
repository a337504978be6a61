"""Parts of `select` that an invalid variant does without. Several catch the same fault, so it may need to lack more."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

from studies.cells import Measures

SPLINES: dict[str, Any] = {"_regression.smooths._candidates": lambda *_: []}
BACKGROUND: dict[str, Any] = {"_methods.few_effects.can_have_background": lambda _: False}
NEIGHBOURS: dict[str, Any] = {"_methods.followers.Followers.check": lambda *_: None}


def without(safeguards: Mapping[str, Any], run: Callable[[int], Measures], seed: int) -> Measures:
    with ExitStack() as patches:
        for target, replacement in safeguards.items():
            patches.enter_context(patch(f"paribus.{target}", replacement))
        return run(seed)
