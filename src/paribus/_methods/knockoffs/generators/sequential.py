"""Knockoffs for any column types: each feature is drawn given the other columns and the knockoffs made so far.

Features that are independent given all the rest can be drawn in any order with the same result. So they are drawn
together, in rounds, and the conditional sampler is set up once a round instead of once a feature.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from paribus._data.frames import Table
from paribus._data.problem import Problem
from paribus._nuisance.samplers.fitting import Sampler
from paribus._nuisance.samplers.protocol import Law
from paribus._parallel import Workers
from paribus._regression.dictionary import Dictionary
from paribus._seeds import Seeds
from paribus._types import Bools, Floats, Ints

_MOST_ROUNDS = 60  # bounds the work; a note says when it is reached
_CLOSEST = 2  # a column in a chain has two neighbours
_FALSE_LINKS = 0.05  # for each feature
_BLOCK_SLOTS = 512  # bounds the memory of one step


class SequentialGenerator:
    """`sampler` is fitted to `problem`, and `choice` is the user's argument from which it was made."""

    def __init__(self, choice: Any, sampler: Sampler, problem: Problem, features: Sequence[Ints]) -> None:
        self.name = "sequential" if choice is None else f"sequential ({sampler.name})"
        self.notes = sampler.notes(problem, problem.tested_columns[0], problem.features.tested)
        self._choice, self._features, self._dictionary = choice, features, sampler.dictionary
        self._problem = replace(problem, sampling=sampler.dictionary.sampling, unlabeled=problem.unlabeled[:0])
        self._first_laws = sampler.laws(features)
        # The best-determined first: each knockoff makes the laws of its neighbours harder to learn.
        unexplained = [law.residuals.var(1).max(initial=0) for law in self._first_laws]
        self._order: list[int] = np.argsort(np.round(unexplained, 1), kind="stable").tolist()
        self._links = _residual_links(self._first_laws, self._problem.sampling.weights)
        for k, other in _closest_pairs(sampler.dictionary, features):
            self._links[k].add(other)
            self._links[other].add(k)

    def draw(self, seeds: Seeds) -> Floats:
        values, weights = self._dictionary.values, self._problem.sampling.weights
        knockoffs, rows = values.copy(), np.arange(len(values))
        waiting, drawn = self._order, np.zeros(values.shape[1], dtype=bool)
        for number in range(1, _MOST_ROUNDS + 1):
            ready = waiting if number == _MOST_ROUNDS else _unlinked(waiting, self._links)
            laws = self._laws(ready, knockoffs, drawn, seeds)
            # A knockoff depends on its original's neighbours, and so links them to each other.
            free = _unlinked(range(len(ready)), _residual_links(laws, weights))
            if number == _MOST_ROUNDS and len(free) < len(ready):
                free = list(range(len(ready)))
                self.notes += [
                    "The columns are so densely linked that some sequential knockoffs were drawn side by side, which "
                    "weakens their correlation; method='cpi' or Gaussian knockoffs suit this table better."
                ]
            for place in free:
                columns = self._features[ready[place]]
                knockoffs[:, columns] = laws[place].draw(rows, 1, seeds.stream("sequential knockoffs", *columns))[0]
                drawn[columns] = len(laws[place].residuals) > 0
            done = {ready[place] for place in free}
            waiting = [k for k in waiting if k not in done]
            if not waiting:
                break
        return knockoffs

    def _laws(self, ready: list[int], knockoffs: Floats, drawn: Bools, seeds: Seeds) -> list[Law]:
        if not drawn.any():
            return [self._first_laws[k] for k in ready]
        problem, values = self._problem, self._dictionary.values
        sources = np.append(np.arange(len(drawn)), np.flatnonzero(drawn & _varies(knockoffs)))
        levels = {k: problem.table.levels[j] for k, j in enumerate(sources.tolist()) if j in problem.table.levels}
        names = tuple(problem.table.names[j] for j in sources)  # which say what is a code
        table = Table(names, np.hstack([values, knockoffs[:, sources[len(drawn) :]]]), levels)
        sampler = Sampler(
            self._choice, replace(problem, table=table, active=problem.active[sources]), seeds, Workers(1)
        )
        return sampler.laws(self._features[k] for k in ready)


def _varies(values: Floats) -> Bools:
    """A rare flag's knockoff can come out constant."""
    return np.asarray(np.fmax.reduce(values) > np.fmin.reduce(values))


def _unlinked(candidates: Sequence[int], links: Sequence[set[int]]) -> list[int]:
    chosen: set[int] = set()
    for k in candidates:
        if links[k].isdisjoint(chosen):
            chosen.add(k)
    return [k for k in candidates if k in chosen]


def _residual_links(laws: Sequence[Law], weights: Floats) -> list[set[int]]:
    """For each law, the others whose residuals are correlated with its own."""
    home = np.repeat(np.arange(len(laws)), [len(law.residuals) for law in laws])
    unit = _unit(np.concatenate([law.residuals for law in laws]), weights)
    links: list[set[int]] = [set() for _ in laws]
    for start in range(0, len(home), _BLOCK_SLOTS):
        left, right = np.nonzero(np.abs(unit[start : start + _BLOCK_SLOTS] @ unit.T) > _chance(len(home), weights))
        for k, other in zip(home[start + left].tolist(), home[right].tolist(), strict=True):
            links[k].add(other)
            links[other].add(k)
    return links


def _closest_pairs(dictionary: Dictionary, features: Sequence[Ints]) -> list[tuple[int, int]]:
    """Each feature with those it depends on most by value or by size, as residuals can hide a curved link."""
    slots, weights = [dictionary.slots_of(columns) for columns in features], dictionary.sampling.weights
    home = np.repeat(np.arange(len(features)), [len(own) for own in slots])
    linear = dictionary.coarse[np.concatenate(slots)]
    views = [_unit(linear, weights), _unit(np.abs(linear), weights)]
    pairs: list[tuple[int, int]] = []
    for start in range(0, len(home), _BLOCK_SLOTS):
        block = slice(start, start + _BLOCK_SLOTS)
        strength = np.max([np.abs(left[block] @ right.T) for left in views for right in views], axis=0)
        strength[home[block, None] == home] = 0
        best = np.argpartition(-strength, min(_CLOSEST, len(home)) - 1, axis=1)[:, :_CLOSEST]
        slot, rank = np.nonzero(np.take_along_axis(strength, best, 1) > _chance(4 * len(home), weights))
        pairs += zip(home[start + slot].tolist(), home[best[slot, rank]].tolist(), strict=True)
    return pairs


def _unit(values: Floats, weights: Floats) -> Floats:
    centred = (values - (values @ weights / len(weights))[:, None]) * np.sqrt(weights)
    return np.asarray(centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9), dtype=np.float32)


def _chance(comparisons: int, weights: Floats) -> float:
    """The correlation that so many unrelated columns seldom reach."""
    return float(-ndtri(_FALSE_LINKS / 2 / comparisons) * np.sqrt(np.mean(weights**2) / len(weights)))
