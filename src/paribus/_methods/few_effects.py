"""The model of few effects: which terms it may hold, their prior odds, and how much the rows can tell of them."""

from typing import NamedTuple

import numpy as np

from paribus._inference.background import Background, level_variances
from paribus._inference.imitation import Roles
from paribus._inference.inflation import variance_inflation
from paribus._inference.posterior import Pool
from paribus._methods.dependence.succession import innovation_filter
from paribus._methods.gaps import gap_terms
from paribus._methods.nuisances import Nuisances
from paribus._methods.relatives import can_have_background, with_background
from paribus._nuisance.samplers.laws import target_slots
from paribus._regression.budget import blocks
from paribus._regression.curves import CURVES, SPLINE, STEP
from paribus._regression.dictionary import Dictionary, Kind, Term
from paribus._regression.innovations import ABSORBED, filtered
from paribus._regression.least_squares import LeastSquares
from paribus._regression.penalty import penalty
from paribus._regression.rivals import rival_terms
from paribus._regression.smooths import find_smooths
from paribus._regression.term_values import TermValues
from paribus._types import Bools, Floats, Ints

_LINE, _CURVE, _PRODUCT, _SHADOW = range(4)
_KIND_SHARES = np.array([0.87, 0.1, 0.02, 0.01])
"""Most effects are close to a line. These are only where each table starts: its own effects update them."""

_STEP_SHARE = 0.07  # a fitted threshold is the best of about forty, which together weigh as much as three curves
_SHADOWS, _SHADOWS_A_TERM = 30, 3  # bound the work
_FEWEST_SUPPORTING_ROWS = 3  # a curve or product that rests on fewer is a fit to outliers
_LIKE_ANOTHER, _LIKE_ITS_OWN = 0.95, 0.99  # squared correlations; the second leaves a test nothing to see
_FILTER_ROUNDS = 3  # Cochrane and Orcutt's iteration, which has settled by then
_NEVER = -1e9  # a logarithm of odds that no evidence overcomes


class FewEffects(NamedTuple):
    pool: Pool
    roles: Roles
    values: TermValues
    """The terms of the outcome's regression come first."""
    columns: Ints
    """The column of each term, or its first."""


