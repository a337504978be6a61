"""Why a variable was or was not selected, so that "no effect" is told apart from "cannot tell"."""

import numpy as np

from paribus._data.strays import CHECK_CELLS
from paribus._errors import InputError, check_fraction, listing, unknown_column
from paribus._inference.accounts import Account, Slope
from paribus._inference.rule import DEFAULT_MARGIN
from paribus._numbers import percent, probability
from paribus._output import findings, pairs, sentences, sets, verdicts
from paribus._output.text import printable
from paribus._results import advice
from paribus._results.base import Result
from paribus._results.effects import EffectTable, is_clear
from paribus._results.importance import ImportanceData
from paribus._results.selection import SelectionData
from paribus._results.verdicts import ALL_BUT_FIXED
from paribus._types import Name

_UNRELATED = 0.05  # of a variable's variance; a sampler predicts about as much of any column by chance
_ROUGH = "In a wide table a p-value this large comes from a quicker fit, on which no error rate selects."


def position_of(result: Result, name: Name) -> int:
    """Of a variable, or of the group or the variable that holds a column. A command line gives numbers as text."""
    run = result._run
    for same in (lambda each: each == name), (lambda each: str(each).casefold() == str(name).casefold()):
        places = [k for k, each in enumerate(run.names) if same(each)]
        if len(places := places or [k for k, members in enumerate(run.members) if any(map(same, members))]) == 1:
            whole = findings.tested_as(result, places[0])
            return places[0] if whole is None else whole
    message = str(unknown_column("variable", name, run.names))
    is_subset = len(run.names) < int(run.settings["columns"] or 0)
    raise InputError(
        message.replace("is not a column of the table", "was not among those tested") if is_subset else message
    )


def explain(selection: SelectionData, name: Name, margin: float = DEFAULT_MARGIN) -> str:
    check_fraction("margin", margin)
    k, run = position_of(selection, name), selection._run
    is_member = str(run.names[k]).casefold() != str(name).casefold() and len(run.measurements(k)) > 1
    parts = [f"{printable(name)} was tested in a group." * is_member, sentences.of_forms(selection, k)]
    label, table = findings.in_words(selection, k, 80), selection._effects
    account = None if table is None else table.accounts.get(k)
    if not run.tested[k]:
        return " ".join([*_untested(selection, k, label, account), *_sets(selection, k)])
    parts.append(_verdict(selection, k, label))
    if not selection.mask[k] and (blank := findings.blank(selection, k)):
        parts.append(f"It has no slope, because {blank}.")
    if account is not None:
        parts += [_on_its_own(selection, account), _stand_ins(account)]
    parts += [*_sets(selection, k), *pairs.of_variable(selection, run.names[k])]
    parts += [*_ruled_out(selection, k, account, margin), sentences.lacks(selection)]
    if table is not None and account is None:
        parts.append("The given model does not use it, which says little about the data; try the built-in model.")
    return " ".join(filter(None, parts))


def _untested(selection: SelectionData, k: int, label: str, account: Account | None) -> list[str]:
    run = selection._run
    if account is None or not account.blank:
        notes = [printable(note) for note in run.notes if repr(run.names[k]) in note]
        reasons = [note for note in notes if "not be tested" in note] or notes
        return [f"{label} was not tested, so nothing is ruled out.", *reasons[-1:]]
    return [
        f"{label} was not tested, because {printable(account.blank)}. So nothing is ruled out.",
        *[f"{_predicted(account)}."] * bool(account.stand_ins),
        "Test it in a group with those columns, or leave out those that have many gaps.",
    ]


def _verdict(selection: SelectionData, k: int, label: str) -> str:
    qvalue = selection._qvalues[k]
    numbers = [] if selection.pvalue is None else [f"p-value {probability(selection.pvalue[k])}"]
    numbers += [f"q-value {probability(qvalue)}"] * bool(np.isfinite(qvalue))
    evidence = f" ({', '.join(numbers)})" * bool(numbers)
    if selection.mask[k]:
        return f"{label} was selected{evidence}. " + sentences.finding(selection, k) * (selection._effects is not None)
    if np.isnan(qvalue) and selection._rule.rate != "fdp":
        return f"{label} matters{evidence}, but a smaller part of it was selected in its place."
    source, rule = selection._evidence, selection._rule
    is_rough = isinstance(source, ImportanceData) and source.pvalue[k] <= rule.level < source._selectable[k]
    return f"{label} was not selected{evidence}." + f" {_ROUGH}" * bool(is_rough)


def _on_its_own(selection: SelectionData, account: Account) -> str:
    """By the p-value of the frame, unless a bend or the ranks show what that misses."""
    line, is_seen = account.marginal_pvalue, account.alone_pvalue <= sentences.CLEAR
    is_missed = is_seen and (account.alone_direction == "curved" or line > sentences.CLEAR)
    pvalue = account.alone_pvalue if is_missed or np.isnan(line) else line
    evidence, what = f"(p-value {probability(pvalue)})", findings.outcome(selection)
    if pvalue > sentences.CLEAR:
        return f"On its own, it shows no clear association with {what} {evidence}."
    measure = sentences.measure(selection)
    ways = {direction: f": higher values go with {word} {measure}" for direction, word in sentences.WAYS.items()}
    way = (ways | {"curved": ", along a curve"} if is_seen else ways).get(account.alone_direction, "")
    way += ", though a straight line does not show it" * (line > sentences.CLEAR)
    is_reversed = selection.mask[account.variable] and {account.direction, account.alone_direction} == {"up", "down"}
    return (
        f"On its own, it is associated with {what} {evidence}{way}."
        + " Holding the others equal reverses that." * bool(is_reversed)
    )


