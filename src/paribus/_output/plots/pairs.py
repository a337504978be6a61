"""A pair: the effect of the one at some values of the other."""

import numpy as np
from matplotlib.axes import Axes

from paribus._errors import InputError
from paribus._output import findings, pairs
from paribus._output.explanation import position_of
from paribus._output.plots.effects import draw_intervals, fit_axis
from paribus._output.plots.marks import BLUE, INK, VERBATIM, Plot
from paribus._output.text import shortened
from paribus._results.base import Result
from paribus._results.pairs import ReportedPair
from paribus._types import Name


def pair(result: Result, name: Name | None = None, found: ReportedPair | None = None) -> Plot:
    """Of the pair `found`; or else of the best one, or the best that holds this `name`."""
    name = None if name is None else result._run.names[position_of(result, name)]
    holding = (each for each in pairs.leading(result) if name is None or name in (*each.one, *each.other))
    if (found := found or next(holding, None)) is None or not (contrasts := found.effects_of(name)):
        who = "This result has" if name is None else f"{findings.column(name)!r} is in"
        raise InputError(f"{who} no pair whose effects could be drawn.")
    table, first = result._effects, contrasts[0]
    assert table is not None
    places, is_ratio = list(dict.fromkeys(each.at for each in contrasts)), table.effects.is_ratio
    lines = np.array([pairs.compared(table, each) for each in contrasts])
    numbers, names = table.on_scale(np.array([each[-3:] for each in contrasts])).T, list(dict.fromkeys(lines.tolist()))

    def draw(ax: Axes) -> None:
        ax.axhline(float(is_ratio), color=INK, linewidth=0.6)
        fit_axis(ax, "y", is_ratio, numbers[1], numbers[2])
        for k, line in enumerate(names):
            (centre, low, high), colour = numbers[:, lines == line], f"C{k}" if names[1:] else BLUE
            where = np.array([places.index(each.at) for each in contrasts])[lines == line] + 0.4 * (
                (k + 0.5) / len(names) - 0.5
            )
            draw_intervals(ax, "y", where, low, high, is_ratio, color=colour)
            # A legend leaves out a label that starts with an underscore.
            ax.plot(where, centre, "o", markersize=5, color=colour, label=" " + line.replace("$", r"\$"))
        ax.set_xticks(range(len(places)), [shortened(each, 16) for each in places], **VERBATIM)
        ax.set_xlim(-0.5, len(places) - 0.5)
        ax.set_xlabel(shortened(findings.column(first.given), 40), **VERBATIM)
        ax.set_ylabel(f"{table.effects.scale} for {shortened(findings.column(first.name), 20)}", **VERBATIM)

    caption = f"The effect of {findings.column(first.name)} by {findings.column(first.given)}, with 95% intervals."
    return Plot(shortened(pairs.label(found), 44), caption, draw)
