"""How every view words the sets."""

import math

from paribus._numbers import percent, probability
from paribus._output import findings
from paribus._output.text import printable, shortened
from paribus._results.base import Result
from paribus._results.selection import ReportedSet, SelectionData
from paribus._results.sets import FEW_EFFECTS

HEADINGS = ("rests on", "evidence", "share", "95% interval")
LEGEND = (
    "A set says that at least one of its members matters; the likeliest comes first. 'test' is a conditional test "
    "given all other columns. 'model' assumes that few columns matter, and its share is what the set explains "
    "beside the other effects found."
)


def leading(result: Result) -> list[ReportedSet]:
    """The sets to show above the variables; none where they would only repeat the selected variables."""
    return result._reported() if isinstance(result, SelectionData) and result._chosen else []


def is_modelled(found: ReportedSet) -> bool:
    return found.basis == FEW_EFFECTS


def label(found: ReportedSet, most: int) -> str:
    """As many members as fit in `most` characters."""
    names = [printable(name) for name in found.members]
    for count in range(len(names), 0, -1):
        others = f" + {len(names) - count} more" * (count < len(names))
        if len(text := " or ".join(names[:count]) + others) <= most:
            return text
    return shortened(names[0], most - len(others)) + others


def member_list(found: ReportedSet) -> str:
    """With each one's chance of having an effect."""
    pairs = zip(found.members, found.plausibility, strict=True)
    return ", ".join(f"{printable(name)} ({chance:.0%})" for name, chance in pairs)


def evidence(found: ReportedSet) -> str:
    if is_modelled(found):
        return f"{min(math.floor(100 * found.probability), 99)}% sure"
    return f"p {'' if found.pvalue < 1e-300 else '= '}{probability(found.pvalue)}"


def cells(result: Result, found: ReportedSet) -> list[str]:
    """Under `HEADINGS`."""
    low, high = map(percent, findings.evidence_of(result)._as_share([found.low, found.high]))
    return ["model" if is_modelled(found) else "test", evidence(found), percent(found.share), f"{low} to {high}"]
