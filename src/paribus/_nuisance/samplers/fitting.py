"""Fitting whichever sampler the user chose to the features that need a law."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, wraps
from itertools import chain, pairwise
from typing import Any, TypeVar, cast

import numpy as np

from paribus._data.limits import MIN_ROWS
from paribus._data.problem import Problem
from paribus._errors import listing
from paribus._nuisance.samplers.builtin import Sketch, finish_laws, sketch_laws
from paribus._nuisance.samplers.column_work import ColumnWork, Key
from paribus._nuisance.samplers.dependent import DependentNeighbourhoods
from paribus._nuisance.samplers.estimators import Estimators
from paribus._nuisance.samplers.external import fit_external_block
from paribus._nuisance.samplers.gaps import (
    Filling,
    StandIns,
    drawn_into_gaps,
    filled,
    fillings,
    fit_on_usable_rows,
    held_on,
    others_held_at_gaps,
)
from paribus._nuisance.samplers.neighbours import Neighbourhoods
from paribus._nuisance.samplers.protocol import ConditionalSampler, Law, Residual
from paribus._nuisance.samplers.rough import RoughLaw
from paribus._parallel import Workers
from paribus._regression.budget import block_size, is_huge, is_small
from paribus._regression.dictionary import Dictionary
from paribus._regression.shelf import room_for
from paribus._regression.spectrum import Spectrum
from paribus._seeds import Seeds
from paribus._types import Bools, Floats, Ints

T = TypeVar("T")


def _of_the_columns(fit: Callable[["Sampler"], T]) -> "cached_property[T]":
    """A cached property that the samplers of several outcomes share."""

    @wraps(fit)
    def shared(sampler: "Sampler") -> T:
        if fit.__name__ not in sampler._work.fits:
            sampler._work.fits[fit.__name__] = fit(sampler)
        return cast("T", sampler._work.fits[fit.__name__])

    return cached_property(shared)


class Sampler:
    """No regression here sees the outcome, so all use every row, unlabeled ones too. Laws are fitted on demand."""

    def __init__(
        self, choice: Any, problem: Problem, seeds: Seeds, workers: Workers, work: ColumnWork | None = None
    ) -> None:
        """`work` is shared with other outcomes. A sampler of the user's fits for itself."""
        self._work = ColumnWork() if work is None or choice is not None else work
        self._work.turn_to(problem)
        self._work, self._shares = copy(self._work), self._work is work
        is_own = isinstance(choice, ConditionalSampler) and not isinstance(choice, type)
        self._choice = choice if choice is None or is_own else Estimators.of(choice)
        self._problem, self._seeds, self._workers = problem, seeds, workers
        self._fitted: dict[Key, Sketch] = {}
        self._drawn: dict[int, Floats] = {}
        self.stand_ins: StandIns = {}
        self.is_external = is_own
        self.name = "built-in" if choice is None else " ".join(repr(choice).split())

    @_of_the_columns
    def dictionary(self) -> Dictionary:
        problem = self._problem
        extra, values = len(problem.unlabeled), problem.table.values
        values = np.vstack([values, problem.unlabeled]) if extra or self._drawn else values
        hidden, sampling = {j: np.isnan(values[:, j]) for j in self._drawn}, problem.sampling.extended(extra)
        for j, column in self._drawn.items():
            values[:, j] = column
        return Dictionary(
            values, problem.categorical, problem.active, sampling, self._workers, problem.shared, problem.forms, hidden
        )

    @property
    def _values(self) -> Floats:
        """Of the labelled rows."""
        values = self._problem.table.values
        return self.dictionary.values[: len(values)] if self._drawn else values

    def of(self, problem: Problem) -> "Sampler":
        """The same kind of sampler, unfitted."""
        other = Sampler(None, problem, self._seeds, self._workers)
        other._choice, other.is_external, other.name = self._choice, self.is_external, self.name
        return other

    def hiding_gaps(self, groups: Sequence[Ints]) -> "Sampler":
        """An unfitted one, for which these columns are complete but for their own tests."""
        other, rng = self.of(self._problem), replace(self._seeds, is_fixed=True).stream("gaps")
        for columns in groups:
            other._drawn |= zip(columns.tolist(), drawn_into_gaps(self._neighbourhoods, columns, rng).T, strict=True)
        return other

    def holding(self, stand_ins: StandIns) -> "Sampler":
        """A sampler that leaves these columns as they are on the rows where they would stand in for another."""
        other = copy(self)
        other.stand_ins = stand_ins
        other._fitted = {key: each for key, each in self._fitted.items() if stand_ins.keys().isdisjoint(key)}
        return other

    @property
    def holds_rows(self) -> bool:
        return bool(self.stand_ins)

    def usable(self, columns: Ints) -> Bools:
        """The labelled rows on which these columns stand in for no other."""
        needed = [k for j in columns.tolist() for k in self.stand_ins.get(j, ()) if k not in columns]
        return np.asarray(~np.isnan(self._problem.table.values[:, needed]).any(1))

    @_of_the_columns
    def fillings(self) -> dict[int, Filling]:
        """For each numeric column that has gaps on the labelled rows."""
        problem = self._problem
        if not len(gappy := np.flatnonzero(problem.active & ~problem.categorical & np.isnan(self._values).any(0))):
            return {}
        tasks = [(self._neighbourhoods, np.concatenate(block)) for block in self._blocks(list(gappy[:, None]))]
        found = chain.from_iterable(self._workers.map("Filling gaps", fillings, tasks))
        return dict(zip(gappy.tolist(), found, strict=True))

    def laws(self, features: Iterable[Ints]) -> list[Law]:
        """The law of each set of columns, which must all be active."""
        keys = self._begin(features)
        self._recall(keys, self._work.finished)
        waiting = {key: fits for key in keys if (fits := self._fitted[key].fits) is not None}
        if waiting:
            blocks = self._blocks([np.array(key) for key in waiting])
            started = list(waiting.values())
            if not all(started):
                tasks = [(self._neighbourhoods, block, self.stand_ins) for block in blocks]
                started = list(chain.from_iterable(self._workers.map_here(fit_on_usable_rows, tasks)))
            finished = finish_laws(self._neighbourhoods, blocks, started, self._workers)
            self._keep(waiting, (Sketch(each, None) for each in finished))
        return [cast("Law", self._fitted[key].fitted.law) for key in keys]

    def rough_laws(self, features: Iterable[Ints]) -> Sequence[Residual]:
        """Laws that are good enough to rule a feature out, and to size a small effect; never to find it, or to draw it.

        Those that have been finished are given as they are, and so are all those of a small table.
        """
        if is_small(len(self._problem.table.values), self._problem.active.sum()):
            return self.laws(features)
        return [self._fitted[key].fitted.law for key in self._begin(features)]

    def is_rough(self, columns: Ints) -> bool:
        return self._fitted[tuple(columns.tolist())].fits is not None

    def holds_every_row(self, columns: Ints) -> bool:
        """Whether these columns have a law that gaps in their neighbours leave too few rows to test."""
        sketch = self._fitted.get(tuple(columns.tolist()))
        return sketch is not None and len(sketch.fitted.law.residuals) > 0 and not sketch.fitted.law.free.any()

    def neighbours(self, columns: Ints) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """`chosen` and `nearest` of a fitted law."""
        return self._fitted[tuple(columns.tolist())].fitted[2:4]

    def bent(self, columns: Ints) -> tuple[int, ...]:
        return self._fitted[tuple(columns.tolist())].fitted.bent

    def _begin(self, features: Iterable[Ints]) -> list[Key]:
        keys = [tuple(columns.tolist()) for columns in features]
        self._recall([key for key in keys if key not in self._fitted], self._work.begun)
        if new := [key for key in dict.fromkeys(keys) if key not in self._fitted]:
            self._keep(new, self._fit(self._blocks([np.array(key) for key in new])))
        return keys

    def _recall(self, keys: Iterable[Key], known: dict[Key, Sketch]) -> None:
        self._fitted |= {key: known[key] for key in keys if key in known and self.stand_ins.keys().isdisjoint(key)}

    def _keep(self, keys: Iterable[Key], sketches: Iterable[Sketch]) -> None:
        """A feature that other columns' gaps leave too few rows to test is held on all."""
        for key, (fitted, fits) in zip(keys, sketches, strict=True):
            if self.dictionary.has_gaps and self._has_too_few_rows(columns := np.array(key), fitted.law):
                none = np.zeros(len(self.dictionary.values), dtype=bool)
                law: Residual = RoughLaw(0 * fitted.law.residuals, none)
                law = law if fits else held_on(~none, self.dictionary, columns, cast("Law", fitted.law))
                fitted = fitted._replace(law=law)
            if fits and is_huge(*self.dictionary.linear.shape) and key[0] not in self.stand_ins:
                self._shelf[slots := [fit.slot for fit in fits]] = fitted.law.residuals
                free = self._every_row if fitted.law.free.all() else fitted.law.free
                fitted, fits = fitted._replace(law=RoughLaw(self._shelf, free, slots)), []
            known = self._work.finished if key in self._fitted else self._work.begun
            self._fitted[key] = Sketch(fitted, fits)
            if self._shares and self.stand_ins.keys().isdisjoint(key):
                known[key] = self._fitted[key]

    @_of_the_columns
    def _shelf(self) -> Floats:
        return room_for(self.dictionary.linear.shape, self.dictionary.linear.dtype)

    @cached_property
    def _every_row(self) -> Bools:
        return np.ones(len(self.dictionary.values), dtype=bool)

    def _has_too_few_rows(self, columns: Ints, law: Residual) -> bool:
        seen = ~np.isnan(self._problem.table.values[:, columns])
        left = seen & (self.usable(columns) & law.free[: len(seen)])[:, None]
        return bool((left.sum(0) < seen.sum(0).clip(max=MIN_ROWS)).any())

    @property
    def completed(self) -> Floats:
        """The table with its missing numbers filled; the table itself if there are none."""
        return self._filled if self.fillings else self._values

    @_of_the_columns
    def _filled(self) -> Floats:
        return filled(self._values, self.fillings)

    @_of_the_columns
    def outcome_dictionary(self) -> Dictionary:
        """The terms for the outcome's regressions: on the labelled rows, with gaps filled."""
        problem = self._problem
        if not (self.fillings or len(problem.unlabeled)):
            return self.dictionary
        values = self.completed
        return Dictionary(
            values, problem.categorical, problem.active, problem.sampling, self._workers, problem.shared, problem.forms
        )

    @property
    def spectrum(self) -> Spectrum:
        return self._neighbourhoods.spectrum

    @property
    def factors(self) -> Floats:
        """The strong factors that the columns share, on the labelled rows: (factors, rows)."""
        return self.spectrum.factors[:, : len(self._problem.table.values)]

    def notes(self, problem: Problem, features: Iterable[int], at_stake: Bools) -> list[str]:
        """On the laws of these features of `problem`. A doubt is named only for those that are `at_stake`."""
        determined, untested, doubtful, features = [], [], [], sorted(set(features))
        for k, law in zip(features, self.rough_laws(problem.drawn_columns[k] for k in features), strict=True):
            name, columns = problem.features.names[k], problem.drawn_columns[k]
            determined += [name] * (len(law.residuals) == 0)
            untested += [name] * self.holds_every_row(columns)
            doubtful += [name] * self._fitted[tuple(columns.tolist())].fitted.is_doubtful * bool(at_stake[k])
        also = " or of the batches and times that were adjusted for" * bool(problem.shared)
        findings = {
            f"These are exact functions of the other columns{also}, in all rows or all but a few, so they cannot "
            "matter given them; test each as a group with the columns that fix it: {}.": determined,
            "These could not be tested, as all or nearly all rows lack a column that they could stand in for: {}. "
            "Test each as a group with the columns that explain(name) gives, or leave those out.": untested,
            "The sampler's residuals still depend on the other columns for these, so they could be found for what "
            "those do: {}. If one is selected, check that it stays so with skewed columns in logarithms, or report it "
            "in a group with the columns that explain(name) gives.": doubtful,
        }
        return [note.format(listing(names, 30)) for note, names in findings.items() if names]

    @_of_the_columns
    def _neighbourhoods(self) -> Neighbourhoods:
        return (DependentNeighbourhoods if self._problem.shared else Neighbourhoods)(self.dictionary)

    def _fit(self, blocks: list[list[Ints]]) -> Iterable[Sketch]:
        if self._choice is None:
            return sketch_laws(self._neighbourhoods, blocks, self.stand_ins, self._workers)
        function = Estimators.fit_block if isinstance(self._choice, Estimators) else fit_external_block
        tasks = [(self._choice, self.dictionary, [columns], self._seeds) for block in blocks for columns in block]
        fitted = [each for (each,) in self._workers.map("Fitting the sampler", function, tasks)]
        if not self.dictionary.has_gaps:
            return [Sketch(each, None) for each in fitted]
        held = others_held_at_gaps(
            self._neighbourhoods, blocks, self.stand_ins, [cast("Law", each.law) for each in fitted]
        )
        return [Sketch(each._replace(law=law), None) for each, law in zip(fitted, held, strict=True)]

    def _blocks(self, features: list[Ints]) -> list[list[Ints]]:
        """Runs of features small enough to work on in the processor's cache."""
        slots, rows = self.dictionary.linear.shape
        # Each block reads the whole table, so on a large one a few features share that cost.
        size = max(block_size(rows), min(16, block_size(rows // 2)), min(64, slots // 100))
        number = np.cumsum([len(self.dictionary.slots_of(columns)) for columns in features]) // min(size, 256)
        starts = [0, *(np.flatnonzero(np.diff(number)) + 1), len(features)]
        return [features[start:end] for start, end in pairwise(starts)]
