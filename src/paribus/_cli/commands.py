"""The commands and their help."""

from pathlib import Path
from typing import Any

import click

from paribus import __version__
from paribus._cli import options
from paribus._cli.exits import PlainGroup
from paribus._cli.runs import run_demo, run_on_file, show_saved


@click.group("paribus", cls=PlainGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="paribus")
def main() -> None:
    """Which variables matter for an outcome, all else being equal.

    Try 'paribus demo', then 'paribus select FILE --target COL'.
    """


@main.command()
@options.together(options.table, options.rates, options.margin, options.work, options.output)
def select(**flags: Any) -> None:
    """Find the variables that matter, given all the others.

    FILE is a table with a header (CSV, TSV, Excel, Parquet, Stata, SPSS, SAS or R), or PLINK .bed, VCF or AnnData.
    """
    run_on_file("select", flags)


@main.command()
@options.table
@click.option(
    "--method",
    type=click.Choice(["robust-cpi", "half-cpi", "cpi", "loco", "sage", "pfi"]),
    default="robust-cpi",
    show_default=True,
    help="The estimator. sage lets near copies share their credit; pfi measures only the model's reliance.",
)
@click.option("--draws", type=click.IntRange(min=1), metavar="N", help="Draws for each row; for sage, orders.")
@click.option("--loss", default="auto", metavar="NAME", help="A loss or a scorer, such as roc_auc or concordance.")
@options.together(options.rates, options.work, options.output)
def importance(method: str, draws: int | None, loss: str, **flags: Any) -> None:
    """Estimate how much each variable matters.

    FILE is a table with a header (CSV, TSV, Excel, Parquet, Stata, SPSS, SAS or R), or PLINK .bed, VCF or AnnData.
    """
    run_on_file("importance", flags, method=method, n_draws=draws, loss=loss)


@main.command()
@options.table
@click.option(
    "--method", type=click.Choice(["cpi", "lasso", "shapley"]), default="cpi", show_default=True, help="The statistic."
)
@click.option("--sampler", type=click.Choice(["sequential", "gaussian"]), help="The knockoffs for lasso and shapley.")
@click.option("--draws", type=click.IntRange(min=1), metavar="N", help="Knockoff draws to combine.")
@options.together(options.knockoff_rates, options.work, options.output)
def knockoffs(method: str, sampler: str | None, draws: int | None, **flags: Any) -> None:
    """Select variables by the knockoff threshold.

    FILE is a table with a header (CSV, TSV, Excel, Parquet, Stata, SPSS, SAS or R), or PLINK .bed, VCF or AnnData.
    """
    run_on_file("knockoffs", flags, method=method, sampler=sampler, n_draws=draws)


@main.command()
@click.argument("saved", type=options.PATH)
@click.option(
    "--explain",
    type=options.column,
    multiple=True,
    metavar="NAME",
    help="Instead, say why this variable was or was not selected. Repeatable.",
)
@click.option("--outcome", type=options.column, metavar="NAME", help="Of a run with several targets, only this one.")
@options.together(options.rates, options.margin, options.output)
def show(saved: Path, **flags: Any) -> None:
    """Print or report a saved run, at any error rate.

    SAVED is a file written by --save. It keeps its own error rate unless you give another.
    """
    show_saved(saved, flags)


@main.command()
@options.output
def demo(**flags: Any) -> None:
    """Run 'select' on a real study of 442 diabetes patients."""
    run_demo(flags)
