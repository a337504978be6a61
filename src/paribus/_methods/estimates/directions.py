"""The few directions in which each variable is tested, and the slopes that the first of them gives."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from paribus._inference.combination import combine
from paribus._inference.components import most_components, principal_components
from paribus._inference.joint import Joint
from paribus._methods.estimates.design import carries_all, design_terms
from paribus._methods.estimates.fits import Apart, Fits, Terms
from paribus._methods.estimates.tabulated import Tabulated, tabulate
from paribus._methods.estimates.terms import FeatureTerms
from paribus._methods.estimates.variables import Variable
from paribus._methods.nuisances import Nuisances
from paribus._nuisance.samplers.laws import curve_residuals
from paribus._nuisance.samplers.protocol import Law, Residual
from paribus._regression.dictionary import Kind, Term
from paribus._types import Floats, Ints

WEIGHTS = {
    "line": 16,
    "line on ranks": 10,
    "score": 2,
    "curve": 1,
    "shape": 1,
    "model": 1,
    "given model": 0.5,
}
"""Most effects have a slope, and those that have none are seldom faint. The line keeps over half the level even beside
all others, so a 95% interval that is clear of no effect goes with a p-value below 0.1."""


def combine_directions(pvalues: Mapping[str, Floats]) -> Floats:
    return combine(pvalues, WEIGHTS)


class Reading(NamedTuple):
    """Of one feature."""

    pvalues: dict[str, float]
    """By direction, as in `WEIGHTS`."""
    slopes: Floats | None
    """(4, subjects, contrasts): each value, error, low and high limit, for a unit of the column."""
    tabulated: Tabulated | None = None
    """The same slopes, if they are to be pooled with other blocks'."""


class Feature(NamedTuple):
    columns: Ints
    law: Residual
    variable: Variable | None
    is_curved: bool
    """Whether it is worth the test for a curve."""


@dataclass(frozen=True)
class Regressions:
    given: Fits
    """Of the outcome in its own units, which gives the slopes."""
    best: Fits
    """On the scale that fits best, which is another only for a skewed outcome; or against a neutral class."""
    shape: Fits | None
    is_carried: bool

    @classmethod
    def of(cls, nuisances: Nuisances) -> "Regressions":
        regression, outcome, is_carried = nuisances.regression, nuisances.outcome, carries_all(nuisances)
        best = given = Fits(nuisances, outcome, design_terms(nuisances, outcome, regression.given_terms, is_carried))
        if regression.outcome is not outcome:
            best = Fits(
                nuisances, regression.outcome, design_terms(nuisances, regression.outcome, regression.terms, is_carried)
            )
        elif (neutral := outcome.neutral()) is not outcome:
            best = Fits(nuisances, neutral, given.terms)
        shape = Fits(nuisances, outcome, given.terms, of_shape=True)
        return cls(given, best, shape if shape.shared.subjects else None, is_carried)

    def neutral(self, nuisances: Nuisances) -> Fits:
        """On the scale of the effects, but against no class that only its name made the reference."""
        return self.best if nuisances.regression.outcome is nuisances.outcome else self.given

    @property
    def all(self) -> list[Fits]:
        return [self.given, *[self.best] * (self.best is not self.given), *filter(None, [self.shape])]


class _Plan(NamedTuple):
    """What is estimated for a feature in one regression."""

    terms: Terms
    directions: dict[str, list[int]]
    """The positions of the terms that each tests."""
    averaging: Floats
    """(lines, terms of the direction "line"): from their slopes to that of the line through the whole effect."""
    influence: Floats | None
    """(own terms, lines, rows): each row's part in the error of that line, for a slope of 1 on each own term."""


def read(nuisances: Nuisances, regressions: Regressions, features: Sequence[Feature]) -> list[Reading]:
    """Most features of a wide table are not in the regression, and are estimated together."""
    readings, slopes, tabulated = [dict[str, float]() for _ in features], dict[int, Floats](), dict[int, Tabulated]()
    block = nuisances.problem.block
    for fits in regressions.all:
        batches: dict[object, list[tuple[int, _Plan]]] = defaultdict(list)
        for k, feature in enumerate(features):
            if not len(feature.law.residuals):
                readings[k]["line"] = 1.0
                continue
            plan, has_slopes = _plan(nuisances, regressions, fits, feature), feature.variable is not None
            layout = str(plan.directions), plan.terms.left.shape, plan.terms.is_held, has_slopes
            batches[layout if block is None and fits.is_plain(feature.columns) else k].append((k, plan))
        for batch in batches.values():
            (first, plan), places = batch[0], [k for k, _ in batch]
            apart = fits.apart(features[first].columns)
            whole, left = (np.concatenate([each.terms[part] for _, each in batch]) for part in (0, 1))
            estimate = apart.estimator(plan.terms._replace(whole=whole, left=left))
            for name, terms in plan.directions.items():
                joint = estimate(terms)
                if name == "line":
                    joint = _averaged(joint, plan, apart)
                if name == "line" and fits is regressions.given:
                    slopes |= _slopes(joint, [features[k].variable for k in places], places)
                    if block is not None and (variable := features[first].variable) is not None:
                        tabulated[first] = tabulate(joint, variable, apart.subjects, block)
                for k, pvalue in zip(places, joint.pvalue.tolist(), strict=True):
                    readings[k][name] = pvalue
    return [Reading(pvalues, slopes.get(k), tabulated.get(k)) for k, pvalues in enumerate(readings)]


