"""From the estimates to what is told of each variable: its slopes, its shape and its account."""

from typing import NamedTuple

import numpy as np

from paribus._errors import listing
from paribus._families.family import SMALL_DIFFERENCE
from paribus._inference.accounts import SMALL_SHARE, Account, Effects, Shape, Slope
from paribus._inference.means import degrees_of_freedom
from paribus._inference.multiplicity import benjamini_hochberg
from paribus._methods.accounts.context import Associations, stand_ins
from paribus._methods.accounts.marginal import marginal_pvalues
from paribus._methods.accounts.shapes import Levels
from paribus._methods.accounts.slopes import determined_slopes
from paribus._methods.accounts.unbounded import open_sides
from paribus._methods.estimates.directions import Regressions
from paribus._methods.estimates.estimates import Estimates
from paribus._methods.estimates.fits import Fits
from paribus._methods.estimates.variables import Variable
from paribus._methods.nuisances import Nuisances
from paribus._progress import step
from paribus._types import Floats, Name

# These bound the work and the saved file. The rest have a line, and are seldom selected.
_FEWEST_SHAPES, _MOST_SHAPES = 12, 200
_WORTH_A_SHAPE = 0.3  # a false discovery rate that hardly anyone would accept
_TOGETHER, _REVERSING = 0.45, 2 / 3
"""Of a variable's effect, in its products with one other. The first is just under the half that they hold where it
acts in one of two groups; past the second, a quarter of the rows go the other way."""


class _Description(NamedTuple):
    slopes: tuple[Slope, ...] = ()
    shapes: tuple[Shape, ...] = ()
    direction: str = ""
    partners: tuple[Name, ...] = ()
    swing: tuple[float, ...] = ()


@step("Drawing shapes")
def gather_effects(nuisances: Nuisances, estimates: Estimates, pvalue: Floats) -> Effects:
    """`pvalue` is for the features of `estimates`, and says which could be selected."""
    problem, regressions, features = nuisances.problem, estimates.regressions, estimates.features.tolist()
    fewest = 0 if nuisances.dictionary.is_tall else _FEWEST_SHAPES
    count = np.clip(benjamini_hochberg(pvalue, _WORTH_A_SHAPE).sum(), fewest, _MOST_SHAPES)
    leading = {features[k] for k in np.argsort(pvalue, kind="stable")[:count]}
    nuisances.sampler.laws(problem.drawn_columns[k] for k in features if k in leading)
    readings, yardsticks = (
        dict(zip(features, estimates.readings, strict=True)),
        nuisances.outcome.yardsticks(problem.sampling.weights),
    )
    numbers = {k: each.slopes for k, each in readings.items() if each.slopes is not None}
    is_open = open_sides(nuisances, list(estimates.variables.values()), numbers)

    def describe(k: int) -> _Description:
        if (variable := estimates.variables.get(k)) is None:
            return _Description()
        slopes = tuple(determined_slopes(nuisances, regressions, variable, numbers[k], is_open[k], yardsticks.widest))
        return _described(nuisances, regressions, variable, slopes, k in leading)

    told = dict(zip(leading, nuisances.workers.map_here(describe, [(k,) for k in leading]), strict=True))
    told |= {k: describe(k) for k in features if k not in leading}
    accounts, associations = [], Associations(nuisances)
    marginal = dict(zip(features, marginal_pvalues(nuisances, estimates.features).tolist(), strict=True))
    for k in sorted(features):
        own, variable, pvalues = problem.drawn_columns[k], estimates.variables.get(k), readings[k].pvalues
        (law,), (alone, way) = (
            nuisances.sampler.rough_laws([own]),
            associations.of(own if variable is None else own[:1]),
        )
        if variable is not None and way in ("up", "down") and not variable.span:
            way = _flag_direction(nuisances, variable, way)
        changes_shape = bool(pvalues.get("shape", 1) <= min(0.05 / len(features), *pvalues.values()))
        context = alone, way, *stand_ins(nuisances, own, law), variable.span if variable else ()
        blank = "" if told[k].slopes or (len(own) > 1 and variable is None) else _why_blank(nuisances, k, variable)
        forms = tuple(problem.table.names[j] for j in problem.features.columns[k] if j in problem.forms)
        more = int(own[0]) in problem.table.dates, blank, forms, told[k].swing, marginal[k]
        accounts.append(Account(k, told[k].direction, told[k].partners, changes_shape, *context, *more))
    slopes = tuple(slope for k in sorted(features) for slope in told[k].slopes)
    shapes = tuple(shape for k in sorted(features) for shape in told[k].shapes)
    scale, freedom = nuisances.outcome.effect_scale, degrees_of_freedom(problem.sampling)
    records, share = (slopes, shapes, tuple(accounts)), _small_share(nuisances)
    return Effects(scale, yardsticks.origin, yardsticks.small, freedom, *records, small_share=share)


