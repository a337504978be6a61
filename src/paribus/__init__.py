"""Which variables matter for an outcome, all else being equal, with error rates that hold."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from paribus import datasets
    from paribus._api import importance, knockoffs, select
    from paribus._data.files.samples import read_samples
    from paribus._each import select_each
    from paribus._errors import InputError
    from paribus._methods.knockoffs.generators.gaussian import GaussianKnockoffs
    from paribus._output.loading import load
    from paribus._output.many.selections import Selections
    from paribus._output.results import Importance, Knockoffs, Selection
    from paribus._selector import Selector

__version__ = "0.2.0"
__all__ = [
    "GaussianKnockoffs",
    "Importance",
    "InputError",
    "Knockoffs",
    "Selection",
    "Selections",
    "Selector",
    "datasets",
    "importance",
    "knockoffs",
    "load",
    "read_samples",
    "select",
    "select_each",
]

# Loaded on first use, so that `import paribus` does not wait for scikit-learn.
_HOMES = {
    "GaussianKnockoffs": "_methods.knockoffs.generators.gaussian",
    "InputError": "_errors",
    "Selections": "_output.many.selections",
    "Selector": "_selector",
    "load": "_output.loading",
    "read_samples": "_data.files.samples",
    "select_each": "_each",
    **dict.fromkeys(["importance", "knockoffs", "select"], "_api"),
    **dict.fromkeys(["Importance", "Knockoffs", "Selection"], "_output.results"),
}


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("paribus.datasets")
    if name not in _HOMES:
        raise AttributeError(f"module 'paribus' has no attribute {name!r}")
    return getattr(import_module(f"paribus.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
