"""What every method starts from: the checked data, and the fits that are not of interest in themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from paribus._data.canonical import in_canonical_order
from paribus._data.features import FeatureChoice
from paribus._data.forms import with_forms
from paribus._data.problem import Problem, prepare
from paribus._data.splits import Split, draw_splits
from paribus._families.choose import read_outcome
from paribus._families.family import Family
from paribus._methods.noise import Noise
from paribus._nuisance.models.builtin import BuiltinLearner
from paribus._nuisance.models.crossfit import CrossFit, cross_fit
from paribus._nuisance.models.prefit import as_estimator
from paribus._nuisance.models.protocol import Learner
from paribus._nuisance.models.rearranged import Arrangement
from paribus._nuisance.models.regression import OutcomeRegression
from paribus._nuisance.models.user import UserLearner
from paribus._nuisance.samplers import column_work
from paribus._nuisance.samplers.fitting import Sampler
from paribus._parallel import Workers
from paribus._regression.clustering import with_groups
from paribus._regression.dictionary import Dictionary
from paribus._regression.spectrum import Spectrum
from paribus._seeds import RandomSource, Seeds
from paribus._types import Floats, Ints


@dataclass(frozen=True)
class Nuisances:
    """Each fit is made on first use, and is the same whichever method asks for it."""

    problem: Problem
    family: Family
    """The outcome as it was read."""
    sampler: Sampler
    model: Any
    """The user's, or None for the built-in one."""
    seeds: Seeds
    workers: Workers

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        model: Any = None,
        sampler: Any = None,
        features: FeatureChoice = None,
        clusters: Any = None,
        sample_weight: Any = None,
        unlabeled: Any = None,
        task: str = "auto",
        rng: RandomSource = None,
        n_jobs: int | None = None,
        *,
        seeds: Seeds | None = None,
        prefit: bool = False,
        is_canonical: bool = False,
        **structure: Any,
    ) -> "Nuisances":
        """`structure` holds the other keywords of `prepare`. `seeds` are those that `rng` gave an earlier start.

        `is_canonical` joins the forms of each variable, and puts the table in canonical order.
        """
        seeds, workers = seeds or Seeds.of(rng), Workers(n_jobs)
        rows = {"clusters": clusters, "sample_weight": sample_weight, "unlabeled": unlabeled, **structure}
        problem = prepare(X, y, features=features, packs=is_canonical and model is None, **rows)
        model = as_estimator(model, problem, task) if prefit else model
        if is_canonical and not isinstance(features, Mapping):
            problem = with_forms(problem)
        if isinstance(features, str):
            problem = with_groups(problem, Sampler(None, problem, seeds, workers).dictionary)
        problem = in_canonical_order(problem) if is_canonical else problem
        outcome = read_outcome(problem.response, task, model)
        return cls(
            problem,
            outcome,
            Sampler(sampler, problem, seeds, workers, column_work.current.get()),
            model,
            seeds,
            workers,
        )

    def in_blocks(self) -> "Nuisances":
        """With blocks of neighbouring rows as clusters, if rows are alike along their order."""
        if (succession := self.problem.succession) is None:
            return self
        return self.amended(problem=replace(self.problem, sampling=self.problem.sampling.clustered(succession.blocks)))

    def refitted(self, problem: Problem) -> "Nuisances":
        return replace(self, problem=problem, sampler=self.sampler.of(problem))

    def amended(self, **changes: Any) -> "Nuisances":
        """With changes that leave the outcome's regression as it is."""
        other = replace(self, **changes)
        vars(other).update(
            {name: vars(self)[name] for name in ("dictionary", "outcome", "regression") if name in vars(self)}
        )
        return other

    @cached_property
    def dictionary(self) -> Dictionary:
        return self.sampler.outcome_dictionary

    @cached_property
    def spectrum(self) -> Spectrum:
        """Of the labelled rows."""
        return Spectrum(self.dictionary) if len(self.problem.unlabeled) else self.sampler.spectrum

    @cached_property
    def outcome(self) -> Family:
        return self.family.given(self.dictionary, self.problem.shared.terms(len(self.family.values)))

    @cached_property
    def regression(self) -> OutcomeRegression:
        return OutcomeRegression(self.dictionary, self.outcome, self.sampler.factors)

    @cached_property
    def noise(self) -> Noise:
        return Noise.of(self.regression, self.sampler.rough_laws(self.problem.tested_columns[1]))

    def splits(self, cv: Any, repeat: int = 0) -> list[Split]:
        return draw_splits(cv, self.problem, self.family.strata, self.seeds, repeat)

    def cross_fit(self, splits: Sequence[Split], draws: int, keeps_gaps: bool = False) -> CrossFit:
        """The user's model, or else ours, fitted on each split, to have each variable redrawn `draws` times."""
        if self.model is None:
            return self._fitted(BuiltinLearner(self.dictionary, self.outcome, self.seeds), splits, draws)
        return self.given_fit(splits, draws, keeps_gaps)

    def builtin_fit(self, splits: Sequence[Split], draws: int) -> CrossFit:
        """Its folds look for products of waves only if all rows together show one."""
        learner = BuiltinLearner(self.dictionary, self.outcome, self.seeds, bool(self.regression.products))
        return self._fitted(learner, splits, draws)

    def given_fit(self, splits: Sequence[Split], draws: int, keeps_gaps: bool = False) -> CrossFit:
        """On the user's order of columns. A model that came fitted gets the gaps, if this `keeps_gaps`."""
        problem, completed, is_fitted = self.problem, None, not len(splits[0].train)
        if problem.given is not None or problem.forms:
            arrangement = Arrangement.of(problem)
            splits, completed = list(map(arrangement.split, splits)), arrangement.completed(self.sampler.completed)
            problem = problem.as_given(problem.table.values[:, arrangement.places])
            completed = None if np.array_equal(completed, problem.table.values, equal_nan=True) else completed
        elif self.sampler.completed is not problem.table.values:
            completed = self.sampler.completed
        seeds = replace(self.seeds, is_fixed=False)
        learner = UserLearner(
            self.model, problem, self.outcome, None if is_fitted and keeps_gaps else completed, seeds, is_fitted
        )
        return self._fitted(learner, splits, draws)

    def _fitted(self, learner: Learner, splits: Sequence[Split], draws: int) -> CrossFit:
        return cross_fit(learner, splits, self.outcome, draws, self.problem.sampling, self.workers)

    def read_by(self, fit: CrossFit) -> tuple[Ints, list[Ints]]:
        """The tested features that some fold's model reads, and their columns."""
        columns = self.problem.drawn_columns
        read = [k for k in np.flatnonzero(self.problem.features.tested) if fit.used[columns[k]].any()]
        return np.array(read, dtype=int), [columns[k] for k in read]

    def spread(self, features: Ints, values: Floats, default: float = 0.0) -> Floats:
        """From values for some features, on the last axis, to values for all."""
        full = np.full((*values.shape[:-1], len(self.problem.features.names)), float(default))
        full[..., features] = values
        return full
