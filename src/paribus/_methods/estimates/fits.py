"""The outcome's regression, fitted once and taken apart for each variable."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from paribus._data.sampling import Sampling
from paribus._families.expansion import Expansion
from paribus._families.family import Family
from paribus._inference.adjusted import Adjusted, Instruments
from paribus._inference.estimate import Estimate
from paribus._inference.joint import Joint
from paribus._methods.dependence.succession import filtered
from paribus._methods.nuisances import Nuisances
from paribus._regression.dictionary import Dictionary, Kind, Term
from paribus._regression.products import stacked
from paribus._types import Bools, Floats, Ints

_FEW_GAPS = 0.05  # of the rows; fewer flatten a ratio by less than a percent or two
_MOST_KEPT = 16  # fits on only some rows, which the test, the shape and the bound all need; bounds the memory
_ROWS_A_TERM = 5  # with fewer, a logistic fit runs wild


class Terms(NamedTuple):
    """Of some features: (features, terms, rows)."""

    whole: Floats
    left: Floats
    """Less their means given the other columns."""
    of_own: Floats
    """(own terms, terms): how the regression's terms that read the feature are made of these."""
    is_held: bool = False
    """Whether they are tested on only some of the rows, and are 0 in `left` on the others."""


class _Subject(NamedTuple):
    fit: Adjusted
    check: Adjusted | None
    """The same regression as it looks if rows are alike along their order."""
    filter: Callable[[Floats], Floats] | None
    """What that does to a term."""


def is_line(dictionary: Dictionary, term: Term) -> bool:
    return term.is_linear and dictionary.kind[term.slot] in (Kind.VALUE, Kind.LEVEL, Kind.MISSING)


class Apart:
    """The regression with a variable's own terms, at the `places`, set aside."""

    def __init__(self, subjects: list[_Subject], places: Ints, correlation: Floats) -> None:
        self._subjects, self._places, self._correlation = subjects, places, correlation
        self.subjects = [each.fit.expansion.subject for each in subjects]
        self.slopes = np.array([each.fit.slopes[places] for each in subjects])
        """(subjects, own terms)"""

    def estimator(self, terms: Terms, bends: bool = True) -> Callable[[Sequence[int]], Joint]:
        """From the positions of some terms to their estimate. Unless it `bends`, the likelihood is quadratic."""
        parts: list[list[tuple[Adjusted, Instruments, Floats]]] = []
        for fit, check, filter in self._subjects:
            pairs = [(fit, instruments := fit.instruments(terms.whole, terms.left, terms.is_held))]
            if check is not None:
                # What the sampler learnt from the levels of a series says nothing of its steps.
                steps = filter and filter(terms.left if terms.is_held else terms.whole)
                pairs.append((check, instruments if steps is None else check.instruments(steps, steps)))
            parts.append(
                [
                    (each if bends else each.quadratic(), own, each.slopes[self._places] @ terms.of_own @ own.whole)
                    for each, own in pairs
                ]
            )

        def estimate(places: Sequence[int]) -> Joint:
            found = [[Estimate.of(fit, own.of(list(places)), fitted) for fit, own, fitted in each] for each in parts]
            return Joint(tuple(zip(*found, strict=True)), self._correlation)

        return estimate


