"""From posterior draws to candidate sets of variables, each with its doubt: the chance that no member matters."""

from functools import cached_property

import numpy as np

from paribus._inference.imitation import Imitation, Roles
from paribus._inference.posterior import Draws
from paribus._inference.sets import MOST_DOUBT
from paribus._types import Floats, Ints

LARGEST_SET = 50  # a longer list tells the reader little

_LEAST_DOUBT = 0.004  # below this the draws cannot tell a larger set from a smaller
_FEWEST_SEEDS, _LEAST_SEED = 8, 0.03  # bound the work
_SURE = 0.97
_LEAST_BAYES_FACTOR = 5.0  # over as many variables picked blindly
_WORTH_WIDENING = 0.03  # a smaller doubt is within every usual error rate

Members = tuple[int, ...]


class Candidates:
    def __init__(self, draws: Draws, roles: Roles, chains: int) -> None:
        """`draws` hold only the terms that count as effects."""
        read = np.pad(roles.variables, ((0, 0), (0, 1)), constant_values=-1)[:, draws.terms]
        seen, places = np.unique(np.append(-1, read), return_inverse=True)
        holds = np.zeros((len(draws.terms), len(seen)), dtype=np.float32)
        holds[np.arange(len(holds))[:, None], places[1:].reshape(read.shape)] = 1
        self._draws, self._roles, self._seen, self._holds = draws, roles, seen[1:], holds[:, 1:]
        self.plausibility = np.zeros(roles.n_variables)
        """For each variable, the share of models in which it has an effect."""
        self.plausibility[self._seen] = self._holds.sum(0, dtype=float) / len(holds)
        self.unsettled = np.where(self.plausibility < _SURE, self.plausibility, 0)
        shares = self._holds.reshape(len(holds) // chains, chains, len(self._seen)).mean(0, dtype=float)
        overall, spread = shares.mean(0), shares.var(0, ddof=1).sum() / chains
        self.effective_draws = min((overall @ (1 - overall) + 1e-9) / (spread + 1e-12), len(holds))
        """The independent draws that would be as precise, judged by how well the chains agree."""

    def doubts(self, gram: Floats) -> dict[Members, float]:
        families, missed = self._grown()
        if not missed:
            return {}
        imitation = Imitation(self._draws, self._roles, gram)
        odds: dict[Members, float] = {}
        waiting = {members: share / (1 - share) for members, share in missed.items()}
        while waiting:
            own = np.array(list(waiting.values()))
            added, imitators = imitation.odds(list(waiting), 1 / (1 + own))
            is_first = not odds
            odds |= dict(zip(waiting, (own + added).tolist(), strict=True))
            leaders = {min(family, key=odds.__getitem__) for family in families if family} if is_first else set(waiting)
            # Where a family's surest set is doubted mostly for imitation, it takes in its best imitator.
            waiting = {
                tuple(sorted((*members, int(imitator)))): before
                for members, before, extra, imitator in zip(waiting, own, added, imitators, strict=True)
                if members in leaders and extra > max(before, _WORTH_WIDENING) and imitator >= 0
            }
            waiting = {each: one for each, one in waiting.items() if each not in odds and len(each) <= LARGEST_SET}
        doubts = {members: each / (1 + each) for members, each in odds.items() if self._is_news(members, each)}
        return {members: doubt for members, doubt in doubts.items() if doubt <= MOST_DOUBT}

    def typical(self, members: Members) -> tuple[Ints, Ints]:
        """The terms of the most typical draw in which some member has an effect, and those of them that read none."""
        holding = self._holds[:, np.isin(self._seen, members)].any(1)
        draw = self._draws.terms[np.where(holding, self._typicality, -np.inf).argmax()]
        whole = np.sort(draw[draw >= 0])
        return whole, whole[~np.isin(self._roles.variables[:, whole], members).any(0)]

    @cached_property
    def _typicality(self) -> Floats:
        terms = self._draws.terms
        frequency = np.bincount(terms[terms >= 0], minlength=len(self._roles.is_line)) / len(terms)
        return np.asarray(np.where(terms >= 0, frequency[terms] - 0.5, 0).sum(1))

    def _is_news(self, members: Members, odds: float) -> bool:
        """Where effects are everywhere, any few variables hold one, and saying so tells the reader nothing."""
        others = (self.unsettled.sum() - self.unsettled[list(members)].sum()) / max(
            self._roles.n_variables - len(members), 1
        )
        empty = (1 - others) ** len(members)
        return bool(odds * _LEAST_BAYES_FACTOR * (1 - empty) <= empty)

    def _grown(self) -> tuple[list[list[Members]], dict[Members, float]]:
        """Ever larger sets around each likely variable, and the share of draws that each set misses.

        A set takes in its closest rival: the variable that has an effect when, and only when, none of the set has.
        """
        holds, count, overall = self._holds, len(self._holds), self._holds.sum(0)
        seeds = np.argsort(-overall, kind="stable")[: _FEWEST_SEEDS + int(2 * overall.sum() / count)]
        members = seeds[overall[seeds] >= _LEAST_SEED * count, None]
        families: dict[int, list[Members]] = {seed: [] for seed in members[:, 0].tolist()}
        missed, shares = 1 - holds.T[members[:, 0]], {}
        while len(members):
            misses = missed.sum(1, dtype=float)
            for places, miss in zip(members, misses.tolist(), strict=True):
                if miss <= MOST_DOUBT * count:
                    families[places[0]].append(grown := tuple(self._seen[np.sort(places)].tolist()))
                    # Each member was picked to fit these draws, so each adds half a miss, as in Jeffreys's rule.
                    unseen = len(grown) / 2 * count / self.effective_draws
                    shares[grown] = (miss + unseen) / (count + unseen)
            in_missed = missed @ holds
            rivalry = in_missed / misses.clip(1)[:, None] - (overall - in_missed) / (count - misses)[:, None]
            within_reach = rivalry.max(1) * misses * (LARGEST_SET - members.shape[1])
            goes_on = (misses > _LEAST_DOUBT * count) & (within_reach > (misses - MOST_DOUBT * count).clip(0))
            rival = rivalry.argmax(1)[goes_on]
            members, missed = np.column_stack([members[goes_on], rival]), missed[goes_on] * (1 - holds.T[rival])
        return list(families.values()), shares
