"""The pairs that are worth a test, found stepwise in the least squares problem that stands for the likelihood.

Each is fitted in full before the next is looked for, as what is left of a true pair would go to its neighbours.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from paribus._data.sampling import evenly
from paribus._inference.means import degrees_of_freedom
from paribus._inference.pairs import LOOSEST
from paribus._methods.nuisances import Nuisances
from paribus._methods.pairs.factors import Candidate, Factors, products
from paribus._methods.pairs.screen import PairScreen
from paribus._methods.pairs.weights import Weights, grain_weights, surprise
from paribus._regression.budget import TALL
from paribus._regression.dictionary import Term
from paribus._regression.least_squares import HIGHEST_LEVERAGE, inverse_root
from paribus._regression.penalty import penalty
from paribus._regression.products import stacked
from paribus._types import Floats

_MOST_PAIRS, _MOST_TERMS = 15, 200  # bound the work; a longer list says that the scale is wrong
_ROWS_A_TERM, _INFORMATION_A_TERM = 10, 3  # of one pair; with fewer, its fit runs wild
_UNITS_A_LEVEL = 4  # for the products of labels, which cannot be made coarser
_EXACT = 1e-10  # of a sum of squares; less is left only by rounding


class _Evidence(NamedTuple):
    fall: float
    """χ², if the noise is even."""
    size: int
    pvalue: float
    """By the noise that the pair's own rows show."""


