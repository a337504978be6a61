"""What a file of samples adds to a public function: AnnData as X, and the positions and notes in the result."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from paribus._data.files.samples import as_table
from paribus._data.positions import marked_notes, marked_positions
from paribus._results.positions import located

Procedure = TypeVar("Procedure", bound=Callable[..., Any])


def takes_samples(procedure: Procedure) -> Procedure:
    @wraps(procedure)
    def on_samples(X: Any, *arguments: Any, **keywords: Any) -> Any:
        result = procedure(table := as_table(X), *arguments, **keywords)
        return located(result, marked_positions(table), marked_notes(table))

    return cast(Procedure, on_samples)
