"""The user's own model: cloned, fitted on their kind of table, and read for predictions."""

import copy
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.validation import check_is_fitted

from paribus._data.frames import Table
from paribus._data.problem import Problem
from paribus._data.splits import Split
from paribus._errors import InputError, first_line
from paribus._families.estimators import classes_of, library_of
from paribus._families.family import Family
from paribus._nuisance.models import early_stopping
from paribus._nuisance.models.lifelines_fitters import LifelinesFitter
from paribus._nuisance.models.names import in_own_order
from paribus._nuisance.models.parts import keyword_for, narrow_splits, needs_pandas, refuse_frozen
from paribus._nuisance.models.prediction.choose import predictor_for
from paribus._nuisance.models.prediction.protocol import BoundPredictor, Predictor
from paribus._nuisance.models.prefit import Bare
from paribus._seeds import Seeds, parts_of
from paribus._types import Bools, Floats, Ints

_ENCODED = (
    "The model could not read the table as it is, so it was given numbers, with labels as indicator columns. "
    "Pass a pipeline to choose otherwise."
)
_REFITTED = (
    "The model was already fitted, so a copy was refitted on each fold; to use it as it is, pass cv='prefit' with "
    "rows it has not seen."
)
_RESAMPLED = (
    "The model takes no weights, so it was fitted on rows resampled by their weights. One that takes sample_weight is "
    "more precise."
)
_GAPS_FILLED = "The model was given each missing number as its mean given the other columns, so it needs no imputer."
# Warnings about how we call LightGBM and lifelines, on which the user cannot act.
_OUR_WARNINGS = ("'eval_set' is deprecated", "weights are not integers")


