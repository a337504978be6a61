"""Draws from a spike-and-slab regression, by a collapsed Gibbs sampler that needs only the terms' cross-products.

A step takes one term out of the model, or none, and puts in any term of the pool, or none, by its posterior odds with
all slopes integrated out. So a term gives way to a near copy, or to the last part of an exact sum, in one step.
Slopes are measured as z-scores: on terms of length 1, in units of the noise. Now and then each chain also draws the
level of its background.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincc, gammainccinv, softmax

from paribus._inference.background import Background
from paribus._regression.penalty import penalty
from paribus._types import Floats, Ints

SLAB_TAILS = 6
"""The slab is Student's t, so that one giant effect does not set the size of the others."""

SMALLEST_SLAB = 4.0
"""Its scale is learned, above this variance. The data cannot count smaller effects, so they would only multiply."""

REFINEMENT = 0.3
"""The prior odds of one more term for a variable that is in the model already."""

CONFIDENCE_IN_SHARES = 4
"""The prior shares of the kinds of term count as this many terms, and the model's own terms update them."""

THINNING = 0.1
"""Each number of effects is this much less likely than the one before: nearly flat, with no upper limit."""

_BIRTHS = 1 / 3  # the share of steps that take no term out
_STEPS_A_REFRESH = 20
_FIRST_SLAB = 25.0
_LARGEST_SLAB = 1e6  # with less of a ridge, rounding errors between collinear terms would grow from step to step
_SPARE_PLACES = 3
_LEAST_LOG_ODDS = -700.0  # an exponential that underflows is many times slower
_WORTH_COMPILING, _plain_work = 400_000, [0]  # chains × terms × outputs × places, of about a second's steps


@dataclass(frozen=True)
class Pool:
    """The terms that a model may hold. They and each output have length 1."""

    gram: Floats
    cross: Floats
    """(outputs, terms)"""
    rows: float
    """The number of independent rows that would hold as much information."""
    owners: Ints
    """(2, terms): the variables that a term reads, the second being -1 unless it is a product."""
    variables: int
    """How many could have been in the model, in the pool or not."""
    kind: Ints
    kind_shares: Floats
    log_share: Floats
    """Of a term among those of its kind and variable."""
    background: Background


class Draws(NamedTuple):
    terms: Ints
    """(draws, places): each model's terms, and -1 for an empty place."""
    slopes: Floats
    """(draws, places, outputs): their posterior means in that model."""