def few_effects(nuisances: Nuisances, variable_of: Ints, count: int) -> FewEffects:
    """`variable_of` gives each column's place among the `count` variables that can be reported, or -1."""
    dictionary, start = nuisances.dictionary, nuisances.regression.terms
    target, weights, least_noise = _least_squares_problem(nuisances)
    effects = dictionary.shared.terms(len(weights))
    within = LeastSquares(effects, weights).residuals(target) if len(effects) else target
    real = rival_terms(dictionary, start, within, weights)
    smooths = find_smooths(dictionary, start, target, weights, effects)
    real = list(dict.fromkeys([*real, *(each.terms[0] for each in smooths)]))
    shadowed, shadows = _shadows(nuisances, real, _SHADOWS + _SHADOWS_A_TERM * len(start))
    fitted = [(each.terms[-1], slopes @ dictionary.evaluate(each.terms)) for each in smooths for slopes in each.slopes]
    held = np.vstack([*(curve / curve.std() for _, curve in fitted), shadows], dtype=shadows.dtype)
    values, real = TermValues(dictionary, real, held), [*real, *(term for term, _ in fitted)]
    terms = [*real, *map(Term, shadowed)]

    is_absorbed = np.zeros(len(terms), dtype=bool)
    if dictionary.shared or dictionary.sampling.sets is not None or nuisances.problem.is_series:
        spread = (whole := values.take()).std(1)
        target, whole = _independent_rows(dictionary, target, whole, len(start), weights)
        if (succession := nuisances.problem.succession) and succession.is_series:
            target, whole = (
                innovation_filter(succession, weights)(each) / np.sqrt(weights) for each in (target, whole)
            )
        values, is_absorbed = TermValues(dictionary, [], whole), whole.std(1) < ABSORBED * spread
    elif not dictionary.is_tall:
        values = TermValues(dictionary, [], values.take())

    kinds = np.full(len(terms), _SHADOW)
    kinds[: len(real)] = [_LINE if term.is_linear else _CURVE if term.curve else _PRODUCT for term in real]
    slots = np.array([(term.slot, term.partner) for term in terms]).T
    columns = np.where(slots >= 0, dictionary.owner[slots], -1)
    # A column is tested where it is observed, so that its gaps predict the outcome says nothing of it.
    is_own = (slots >= 0) & (dictionary.kind[slots] != Kind.MISSING) & (kinds != _SHADOW)
    owners = np.where(is_own | (slots < 0), columns, len(variable_of) + columns)
    line_of = {term.slot: k for k, term in enumerate(real) if term.is_linear} | {-1: -1}
    lines, is_bent = np.vectorize(line_of.__getitem__)(slots), np.isin(kinds, [_CURVE, _PRODUCT])
    roles = Roles(np.where(is_own, variable_of[columns], -1), count, kinds == _LINE, is_bent, lines)

    fit, root = LeastSquares(values.take(slice(len(start))), weights), np.sqrt(weights)
    residuals = fit.residuals(target) * root
    target = target - (target @ weights / len(weights))[:, None]
    centre, gram, cross = values.moments(target, weights)
    lengths = np.sqrt(gram.diagonal().clip(0)) + 1e-9
    unseen = (least_noise * len(weights) - (residuals**2).sum(1)).clip(0)
    # The margin leaves a little noise in an outcome that the columns determine, or rounding would decide.
    length = np.sqrt(target**2 @ weights * (1 + 1e-4) + unseen)
    gram, cross = gram / lengths / lengths[:, None], cross / lengths / length[:, None]

    sampling, variables = nuisances.problem.sampling, int(nuisances.problem.active.sum())
    scaled = (
        (values.take(block) - centre[block, None]) / lengths[block, None] * root
        for block in blocks(len(terms), len(root))
    )
    inflation, excess, concentration = variance_inflation(scaled, target, fit, sampling, roles.is_line)
    # A term whose slope varies more than the others' needs that much more evidence.
    log_share = np.log(_shares(dictionary, terms, len(start))) - excess * penalty(variables) / 2
    log_share[is_bent & (concentration > 1 / _FEWEST_SUPPORTING_ROWS)] = _NEVER
    # A fitted spline has gained about 1 in χ² from the noise for each of its bends.
    log_share -= [(SPLINE - term.curve) * (term.curve < SPLINE) for term in terms]
    log_share[is_absorbed] = _NEVER
    log_share[len(real) :] += _NEVER * _is_redundant(gram, columns, len(real))
    freedom = len(weights) - 1 - len(dictionary.shared.terms(len(weights)))
    none = Background.none(len(terms), len(target))
    pool = Pool(gram, cross, freedom / inflation, owners, variables, kinds, _KIND_SHARES, log_share, none)
    if can_have_background(nuisances):
        spectrum = nuisances.spectrum
        background = Background(
            spectrum.coordinates(lambda run: (values.take(rows=run) - centre[:, None]) * root[run]) / lengths[:, None],
            spectrum.coordinates(lambda run: target[:, run] * root[run]) / length[:, None],
            level_variances(spectrum.eigenvalues),
            1 / inflation,
        )
        pool = with_background(nuisances, pool, background, is_bent)
    return FewEffects(pool, roles, values, columns[0])


