"""The flags that commands share."""

import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from paribus._data.limits import DEPENDENCE
from paribus._families import tasks
from paribus._inference.rule import CORRECTIONS, DEFAULT_CONFIDENCE, DEFAULT_FDR, DEFAULT_MARGIN

Decorator = Callable[[Any], Any]

PATH = click.Path(path_type=Path, readable=False)


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def column(text: str) -> str:
    """A name as the file reader spells it, also where an ASCII locale could not decode the argument."""
    return unicodedata.normalize("NFC", text.encode(errors="surrogateescape").decode(errors="replace").strip())


table = together(
    click.argument("file", type=PATH),
    click.option(
        "--target",
        type=column,
        required=True,
        multiple=True,
        metavar="COL",
        help="The outcome. For select, also several: repeated, as A,B, or as a pattern such as 'trait_*'.",
    ),
    click.option("--event", type=column, metavar="COL", help="For a censored time: whether it ended in the event."),
    click.option("--event-code", type=column, metavar="VALUE", help="The event of interest, where --event has codes."),
    click.option("--entry", type=column, metavar="COL", help="For a censored time: when observation of the row began."),
    click.option("--matched", type=column, metavar="COL", help="For cases and controls: each row's matched set."),
    click.option("--exposure", type=column, metavar="COL", help="For a count: how long each row was observed."),
    click.option("--order", type=column, metavar="A,B,C", help="For grades: the outcome's labels, lowest first."),
    click.option("--treatment", type=column, metavar="COL", help="Ask what changes the effect of this two-arm column."),
    click.option("--drop", type=column, multiple=True, metavar="COL", help="Leave this column out. Repeatable."),
    click.option("--labels", type=column, multiple=True, metavar="COL,COL", help="Columns whose numbers are labels."),
    click.option(
        "--missing",
        type=column,
        multiple=True,
        metavar="[COL,COL=]CODE,CODE",
        help="Codes for no value, such as -9, or age=999. Repeatable.",
    ),
    click.option("--cluster", type=column, metavar="COL", help="Marks rows that belong together, such as a patient."),
    click.option("--weight", type=column, metavar="COL", help="Holds sampling weights."),
    click.option("--frequency", type=column, metavar="COL", help="In a table of counts: how often each row occurred."),
    click.option("--strata", type=column, metavar="COL", help="Holds the strata of a survey."),
    click.option("--time", type=column, metavar="COL", help="Holds the time of each row, as a number or a date."),
    click.option(
        "--dependence",
        type=click.Choice(DEPENDENCE),
        default="auto",
        help="Whether to look for rows that are copies or alike, and allow for them.",
    ),
    click.option(
        "--features",
        type=column,
        multiple=True,
        metavar="auto|COL,COL",
        help="Test only these columns, adjusting for the rest. 'auto' reports correlated columns as groups.",
    ),
    click.option("--groups", type=PATH, metavar="FILE", help="Test groups, from a table headed column,group."),
    click.option("--unlabeled", type=PATH, metavar="FILE", help="More rows, without an outcome, for the sampler."),
    click.option(
        "--task",
        type=click.Choice(tasks()),
        default="auto",
        help="The kind of outcome.",
    ),
    click.option("--transpose", is_flag=True, help="FILE has a row for each variable, and a column for each sample."),
    click.option("--join", type=PATH, metavar="FILE", help="Add the columns of this file, such as the outcome."),
    click.option(
        "--on", type=column, metavar="COL", help="For --join: the column that names the rows; for genotypes, IID."
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of an Excel workbook, or the table of an R workspace."),
    click.option("--decimal", metavar=".|,", help="The decimal mark, where the file leaves it in doubt."),
    click.option("--encoding", default="utf-8-sig", metavar="NAME", help="Of text files.  [default: utf-8]"),
)

_fdr = click.option("--fdr", type=float, metavar="Q", help=f"The false discovery rate.  [default: {DEFAULT_FDR}]")
_fdp = together(
    click.option("--fdp", type=float, metavar="Q", help="Instead, bound the share of false discoveries."),
    click.option("--confidence", type=float, metavar="C", help=f"Of the --fdp bound.  [default: {DEFAULT_CONFIDENCE}]"),
)
knockoff_rates = together(_fdr, _fdp)
rates = together(
    _fdr,
    click.option(
        "--correction",
        type=click.Choice(CORRECTIONS),
        help="For --fdr: Benjamini-Hochberg, or Benjamini-Yekutieli for any dependence.  [default: bh]",
    ),
    click.option("--fwer", type=float, metavar="A", help="Instead, bound the chance of any false discovery."),
    _fdp,
)

margin = click.option(
    "--margin",
    type=float,
    metavar="SHARE",
    help=f"Rule out the variables shown to explain less than this share.  [default: {DEFAULT_MARGIN}]",
)

work = together(
    click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="The random seed.  [default: 0]"),
    click.option("--jobs", type=int, metavar="N", help="Threads to use; -1 for one a core.  [default: 1]"),
    click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler."),
)

output = together(
    click.option(
        "--format",
        type=click.Choice(["table", "json", "csv"]),
        default="table",
        show_default=True,
        help="Of standard output.",
    ),
    click.option("--report", type=PATH, metavar="OUT.html", help="Also write a report, as one page."),
    click.option("--save", type=PATH, metavar="OUT.json", help="Also save the run, for 'paribus show'."),
)
