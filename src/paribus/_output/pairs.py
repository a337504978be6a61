"""How every view words the pairs, and the contrasts of labels."""

from math import isnan

from paribus._inference.accounts import Slope
from paribus._inference.pairs import Contrast
from paribus._numbers import number, probability
from paribus._output import findings
from paribus._output.text import printable, shortened
from paribus._results.base import Result
from paribus._results.effects import EffectTable
from paribus._results.pairs import ReportedPair
from paribus._results.selection import SelectionData
from paribus._types import Name

METHOD = (
    "Pairs of variables were tested by products of their lines, waves or levels, beside each one's own curve, the "
    "other pairs found and whatever could stand in for them, with the same estimate and variance. Half of the error "
    "rate was spent on whether a pair is there, and half on which columns carry it."
)
_MOST_MEMBERS, _MOST_CONTRASTS, _LONGEST_TEXT = 4, 8, 32  # a line or a sentence holds no more


def leading(result: Result) -> list[ReportedPair]:
    return result._pairs if isinstance(result, SelectionData) else []


def label(pair: ReportedPair) -> str:
    return f"{_side(pair.one)} with {_side(pair.other)}"


def headline(result: Result) -> str:
    """Empty for a result that did not look for pairs; and with a treatment, where the first line says it."""
    if not isinstance(result, SelectionData) or not (pairs := result._run.pairs) or not pairs.possible:
        return ""
    if result.settings.get("treatment"):
        return "The treatment's effect differs between these subgroups." * bool(result._pairs)
    if not (count := len(result._pairs)):
        return "No pair of variables was found to act together."
    scale = "a ratio" if _table(result).effects.is_ratio else "a difference"
    return (
        f"{'1 pair acts' if count == 1 else f'{count} pairs act'} together, at the same error rate: the effect of the "
        f"one, as {scale}, depends on the other."
    )


def title(pair: ReportedPair) -> str:
    return label(pair) + ("" if isnan(pair.pvalue) else f" (p-value {probability(pair.pvalue)})")


def rows(result: Result, pair: ReportedPair) -> list[list[str]]:
    """The headings, and a row for each effect of its first side. Empty where none was kept."""
    if not (contrasts := pair.effects_of()):
        return []
    table, first = _table(result), contrasts[0]
    headings = [_short(first.name), f"where {_short(first.given)} is", table.effects.scale, "95% interval"]
    return [
        headings,
        *(
            [compared(table, each), shortened(each.at, _LONGEST_TEXT), *_cells(table, as_slope(each))]
            for each in contrasts
        ),
    ]


def of_variable(selection: SelectionData, name: Name) -> list[str]:
    """For each pair that holds it, what `explain` says."""
    told, table = [], selection._effects
    for pair in (each for each in selection._pairs if name in (*each.one, *each.other)):
        assert table is not None
        own, other = (pair.one, pair.other) if name in pair.one else (pair.other, pair.one)
        subject = f"At least one of {_side(own)}, which cannot be told apart," if own[1:] else "It"
        told.append(f"{subject} acts together with {_side(other)}.")
        if contrasts := pair.effects_of(name)[:_MOST_CONTRASTS]:
            parts = [
                f"{table.with_interval(as_slope(each))} for {compared(table, each)} where "
                f"{findings.column(each.given)} is {printable(each.at)}"
                for each in contrasts
            ]
            told.append(f"For {findings.column(contrasts[0].name)}, the {table.effects.scale} is {'; '.join(parts)}.")
    return told


def label_rows(result: Result, variables: list[int], most: int) -> list[list[str]]:
    """The headings, and the contrasts of those variables that have several. Empty if none has."""
    if not findings.leads_with_effects(result):
        return []
    table, lines = _table(result), []
    for k in (k for k in variables if len(table.slopes.get(k, [])) > 1):
        has_subjects = len({each.subject for each in table.slopes[k]}) > 1
        for each in table.clearest(k, most):
            per = shortened(table.per(each), 2 * _LONGEST_TEXT) + f", for {shortened(each.subject, 40)}" * has_subjects
            lines.append([findings.label(result, k, _LONGEST_TEXT), per, *_cells(table, each)])
    return [["variable", "contrast", table.effects.scale, "95% interval"], *lines] if lines else []


def compared(table: EffectTable, contrast: Contrast) -> str:
    """With what it is of, where the outcome leaves a choice."""
    text = f"{shortened(contrast.level, _LONGEST_TEXT)} against {shortened(contrast.reference, _LONGEST_TEXT)}"
    is_needed = any(each.subject != table.effects.slopes[0].subject for each in table.effects.slopes)
    return text + f", for {shortened(contrast.subject, 40)}" * is_needed


def as_slope(contrast: Contrast) -> Slope:
    _, level, reference, _, _, subject, value, low, high = contrast
    return Slope(0, subject, level, reference, 1.0, value, float("nan"), low, high)


def _cells(table: EffectTable, slope: Slope) -> list[str]:
    return ["" if isnan(slope.value) else number(table.interval(slope, slope.step)[0]), table.limits(slope)]


def _side(names: tuple[Name, ...]) -> str:
    text = " or ".join(map(_short, names[:_MOST_MEMBERS]))
    return f"({text}{f' + {len(names) - _MOST_MEMBERS} more' * bool(names[_MOST_MEMBERS:])})" if names[1:] else text


def _short(name: Name) -> str:
    return shortened(findings.column(name), _LONGEST_TEXT)


def _table(result: Result) -> EffectTable:
    assert result._effects is not None
    return result._effects
