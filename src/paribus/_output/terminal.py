"""A result as plain text."""

import textwrap

from paribus._inference.rule import DEFAULT_MARGIN
from paribus._output import findings, pairs, sentences, sets, tables, verdicts
from paribus._output.text import counted, printable, shortened, width
from paribus._results.base import Result
from paribus._results.selection import ReportedSet, SelectionData

BRIEF_ROWS = 10
_BRIEF_NOTES, _UNSELECTED_ROWS = 6, 20
_LONGEST_NAME, _LONGEST_SET = 44, 40
_BRIEF_PAIRS, _BRIEF_CONTRASTS, _MOST_CONTRASTS = 3, 12, 30
_LINE = 100
APPROXIMATE = "The error rate is approximate; --report and --format json say what it assumes."


def brief(result: Result) -> str:
    """The `repr`, which is short however many variables there are."""
    notes = [f"Note: {shortened(note, 320)}" for note in result.notes[:_BRIEF_NOTES]]
    notes += [f"See .notes for {len(result.notes) - _BRIEF_NOTES} more."] * (len(result.notes) > _BRIEF_NOTES)
    modelled = [each for each in sets.leading(result) if sets.is_modelled(each)]
    rows = min(int(findings.chosen(result).sum()), BRIEF_ROWS) if modelled else BRIEF_ROWS
    blocks = _table(result, rows, 32, ".to_frame()") if rows else "", _set_table(result, modelled, BRIEF_ROWS)
    legend = _legend(result, findings.ranking(result)[:rows].tolist())
    more = [_contrasts(result, _BRIEF_CONTRASTS), *_pair_tables(result, _BRIEF_PAIRS)]
    closing = map(wrapped, [*verdicts.summary(result, DEFAULT_MARGIN, 0), _facts(result), *notes])
    return "\n".join(filter(None, [_opening(result), *blocks, *legend, *more, *closing]))


def full(selection: SelectionData, margin: float = DEFAULT_MARGIN) -> str:
    """Every set, every selected variable, and the strongest of the rest. The notes go elsewhere.

    Of the guarantee, only what takes it back is printed: the rest is much the same for every table.
    """
    rows = int(selection.mask.sum()) + _UNSELECTED_ROWS
    table = _table(selection, rows, _LONGEST_NAME, "--format csv")
    warning = wrapped(f"WARNING: {printable(selection._run.warning)}") * bool(selection._run.doubts)
    closing = "\n".join(map(wrapped, [_facts(selection), *_limits(selection)]))
    selected = findings.ranking(selection)[: selection.mask.sum()]
    groups = [
        wrapped(f"{label}: {findings.member_list(selection, k)}")
        for k in selected
        if (label := findings.label(selection, k, _LONGEST_NAME)) != printable(selection._run.names[k])
        or not findings.is_spelled_out(selection, k)
    ]
    legend = "\n".join([*groups, *_legend(selection, findings.ranking(selection)[:rows].tolist())])
    told = [] if selection._run.effects is None else selected[:BRIEF_ROWS].tolist()
    found = "\n".join(wrapped(sentences.finding(selection, k), "    ") for k in told)
    found = "\n".join(
        filter(None, [found, *(wrapped(each, "    ") for each in sentences.of_sets(selection, BRIEF_ROWS))])
    )
    set_blocks = _set_table(selection, sets.leading(selection)), _set_legend(selection)
    sorted_out = "\n".join(wrapped(each, "    ") for each in verdicts.summary(selection, margin, BRIEF_ROWS))
    more = _contrasts(selection, _MOST_CONTRASTS), *_pair_tables(selection, len(selection._pairs)), sorted_out
    return "\n\n".join(filter(None, [_opening(selection), warning, found, *set_blocks, table, legend, *more, closing]))


def paragraphs(texts: list[str]) -> str:
    return "\n\n".join(map(wrapped, texts))


def _opening(result: Result) -> str:
    return wrapped(" ".join([findings.headline(result), *findings.treatment_sentences(result)]))


def _limits(selection: SelectionData) -> list[str]:
    """The parts of the guarantee that change what the table means."""
    settings, limits = selection.settings, []
    if settings.get("method") == "pfi":
        limits.append("A model often relies on a column that does not matter, but is correlated with one that does.")
    elif settings.get("model", "built-in") != "built-in" and _is_of_the_model(selection):
        effects = "The effects describe the data. " * (selection._run.effects is not None)
        limits.append(f"{effects}The importances and their intervals describe the given model.")
    return limits + [APPROXIMATE] * (not selection._run.doubts)


