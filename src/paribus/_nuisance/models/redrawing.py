"""How each row's loss changes when a feature is redrawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, product

import numpy as np

from paribus._data.packed import taken
from paribus._families.losses import Loss
from paribus._nuisance.models.crossfit import CrossFit
from paribus._nuisance.models.prediction.protocol import BoundPredictor, Predictor
from paribus._nuisance.samplers.protocol import Law
from paribus._parallel import Workers
from paribus._regression.budget import blocks, runs, shares
from paribus._seeds import Seeds
from paribus._types import Floats, Ints

_SCORES = 5  # the fields of `Redrawn` before `spread`
_KNEE = 4  # median losses: for normal errors the loss then bends at 1.35 standard deviations, Huber's constant


@dataclass(frozen=True)
class Redrawn:
    """Scores are (features, rows)."""

    fit: CrossFit
    features: Ints
    """Positions among all features."""
    change: Floats
    """The mean over draws of the loss, minus the original loss."""
    change_of_mean: Floats
    """The loss of the mean prediction over draws, minus the original loss."""
    tempered_change: Floats
    """Like `change`, for a loss of single rows that grows only linearly in large errors. Under the null any loss would
    serve, and with this one a few large errors do not drown the evidence of all other rows."""
    null_variance: Floats
    """The variance of `tempered_change` if the original value were just one more draw."""
    prediction_difference: Floats
    """The original prediction minus that at the first draw, for the last output."""
    spread: Floats
    """The variance of the predictions at the draws and the original together. Like `effect`, empty unless asked for."""
    effect: Floats
    """The original prediction minus the mean over draws: (outputs, features, rows)."""


def redraw(
    fit: CrossFit,
    positions: Ints,
    features: Sequence[Ints],
    laws: Sequence[Law],
    seeds: Seeds,
    workers: Workers,
    with_effect: bool = False,
) -> Redrawn:
    batches = [
        (fold, number, batch)
        for fold, split in enumerate(fit.splits)
        for number, batch in enumerate(runs(len(split.test)))
    ]
    # Each task sends its rows through the model anew, so the features are split no more than the workers need.
    parts = shares(len(features), workers.count / len(batches))
    work = [(features[share], laws[share]) for share in parts]
    count = _SCORES + (1 + fit.target.shape[1]) * with_effect
    shared = (count, fit.learner.values, fit.target, fit.loss)
    tasks = [
        (fit.models[fold], *shared, fit.splits[fold].test[batch], (fold, number), *share, fit.draws, seeds)
        for fold, number, batch in batches
        for share in work
    ]
    pooled, pieces = (
        np.zeros((count, len(features), len(fit.rows))),
        workers.each("Redrawing variables", _score_rows, tasks),
    )
    for ((fold, _, batch), share), piece in zip(product(batches, parts), pieces, strict=True):
        places = np.searchsorted(fit.rows, fit.splits[fold].test[batch])
        for total, scores in zip(chain.from_iterable(pooled[:, share]), chain.from_iterable(piece), strict=True):
            total[places] += scores
    pooled /= fit.times_tested
    change, change_of_mean, tempered, variance, difference = pooled[:_SCORES]
    spread, effect = pooled[_SCORES] if with_effect else change[:, :0], pooled[_SCORES + 1 :]
    return Redrawn(fit, positions, change, change_of_mean, tempered, variance, difference, spread, effect)


def _score_rows(
    model: Predictor,
    count: int,
    values: Floats,
    target: Floats,
    loss: Loss,
    rows: Ints,
    stream: tuple[int, int],
    features: Sequence[Ints],
    laws: Sequence[Law],
    draws: int,
    seeds: Seeds,
) -> Floats:
    scores, used = np.zeros((count, len(features), len(rows))), model.used
    read = [k for k, columns in enumerate(features) if used[columns].any() and len(laws[k].residuals)]
    if read:
        scorer = _Scorer(model.bind(taken(values, rows)), values, rows, target, loss)
        for k in read:
            rng = seeds.stream("draws", *stream, *features[k])
            scores[:, k] = scorer.score(features[k], laws[k], draws, rng)[:count]
    return scores


class _Scorer:
    def __init__(self, bound: BoundPredictor, values: Floats, rows: Ints, target: Floats, loss: Loss) -> None:
        self._bound, self._values, self._rows = bound, values, rows
        self._loss, self._tested = (
            loss.on(target, rows),
            None if loss.is_additive else partial(loss.function, target[rows]),
        )
        self._measured, self._original = self._loss(bound.baseline), loss.function(target[rows], bound.baseline)
        self._knee = _KNEE * np.median(self._original) if loss.is_tempered else None

    def score(self, columns: Ints, law: Law, draws: int, rng: np.random.Generator) -> tuple[Floats, ...]:
        baseline = self._bound.baseline
        total, tempered, squares, moves = np.zeros((4, len(self._rows)))
        shift = np.zeros_like(baseline)
        # The noise of a mean over random draws would spoil a faint ranking, so a scorer gets evenly spaced ones.
        even = None if self._tested is None else _in_any_order(law.quadrature(draws, self._rows), rng)
        draws = draws if even is None else len(even)
        for block in blocks(draws, len(self._rows) * max(len(columns), baseline.shape[1])):
            drawn = law.draw(self._rows, block.stop - block.start, rng) if even is None else even[block]
            if law.keeps_gaps:  # as the model has them, which may be filled
                drawn = np.where(np.isnan(drawn), self._values[np.ix_(self._rows, columns)], drawn)
            predicted = self._bound.replaced(columns, drawn)
            losses = self._loss(predicted)
            change = losses - self._measured
            total += change.sum(0)
            if self._tested is not None:
                change = (losses := self._tested(predicted)) - self._original
            if self._knee is not None:
                change = np.sqrt(losses + self._knee) - np.sqrt(self._original + self._knee)
            tempered += change.sum(0)
            squares += np.einsum("ij,ij->j", change, change)
            shift += (moved := predicted - baseline).sum(0)
            moves += np.einsum("dno,dno->n", moved, moved)
            if block.start == 0:
                first = baseline[:, -1] - predicted[0, :, -1]
        variance = (squares - tempered**2 / (draws + 1)) / draws
        of_mean = self._loss(baseline + shift / draws) - self._measured
        spread = (moves - (shift**2).sum(1) / (draws + 1)) / draws
        return total / draws, of_mean, tempered / draws, variance * (1 + 1 / draws), first, spread, *(-shift.T / draws)


def _in_any_order(draws: Floats, rng: np.random.Generator) -> Floats:
    return np.take_along_axis(draws, rng.random((*draws.shape[:2], 1)).argsort(0), 0)
