"""The effect of a two-arm treatment on an outcome of any other family."""

from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Self

import numpy as np

from paribus._data.outcome import Response
from paribus._data.sampling import Sampling
from paribus._errors import InputError
from paribus._families.classes import Classes
from paribus._families.clustered_arms import by_cluster, cluster_means, is_mixed, less_cluster_effects
from paribus._families.expansion import Expansion
from paribus._families.family import LEAST_OBSERVED, Comparison, Family, Yardsticks
from paribus._families.scored import ScoredFamily, Scores
from paribus._regression.dictionary import Dictionary, Term
from paribus._regression.least_squares import LeastSquares
from paribus._types import Floats, Ints, Setting

_SMALLEST_ARM = 10  # below this, a large-sample comparison means nothing
_FOLDS = 5  # each fit then has four fifths of the rows, and more folds would gain less than they take
_SUREST = 1e-6  # the least chance of either arm, which only keeps the arithmetic finite


@dataclass(frozen=True, eq=False, kw_only=True)
class Treatment(ScoredFamily):
    """`values` are the arms. Predictions are the treatment's effect on each of the outcome's measures."""

    outcome: Family
    arms: tuple[str, ...]
    """The control, and the treated."""
    name: Setting
    propensity: Floats | None = None
    """Each row's chance of the treatment."""
    modelled: Floats | None = None
    """Each row's effect by a regression of the outcome: (measures, rows)."""
    errors: Floats | None = None
    """That regression's residuals."""
    is_within: bool = False
    confounders: tuple[int, ...] = ()
    compared: Comparison | None = None

    effect_scale = "difference"
    has_identity_link = True
    is_independence = False
    least_dispersion = 1e-300  # it has the outcome's units

    @classmethod
    def read(cls, response: Response, is_guess: bool) -> Self:
        raise NotImplementedError("A treatment is read beside another family.")

    @classmethod
    def on(cls, outcome: Family, response: Response) -> Self:
        assert response.treatment is not None
        assert response.treatment.levels is not None
        arm, labels = response.treatment.values, response.treatment.levels.tolist()
        for label, size in zip(labels, np.bincount(arm.astype(int), minlength=2).tolist(), strict=True):
            if size < _SMALLEST_ARM:
                raise InputError(
                    f"The arm {label!r} has {size} row(s) with an outcome, and each needs {_SMALLEST_ARM}."
                )
        return cls(arm, outcome.notes, outcome=outcome, arms=tuple(map(str, labels)), name=response.treatment.name)

    @property
    def task(self) -> str:  # type: ignore[override]
        return self.outcome.task

    @property
    def null(self) -> str:  # type: ignore[override]
        return (
            f"A variable is null when, given all other columns, it does not change the treatment's effect as a "
            f"difference in {self._scale}; on another scale, such as a ratio, other variables may. The columns must "
            "have been measured before the treatment and, unless it was randomised, hold all that decided it."
        )

    @property
    def settings(self) -> dict[str, Setting]:
        own: dict[str, Setting] = {"treatment": self.name or "the treatment", "treatment_scale": self._scale}
        return self.outcome.settings | own | {"treatment_folds": _FOLDS}

    @property
    def matrix(self) -> Floats:
        """The doubly robust pseudo-outcomes, damped where a row's arm was very unlikely."""
        return self._pseudo_outcomes(LEAST_OBSERVED).T

    @property
    def comparison(self) -> Comparison | None:
        return self.compared

    @property
    def strata(self) -> Floats:
        return np.eye(2)[:, self.values.astype(int)]

    def given(self, dictionary: Dictionary, fixed: Floats) -> Self:
        """Each row's chance of its arm and its predicted outcomes come from fits that have not seen its fold."""
        sampling = dictionary.sampling
        # Arms are then compared within clusters, whatever else the clusters differ in (Mundlak).
        is_within = is_mixed(self.values, sampling)
        base = np.vstack([fixed, *[cluster_means(self.values, sampling)] * is_within, self.values])
        known, folds = (
            replace(self, outcome=self.outcome.given(dictionary, base), is_within=is_within),
            self._folds(sampling),
        )
        fits = [known._fitted(dictionary, fixed, base[:-1], sampling.weights * (folds != k)) for k in range(_FOLDS)]

        def pooled(name: str) -> Floats:
            return np.asarray(sum(attrgetter(name)(fit) * (folds == k) for k, fit in enumerate(fits)))

        propensity, confounders = pooled("propensity"), tuple(sorted({j for fit in fits for j in fit.confounders}))
        compared = Comparison(
            self.arms, tuple(self.outcome.measures()), pooled("compared.effects"), propensity, confounders
        )
        return replace(
            known, propensity=propensity, modelled=pooled("modelled"), errors=pooled("errors"), compared=compared
        )

    def fit(self, design: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each row counts as far as either arm was open to it, as in the R-learner."""
        return LeastSquares(design, weights * self._overlap / self._overlap.mean()).coefficients(
            self._pseudo_outcomes(0)
        )

    def inverse_link(self, index: Floats) -> Floats:
        return index

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def scores(self, design: Floats, weights: Floats) -> Scores:
        """The classes' effects sum to 0, so the first of several is left out."""
        index = self.index(design, weights).T
        free = slice(len(index) > 1, None)
        return Scores(index[free], (self._overlap * (self._pseudo_outcomes(0) - index))[free], self._overlap, index[:0])

    def expansions(self, design: Floats, weights: Floats) -> list[Expansion]:
        index = self.index(design, weights).T
        residuals = self._overlap * (self._pseudo_outcomes(0) - index)
        subjects = [f"the effect on the {name}" for name in self.outcome.measures()]
        return [
            Expansion.of(*each, self._overlap, weights, True) for each in zip(subjects, index, residuals, strict=True)
        ]

    def yardsticks(self, weights: Floats) -> Yardsticks:
        assert self.compared is not None
        measured = self.outcome.matrix @ np.array(list(self.outcome.measures().values())).T
        average = np.average(self.compared.effects[0], weights=weights) * (measured.shape[1] == 1)
        small = self.outcome.small_differences(weights)[0].mean()
        return Yardsticks(float(average), float(small), 2 * float(np.ptp(measured)))

    def small_differences(self, weights: Floats) -> tuple[Floats, Floats]:
        """The outcome's, against the spread of the rows' own effects."""
        squares = (self.matrix - np.average(self.matrix, 0, weights)) ** 2
        return self.outcome.small_differences(weights)[0], np.sqrt(np.average(squares, 0, weights)) + 1e-300

    def target_for(self, model: object, train: np.ndarray) -> np.ndarray:
        if self.matrix.shape[1] > 1:
            raise InputError("With a treatment and more than two classes, only the built-in model can be used.")
        return self.matrix[train, 0]

    @property
    def _scale(self) -> str:
        first, *others = self.outcome.measures()
        return "the chance of each class" if others else f"the {first}"

    @property
    def _overlap(self) -> Floats:
        assert self.propensity is not None
        return self.propensity * (1 - self.propensity)

    def _contrast(self, floor: float) -> Floats:
        """The inverse chance of each row's arm, signed; damped where the overlap is below `floor` times its mean."""
        assert self.propensity is not None
        return np.asarray((self.values - self.propensity) / np.maximum(self._overlap, floor * self._overlap.mean()))

    def _pseudo_outcomes(self, floor: float) -> Floats:
        assert self.modelled is not None
        assert self.errors is not None
        return self.modelled + self._contrast(floor) * self.errors

    def _folds(self, sampling: Sampling) -> Ints:
        """Units are dealt in their order, which is the canonical one, with each fold getting its share of the arms."""
        shares = sampling.totals(1.0 * (self.values == self.values[0])) / np.bincount(sampling.units)
        if min((shares > 0).sum(), (shares < 1).sum()) < 2:
            raise InputError("One arm lies in a single cluster, so its effect cannot be told from that cluster's own.")
        return np.asarray(np.argsort(np.argsort(shares, kind="stable"))[sampling.units] % _FOLDS)

    def _fitted(self, dictionary: Dictionary, shared: Floats, fixed: Floats, weights: Floats) -> Self:
        """The outcome's regression also holds the terms that decide the arm, however weak their own effects look."""
        arm, outcome = Classes(self.values), self.outcome
        deciding = arm.choose_terms(dictionary, weights, base=shared)
        # A curve of the ranks can pass for the link itself, but it levels off just where the overlap is decided.
        deciding = list(dict.fromkeys([*deciding, *(Term(term.slot) for term in deciding if term.curve)]))
        propensity = arm.inverse_link(arm.index(np.vstack([shared, dictionary.evaluate(deciding)]), weights))[:, 1]
        propensity = by_cluster(propensity, self.values, dictionary.sampling) if self.is_within else propensity
        terms = outcome.choose_terms(dictionary, weights, base=(base := np.vstack([fixed, self.values])))
        confounders = tuple({*dictionary.columns_of(terms)} & {*dictionary.columns_of(deciding)})
        known = replace(self, propensity=propensity.clip(_SUREST, 1 - _SUREST), confounders=confounders)
        first = known._regressed(dictionary, fixed, weights, terms + deciding, [])
        if not (modifiers := first.choose_terms(dictionary, weights, base=shared)):
            return first
        base = np.vstack([base, self.values * dictionary.evaluate(modifiers)])
        terms = outcome.choose_terms(
            dictionary, weights, terms + [each for each in modifiers if each not in terms], base=base
        )
        return known._regressed(dictionary, fixed, weights, terms + deciding + modifiers, modifiers)

    def _regressed(
        self, dictionary: Dictionary, fixed: Floats, trained: Floats, terms: list[Term], modifiers: list[Term]
    ) -> Self:
        outcome, weights = self.outcome, dictionary.sampling.weights
        main = np.vstack([fixed, dictionary.evaluate(list(dict.fromkeys(terms)))])
        acting = np.vstack([np.ones(len(weights)), dictionary.evaluate(modifiers)])
        slopes, intercepts = outcome.fit(design := np.vstack([main, self.values * acting]), trained)
        measures = np.array(list(outcome.measures().values()))
        control, treated = (
            measures @ outcome.inverse_link(np.vstack([main, arm * acting]).T @ slopes.T + intercepts).T
            for arm in (0, 1)
        )
        errors = measures @ outcome.matrix.T - np.where(self.values == 1, treated, control)
        own = less_cluster_effects(errors, self.values, dictionary.sampling) if self.is_within else errors
        fitted = replace(self, modelled=treated - control, errors=own)

        # The inverse chances are made to balance every term exactly. Where the arms hardly overlap, that brings the
        # regression's own uncertainty into the standard error.
        contrast, fit = self._contrast(LEAST_OBSERVED), LeastSquares(design, weights)
        wanted = fit.coefficients(fit.basis)[0][:, len(main) :] @ (acting @ weights)
        contrast += (wanted - fit.basis @ (weights * contrast)) @ fit.basis
        assert self.propensity is not None
        rows = treated - control + contrast * errors
        return replace(fitted, compared=Comparison(self.arms, tuple(outcome.measures()), rows, self.propensity, ()))
