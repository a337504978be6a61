"""What a variable shows with no other held equal, and which columns can stand in for it."""

from math import erfc

import numpy as np

from paribus._methods.nuisances import Nuisances
from paribus._nuisance.samplers.laws import target_slots
from paribus._nuisance.samplers.protocol import Residual
from paribus._regression.budget import blocks
from paribus._regression.least_squares import LeastSquares
from paribus._types import Floats, Ints, Name

_MOST_STAND_INS = 4  # a sentence holds no more
_CLOSE = 0.3  # a column less correlated explains under a tenth


class Associations:
    """Score tests of each slot's line, and of one bend, against the outcome less only what its rows share."""

    def __init__(self, nuisances: Nuisances) -> None:
        self._dictionary = dictionary = nuisances.sampler.dictionary
        sampling, outcome = nuisances.problem.sampling, nuisances.outcome.scales()[-1]
        shared = nuisances.problem.shared.terms(rows := len(sampling.weights))
        errors = [each.residuals.sum(0) for each in outcome.expansions(shared, sampling.weights)]

        scale = max(float(np.abs(errors).max()), 1e-300)
        errors = np.array(errors) / scale
        weighted = (errors * sampling.weights).astype(np.float32)
        classical = np.einsum("ij,ij->i", weighted, errors)

        def scores(terms: Floats) -> Floats:
            terms = terms[:, :rows]
            effects = np.transpose(list(map(sampling.design_effects_of(terms), errors)))
            return terms @ weighted.T / np.sqrt(np.maximum(terms**2 @ weighted.T**2, effects * classical) + 1e-300)

        def bends(block: slice) -> Floats:
            curves = dictionary.shapes.values(0, block)
            if not dictionary.missing[owners := dictionary.owner[block]].any():
                return curves
            # A gap has the middle rank, where a bend would show the gaps' own association.
            seen = ~np.isnan(dictionary.values[:, owners].T)
            return (curves - np.mean(curves, axis=1, where=seen, keepdims=True)) * seen

        self._lines = np.vstack([scores(dictionary.coarse[block]) for block in blocks(len(dictionary.owner), rows)])
        self._bends = np.vstack(
            [self._lines[:0], *(scores(bends(block)) for block in blocks(dictionary.n_values, rows))]
        )

    def line(self, slot: int) -> float:
        """The z-score for the first subject."""
        return float(self._lines[slot, 0])

    def of(self, columns: Ints) -> tuple[float, str]:
        """Bonferroni's p-value, and for one number the direction if its line is what shows."""
        dictionary = self._dictionary
        slots = target_slots(dictionary, columns)
        lines = [z for slot in slots for z in self._lines[slot].tolist()]
        bends = [z for slot in slots if dictionary.can_curve[slot] for z in self._bends[slot].tolist()]
        line, bend = max(map(abs, lines)), max(map(abs, bends), default=0)
        pvalue = min(erfc(max(line, bend) / 2**0.5) * (len(lines) + len(bends)), 1.0)
        if len(columns) > 1 or len(lines) > len(slots) or slots[0] >= dictionary.n_values:
            return pvalue, ""
        rises = lines[-1] * dictionary.units(slots[:1])[0] > 0  # a normal score follows its value slot
        return pvalue, "curved" if bend > line else "up" if rises else "down"


def stand_ins(nuisances: Nuisances, columns: Ints, law: Residual) -> tuple[float, tuple[Name, ...]]:
    """The share of the feature's variance that the others predict, and those that do most of it."""
    dictionary = nuisances.sampler.dictionary
    slots, share = target_slots(dictionary, columns), 1.0
    chosen, tried = nuisances.sampler.neighbours(columns)
    candidates = np.array([*chosen, *tried], dtype=int)
    if len(residuals := law.residuals):
        if not (free := law.free).any():  # held on every row, so the law has no residual to show
            free = np.asarray(~np.isnan(dictionary.values[:, columns]).all(1))
            regression = LeastSquares(dictionary.linear[np.unique(candidates)], dictionary.sampling.weights * free)
            residuals = regression.residuals(dictionary.linear[slots]) * free
        whole = dictionary.coarse[slots] if free.all() else dictionary.coarse[slots] * free
        left = np.vdot(residuals, residuals) / len(residuals)
        share = max(1 - float(left / (np.vdot(whole, whole) / len(slots) + 1e-12)), 0.0)
    lines = dictionary.pilot.coarse
    closeness = np.abs(lines[candidates] @ lines[slots].T).max(1) / lines.shape[1]
    closeness[: len(chosen)] += _CLOSE
    ranked = [k for k in np.argsort(-closeness, kind="stable").tolist() if closeness[k] >= _CLOSE]
    names = dict.fromkeys(nuisances.problem.table.names[j] for j in dictionary.owner[candidates[ranked]].tolist())
    return share, tuple(names)[:_MOST_STAND_INS]