class Chains:
    """All move together, on the first axis of every array. An empty place holds the term -1, which is all 0."""

    def __init__(self, pool: Pool, starts: list[Ints], rng: np.random.Generator) -> None:
        self._loadings, self._taken = np.pad(pool.background.terms, ((0, 1), (0, 0))), pool.background.taken
        self.count, self._levels = len(starts), np.zeros(len(starts), dtype=int)
        self._pool, self._rng, self._each, self._steps = pool, rng, np.arange(len(starts)), 0
        self._gram, self._cross = np.pad(pool.gram, ((0, 1), (0, 1))), np.pad(pool.cross, ((0, 0), (0, 1)))
        # Renumbered, so that 0 is nobody.
        owners = np.unique(np.pad(pool.owners, ((0, 0), (0, 1)), constant_values=-1), return_inverse=True)[1]
        self._owners = np.ascontiguousarray(owners.reshape(2, -1).T)
        self._kinds = np.pad(np.eye(len(pool.kind_shares))[pool.kind], ((0, 1), (0, 0)))
        self._log_share = np.append(pool.log_share, 0.0)
        self._terms = np.full((len(starts), max(map(len, starts))), -1)
        for terms, start in zip(self._terms, starts, strict=True):
            terms[: len(start)] = start
        self._slab = np.full(len(starts), _FIRST_SLAB)
        self._ridge = np.full(self._terms.shape, 1 / _FIRST_SLAB)
        self._draw_levels(self._terms)
        self._refresh()

    def run(self, steps: int, every: int) -> list[Draws]:
        """The chains' models after `every` few steps."""
        kept = []
        for _ in range(steps):
            self._step()
            self._steps += 1
            if self._steps % _STEPS_A_REFRESH == 0:
                self._draw_slab()
                self._draw_levels(self.clear_terms)
                self._refresh()
            if self._steps % every == 0:
                kept.append(Draws(self._terms.copy(), self._scores))
        return kept

    @property
    def _scores(self) -> Floats:
        return np.asarray(self._slopes * np.sqrt(self._pool.rows / self._error)[:, None])

    @property
    def clear_terms(self) -> Ints:
        """Those beyond chance. A background is measured beside these alone, as the rest may be its own largest part."""
        return np.where((self._scores**2).sum(2) > penalty(self._pool.variables) + penalty(), self._terms, -1)

    def level_chances(self, terms: Ints) -> Floats:
        """Had each chain these `terms`. They get its widest prior, or the background would take what that shrinks."""
        return np.asarray(softmax(level_odds(self._pool, terms, self._ridge.min(1, keepdims=True)), axis=1).mean(0))

    def _step(self) -> None:
        rng, each, filled = self._rng, self._each, self._terms >= 0
        if filled.all(1).any():
            self._refresh()
            filled = self._terms >= 0
        uniform = rng.random((len(filled.T) + 2, len(each)))
        place = ((filled != (uniform[0, :, None] < _BIRTHS)) + uniform[2:].T).argmax(1)
        fresh = rng.chisquare(SLAB_TAILS, len(each)) / (SLAB_TAILS * self._slab)
        self._ridge[each, place] = ridge = np.where(filled[each, place], self._ridge[each, place], fresh)
        self._remove(place)
        odds = self._log_odds(ridge)
        totals = np.exp(odds, out=odds).cumsum(1)
        chosen = (totals >= (totals[:, -1] * (1 - uniform[1]))[:, None]).argmax(1)
        chosen[chosen == len(self._pool.kind)] = -1
        self._overlaps[each, place] = self._gram_rows(chosen[:, None])[:, 0]
        self._add(place, chosen, ridge)

    def _log_priors(self, ridge: Floats) -> tuple[Floats, Floats]:
        """For each chain: of a term of each kind, and of one that brings in no, one or two new variables."""
        pool, kinds = self._pool, self._kinds[self._terms].sum(1)
        size, after = kinds.sum(1), np.count_nonzero(self._uses[:, 1:], axis=1)[:, None] + np.arange(3)
        opening = np.log(after.clip(1) / np.maximum(pool.variables - after + 1, 1) / (1 + THINNING) / REFINEMENT)
        opening[:, 0] = 0
        # A filled and an empty place are not equally likely to be picked again, which the odds must make up for.
        picked_again = (1 - _BIRTHS) / (size + 1) / np.where(size > 0, _BIRTHS, 1)
        common = REFINEMENT * picked_again * ridge ** (len(pool.cross) / 2) / (size + CONFIDENCE_IN_SHARES)
        return np.log((kinds + CONFIDENCE_IN_SHARES * pool.kind_shares) * common[:, None]), opening.cumsum(1)

    def _log_odds(self, ridge: Floats) -> Floats:
        """Of each term, and last of leaving the place empty. Each chain's highest is 0."""
        pool, room, (by_kind, opening) = self._pool, self._room + ridge[:, None], self._log_priors(ridge)
        remaining = np.maximum(1 - self._left**2 / (room[:, None] * self._error[:, :, None]), 1e-12)
        odds = -pool.rows / 2 * np.log(remaining).sum(1) - len(pool.cross) / 2 * np.log(room)
        is_new = (self._uses == 0) & (np.arange(self._uses.shape[1]) > 0)
        first, second = (is_new.take(each, 1) for each in self._owners.T)
        odds += (first | second) * opening[:, 1:2] + (first & second) * (opening[:, 2:] - opening[:, 1:2])
        odds += by_kind @ self._kinds.T + self._log_share
        odds[self._each[:, None], self._terms] = -np.inf
        odds[:, -1] = 0
        return np.asarray((odds - odds.max(1, keepdims=True)).clip(_LEAST_LOG_ODDS))

    def _remove(self, place: Ints) -> None:
        each = self._each
        column = self._covariance[each, place]
        pivot = column[each, place]
        self._sweep(column, self._slopes[each, place], -1 / np.where(pivot > 0, pivot, np.inf))
        self._covariance[each, place] = self._covariance[each, :, place] = self._slopes[each, place] = 0
        self._count(self._terms[each, place], -1)
        self._terms[each, place] = -1

    def _add(self, place: Ints, terms: Ints, ridge: Floats) -> None:
        each = self._each
        column = -(self._covariance @ self._overlaps[each, :, terms][:, :, None])[:, :, 0]
        column[each, place] = 1
        self._sweep(column, self._left[each, :, terms], (terms >= 0) / (self._room[each, terms] + ridge))
        self._count(terms, 1)
        self._terms[each, place] = terms

    def _sweep(self, column: Floats, left: Floats, factor: Floats) -> None:
        """The rank-one change from a term's coming in or, with a negative factor, going out."""
        factor, overlap = factor[:, None], column[:, None] @ self._overlaps
        slope = left * factor
        self._covariance += column[:, :, None] * (column * factor)[:, None]
        self._slopes += column[:, :, None] * slope[:, None]
        self._error -= left * slope
        self._left -= slope[:, :, None] * overlap
        overlap *= overlap
        self._room -= factor * overlap[:, 0]

    def _count(self, terms: Ints, change: int) -> None:
        """Keep track of how many terms read each variable."""
        for owners in self._owners[terms].T:
            self._uses[self._each, owners] += change

    def _draw_slab(self) -> None:
        """Each slope's own variance, and then their common scale, whose prior is uniform in its logarithm."""
        rng, filled, pool = self._rng, self._terms >= 0, self._pool
        noise = self._error / rng.chisquare(pool.rows, self._error.shape)
        root = np.linalg.cholesky(self._covariance + ~filled[:, None] * np.eye(len(filled.T)))
        slopes = self._slopes / np.sqrt(noise)[:, None] + root @ rng.standard_normal(self._slopes.shape)
        squares = SLAB_TAILS * self._slab[:, None] + (slopes**2).sum(2)
        self._ridge = rng.chisquare(SLAB_TAILS + len(pool.cross), filled.shape) / squares + 1 / _LARGEST_SLAB
        # An empty model says nothing of the scale, and keeps it.
        shape = SLAB_TAILS / 2 * filled.sum(1).clip(1)
        rate = SLAB_TAILS / 2 * (self._ridge * filled).sum(1)
        rate[~filled.any(1)] = 1
        above = gammaincc(shape, rate * SMALLEST_SLAB) * (1 - rng.random(len(shape)))
        drawn = np.nan_to_num(gammainccinv(shape, above) / rate, posinf=0).clip(SMALLEST_SLAB, _LARGEST_SLAB)
        self._slab = np.where(filled.any(1), drawn, self._slab)

    def _draw_levels(self, terms: Ints) -> None:
        if self._pool.background.is_present:
            chances = softmax(level_odds(self._pool, terms, self._ridge), axis=1)
            self._levels = (chances.cumsum(1) >= self._rng.random((len(chances), 1))).argmax(1)

    def _gram_rows(self, terms: Ints) -> Floats:
        """For (chains, places), each under its chain's background."""
        rows = self._gram[terms]
        if self._pool.background.is_present and (some := terms >= 0).any():
            rows[some] -= (
                self._loadings[terms[some]] * self._taken[self._levels[some.nonzero()[0]]]
            ) @ self._loadings.T
        return rows

    def _refresh(self) -> None:
        """Make room, and work out from scratch what the steps only update."""
        filled = self._terms >= 0
        order = np.argsort(~filled, axis=1, kind="stable")[:, : filled.sum(1).max()]
        spare = np.ones((len(order), _SPARE_PLACES), dtype=int)
        self._terms = terms = np.hstack([self._terms[self._each[:, None], order], -spare])
        self._ridge = np.hstack([self._ridge[self._each[:, None], order], spare])
        taken, target, each = self._taken[self._levels], self._pool.background.target, self._each[:, None]
        self._overlaps, whole = self._gram_rows(terms), self._cross - (taken[:, None] * target) @ self._loadings.T
        cross, precision = whole.mT[each, terms], self._overlaps.mT[each, terms]
        precision += self._ridge[:, None] * np.eye(len(terms.T))
        self._covariance = np.linalg.inv(precision) * (terms >= 0)[:, None]
        self._slopes = self._covariance @ cross
        self._error = 1 - taken @ target.T**2 - (self._slopes * cross).sum(1)
        self._left = whole - self._slopes.swapaxes(1, 2) @ self._overlaps
        self._room = 1 - taken @ self._loadings.T**2
        self._room -= np.einsum("ckm,ckm->cm", self._overlaps, self._covariance @ self._overlaps)
        self._uses = np.zeros((len(terms), self._owners.max() + 1), dtype=int)
        np.add.at(self._uses, (self._each[:, None, None], self._owners[terms]), 1)


