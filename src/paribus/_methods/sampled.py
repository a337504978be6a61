"""Draws from the model of few effects, and the background that they show."""

from collections import defaultdict
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from paribus._inference.candidates import Candidates
from paribus._inference.posterior import Chains, Draws, chains_for, joined
from paribus._inference.sets import MOST_DOUBT
from paribus._methods.few_effects import FewEffects, few_effects
from paribus._methods.nuisances import Nuisances
from paribus._progress import step
from paribus._types import Floats, Ints

VISIBLE = 2.5
"""A term counts as an effect from this z-score. Whether smaller ones are there is the prior's guess, not the data's."""

# These bound the work. A step costs more in a large model, whose many sets also need less precision each.
_CHAINS, _FEWER_CHAINS, _LARGE_MODEL = 16, 8, 8
_BURN_IN, _BURN_IN_A_TERM = 40, 3
_ROUNDS, _STEPS_A_ROUND, _THINNING = 4, 80, 2
_SCATTER = 4  # further terms for the chains that start at random, so that they come to the data from above


class Posterior(NamedTuple):
    model: FewEffects
    draws: Draws
    """Of only the terms that count as effects."""
    chains: int
    features: list[list[int]]
    """Of each variable."""
    kinship: Floats | None
    """The variance of any background along each component of the table."""


@step("Looking for sets")
def sample_few_effects(nuisances: Nuisances, for_sets: bool = True) -> Posterior | None:
    """If not `for_sets`, the draws are needed only to measure a background."""
    nuisances = nuisances.in_blocks()
    variable_of, features = _variables(nuisances)
    model, rng = few_effects(nuisances, variable_of, len(features)), nuisances.seeds.stream("sets")
    if not (for_sets or model.pool.background.is_present):
        return None
    draws, chains = _sample(model, len(nuisances.regression.terms), rng)
    return Posterior(model, draws, chains.count, features, _kinship(model, chains))


def _variables(nuisances: Nuisances) -> tuple[Ints, list[list[int]]]:
    """Each column's variable, and each variable's features.

    Columns with the same ranks hold the same information, so only the shape of a model could prefer one. They are one
    variable, and so are duplicates.
    """
    problem, dictionary = nuisances.problem, nuisances.dictionary
    features, variable_of = problem.features, np.full(len(problem.active), -1)
    alone = {int(columns[0]): k for k, columns in enumerate(features.columns) if len(columns) == 1}
    same: dict[int | bytes, list[int]] = defaultdict(list)
    number: dict[int | bytes, int] = {}
    for k, columns in zip(*problem.tested_columns, strict=True):
        if (variable_of[columns] >= 0).any():  # an automatic group, whose columns are variables already
            continue
        slot = dictionary.slots_of(columns[:1])[0]
        key = (
            sha256(dictionary.ranks[slot].tobytes()).digest()
            if len(columns) == 1 and slot < dictionary.n_values
            else int(k)
        )
        # A duplicate or a form is tested under another name, and has an untested feature of its own.
        same[key] += dict.fromkeys([int(k), *(alone[j] for j in features.columns[k].tolist() if j in alone)])
        variable_of[columns] = number.setdefault(key, len(number))
    return variable_of, list(same.values())


def _sample(model: FewEffects, size: int, rng: np.random.Generator) -> tuple[Draws, Chains]:
    """Half the chains start at the regression, which has `size` terms, and half far from it."""
    lines = np.flatnonzero(model.roles.is_line)
    count = _CHAINS if size <= _LARGE_MODEL else _FEWER_CHAINS
    starts = [np.arange(size) if k % 2 else rng.permutation(lines)[: size + _SCATTER] for k in range(count)]
    chains, kept = chains_for(model.pool, starts, rng), []
    chains.run(steps := _BURN_IN + _BURN_IN_A_TERM * (size + _SCATTER), steps)
    for number in range(_ROUNDS):
        kept += [_effects(model, each) for each in chains.run(_STEPS_A_ROUND + size, _THINNING)]
        if number in (0, _ROUNDS - 1):
            candidates = Candidates(draws := joined(kept), model.roles, count)
            if candidates.unsettled.sum() < 1 - MOST_DOUBT:
                break  # the variables in doubt cannot make up a set, even all together
    return draws, chains


def _kinship(model: FewEffects, chains: Chains) -> Floats | None:
    if not (background := model.pool.background).is_present:
        return None
    return chains.level_chances(_unshadowed(model, chains.clear_terms)) @ background.variances


def _unshadowed(model: FewEffects, terms: Ints) -> Ints:
    """With each shadow's line in its place. A shadow is made of all columns, and would stand in for the background."""
    is_real = (model.roles.is_line | model.roles.is_bent)[terms] | (terms < 0)
    terms = np.sort(np.where(is_real, terms, model.roles.lines[0, terms]))
    return np.where(np.diff(terms, prepend=-1) > 0, terms, -1)


def _effects(model: FewEffects, draws: Draws) -> Draws:
    """Without the terms that are too small, or that stand beside their column's shadow.

    What a column adds to its shadow is the conditional test's question, which that test answers on fewer assumptions.
    """
    (terms, slopes), columns = draws, model.columns[draws.terms]
    shadows = np.where((terms >= 0) & (~model.roles.is_line & ~model.roles.is_bent)[terms], columns, -1)
    counts = ((slopes**2).sum(2) >= VISIBLE**2) & (columns[:, :, None] != shadows[:, None]).all(2)
    return Draws(np.where(counts, terms, -1), slopes)
