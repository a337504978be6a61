"""The selections of many outcomes as users get them."""

from dataclasses import dataclass, replace
from typing import Any, Self

from paribus._errors import InputError
from paribus._inference.rule import Rule
from paribus._output import saved
from paribus._output.many import text
from paribus._output.many.saved import many_fields
from paribus._output.results import Selection, public
from paribus._output.writing import PathLike, write_whole
from paribus._results.many import SelectionsData
from paribus._types import Name


@dataclass(frozen=True, eq=False, repr=False)
class Selections(SelectionsData[Selection]):
    """A mapping from each outcome to its own `Selection`. Its attributes hold the error rate over all outcomes."""

    def select(
        self,
        *,
        fdr: float | None = None,
        fwer: float | None = None,
        fdp: float | None = None,
        confidence: float | None = None,
        correction: str = "bh",
    ) -> Self:
        """The same evidence at another error rate, without recomputing. See `Importance.select`."""
        rule = Rule.of(fdr, fwer, fdp, confidence, correction)
        found: dict[Name, Any] = {name: public(each._evidence._apply(rule)) for name, each in self.items()}
        return self._of(found | {name: InputError(reason) for name, reason in self._failed.items()}, rule)

    def with_positions(self, table: Any) -> Self:
        """The same with the positions of the variables. See `Selection.with_positions`."""
        own = {name: each.with_positions(table) for name, each in self.items()}
        overall = {
            name: replace(own[name], mask=each.mask, _chosen=each._chosen) for name, each in self._overall.items()
        }
        return replace(self, _own=own, _overall=overall)

    def to_html(self, path: PathLike | None = None) -> str:
        """The findings over all outcomes as one self-contained page, which is also written to `path` if given."""
        from paribus._output.many.page import report

        html = report(self)
        if path is not None:
            write_whole(path, html)
        return html

    def save(self, path: PathLike) -> None:
        """Write all outcomes as one versioned JSON file, whole or not at all, for `paribus.load` and `paribus show`."""
        saved.write(many_fields(self), path)

    def __repr__(self) -> str:
        return text.brief(self)