def _small_share(nuisances: Nuisances) -> float:
    """A rare outcome's variation is nearly all chance, so that even a large ratio explains little of it."""
    differences, spreads = nuisances.outcome.small_differences(nuisances.problem.sampling.weights)
    return SMALL_SHARE * float(np.mean(differences / (SMALL_DIFFERENCE * spreads))) ** 2


def _why_blank(nuisances: Nuisances, feature: int, variable: Variable | None) -> str:
    sampler, columns = nuisances.sampler, nuisances.problem.drawn_columns[feature]
    if sampler.holds_every_row(columns):
        absent = dict.fromkeys(nuisances.problem.table.names[k] for j in columns for k in sampler.stand_ins.get(j, ()))
        which = f"it could stand in for ({listing(absent, 5)})" if absent else "predict it"
        return f"all or nearly all rows lack one of the columns that {which}"
    if variable is None:
        return "the other columns fix it, in all rows or all but a few"
    return "too little of it is left beside the other columns to tell its slope"


def _described(
    nuisances: Nuisances, regressions: Regressions, variable: Variable, slopes: tuple[Slope, ...], is_leading: bool
) -> _Description:
    subjects, freedom = regressions.given.shared.subjects, degrees_of_freedom(nuisances.problem.sampling)
    levels = Levels.of(nuisances, regressions.given, variable) if is_leading and slopes and variable.span else None
    shapes = tuple(
        Shape(variable.feature, subject, *(tuple(each.tolist()) for each in (levels.places, *levels.about_the_mean(k))))
        for k, subject in enumerate(subjects if levels else ())
        if levels
    )
    together, columns = max(_partner(nuisances, regressions.best, variable), _partners_in_waves(nuisances, variable))
    partners = tuple(nuisances.problem.table.names[j] for j in columns) if together > _TOGETHER else ()
    if variable.is_label or len(subjects) > 1:
        return _Description(slopes, shapes, "differs", partners)
    # Outliers in the outcome blur a shape less on the scale that fits best.
    judged = levels and (
        levels if regressions.best is regressions.given else Levels.of(nuisances, regressions.best, variable)
    )
    turns, direction = judged.turn(freedom) if judged else False, ""
    if together <= _REVERSING and turns is not None:
        direction = "curved" if turns else "".join("up" * (each.low > 0) + "down" * (each.high < 0) for each in slopes)
    swing = levels.swing(freedom) if levels and together <= _REVERSING else ()
    return _Description(slopes, shapes, direction, partners, swing)


def _partner(nuisances: Nuisances, fits: Fits, variable: Variable) -> tuple[float, list[int]]:
    """The largest share of the variable's effect that lies in its products with one column, and that column."""
    dictionary, own = nuisances.dictionary, fits.own_terms(variable.columns)
    others = [set(dictionary.columns_of([term])).difference(variable.columns.tolist()) for term in own]
    if not (partners := sorted(set().union(*others))):
        return 0.0, []
    slopes, values = fits.apart(variable.columns).slopes, dictionary.evaluate(own)
    parts = [((slopes * [j in each for each in others]) @ values).var(1).sum() for j in partners]
    return float(max(parts) / ((slopes @ values).var(1).sum() + 1e-300)), [partners[int(np.argmax(parts))]]


def _partners_in_waves(nuisances: Nuisances, variable: Variable) -> tuple[float, list[int]]:
    """The same for the products of waves, beside the terms of the regression."""
    dictionary, regression, j = nuisances.dictionary, nuisances.regression, int(variable.columns[0])
    if not (own := {each: size for each, size in regression.products.items() if j in dictionary.columns_of(each)}):
        return 0.0, []
    strongest, total = dictionary.columns_of(max(own, key=own.__getitem__)), sum(own.values())
    return total / (total + regression.worth(j, len(dictionary.values))), [each for each in strongest if each != j]


def _flag_direction(nuisances: Nuisances, variable: Variable, way: str) -> str:
    """Two labels are coded in the order in which they appear, and reported from the reference."""
    if variable.is_label:
        return ""
    is_reversed = (variable.units[0] < 0) != (nuisances.sampler.dictionary.units(variable.slots)[0] < 0)
    return "up" if (way == "up") != is_reversed else "down"
