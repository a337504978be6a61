"""Dense regressions of every column on all the others, from one eigendecomposition."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from operator import iadd

import numpy as np

from paribus._data.limits import MAX_CELLS
from paribus._regression.budget import batches, runs
from paribus._regression.dictionary import Dictionary
from paribus._regression.least_squares import LeastSquares
from paribus._regression.products import inner, weighted_sum
from paribus._types import Floats, Ints

RIDGES = np.array([1e-6, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100])  # times the number of rows
_LONGEST_SIDE = (
    5000  # of a table too large for floats; its eigendecomposition takes a gigabyte, which grows as the square
)
_LEADING, _PASSES = 256, 2  # bound the work; ancestry lies in the first few dozen components
_MOST_FACTORS = 20  # more are left to ridge
_FACTOR_GAP = 1.5  # across a smaller gap between eigenvalues, their vectors mix from sample to sample
_WEAKEST_FACTOR = 5.0  # in columns' worth of variance; anything weaker is a few neighbours, not a factor


class Spectrum:
    """Slots that have been freed of some `effects` tie their rows together, and a wide table would then seem to
    predict each row exactly. So the effects, (terms, rows), count as unpenalised regressors.
    """

    def __init__(self, dictionary: Dictionary, effects: Floats | None = None) -> None:
        self._linear, weights = dictionary.linear, dictionary.sampling.weights
        self._root = np.sqrt(weights)
        slots, rows = self._linear.shape
        free, self._kept = 1 - weights / rows, np.ones(rows)
        if effects is not None:
            fixed = LeastSquares(effects, weights)
            self._linear = fixed.residuals(self._linear)
            free = self._kept = 1 - (fixed.basis**2).sum(0) * weights
        self.is_whole = min(slots, rows) <= _LONGEST_SIDE or slots * rows <= MAX_CELLS
        """If not, it has only the leading components, and no ridge regression."""
        self._is_wide = slots > rows or not self.is_whole
        eigenvalues, vectors = np.linalg.eigh(self._gram()) if self.is_whole else self._leading()
        keep = np.flatnonzero(eigenvalues > 1e-9 * eigenvalues[-1])[::-1]
        self.eigenvalues, self._vectors = eigenvalues[keep], np.ascontiguousarray(vectors[:, keep].T)
        """Over the rows of a wide table, and else over its slots."""

        self._penalties = RIDGES * rows
        self._remainder = self._penalties[:, None] / (self.eigenvalues + self._penalties[:, None])
        self._free = free

        count = _count_factors(self.eigenvalues / rows, slots, rows)
        leading = self.on_rows(np.eye(count, len(keep)))
        self.factors = leading / self._root * np.sqrt(rows)
        """The principal components that stand clear of the noise, standardised: (factors, rows)."""
        self.loadings = inner(leading * self._root, self._linear).T / np.sqrt(rows)
        self._scoring = self.loadings * rows / self.eigenvalues[:count]

    @cached_property
    def _slack(self) -> Floats:
        """(penalties, rows): what ridge regression on all slots leaves of each row's own value."""
        slack = np.empty((len(RIDGES), rows := len(self._root)), dtype=self._linear.dtype)
        for batch in batches(rows, len(self._vectors)):
            slack[:, batch] = self._free[batch] - (1 - self._remainder) @ self.on_rows(None, batch) ** 2
        return slack

    def _gram(self) -> Floats:
        return np.asarray(reduce(iadd, (part @ part.T for part in self._parts())))

    def _leading(self) -> tuple[Floats, Floats]:
        """As from `eigh`, over the rows: by subspace iteration from a random start (Halko, Martinsson and Tropp)."""
        root = self._root.astype(self._linear.dtype)
        basis = np.random.default_rng(0).standard_normal((_LEADING, len(root)), dtype=root.dtype)
        for _ in range(_PASSES):
            basis = np.linalg.qr(((basis * root) @ self._linear.T @ self._linear * root).T)[0].T
        along = ((basis * root) @ self._linear.T).astype(float)
        eigenvalues, turn = np.linalg.eigh(along @ along.T)
        return eigenvalues, basis.T @ turn

    def _parts(self) -> Iterator[Floats]:
        """Of the weighted table in double precision, with its shorter side first."""
        if not self._is_wide:
            return (self._linear[:, run] * self._root[run] for run in runs(len(self._root)))
        return (
            (self._linear[batch] * self._root).T for batch in batches(len(self._linear), len(self._root), least=1000)
        )

    def on_rows(self, mixtures: Floats | None, run: slice | Ints = slice(None)) -> Floats:
        """These (mixtures, components), or each component alone, at length 1 on the weighted rows."""
        if self._is_wide:
            return self._vectors[:, run] if mixtures is None else mixtures @ self._vectors[:, run]
        if mixtures is None:
            return np.asarray(self._slopes @ self._linear[:, run] * self._root[run])
        return weighted_sum(mixtures * self.eigenvalues**-0.5 @ self._vectors, self._linear[:, run]) * self._root[run]

    @cached_property
    def _slopes(self) -> Floats:
        """From a tall table's slots to its components."""
        return np.asarray(self._vectors * self.eigenvalues[:, None] ** -0.5, dtype=self._linear.dtype)

    def coordinates(self, series: Callable[[slice], Floats]) -> Floats:
        """Along each component, of the (series, rows) that are given for each run, times the roots of their weights."""
        each = runs(len(self._root))
        if self._is_wide:
            return np.asarray(sum(series(run) @ self._vectors[:, run].T for run in each))
        # In double precision, as a small component magnifies any rounding.
        parts = ((series(run), self._linear[:, run], self._root[run]) for run in each)
        products = sum(
            np.hstack([own @ (linear[batch] * root).T for batch in batches(*linear.shape)])
            for own, linear, root in parts
        )
        return np.asarray(products @ self._vectors.T * self.eigenvalues**-0.5)

    def factors_without(self, slots: Sequence[int]) -> Floats:
        """The factors as measured by all other slots."""
        return self.factors - self._scoring[slots].T @ self._linear[slots]

    def ridge(self, groups: np.ndarray, worthwhile: Floats) -> tuple[np.ndarray, Floats]:
        """Leave-one-out ridge predictions of each group of slots (groups, size) from the slots outside it.

        Each group gets the penalty with the least generalised cross-validation error. Only groups in which some
        slot's error is below its entry in `worthwhile` are predicted: returns those, and (those, size, rows).
        """
        rows, size = len(self._root), groups.shape[1]
        if not (self.is_whole and len(self._vectors)):  # the effects may leave nothing of any slot
            return np.zeros(0, dtype=int), np.zeros((0, size, rows))
        if self._is_wide:
            spectral = ((self._linear[groups.ravel()] * self._root) @ self._vectors.T).reshape(*groups.shape, -1)
        else:
            spectral = self._vectors.T[groups] * np.sqrt(self.eigenvalues)
        # With M the residual maker of ridge on all slots and R = M·X, leaving the group X out gives the residual
        # maker M + R·C·R' and the residuals λ·R·C, where C is the inverse of λ − X'R (Woodbury's identity).
        first, second = np.split(_weighted_grams(spectral, np.vstack([self._remainder, self._remainder**2])), 2)
        penalties = self._penalties[:, None, None, None]
        inverse = np.linalg.inv(penalties * (1 + 1e-12) * np.eye(size) - first)
        freedom = self._slack.sum(1, dtype=float)[:, None] + np.einsum("lgab,lgba->lg", inverse, second)
        errors = np.einsum("lgaa->lga", penalties**2 * inverse @ second @ inverse) * rows / freedom[:, :, None] ** 2
        best, each = np.log(errors + 1e-12).sum(2).argmin(0), np.arange(len(groups))
        useful = np.flatnonzero((errors[best, each] < worthwhile).any(1))

        best, inverse = best[useful], inverse[best[useful], useful]
        shrunk = spectral[useful] * self._remainder[best, None]
        partial = self.on_rows(shrunk.reshape(-1, shrunk.shape[2])).reshape(len(useful), size, rows)
        solved = inverse @ partial
        slack = self._slack[best] + np.einsum("gan,gan->gn", partial, solved)
        residuals = self._penalties[best, None, None] * solved * self._kept / slack.clip(1e-12)[:, None]
        return useful, self._linear[groups[useful]] - residuals / self._root


