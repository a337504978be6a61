"""The p-values and the sets along the genome."""

import re
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from paribus._data.positions import Position
from paribus._errors import InputError
from paribus._output import findings, sets
from paribus._output.plots.marks import BLUE, GREY, INK, ORANGE, VERBATIM, Plot
from paribus._output.text import counted, shortened
from paribus._results.base import Result
from paribus._types import Bools, Floats, Ints

_DARK_GREY = "#66707d"
_GAP, _NARROWEST = 0.008, 0.024  # shares of the axis: between chromosomes, and for one, so that its name fits
_USUAL_CHROMOSOMES = 25  # hundreds of scaffolds cannot all have that much
_GENOME_WIDE = 5e-8
_MOST_LABELS = 12
_LABEL_ROOM, _TICK_ROOM = (0.13, 0.05), 0.021  # shares of the axes that a variant's name, and a chromosome's, take up
_AFTER_NUMBERS = ("X", "Y", "XY", "M", "MT")


class Genome(NamedTuple):
    """The chromosomes end to end."""

    places: Floats
    """Of each variable, in megabases; NaN without a position."""
    numbers: Ints
    """Of each variable's chromosome among `names`."""
    names: list[str]
    middles: list[float]


def manhattan(result: Result) -> Plot:
    run, evidence = result._run, findings.evidence_of(result)
    if not run.positions:
        raise InputError("This result has no positions; give them with .with_positions(table).")
    if not hasattr(evidence, "pvalue"):
        raise InputError("Knockoffs give statistics and no p-values; plot their 'ranking'.")
    genome = _genome(run.positions)
    if not (shown := run.tested & ~np.isnan(genome.places)).any():
        raise InputError("No variable that was tested has a position.")
    given, alone = _heights(evidence.pvalue), result._context().get("marginal_pvalue")
    upper, lower = (given, None) if alone is None else (_heights(alone), -given)
    selected, number_of = findings.chosen(result) & shown, {name: k for k, name in enumerate(run.names)}
    modelled = [[number_of[name] for name in each.members] for each in sets.leading(result) if sets.is_modelled(each)]
    modelled = [placed for each in modelled if (placed := [k for k in each if shown[k]])]
    labels = {k: findings.label(result, k, 18) for k in np.flatnonzero(selected).tolist()}
    labels |= {
        max(each, key=upper.__getitem__): findings.label(result, each[0], 18) + f" +{len(each) - 1}" * bool(each[1:])
        for each in modelled
    }
    are_genotypes = any(each and each.allele for each in run.positions)
    has_line = are_genotypes and lower is not None and bool((upper[shown] > -np.log10(_GENOME_WIDE)).any())

    def draw(ax: Axes) -> None:
        for heights in (upper, lower):
            if heights is not None:
                _scatter(ax, genome, heights, shown, selected)
        for each in modelled:
            along = np.array(each)[np.argsort(genome.places[each])]
            ax.plot(genome.places[along], upper[along], "D-", color=ORANGE, markersize=4, linewidth=0.7)
        ax.plot([], [], "o", color=BLUE, markersize=5, label="selected" if selected.any() else None)
        ax.plot([], [], "D", color=ORANGE, markersize=4, label="set: at least one matters" if modelled else None)
        _scale(ax, float(np.nanmax(upper[shown])), None if lower is None else lower[shown].min())
        if has_line:
            ax.axhline(-np.log10(_GENOME_WIDE), color=INK, linewidth=0.6, linestyle=":", label="5 × 10⁻⁸")
        _label_chromosomes(ax, genome)
        _name_peaks(ax, genome.places, upper, labels, selected)

    caption = "Each variable's p-value given all other columns, at its position."
    if lower is not None:
        caption = (
            "Upwards, each variable's p-value on its own, with nothing held equal. Downwards, its p-value given all "
            "other columns, which selects it. Neighbours that are inherited together hide each other there, so a set "
            "joins those of which at least one matters, and is named after the likeliest."
        )
    caption += " The dotted line is the customary genome-wide level, which selects nothing here." * has_line
    if (unplaced := run.tested & ~shown).any():
        caption += f" Not shown, for lack of a position: {counted(int(unplaced.sum()), 'variable')}."
    title = f"{counted(int(shown.sum()), 'variable')} against {shortened(findings.outcome_name(result), 40)}"
    return Plot(title, caption, draw, legend_below=True, height_without_rows=4.4)


