"""An outcome that is a count, over an exposure that may differ between rows."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import xlogy

from paribus._data.outcome import Response
from paribus._errors import InputError, listing
from paribus._families.expansion import Expansion, of_events
from paribus._families.family import FEWEST_EVENTS, LEAST_OBSERVED
from paribus._families.scored import ScoredFamily, Scores
from paribus._regression.dictionary import Dictionary
from paribus._regression.least_squares import LeastSquares
from paribus._regression.rates import dispersion, rate_regression
from paribus._regression.search import Search
from paribus._regression.separation import peaks_at
from paribus._types import Bools, Floats, Ints, Setting


@dataclass(frozen=True, eq=False)
class Counts(ScoredFamily):
    exposure: Floats = field(kw_only=True)
    exposure_name: Setting = None
    rate_name: str = "rate"
    pseudo_rates: Floats | None = None
    """Each row's own estimate of its rate, damped where the exposure is short."""

    task = "counts"
    noun = "a count"
    quantity = "the rate of {}"
    score_name = "R² of the rate"
    null = "A variable is null when it does not change the rate, given all other columns."
    effect_scale = "rate ratio"
    is_independence = False

    @classmethod
    def claims(cls, response: Response) -> bool:
        return response.exposure is not None

    @classmethod
    def read(cls, response: Response, is_guess: bool) -> Self:
        counts, given = response.values, response.exposure
        if response.levels is not None:
            raise InputError(
                f"Counts must be numbers, but the outcome holds labels: {listing(response.levels.tolist(), 3)}."
            )
        if (counts < 0).any():
            raise InputError(f"Counts cannot be negative, but the outcome holds {counts.min():g}.")
        if np.count_nonzero(counts) < FEWEST_EVENTS:
            raise InputError(f"Fewer than {FEWEST_EVENTS} rows have a count above 0, too few to compare rates.")
        exposure = np.ones(len(counts)) if given is None else given.values
        name, rate = None if given is None else given.name or "given", "rate" + " a day" * bool(given and given.is_span)
        return cls(counts, exposure=exposure, exposure_name=name, rate_name=rate)

    @property
    def settings(self) -> dict[str, Setting]:
        total = float(self.values.sum())
        return {"events": int(total) if total.is_integer() else None, "exposure": self.exposure_name}

    @property
    def matrix(self) -> Floats:
        return (self.values / self.exposure if self.pseudo_rates is None else self.pseudo_rates)[:, None]

    def measures(self) -> dict[str, Floats]:
        return {self.rate_name: np.ones(1)}

    def given(self, dictionary: Dictionary, fixed: Floats) -> Self:
        """A count over its own exposure would be wild where that is short. So the residual is taken over the exposure
        that the columns predict, which leaves the mean right if either that or the fitted rate is."""
        if np.ptp(self.exposure) == 0:
            return self
        weights, logs = dictionary.sampling.weights, np.log(self.exposure)
        rate = self.inverse_link(self.index(self.chosen_design(dictionary, fixed), weights))[:, 0]
        terms = Search(dictionary, weights).run(logs[None], base=fixed, all_pairs=False)
        usual = np.exp(logs - LeastSquares(np.vstack([fixed, dictionary.evaluate(terms)]), weights).residuals(logs))
        usual *= (weights @ self.exposure) / (weights @ usual)
        usual = np.maximum(usual, LEAST_OBSERVED * np.median(usual))
        return replace(self, pseudo_rates=rate + (self.values - self.exposure * rate) / usual)

    def fit(self, design: Floats, weights: Floats) -> tuple[Floats, Floats]:
        return rate_regression(design, self.values, self.exposure, weights)

    def inverse_link(self, index: Floats) -> Floats:
        """A skewed column could otherwise carry a new row far beyond any rate that was seen."""
        return np.asarray(np.exp(np.minimum(index, np.log((self.values / self.exposure).max()))))

    def variance(self, mean: Floats) -> Floats:
        return mean

    def corrected(self, mean: Floats, correction: Floats) -> Floats:
        return (mean + correction).clip(0)

    def scores(self, design: Floats, weights: Floats) -> Scores:
        index = self.index(design, weights)
        mean = self.exposure * self.inverse_link(index)[:, 0]
        damping = 1 / (1 + self._dispersion(design, mean, weights) * mean)
        return Scores(index.T, ((self.values - mean) * damping)[None], mean * damping, index.T[:0])

    def expansions(self, design: Floats, weights: Floats) -> list[Expansion]:
        """The negative binomial's likelihood is a binomial's of count + 1/α trials, each of chance αμ / (1 + αμ)."""
        (plain,) = super().expansions(design, weights)
        expected, mean = plain.information[0], self.exposure * self.inverse_link(plain.fitted)
        chance = 1 - expected / (mean + 1e-300)
        observed = (weights > 0) * (expected + chance * plain.residuals[0]).clip(0)
        return [plain._replace(exact=partial(of_events, information=observed, chance=chance))]

    def _dispersion(self, design: Floats, mean: Floats, weights: Floats) -> float:
        """Large counts draw the fit towards them, so each mean is moved half way to its fit without the row."""
        damping = 1 / (1 + dispersion(self.values, mean, weights) * mean)
        leverage = LeastSquares(design, weights * mean * damping + 1e-300).leverage
        pull = leverage / (1 - leverage) * (self.values / (mean + 1e-300) - 1)
        return dispersion(self.values, mean * np.exp(-pull.clip(-1, 1) / 2), weights)

    def null_deviance(self, design: Floats, weights: Floats) -> float:
        """The negative binomial's, at the dispersion that `design` leaves."""
        counts, mean = self.values, self.exposure * (weights @ self.values) / (weights @ self.exposure)
        alpha = dispersion(counts, self.exposure * self.inverse_link(self.index(design, weights))[:, 0], weights)
        excess = (counts + 1 / alpha) * (np.log1p(alpha * counts) - np.log1p(alpha * mean))
        return float(2 * (xlogy(counts, counts / mean) - excess) @ weights)

    def separations(self, terms: Floats) -> Bools:
        return peaks_at(terms, self.values > 0)[None]

    def target_for(self, model: Any, train: Ints) -> np.ndarray:
        """Rates, weighted by exposure: how scikit-learn's Poisson models take an offset."""
        return self.values[train] / self.exposure[train]

    def weights_for(self, weights: Floats) -> Floats:
        return weights * self.exposure / self.exposure.mean()
