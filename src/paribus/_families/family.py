"""What a family supplies. The defaults are those of a generalised linear model with one numeric output."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from paribus._data.outcome import Response
from paribus._errors import InputError, check_choice
from paribus._families.expansion import Expansion
from paribus._families.losses import LOSSES, Loss, LossChoice, UserLoss, squared, summed_squares
from paribus._regression.dictionary import Dictionary, Term
from paribus._regression.lasso import linear_lasso
from paribus._regression.products import stacked, weighted_sum
from paribus._regression.search import Search
from paribus._types import Bools, Floats, Ints, Setting

_REWEIGHTINGS = 2  # each starts from the terms of the last, and a third seldom changes them
LEAST_INFORMATION = 0.05  # of the average, so that no confidently wrong row gets a huge working residual
LEAST_OBSERVED = 0.2
"""Of the usual chance or length of being observed. Inverse weights stop there, and the regression fills in the rest."""
SMALL_DIFFERENCE, SMALL_RATIO = 0.2, 1.5
"""Cohen's small effect, in standard deviations, and the odds ratio that goes with it."""
_WIDEST_RATIO = 1000.0  # a ratio has no range, but hardly any risk factor spans more
FEWEST_EVENTS = 5  # one for each of the default folds


class Residuals(NamedTuple):
    tested: Floats
    """(indices, rows)"""
    information: Floats | None = None
    """Of each row, if rows differ."""


class Yardsticks(NamedTuple):
    """On the scale of the link."""

    origin: float
    """The level from which shapes are drawn."""
    small: float
    """The largest small effect."""
    widest: float
    """The range of the outcome itself. An interval that is wider, for one standard deviation, says nothing."""


