"""The report on many outcomes."""

from typing import Any

from paribus._output.many import text
from paribus._output.page import figures, templates
from paribus._output.text import counted
from paribus._results.many import SelectionsData

_MOST_FIGURES = 12
_LONGEST = 200


def report(results: SelectionsData[Any]) -> str:
    with_findings = [each for each in results._overall.values() if each._run.positions and each.sets]
    drawn = sorted(with_findings, key=lambda each: -len(each.sets))[:_MOST_FIGURES]
    return (
        templates()
        .get_template("many.html")
        .render(
            result=results,
            title=f"What matters for {counted(len(results), 'outcome')}",
            headline=text.headline(results),
            warning=results._warning,
            findings=text.finding_rows(results, _LONGEST),
            legend=text.LEGEND,
            outcomes=text.outcome_rows(results, _LONGEST),
            manhattans=[figure for each in drawn for figure in figures(each, ["manhattan"])],
            undrawn=len(with_findings) - len(drawn),
        )
    )
