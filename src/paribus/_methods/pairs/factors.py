"""The functions of each column whose products make up a pair."""

from typing import NamedTuple

import numpy as np

from paribus._regression.curves import SQUARE
from paribus._regression.dictionary import Dictionary, Kind, Term
from paribus._types import Floats, Ints

SIZES = (1, 3, 7)
"""Of a number's factors at each grain: its line; then up to one and a half waves; then up to three and a half."""
GRAIN_WEIGHTS = (0.6, 0.3, 0.1)
"""Most pairs show in the product of their lines, and those that do not are seldom faint."""

_SPANNED = 1e-3  # of a factor's variance; less is left only where the earlier ones cover all common values


class Candidate(NamedTuple):
    one: int
    other: int
    """Columns, in rising order."""
    grain: int

    @property
    def columns(self) -> tuple[int, int]:
        return self.one, self.other


class Factors:
    """Each column's are centred and orthonormal, and those of a coarser grain come first."""

    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary = dictionary
        self._terms: dict[int, list[Term]] = {}
        self._roots: dict[tuple[int, int], tuple[Floats, Floats]] = {}

    def terms(self, column: int, grain: int) -> list[Term]:
        """A label has its commonest levels at every grain. A skewed number has its normal score for a line."""
        dictionary = self.dictionary
        if column not in self._terms:
            slots = dictionary.slots_of([column], [Kind.VALUE, Kind.SCORE, Kind.LEVEL])
            most = min(SIZES[-1], int(dictionary.distinct[column]) - 1)
            waves = [Term(slots[-1]), *(Term(slots[0], wave) for wave in range(2, most + 1))]
            self._terms[column] = list(map(Term, slots[:most])) if dictionary.categorical[column] else waves
        return self._terms[column][: None if dictionary.categorical[column] else SIZES[grain]]

    def size(self, pair: Candidate) -> int:
        return len(self.terms(pair.one, pair.grain)) * len(self.terms(pair.other, pair.grain))

    def alone(self, column: int, grain: int) -> list[Term]:
        """What the column may do on its own. A product of correlated lines is in part their squares."""
        dictionary = self.dictionary
        lines = dictionary.slots_of([column], [Kind.VALUE, Kind.SCORE])
        squares = [Term(slot, SQUARE) for slot in lines[:1] if dictionary.distinct[column] > SIZES[1] + 1]
        return list(dict.fromkeys([*self.terms(column, max(grain, 1)), *map(Term, lines), *squares]))

    def values(self, column: int, grain: int, rows: Ints | slice = slice(None)) -> Floats:
        terms = self.terms(column, grain)
        values = self.dictionary.evaluate(terms, rows=rows)
        if len(terms) == 1:
            return values
        if (key := (column, len(terms))) not in self._roots:
            self._roots[key] = _orthonormalising(self.dictionary.pilot.evaluate(terms))
        centre, root = (each.astype(values.dtype) for each in self._roots[key])
        return np.asarray(root @ (values - centre[:, None]))

    def fitted(self, column: int, grain: int, rows: Ints | slice = slice(None)) -> Floats:
        """With a skewed number's own values last. Those are fitted, but too few rows carry them for a test."""
        is_skewed = bool(self.dictionary.slots_of([column], [Kind.SCORE]))
        raw = self.dictionary.evaluate([Term(self.dictionary.slots_of([column])[0])] * is_skewed, rows=rows)
        return np.vstack([self.values(column, grain, rows), raw])

    def whole(self, pair: Candidate, rows: Ints | slice = slice(None)) -> Floats:
        """The terms by which a pair is fitted."""
        return products(*(self.fitted(j, pair.grain, rows) for j in pair.columns))

    def tested(self, pair: Candidate, grain: int) -> list[int]:
        """The places among `whole` of the products at this grain, which is no finer than the pair's."""
        width = len(self.fitted(pair.other, pair.grain, slice(1)))
        one, other = (range(len(self.terms(j, grain))) for j in pair.columns)
        return [a * width + b for a in one for b in other]


def products(one: Floats, other: Floats) -> Floats:
    return (one[:, None] * other).reshape(-1, one.shape[1])


def _orthonormalising(values: Floats) -> tuple[Floats, Floats]:
    """The centre, and a triangular matrix whose row is 0 for a factor that the earlier ones span."""
    gram, root = np.cov(values, bias=True), np.eye(len(values))
    for k in range(len(values)):
        root[k] -= root[:k] @ gram[k] @ root[:k]
        left = root[k] @ gram @ root[k]
        root[k] *= left**-0.5 if left > _SPANNED * gram[k, k] + 1e-12 else 0
    return values.mean(1), root