def _stand_ins(account: Account) -> str:
    if account.explained < _UNRELATED:
        return "No other column stands in for it."
    return f"{_predicted(account)}, and only the rest is tested."


def _predicted(account: Account) -> str:
    names = ", ".join(map(findings.column, account.stand_ins))
    who = f"chiefly {names}" if names else "many of them together"
    return f"The other columns predict {percent(account.explained)} of its variance ({who})"


def _sets(selection: SelectionData, k: int) -> list[str]:
    run = selection._run
    for other in np.flatnonzero(selection.mask).tolist():
        if other != k and set(run.members[k]) < set(run.members[other]):
            return [f"It is in the group {findings.label(selection, other, 120)}, which was selected."]
    if selection.mask[k] or not findings.has_sets(selection) or selection._rule.rate != "fdr":
        return []
    for each in selection._reported():
        if selection._run.names[k] in each.members and len(each.members) > 1:
            return [f"It is in a set of which at least one matters ({sets.evidence(each)}): {sets.member_list(each)}."]
        if selection._run.names[k] in each.members:
            return [f"It is a set of its own: if few columns matter, it is one of them ({sets.evidence(each)})."]
    return ["No set holds it.", *_closest_set(selection, k)] * bool(selection._run.tested[k])


def _closest_set(selection: SelectionData, k: int) -> list[str]:
    """Where nothing was found, and the evidence fell least short for a set that holds this variable."""
    candidates = findings.evidence_of(selection)._candidates
    if selection.sets or (best := candidates.closest()) is None or k not in candidates.members[best]:
        return []
    names = listing((selection._run.names[j] for j in candidates.members[best]), 5)
    level = np.ceil(candidates.doubt[best] * 100) / 100
    return [f"It is in the closest one, {printable(names)}, which shows from fdr={level:g}."]


def _ruled_out(selection: SelectionData, k: int, account: Account | None, margin: float) -> list[str]:
    evidence, table, parts, share = selection._evidence, selection._effects, [], 0.0
    if isinstance(evidence, ImportanceData) and evidence.is_sobol and evidence._has_shares:
        least, share = evidence._as_share([end[k] for end in evidence.confidence_interval()]).tolist()
        between = f"{percent(max(least, 0))} to" if selection.mask[k] else "at most"
        parts.append(f"Beyond the other columns, it explains {between} {percent(share)} of the variation.")
    if verdicts.has_bounds(selection) and not selection.mask[k]:  # no more is claimed than the bound covers
        parts, share = (
            [verdicts.of_variable(selection, k, margin)],
            max(np.nan_to_num(selection._upper_bounds[k], nan=1), share),
        )
    if selection.mask[k] or table is None or account is None:
        return parts
    if account.explained > ALL_BUT_FIXED:
        return [*parts, "So little of it is left that the data cannot tell whether it matters given all the others."]
    if size := sentences.size(table, k):
        parts.insert(0, f"With the others held equal, the data rule out effects outside this interval: {size}.")
    return [*parts, _conclusion(selection, table, account, share)]


def _conclusion(selection: SelectionData, table: EffectTable, account: Account, share: float) -> str:
    run, slopes = selection._run, table.slopes.get(account.variable, [])
    widest, is_replaced = max(slopes, key=_reach, default=None), account.explained > advice.MOSTLY_REPLACED
    if widest is None:
        is_small = 0 < share < table.effects.small_share and not is_replaced and not account.blank
    else:
        is_small = _reach(widest) < table.effects.small and share < table.effects.small_share
    if any(run.names[account.variable] in (*each.one, *each.other) for each in selection._pairs):
        return "So its own test misses what the test of the pair finds."
    if account.partner:
        return f"It may act together with {findings.partners(account)}, so the data cannot tell."
    if any(note.startswith(CHECK_CELLS) for note in run.notes):
        return "A few cells may decide this, so first check those that the notes name."
    z = advice.needed_z(run, selection.mask, selection._rule)
    grouped = "It could also be tested in a group with the columns that predict it." * is_replaced
    is_in_a_set = any(run.names[account.variable] in members for members in selection.sets)
    if is_in_a_set or any(map(is_clear, slopes)):
        rows = [
            advice.rows_for_near_miss(run, each, z) for each in table.clearest(account.variable, 1) if is_clear(each)
        ]
        parts = [
            "So it may well matter, but the test, which also allows for curves and for the number of variables, cannot "
            "tell.",
            "".join(rows) or "More rows, or fewer columns chosen without the outcome, would settle it.",
        ]
    elif is_small:
        within = f" (within {advice.small_effect(table)} either way)" * bool(widest)
        forms = " in those forms" * verdicts.has_bounds(selection)
        return f"So{forms} it has no effect of its own, or a small one{within}."
    else:
        parts = ["So the data cannot tell whether it matters given all the others."]
        parts += [] if widest is None else [advice.rows_for_small_effect(run, table, widest, z)]
    return " ".join(filter(None, [*parts, grouped]))


def _reach(slope: Slope) -> float:
    """The largest effect of a step, either way, that is not ruled out."""
    return max(-slope.low, slope.high) * slope.step
