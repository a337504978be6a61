"""A likelihood around its fit on a design: what that design leaves of other terms, and what it hides of the noise."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from paribus._data.sampling import Sampling
from paribus._families.expansion import Expansion
from paribus._inference.between import are_few
from paribus._inference.means import degrees_of_freedom
from paribus._regression.budget import runs
from paribus._regression.least_squares import HIGHEST_LEVERAGE, added_by, inverse_root, moments
from paribus._regression.products import inner, product, weighted_sum
from paribus._types import Floats, Ints

SPANNED = 1e-9  # of a standardised term's information; less is left only of one that the others fix
_NEARLY_ALL = 0.8  # a slope; `instruments` has the reason, and `tall/derived` shows the bias without it


class Adjusted:
    """An `expansion` around the fit on the terms `design`."""

    def __init__(self, expansion: Expansion, design: Floats, sampling: Sampling) -> None:
        weights, root = sampling.weights, inverse_root(expansion.among_intercepts)
        self.expansion, self.sampling = expansion, sampling
        self.noise: Floats | float = 1.0
        """Each row's relative variance, where a model of that finds it uneven."""
        self.information = expansion.information.sum(0)
        self._design = design = sampling.within(design, self.information)
        self._weighted = weights * self.information
        self._intercepts, self._their_scores = root @ (expansion.information * weights), root @ expansion.residuals
        self._centre, self._gram = moments(design, self._weighted)
        if self.has_parts:
            taken = np.sum([self._intercepts[:, run] @ self._centred(run).T for run in runs(len(weights))], 0)
            self._gram -= taken.T @ taken
        self._to_basis = inverse_root(self._gram)
        self.rounding = float(np.finfo(float).eps ** 0.75 * np.sqrt(expansion.fitted**2 @ self._weighted))
        """The length of an effect that the arithmetic alone could make, with room for an ill-conditioned design."""
        self.slopes = self._slopes_of(expansion.fitted)
        """Of the design's terms."""
        self._rivals = self.own = np.empty((0, len(weights)))
        """An orthonormal basis of what the terms that were set aside add to the rest."""
        self.residuals = self._held_out(expansion.residuals.sum(0))
        """Enlarged by what the fit took of them."""
        left = np.count_nonzero(self.information) - len(self._to_basis) - 1
        self.freedom: float = max(min(degrees_of_freedom(sampling), float(left)), 1)
        self.likeness = _likeness(self.residuals * weights, self._weighted * weights, sampling)
        """The correlation of two residuals in one cluster."""
        self.levels_left, self.overshoot = self._of_levels()

    @property
    def has_parts(self) -> bool:
        return len(self._intercepts) > 1

    def allow_for(self, noise: Floats) -> None:
        """Rows that stand out in the columns may be the noisiest, and a fit takes more of such a row than the root of
        1 − its leverage allows for. So what it has beyond the usual leverage counts in full (HC3)."""
        self.noise = noise
        if self.sampling.clusters is None:
            left = 1 - self._leverage()
            self.residuals = self.residuals / np.sqrt((left / np.median(left[self._weighted > 0])).clip(max=1))

    def setting_aside(self, places: Ints, rivals: Floats) -> "Adjusted":
        """Beside only the other terms, and the `rivals`. That takes no pass over those terms."""
        other, slopes = copy(self), added_by(places, self._gram, self._to_basis) @ self._to_basis
        other.own = weighted_sum(slopes, self._design) - (slopes @ self._centre)[:, None]
        rivals = other.beside(rivals)
        sizes, axes = np.linalg.eigh(self.probes(rivals) @ rivals.T)
        is_new = sizes > 1e-6 * self._weighted.sum()
        other._rivals = (axes[:, is_new] / np.sqrt(sizes[is_new])).T @ rivals
        return other

    def quadratic(self) -> "Adjusted":
        """Its estimates are one step from the fit, and so stay finite in a bin that has no events."""
        other = copy(self)
        other.expansion = self.expansion._replace(chance=None)
        return other

    def instruments(self, whole: Floats, left: Floats, is_held: bool = False) -> "Instruments":
        """What the design and the sampler leave of the terms `whole`, of which the sampler alone leaves `left`.

        The sampler's prediction counts by its slope, from 0 to 1. Where it knows no more than the design, being
        leave-one-out makes that slope negative, and the instrument is the plain regression's. A prediction that is
        nearly all real counts whole, as in a jackknife instrument: a fitted slope would bring its noise in as a bias.
        So does that of a feature which `is_held` on some rows, to keep those rows out.

        A feature's terms share one slope. They are nearly collinear, so any difference would leave a mix of their
        instruments that is nothing but the prediction.
        """
        shape, rows = whole.shape, len(self.information)
        whole, predicted = (self.beside(each.reshape(-1, rows)).reshape(shape) for each in (whole, whole - left))
        probes = self.probes(predicted)
        slope = np.einsum("ftn,ftn->f", probes, whole) / (np.einsum("ftn,ftn->f", probes, predicted) + 1e-12 * rows)
        left = whole - np.where(is_held | (slope > _NEARLY_ALL), 1, slope.clip(0))[:, None, None] * predicted
        return Instruments(self, whole, left)

    @property
    def least_information(self) -> float:
        return float(SPANNED * self._weighted.sum())

    def probes(self, terms: Floats) -> Floats:
        """Their product with another term is the information between the two, less what the intercepts take."""
        return self._less_intercepts(terms, self._weighted, self._intercepts)

    def scores(self, terms: Floats, residuals: Floats) -> Floats:
        """Of each row, before its weight."""
        return self._less_intercepts(terms, residuals, self._their_scores)

    def beside(self, terms: Floats) -> Floats:
        """What the design leaves of them."""
        terms = self.sampling.within(terms, self.information)
        terms = terms - (terms @ self._weighted / self._weighted.sum())[:, None]
        slopes, probes = self._slopes_of(terms), self.probes(terms)
        terms += probes @ self.own.T @ self.own - probes @ self._rivals.T @ self._rivals
        return np.asarray(terms - weighted_sum(slopes, self._design) + (slopes @ self._centre)[:, None])

    def _slopes_of(self, terms: Floats) -> Floats:
        probes = self.probes(terms - (terms @ self._weighted / self._weighted.sum())[..., None])
        products = inner(probes, self._design) - probes.sum(-1)[..., None] * self._centre
        return np.asarray(products @ self._to_basis.T @ self._to_basis)

    def _less_intercepts(self, terms: Floats, factors: Floats, rows: Floats) -> Floats:
        """A single intercept takes nothing from a centred term."""
        return terms * factors - terms @ self._intercepts.T @ rows if self.has_parts else terms * factors

    def _centred(self, rows: slice | Ints) -> Floats:
        return self._design[:, rows] - self._centre[:, None].astype(self._design.dtype)

    def _basis(self, rows: slice | Ints) -> Floats:
        terms = self._to_basis.astype(self._design.dtype) @ self._centred(rows)
        return np.vstack([np.full(terms.shape[1], self._weighted.sum() ** -0.5, dtype=terms.dtype), terms])

    def _of_levels(self) -> tuple[float, float]:
        """How many of the clusters' levels the design leaves free, and by what factor the jackknife overstates them."""
        sampling, count = self.sampling, self.sampling.n_units
        if not are_few(sampling):
            return count - 1, 1
        totals = sampling.totals(self._basis(slice(None)) * self._weighted)
        totals /= np.sqrt(sampling.totals(self._weighted) + 1e-300)
        left = 1 - np.linalg.eigvalsh(totals.T @ totals)
        return float(left.sum()), max(float(np.mean(left**2) / max(left.mean(), 1 - HIGHEST_LEVERAGE) ** 2), 1)

    def _leverage(self) -> Floats:
        squares = np.concatenate([(self._basis(run) ** 2).sum(0) for run in runs(len(self._weighted))])
        return np.asarray((squares * self._weighted).clip(max=HIGHEST_LEVERAGE))

    def _held_out(self, errors: Floats) -> Floats:
        """A row's residual over the root of 1 − its leverage (HC2); a cluster's as if it had been left out (CR3).

        The root would do for clusters only if their rows were independent. The fit takes more of what they share.
        """
        sampling = self.sampling
        if sampling.clusters is None:
            return np.asarray(errors / np.sqrt(1 - self._leverage()))
        sizes, held = np.bincount(sampling.clusters)[sampling.clusters], errors.copy()
        order = np.argsort(sampling.clusters, kind="stable")
        for size in np.unique(sizes).tolist():
            alike = order[sizes[order] == size].reshape(-1, size)
            for rows in np.array_split(alike, min(len(runs(alike.size)), len(alike))):
                basis = self._basis(rows.ravel()).T.reshape(*rows.shape, -1).astype(float)
                _, roots, axes = np.linalg.svd(basis * np.sqrt(self._weighted[rows, None]), full_matrices=False)
                leverage, along = (roots**2).clip(1e-9), basis @ axes.mT
                gain = (1 / (1 - leverage.clip(max=HIGHEST_LEVERAGE)) - 1) / leverage
                pull = np.einsum("gn,gnk->gk", (errors * sampling.weights)[rows], along) * gain
                held[rows] += self.information[rows] * np.einsum("gnk,gk->gn", along, pull)
        return held


