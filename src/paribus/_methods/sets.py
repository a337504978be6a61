"""Candidate sets of variables, of which at least one matters: from the model of few effects."""

from typing import NamedTuple

import numpy as np

from paribus._inference.candidates import LEAST_SEED, Candidates, Lineage, Members
from paribus._inference.intervals import Sizes
from paribus._inference.sobol import sobol_indices
from paribus._methods.few_effects import FewEffects
from paribus._methods.followers import Followers, Following, Others
from paribus._methods.nuisances import Nuisances
from paribus._methods.sampled import VISIBLE, Posterior
from paribus._types import Floats


class SetEvidence(NamedTuple):
    members: list[Members]
    """Positions among the features, the most plausible first."""
    doubt: Floats
    sizes: Sizes
    plausibility: Floats
    """Of each feature."""


def candidate_sets(nuisances: Nuisances, posterior: Posterior, followers: dict[int, Following]) -> SetEvidence:
    """`followers` are the features that their tests found to be such."""
    nuisances, (model, draws, chains, _, features, _) = nuisances.in_blocks(), posterior
    candidates = Candidates(draws, model.roles, chains)
    if lineages := _lineages(nuisances, posterior, candidates, followers):
        candidates = Candidates(draws, model.roles, chains, lineages)
    doubts, plausibility = candidates.doubts(model.pool.gram), np.zeros(len(nuisances.problem.features.names))
    for own, chance in zip(features, candidates.plausibility.tolist(), strict=True):
        plausibility[own] = chance / len(own)
    members = [sorted((k for v in each for k in features[v]), key=lambda k: (-plausibility[k], k)) for each in doubts]
    sizes = _joint_effects(nuisances, model, candidates, list(doubts))
    return SetEvidence(list(map(tuple, members)), np.array(list(doubts.values())), sizes, plausibility)


def _lineages(
    nuisances: Nuisances, posterior: Posterior, candidates: Candidates, tested: dict[int, Following]
) -> list[Lineage]:
    """A variable whose terms only make up for the misfit of others' joins the one that it is most like, and so on."""
    model, _, _, variable_of, features, _ = posterior
    regression, weights, followers = nuisances.regression, nuisances.problem.sampling.weights, Followers(nuisances)
    is_real = model.roles.is_line | model.roles.is_bent

    def leaders(members: Members) -> set[int]:
        """Never one of them, so that a lineage ends. Empty if they have an effect of their own."""
        whole, others = candidates.typical(members)
        own = np.flatnonzero(np.isin(variable_of, members)).tolist()
        terms = [model.terms[k] for k in others if is_real[k]]
        groups = followers.acting_together(
            [*regression.products, *((each,) for each in terms if each.partner >= 0)], own
        )
        groups += [set(tested[k].leaders).difference(own) for v in members for k in features[v] if k in tested]
        read = sorted(set(nuisances.dictionary.columns_of(terms)).difference(own))
        read = [read[k] for k in np.argsort(-followers.likeness(own, read), kind="stable")] if read else []
        held = Others.of(model.values.take(others), weights)
        seen = followers.check(model.values.take(np.setdiff1d(whole, others)), held, read, groups)
        if seen is None or seen.nugget.own > VISIBLE:
            return set()
        rivals = [j for j in seen.leaders if variable_of[j] >= 0]
        if not {*rivals}.isdisjoint(read):  # else they stand in for all of these, which the model has no terms for
            rivals = [j for j in dict.fromkeys([*rivals, *read]) if variable_of[j] >= 0]
            rivals = [rivals[followers.likeness(own, rivals).argmax()]]
        return set(variable_of[rivals].tolist())

    likely = np.argsort(-candidates.plausibility, kind="stable")[
        : (candidates.plausibility > LEAST_SEED).sum()
    ].tolist()
    first = dict(zip(likely, nuisances.workers.map_here(leaders, [((v,),) for v in likely]), strict=True))
    standing, lineages = {v for v in likely if not first[v]}, list[set[int]]()
    for v in likely:
        members, joining = {v}, set() if any(v in each for each in lineages) else first[v]
        while joining:
            earlier = [each for each in lineages if each & joining]
            members, lineages = members.union(joining, *earlier), [each for each in lineages if each not in earlier]
            joining = set() if earlier or joining & standing else leaders(tuple(members))
        lineages += [members] * (len(members) > 1)
    return [Lineage(sorted(each), sorted(each & standing)) for each in lineages]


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
