"""From the nuisances to each variable's slope, shape and account."""

from collections.abc import Iterator, Sequence
from math import isfinite
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from paribus._inference.accounts import Account, Effects, Shape, Slope
from paribus._inference.means import degrees_of_freedom, upper_tail
from paribus._inference.multiplicity import benjamini_hochberg
from paribus._inference.slopes import Adjusted
from paribus._methods.accounts.context import Associations, stand_ins
from paribus._methods.accounts.fits import Apart, Fits
from paribus._methods.accounts.shapes import Bins
from paribus._methods.accounts.variables import Variable, variables_of
from paribus._methods.nuisances import Nuisances
from paribus._progress import step
from paribus._types import Bools, Floats, Ints, Name

# These bound the work and the saved file. The rest have a line, and are seldom selected.
_FEWEST_SHAPES, _MOST_SHAPES = 12, 200
_WORTH_A_SHAPE = 0.3  # a false discovery rate that hardly anyone would accept
_FOUND = 0.05  # by Bonferroni; one step from no effect is exact enough for a weaker one
_BATCH_CELLS = 100_000  # small enough for the processor's cache
_SIGN_LEVEL = 0.025  # one-sided; a variable that matters then gets the wrong sign far more rarely still
_TOGETHER, _REVERSING = 0.45, 2 / 3
"""Of a variable's effect, in its products with one other. The first is just under the half that they hold where it
acts in one of two groups; past the second, a quarter of the rows go the other way."""


class _Reading(NamedTuple):
    """Of a variable, for each of the outcome's subjects."""

    slopes: Floats
    errors: Floats
    """Both (subjects, contrasts), for a unit of the column."""
    bins: Bins | None = None
    levels: Sequence[tuple[Floats, Floats]] = ()


class _Description(NamedTuple):
    """Without the reading, whose bins hold several terms on every row."""

    variable: Variable
    slopes: list[Slope]
    shapes: list[Shape]
    direction: str
    partners: tuple[Name, ...]


@step("Measuring slopes and shapes")
def gather_effects(
    nuisances: Nuisances, drawn: Sequence[int] | Ints, pvalue: Floats | None = None, changes_shape: Bools | None = None
) -> Effects:
    """For the features `drawn`, whose laws the run has fitted. `pvalue` and `changes_shape` are for all features."""
    outcome, problem, features = nuisances.outcome, nuisances.problem, np.array(drawn, dtype=int)
    variables = variables_of(nuisances, features)
    found = [
        int(each.columns[0])
        for each in variables
        if pvalue is not None and pvalue[each.feature] * len(variables) < _FOUND
    ]
    fits = Fits(nuisances, outcome, found)
    steady = fits if (scale := outcome.scales()[-1]) is outcome else Fits(nuisances, scale, found)
    plain = {k: each for k, each in enumerate(variables) if len(each.slots) == 1 and fits.read.isdisjoint(each.columns)}
    readings = dict(zip(plain, _in_batches(nuisances, fits, list(plain.values())), strict=True))
    leading = _leading(nuisances, variables, readings, pvalue)

    freedom = degrees_of_freedom(problem.sampling)

    def describe(k: int, variable: Variable) -> _Description:
        is_shaped = bool(variable.span) and (k in leading or not fits.read.isdisjoint(variable.columns))
        bins, own = Bins.of(nuisances, variable) if is_shaped else None, fits.apart(variable.columns)
        reading = readings[k] if k in plain and bins is None else _read(nuisances, own, variable, bins)
        steadier = own if steady is fits else steady.apart(variable.columns)
        judged = (
            _judged(nuisances, steadier, variable, reading, steady is fits) if k in leading or is_shaped else reading
        )
        partner, together = _partner(steadier)
        is_reversing = together > _REVERSING and not variable.is_label
        direction = "" if is_reversing else _direction(freedom, variable, reading, judged)
        partners = (problem.table.names[partner],) if together > _TOGETHER else ()
        slopes, shapes = list(_slopes(fits, variable, reading)), list(_shapes(fits, variable, reading))
        return _Description(variable, slopes, shapes, direction, partners)

    quick = [describe(k, variables[k]) for k in plain if k not in leading]
    rest = [(k, each) for k, each in enumerate(variables) if k in leading or k not in plain]
    told = {each.variable.feature: each for each in quick + nuisances.workers.map_here(describe, rest)}
    in_order = [told[each.feature] for each in variables]
    slopes = [slope for each in in_order for slope in each.slopes]
    shapes = [shape for each in in_order for shape in each.shapes]

    accounts, associations = [], Associations(nuisances)
    columns = [problem.drawn_columns[k] for k in features]
    for k, own, law in zip(features.tolist(), columns, nuisances.sampler.rough_laws(columns), strict=True):
        described, *_, direction, partners = told.get(k, (None, [], [], "", ()))
        alone, way = associations.of(own if described is None else own[:1])
        if described is not None and (way in ("up", "down")) and not described.span:
            way = _flag_direction(nuisances, described, way)
        span, is_date = described.span if described else (), int(own[0]) in problem.table.dates
        context = alone, way, *stand_ins(nuisances, own, law), span, is_date
        accounts.append(Account(k, direction, partners, changes_shape is not None and bool(changes_shape[k]), *context))
    origin, small = outcome.yardsticks(problem.sampling.weights)
    records = tuple(slopes), tuple(shapes), tuple(accounts)
    return Effects(outcome.effect_scale, origin, small, freedom, *records)