def read_beside(nuisances: Nuisances, regressions: Regressions, variable: Variable, terms: list[Term]) -> Reading:
    """In a regression on other `terms`."""
    fits, feature = (
        Fits(nuisances, regressions.given.outcome, terms),
        Feature(variable.columns, variable.law, variable, False),
    )
    return read(nuisances, Regressions(fits, fits, None, regressions.is_carried), [feature])[0]


def _plan(nuisances: Nuisances, regressions: Regressions, fits: Fits, feature: Feature) -> _Plan:
    (columns, law, variable, is_curved), dictionary = feature, nuisances.sampler.dictionary
    terms, count = FeatureTerms(nuisances, columns, law), len(law.residuals)
    of_own, bent, added = terms.add_own(fits.own_terms(columns))
    every, kinds = list(range(count)), dictionary.kind[terms.slots].tolist() or [Kind.VALUE] * count
    lines = [k for k in every if kinds[k] != Kind.SCORE] if variable is None else variable.places
    scores = [k for k in every if kinds[k] == Kind.SCORE]
    if variable is None and len(columns) > 1:
        # Near copies act mostly through what they share, which their other components would dilute.
        weights = dictionary.sampling.weights
        components = principal_components(law.residuals[None], weights)[0][0] * np.sqrt(len(weights))
        scores = terms.add(components[:1])
        if count > (most := most_components(nuisances.problem.sampling.n_units)):
            every = lines = terms.add(components[:most])

    directions, is_on_ranks = {}, fits is regressions.best and nuisances.regression.outcome is not nuisances.outcome
    if has_line := fits is not regressions.shape and not is_on_ranks:
        directions["line"] = lines + added * (variable is not None)
    if fits is regressions.shape:
        directions["shape"] = scores if scores and variable else lines
    if fits is regressions.best:
        directions |= {"line on ranks": lines} if is_on_ranks else {}
        directions |= {"score": scores} if scores else {}
        if is_curved and len(curves := curve_residuals(dictionary, columns, cast("Law", law))):
            directions["curve"] = every + terms.add(curves)
    if variable is None or not bent or not has_line:
        return _Plan(terms.terms(of_own), directions, np.eye(len(lines)), None)
    weights = nuisances.problem.sampling.weights
    if variable.span and any(term.partner >= 0 for term in bent):
        # Least squares counts most the rows in which most of the variable is left. Where its slope varies with other
        # columns, all should count alike; and with this term they do, whichever products the regression lacks.
        weights = weights * (precision := terms.precision())
        directions["line"] += terms.add(law.residuals[:1, : len(weights)] * precision)
    made = terms.terms(of_own)
    line, further = np.split(made.left[0, directions["line"]], [len(lines)])
    duals = np.linalg.pinv((line * weights) @ line.T) @ (line * weights)
    misfit = made.of_own @ made.left[0]
    misfit -= misfit @ duals.T @ line
    return _Plan(made, directions, np.hstack([np.eye(len(lines)), duals @ further.T]), misfit[:, None] * duals)


def _averaged(joint: Joint, plan: _Plan, apart: Apart) -> Joint:
    if plan.influence is None:
        return joint
    return joint.contrasts(plan.averaging, list(np.tensordot(apart.slopes, plan.influence, 1)))


def _slopes(joint: Joint, variables: Sequence[Variable | None], places: Sequence[int]) -> dict[int, Floats]:
    if variables[0] is None:
        return {}
    units, found = np.array([cast("Variable", each).units for each in variables])[:, None], []
    for contrast in np.eye(count := units.shape[2]):
        one = joint.contrasts(contrast[None]) if count > 1 else joint
        found.append([one.values[:, :, 0], np.sqrt(one.covariance[:, :, 0, 0]), *one.limits()])
    value, error, *ends = np.moveaxis(np.array(found), 0, -1) / units
    return dict(zip(places, np.stack([value, np.abs(error), np.minimum(*ends), np.maximum(*ends)], 1), strict=True))
