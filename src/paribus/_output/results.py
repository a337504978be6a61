"""The results as users get them: the data of `_results`, able to show and save themselves.

Matplotlib and Jinja load only when they are needed.
"""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Self

from paribus._data.positions import given_positions, marked_notes
from paribus._errors import InputError, listing
from paribus._inference.rule import DEFAULT_MARGIN, Rule
from paribus._output import explanation, saved
from paribus._output.findings import evidence_of
from paribus._output.terminal import brief
from paribus._output.writing import PathLike, write_whole
from paribus._results.base import Result
from paribus._results.importance import ImportanceData
from paribus._results.knockoffs import KnockoffData
from paribus._results.positions import located
from paribus._results.selection import SelectionData
from paribus._types import Name

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Shown(Result):
    def plot(
        self, kind: str = "ranking", *, ax: "Axes | None" = None, name: Name | None = None, row: int | None = None
    ) -> "Axes":
        """Draw on the matplotlib axis `ax`, or on a new one, and return it.

        Parameters
        ----------
        kind
            "ranking": the sets and the variables with their intervals, or knockoff statistics with the threshold.
            "share": the same as shares of the outcome's variation. "effects": a forest plot of the effects. "effect":
            the outcome against one variable, with the others held equal. "pair": the effect of one variable at some
            values of another with which it acts together. "manhattan": the p-values and the sets along the positions.
            "tree": the groups of `features="auto"`. "null": the histogram of p-values, or of the unselected knockoff
            statistics. "differences": one variable's prediction differences, which should be symmetric. "losses": the
            original against the perturbed loss.
        name
            For "effect" and "pair", the variable; by default the strongest. For "differences" too, where the default
            is the weakest for which predictions were kept.
        row
            For "losses", the position of one row. By default the average over rows.
        """
        from paribus._output import plots

        return plots.plot(self, kind, ax, name, row)

    def with_positions(self, table: Any) -> Self:
        """The same result with the positions of its variables, for `plot("manhattan")`, the report and `to_frame`.

        `table` is a frame from `read_samples`, whose notes come along, or a pandas frame that is indexed by the
        variables' names and has the columns `chromosome` and `position`.
        """
        positions = given_positions(table)
        if not any(name in positions for members in self._run.members for name in members):
            raise InputError(f"The positions are those of {listing(positions, 2)}, and none is a variable here.")
        return located(self, positions, marked_notes(table))

    def to_html(self, path: PathLike | None = None, *, margin: float = DEFAULT_MARGIN) -> str:
        """The report as one self-contained page, which is also written to `path` if one is given.

        An `Importance` or `Knockoffs` is reported at `fdr=0.1`; for another rate, call `select` first.
        `margin` is as in `Selection.ruled_out`.
        """
        from paribus._output import page

        html = page.report(self if isinstance(self, SelectionData) else evidence_of(self)._apply(Rule.of()), margin)
        if path is not None:
            write_whole(path, html)
        return html

    def save(self, path: PathLike) -> None:
        """Write the result as versioned JSON, whole or not at all, for `paribus.load` and `paribus show`."""
        saved.write(saved.result_fields(self), path)

    def __repr__(self) -> str:
        return brief(self)

    def _repr_html_(self) -> str:
        from paribus._output import page

        return page.notebook(self)


@dataclass(frozen=True, eq=False, repr=False)
class Importance(ImportanceData, Shown):
    """Each variable's importance, with its uncertainty."""

    def select(
        self,
        *,
        fdr: float | None = None,
        fwer: float | None = None,
        fdp: float | None = None,
        confidence: float | None = None,
        correction: str = "bh",
    ) -> "Selection":
        """Select variables at one error rate, without recomputing. The default is `fdr=0.1`.

        Parameters
        ----------
        fdr
            The expected share of false discoveries, by Benjamini–Hochberg; with `correction="by"`, by
            Benjamini–Yekutieli, which allows any dependence between the p-values.
        fwer
            The chance of any false discovery, by Holm.
        fdp, confidence
            A share of false discoveries that is not exceeded with this confidence (0.9 by default), by the Simes bound.
        """
        return public(self._apply(Rule.of(fdr, fwer, fdp, confidence, correction)))


@dataclass(frozen=True, eq=False, repr=False)
class Knockoffs(KnockoffData, Shown):
    """How far each variable beats a stand-in that is known not to matter."""

    def select(
        self, *, fdr: float | None = None, fdp: float | None = None, confidence: float | None = None
    ) -> "Selection":
        """Select variables at one error rate, without recomputing. The default is `fdr=0.1`.

        Parameters
        ----------
        fdr
            The expected share of false discoveries: by the knockoff threshold, or for several draws by their
            averaged e-values. Fewer than 1 / `fdr` variables are never selected.
        fdp, confidence
            A share of false discoveries that is not exceeded with this confidence (0.9 by default): by the bound of
            Katsevich and Ramdas, or for several draws by our variant of KOPI.
        """
        return public(self._apply(Rule.of(fdr=fdr, fdp=fdp, confidence=confidence)))


@dataclass(frozen=True, eq=False, repr=False)
class Selection(SelectionData, Shown):
    """The variables and the sets of variables that matter, with the error rate that the list is held to."""

    def select(
        self,
        *,
        fdr: float | None = None,
        fwer: float | None = None,
        fdp: float | None = None,
        confidence: float | None = None,
        correction: str = "bh",
    ) -> "Selection":
        """The same evidence at another error rate, without recomputing. See `Importance.select`."""
        return public(self._evidence._apply(Rule.of(fdr, fwer, fdp, confidence, correction)))

    def explain(self, name: Name, *, margin: float = DEFAULT_MARGIN) -> str:
        """Why a variable was or was not selected, in a few sentences.

        They say whether it is associated on its own, which columns stand in for it, which set or pair holds it, and
        whether it is ruled out at this `margin`.
        """
        return explanation.explain(self, name, margin)


def public(data: Any) -> Any:
    """The same data in its public class."""
    kind = next(each for each in (Importance, Knockoffs, Selection) if isinstance(data, each.__bases__[0]))
    values = (getattr(data, field.name) for field in fields(data))
    return kind(*(public(value) if isinstance(value, Result) else value for value in values))
