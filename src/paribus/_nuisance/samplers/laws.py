"""From the regressions of a feature's slots to the law that its draws follow."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from paribus._nuisance.samplers.donors import Copy, DonorLaw, Donors, Shift
from paribus._nuisance.samplers.flexible import design_of, with_scale
from paribus._nuisance.samplers.grids import missed_mean
from paribus._nuisance.samplers.protocol import QUADRATURE_POINTS, Law
from paribus._nuisance.samplers.slot_fit import SlotFit, observed_weights
from paribus._regression.budget import blocks
from paribus._regression.curves import CURVE_COUNT, fixed_curves
from paribus._regression.dictionary import Dictionary, Kind
from paribus._regression.logistic import Logistic
from paribus._types import Floats, Ints

Classify = Callable[[Ints, Floats], Floats]
"""From each row's class and weight to held-out class probabilities."""

_DETERMINED = 1e-7  # share of the variance left, below which a slot is a function of the others
_LEFT_BY_EXCEPTIONS, _AS_GOOD_AS_FIXED = 0.1, 1e-3  # of all rows' error, and of the column's variance
_NEARLY_DETERMINED, _MOST_EXCEPTIONS = 0.5, 10  # with more left, or more exceptions, the rows hold a real difference
# These bound the work of the logistic models, which grows as the cube of their slopes.
_MOST_CLASSES, _MOST_LOGISTIC_SLOPES = 30, 200
_LEAST_KEPT = 0.1  # of a chance, so that a grid makes no level impossible


def target_slots(dictionary: Dictionary, columns: Ints) -> list[int]:
    return dictionary.slots_of(columns, (Kind.VALUE, Kind.SCORE, Kind.LEVEL))


def line_and_curves(dictionary: Dictionary, column: int, rows: Ints, count: int = CURVE_COUNT) -> Floats:
    """Of a column on these rows; for a label, its levels."""
    slots = target_slots(dictionary, np.array([column]))
    terms = dictionary.linear[np.ix_(np.array(slots), rows)].astype(float)
    return np.vstack([terms[-1:], fixed_curves(terms[-1], count)]) if dictionary.can_curve[slots[0]] else terms


def quadrature_points(dictionary: Dictionary) -> int:
    """Their errors are noise and not bias, and a tall table has rows to spare."""
    return QUADRATURE_POINTS // 3 if dictionary.is_tall else QUADRATURE_POINTS


def build_law(
    dictionary: Dictionary, columns: Ints, fits: Sequence[SlotFit], classify: Classify | None = None
) -> DonorLaw:
    """`fits` are those of `target_slots`. Without `classify`, classes get a logistic model on the fits' terms."""
    missing = np.isnan(dictionary.values[:, columns])
    if len(columns) > 1:
        fits = [_on_grids(dictionary, columns, fit) for fit in fits]
    fixed = {dictionary.owner[fit.slot] for fit in fits if fit.slot < dictionary.n_values and is_determined(fit)}
    residuals = [fit.residuals for fit in fits if not is_determined(fit) and dictionary.owner[fit.slot] not in fixed]
    if not residuals:
        itself = Donors(np.arange(len(missing)), None, np.arange(len(missing)))
        return DonorLaw(itself, tuple(Copy(dictionary.values[:, j]) for j in columns), missing, dictionary.linear[:0])

    weights = dictionary.sampling.weights * ~missing.all(1) * (1 if fits[0].usable is None else fits[0].usable)
    by_column = {j: [fit for fit in fits if dictionary.owner[fit.slot] == j] for j in columns}
    discrete = [fit for fit in fits if dictionary.is_discrete(dictionary.owner[fit.slot])]
    if len(columns) == 1 and not discrete:
        return _best_law(dictionary, columns[0], fits)

    members = tuple(
        _copy(dictionary, j) if dictionary.is_discrete(j) else _best_shift(dictionary, j, by_column[j]) for j in columns
    )
    if not discrete:
        return DonorLaw(_donors(dictionary, weights), members, missing, np.array(residuals))
    slots = dictionary.linear[[fit.slot for fit in discrete]].astype(float, copy=False)
    classes, patterns = _patterns(slots, weights > 0)
    probabilities = (
        classify(classes, weights) if classify else _logistic(dictionary, columns, discrete, classes, weights)
    )
    donors = _donors(dictionary, weights, slots[0], classes, probabilities)
    if len(discrete) < len(fits) or patterns > _MOST_CLASSES:
        return DonorLaw(donors, members, missing, np.array(residuals))
    class_means = np.array([np.bincount(classes, weights * slot) for slot in slots]) / np.bincount(classes, weights)
    left = (slots - class_means @ probabilities.T) * (weights > 0)
    return DonorLaw(donors, members, missing, left.astype(dictionary.linear.dtype, copy=False))