class Comparison(NamedTuple):
    """Of the two arms of a treatment."""

    arms: tuple[str, ...]
    measures: tuple[str, ...]
    effects: Floats
    """(measures, rows), whose mean is the average effect."""
    propensity: Floats
    confounders: tuple[int, ...]
    """The columns that predict both the arm and the outcome."""


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """An outcome, read as one kind. Predictions and `matrix` are (rows, outputs); designs are (terms, rows)."""

    values: Floats
    notes: tuple[str, ...] = ()
    """On how it was read."""

    task: ClassVar[str]
    noun: ClassVar[str]
    """As in "we analysed y as a quantity"."""
    quantity: ClassVar[str] = "{}"
    """As in "3 variables matter for y"."""
    null: ClassVar[str] = "A variable is null when it is independent of the outcome given all other columns."
    is_independence: ClassVar[bool] = True
    """If not, a null variable may still change how noisy a row is, or how long it is observed."""
    effect_scale: ClassVar[str] = "slope on the link"
    """A name that ends in "ratio" says that the index is a logarithm."""
    score_name: ClassVar[str] = "R²"
    takes_classifiers: ClassVar[bool] = False
    has_identity_link: ClassVar[bool] = False

    @classmethod
    def claims(cls, response: Response) -> bool:
        """Whether `task="auto"` should read these values as this family."""
        return False

    @classmethod
    @abstractmethod
    def read(cls, response: Response, is_guess: bool) -> Self:
        """Check the values. `is_guess` says that neither the task nor a model asked for this family."""

    @abstractmethod
    def fit(self, design: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The slopes (indices, terms) and intercepts (indices,) on the scale of the link."""

    @abstractmethod
    def inverse_link(self, index: Floats) -> Floats:
        """From (..., rows, indices) to predictions."""

    @abstractmethod
    def variance(self, mean: Floats) -> Floats:
        """Of each output, up to a common factor. The link is canonical, so this is also the mean's slope on it."""

    @property
    def matrix(self) -> Floats:
        """What predictions are compared with."""
        return self.values[:, None]

    @property
    def scored(self) -> slice:
        """The outputs whose variance a Sobol index divides up."""
        return slice(None)

    @property
    def output_weight(self) -> float:
        """Of each scored output's squared error in the default loss."""
        return 1.0

    @property
    def settings(self) -> dict[str, Setting]:
        """For the record of the run."""
        return {}

    @property
    def comparison(self) -> Comparison | None:
        return None

    @property
    def ordering(self) -> tuple[Floats, Bools] | None:
        """Each row's height, which should rise with its `summarised` prediction, and whether it is known to be no
        lower. None if the outcome has no order."""
        heights = self.summarised(self.matrix)
        return (heights[:, 0], np.ones(len(heights), bool)) if self.is_independence and heights.shape[1] == 1 else None

    def measures(self) -> dict[str, Floats]:
        """What two groups of rows are compared by: each measure's name, and its weights on the outputs."""
        return {"mean": np.ones(1)}

    def summarised(self, outputs: Floats) -> Floats:
        """As few numbers as can stand for the outputs, along the last axis."""
        return outputs[..., self.scored]

    def given(self, dictionary: Dictionary, fixed: Floats) -> Self:
        """With the fits that `matrix` needs where the outcome is partly hidden. Each holds the `fixed` regressors."""
        return self

    def chosen_design(self, dictionary: Dictionary, fixed: Floats) -> Floats:
        terms = self.choose_terms(dictionary, dictionary.sampling.weights, base=fixed)
        return np.vstack([fixed, dictionary.evaluate(terms)])

    @property
    def strata(self) -> Floats | None:
        """Indicators (strata, rows) of the kinds of row that each fold should have its share of."""
        return None

    def neutral(self) -> Self:
        """The version to test, if effects are told against a level that its name made the reference."""
        return self

    def scales(self) -> list[Self]:
        """Versions of the outcome that have the same null variables. Tests use the one that fits best."""
        return [self]

    def standardised(self, weights: Floats) -> Floats:
        """As uncorrelated outputs of variance 1: (outputs, rows)."""
        return whitened(self.matrix, weights)

    def index(self, design: Floats, weights: Floats) -> Floats:
        slopes, intercepts = self.fit(design, weights)
        return weighted_sum(slopes, design).T + intercepts

    def information(self, mean: Floats, weights: Floats) -> Floats:
        """What each row can tell about a slope."""
        variance = self.variance(mean).mean(1)
        return np.maximum(variance, LEAST_INFORMATION * np.average(variance, weights=weights))

    def residuals(self, design: Floats, weights: Floats) -> Residuals:
        index = self.index(design, weights)
        mean = self.inverse_link(index)
        return Residuals((self.matrix - mean).T[-index.shape[1] :], self.information(mean, weights))

    def linearised(self, design: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
        """A least squares problem whose likelihood is like this outcome's, for models up to the fit on `design`.

        Its target (outputs, rows), its weights, and the least variance that its noise can have. The likelihood is
        expanded halfway from no effect to the fit: at the fit strong effects look weak, and at no effect rare ones
        look strong.
        """
        index = (self.index(design, weights) + self.index(design[:0], weights)) / 2
        information = self.information(mean := self.inverse_link(index), weights)
        return index.T + (self.matrix - mean)[:, -1] / information, weights * information, 1.0

    def null_deviance(self, design: Floats, weights: Floats) -> float:
        """Of the outcome about its mean, in the units of the `expansions` around the fit on `design`."""
        nulls = self.expansions(design[:0], weights)
        return sum(float(each.residuals[0] ** 2 / each.information[0].clip(1e-300) @ weights) for each in nulls)

    def expansions(self, design: Floats, weights: Floats) -> list[Expansion]:
        """Around the fit on `design`: one for each index on which effects are reported."""
        mean = self.inverse_link(index := self.index(design, weights))
        parts = index[:, 0], (self.matrix - mean)[:, 0], self.variance(mean)[:, 0]
        return [Expansion.of("", *parts, weights, self.has_identity_link)]

    def shape_expansions(self, design: Floats, weights: Floats) -> list[Expansion]:
        """Like `expansions`, for the changes that no shift of the index describes, such as hazards that cross."""
        return []

    def separations(self, terms: Floats) -> Bools:
        """(subjects, terms): whether the likelihood never falls as that slope grows. NaN marks rows to pass over."""
        return np.zeros((1, len(terms)), dtype=bool)

    def yardsticks(self, weights: Floats) -> Yardsticks:
        return Yardsticks(0.0, float(np.log(SMALL_RATIO)), float(np.log(_WIDEST_RATIO)))

    def small_differences(self, weights: Floats) -> tuple[Floats, Floats]:
        """For each of `measures`: how far a small effect moves its mean, and its standard deviation.

        Cohen's fifth of that deviation would be several times the mean of a rare outcome.
        """
        measures, mean = np.array(list(self.measures().values())), np.average(self.matrix, 0, weights)
        spreads = np.sqrt(np.average(((self.matrix - mean) @ measures.T) ** 2, 0, weights)) + 1e-300
        moves = self.yardsticks(weights).small * np.abs(measures @ self.variance(mean[None])[0])
        return np.minimum(moves + 1e-300, SMALL_DIFFERENCE * spreads), spreads

    def tempered(self, residuals: Floats) -> Floats:
        """With outliers pulled in, where that leaves the null variables as they are."""
        return residuals

    def corrected(self, mean: Floats, correction: Floats) -> Floats:
        """Predictions with a correction added to their `summarised` outputs."""
        return mean + correction

    def in_range(self, predicted: Floats) -> Floats:
        """Moved back among the values that a prediction can take, such as chances from 0 to 1."""
        return self.corrected(predicted, 0 * self.summarised(predicted))

    def choose_terms(
        self,
        dictionary: Dictionary,
        weights: Floats,
        start: Sequence[Term] | None = None,
        without: Sequence[int] | Ints = (),
        base: Floats | None = None,
    ) -> list[Term]:
        """The terms that predict the outcome beside the regressors `base`. None reads the columns `without`.

        Least squares would spend its terms on imitating the link, so it only starts, and reweighted searches go on.
        """
        base = dictionary.evaluate([]) if base is None else base
        lacks_pairs = start is None and dictionary.is_tall  # but for those that its pilot rows show
        if start is None:
            start = Search(dictionary, weights).sketch(self.standardised(weights), without=without, base=base)
        terms = [term for term in start if set(dictionary.columns_of([term])).isdisjoint(without)]
        for number in range(_REWEIGHTINGS):
            index = self.index(stacked(base, dictionary.evaluate(terms)), weights)
            information = self.information(mean := self.inverse_link(index), weights)
            errors = (self.matrix - mean)[:, -1] / information
            previous, dispersion = terms, np.average(errors**2 * information, weights=weights)
            terms = Search(dictionary, weights * information / np.average(information, weights=weights)).run(
                index.T + errors,
                start=terms,
                without=without,
                base=base,
                all_pairs=lacks_pairs and not number,
                inflation=max(1 / dispersion, 1),
            )
            # On a tall table the first weights are precise already, unless its pilot rows showed little.
            if terms == previous or (dictionary.is_tall and 2 * len({*terms} & {*previous}) > len(terms)):
                break
        return terms

    def lasso(self, design: Floats, weights: Floats, seed: int) -> Floats:
        """The size of each standardised term's slope. Knockoffs are valid with any fit, so a line will do."""
        return linear_lasso(design, self.values, weights)

    def loss(self, choice: LossChoice = "auto", has_probabilities: bool = True) -> Loss:
        if not self.is_independence:
            if callable(choice) or choice not in ("auto", "squared"):
                raise InputError(
                    "A rate or a treatment's effect needs the squared loss, as any other would also see noise."
                )
            return Loss("squared", summed_squares, True)
        if callable(choice):
            return Loss(getattr(choice, "__name__", "custom"), UserLoss(choice, self.metric_arguments))
        check_choice("loss", choice, LOSSES)
        return self.named_loss(choice, has_probabilities)

    def named_loss(self, name: str, has_probabilities: bool) -> Loss:
        if name in ("log_loss", "brier"):
            raise InputError(f"The loss {name!r} needs class probabilities, but the outcome is treated as a number.")
        return Loss("absolute", _absolute) if name == "absolute" else Loss("squared", squared, True, True)

    def metric_arguments(self, target: Floats, predicted: Floats) -> tuple[Any, Any]:
        return target[:, 0].copy(), predicted[:, 0].copy()

    def target_for(self, model: Any, train: Ints) -> np.ndarray:
        """The outcome as the user's model is fitted to it."""
        return self.values[train]

    def weights_for(self, weights: Floats) -> Floats:
        """What the user's model is fitted with, from the sampling weights."""
        return weights

    def adapted(self, model: Any, native: Any, rows: Ints) -> Any:
        """The fitted model, or a wrapper with `predict_outputs`. `native()` gives these `rows` as it takes them."""
        return model

    def output_order(self, classes: np.ndarray | None, train: Ints) -> Floats | None:
        """The 0/1 matrix from the outputs of a model with these `classes` to those of `matrix`; None if none moves.

        `train` is empty for a model that came fitted.
        """
        return None


def whitened(matrix: Floats, weights: Floats) -> Floats:
    centred = matrix - weights @ matrix / weights.sum()
    return np.linalg.solve(np.linalg.cholesky((centred.T * weights) @ centred / weights.sum()), centred.T)


def _absolute(target: Floats, predicted: Floats) -> Floats:
    return np.abs(predicted[..., 0] - target[..., 0])