def _in_batches(nuisances: Nuisances, fits: Fits, variables: list[Variable]) -> Iterator[_Reading]:
    """Most variables are one number that the regression does not read, and so stand beside the same terms."""
    step = max(1, _BATCH_CELLS // len(nuisances.dictionary.values))
    for batch in (variables[start : start + step] for start in range(0, len(variables), step)):
        slopes, errors = _scaled(nuisances, fits.whole, batch)
        yield from map(_Reading, slopes, errors)


def _scaled(nuisances: Nuisances, adjusted: list[Adjusted], variables: list[Variable]) -> tuple[Floats, Floats]:
    """Slopes and errors, as (variables, subjects, contrasts)."""
    terms, damping = map(np.array, zip(*(each.terms(nuisances) for each in variables), strict=True))
    units = np.array([each.units for each in variables])[:, None]
    slopes, covariances = (
        np.stack(part, 1)
        for part in zip(*(each.slopes(terms, damping, units.shape[2]) for each in adjusted), strict=True)
    )
    return slopes / units, np.sqrt(np.einsum("fskk->fsk", covariances)) / np.abs(units)


def _read(nuisances: Nuisances, apart: Apart, variable: Variable, bins: Bins | None) -> _Reading:
    """The slope is an average over the variable's curves and products. Its shape is that at its partners' means."""
    slopes, errors = _scaled(nuisances, apart.rest, [variable])
    if bins is None:
        return _Reading(slopes[0], errors[0])
    return _Reading(slopes[0], errors[0], bins, [bins.levels(each) for each in apart.with_products()])


def _leading(
    nuisances: Nuisances, variables: list[Variable], readings: dict[int, _Reading], pvalue: Floats | None
) -> set[int]:
    """The positions in `variables` that could be selected. Without a test, the slopes give the p-values."""
    own: Floats = np.zeros(len(variables))
    if pvalue is None:
        for k, (slopes, errors, *_) in readings.items():
            own[k] = 2 * upper_tail(np.nan_to_num(np.abs(slopes)), errors, nuisances.problem.sampling).min()
    else:
        own = pvalue[[each.feature for each in variables]]
    count = np.clip(benjamini_hochberg(own, _WORTH_A_SHAPE).sum(), _FEWEST_SHAPES, _MOST_SHAPES)
    return set(np.argsort(own, kind="stable")[:count].tolist())


def _partner(apart: Apart) -> tuple[int, float]:
    """The column whose products hold most of the variable's effect, and that share."""
    if not (partners := sorted(apart.partners)):
        return 0, 0.0
    parts = [sum(each.unexplained for each in apart.without_products(j)) for j in partners]
    whole = sum(each.unexplained for each in apart.rest)
    return partners[int(np.argmax(parts))], max(parts) / (whole + 1e-300)


def _direction(freedom: float, variable: Variable, reading: _Reading, judged: _Reading) -> str:
    """From the `judged` reading, unless the reported slope plainly contradicts it."""
    if variable.is_label or len(reading.slopes) > 1:
        return "differs"
    turns = judged.bins is not None and judged.bins.turn(*judged.levels[0], freedom)
    if turns is not False:
        return "curved" if turns else ""
    side = np.sign(judged.slopes[0, 0])
    for each, towards, must_be_clear in (judged, side, True), (reading, -side, False):
        error = each.errors[0, 0]
        if (error > 0 and stdtr(freedom, -towards * each.slopes[0, 0] / error) < _SIGN_LEVEL) != must_be_clear:
            return ""
    return "up" if side > 0 else "down"


def _judged(nuisances: Nuisances, steady: Apart, variable: Variable, reading: _Reading, is_steady: bool) -> _Reading:
    """On the scales where outliers in the outcome or in the column, which widen a slope's interval, do least harm."""
    judged = reading if is_steady else _read(nuisances, steady, variable, reading.bins)
    if (scored := variable.as_normal_score(nuisances)) is None:
        return judged
    other = _read(nuisances, steady, scored, None)
    with np.errstate(all="ignore"):
        is_clearer = abs(other.slopes[0, 0] / other.errors[0, 0]) > abs(judged.slopes[0, 0] / judged.errors[0, 0])
    return judged._replace(slopes=other.slopes, errors=other.errors) if is_clearer else judged


def _flag_direction(nuisances: Nuisances, variable: Variable, way: str) -> str:
    """Two labels are coded in the order in which they appear, and reported from the reference."""
    if variable.is_label:
        return ""
    is_reversed = (variable.units[0] < 0) != (nuisances.sampler.dictionary.units(variable.slots)[0] < 0)
    return "up" if (way == "up") != is_reversed else "down"


def _slopes(fits: Fits, variable: Variable, reading: _Reading) -> Iterator[Slope]:
    for expansion, slopes, errors in zip(
        fits.expansions, reading.slopes.tolist(), reading.errors.tolist(), strict=True
    ):
        for contrast, slope, error in zip(variable.contrasts, slopes, errors, strict=True):
            if isfinite(slope):
                yield Slope(variable.feature, expansion.subject, *contrast, variable.step, slope, error)


def _shapes(fits: Fits, variable: Variable, reading: _Reading) -> Iterator[Shape]:
    for expansion, levels in zip(fits.expansions, reading.levels, strict=False):
        if reading.bins is not None and np.isfinite(levels[0]).all():
            numbers = reading.bins.places, *reading.bins.about_the_mean(*levels)
            yield Shape(variable.feature, expansion.subject, *(tuple(each.tolist()) for each in numbers))
