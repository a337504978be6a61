"""The plots, by kind. Each is planned first, so that a refusal leaves no empty figure behind."""

import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from paribus._errors import InputError, check_choice
from paribus._output.plots import diagnostics, effects, manhattan, pairs, ranking, tree
from paribus._output.plots.marks import WIDTH, Plot
from paribus._results.base import Result
from paribus._types import Name

_KINDS: dict[str, Callable[..., Plot]] = {
    "ranking": ranking.ranking,
    "share": ranking.share,
    "effects": effects.forest,
    "effect": effects.shape,
    "pair": pairs.pair,
    "manhattan": manhattan.manhattan,
    "tree": tree.tree,
    "null": diagnostics.null,
    "differences": diagnostics.differences,
    "losses": diagnostics.losses,
}
# Text stays text, so the browser finds a font for any script; a fixed salt makes the page reproducible.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "paribus"}
_SMALL_FIGURE, _NARROW_WIDTH = (3.9, 2.7), 5.2  # inches; at the second, labels can still be read on a phone


class Drawn(NamedTuple):
    caption: str
    svg: bytes
    narrow_svg: bytes | None = None


def plot(result: Result, kind: str, ax: Axes | None, name: Name | None, row: int | None) -> Axes:
    check_choice("kind", kind, _KINDS)
    choices: dict[str, Any] = {key: value for key, value in (("name", name), ("row", row)) if value is not None}
    for key, homes in (("name", ("effect", "pair", "differences")), ("row", ("losses",))):
        if key in choices and kind not in homes:
            raise InputError(f"{key} goes with kind={' or '.join(map(repr, homes))} only.")
    planned = _KINDS[kind](result, **choices)
    if ax is None:
        from matplotlib import pyplot  # so that notebooks and pyplot.show() display it

        ax = pyplot.figure(figsize=(WIDTH, planned.height), layout="constrained").add_subplot()
    planned.draw_on(ax)
    return ax


def report_figure(result: Result, kind: str, **choices: Any) -> Drawn | None:
    """None if the result has no data for it. Shapes are small, to stand side by side."""
    try:
        planned = _KINDS[kind](result, **choices)
    except InputError:
        return None
    sizes = (
        [_SMALL_FIGURE] if kind in ("effect", "pair") else [(width, planned.height) for width in (WIDTH, _NARROW_WIDTH)]
    )
    return Drawn(planned.caption, *(_svg(planned, size) for size in sizes[: 1 + (planned.rows is not None)]))


def _svg(planned: Plot, size: tuple[float, float]) -> bytes:
    svg = io.BytesIO()
    with matplotlib.style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from|Matplotlib currently does not support|constrained_layout"
        )
        figure = Figure(figsize=size, layout="constrained")
        planned.draw_on(figure.add_subplot())
        figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
    return svg.getvalue()
