"""Whether a table is analysed whole or in blocks, and the blocks' turns."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import NamedTuple

import numpy as np

from paribus._blocks.cells import Cells
from paribus._blocks.groupings import Groupings
from paribus._blocks.pool import Pool
from paribus._blocks.summary import Summary
from paribus._data import limits
from paribus._data.problem import Block, Problem
from paribus._data.row_blocks import NEED_ALL_ROWS, Dealt, Keywords, Source, check_vectors
from paribus._errors import InputError
from paribus._families.losses import LossChoice
from paribus._methods.nuisances import Nuisances
from paribus._parallel import Workers
from paribus._progress import step
from paribus._recipes import SELECT, Analysis, fitted_to_rows, in_the_population
from paribus._results.importance import ImportanceData
from paribus._seeds import Seeds
from paribus._types import Floats, Ints, Name

POOLED_METHODS = (SELECT, "robust-cpi", "half-cpi", "cpi")


class Recipe(NamedTuple):
    """The arguments of `in_the_population`."""

    method: str
    cv: object
    loss: LossChoice = "auto"
    draws: int | None = None
    hints: bool = False


class _Plan(NamedTuple):
    """What the first block settles for the others."""

    arguments: Keywords
    recipe: Recipe
    groupings: Groupings
    cells: dict[int, Cells]
    references: dict[Name, str]


class _NeedsAllRows(Exception):
    """Its text says why, to follow "because"."""


def population_result(arguments: Keywords, recipe: Recipe) -> ImportanceData:
    """`arguments` are those of `fitted_to_rows`. The way depends on the table's shape, and not on how it is held."""
    source = Source.of(arguments)
    if source.is_tall:
        arguments = arguments | {"seeds": Seeds.of(arguments["rng"])}
        can_be_whole = source.shape[0] * source.shape[1] <= limits.MAX_CELLS
        try:
            return _in_blocks(source, arguments, recipe)
        except _NeedsAllRows as reason:
            if not can_be_whole:
                raise InputError(
                    f"The table cannot be analysed in blocks of rows, because {reason}. And with {source.shape[0]:,} "
                    f"rows and {source.shape[1]:,} columns it is past the limit of {limits.MAX_CELLS:,} cells."
                ) from None
    return in_the_population(fitted_to_rows(**arguments | source.whole()), *recipe).result


def _in_blocks(source: Source, arguments: Keywords, recipe: Recipe) -> ImportanceData:
    if given := [key for key in (*NEED_ALL_ROWS, "unlabeled", "sampler") if arguments[key] is not None]:
        raise _NeedsAllRows(f"{given[0]} was given")
    if isinstance(arguments["features"], str | Mapping):
        raise _NeedsAllRows("groups have no slope to pool")
    if recipe.method not in POOLED_METHODS or recipe.loss != "auto" or not isinstance(recipe.cv, Real | str):
        raise _NeedsAllRows("that takes the default loss, a cpi method, and no splits of your own")
    notes = check_vectors(arguments, source.shape[0])
    with source.dealt() as dealt:
        with step(f"Block 1 of {dealt.blocks}"):
            plan, pool = _first(dealt, arguments, recipe)
        fetch = partial(_later_block, dealt, plan)
        for summary in Workers(arguments["n_jobs"]).fetching("Further blocks", _later, fetch, dealt.blocks - 1):
            pool.add(summary)
        result = pool.result()
        traces = (run := result._run).traces
        traces = traces and replace(traces, rows=dealt.positions(0)[traces.rows])
    return replace(result, _run=replace(run, traces=traces, notes=(*run.notes, *notes)))


def _first(dealt: Dealt, arguments: Keywords, recipe: Recipe) -> tuple[_Plan, Pool]:
    data = dealt.block(0)
    nuisances = _fitted(arguments | data)
    problem, groupings = (
        nuisances.problem,
        Groupings.of(nuisances, data.get("clusters") is not None, arguments["dependence"] == "auto"),
    )
    is_tied = problem.is_series or problem.shared.order is not None or problem.shared.cycles
    if is_tied or "as copies" in problem.dependence or not groupings.covers(problem):
        raise _NeedsAllRows(
            f"its rows are alike {problem.dependence[-1]}; if they are independent, pass dependence='ignore' "
            "(--dependence ignore)"
        )
    features, columns = problem.tested_columns
    nuisances.sampler.laws(columns)
    cells = {k: Cells.around(nuisances, own, dealt.rows) for k, own in zip(features.tolist(), columns, strict=True)}
    plan = _Plan({}, recipe, groupings, cells, {})
    analysis = _analysed(nuisances, data, dealt.positions(0) / dealt.rows, plan, True)
    if analysis.allowed.has_background:
        raise _NeedsAllRows("its rows share a background, as relatives do")
    pool = Pool(groupings, analysis.allowed.followers)
    pool.add(Summary.of(analysis, data.get("clusters")))
    names, variables = problem.table.names, analysis.estimates.variables.values()
    settled = {
        "task": nuisances.family.task,
        "without": [names[j] for j in np.flatnonzero(problem.active & ~analysis.nuisances.problem.active)],
        "n_jobs": 1,
    }
    later = {key: value for key, value in arguments.items() if key not in data} | settled
    recipe = recipe._replace(method="robust-cpi" if recipe.method == SELECT else recipe.method, hints=False)
    references = {names[each.columns[0]]: each.contrasts[0][1] for each in variables}
    return _Plan(later, recipe, groupings, cells, references), pool


def _later_block(dealt: Dealt, plan: _Plan, k: int) -> tuple[_Plan, Keywords, Floats]:
    return plan, dealt.block(k + 1), dealt.positions(k + 1) / dealt.rows


def _later(task: tuple[_Plan, Keywords, Floats]) -> Summary:
    plan, data, places = task
    return Summary.of(_analysed(_fitted(plan.arguments | data), data, places, plan, False), data.get("clusters"))


def _fitted(arguments: Keywords) -> Nuisances:
    """A block may be refused where the table would not be, as with a few events."""
    try:
        return fitted_to_rows(**arguments)
    except InputError as error:
        raise _NeedsAllRows(f"one block, with its rows counted anew, was refused ({str(error).rstrip('.')})") from None


def _analysed(nuisances: Nuisances, data: Keywords, places: Floats, plan: _Plan, is_first: bool) -> Analysis:
    groups = plan.groupings.membership(nuisances.problem, data.get("clusters"), places)
    block = Block(is_first, groups, plan.references, partial(_cells, plan.cells, nuisances.problem))
    problem = replace(nuisances.problem, block=block)
    return in_the_population(nuisances.amended(problem=problem), *plan.recipe)


def _cells(cells: dict[int, Cells], problem: Problem, feature: int) -> tuple[Ints, int]:
    return cells.get(feature, Cells({})).of(problem)
