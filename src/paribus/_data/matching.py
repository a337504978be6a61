"""Matched case-control sets: checking those that were named, and noticing those that were not."""

import numpy as np
from scipy.stats import binom

from paribus._data.frames import Table
from paribus._data.limits import MIN_CLUSTERS
from paribus._data.outcome import Response
from paribus._data.sampling import Sampling, crossed, numbered
from paribus._errors import InputError
from paribus._types import Bools, Floats, Ints

_AGREEING = 0.8  # of the sets; the others may have lost a row, or hold a second case
_BY_CHANCE = 1e-6  # that so many groups of independent rows hold the same number of cases
_LARGEST_SET = 20  # rows; a column with larger levels is adjusted for like any other, with little bias


def is_compared(cases: Bools, sets: Ints, kept: Bools) -> Bools:
    """The `kept` rows of the sets in which those hold both a case and a control."""
    has_case, has_control = (np.bincount(sets, kept & side) > 0 for side in (cases, ~cases))
    return np.asarray(kept & (has_case & has_control)[sets])


def lone_rows(response: Response, kept: Bools) -> Bools:
    """Those of the matched sets that hold no contrast, once the other rows are left out."""
    if response.matched is None:
        return np.zeros_like(kept)
    if others := [role for role in response.companions if role != "matched"]:
        raise InputError(f"matched is for cases and controls, so it does not go with {others[0]}; pass it as clusters.")
    if len(values := np.unique(response.values[kept])) != 2:
        raise InputError(
            f"With matched, the outcome must tell cases from controls, but it has {len(values):,} value(s). For any "
            "other outcome, pass the sets as clusters (--cluster)."
        )
    sets = response.matched.values.astype(int)
    compared = is_compared(response.values == values[0], sets, kept)
    if (count := len(np.unique(sets[compared]))) < MIN_CLUSTERS:
        raise InputError(f"{count} matched set(s) hold both a case and a control, and {MIN_CLUSTERS} are needed.")
    return kept & ~compared


def check_sets(sampling: Sampling, sets: Ints) -> None:
    for what, each in {"weight": sampling.weights, "stratum": sampling.strata, "cluster": sampling.units}.items():
        if each is not None and crossed(sets, each).max() > sets.max():
            raise InputError(f"The rows of a matched set are taken as one, so they must all have the same {what}.")


def fixed_by_sets(table: Table, sets: Ints) -> Bools:
    """The columns that differ within no set."""
    ordered, starts = table.values[np.argsort(sets)], np.append(0, np.bincount(sets).cumsum()[:-1])
    return np.asarray(~(np.fmax.reduceat(ordered, starts) > np.fmin.reduceat(ordered, starts)).any(0))


def refuse_unnamed_sets(response: Response, table: Table, clusters: Ints | None, distinct: Ints) -> None:
    """The periods up to each person's one event look just like matched sets, so only the user can tell."""
    if response.companions or len(np.unique(response.values)) != 2:
        return
    cases, rows = response.values == response.values[0], len(table.values)
    possible = np.flatnonzero((distinct <= rows / (2 * _AGREEING)) & (distinct * _LARGEST_SET >= rows)).tolist()
    found: dict[str, Floats | Ints] = {} if clusters is None else {"clusters": clusters}
    found |= {f"levels of {table.names[j]!r}": table.values[:, j] for j in possible if distinct[j] >= MIN_CLUSTERS}
    for what, labels in found.items():
        if _is_fixed(cases, groups := numbered(labels)) or _is_fixed(~cases, groups):
            raise InputError(
                f"The {what} hold the same number of cases far more often than chance would give, as matched sets do, "
                "and an ordinary analysis of those is wrong. Pass them as matched (--matched) instead; or if the rows "
                "were not matched, pass dependence='ignore' (--dependence ignore)."
            )


def _is_fixed(cases: Bools, groups: Ints) -> bool:
    counts, sizes = np.bincount(groups, cases).astype(int), np.bincount(groups)
    usual = int(np.bincount(counts).argmax())
    agreeing = int(((counts == usual) & (counts > 0) & (counts < sizes)).sum())
    if agreeing < _AGREEING * len(sizes):
        return False
    return bool(binom.sf(agreeing - 1, len(sizes), binom.pmf(usual, sizes, cases.mean()).mean()) < _BY_CHANCE)