def _weighted_grams(spectral: Floats, weights: Floats) -> Floats:
    """(groups, size, components) and (penalties, components) to (penalties, groups, size, size)."""
    if (size := spectral.shape[1]) < len(weights):  # the products of all pairs are then the smaller array
        grams = np.empty((len(weights), len(spectral), size, size))
        for k in range(size):
            pairs = spectral[:, k : k + 1] * spectral[:, k:]
            grams[:, :, k, k:] = grams[:, :, k:, k] = np.tensordot(weights, pairs, (1, 2))
        return grams
    return np.stack([(spectral * weight) @ spectral.transpose(0, 2, 1) for weight in weights])


def _count_factors(variances: Floats, slots: int, rows: int) -> int:
    """Up to the last clear gap among the leading eigenvalues. A smooth spectrum is left to ridge."""
    most = min(_MOST_FACTORS, rows // 10, slots // 4, len(variances) - 1)
    noise_edge = (1 + np.sqrt(slots / rows)) ** 2 * np.sqrt(1 - variances[:most].cumsum().clip(max=slots) / slots)
    leading, following = variances[:most], variances[1 : most + 1]
    clear = (leading > _FACTOR_GAP * following) & (leading > np.maximum(_WEAKEST_FACTOR, _FACTOR_GAP * noise_edge))
    return int(np.flatnonzero(clear)[-1]) + 1 if clear.any() else 0
