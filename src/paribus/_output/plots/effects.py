"""The effects: a forest plot of their sizes, and each one's shape."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from scipy.special import stdtrit

from paribus._errors import InputError
from paribus._inference.accounts import Shape, Slope
from paribus._numbers import is_calendar
from paribus._output import findings, sentences
from paribus._output.explanation import position_of
from paribus._output.plots.marks import BLUE, INK, VERBATIM, Plot, label_rows, split_by_selection
from paribus._output.text import printable, shortened
from paribus._results.base import Result
from paribus._results.effects import EffectTable
from paribus._results.selection import SelectionData
from paribus._types import Name

_FEWEST_VARIABLES, _MOST_ROWS, _MOST_CONTRASTS = 10, 40, 6  # what a page holds
_WIDEST_RATIO = 100.0  # an interval past it says "unknown", and must not squeeze the others


class _Band(NamedTuple):
    subject: str
    places: np.ndarray
    values: np.ndarray
    """The estimates, the low limits and the high ones, on the scale of the link."""


def forest(result: Result) -> Plot:
    table, marked = _table(result), findings.chosen(result)
    order = [k for k in findings.ranking(result).tolist() if table.slopes.get(k)]
    shown = order[: max(_FEWEST_VARIABLES, int(marked[order].sum()))]
    slopes = [each for k in shown for each in table.clearest(k, _MOST_CONTRASTS)][:_MOST_ROWS]
    if not slopes:
        raise InputError("No variable of this result has a slope; groups have none.")
    centre, low, high = np.array([table.interval(each, each.step) for each in slopes]).T
    is_marked, is_ratio = marked[[each.variable for each in slopes]], table.effects.is_ratio

    def draw(ax: Axes) -> None:
        ax.axvline(float(is_ratio), color=INK, linewidth=0.6)
        sides = list(split_by_selection(is_marked, isinstance(result, SelectionData)))
        for side, colour, label in sides:
            ax.plot(centre[side], np.flatnonzero(side), "o", color=colour, markersize=5, label=label)
        fit_axis(ax, "x", is_ratio, low, high)
        for side, colour, _ in sides:
            draw_intervals(ax, "x", np.flatnonzero(side), low[side], high[side], is_ratio, color=colour)
        label_rows(ax, [_row_label(result, table, each) for each in slopes], is_marked)
        ax.set_xlabel(f"{table.effects.scale}, with 95% interval", **VERBATIM)

    count = len({each.variable for each in slopes})
    title = "Effects" + f" of the {count} strongest of {len(order):,} variables" * (count < len(order))
    caption = f"{sentences.scale_sentence(result)} A step is a round number near the interquartile range."
    caption += " A curved effect shows its average slope"
    if any(each.variable in table.withheld for each in slopes):
        caption += ", or where that could be none, the contrast between its extremes"
    return Plot(title, caption + ".", draw, len(slopes), legend_below=True)


def shape(result: Result, name: Name | None = None) -> Plot:
    table = _table(result)
    k = int(findings.ranking(result)[0]) if name is None else position_of(result, name)
    label, effects = findings.in_words(result, k, 40), table.effects
    slopes = [each for each in effects.slopes if each.variable == k]
    shapes = [_band(each, effects.freedom) for each in effects.shapes if each.variable == k]
    if not slopes and not shapes:
        reason = findings.blank(result, k) or "it is a group, was not tested or is fixed by others"
        raise InputError(f"{label!r} has no effect to draw, as {reason}.")
    caption = "With the other columns held equal, and a 95% band."
    levels = list(dict.fromkeys(name for each in slopes if each.level for name in (slopes[0].reference, each.level)))
    if levels:
        shapes, caption = _by_level(slopes, levels), f"Against {printable(levels[0])}, with 95% intervals."
    elif not shapes:
        if np.isnan([each.value for each in slopes]).all():
            raise InputError(f"{label!r} has no effect to draw, as its slope has no finite estimate.")
        shapes = [_line(each, table.accounts[k].span) for each in slopes if not np.isnan(each.value)]
        caption += " Only a line was kept" + " for so weak a variable" * (k not in table.withheld) + "."
    caption += "".join(
        f" It acts mainly with {findings.column(each)}, here at its mean." for each in table.accounts[k].partner
    )
    origin = 0.0 if levels else effects.origin

    def draw(ax: Axes) -> None:
        ax.axhline(float(table.on_scale(np.array(origin))), color=INK, linewidth=0.6)
        ends = [table.on_scale(origin + each.values) for each in shapes]
        fit_axis(ax, "y", effects.is_ratio, *np.hstack(ends)[1:])
        for number, (each, bands) in enumerate(zip(shapes, ends, strict=True)):
            style: dict[str, Any] = {"color": BLUE if len(shapes) == 1 else f"C{number}"}
            places = each.places + bool(levels) * 0.4 * ((number + 0.5) / len(shapes) - 0.5)
            places = (places * 86400).astype("datetime64[s]") if _is_calendar(table, k) else places
            if levels:
                draw_intervals(ax, "y", places, bands[1], bands[2], effects.is_ratio, **style)
            else:
                ax.fill_between(places, *bands[1:], alpha=0.18, linewidth=0, **style)
            subject = shortened(each.subject, 40).replace("$", r"\$") if len(shapes) > 1 else None
            ax.plot(places, bands[0], "o" if levels else "o-", markersize=4, label=subject, **style)
        if levels:
            slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if len(levels) > 4 else {}
            ax.set_xticks(range(len(levels)), [shortened(each, 16) for each in levels], **slant, **VERBATIM)
            ax.set_xlim(-0.5, len(levels) - 0.5)
        ax.set_xlabel(label, **VERBATIM)
        is_level = not effects.is_ratio and not levels
        against = "" if levels else ", against the average"
        ax.set_ylabel(shortened(sentences.measure(result), 36) if is_level else effects.scale + against, **VERBATIM)

    return Plot(label, caption, draw)


def _table(result: Result) -> EffectTable:
    if result._effects is None:
        raise InputError(sentences.lacks(result))
    return result._effects


def _is_calendar(table: EffectTable, k: int) -> bool:
    account = table.accounts[k]
    return account.is_date and bool(account.span) and is_calendar(account.span[0])


def _row_label(result: Result, table: EffectTable, slope: Slope) -> str:
    k, parts = (
        slope.variable,
        [
            findings.in_words(result, slope.variable, 28),
            table.per(slope._replace(level=shortened(slope.level, 16), reference=shortened(slope.reference, 16))),
        ],
    )
    parts += [shortened(slope.subject, 28)] * (len({each.subject for each in table.slopes[k]}) > 1)
    return ", ".join(parts) + " (curved)" * bool(findings.chosen(result)[k] and table.accounts[k].direction == "curved")


def _band(shape: Shape, freedom: float) -> _Band:
    sides = np.outer([0, -1, 1], shape.errors) * stdtrit(freedom, 0.975)
    return _Band(shape.subject, np.array(shape.places), np.array(shape.values) + sides)


def _by_level(slopes: list[Slope], levels: list[str]) -> list[_Band]:
    bands = []
    for subject in dict.fromkeys(each.subject for each in slopes):
        own = [each for each in slopes if each.subject == subject]
        values = [np.zeros(3), *(np.array([s.value, s.low, s.high]) * s.step for s in own)]
        bands.append(_Band(subject, np.array([0, *(levels.index(s.level) for s in own)]), np.array(values).T))
    return bands


def _line(slope: Slope, span: tuple[float, ...]) -> _Band:
    offsets = np.array([-0.5, 0, 0.5]) * (span[1] - span[0])
    limits = np.sort(np.outer([slope.low, slope.high], offsets), axis=0)
    return _Band(slope.subject, np.mean(span) + offsets, np.vstack([slope.value * offsets, limits]))


def draw_intervals(
    ax: Axes, which: str, places: np.ndarray, low: np.ndarray, high: np.ndarray, is_ratio: bool, **style: Any
) -> None:
    """One without a limit runs to the edge, and ends in an arrow."""
    is_open = low == (0 if is_ratio else -np.inf), high == np.inf
    edges, arrows = getattr(ax, f"get_{which}lim")(), "<>" if which == "x" else "v^"
    low, high = np.where(is_open[0], edges[0], low), np.where(is_open[1], edges[1], high)
    (ax.hlines if which == "x" else ax.vlines)(places, low, high, linewidth=1.6, **style)
    for each, edge, arrow in zip(is_open, edges, arrows, strict=True):
        if each.any():
            points = np.full(each.sum(), edge), places[each]
            ax.plot(*(points if which == "x" else points[::-1]), arrow, markersize=5, clip_on=False, **style)


def fit_axis(ax: Axes, which: str, is_ratio: bool, low: np.ndarray, high: np.ndarray) -> None:
    """To the finite limits, with room for an interval that has only one."""
    ends = np.append(low, high)
    is_finite = np.isfinite(ends) & ((ends > 0) | (not is_ratio))
    if is_ratio:
        _ratio_axis(ax, which, ends[is_finite], 1.0 if is_finite.all() else 2.0)
    elif not is_finite.all():
        least, most = ends[is_finite].min(initial=0), ends[is_finite].max(initial=0)
        margin = 0.2 * (most - least) or 1.0
        ax.set(**{f"{which}lim": (least - margin, most + margin)})


def _ratio_axis(ax: Axes, which: str, ends: np.ndarray, room: float) -> None:
    least, most = np.clip([ends.min(initial=1), ends.max(initial=1)], 1 / _WIDEST_RATIO, _WIDEST_RATIO)
    least, most = least / room, most * room
    margin = (most / least) ** 0.05 + 1e-6
    ax.set(**{f"{which}scale": "log", f"{which}lim": (least / margin, most * margin)})
    axis = getattr(ax, f"{which}axis")
    axis.set_major_locator(
        MaxNLocator(6) if most / least < 5 else LogLocator(subs=(1, 2, 5) if most / least < 300 else (1,))
    )
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