class PairSearch:
    """Beside the terms `additive`. A tall table is searched on a sample of its rows."""

    def __init__(self, nuisances: Nuisances, factors: Factors, additive: Sequence[Term], weights: Weights) -> None:
        dictionary, sampling, outcome = nuisances.dictionary, nuisances.problem.sampling, nuisances.outcome
        self._factors, self._weights = factors, weights
        self._rows = rows = evenly(np.arange(len(sampling.weights)), TALL)
        design = stacked(dictionary.evaluate(additive), nuisances.regression.adjustment(outcome, np.arange(0)))
        residuals, information = outcome.residuals(design, sampling.weights)
        self._information = np.ones(len(rows)) if information is None else information[rows]
        self._sampling, self._root = sampling.take(rows), np.sqrt(sampling.weights[rows] * self._information)
        room = len(sampling.weights) / np.mean(sampling.weights**2) / _ROWS_A_TERM
        if not outcome.has_identity_link and information is not None:
            room = min(room, information @ sampling.weights / _INFORMATION_A_TERM)
        self._most_terms, self._units = min(2 * room, _MOST_TERMS), degrees_of_freedom(sampling)
        self.room = min(room, self._units / _ROWS_A_TERM)
        """The most terms that one pair may have beyond its lines. More would fit the levels of the clusters."""
        self._base = _basis(np.vstack([self._root, self._scaled(design[:, rows])]))
        self._target = _less(self._scaled(residuals[:, rows] / self._information), self._base)
        self._target = _basis(self._target) * np.sqrt(len(rows))
        whole = (outcome.residuals(design[:0], sampling.weights).tested ** 2).sum()
        self._rounding = _EXACT * max(float(whole / ((residuals**2).sum() + 1e-300)), 1)
        """As a share of the target, which for an exact sum of the columns is nothing else."""

    def run(self, columns: Sequence[int], hints: Sequence[Candidate]) -> list[Candidate]:
        """`columns` have the most promising first. `hints` are the products of the outcome's own regression."""
        is_sample = len(self._rows) < len(self._factors.dictionary.values)
        found, tried = list(hints[:_MOST_PAIRS]) * is_sample, list[Candidate]()
        screen = PairScreen(self._factors, columns, self._rows, self._weights, self.room)
        basis, most = self._with(found, self._base), self._most_terms + len(self._base)
        while len(tried) < _MOST_PAIRS and len(basis) < most:
            if ((left := _less(self._target, basis)) ** 2).mean() <= self._rounding or not len(left):
                break
            taken = {each.columns for each in found}
            nominees = screen.nominees(left * self._root, [*found, *tried])
            nominees += [each for each in hints if each.columns not in taken and each not in nominees + tried]
            seen = {each: self._evidence(each, basis, left) for each in nominees}
            passing = [each for each in seen if seen[each].pvalue < LOOSEST * (len(found) + 1) * self._weight(each)]
            if not passing:
                break
            best = max(passing, key=lambda each: surprise(*seen[each][:2]) + np.log(self._weight(each)))
            tried.append(best := self._in_full(best, basis, left))
            found, basis = [*(each for each in found if each.columns != best.columns), best], self._with([best], basis)
        return self._pruned(found, hints if is_sample else [])

    def _weight(self, pair: Candidate) -> float:
        return float(self._weights.of(*pair.columns)) * grain_weights(self._factors, pair, self.room).get(pair.grain, 0)

    def _scaled(self, terms: Floats) -> Floats:
        return self._sampling.within(terms, self._information) * self._root

    def _alone(self, pair: Candidate) -> Floats:
        terms = [term for j in pair.columns for term in self._factors.alone(j, pair.grain)]
        return self._scaled(self._factors.dictionary.evaluate(terms, rows=self._rows))

    def _with(self, pairs: Sequence[Candidate], basis: Floats) -> Floats:
        for each in pairs:
            terms = np.vstack([self._alone(each), self._scaled(self._factors.whole(each, self._rows))])
            basis = np.vstack([basis, _basis(terms, basis)])
        return basis

    def _evidence(self, pair: Candidate, basis: Floats, left: Floats) -> _Evidence:
        alone = _basis(self._alone(pair), basis)
        terms = self._scaled(products(*(self._factors.values(j, pair.grain, self._rows) for j in pair.columns)))
        own, left = _basis(terms, basis, alone), _less(left, alone)
        freedom = len(self._rows) - len(basis) - len(alone) - len(own)
        if not 0 < len(own) <= self._units / _UNITS_A_LEVEL or freedom < _ROWS_A_TERM:
            return _Evidence(0, 1, 1)
        scores, leverage = left @ own.T, (own**2).sum(0)
        after, fall, size = left - scores @ own, float((scores**2).sum()), scores.size
        # Each row is judged by a fit without it, so that a few wild rows cannot make a pair.
        held_out = np.where(leverage < HIGHEST_LEVERAGE, after / (1 - leverage).clip(1e-9), left)
        even = float((after**2).mean(0).sum()) / freedom + self._rounding
        seen = sum(float((self._sampling.totals(own * each) ** 2).sum()) for each in held_out) / size
        return _Evidence(fall / even, size, float(chdtrc(size, fall / max(seen, even))))

    def _in_full(self, pair: Candidate, basis: Floats, left: Floats) -> Candidate:
        """By Akaike's price of 2 a term, as too fine a grain does the other tests less harm than too coarse a one."""
        finer = [pair._replace(grain=k) for k in grain_weights(self._factors, pair, self.room) if k >= pair.grain]
        seen = [self._evidence(each, basis, left) for each in finer]
        return finer[int(np.argmax([each.fall - 2 * each.size for each in seen]))]

    def _pruned(self, found: list[Candidate], kept: Sequence[Candidate]) -> list[Candidate]:
        """Without those that only stood in for later ones, and would now hide them."""
        if len(found) < 3:
            return found
        parts = [self._scaled(self._factors.whole(each, self._rows)) for each in found]
        base = np.vstack([self._base, _basis(np.vstack(list(map(self._alone, found))), self._base)])
        series = _less(np.vstack([*parts, self._target]), base)
        gram, outputs = series @ series.T, len(self._target)
        owners = np.repeat(np.arange(len(found)), list(map(len, parts)))

        def error(chosen: set[int]) -> float:
            places = np.flatnonzero(np.isin(owners, list(chosen)))
            explained = inverse_root(gram[np.ix_(places, places)]) @ gram[places, -outputs:]
            return max(float(np.trace(gram[-outputs:, -outputs:]) - (explained**2).sum()), self._rounding)

        chosen = set(range(len(found)))
        for k in (k for k, each in enumerate(found) if each not in kept):
            fall = len(self._rows) * outputs * np.log(error(chosen - {k}) / error(chosen))
            if fall < penalty(outputs=len(parts[k]) * outputs):
                chosen.remove(k)
        return [found[k] for k in sorted(chosen)]


def _less(terms: Floats, basis: Floats) -> Floats:
    return terms - terms @ basis.T @ basis


def _basis(terms: Floats, *earlier: Floats) -> Floats:
    """Orthonormal rows for what the terms add to some `earlier` ones."""
    terms = terms / (np.linalg.norm(terms, axis=1, keepdims=True) + 1e-300)
    for each in earlier:
        terms = _less(terms, each)
    sizes, axes = np.linalg.eigh(terms @ terms.T)
    is_new = sizes > 1e-8  # single precision leaves less of a term that the others span
    return np.asarray((axes[:, is_new] / np.sqrt(sizes[is_new])).T @ terms)
