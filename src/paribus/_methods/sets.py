"""Candidate sets of variables, of which at least one matters: from the model of few effects."""

from typing import NamedTuple

import numpy as np

from paribus._inference.candidates import Candidates, Members
from paribus._inference.intervals import Sizes
from paribus._inference.sobol import sobol_indices
from paribus._methods.few_effects import FewEffects
from paribus._methods.nuisances import Nuisances
from paribus._methods.sampled import Posterior
from paribus._types import Floats


class SetEvidence(NamedTuple):
    members: list[Members]
    """Positions among the features, the most plausible first."""
    doubt: Floats
    sizes: Sizes
    plausibility: Floats
    """Of each feature."""


def candidate_sets(nuisances: Nuisances, posterior: Posterior, leaders: dict[int, list[int]]) -> SetEvidence:
    """A set that holds a feature also takes in its `leaders`, which are columns that may matter in its place."""
    nuisances, (model, draws, chains, features, _) = nuisances.in_blocks(), posterior
    candidates = Candidates(draws, model.roles, chains)
    variable_of = {j: v for v, own in enumerate(features) for j in nuisances.problem.features.columns[own[0]].tolist()}
    doubts = dict[Members, float]()
    for each, doubt in candidates.doubts(model.pool.gram).items():
        further = {variable_of[j] for v in each for j in leaders.get(features[v][0], []) if j in variable_of}
        widened = tuple(sorted(further.union(each)))
        doubts[widened] = min(doubt, doubts.get(widened, 1))
    plausibility = np.zeros(len(nuisances.problem.features.names))
    for own, chance in zip(features, candidates.plausibility.tolist(), strict=True):
        plausibility[own] = chance / len(own)
    members = [sorted((k for v in each for k in features[v]), key=lambda k: (-plausibility[k], k)) for each in doubts]
    sizes = _joint_effects(nuisances, model, candidates, list(doubts))
    return SetEvidence(list(map(tuple, members)), np.array(list(doubts.values())), sizes, plausibility)


def _joint_effects(nuisances: Nuisances, model: FewEffects, candidates: Candidates, sets: list[Members]) -> Sizes:
    """What each set explains beside the other effects, in the most typical model in which it has one."""
    outcome, sampling = nuisances.outcome, nuisances.problem.sampling
    predictions: dict[tuple[int, ...], Floats] = {}
    found: dict[tuple[tuple[int, ...], ...], Floats] = {}

    def predicted(chosen: tuple[int, ...]) -> Floats:
        if chosen not in predictions:
            mean = outcome.inverse_link(outcome.index(model.values.take(np.array(chosen, dtype=int)), sampling.weights))
            predictions[chosen] = mean.T[outcome.scored]
        return predictions[chosen]

    sizes = np.empty((len(Sizes._fields), len(sets)))
    for k, members in enumerate(sets):
        whole, others = candidates.typical(members)
        if (key := (tuple(whole.tolist()), tuple(others.tolist()))) not in found:
            effect, errors = predicted(key[0]) - predicted(key[1]), outcome.matrix.T[outcome.scored] - predicted(key[1])
            found[key] = np.ravel(sobol_indices(effect[None, :, None], 0 * errors[None], errors[None], 1, sampling))
        sizes[:, k] = found[key]
    return Sizes(*sizes).times(outcome.output_weight)