class CompiledChains(Chains):
    """The same draws, to within rounding, in a third of the time."""

    def __init__(self, pool: Pool, starts: list[Ints], rng: np.random.Generator) -> None:
        from paribus._inference import posterior_kernel  # late, as it imports numba and may compile

        super().__init__(pool, starts, rng)
        self._kernel = posterior_kernel

    def _refresh(self) -> None:
        super()._refresh()
        for name in "_covariance", "_slopes", "_error", "_left", "_room", "_overlaps", "_terms":
            setattr(self, name, np.ascontiguousarray(getattr(self, name)))
        self._owned = self._terms, self._uses, self._owners
        self._state = self._covariance, self._slopes, self._error, self._left, self._room, self._overlaps, *self._owned

    def _log_odds(self, ridge: Floats) -> Floats:
        pool, odds = self._pool, np.empty(self._room.shape)
        logs = np.empty((self.count, len(pool.cross) + 1, len(self._gram)))
        self._kernel.ratios(self._error, self._left, self._room, ridge, logs)
        priors = pool.kind, self._log_share, *self._log_priors(ridge)
        self._kernel.log_odds(np.log(logs, out=logs), float(pool.rows), *self._owned, *priors, _LEAST_LOG_ODDS, odds)
        return odds

    def _remove(self, place: Ints) -> None:
        self._kernel.remove(*self._state, place)

    def _add(self, place: Ints, terms: Ints, ridge: Floats) -> None:
        self._kernel.add(*self._state, place, terms, ridge)


