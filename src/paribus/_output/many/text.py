"""The findings over many outcomes in words and rows, and those as plain text."""

from typing import Any

from paribus._errors import listing
from paribus._output import sets, tables
from paribus._output.terminal import APPROXIMATE, BRIEF_ROWS, aligned, wrapped
from paribus._output.text import counted, printable, shortened
from paribus._results.many import SelectionsData
from paribus._results.selection import ReportedSet, SelectionData

LEGEND = (
    "A finding is a variable that matters given all the others ('test'), or a set of which at least one member "
    "matters if few columns do ('model'). The share is of the outcome's variation."
)
_LONGEST_NAME, _LONGEST_SET = 32, 40


def headline(results: SelectionsData[Any]) -> str:
    counts = [int(each.mask.sum()) + len(each._chosen) for each in results._overall.values()]
    outcomes, promise = counted(len(counts), "outcome"), f"holding the {results._rule.promise} over all outcomes"
    found = f"{counted(sum(counts), 'finding')} for {sum(map(bool, counts)):,} of {outcomes}, {promise}."
    failed = f" {printable(listing(results.failed, 5))} could not be analysed." * bool(results.failed)
    return (found if any(counts) else f"Nothing was found for {outcomes}, {promise}.") + failed


def finding_rows(results: SelectionsData[Any], longest: int = _LONGEST_SET) -> list[list[str]]:
    """Under their headings, and none without findings."""
    rows = [
        [shortened(name, longest), sets.label(each, longest), *_cells(results._overall[name], each)]
        for name, each in results._reported()
    ]
    return [["outcome", "finding", *sets.HEADINGS[:3], "effect"], *rows] * bool(rows)


def outcome_rows(results: SelectionsData[Any], longest: int = _LONGEST_NAME) -> list[list[str]]:
    rows = [["outcome", "read as", "rows", "tested", "selected", "further sets"]]
    for name, each in results._overall.items():
        counts = each.settings["rows"], each._run.tested.sum(), each.mask.sum(), len(each._chosen)
        rows.append([shortened(name, longest), str(each.settings["task"]), *(f"{count:,}" for count in counts)])
    return rows


def brief(results: SelectionsData[Any]) -> str:
    """The `repr`, which is short however many outcomes there are."""
    rows = finding_rows(results)
    lines = [wrapped(headline(results)), wrapped(printable(results._warning))]
    lines += aligned(rows[: BRIEF_ROWS + 1]) if rows else []
    lines += [f"... and {len(rows) - BRIEF_ROWS - 1:,} more; see .sets_frame()"] * (len(rows) > BRIEF_ROWS + 1)
    lines += [f"See .notes for {counted(len(results.notes), 'note')}."] * bool(results.notes)
    return "\n".join(filter(None, lines))


def full(results: SelectionsData[Any]) -> str:
    """Every finding and every outcome. The notes go elsewhere."""
    rows, warning = finding_rows(results), printable(results._warning)
    blocks = [wrapped(headline(results)), wrapped(f"WARNING: {warning}") * bool(warning)]
    blocks += ["\n".join(aligned(rows)), wrapped(LEGEND)] if rows else []
    closing = "For all about one outcome, pass --save, and then run paribus show with --outcome NAME."
    blocks += ["\n".join(aligned(outcome_rows(results))), "\n".join([closing, *[APPROXIMATE] * (not warning)])]
    return "\n\n".join(filter(None, blocks))


def _cells(selection: SelectionData, found: ReportedSet) -> list[str]:
    """A set has no effect of its own."""
    effect, table = "", selection._effects
    if table is not None and not sets.is_modelled(found):
        step, size, _ = (cell.text for cell in tables.effect_cells(table, selection._run.names.index(found.members[0])))
        effect = f"{table.effects.scale} {size}, {step}" if size else step
    return [*sets.cells(selection, found)[:3], effect]
