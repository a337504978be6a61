"""The outcome's regression with the pairs that the search found, taken apart for each of them."""

from collections.abc import Callable, Sequence

import numpy as np

from paribus._inference.joint import Joint
from paribus._methods.estimates.fits import Apart, Fits, Terms
from paribus._methods.nuisances import Nuisances
from paribus._methods.pairs.factors import Candidate, Factors
from paribus._regression.dictionary import Term
from paribus._regression.products import stacked
from paribus._types import Bools, Floats, Ints

_ROWS_A_TERM = 3  # with fewer, the residuals say too little of the noise


class PairModel:
    def __init__(
        self,
        nuisances: Nuisances,
        fits: Fits,
        factors: Factors,
        additive: Sequence[Term],
        found: Sequence[Candidate],
        widening: Floats,
    ) -> None:
        """`widening` has a factor for each column."""
        self._widening = widening
        self.nuisances, self.factors, self.found, self._fits = nuisances, factors, list(found), fits
        own = (term for each in found for j in each.columns for term in factors.alone(j, each.grain))
        self.terms = list(dict.fromkeys([*additive, *own]))
        parts = [nuisances.dictionary.evaluate(self.terms), *map(factors.whole, found)]
        self.design, ends = stacked(*parts), np.cumsum(list(map(len, parts)))
        self.places = {each: np.arange(*ends[k : k + 2]) for k, each in enumerate(found)}
        """Of each pair's terms in the design."""
        self._fitted: dict[bytes, Callable[[Ints, Floats], Apart]] = {}

    def widening(self, pair: Candidate) -> float:
        """Of its errors. What misleads a column's own test, as relatives do, misleads those of its pairs."""
        return float(self._widening[list(pair.columns)].max())

    def rows(self, pair: Candidate) -> Bools:
        """Those on which both columns are observed, and stand in for no other."""
        problem, columns = self.nuisances.problem, np.array(pair.columns)
        return np.asarray(~np.isnan(problem.table.values[:, columns]).any(1) & self.nuisances.sampler.usable(columns))

    def can_test(self, pair: Candidate) -> bool:
        rows = self.rows(pair)
        return bool(rows.all() or rows.sum() >= _ROWS_A_TERM * len(self.design))

    def apart(self, pair: Candidate, places: Ints, rivals: Floats | None = None) -> Apart:
        if (key := (rows := self.rows(pair)).tobytes()) not in self._fitted:
            self._fitted[key] = self._fits.refitted(self.design, rows)
        return self._fitted[key](places, np.empty((0, len(rows))) if rivals is None else rivals)

    def estimator(self, apart: Apart, places: Ints) -> Callable[[Sequence[int]], Joint]:
        """From positions among the terms that were set aside, at these `places`, to their estimate."""
        terms = self.design[places][None].astype(float)
        return apart.estimator(Terms(terms, terms, np.eye(len(places))))
