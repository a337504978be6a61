"""How every view words what is ruled out."""

import numpy as np

from paribus._numbers import roughly
from paribus._output import findings
from paribus._output.tables import Cell
from paribus._output.text import counted
from paribus._results.base import Result
from paribus._results.selection import SelectionData
from paribus._results.verdicts import FEWER_COPIES, MATTERS, MORE_ROWS, RULED_OUT, UNDECIDED, rows_to_rule_out
from paribus._types import Ints

HEADINGS = ("upper bound", "verdict")
FORMS = "a line, a smooth curve or its levels"
UNCOVERED = "That does not cover a narrow spike, a change of spread, or an effect only together with other variables."
METHOD = (
    "A variable was ruled out by rejecting, at the same error rate, that its line, four curves and levels lower the "
    "deviance by at least a set share, given the other columns."
)


def has_bounds(result: Result) -> bool:
    return isinstance(result, SelectionData) and result._run.bounds is not None


def summary(result: Result, margin: float, most: int) -> list[str]:
    """A sentence for the variables that are ruled out, and one for each kind of undecided ones, with `most` names."""
    if not isinstance(result, SelectionData) or not has_bounds(result):
        return []
    found, order = result._verdicts(margin), findings.ranking(result)

    def listed(marked: np.ndarray) -> str:
        names = [findings.in_words(result, k, 40) for k in order[marked[order]][:most].tolist()]
        rest = f" and {marked.sum() - len(names):,} more" * bool(marked.sum() > len(names))
        return counted(int(marked.sum()), "variable") + f" ({', '.join(names)}{rest})" * bool(names)

    told = []
    if (is_out := found.verdict == RULED_OUT).any():
        claim = f"Beyond the other columns, each explains under {_share(result, margin)} as {FORMS}."
        told.append(f"Ruled out: {listed(is_out)}. {claim} {UNCOVERED}")
    named = {side[0] for each in result._pairs for side in (each.one, each.other) if not side[1:]}
    if (is_paired := np.array([name in named for name in result.names]) & ~result.mask).any():
        told.append(f"Not selected, but in a pair: {listed(is_paired)}.")
    for remedy in MORE_ROWS, FEWER_COPIES:
        if (marked := (found.would_help == remedy) & ~is_paired).any():
            told.append(f"Undecided at {_percent(margin)}: {listed(marked)}; {remedy} would help.")
    return told


def cells(selection: SelectionData, rows: Ints, margin: float) -> list[list[Cell]]:
    """Under `HEADINGS`."""
    verdict, upper, _ = selection._verdicts(margin)
    return [
        [
            Cell("") if np.isnan(upper[k]) else Cell(_percent(upper[k]), float(upper[k])),
            Cell(verdict[k], (MATTERS, UNDECIDED, RULED_OUT).index(verdict[k]))
            if selection._run.tested[k]
            else Cell(""),
        ]
        for k in rows.tolist()
    ]


def of_variable(selection: SelectionData, k: int, margin: float) -> str:
    """Of one that was tested and not selected."""
    verdict, upper, remedy = (each[k] for each in selection._verdicts(margin))
    if verdict == RULED_OUT:
        claim = f"Beyond the other columns, it explains under {_share(selection, margin)} as {FORMS}"
        return f"{claim} (upper bound {_percent(upper)}), so it is ruled out at that margin. {UNCOVERED}"
    opening = f"At a margin of {_share(selection, margin)} it is undecided"
    if remedy == FEWER_COPIES:
        return f"{opening}, and fewer near copies would help: they leave it little of its own, whatever it does."
    if any(selection._run.names[k] in each for each in selection._findings):
        return f"{opening}, and more rows would help."
    if np.isnan(upper):
        return f"{opening}, as it has too many terms for a bound; more rows or a smaller group would help."
    if upper < margin:
        opening += " once the number of variables is allowed for"
    rows = rows_to_rule_out(selection._run, selection._rule, k, margin)
    enough = (
        f": about {roughly(rows)}, if it has no effect" if int(selection.settings["rows"] or 0) < rows < np.inf else ""
    )
    return f"{opening}: as {FORMS}, it could explain up to {_percent(upper)}. More rows would help{enough}."


def _share(result: Result, share: float) -> str:
    if result.settings.get("treatment"):
        return f"{_percent(share)} of the variation in the rows' own effects"
    return f"{_percent(share)} of the {'variation' if findings.family(result).has_identity_link else 'deviance'}"


def _percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}%"
