"""A result as HTML: a short table for a notebook, and the report."""

import base64
from functools import cache
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from paribus._errors import check_fraction
from paribus._inference.rule import DEFAULT_MARGIN
from paribus._numbers import number
from paribus._output import findings, pairs, sentences, sets, tables, verdicts
from paribus._output.methods import methods_paragraph
from paribus._output.references import references_of
from paribus._output.terminal import BRIEF_ROWS
from paribus._output.text import printable
from paribus._results.base import Result
from paribus._results.selection import SelectionData

_MOST_ROWS = 5000
"""A browser takes many seconds to lay out more."""
_MOST_CONTRASTS = 30  # of one label
_MOST_SENTENCES = 12  # and shapes; a longer list is read in the table


def notebook(result: Result) -> str:
    return templates().get_template("notebook.html").render(_context(result, BRIEF_ROWS))


def report(selection: SelectionData, margin: float = DEFAULT_MARGIN) -> str:
    check_fraction("margin", margin)
    selected = findings.ranking(selection)[: selection.mask.sum()].tolist()
    told = [] if selection._run.effects is None else selected[:_MOST_SENTENCES]
    shapes = (figure for k in selected for figure in figures(selection, ["effect"], name=selection._run.names[k]))
    paragraph = methods_paragraph(selection)
    share = "" if selection.pvalue is None else findings.share_sentence(selection)
    return (
        templates()
        .get_template("report.html")
        .render(
            _context(selection, max(_MOST_ROWS, selection.mask.sum()), margin),
            contrasts=pairs.label_rows(selection, selected, _MOST_CONTRASTS),
            pair_figures=[
                figure
                for each in selection._pairs[:_MOST_SENTENCES]
                for figure in figures(selection, ["pair"], found=each)
            ],
            selected="" if told else findings.selected_names(selection, 30),
            sentences=[sentences.finding(selection, k) for k in told],
            untold=len(selected) - len(told) if told else 0,
            set_sentences=sentences.of_sets(selection, _MOST_SENTENCES),
            scale_sentence=sentences.scale_sentence(selection),
            lacks=sentences.lacks(selection),
            counts=findings.counts(selection),
            title=findings.title(selection),
            scale=findings.scale(selection),
            share=share,
            checks=findings.checks(selection),
            forest=figures(selection, ["effects"]),
            manhattan=figures(selection, ["manhattan"]),
            shapes=list(islice(shapes, _MOST_SENTENCES)),
            importance=figures(selection, ["share" if share else "ranking", "tree"]),
            diagnostics=figures(selection, ["null", "differences", "losses"]),
            methods=paragraph,
            references=references_of(paragraph),
        )
    )


def figures(result: Result, kinds: list[str], **choices: Any) -> list[dict[str, str]]:
    from paribus._output.plots import report_figure

    drawn = filter(None, (report_figure(result, kind, **choices) for kind in kinds))
    return [{"caption": each.caption, "source": _url(each.svg), "narrow": _url(each.narrow_svg)} for each in drawn]


def _url(svg: bytes | None) -> str:
    return "" if svg is None else "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def _context(result: Result, most: int, margin: float = DEFAULT_MARGIN) -> dict[str, Any]:
    run, order, chosen = result._run, findings.ranking(result), findings.chosen(result)
    headings, cells = tables.table(result, order[:most])
    if isinstance(result, SelectionData) and verdicts.has_bounds(result):
        headings += verdicts.HEADINGS
        cells = [row + more for row, more in zip(cells, verdicts.cells(result, order[:most], margin), strict=True)]
    rows = [
        {
            "name": run.names[k],
            "members": "" if findings.is_spelled_out(result, k) else findings.member_list(result, k),
            "remarks": _remarks(result, k),
            "selected": chosen[k],
            "cells": row,
        }
        for k, row in zip(order[:most].tolist(), cells, strict=True)
    ]
    return {
        "result": result,
        "number": number,
        "headline": findings.headline(result),
        "treatment": " ".join(findings.treatment_sentences(result)),
        "score_name": findings.score_name(result),
        "sets": [
            {
                "label": sets.label(each, 60),
                "members": sets.member_list(each) if len(each.members) > 1 else "",
                "cells": sets.cells(result, each),
            }
            for each in sets.leading(result)
        ],
        "pair_headline": pairs.headline(result),
        "pairs": [
            {"title": pairs.title(each), "rows": pairs.rows(result, each)} for each in pairs.leading(result)[:most]
        ],
        "verdicts": verdicts.summary(result, margin, min(most, _MOST_CONTRASTS)),
        "set_headings": sets.HEADINGS,
        "set_legend": sets.LEGEND,
        "headings": headings,
        "rows": rows,
        "left_out": len(order) - len(rows),
    }


def _remarks(result: Result, k: int) -> list[str]:
    """What stands under a variable's name."""
    if (whole := findings.tested_as(result, k)) is not None:
        return [f"a form of {findings.in_words(result, whole, 80)}"]
    forms, blank = findings.forms(result, k), findings.blank(result, k)
    remarks = {
        "not tested": not result._run.tested[k],
        f"one variable with {forms}": forms,
        f"no slope, because {blank}": blank and isinstance(result, SelectionData),
    }
    return [remark for remark, applies in remarks.items() if applies]


@cache
def templates() -> Environment:
    return Environment(
        loader=PackageLoader("paribus._output"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
