"""Models fitted on each split, with their losses on the rows they have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from paribus._data.packed import taken
from paribus._data.sampling import Sampling
from paribus._data.splits import Split
from paribus._families.family import Family
from paribus._families.losses import Loss, LossChoice
from paribus._families.scorers import loss_for
from paribus._nuisance.models.prediction.protocol import Predictor
from paribus._nuisance.models.protocol import Learner
from paribus._nuisance.models.user import ModelError, UserLearner
from paribus._parallel import Workers
from paribus._regression.budget import runs
from paribus._types import Bools, Floats, Ints


@dataclass(frozen=True)
class CrossFit:
    learner: Learner
    splits: Sequence[Split]
    models: Sequence[Predictor]
    target: Floats
    loss: Loss
    draws: int
    """How often each variable is to be redrawn."""
    all_sampling: Sampling

    @cached_property
    def rows(self) -> Ints:
        """The rows that some split tests. Scores per row follow this order."""
        return np.unique(np.concatenate([split.test for split in self.splits]))

    @cached_property
    def times_tested(self) -> Ints:
        """Of `rows`."""
        return np.bincount(np.concatenate([split.test for split in self.splits]))[self.rows]

    @cached_property
    def sampling(self) -> Sampling:
        """Of `rows`."""
        return self.all_sampling.take(self.rows)

    @cached_property
    def used(self) -> Bools:
        return np.any([model.used for model in self.models], axis=0)

    @cached_property
    def predictions(self) -> list[Floats]:
        """For each split, on its test rows."""
        pairs = zip(self.models, self.splits, strict=True)
        return [predict(model, self.learner.values, split.test) for model, split in pairs]

    @cached_property
    def is_pooled(self) -> bool:
        """Whether rows that test one model also train another, which makes the splits' scores dependent."""
        return any(np.isin(self.rows, split.train).any() for split in self.splits)

    @property
    def notes(self) -> list[str]:
        return [*self.learner.notes, *(note for model in self.models for note in model.notes)]

    def losses(self, loss: Loss | None = None) -> Floats:
        pairs, loss = zip(self.splits, self.predictions, strict=True), loss or self.loss
        return self.pool([loss.on(self.target, split.test)(predicted) for split, predicted in pairs])

    def scored_by(self, outcome: Family, loss: LossChoice) -> "CrossFit":
        has_probabilities = self.learner.gives_probabilities(self.models)
        return replace(self, loss=loss_for(outcome, loss, self.all_sampling, len(self.splits), has_probabilities))

    def pooled_predictions(self) -> Floats:
        """(outputs, rows)"""
        return self.sampling.within(self.pool([each.T for each in self.predictions]))

    def pool(self, scores: Sequence[Floats]) -> Floats:
        """From scores on each split's test rows (last axis) to one for each row: its mean, if tested repeatedly."""
        if len(scores) == 1 and np.array_equal(self.splits[0].test, self.rows):
            return scores[0]
        pooled = np.zeros((*scores[0].shape[:-1], len(self.rows)))
        for split, score in zip(self.splits, scores, strict=True):
            pooled[..., np.searchsorted(self.rows, split.test)] += score
        pooled /= self.times_tested
        return pooled


def cross_fit(
    learner: Learner,
    splits: Sequence[Split],
    outcome: Family,
    draws: int,
    sampling: Sampling,
    workers: Workers,
) -> CrossFit:
    tasks = [(learner, split, fold, draws * len(splits)) for fold, split in enumerate(splits)]
    try:
        models = workers.map("Fitting the model", type(learner).fit, tasks)
    except ModelError:
        if not isinstance(learner, UserLearner) or (encoded := learner.encoded()) is None:
            raise
        return cross_fit(encoded, splits, outcome, draws, sampling, workers)
    chosen = outcome.loss("auto", learner.gives_probabilities(models))
    return CrossFit(learner, splits, models, outcome.matrix, chosen, draws, sampling)


def predict(model: Predictor, values: Floats, rows: Ints) -> Floats:
    return np.concatenate([model.bind(taken(values, rows[run])).baseline for run in runs(len(rows))])