class Instruments(NamedTuple):
    """Both are (features, terms, rows), and beside the design of the `fit`."""

    fit: Adjusted
    whole: Floats
    left: Floats

    def of(self, places: Sequence[int] | slice = slice(None)) -> Floats:
        """As in two-stage least squares, a unit of each goes with a unit of its own term, and of no other of these.

        They are mixed only among themselves, so a direction's test owes nothing to the errors of other terms' means.
        """
        whole, left = self.whole[:, places], self.left[:, places]
        # A label's levels add up to nothing but rounding, which follows the levels and so must be no instrument.
        root = whitening(product(probes := self.fit.probes(left), left), self.fit.least_information)[0]
        return np.asarray((root.mT @ root @ product(probes, whole)).mT @ left)


def whitening(information: Floats, floor: float) -> tuple[Floats, np.ndarray]:
    """Rows that make the terms orthonormal, 0 for the directions below `floor`; and the terms that lie there."""
    sizes, axes = np.linalg.eigh(information)
    is_real = sizes > floor
    return (axes * (is_real / np.sqrt(sizes.clip(floor)))[:, None]).mT, (axes**2 * ~is_real[:, None]).sum(2) > 0.99


def _likeness(errors: Floats, variances: Floats, sampling: Sampling) -> float:
    """`variances` are those of the `errors`, up to a common factor."""
    if sampling.clusters is None:
        return 0.0
    squares = errors @ errors
    pairs = ((sampling.totals(np.sqrt(variances)) ** 2).sum() / variances.sum() - 1) * squares
    return float(np.clip(((sampling.totals(errors) ** 2).sum() - squares) / (pairs + 1e-300), 0, 0.99))