class Fits:
    """Of this `outcome` on these `terms`: of its index or, with `of_shape`, of what else a variable may change."""

    def __init__(self, nuisances: Nuisances, outcome: Family, terms: Sequence[Term], of_shape: bool = False) -> None:
        self._nuisances, self.outcome, self.terms, self._of_shape = nuisances, outcome, list(terms), of_shape
        dictionary = nuisances.dictionary
        # A column is tested where it is observed, so the indicator of its gaps is none of its own terms.
        reads = [[slot for slot in term.slots if dictionary.kind[slot] != Kind.MISSING] for term in terms]
        self._reads = [set(dictionary.owner[slots].tolist()) for slots in reads]
        self.read = set().union(dictionary.shared.columns, *self._reads)
        self.bent = set(dictionary.columns_of(term for term in terms if not is_line(dictionary, term)))
        """The columns that it reads along curves or in products."""
        self._design = stacked(dictionary.evaluate(terms), nuisances.regression.adjustment(outcome, np.arange(0)))
        self._whole = self._subjects(self._design, dictionary.sampling.weights > 0)
        self._on_rows: dict[bytes | None, list[_Subject]] = {
            np.ones(len(dictionary.values), bool).tobytes(): self._whole
        }
        # Those of several subjects are correlated as their residuals are, and a class's lie on its pair's rows.
        # Those that add up to 0 must do so exactly, so each one's own correction for leverage is left out.
        residuals = np.array([each.fit.expansion.residuals.sum(0) for each in self._whole])
        residuals = residuals.reshape(-1, self._design.shape[1]) * dictionary.sampling.weights
        residuals /= np.linalg.norm(residuals, axis=1, keepdims=True) + 1e-300
        self._correlation = residuals @ residuals.T
        self.shared = Apart(self._whole, np.arange(0), self._correlation)
        """For all variables that need nothing of their own."""

    @property
    def residuals(self) -> Floats:
        """Of the first subject."""
        return self._whole[0].fit.residuals

    def own_terms(self, columns: Ints) -> list[Term]:
        return [self.terms[k] for k in self._places(columns)]

    def is_plain(self, columns: Ints) -> bool:
        """Whether `shared` serves this feature."""
        return self.read.isdisjoint(columns.tolist()) and self._usable(columns) is None

    def _usable(self, columns: Ints) -> Bools | None:
        """The rows on which it stands in for nothing, if they can carry a fit. A wrong filling bends all slopes."""
        rows = self._nuisances.sampler.usable(columns)
        return rows if _ROWS_A_TERM * len(self._design) <= rows.sum() < len(rows) else None

    def apart(self, columns: Ints) -> Apart:
        if self.is_plain(columns):
            return self.shared
        nuisances, design, places = self._nuisances, self._design, self._places(columns)
        rows = np.asarray(~np.isnan(nuisances.problem.table.values[:, columns]).all(1))
        # Rows that lack the column mix its levels of risk, which flattens a ratio though not a difference.
        rows |= self.outcome.has_identity_link or rows.mean() > 1 - _FEW_GAPS
        rows &= True if (usable := self._usable(columns)) is None else usable
        if not nuisances.dictionary.shared.columns.isdisjoint(columns.tolist()):  # it must not be adjusted for itself
            design = stacked(design[: len(self.terms)], nuisances.regression.adjustment(self.outcome, columns))
        key = rows.tobytes() if design is self._design else None
        if (subjects := self._on_rows.get(key)) is None:
            subjects = self._subjects(design, rows)
            if key is not None and len(self._on_rows) * len(subjects) < _MOST_KEPT:
                self._on_rows[key] = subjects
        return self._aside(subjects, places, self._rivals(columns))

    def refitted(self, terms: Floats, rows: Bools) -> Callable[[Ints, Floats], Apart]:
        """On other terms, and on only these rows: from the places to set aside, and rivals to hold equal."""
        design = stacked(terms, self._design[len(self.terms) :])
        return partial(self._aside, self._subjects(design, rows))

    def _aside(self, whole: list[_Subject], places: Ints, rivals: Floats) -> Apart:
        subjects = []
        for fit, check, filter in whole:
            check = check and check.setting_aside(places, rivals if filter is None else filter(rivals))
            subjects.append(_Subject(fit.setting_aside(places, rivals), check, filter))
        return Apart(subjects, places, self._correlation)

    def alone(self, columns: Ints) -> Apart:
        """For a regression on no terms: beside only what the rows share, of which the feature may be a part."""
        nuisances = self._nuisances
        if self.read.isdisjoint(columns.tolist()):
            return self.shared
        design, rows = nuisances.regression.adjustment(self.outcome, columns), nuisances.problem.sampling.weights > 0
        return Apart(self._subjects(design, rows), np.arange(0), self._correlation)

    def least_squares(self, rows: Ints, sampling: Sampling) -> Callable[[Ints, Floats], Adjusted]:
        """On these rows: from a feature's columns and further regressors, to the design without it and with those."""
        flat = Expansion.of("", np.zeros(len(rows)), np.zeros(len(rows)), np.ones(len(rows)), sampling.weights)
        design = self._design if len(rows) == self._design.shape[1] else self._design[:, rows]
        fit = Adjusted(flat, design, Sampling(sampling.weights, sets=sampling.sets))
        return lambda columns, further: fit.setting_aside(
            self._places(columns), np.vstack([self._rivals(columns)[:, rows], further])
        )

    def _rivals(self, columns: Ints) -> Floats:
        """The search may have taken this feature in place of a neighbour that matters, so those are held equal too."""
        dictionary, sampler = self._nuisances.dictionary, self._nuisances.sampler
        near = set(sampler.dictionary.owner[list(chain(*sampler.neighbours(columns)))].tolist()) - self.read
        return dictionary.linear[dictionary.slots_of(sorted(near), [Kind.VALUE, Kind.SCORE])].astype(float)

    def _places(self, columns: Ints) -> Ints:
        own = set(columns.tolist())
        return np.flatnonzero([not own.isdisjoint(each) for each in self._reads])

    def _subjects(self, design: Floats, rows: np.ndarray) -> list[_Subject]:
        sampling = self._nuisances.problem.sampling
        expand = self.outcome.shape_expansions if self._of_shape else self.outcome.expansions
        return [self._subject(each.on(rows), design) for each in expand(design, sampling.weights * rows)]

    def _subject(self, expansion: Expansion, design: Floats) -> _Subject:
        sampling, succession = self._nuisances.problem.sampling, self._nuisances.problem.succession
        fit = Adjusted(expansion, design, sampling)
        if self.outcome.has_identity_link:
            pearson = fit.residuals / np.sqrt(fit.information + 1e-300)
            if self._nuisances.noise.is_uneven(pearson):
                fit.allow_for(self._nuisances.noise.variance(pearson))
        if succession is None:
            return _Subject(fit, None, None)
        sampling = sampling.clustered(succession.blocks)
        if not succession.is_series:
            return _Subject(fit, Adjusted(expansion, design, sampling), None)
        expansion, filter = filtered(expansion, succession, sampling.weights)
        return _Subject(
            fit, Adjusted(expansion, filter(design), replace(sampling, weights=np.ones_like(sampling.weights))), filter
        )
