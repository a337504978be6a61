"""The sets, the strongest variables by name, and all the others on one line."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from paribus._errors import InputError
from paribus._output import findings, sets
from paribus._output.plots.marks import INK, ORANGE, VERBATIM, Plot, label_rows, labels_of, split_by_selection
from paribus._results.base import Result
from paribus._results.importance import ImportanceData
from paribus._results.selection import SelectionData

_FEWEST_NAMED, _MOST_NAMED = 20, 40
_LONGEST_SET = 44
_NOISIER = "They are noisier than the tests, so the two can rank variables differently."


def share(result: Result) -> Plot:
    if not isinstance(evidence := findings.evidence_of(result), ImportanceData):
        raise InputError("Knockoffs give statistics and no shares; plot their 'ranking'.")
    if not evidence._has_shares:
        raise InputError("These estimates are no shares of a whole; plot their 'ranking'.")
    return ranking(result, as_shares=True)


def ranking(result: Result, as_shares: bool = False) -> Plot:
    evidence, marked, is_selection = (
        findings.evidence_of(result),
        findings.chosen(result),
        isinstance(result, SelectionData),
    )
    scaled = evidence._as_share if as_shares else np.asarray
    if isinstance(evidence, ImportanceData):
        centre, low, high = scaled([evidence.estimate, *evidence.confidence_interval()])
        caption = "Estimates with 95% intervals, each for one variable on its own."
        if is_selection and findings.has_found_groups(result):
            caption += " A group is not selected when a smaller part of it is."
    else:
        centre, low, high = evidence.statistic.mean(0), evidence.statistic.min(0), evidence.statistic.max(0)
        many = len(evidence.statistic) > 1
        caption = "Knockoff statistics" + (": the mean and the range over the draws." if many else ".")
    order = findings.ranking(result)[: result._run.tested.sum()]
    count = int(np.clip(marked.sum() + 5, _FEWEST_NAMED, _MOST_NAMED))
    count += len(order) == count + 1
    named, rest = order[:count], order[count:]
    named = named[np.lexsort([-centre[named], ~marked[named]])]
    thresholds = result._thresholds if isinstance(result, SelectionData) else None
    modelled = [each for each in sets.leading(result) if sets.is_modelled(each)][:_MOST_NAMED]
    modelled.sort(key=lambda each: -each.estimate)
    top = len(modelled)
    caption = f"{findings.share_sentence(result)} {caption} {_NOISIER}" if as_shares else caption
    if modelled:
        caption += " The sets on top rest on the model of few effects, and show what each explains beside the others."

    def draw(ax: Axes) -> None:
        ax.axvline(0, color=INK, linewidth=0.6)
        if modelled:
            sizes = scaled([(each.estimate, each.low, each.high) for each in modelled]).T
            ax.hlines(range(top), sizes[1], sizes[2], color=ORANGE, linewidth=1.6)
            ax.plot(sizes[0], range(top), "D", color=ORANGE, markersize=5, label="set: at least one matters")
        for side, colour, label in split_by_selection(marked[named], is_selection):
            rows, these = top + np.flatnonzero(side), named[side]
            ax.hlines(rows, low[these], high[these], color=colour, linewidth=1.6)
            ax.plot(centre[these], rows, "o", color=colour, markersize=5, label=label)
        for side, colour, _ in split_by_selection(marked[rest], is_selection):
            values = centre[rest[side]]
            ax.plot(values, np.full(len(values), top + len(named)), "|", color=colour, rasterized=len(values) > 200)
        if thresholds is not None:
            _mark_threshold(ax, thresholds)
        names = [f"{{{sets.label(each, _LONGEST_SET)}}}" for each in modelled] + labels_of(result, named)
        label_rows(ax, names + [f"the other {len(rest):,}"] * bool(len(rest)), [*[True] * top, *marked[named]])
        if not as_shares:
            ax.set_xlabel(findings.scale(result) + "; for a set, given only the other effects" * bool(top), **VERBATIM)
        else:
            ax.set_xlabel("share of the variation" if evidence.is_sobol else "share of the loss")
            ax.xaxis.set_major_formatter(PercentFormatter(1))

    title = f"The {len(named)} strongest of {len(order):,} variables" if len(rest) else "Variables, the strongest first"
    if modelled:
        title = (
            f"Sets, then the {len(named)} strongest of {len(order):,} variables"
            if len(rest)
            else "Sets, then variables"
        )
    return Plot(title, caption, draw, top + len(named) + bool(len(rest)))


def _mark_threshold(ax: Axes, thresholds: np.ndarray) -> None:
    finite = thresholds[np.isfinite(thresholds)]
    if not len(finite):
        ax.plot([], [], " ", label="no threshold reaches this error rate")
    elif len(thresholds) == 1:
        ax.axvline(finite[0], color=ORANGE, linestyle="--", linewidth=1.2, label="threshold")
    else:
        label = f"median threshold ({len(finite)} of {len(thresholds)} draws have one)"
        ax.axvline(np.median(finite), color=ORANGE, linestyle="--", linewidth=1.2, label=label)
