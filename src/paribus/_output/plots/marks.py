"""The look that all plots share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from paribus._output import findings
from paribus._results.base import Result
from paribus._types import Bools

WIDTH = 8.0
BLUE, GREY, ORANGE, INK = "#0b6aa8", "#9aa3ae", "#d55e00", "#1c2430"
VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}
"""For any text that holds a user's names."""


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    draw: Callable[[Axes], None]
    rows: int | None = None
    legend_below: bool = False
    height_without_rows: float = 3.2

    @property
    def height(self) -> float:
        return (
            self.height_without_rows
            if self.rows is None
            else max(2.2, 1.2 + 0.3 * self.legend_below + 0.23 * self.rows)
        )

    def draw_on(self, ax: Axes) -> None:
        self.draw(ax)
        ax.set_title(self.title, loc="left", fontsize="medium", fontweight="bold", **VERBATIM)
        ax.spines[["top", "right"]].set_visible(False)
        if self.legend_below and ax.get_legend_handles_labels()[0]:
            below = ax.transAxes + ScaledTranslation(0, -0.4, ax.figure.dpi_scale_trans)
            ax.legend(
                loc="upper right", bbox_to_anchor=(1, 0), bbox_transform=below, ncols=3, fontsize="small", frameon=False
            )
        elif ax.get_legend_handles_labels()[0]:
            # Rows are ranked, which leaves the lower right corner free.
            ax.legend(
                loc="best" if self.rows is None else "lower right", fontsize="small", framealpha=0.9, edgecolor="none"
            )


def labels_of(result: Result, variables: Iterable[int]) -> list[str]:
    return [findings.label(result, k, 32) for k in variables]


def label_rows(ax: Axes, names: Sequence[str], marked: Iterable[bool]) -> None:
    """Row k is at height k, from the top down."""
    ax.set_yticks(range(len(names)), names, fontsize="small", color=INK, **VERBATIM)
    for label in compress(ax.get_yticklabels(), marked):
        label.set(color=BLUE, fontweight="bold")
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def split_by_selection(marked: Bools, is_selection: bool) -> Iterator[tuple[Bools, str, str | None]]:
    """The items, colour and legend entry of each side that has items."""
    sides = [(marked, BLUE, "selected"), (~marked, GREY, "not selected")] if is_selection else [(~marked, BLUE, None)]
    return (side for side in sides if side[0].any())