def _genome(positions: tuple[Position | None, ...]) -> Genome:
    # PLINK writes 0 for a chromosome or a position that is not known.
    known = [each if each and each.chromosome != "0" and each.position > 0 else None for each in positions]
    names = sorted({each.chromosome for each in known if each}, key=_natural)
    number_of = {name: k for k, name in enumerate(names)}
    numbers = np.array([number_of[each.chromosome] if each else -1 for each in known])
    places = np.array([each.position / 1e6 if each else np.nan for each in known])
    if len(names) < 2:
        return Genome(places, numbers, names, [])
    spans = np.array([np.ptp(places[numbers == k]) for k in range(len(names))])
    whole = (spans.sum() or 1) * min(1, _USUAL_CHROMOSOMES / len(names))
    edges = np.append(0, np.cumsum(spans.clip(_NARROWEST * whole) + _GAP * whole))
    middles = (edges[:-1] + edges[1:]) / 2
    for k in range(len(names)):
        places[numbers == k] += middles[k] - spans[k] / 2 - places[numbers == k].min()
    return Genome(places, numbers, names, middles.tolist())


def _natural(chromosome: str) -> tuple[bool, int, list[str]]:
    """1, 2, 10, X, Y, and then any scaffolds."""
    name = _bare(chromosome).upper()
    rank = _AFTER_NUMBERS.index(name) if name in _AFTER_NUMBERS else len(_AFTER_NUMBERS)
    return not name[:1].isdigit(), rank, [part.zfill(12) for part in re.split(r"(\d+)", chromosome)]


def _bare(chromosome: str) -> str:
    return re.sub(r"(?i)^chr(?=.)", "", chromosome)


def _heights(pvalues: Floats) -> Floats:
    return -np.log10(pvalues.clip(1e-300))


def _scatter(ax: Axes, genome: Genome, heights: Floats, shown: Bools, selected: Bools) -> None:
    for parity, colour in enumerate((_DARK_GREY, GREY)):
        these = shown & (genome.numbers % 2 == parity)
        ax.plot(genome.places[these], heights[these], "o", color=colour, markersize=2, rasterized=these.sum() > 200)
    ax.plot(genome.places[selected], heights[selected], "o", color=BLUE, markersize=5, zorder=3)


def _scale(ax: Axes, highest: float, lowest: float | None) -> None:
    top = 1.12 * max(highest, 3)
    ax.set_ylim(0 if lowest is None else min(1.1 * lowest, -0.36 * top), top)
    ax.set_ylabel("−log₁₀ p" + ", given all other columns" * (lowest is None))
    ax.yaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda height, _: f"{abs(height):g}"))
    if lowest is not None:
        ax.axhline(0, color=INK, linewidth=0.6)
        for words, height in (("on its own", top / 2), ("given the rest", ax.get_ylim()[0] / 2)):
            side = ax.get_yaxis_transform()
            ax.text(1.005, height, words, transform=side, rotation=270, va="center", fontsize="small", color=INK)


def _label_chromosomes(ax: Axes, genome: Genome) -> None:
    ax.margins(x=0.015)
    if len(genome.names) == 1:
        ax.set_xlabel(f"position on chromosome {shortened(_bare(genome.names[0]), 24)} (Mb)", **VERBATIM)
        ax.ticklabel_format(axis="x", useOffset=False)
        return
    ticks, free_from, width = {}, -np.inf, np.ptp(ax.get_xlim())
    for name, middle in zip(genome.names, genome.middles, strict=True):
        label = shortened(_bare(name), 10)
        half = _TICK_ROOM * width * (len(label) + 0.3) / 4
        if middle - half >= free_from:
            ticks[middle], free_from = label, middle + half
    ax.set_xticks(list(ticks), list(ticks.values()), fontsize="small", **VERBATIM)
    ax.set_xlabel("chromosome")


def _name_peaks(ax: Axes, places: Floats, heights: Floats, labels: dict[int, str], selected: Bools) -> None:
    """The highest first, and none that would cover another."""
    (left, right), tall = ax.get_xlim(), np.ptp(ax.get_ylim())
    taken: list[Floats] = []
    for k in sorted(labels, key=lambda k: -heights[k]):
        spot = np.array([(places[k] - left) / (right - left), heights[k] / tall])
        if len(taken) < _MOST_LABELS and not any((abs(spot - each) < _LABEL_ROOM).all() for each in taken):
            taken.append(spot)
            ax.annotate(
                labels[k],
                (places[k], heights[k]),
                (0, 4),
                textcoords="offset points",
                ha="left" if spot[0] < 0.07 else "right" if spot[0] > 0.93 else "center",
                va="bottom",
                fontsize="x-small",
                color=BLUE if selected[k] else ORANGE,
                **VERBATIM,
            )
