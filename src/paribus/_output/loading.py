"""From a saved file back to the result that wrote it."""

from typing import Any

from paribus._output import saved
from paribus._output.many.saved import read_many
from paribus._output.many.selections import Selections
from paribus._output.results import Importance, Knockoffs, Selection, public
from paribus._output.saved_fields import Fields
from paribus._output.writing import PathLike


def load(path: PathLike) -> Selection | Selections | Importance | Knockoffs:
    """Read a result that `.save(path)` or the command's `--save` wrote. Nothing in the file is run as code.

    Raises `InputError` if the file is missing, damaged or from a newer version of paribus.
    """
    return saved.read(path, _content)


def _content(document: Fields, version: int) -> Any:
    if document.has("outcomes"):
        return Selections(*read_many(document, version))
    return public(saved.read_result(document, version))