def chains_for(pool: Pool, starts: list[Ints], rng: np.random.Generator) -> Chains:
    """The kernel takes a second to load. So it waits until the plain steps in this process would have cost as much."""
    _plain_work[0] += len(starts) * pool.cross.size * max(map(len, starts))
    return (CompiledChains if _plain_work[0] > _WORTH_COMPILING else Chains)(pool, starts, rng)


def level_odds(pool: Pool, terms: Ints, ridge: Floats | float) -> Floats:
    """(models, levels): the log-likelihood of each model's `terms`, slopes integrated out, in each background."""
    return np.asarray(nested_odds(pool, terms, ridge)[..., -1])


def nested_odds(pool: Pool, terms: Ints, ridge: Floats | float) -> Floats:
    """The same along a last axis for none of the terms, the first, the first two and so on: one factor holds all."""
    background, (models, places), outputs = pool.background, terms.shape, len(pool.cross)
    filled, target = (terms >= 0)[:, :, None], np.broadcast_to(background.target, (models, *background.target.shape))
    gram = np.zeros((models, places + outputs, places + outputs))  # the lower half, with the outputs last
    gram[:, :places, :places] = pool.gram[terms[:, :, None], terms[:, None]] * filled * filled.mT
    gram[:, places:, :places] = (pool.cross.T[terms] * filled).mT
    gram[:, range(places), range(places)] += ridge
    gram[:, places:, places:] = 2 * outputs * np.eye(outputs)  # any size that keeps it definite
    own = np.concatenate([background.terms[terms] * filled, target], 1)
    root = np.linalg.cholesky(np.stack([gram - (own * each) @ own.mT for each in background.taken]))
    explained = _totals(root[..., places:, :places] ** 2)
    errors = (1 - background.taken @ background.target.T**2)[:, None, :, None] - explained
    occam = _totals(np.log(root.diagonal(0, 2, 3)[..., :places] / np.sqrt(ridge)))
    odds = -pool.rows / 2 * np.log(errors).sum(2) - outputs * occam
    return np.asarray(odds.swapaxes(0, 1) + background.log_determinant[:, None])


def _totals(values: Floats) -> Floats:
    """Running sums along the last axis, from 0."""
    return np.concatenate([np.zeros((*values.shape[:-1], 1)), values.cumsum(-1)], -1)


def joined(draws: list[Draws]) -> Draws:
    places, outputs = max(each.terms.shape[1] for each in draws), draws[0].slopes.shape[2]
    terms = np.full((len(draws), len(draws[0].terms), places), -1)
    slopes = np.zeros((*terms.shape, outputs))
    for k, each in enumerate(draws):
        terms[k, :, : each.terms.shape[1]], slopes[k, :, : each.terms.shape[1]] = each
    return Draws(terms.reshape(-1, places), slopes.reshape(-1, places, outputs))
