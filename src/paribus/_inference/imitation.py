"""The doubt that a sparse model hides: a set's effect may be the sum of several effects from outside it.

A regression prefers one term to several that add up to the same, and so puts one effect midway between two real ones.
That preference is the prior's. The data share it only as far as the imitation is poor, and this measures how far.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from paribus._inference.posterior import Draws
from paribus._types import Bools, Floats, Ints

STEEPNESS = 3
"""The odds against a line are the imitation's likelihood ratio to this power, and so soon negligible where
the data can choose. For an exact sum they cannot, and the odds are even."""

_EXACT = 1e-8  # of an effect's variance, left to rounding
_IMITATORS = 4  # more change little, as each must be well determined to help


class Roles(NamedTuple):
    """What the terms of a pool say about the variables."""

    variables: Ints
    """(2, terms): those that each shows to matter, or -1."""
    n_variables: int
    is_line: Bools
    is_bent: Bools
    """A curve or a product. A term that is neither this nor a line is a shadow."""
    lines: Ints
    """(2, terms): the term that is the line of each factor."""


class Imitation:
    def __init__(self, draws: Draws, roles: Roles, gram: Floats) -> None:
        (terms, slopes), self._roles = draws, roles
        self._sizes = np.bincount(terms[terms >= 0], np.linalg.norm(slopes[terms >= 0], axis=1), len(gram)) / len(terms)
        # Whatever can reproduce a variable can reproduce any curve of it, so each effect is put on its line.
        read, lines = roles.variables >= 0, np.flatnonzero(roles.is_line)
        self._on_lines = np.bincount(roles.lines[read], (self._sizes * read)[read], len(gram))[lines]
        self._gram, self._variable = gram[np.ix_(lines, lines)], roles.variables[0, lines]

    def odds(self, sets: Sequence[Sequence[int]], held: Floats) -> tuple[Floats, Ints]:
        """For sets that hold an effect with the chances `held`: the odds to add, and each one's best imitator."""
        gram, each, roles, sizes = self._gram, np.arange(len(sets)), self._roles, self._sizes
        is_member = np.zeros((len(sets), roles.n_variables + 1), dtype=bool)
        is_member[np.repeat(each, [len(members) for members in sets]), np.concatenate(sets)] = True
        own, inside = is_member[:, roles.variables].any(1), is_member[:, self._variable]
        # Curves anywhere in the model leave misfit that a line elsewhere can take up.
        bent = np.maximum(sizes @ roles.is_bent / sizes.sum(), own @ (sizes * roles.is_bent) / (own @ sizes + 1e-300))

        used = np.flatnonzero(self._on_lines)
        effect = inside[:, used] * self._on_lines[used] / held[:, None]
        effect *= np.sign(gram[np.ix_(used[effect.argmax(1)], used)])
        cross = effect @ gram[used]
        left = (cross[:, used] * effect).sum(1)
        shares = cross / np.sqrt(left.clip(1e-300))[:, None]
        # The ridge keeps the imitators' slopes to about the size of the effect itself.
        room = np.where(inside, np.inf, 1 + 1 / left.clip(1)[:, None])
        taken: list[Floats] = []
        likelihoods, imitators = [], []
        for _ in range(_IMITATORS):
            gains = cross**2 / room
            imitators.append(best := gains.argmax(1))
            root = np.sqrt(room[each, best])[:, None]
            taken.append((gram[best] - sum(earlier * earlier[each, best, None] for earlier in taken)) / root)
            cross -= cross[each, best, None] / root * taken[-1]
            room -= taken[-1] ** 2
            room[each, best] = np.inf
            left -= gains[each, best]
            likelihoods.append(np.exp(-left / 2))
        # What one line from outside does alone is in the draws already. Not so for a curve: its true shape is only
        # approximated, and a neighbour's terms may approximate it better than its own.
        odds = (likelihoods[-1] - likelihoods[0]) ** STEEPNESS + bent * likelihoods[-1]
        odds = np.where(_is_exact_sum(gram, shares, np.array(imitators).T, inside), np.maximum(odds, 1), odds)
        return odds, np.where(inside[each, imitators[0]], -1, self._variable[imitators[0]])


def _is_exact_sum(gram: Floats, correlations: Floats, imitators: Ints, inside: Bools) -> Bools:
    """For each set, whether its `imitators` together reproduce its effect, and the first does not alone."""
    own = np.take_along_axis(correlations * ~inside, imitators, 1)
    inverse = np.linalg.pinv(gram[imitators[:, :, None], imitators[:, None]], 1e-10, hermitian=True)
    explained = np.einsum("si,sij,sj->s", own, inverse, own)
    return np.asarray((np.abs(1 - explained) < _EXACT) & (1 - own[:, 0] ** 2 > _EXACT))
