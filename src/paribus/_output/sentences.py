"""What a variable does to the outcome, in words that a paper can use."""

import numpy as np

from paribus._inference.accounts import Account
from paribus._numbers import day, number
from paribus._output import findings, sets
from paribus._output.text import printable
from paribus._results.base import Result
from paribus._results.effects import EffectTable

CLEAR = 0.05
"""The p-value from which an association on its own is told."""
WAYS = {"up": "higher", "down": "lower"}

_MOST_CONTRASTS = 4  # a sentence holds no more
_RATIOS = {"hazard ratio": "hazard", "rate ratio": "rate"}
_SHAPES = {"survival": "Its effect changes with time.", "ordinal": "It changes the spread or skew of the grades."}


def measure(result: Result) -> str:
    """What goes up or down, as in "higher odds of y = yes"."""
    settings, name = result.settings, findings.outcome_name(result)
    if settings.get("treatment"):
        scale = settings["treatment_scale"]
        return f"effect of {printable(settings['treatment'])} on {name if scale == 'the mean' else printable(scale)}"
    if settings["task"] == "classification" and settings.get("event_code"):
        return f"odds of {printable(settings.get('outcome') or 'outcome')} = {printable(settings['event_code'])}"
    return _RATIOS.get(str(findings.family(result).effect_scale), name.removeprefix("the "))


def scale_sentence(result: Result) -> str:
    """Empty for a result without effects."""
    if (effects := result._run.effects) is None:
        return ""
    subjects = list(dict.fromkeys(each.subject for each in effects.slopes if each.subject))
    of = f"in {findings.outcome_name(result)}" if not effects.is_ratio else ""
    if subjects:
        of = f"{'for' if effects.is_ratio else 'in'} {printable(subjects[0])}{', and so on' * (len(subjects) > 1)}"
    return f"Effects are {effects.scale}s{f' {of}' * bool(of)}, with all other columns held equal."


def lacks(result: Result) -> str:
    """Why a result has no effects; empty if it has them."""
    if result._run.effects is not None:
        return ""
    if findings.is_old(result):
        return (
            "This result was saved by an earlier version, and lacks sets, directions, effects, shapes, stand-ins and "
            "the count of missing cells. Run the analysis again to get them."
        )
    return "This method gives no directions, effects or shapes. For those, use select (the command `paribus select`)."


def finding(result: Result, k: int) -> str:
    """Of a selected variable."""
    name, table = findings.in_words(result, k, 80), result._effects
    if table is None or k not in table.accounts:
        return f"{name} matters."
    account, what = table.accounts[k], measure(result)
    sentences = [_main_sentence(name, what, table, account)]
    sentences += [f"It acts mainly together with {findings.partners(account)}."] * bool(account.partner)
    sentences += [_SHAPES.get(str(result.settings["task"]), "")] * account.changes_shape
    return " ".join(sentences)


def of_forms(result: Result, k: int) -> str:
    """Empty for a variable in one form."""
    if not (forms := findings.forms(result, k)):
        return ""
    others = "other forms" if result._run.forms[k][1:] else "other form"
    return f"{findings.in_words(result, k, 80)} was tested as one variable with its {others}: {forms}."


def of_blanks(result: Result, variables: list[int]) -> list[str]:
    """One for each reason."""
    names: dict[str, list[str]] = {}
    for k in variables:
        if reason := findings.blank(result, k):
            names.setdefault(reason, []).append(findings.in_words(result, k, 80))
    return [
        f"{each[0]} has no slope, because {reason}."
        if len(each) == 1
        else f"Each of {', '.join(each)} has no slope, because {reason}."
        for reason, each in names.items()
    ]


def of_sets(result: Result, most: int) -> list[str]:
    """For the sets from the model. No slope given all other columns can be told there, but that on its own can."""
    table, told = result._effects, []
    for each in [each for each in sets.leading(result) if sets.is_modelled(each)][:most]:
        names, lead = sets.label(each, 120), findings.column(each.members[0])
        claim = f"at least one of these does: {names}" if each.members[1:] else f"{names} is one of them"
        text = f"If few columns matter, {claim} ({sets.evidence(each)})."
        account = table and table.accounts.get(result._run.names.index(each.members[0]))
        if account and account.alone_pvalue < CLEAR and (way := WAYS.get(account.alone_direction)):
            text += f" On its own, higher {lead} goes with {way} {measure(result)}."
        told.append(text)
    return told


def size(table: EffectTable, k: int) -> str:
    """The clearest contrasts, to follow a colon. Empty where there is no slope."""
    slopes = table.slopes.get(k, [])
    has_subjects = len({each.subject for each in slopes}) > 1
    parts = [
        f"{table.with_interval(each)} {'for ' * bool(each.level)}{printable(table.per(each))}"
        + f", for {printable(each.subject)}" * has_subjects
        for each in table.clearest(k, _MOST_CONTRASTS)
    ]
    rest = f"; and {len(slopes) - len(parts):,} more" * (len(slopes) > len(parts))
    return f"{table.effects.scale} {'; '.join(parts)}{rest}" if parts else ""


def _main_sentence(name: str, what: str, table: EffectTable, account: Account) -> str:
    k, way = account.variable, WAYS.get(account.direction)
    if k in table.withheld:
        return _without_slope(name, what, table, account)
    if not table.slopes.get(k):
        reason = f"no slope, because {printable(account.blank)}" if account.blank else "no single slope"
        return f"{name} matters; it has {reason}."
    if way is not None:
        slope = table.slopes[k][0]
        subject = name if slope.level else f"Higher {name}"
        if not (slope.low > 0 if way == "higher" else slope.high < 0):  # only in results of format 2
            blurred = "but a few extreme rows blur the average slope, so see its shape"
            return f"{subject} goes with {way} {what} in most rows, {blurred}: {size(table, k)}."
        return f"{subject} goes with {way} {what}: {size(table, k)}."
    if account.direction == "differs":
        return f"{name} makes a difference: {size(table, k)}."
    if account.direction == "curved":
        return f"The effect of {name} is curved: {_turning_point(table, k, what)}. On average, {size(table, k)}."
    return f"{name} matters, but may not go one way throughout; on average, {size(table, k)}."


def _without_slope(name: str, what: str, table: EffectTable, account: Account) -> str:
    k = account.variable
    if account.direction == "curved":
        opening = f"The effect of {name} is curved: {_turning_point(table, k, what)}."
    else:
        opening = f"{name} matters, but shows no clear {'difference' if table.withheld[k].level else 'slope'} overall."
    return opening + f" Between the extremes of its curve: {size(table, k)}." * bool(account.swing)


def _turning_point(table: EffectTable, k: int, what: str) -> str:
    for shape in (each for each in table.effects.shapes if each.variable == k):
        values = np.array(shape.values)
        valley, peak = values[[0, -1]].min() - values.min(), values.max() - values[[0, -1]].max()
        if min(valley, peak) < max(valley, peak) / 2:
            place = shape.places[values.argmin() if valley > peak else values.argmax()]
            near = day(place) if table.accounts[k].is_date else number(place).replace(",", "" if place < 1e4 else ",")
            return f"values near {near} go with the {'lowest' if valley > peak else 'highest'} {what}"
    return "it rises and falls"
