"""Each variable's p-value in a regression on it alone: the same estimate as the analysis, beside no other column."""

from collections import defaultdict

import numpy as np

from paribus._inference.components import most_components, principal_components
from paribus._methods.estimates.fits import Apart, Fits, Terms
from paribus._methods.nuisances import Nuisances
from paribus._regression.budget import blocks_of_estimates
from paribus._regression.dictionary import Kind
from paribus._types import Floats, Ints

_CLEARLY_NULL = 0.1
"""Above this p-value, the score test stands for the likelihood ratio, which takes several times as long. They differ
in the tail, where a rare flag and a rare outcome make the score far too sure."""
_FAR = 3.0  # standard deviations, which a normal column seldom passes
_SECOND_CHANCE = 0.01  # of the error rate, which is too little to show in a p-value's first two digits


def marginal_pvalues(nuisances: Nuisances, features: Ints) -> Floats:
    """Of a number's line, or of all the levels of a label or the lines of a group together."""
    fits, dictionary = Fits(nuisances, nuisances.outcome.neutral(), []), nuisances.sampler.dictionary
    columns = [nuisances.problem.drawn_columns[k] for k in features]
    slots, (rows, outputs) = [_slots(nuisances, each) for each in columns], nuisances.outcome.matrix.shape
    batches: dict[tuple[Apart, int], list[int]] = defaultdict(list)
    for place, own in enumerate(columns):
        batches[fits.alone(own), len(slots[place])].append(place)
    tasks = [
        (apart, places[block])
        for (apart, count), places in batches.items()
        for block in blocks_of_estimates(len(places), 2 * count * rows, outputs)
    ]

    def tested(apart: Apart, places: list[int]) -> Floats:
        own = np.array([slots[k] for k in places])
        lines = _observed(nuisances, dictionary.linear[own], dictionary.owner[own])
        if own.shape[1] > 1:
            weights, most = nuisances.problem.sampling.weights, most_components(nuisances.problem.sampling.n_units)
            is_group = np.array([len(columns[k]) > 1 for k in places])
            # Near copies act through what they share, and the rows can bear only so many directions.
            lines = principal_components(lines, weights)[0] * np.sqrt(len(weights))
            lines[is_group, most:] = 0
            lines = lines[:, :most] if is_group.all() else lines
        found = _pvalues(apart, lines, bends=False)
        if not nuisances.outcome.has_identity_link and (is_small := found < _CLEARLY_NULL).any():
            found[is_small] = _confirmed(apart, lines[is_small], found[is_small])
        return found

    pvalues = np.ones(len(features))
    for (_, places), found in zip(tasks, nuisances.workers.map_here(tested, tasks), strict=True):
        pvalues[places] = found
    return pvalues


def _slots(nuisances: Nuisances, columns: Ints) -> list[int]:
    """A label's levels add up to a constant, so its first, the commonest, is left out."""
    dictionary = nuisances.sampler.dictionary
    each = [dictionary.slots_of([j], (Kind.VALUE, Kind.LEVEL)) for j in columns]
    return [slot for own in each for slot in own[len(own) > 1 :]]


def _observed(nuisances: Nuisances, lines: Floats, owners: Ints) -> Floats:
    """A gap is put at the mean of the rows that it is compared with, where it counts for nothing."""
    sampling, dictionary = nuisances.problem.sampling, nuisances.sampler.dictionary
    lines = lines[..., : len(sampling.weights)].astype(float)
    for place in map(tuple, np.argwhere(dictionary.missing[owners]).tolist()):
        seen = ~np.isnan(nuisances.problem.table.values[:, owners[place]])
        centred = lines[place] - lines[place] @ (weights := sampling.weights * seen) / (weights.sum() + 1e-300)
        lines[place] = sampling.within(centred, weights) * seen
    return lines


def _confirmed(apart: Apart, lines: Floats, by_score: Floats) -> Floats:
    """By the likelihood ratio. A few far values can carry that, so the score stands if it holds with them drawn in."""
    found = _pvalues(apart, lines, bends=True)
    if (is_far := (np.abs(lines) > _FAR).any((1, 2)) & (by_score < found)).any():
        drawn_in = _pvalues(apart, lines[is_far].clip(-_FAR, _FAR), bends=True) / _SECOND_CHANCE
        found[is_far] = np.minimum(found[is_far], np.maximum(drawn_in, by_score[is_far]))
    return found


def _pvalues(apart: Apart, lines: Floats, bends: bool) -> Floats:
    count = lines.shape[1]
    return apart.estimator(Terms(lines, lines, np.empty((0, count))), bends)(range(count)).pvalue
