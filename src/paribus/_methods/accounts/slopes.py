"""The slopes that the table determines. Near separation, only the limit on the side of no effect says anything."""

from collections.abc import Iterator

import numpy as np

from paribus._inference.accounts import Slope
from paribus._methods.estimates.directions import Regressions, read_beside
from paribus._methods.estimates.variables import Variable
from paribus._methods.nuisances import Nuisances
from paribus._regression.dictionary import Kind, Term
from paribus._types import Bools, Floats

_NO_LIMITS = np.array([-np.inf, np.inf])
_STEEP = 1.0  # a logarithm of a ratio, for a standard deviation; a curve that turns leaves its line flatter
_SKEWED = 0.99  # of one arm of an interval to the other; the rest is rounding


def determined_slopes(
    nuisances: Nuisances, regressions: Regressions, variable: Variable, slopes: Floats, is_open: Bools, widest: float
) -> Iterator[Slope]:
    """`slopes` are as in `Reading`, and `is_open` as from `open_sides`. `widest` is for a standard deviation."""
    fits, units = regressions.given, np.abs(variable.units)
    numbers, spans = np.moveaxis(slopes, 0, -1), widest / units
    if not fits.outcome.has_identity_link:
        if not fits.read.isdisjoint(variable.columns.tolist()):
            numbers = _looked_at_again(nuisances, regressions, variable, numbers, is_open, spans)
        numbers = _opened(numbers, is_open | (_is_wide(numbers, spans)[..., None] & _far_side(numbers)))
    for subject, own in zip(fits.shared.subjects, numbers.tolist(), strict=True):
        for contrast, span, (value, error, low, high) in zip(variable.contrasts, spans.tolist(), own, strict=True):
            if (is_one_sided := (low == -np.inf) != (high == np.inf)) or high - low <= span:
                slope = np.nan if is_one_sided else value
                yield Slope(variable.feature, subject, *contrast, variable.step, slope, error, low, high)


def _looked_at_again(
    nuisances: Nuisances, regressions: Regressions, variable: Variable, numbers: Floats, is_open: Bools, spans: Floats
) -> Floats:
    """A fit that all but separates the outcome leaves no information around it, so simpler ones are tried.

    First the variable's curves give way to its line. Then it is left out, which flattens its ratio: the limit on the
    side of no effect is cautious then, and the other one is of no use.
    """
    if not _is_lost(numbers, is_open, spans).any():
        return numbers
    fits, columns = regressions.given, variable.columns
    own = fits.own_terms(columns)
    others = [term for term in fits.terms if term not in own]

    def beside(terms: list[Term]) -> Floats:
        reading = read_beside(nuisances, regressions, variable, terms)
        assert reading.slopes is not None
        return np.moveaxis(reading.slopes, 0, -1)

    def replaced(found: Floats, where: Bools) -> Floats:
        nearer = np.maximum(found[..., 2], -found[..., 3]) * np.abs(variable.units)
        is_better = _is_lost(numbers, is_open, spans) & (nearer > np.where(is_open.any(-1), 0, _STEEP)) & where
        return np.where(is_better[..., None], found, numbers)

    if variable.span and not fits.bent.isdisjoint(columns.tolist()):
        found = beside([*others, *map(Term, nuisances.dictionary.slots_of(columns[:1], [Kind.VALUE]))])
        numbers = replaced(found, ~_is_lost(found, is_open, spans))
    if not _is_lost(numbers, is_open, spans).any():
        return numbers
    found = beside(others)
    return replaced(_opened(found, _far_side(found)), np.array(True))


def _is_lost(numbers: Floats, is_open: Bools, spans: Floats) -> Bools:
    """Whether the interval says nothing, or is shorter on the side where the likelihood is known to be flat."""
    with np.errstate(invalid="ignore"):
        arms = np.abs(numbers[..., 2:] - numbers[..., :1])
    is_blind = (is_open & (arms < _SKEWED * arms[..., ::-1])).any(-1)
    return np.asarray(is_blind | (~_far_side(numbers).any(-1) & (is_open.any(-1) | _is_wide(numbers, spans))))


def _is_wide(numbers: Floats, spans: Floats) -> Bools:
    return np.asarray(~(numbers[..., 3] <= numbers[..., 2] + spans))


def _far_side(numbers: Floats) -> Bools:
    """Whether the low and the high limit is the further one from no effect, of an interval that leaves that out."""
    return np.stack([numbers[..., 3] < 0, numbers[..., 2] > 0], -1)


def _opened(numbers: Floats, sides: Bools) -> Floats:
    return np.concatenate([numbers[..., :2], np.where(sides, _NO_LIMITS, numbers[..., 2:])], -1)
