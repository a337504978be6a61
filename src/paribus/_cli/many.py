"""A run on several targets, which takes up where an interrupted one stopped."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from tqdm import tqdm

from paribus._cli.unfinished import Unfinished
from paribus._each import Outcome, selections
from paribus._errors import InputError
from paribus._output.results import Selection
from paribus._output.text import printable
from paribus._progress import step
from paribus._types import Name


def resumed(
    X: Any, outcomes: Sequence[Outcome], shared: Mapping[str, Any], unfinished: Unfinished
) -> dict[Name, Selection | InputError]:
    found: dict[Name, Any] = {each.name: kept for each in outcomes if (kept := unfinished.finished(each.name))}
    if found:
        _say(f"Resuming: {len(found):,} of {len(outcomes):,} outcomes were found in {str(unfinished.folder)!r}.")
    can_keep = True
    with step("Outcomes done", len(outcomes), stays=True) as counter:
        counter.done = len(found)
        for name, result in selections(X, [each for each in outcomes if each.name not in found], shared):
            found[name], counter.done = result, counter.done + 1
            if isinstance(result, InputError):
                continue
            try:
                if can_keep:
                    unfinished.keep(name, result)
            except InputError as error:
                can_keep = False
                _say(f"Note: {error} The run goes on, but cannot be resumed from here.")
            if not sys.stderr.isatty():  # a job's log has no status line
                _say(f"Finished {name!r}, {counter.done:,} of {len(outcomes):,}.")
    return {each.name: found[each.name] for each in outcomes}


def _say(sentence: str) -> None:
    tqdm.write(printable(sentence), sys.stderr)  # above the status line