class UserLearner:
    """`completed` is the table with its gaps filled, if it has any."""

    def __init__(
        self,
        model: Any,
        problem: Problem,
        outcome: Family,
        completed: Floats | None,
        seeds: Seeds,
        prefit: bool,
    ) -> None:
        model = LifelinesFitter(model) if library_of(model) == "lifelines" else model
        self.name = " ".join(repr(model).split())
        self.values = problem.table.values
        self.notes: tuple[str, ...] = (model.note,) if isinstance(model, Bare) else ()
        self._model, self._problem, self._outcome, self._seeds, self._prefit = model, problem, outcome, seeds, prefit
        self._table = table = problem.table
        if table.source is not None and table.source.is_arrow and table.source.cells and needs_pandas(model):
            self._table = replace(table, source=table.source.in_pandas())
        if prefit and not (_is_fitted(model, default=True) or _predicts(model, self._table)):
            raise InputError("cv='prefit' needs a fitted model; fit it on other rows first, or leave cv as it is.")
        if not prefit and not (hasattr(model, "fit") and hasattr(model, "get_params")):
            raise InputError("The model needs fit and get_params to be refitted; if it is fitted, pass cv='prefit'.")
        if not prefit:
            try:
                refuse_frozen(seeds.clone(model, "model"))
            except (TypeError, RuntimeError) as error:
                raise InputError(f"The model cannot be cloned for each fold: {first_line(error)}") from error
        if not prefit and _is_fitted(model, default=False):
            self.notes += (_REFITTED,)
        if completed is not None:
            # Left to the model, a gap in a true variable is filled from its null neighbours, which are then found.
            self.notes += (_GAPS_FILLED,)
            self.values = _legal(completed, self._table)
            self._table = replace(self._table, values=self.values)

    def refitting(self) -> "UserLearner":
        """For a model that came fitted, a learner of fresh copies."""
        return UserLearner(self._model, self._problem, self._outcome, None, self._seeds, prefit=False)

    def gives_probabilities(self, models: Sequence[Predictor]) -> bool:
        """A stack or a search can tell only once it is fitted."""
        return all(isinstance(model, _Adapted) and model.gives_probabilities for model in models)

    def encoded(self) -> "UserLearner | None":
        """A learner that gives the model numbers alone, if that could help."""
        # Encoding drops the names and moves the columns: a model that picks its own would fail again, or pick others.
        if self._prefit or any(isinstance(part, ColumnTransformer) for part in parts_of(self._model)):
            return None
        is_lifelines = isinstance(self._model, LifelinesFitter)
        if is_lifelines and self._model.columns:
            return None
        if not (self._table.levels or self._table.dates or self._table.texts or np.isnan(self.values).any()):
            return None
        problem, learner = self._problem, copy.copy(self)
        # A regression without a penalty cannot be fitted on indicators that sum to 1.
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False, drop="first" if is_lifelines else None)
        steps = [
            ("numbers", "passthrough", np.flatnonzero(problem.active & ~problem.categorical)),
            ("labels", one_hot, np.flatnonzero(problem.active & problem.categorical)),
        ]
        learner._model = _Encoded([("encoder", ColumnTransformer(steps)), ("model", self._model)])
        learner._table, learner.notes = Table(problem.table.names, self.values), (*self.notes, _ENCODED)
        return learner

    def fit(self, split: Split, fold: int, draws: int, without: Sequence[int] | Ints = ()) -> Predictor:
        blanks = {j: _typical(self.values[:, j]) for j in without}
        # Blank here too: an encoder fitted on a constant column refuses its other labels.
        rows = replace(self._table, values=_blanked(self._table.values[split.test], blanks))
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                model, classes, notes = self._fitted(split.train, fold, blanks)
                known = split.train if len(split.train) else split.test
                adapted = self._outcome.adapted(model, partial(self._native, known, blanks), known)
                predictor = predictor_for(adapted, rows, draws=draws, rng=self._seeds.stream("self-check", fold))
                predictor.bind(rows.values[:2])
            except (InputError, MemoryError):
                raise
            except Exception as error:  # each library has errors of its own
                advice = "" if self._prefit else early_stopping.advice(self._model)
                raise ModelError(f"The model failed on this table: {first_line(error)}{advice}") from error
        theirs = [each for each in caught if not any(text in str(each.message) for text in _OUR_WARNINGS)]
        notes += [
            f"The model warned: {kind}. Fit it yourself once to see why."
            for kind in sorted({each.category.__name__ for each in theirs})
        ]
        order = self._outcome.output_order(classes, split.train)
        return _Adapted(predictor, order, blanks, (*notes, *predictor.notes), hasattr(model, "predict_proba"))

    def _native(self, rows: Ints, blanks: dict[int, float]) -> Any:
        return self._table.to_native(_blanked(self.values[rows], blanks))

    def _fitted(self, train: Ints, fold: int, blanks: dict[int, float]) -> tuple[Any, np.ndarray | None, list[str]]:
        """With the outcome's label for each of its classes, and notes."""
        if self._prefit:
            return in_own_order(self._model, self._table), classes_of(self._model), []
        model, sampling = self._seeds.clone(self._model, "model", fold), self._problem.sampling
        weights, notes = self._outcome.weights_for(sampling.weights), []
        keywords: dict[str, np.ndarray] = {}
        if np.ptp(weights) and (keyword := keyword_for(model, "sample_weight")):
            keywords[keyword] = weights[train]
        elif np.ptp(weights):
            chance = weights[train] / weights[train].sum()
            train = train[self._seeds.stream("resampling", fold).choice(len(train), len(train), p=chance)]
            notes.append(_RESAMPLED)
        if keyword := keyword_for(model, "groups"):
            keywords[keyword] = sampling.units[train]
        narrow_splits(model, self._problem.rows[train], len(self._problem.kept))
        target, is_aside = self._outcome.target_for(model, train), None
        if early_stopping.stops_early(model):
            rng = self._seeds.stream("early stopping", fold)
            is_aside = early_stopping.rows_to_stop_on(sampling.units[train], self._kinds(train, target), rng)
            notes.append(early_stopping.NOTE)
        fit = partial(self._fit, partial(_fit_model, model, keywords, is_aside), train, fold, blanks)
        try:
            fit(target)
        except (ValueError, TypeError) as error:
            if not self._outcome.takes_classifiers:
                raise
            # XGBoost takes only 0, 1, 2..., and scikit-learn no fractions. Sorted, they keep their meaning.
            labels, codes = np.unique(target, return_inverse=True)
            try:
                fit(codes)
            except (ValueError, TypeError):
                raise error from None
            return model, None if (own := classes_of(model)) is None else labels[own.astype(int)], notes
        return model, classes_of(model), notes

    def _kinds(self, train: Ints, target: np.ndarray) -> np.ndarray:
        """What every part of the rows should have its share of, such as classes or events."""
        if self._outcome.takes_classifiers:
            return target
        return np.zeros(len(train)) if (strata := self._outcome.strata) is None else strata.argmax(0)[train]

    def _fit(
        self, fit: Callable[[Any, Any], None], train: Ints, fold: int, blanks: dict[int, float], target: np.ndarray
    ) -> None:
        try:
            fit(self._native(train, blanks), target)
        except ValueError:
            if not blanks:
                raise
            # Some models, such as quadratic discriminants, need every column to vary.
            values = self.values[train]
            shuffled = self._seeds.stream("left out", fold).permutation(len(values))
            values[:, [*blanks]] = values[:, [*blanks]][shuffled]
            fit(self._table.to_native(values), target)