def _is_of_the_model(selection: SelectionData) -> bool:
    return selection.pvalue is not None and findings.evidence_of(selection).estimand == "model"


def _legend(result: Result, shown: list[int]) -> list[str]:
    """What the table cannot say of the variables that it shows."""
    blanks = sentences.of_blanks(result, shown) if isinstance(result, SelectionData) else []
    return [wrapped(each, "    ") for each in (*(sentences.of_forms(result, k) for k in shown), *blanks) if each]


def _contrasts(result: Result, most: int) -> str:
    """Of the selected variables that have several, and so none in the table."""
    selected = findings.ranking(result)[: findings.chosen(result).sum()].tolist()
    lines = pairs.label_rows(result, selected, most)
    has_more = len(pairs.label_rows(result, selected, most + 1)) > most + 1
    return "\n".join(aligned(lines[: most + 1]) + ["... and more; see .effects_frame()"] * has_more) if lines else ""


def _pair_tables(result: Result, most: int) -> list[str]:
    found, tables = pairs.leading(result), [wrapped(pairs.headline(result))]
    for each in found[:most]:
        lines = aligned(rows) if (rows := pairs.rows(result, each)) else []
        tables.append("\n".join([wrapped(pairs.title(each)), *(f"    {line}" for line in lines)]))
    return tables + [f"... and {len(found) - most:,} more; see .interactions"] * (len(found) > most)


def _set_table(result: Result, found: list[ReportedSet], most: int | None = None) -> str:
    if not found:
        return ""
    lines = [
        ["set", *sets.HEADINGS],
        *([sets.label(each, _LONGEST_SET), *sets.cells(result, each)] for each in found[:most]),
    ]
    rest = len(found) + 1 - len(lines)
    return "\n".join(aligned(lines) + [f"... and {rest:,} more; see .sets_frame()"] * (rest > 0))


def _set_legend(selection: SelectionData) -> str:
    if not (found := sets.leading(selection)):
        return ""
    lists = [f"{sets.label(each, _LONGEST_SET)}: {sets.member_list(each)}" for each in found if len(each.members) > 1]
    return "\n".join([wrapped(sets.LEGEND), *(wrapped(each, "    ") for each in lists)])


def _table(result: Result, most: int, longest_name: int, whole: str) -> str:
    order = findings.ranking(result)
    headings, cells = tables.table(result, order[:most], without=("std_error",))
    lines = [["variable", *headings]]
    for k, row in zip(order[:most], cells, strict=True):
        texts = [cell.text for cell in row]
        if not result._run.tested[k]:
            texts[0] = "untested" if findings.tested_as(result, k) is None else "a form"
        lines.append([findings.label(result, k, longest_name), *texts])
    printed = aligned(lines)
    if len(order) > most:
        selected = findings.chosen(result)[order[most:]].sum()
        printed.append(
            f"... and {len(order) - most:,} more{f' ({selected:,} selected)' if selected else ''}; see {whole}"
        )
    return "\n".join(printed)


def aligned(lines: list[list[str]]) -> list[str]:
    first, *others = (max(map(width, column)) for column in zip(*lines, strict=True))
    padded = ([name + " " * (first - width(name)), *map(str.rjust, rest, others)] for name, *rest in lines)
    return ["  ".join(cells).rstrip() for cells in padded]


def _facts(result: Result) -> str:
    settings = result.settings
    facts = [counted(int(settings["rows"] or 0), "row"), f"seed {result.seed}"]
    if settings.get("clusters"):
        facts[0] += f" in {settings['clusters']:,} clusters"
    if settings.get("events"):
        facts[0] += f" with {counted(int(settings['events'] or 0), 'event')}"
    if result.score is not None:
        facts.insert(1, f"held-out {findings.scores(result)}")
    has_effects = findings.leads_with_effects(result)
    parts = [f"{', '.join(facts)}.", sentences.scale_sentence(result) * has_effects]
    if settings.get("procedure") != "knockoffs":
        parts.append(findings.share_sentence(result) if has_effects else f"Estimates: {findings.scale(result)}.")
    return " ".join(filter(None, [*parts, sentences.lacks(result) * findings.is_old(result)]))


def wrapped(text: str, hanging: str = "") -> str:
    return textwrap.fill(text, _LINE, subsequent_indent=hanging, break_long_words=False, break_on_hyphens=False)
