"""What every view of a result says: the finding in words, and the variables in order."""

from typing import Any

import numpy as np

from paribus._families import family_of
from paribus._inference.accounts import Account
from paribus._numbers import number, percent
from paribus._output.text import counted, printable, shortened
from paribus._results.base import Result
from paribus._results.selection import SelectionData
from paribus._types import Bools, Ints, Name


def evidence_of(result: Result) -> Any:
    """The `Importance` or `Knockoffs` behind a result."""
    return result._evidence if isinstance(result, SelectionData) else result


def is_old(result: Result) -> bool:
    """Whether it was saved before there were effects."""
    return "missing_cells" not in result.settings


def has_sets(result: Result) -> bool:
    """Whether the run looked for sets beyond the selected variables."""
    return getattr(evidence_of(result), "_candidates", None) is not None


def leads_with_effects(result: Result) -> bool:
    """Whether its table has the effects in place of the importances. Not where a formula was asked for."""
    is_formula = result.settings.get("estimand") == "population" and result.settings.get("effect") != "refitted"
    is_formula |= not getattr(evidence_of(result), "_has_shares", True)
    return isinstance(result, SelectionData) and result._run.effects is not None and not is_formula


def chosen(result: Result) -> Bools:
    return result.mask if isinstance(result, SelectionData) else np.zeros(len(result._run.names), dtype=bool)


def ranking(result: Result) -> Ints:
    """The selected variables, then the other tested ones, then the rest; the strongest first within each."""
    order = evidence_of(result)._ranking()
    return order[np.lexsort([~result._run.tested[order], ~chosen(result)[order]])]


def label(result: Result, k: int, most: int) -> str:
    """The name of variable k in at most `most` characters."""
    name, members = result._run.names[k], result._run.measurements(k)
    if len(printable(name)) <= most or len(members) == 1 or not is_spelled_out(result, k):
        return shortened(name, most)
    others = f" + {len(members) - 1} more"
    return shortened(members[0], most - len(others)) + others


def in_words(result: Result, k: int, most: int) -> str:
    """The label, as it stands in a sentence."""
    return column(name) if isinstance(name := result._run.names[k], int) else label(result, k, most)


def column(name: Name) -> str:
    """A bare position would read as a number."""
    return f"column {name}" if isinstance(name, int) else printable(name)


def partners(account: Account) -> str:
    return " and ".join(sorted(map(column, account.partner)))


def is_spelled_out(result: Result, k: int) -> bool:
    """Whether the name lists the columns, as that of a single column or an automatic group does."""
    run = result._run
    return any(" | ".join(map(str, each)) == str(run.names[k]) for each in (run.members[k], run.measurements(k)))


def forms(result: Result, k: int) -> str:
    """The other forms of variable k, as a list in a sentence. Empty if it has none."""
    return _joined([column(name) for name in result._run.forms.get(k, ())], 30)


def tested_as(result: Result, k: int) -> int | None:
    """The variable of which this untested entry is another form."""
    return None if result._run.tested[k] else result._run.form_of.get(result._run.names[k])


def blank(result: Result, k: int) -> str:
    """Why variable k has no slope, to follow "because". Empty where no reason was recorded."""
    account = None if result._effects is None else result._effects.accounts.get(k)
    return "" if account is None else printable(account.blank)


def member_list(result: Result, k: int, most: int = 30) -> str:
    return _joined([printable(name) for name in result._run.members[k]], most)