class _Encoded(Pipeline):
    def __sklearn_is_fitted__(self) -> bool:
        """By the encoder, as a home-made model need not show that it is."""
        return hasattr(self.steps[0][1], "transformers_")


class ModelError(InputError):
    """The user's model raised an error."""


@dataclass(frozen=True)
class _Adapted:
    """A predictor with its classes in the outcome's order, and with the columns it was blind to kept blank."""

    inner: Predictor
    order: Floats | None
    blanks: dict[int, float]
    notes: tuple[str, ...]
    gives_probabilities: bool

    @property
    def used(self) -> Bools:
        return self.inner.used

    @property
    def is_linear(self) -> bool:
        return self.inner.is_linear

    def bind(self, values: Floats) -> BoundPredictor:
        bound = self.inner.bind(_blanked(values, self.blanks))
        return bound if self.order is None else _Reordered(bound, self.order)


class _Reordered:
    def __init__(self, inner: BoundPredictor, order: Floats) -> None:
        self._inner, self._order = inner, order
        self.baseline = inner.baseline @ order

    def replaced(self, columns: Ints, values: Floats) -> Floats:
        return self._inner.replaced(columns, values) @ self._order


def _fit_model(model: Any, keywords: dict[str, np.ndarray], is_aside: Bools | None, X: Any, y: np.ndarray) -> None:
    if is_aside is None:
        model.fit(X, y, **keywords)
    else:
        early_stopping.fit_stopping_early(model, X, y, is_aside, keywords)


def _blanked(values: Floats, blanks: dict[int, float]) -> Floats:
    """A column is left out by making it constant, so that pipelines still find it by name."""
    if blanks:
        values = values.copy()
        values[:, list(blanks)] = list(blanks.values())
    return values


def _legal(completed: Floats, table: Table) -> Floats:
    """A gap beyond a detection limit gets the limit, as a model may not take what lies beyond.

    A flag's gap is filled with a probability, which a frame's Boolean or label column cannot hold.
    """
    completed = completed.clip(np.fmin.reduce(table.values), np.fmax.reduce(table.values))
    if table.source is None:
        return completed
    flags = np.isin(table.values, (0, 1)).sum(0) == (~np.isnan(table.values)).sum(0)
    return np.where(flags, np.rint(completed), completed)


def _typical(column: Floats) -> float:
    return float(np.nanquantile(column, 0.5, method="lower"))


def _is_fitted(model: Any, default: bool) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    except (TypeError, AttributeError):  # not built on scikit-learn, so there is no telling
        return default
    return True


def _predicts(model: Any, table: Table) -> bool:
    """A wrapper around a model that was trained elsewhere shows none of scikit-learn's signs of being fitted."""
    try:
        in_own_order(model, table).predict(table.to_native(table.values[:2]))
    except Exception:  # an unfitted model may fail in any way
        return False
    return True