def _independent_rows(
    dictionary: Dictionary, target: Floats, values: Floats, size: int, weights: Floats
) -> tuple[Floats, Floats]:
    """The target and the terms' values without what rows share. The first `size` terms are the regression's."""
    design = np.vstack([values[:size], dictionary.shared.terms(len(weights))])
    residual = LeastSquares(design, weights).residuals(target[0])
    # Terms that only drift with the outcome hide its dependence, until the filter takes their slopes away.
    for _ in range(_FILTER_ROUNDS if dictionary.shared.order is not None else 0):
        new = filtered(dictionary.shared, np.vstack([target[:1], values[:size]]), residual, weights)
        residual = target[0] - LeastSquares(new[1:], weights).coefficients(new[:1])[0][0] @ values[:size]
    both = filtered(
        dictionary.shared, dictionary.sampling.within(np.vstack([target, values]), weights), residual, weights
    )
    return both[: len(target)], both[len(target) :]


def _least_squares_problem(nuisances: Nuisances) -> tuple[Floats, Floats, float]:
    """As in `Family.linearised`, with weights of mean 1 that are lower on rows with clearly more noise."""
    target, weights, least_noise = nuisances.regression.linearised
    if not least_noise:  # else the family has weighed the rows by their variance already
        design = nuisances.dictionary.evaluate(nuisances.regression.terms)
        left = LeastSquares(design, weights).held_out_residuals(target[0])
        weights = weights / nuisances.noise.variance(left) if nuisances.noise.is_uneven(left) else weights
    return target, weights / weights.mean(), least_noise / weights.mean()


def _shares(dictionary: Dictionary, terms: list[Term], size: int) -> Floats:
    """Each term's prior share among those of its kind that its columns have, for a model of about `size` terms."""
    lines = np.bincount(dictionary.owner[dictionary.kind != Kind.MISSING], minlength=len(dictionary.distinct)).clip(1)

    def share(term: Term) -> float:
        column = dictionary.owner[term.slot]
        if term.partner >= 0:
            # A model can gain about 3·(size + 1) times the prior mass in pairs that it can in lines.
            return float(1 / (3 * (size + 1)) / lines[[column, dictionary.owner[term.partner]]].prod())
        if not term.curve:
            return float(1 / lines[column])
        if term.curve < SPLINE:
            return 1.0
        is_fitted = term.curve >= STEP and not dictionary.is_discrete(column)
        return (_STEP_SHARE if is_fitted else 1) / len(CURVES)

    return np.array([share(term) for term in terms])


def _is_redundant(gram: Floats, columns: Ints, real: int) -> Bools:
    """The shadows, which follow the `real` terms, that would only take the credit of a term just like them."""
    is_elsewhere = (columns[0, real:, None, None] != columns[:, :real]).all(1)
    return np.asarray((gram[real:, :real] ** 2 > np.where(is_elsewhere, _LIKE_ANOTHER, _LIKE_ITS_OWN)).any(1))


def _shadows(nuisances: Nuisances, terms: list[Term], most: int) -> tuple[list[int], Floats]:
    """For the leading lines, their slots and what the other columns predict of them.

    A column that only mimics a real effect loses to its shadow, which mimics it with less noise. So wherever the
    conditional test has the power to tell a column from the rest, the model must respect what that test sees.
    """
    dictionary, theirs, rows = nuisances.dictionary, nuisances.sampler.dictionary, len(nuisances.dictionary.values)
    feature_of = {j: columns for columns in reversed(nuisances.problem.tested_columns[1]) for j in columns.tolist()}
    slots, shadows = [], []
    for slot in [term.slot for term in terms if term.is_linear and dictionary.kind[term.slot] != Kind.MISSING][:most]:
        if (columns := feature_of.get(int(dictionary.owner[slot]))) is None:
            continue
        residuals = nuisances.sampler.rough_laws([columns])[0].residuals[:, :rows]
        lines = theirs.linear[target_slots(theirs, columns), :rows]
        if len(lines) == len(residuals):  # else the others determine it, and are in the pool themselves
            same = np.abs(lines @ dictionary.linear[slot]).argmax()
            slots.append(slot)
            shadows.append(lines[same] - residuals[same])
    for slot, term in gap_terms(nuisances, slots.copy()):
        slots.append(slot)
        shadows.append(term)
    return slots, np.array(shadows, dtype=dictionary.linear.dtype).reshape(len(slots), rows)
