"""What missing cells do to the tests, given which columns matter."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from paribus._data.limits import MIN_ROWS
from paribus._errors import InputError, listing
from paribus._methods.nuisances import Nuisances
from paribus._nuisance.samplers.gaps import StandIns
from paribus._regression.penalty import penalty
from paribus._regression.products import inner
from paribus._types import Bools, Floats, Ints

_HARMLESS_SHIFT = 1.0  # in standard errors, if filling the gaps removed none of it; it removes most
_FEWEST_LEFT = 0.1  # of a column's rows; past that, more are given up only for a shift that those left would show


def find_stand_ins(nuisances: Nuisances, idle: Sequence[int]) -> StandIns:
    """Where a column that matters is missing, those that predict it predict the outcome, so are not tested there.

    The regression's curves of the `idle` columns only mark their gaps.
    """
    problem = nuisances.problem
    gaps = np.isnan(problem.table.values)
    if not (gappy := np.flatnonzero(problem.active & ~problem.categorical & gaps.any(0))).size:
        return {}
    stand_ins: dict[int, list[int]] = defaultdict(list)
    for _, j, k, lean in sorted(_shifts(nuisances, gappy, idle), reverse=True):
        rows = ~gaps[:, np.array([j, *stand_ins.get(j, [])])].any(1)
        lost = (rows & gaps[:, k]).sum()
        is_cheap = rows.sum() - lost >= max(MIN_ROWS, _FEWEST_LEFT * (~gaps[:, j]).sum())
        if is_cheap or lean * lost > _HARMLESS_SHIFT * np.sqrt(rows.sum()):
            stand_ins[j].append(k)
    return dict(stand_ins)


def holding(nuisances: Nuisances, stand_ins: StandIns) -> Nuisances:
    problem, gaps = nuisances.problem, np.isnan(nuisances.problem.table.values)
    if held := {j: each for j, each in stand_ins.items() if (~gaps[:, [j, *each]].any(1)).sum() >= MIN_ROWS}:
        names, absent = problem.table.names, sorted({k for each in held.values() for k in each})
        note = (
            f"Other columns stand in for {listing((names[k] for k in absent), 8)} on the rows with gaps there. So "
            f"these were tested only on the other rows: {listing((names[j] for j in sorted(held)), 8)}. "
            "Recovering the missing values would give those tests more rows."
        )
        problem = replace(problem, notes=(*problem.notes, note))
    return nuisances.amended(problem=problem, sampler=nuisances.sampler.holding(stand_ins))


def _shifts(nuisances: Nuisances, gappy: Ints, idle: Sequence[int]) -> list[tuple[float, int, int, float]]:
    """How far the z-score of a column j could move because k is missing, where that is not harmless.

    With j and k, and j's correlation with the outcome on the rows that lack k, if it only stands in there.
    """
    problem, regression, sampler = nuisances.problem, nuisances.regression, nuisances.sampler
    dictionary, rows = nuisances.dictionary, len(problem.table.values)
    # A column that is filled from one in the regression may be the real one, and have lost its place to that.
    chosen = set(dictionary.columns_of(regression.terms)).difference(idle)
    chosen.update(dictionary.columns_of(term for term in regression.terms if term.is_linear))
    reads = {k: set(sampler.dictionary.columns_of(sampler.fillings[k].terms)) for k in gappy.tolist()}
    if not (needed := [k for k, read in reads.items() if k in chosen or read & chosen]):
        return []
    features, gaps = problem.tested_columns[1], np.isnan(problem.table.values)
    laws = sampler.rough_laws(features)
    lines = np.concatenate([law.residuals[:, :rows] for law in laws])
    home = np.repeat(np.arange(len(laws)), [len(law.residuals) for law in laws])
    leans: dict[tuple[int, int], float] = {}
    squares, free = lines**2, np.array([law.free[:rows] for law in laws], dtype=np.float32)
    seen = np.array([~gaps[:, columns].all(1) for columns in features], dtype=np.float32)
    for k in needed:
        fit, observed = sampler.fillings[k], ~gaps[:, k]
        # The two residuals' correlation is minus the partial one.
        left = fit.residuals[:rows]
        spreads = np.sqrt(inner(1.0 * observed, squares) * inner(left**2, free)[home]) + 1e-12
        sizes = np.zeros(len(laws))
        np.maximum.at(sizes, home, np.abs(lines @ left) / spreads)
        is_clear = sizes**2 * inner(1.0 * observed, free) > penalty(len(laws))
        is_unknown = inner(1.0 * observed, seen) < MIN_ROWS  # hardly ever observed with k, and so perhaps its copy
        sizes[is_unknown], is_clear[is_unknown] = 1, True
        bent = set(sampler.dictionary.columns_of(term for term in fit.terms if not term.is_linear))
        worth = regression.worth(k, rows) if k in chosen else 1.0  # one standard error passes unseen
        unshielded, effect = _unshielded(nuisances, gaps, k), np.sqrt(worth / observed.sum())
        for columns, size, clear in zip(features, sizes.tolist(), is_clear.tolist(), strict=True):
            for j in columns.tolist() if k not in columns else []:
                if k in chosen:
                    lean = max(1.0 if j in bent else size * (clear or j in reads[k]), unshielded[j])
                else:
                    lean = size * (j in chosen and j in reads[k])
                leans[j, k] = max(effect * lean, leans.get((j, k), 0))
    roots = np.sqrt(gaps.sum(0))
    return [(lean * roots[k], j, k, lean) for (j, k), lean in leans.items() if lean * roots[k] > _HARMLESS_SHIFT]


def _unshielded(nuisances: Nuisances, gaps: Bools, k: int) -> Floats:
    """Each column's clear correlation with k, times the share of k's gaps in which a close neighbour is missing too.

    Columns that rise and fall together go missing together, and then those further off stand in.
    """
    dictionary, sizes = nuisances.dictionary, np.zeros(gaps.shape[1])
    if nuisances.sampler.fillings[k].is_selective:
        own = dictionary.coarse[dictionary.slots_of([k])]
        np.maximum.at(sizes, dictionary.owner, np.abs(dictionary.coarse @ own.T).max(1) / len(gaps))
        sizes[k] = 0
        sizes[sizes**2 * len(gaps) < penalty(len(sizes))] = 0
        sizes *= gaps[np.ix_(gaps[:, k], np.argsort(-sizes, kind="stable")[:2])].any(1).mean()
    return sizes


def gap_terms(nuisances: Nuisances, slots: Sequence[int]) -> Iterator[tuple[int, Floats]]:
    """For these slots of the outcome's dictionary, what gaps could pass off as their lines.

    Those are a column's own gaps, which a wrong filling leaves to be explained; and its line where it stands in.
    """
    dictionary, sampler, values = nuisances.dictionary, nuisances.sampler, nuisances.problem.table.values
    first = {int(dictionary.owner[slot]): slot for slot in reversed(slots)}
    for j, slot in first.items():
        if j in sampler.fillings:
            yield slot, 1.0 * np.isnan(values[:, j])
        for k in sampler.stand_ins.get(j, ()):
            line, gaps = dictionary.linear[slot], np.isnan(values[:, k])
            yield slot, gaps * (line - line[gaps].mean())


def testable(nuisances: Nuisances) -> Bools:
    """For all features: whether it is to be tested, and other columns' gaps leave it enough rows."""
    features, sampler = nuisances.problem.features, nuisances.sampler
    is_left = features.tested & [not sampler.holds_every_row(each) for each in nuisances.problem.drawn_columns]
    if not is_left.any():
        raise InputError(
            f"No variable can be tested, as hardly any row has it together with the columns that it could stand in "
            f"for: {listing(compress(features.names, features.tested), 8)}. Test them as a group, or leave out the "
            "columns that have many gaps."
        )
    return np.asarray(is_left)
