"""An outcome that is a number."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri
from scipy.stats import kurtosis, rankdata, skew

from paribus._data.levels import FEW_OUTCOMES
from paribus._data.outcome import Response
from paribus._errors import InputError, listing
from paribus._families.family import SMALL_DIFFERENCE, SMALL_RATIO, Family, Residuals, Yardsticks
from paribus._regression.dictionary import Dictionary, Term
from paribus._regression.least_squares import LeastSquares
from paribus._regression.search import Search
from paribus._types import Floats, Ints

_WINSOR = 2  # times the ninth decile: 3.3 standard deviations, so that normal noise is all but untouched


class Quantity(Family):
    task = "regression"
    noun = "a quantity"
    effect_scale = "difference"
    has_identity_link = True

    @classmethod
    def claims(cls, response: Response) -> bool:
        return response.levels is None

    @classmethod
    def read(cls, response: Response, is_guess: bool) -> Self:
        distinct = np.unique(response.values)
        if response.levels is not None:
            labels = response.levels[distinct.astype(int)].tolist()
            raise InputError(f"Regression needs a numeric outcome, but it holds labels: {listing(labels, 3)}.")
        note = (
            f"The outcome has only {len(distinct)} different numbers. They were treated as a quantity; set the task "
            "to 'classification' if they are codes for classes."
        )
        return cls(response.values, (note,) * (is_guess and len(distinct) <= FEW_OUTCOMES))

    def fit(self, design: Floats, weights: Floats) -> tuple[Floats, Floats]:
        return LeastSquares(design, weights).coefficients(self.values[None])

    def inverse_link(self, index: Floats) -> Floats:
        return index

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def scales(self) -> list[Self]:
        """With its normal scores, if it is skewed or heavy-tailed."""
        return [self] if self._normal_scores is None else [self, replace(self, values=self._normal_scores)]

    @cached_property
    def _normal_scores(self) -> Floats | None:
        standard = (self.values - self.values.mean()) / self.values.std()
        is_normal = abs(skew(standard)) <= 0.5 and kurtosis(standard) <= 1.5
        return None if is_normal else ndtri(rankdata(self.values) / (len(standard) + 1))

    def yardsticks(self, weights: Floats) -> Yardsticks:
        centre = float(np.average(self.values, weights=weights))
        spread = float(np.sqrt(np.average((self.values - centre) ** 2, weights=weights)))
        # Where nearly all rows are at one end, as for spending that is mostly 0, effects are judged as ratios.
        room = min(centre - float(self.values.min()), float(self.values.max()) - centre)
        small = min(SMALL_DIFFERENCE * spread, float(np.log(SMALL_RATIO)) * room)
        return Yardsticks(centre, small, float(np.ptp(self.values)))

    def tempered(self, residuals: Floats) -> Floats:
        """A few outliers would hide that rows are alike, as they do for the towns of the Boston housing data."""
        limit = _WINSOR * np.quantile(np.abs(residuals), 0.9)
        return residuals.clip(-limit, limit) if limit > 1e-6 else residuals

    def residuals(self, design: Floats, weights: Floats) -> Residuals:
        return Residuals(self.tempered(LeastSquares(design, weights).residuals(self.standardised(weights))))

    def linearised(self, design: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
        residuals = LeastSquares(design, weights).residuals(target := self.standardised(weights))
        return target - residuals + self.tempered(residuals), weights, 0.0

    def choose_terms(
        self,
        dictionary: Dictionary,
        weights: Floats,
        start: Sequence[Term] | None = None,
        without: Sequence[int] | Ints = (),
        base: Floats | None = None,
    ) -> list[Term]:
        search, target = Search(dictionary, weights), self.standardised(weights)
        return search.run(target, start=start or (), without=without, base=base, all_pairs=start is None)
