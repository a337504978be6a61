"""Whether the residuals show dependence that would make the tests too sure.

A test sums products of two residuals, the outcome's and a column's. Its variance is wrong only when both are
correlated between rows, so both must show it. For a p-value the column's residual is that on all other columns, and for
a set that on the outcome's few terms. In a wide table the first can be free of a batch that the second still holds.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np
from scipy.special import ndtr, ndtri

from paribus._data.sampling import evenly, numbered
from paribus._data.shared import NO_COLUMN
from paribus._inference.adjusted import SPANNED
from paribus._inference.likeness import Likeness, likeness
from paribus._methods.dependence.candidates import (
    Grouping,
    Timeline,
    coarse_columns,
    constant_within,
    is_sorted,
    is_sorted_by_outcome,
)
from paribus._methods.dependence.remedies import Remedies
from paribus._methods.dependence.series import SCREENED_COLUMNS, normal_scores
from paribus._methods.nuisances import Nuisances
from paribus._regression.curves import fixed_curves
from paribus._regression.dictionary import Kind
from paribus._regression.least_squares import LeastSquares
from paribus._types import Floats, Ints

_LEVEL = 0.01  # for the outcome, and again for the columns
_SERIES_SLACK = 4
"""The level's factor where the outcome is plainly a series. In a short one, drifting columns absorb much of that."""
_HARMLESS = 0.1  # a variance too small by a tenth turns a p-value of 0.05 into 0.06
_MOST_TRIED = 10  # candidates in a round on which the columns are checked, which bounds the work

Candidate = Grouping | Timeline