def is_determined(fit: SlotFit) -> bool:
    """Also in all but a few rows, as when a sum was mistyped. A test would then rest on the mistakes alone."""
    squares, rows = np.square(fit.residuals, dtype=float), len(fit.residuals)
    if (total := squares.sum()) < _DETERMINED * rows or total > _NEARLY_DETERMINED * rows:
        return bool(total < _DETERMINED * rows)
    few = int(np.clip(rows // 100, 1, _MOST_EXCEPTIONS))
    rest = np.argpartition(squares, -few)[:-few]
    # The exceptions flatten and tilt the fit, which leaves the other rows a small share of their error.
    if squares[rest].sum() >= _LEFT_BY_EXCEPTIONS * total or np.ptp(values := (fit.mean + fit.residuals)[rest]) == 0:
        return False
    return bool(np.ptp(fit.mean[rest]) > 0 and 1 - np.corrcoef(values, fit.mean[rest])[0, 1] ** 2 < _AS_GOOD_AS_FIXED)


def _best_law(dictionary: Dictionary, column: int, fits: Sequence[SlotFit]) -> DonorLaw:
    """A shift of the value or of the normal score: the one with the least held-out error."""
    laws = [_shift_law(dictionary, column, fit) for fit in fits]
    best, columns = _least_error(dictionary, column, laws) if fits[1:] else 0, np.array([column])
    fit = _on_grids(dictionary, columns, fits[best])
    law = laws[best] if fit is fits[best] else _shift_law(dictionary, column, fit)
    if len(fits) == 1:
        return law
    draws = law.quadrature(quadrature_points(dictionary))[:, :, 0]
    lines = dictionary.linear[[each.slot for each in fits]]
    left = lines - [dictionary.standardised(each.slot, draws).mean(0) for each in fits]
    # The noise may change its shape from row to row, which shifts the mean on the other scale.
    weights = observed_weights(dictionary, fit.slot, fit.usable)
    if (missed := missed_mean(dictionary, columns, fit.terms, lines[best], left, weights)) is not None:
        left -= missed * (weights > 0)
    return replace(law, residuals=left.astype(lines.dtype, copy=False))


def _on_grids(dictionary: Dictionary, columns: Ints, fit: SlotFit) -> SlotFit:
    weights, line = observed_weights(dictionary, fit.slot, fit.usable), dictionary.linear[fit.slot]
    terms = [*fit.terms, *fit.spread_terms]  # a mean that is missed passes for spread
    if (missed := missed_mean(dictionary, columns, terms, line, fit.residuals[None], weights)) is None:
        return fit
    missed = (missed[0] * (weights > 0)).astype(fit.residuals.dtype)
    return with_scale(dictionary, replace(fit, residuals=fit.residuals - missed, mean=fit.mean + missed))


def _best_shift(dictionary: Dictionary, column: int, fits: Sequence[SlotFit]) -> Shift:
    best = _least_error(dictionary, column, [_shift_law(dictionary, column, fit) for fit in fits]) if fits[1:] else 0
    return _shift(dictionary, column, fits[best])


def _least_error(dictionary: Dictionary, column: int, laws: Sequence[DonorLaw]) -> int:
    """The law with the lowest continuous ranked probability score.

    The score is taken on normal scores where the column has them, or a few outliers would decide.
    """
    slot = target_slots(dictionary, np.array([column]))[-1]
    rows, errors = dictionary.pilot_rows, []
    for drawn in (law.quadrature(rows=rows)[:, :, 0] for law in laws):
        excess = dictionary.linear[slot, rows] - np.sort(dictionary.standardised(slot, drawn), axis=0)
        levels = (np.arange(len(drawn))[:, None] + 0.5) / len(drawn)
        errors.append((excess * (levels - (excess < 0))).sum(0) @ dictionary.sampling.weights[rows])
    return int(np.argmin(errors))


def _shift_law(dictionary: Dictionary, column: int, fit: SlotFit) -> DonorLaw:
    weights, shift = observed_weights(dictionary, fit.slot, fit.usable), _shift(dictionary, column, fit)
    return DonorLaw(_donors(dictionary, weights, shift.noise), (shift,), (weights == 0)[:, None], fit.residuals[None])


def _shift(dictionary: Dictionary, column: int, fit: SlotFit) -> Shift:
    values = dictionary.values[:, column]
    noise = fit.residuals if fit.scale is None else fit.residuals / fit.scale
    has_ties = dictionary.distinct[column] < len(values) - dictionary.missing[column]
    legal = np.unique(values[~np.isnan(values)]) if has_ties else None
    return Shift(fit.mean, fit.scale, _filled(dictionary, column, noise), dictionary.restore(fit.slot), legal)


def _copy(dictionary: Dictionary, column: int) -> Copy:
    return Copy(_filled(dictionary, column, dictionary.values[:, column]))


def _filled(dictionary: Dictionary, column: int, lent: Floats) -> Floats:
    """A group's donor may lack this column, and then lends what an observed row would."""
    if not dictionary.missing[column]:
        return lent
    gaps, lent = np.isnan(dictionary.values[:, column]), lent.copy()
    lent[gaps] = np.resize(lent[~gaps], gaps.sum())
    return lent


def _donors(
    dictionary: Dictionary,
    weights: Floats,
    lent: Floats | None = None,
    pools: Ints | None = None,
    probabilities: Floats | None = None,
) -> Donors:
    lenders = np.flatnonzero(weights)
    if lent is not None:
        lenders = lenders[np.argsort(lent[lenders])] if len(lenders) < len(lent) else np.argsort(lent)
    if probabilities is not None:
        probabilities = probabilities.astype(dictionary.linear.dtype, copy=False)
    return Donors(lenders, weights if dictionary.sampling.is_weighted else None, pools, probabilities)


def _patterns(slots: Floats, observed: np.ndarray) -> tuple[Ints, int]:
    """A class for each common combination of values, and how many occur. A rare one joins the nearest common one."""
    seen, key = slots[:, observed], np.zeros(np.count_nonzero(observed))
    # Sorting whole rows is slow, and no two combinations have the same sum under these factors.
    for slot, factor in zip(seen, np.log(np.arange(len(seen)) + np.pi), strict=True):
        key += factor * slot
    _, first, inverse, counts = np.unique_all(key)
    patterns = seen[:, first].T
    common = patterns[np.lexsort([first, -counts])[:_MOST_CLASSES]]
    distances = (common**2).sum(1) - 2 * patterns @ common.T
    classes = np.zeros(len(observed), dtype=int)
    classes[observed] = distances.round(6).argmin(1)[inverse.ravel()]
    return classes, len(patterns)


def _logistic(dictionary: Dictionary, columns: Ints, fits: Sequence[SlotFit], classes: Ints, weights: Floats) -> Floats:
    indicators = np.eye(classes.max() + 1)[classes]
    terms = tuple(dict.fromkeys(term for fit in fits for term in fit.terms))
    design = design_of(dictionary, replace(fits[0], terms=terms))
    if fits[0].ridge is not None or len(design) * classes.max() > _MOST_LOGISTIC_SLOPES:
        # Too many slopes to fit: the regressions' own predictions stand in, and are only calibrated.
        means = np.array([fit.mean for fit in fits])
        sizes, directions = np.linalg.svd(means - means.mean(1, keepdims=True), full_matrices=False)[1:]
        design = directions[sizes > 0.2 * sizes[0]][: _MOST_LOGISTIC_SLOPES // classes.max()]
    if not len(design):
        return np.tile(weights @ indicators / weights.sum(), (len(weights), 1))
    chances = Logistic(design, indicators, weights).held_out_probabilities()
    if (
        missed := missed_mean(
            dictionary, columns, terms, dictionary.linear[fits[0].slot], (indicators - chances).T[1:], weights
        )
    ) is None:
        return chances
    chances = np.maximum(chances + np.vstack([-missed.sum(0), missed]).T, _LEAST_KEPT * chances)
    chances *= (weights @ indicators) / (weights @ chances + 1e-300)  # the floor adds to a rare class
    return np.asarray(chances / chances.sum(1, keepdims=True))


def curve_residuals(
    dictionary: Dictionary, columns: Ints, law: Law, count: int = CURVE_COUNT, points: int | None = None
) -> Floats:
    """Fixed curves of the feature's numbers, less their means under its law: (curves, rows of the sampler).

    A time that has cycles gets those instead.
    """
    bending = [k for k, j in enumerate(columns) if dictionary.can_curve[dictionary.slots_of([j])[0]]]
    if not bending or not len(law.residuals):
        return dictionary.linear[:0]
    draws, curves = law.quadrature(points or quadrature_points(dictionary)), []
    for k in bending:
        if cycles := dictionary.slots_of(columns[k : k + 1], [Kind.CYCLE])[:count]:
            expected = [dictionary.standardised(slot, draws[:, :, k]).mean(0) for slot in cycles]
            curves.append(dictionary.linear[cycles] - expected)
            continue
        *lines, slot = target_slots(dictionary, columns[k : k + 1])  # the normal score, if the column is skewed
        # More than its values allow would differ only by the error of their means, a function of the other columns.
        most = min(count, dictionary.distinct[columns[k]] - 2 - len(lines))
        drawn = dictionary.standardised(slot, draws[:, :, k])
        total = sum(fixed_curves(drawn[block], most).sum(1) for block in blocks(*drawn.shape))
        curves.append(fixed_curves(dictionary.linear[slot], most) - total / len(drawn))
    return np.concatenate(curves, dtype=float) * law.free