def _joined(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def outcome_name(result: Result) -> str:
    name = result.settings.get("outcome")
    return "the outcome" if name is None else printable(name)


def outcome(result: Result) -> str:
    """What the variables matter for."""
    if treatment := result.settings.get("treatment"):
        return f"the effect of {printable(treatment)} on {outcome_name(result)}"
    return str(family(result).quantity).format(outcome_name(result))


def treatment_sentences(result: Result) -> list[str]:
    sentences = [
        f"The average effect of arm {printable(each.treated)} against arm {printable(each.control)} is a difference of "
        f"{number(each.effect)} in the {printable(each.measure)} (95% interval {number(each.low)} to "
        f"{number(each.high)})."
        for each in result._run.contrasts
    ]
    return sentences + [
        f"The arms overlap by {percent(each.overlap)}, where a randomised trial has about 100%."
        for each in result._run.contrasts[:1]
    ]


def has_found_groups(result: Result) -> bool:
    similarity = result._run.similarity
    return similarity is not None and bool((similarity < 1).any())


def title(result: Result) -> str:
    is_reliance = result.settings.get("method") == "pfi"
    return f"What the model of {outcome(result)} relies on" if is_reliance else f"What matters for {outcome(result)}"


def headline(result: Result) -> str:
    run = result._run
    among = counted(int(run.tested.sum()), "variable")
    if has_found_groups(result):
        among = f"{run.tested.sum():,} variables and groups"
    if not isinstance(result, SelectionData):
        what = "Knockoff statistics" if run.settings.get("procedure") == "knockoffs" else "Importance"
        return f"{what} of {among} for {outcome(result)}, by {printable(run.settings.get('method'))}."
    count, promise = int(result.mask.sum()), f"holding the {result._rule.promise}"
    if run.settings.get("method") == "pfi":
        return f"The model of {outcome(result)} was found to rely on {count or 'none'} of {among}, {promise}."
    if result._chosen:
        sets = counted(count + len(result._chosen), "set")
        alone = f"{count or 'None'} of {among} {'were' if count > 1 else 'was'} found to matter given all the others."
        return f"Found {sets} in which at least one variable matters for {outcome(result)}, {promise}. {alone}"
    verb = "matters" if count == 1 else "matter" if count else "was found to matter"
    return f"{count or 'None'} of {among} {verb} for {outcome(result)} given the others, {promise}."


def selected_names(result: Result, most: int) -> str:
    return _joined([label(result, k, 80) for k in ranking(result)[: chosen(result).sum()]], most)


def checks(result: Result) -> dict[str, float]:
    """The p-values of the knockoffs' diagnostic tests."""
    return dict(getattr(evidence_of(result), "diagnostics", {}))


def family(result: Result) -> Any:
    return family_of(str(result.settings["task"]))


def counts(result: Result) -> dict[str, int]:
    """Of the table, as far as the run recorded them."""
    words = {
        "rows": "Rows",
        "events": "Events",
        "clusters": "Clusters",
        "columns": "Columns",
        "missing_cells": "Missing cells",
    }
    found = {word: result.settings.get(key) for key, word in words.items()}
    found |= {"Rows with gaps": result.settings.get("incomplete_rows") or None}
    found |= {"Rows left out": result.settings.get("rows_left_out") or None}
    return {word: int(count) for word, count in found.items() if count is not None}


def share_sentence(result: Result) -> str:
    """Empty where the estimates are no shares."""
    if not evidence_of(result)._has_shares:
        return ""
    if not evidence_of(result).is_sobol:
        return "Shares are of the loss of always predicting the mean."
    whole = "the rows' own effects" if result.settings.get("treatment") else outcome_name(result)
    whole = "the log odds within the sets" if result.settings.get("matched_sets") else whole
    return f"Shares are of the variation in {whole}, and count what no other column explains."


def score_name(result: Result) -> str:
    return "R² of the rows' own effects" if result.settings.get("treatment") else str(family(result).score_name)


def scale(result: Result) -> str:
    """What the estimates or statistics measure."""
    evidence, settings = evidence_of(result), result.settings
    if settings.get("procedure") == "knockoffs":
        return "knockoff statistic"
    loss, method = printable(settings.get("loss")), printable(settings.get("method"))
    what = f"Shapley share of the fall in loss ({loss})" if method == "sage" else f"rise in loss ({loss}) by {method}"
    if settings.get("is_score"):
        what = f"Shapley share of the gain in {loss}" if method == "sage" else f"fall in {loss} by {method}"
    whose = ", as this model sees it" if evidence.estimand == "model" else " in the population"
    return ("total Sobol index" if evidence.is_sobol else what) + whose


def scores(result: Result) -> str:
    """The held-out score, and whose it is where there are two."""
    own, builtin = f"{score_name(result)} {number(result.score or 0)}", result.settings.get("builtin_score")
    return own if builtin is None else f"{own} for the given model and {number(float(builtin))} for the built-in one"