@dataclass(frozen=True)
class Residuals:
    nuisances: Nuisances
    remedies: Remedies

    def clearest(self, candidates: Iterable[Candidate]) -> Candidate | None:
        """The candidate on which the outcome is most clearly alike, among those on which some column is too."""
        tried: dict[bytes, tuple[Candidate, Ints]] = {}
        for candidate in candidates:
            for groups in map(numbered, self.remedies.unsettled(candidate)):
                tried.setdefault(blake2b(groups.tobytes()).digest(), (candidate, groups))
        # An identifier that repeats is suspect from the start, so it does not share its level with the others.
        named = sum(map(is_identifier, (candidate for candidate, _ in tried.values())))
        tasks = [
            (each, groups, _LEVEL / (named if is_identifier(each) else len(tried))) for each, groups in tried.values()
        ]
        if tasks:
            _ = self._outcome  # fitted once, before the threads ask for it
        outcomes = self.nuisances.workers.map_here(self._outcome_likeness, tasks)
        shown = [(*task[:2], outcome) for task, outcome in zip(tasks, outcomes, strict=True) if outcome is not None]
        # A table that is sorted by its groups shows them along its order too, and the column is the better account.
        shown.sort(key=lambda each: -round(each[2].z.max() * (1 + _is_levels(each[0]) + is_identifier(each[0])), 6))
        shown = shown[:_MOST_TRIED]
        return next((each[0] for each in shown if self._columns_are_alike(*each, len(shown))), None)

    def lies_within(self, found: Candidate, grouping: Grouping) -> bool:
        """Whether nothing of a finding would be left, were the levels of `grouping` the clusters."""
        parts, clusters = list(self.remedies.unsettled(found)), grouping.groups
        return all(likeness(self._outcome, each, clusters).pvalue.min() * len(parts) > _LEVEL for each in parts)

    def products_are_alike(self, grouping: Grouping) -> bool:
        sampling, fit = self.nuisances.problem.sampling, self.nuisances.regression.remainder.informed
        if not len(lines := self._beside_columns(grouping, grouping.groups)):
            return False
        lines = lines[evenly(np.arange(len(lines)), 4 * SCREENED_COLUMNS)]
        left, effects = fit.residuals(lines), self.nuisances.problem.shared.terms(len(sampling.weights))
        # The regression leaves only rounding of a line that it holds, and that line's slope may vary by level too.
        is_held = left.var(1) < SPANNED * lines.var(1)
        if not len(products := np.vstack([left[~is_held], _left_by(effects, lines[is_held])]) * self._outcome[0]):
            return False
        found = likeness(products - products.mean(1, keepdims=True), grouping.groups, sampling.clusters)
        # The effects tie each level's residuals together by 1 / pairs, which the tests allow for.
        is_clear = min(_together(found), found.pvalue.min() * len(found.pvalue)) < _LEVEL
        return is_clear and found.excess.mean() > _HARMLESS + 1 / max(found.pairs, 1)

    def _outcome_likeness(self, candidate: Candidate, groups: Ints, level: float) -> Likeness | None:
        """None unless it is both clear and large enough to matter."""
        sampling, regression = self.nuisances.problem.sampling, self.nuisances.regression

        def judged(series: Floats) -> Likeness | None:
            found = likeness(series, groups, sampling.clusters)
            return found if found.pvalue.min() * len(series) < level and found.excess.max() > _HARMLESS else None

        # Where the outcome itself shows nothing, the regression seldom hides much, and the work is saved.
        names_units = isinstance(candidate, Grouping) and candidate.names_units
        if is_identifier(candidate) or names_units or judged(self._target) is not None:
            # The levels of a code would take the groups' effects, and so hide them too.
            trusted = (
                set() if names_units and self.nuisances.problem.categorical[candidate.column] else {candidate.column}
            )
            if isinstance(candidate, Timeline):
                level *= _SERIES_SLACK
                trusted |= set(np.flatnonzero(coarse_columns(self.nuisances.problem)).tolist())
            cautious = regression.cautious_residuals(groups, trusted)
            if cautious is not None and (found := judged(cautious * sampling.weights)) is not None:
                return found
        return judged(self._outcome)

    @cached_property
    def _target(self) -> Floats:
        weights = self.nuisances.problem.sampling.weights
        return self.nuisances.outcome.scales()[-1].standardised(weights) * weights

    @cached_property
    def _outcome(self) -> Floats:
        remainder = self.nuisances.regression.remainder
        return remainder.working * remainder.informed.weights

    def _columns_are_alike(self, candidate: Candidate, groups: Ints, outcome: Likeness, tries: int) -> bool:
        """The laws of the columns come last, as they are wasted if the rows turn out to be dependent."""
        # Their likeness formed these groups; or they are subjects, who may answer each in their own way to one design.
        if isinstance(candidate, Grouping) and (candidate.column == NO_COLUMN or candidate.names_units):
            return True
        level, sampling = _LEVEL / tries / 4, self.nuisances.problem.sampling  # two kinds of line, two tests of each
        # One wrong p-value is too many, but the sets promise only an average over the list.
        for kind, one_is_enough in (self._beside_terms, False), (self._beside_columns, True):
            if not len(lines := kind(candidate, groups)):
                continue
            columns = likeness(lines * sampling.weights, groups, sampling.clusters)
            inflation = columns.inflation(outcome)
            together = _together(columns)
            one_shows = (inflation[columns.pvalue * len(lines) < level] > _HARMLESS).any()
            if (one_shows and one_is_enough) or ((one_shows or together < level) and inflation.mean() > _HARMLESS):
                return True
        return False

    def _beside_terms(self, candidate: Candidate, groups: Ints) -> Floats:
        """What the outcome's terms leave of some other columns, beside curves of any number that forms the groups."""
        problem, dictionary, regression = self.nuisances.problem, self.nuisances.dictionary, self.nuisances.regression
        if self.remedies.has(candidate):  # its remedy adjusts each column in a regression of its own
            return dictionary.linear[:0]
        numeric, rows = dictionary.owner[: dictionary.n_values], len(groups)
        forming = numeric == candidate.column
        if isinstance(candidate, Timeline):
            order = candidate.order
            if is_sorted_by_outcome(problem, order):
                return dictionary.linear[:0]
            forming = ~forming & np.array([is_sorted(each[order]) for each in dictionary.linear[: len(numeric)]], bool)
        used = np.isin(numeric, [candidate.column, *problem.shared.columns, *dictionary.columns_of(regression.terms)])
        smooth = dictionary.linear[evenly(np.flatnonzero(forming), SCREENED_COLUMNS), :rows]
        design = np.vstack([smooth, *fixed_curves(smooth), regression.remainder.fit.basis])
        others = dictionary.linear[evenly(np.flatnonzero(~forming & ~used), SCREENED_COLUMNS), :rows]
        return _left_by(design, others)

    def _beside_columns(self, candidate: Candidate, groups: Ints) -> Floats:
        """What the other columns leave of each feature, where that can speak for the candidate."""
        problem, rows = self.nuisances.problem, len(groups)
        unfit = {candidate.column, *problem.shared.columns}
        features = [each for each in problem.tested_columns[1] if unfit.isdisjoint(each.tolist())]
        if isinstance(candidate, Timeline):
            # Sorting makes a column smooth, and sorting by the outcome every column that matters.
            order = candidate.order
            features = [each for each in features if not _is_monotone(problem.table.values[order, each[0]])]
        lines = np.vstack(
            [np.empty((0, rows)), *(law.residuals[:, :rows] for law in self.nuisances.sampler.rough_laws(features))]
        )
        lines -= lines.mean(1, keepdims=True)
        if isinstance(candidate, Timeline):
            return self._beside_outcome(lines) if is_sorted_by_outcome(problem, order) else lines
        # Many columns that are constant within groups can fit each other exactly, and leave no residual.
        constant = np.intersect1d(constant_within(problem, groups), [each[0] for each in features]).astype(int)
        dictionary = self.nuisances.dictionary
        return np.vstack([lines, dictionary.linear[dictionary.slots_of(constant, [Kind.VALUE])]])

    def _beside_outcome(self, lines: Floats) -> Floats:
        outcome, response = self.nuisances.outcome, self.nuisances.problem.response
        scores = normal_scores(np.vstack([outcome.matrix.T, *(response.parts if response.companions else [])]))
        design = np.vstack(
            [scores, *fixed_curves(scores), self._outcome, self.nuisances.regression.remainder.fit.basis]
        )
        return _left_by(design, lines)


def _left_by(design: Floats, lines: Floats) -> Floats:
    """Of a line that the design spans only rounding is left, which follows the design and would pass for dependence."""
    left = LeastSquares(design, np.ones(lines.shape[1])).residuals(lines)
    return left[left.std(1) > 1e-3 * lines.std(1)]


def _together(columns: Likeness) -> float:
    """Many columns may each be too little alike to show it. They count half, as their residuals are correlated."""
    return float(ndtr(ndtri(columns.pvalue.clip(0.01, 0.99)).mean() * np.sqrt(len(columns.pvalue) / 2)))


def _is_levels(candidate: Candidate) -> bool:
    return isinstance(candidate, Grouping) and candidate.column != NO_COLUMN


def is_identifier(candidate: Candidate) -> bool:
    return isinstance(candidate, Grouping) and candidate.is_identifier


def _is_monotone(values: Floats) -> bool:
    return is_sorted(values[~np.isnan(values)], 0)
