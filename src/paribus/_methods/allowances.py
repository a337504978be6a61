"""What a test's own variance cannot see: a background of relatives, and a function that the variable only follows."""

from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from paribus._errors import listing
from paribus._inference.intervals import Sizes
from paribus._inference.multiplicity import benjamini_hochberg
from paribus._methods.digest import Digest
from paribus._methods.estimates.estimates import Estimates
from paribus._methods.followers import Followers, Following, Others, likeness
from paribus._methods.missingness import allow_for_gaps
from paribus._methods.nuisances import Nuisances
from paribus._methods.relatives import background_widening
from paribus._methods.sampled import VISIBLE
from paribus._nuisance.samplers.laws import curve_residuals
from paribus._nuisance.samplers.protocol import Law
from paribus._progress import step
from paribus._regression.dictionary import Term
from paribus._regression.least_squares import LeastSquares
from paribus._regression.waves import find_products
from paribus._types import Floats, Ints

_WORTH_A_CHECK = 0.3  # a false discovery rate that hardly anyone would accept
_HINT = 0.6  # of a product's price; it only says where to look
_DISPROVED = 4.0  # standard errors; to leave out a true variable would hand its effect to others
_NEAR_COPY = 0.8  # a standardised slope; from there, either of the two could be the follower

_BACKGROUND = (
    "Rows that are alike in many columns have alike outcomes, as relatives do. That background was allowed for, "
    "as in a mixed model, and a finding must stand out from it."
)


class Allowances(NamedTuple):
    pvalue: Floats
    """For all features."""
    widening: Floats
    """The factor on each one's errors."""
    followers: dict[int, Following]
    notes: list[str]
    has_background: bool

    def sizes(self, sizes: Sizes) -> Sizes:
        return sizes._replace(std_error=sizes.std_error * self.widening, root_error=sizes.root_error * self.widening)

    def estimates(self, estimates: Estimates) -> Estimates:
        readings = list(estimates.readings)
        for place, factor in enumerate(self.widening[estimates.features].tolist()):
            if factor > 1 and (slopes := readings[place].slopes) is not None:
                value, error, low, high = slopes
                wider = [value, error * factor, value + (low - value) * factor, value + (high - value) * factor]
                readings[place] = readings[place]._replace(slopes=np.array(wider))
        return estimates._replace(readings=readings)


@step("Comparing like rows")
def allowances(
    nuisances: Nuisances, estimates: Estimates, redrawn: list[Digest], kinship: Floats | None, pvalue: Floats
) -> Allowances:
    """`pvalue` is for all features, and can only rise."""
    z, names = -ndtri(pvalue.clip(1e-300) / 2), nuisances.problem.features.names
    widening = np.ones(len(z)) if kinship is None else background_widening(nuisances, estimates.features, kinship)
    pvalue = np.where(widening > 1, 2 * ndtr(-z / widening), pvalue)
    # The check takes only a sample of a tall table's rows, and the first block has as many.
    checked = np.flatnonzero(benjamini_hochberg(pvalue, _WORTH_A_CHECK) & (not nuisances.problem.is_later_block))
    followers = _followers(nuisances, estimates, redrawn, checked[np.argsort(pvalue[checked], kind="stable")])
    for k, ((own, _), *_) in followers.items():
        pvalue[k], widening[k] = np.clip(2 * ndtr(-own), pvalue[k], 1), max(widening[k], z[k] / max(own, 1))
    notes = [_BACKGROUND] * (kinship is not None)
    if doubted := [names[k] for k, each in followers.items() if each.nugget.own < VISIBLE]:
        notes.append(
            f"These and the outcome follow the same function of other columns: {listing(doubted, 8)}. So each was "
            "judged only by how it differs between rows that are alike in those, which shows no clear effect."
        )
    return Allowances(pvalue, widening, followers, notes, kinship is not None)


def without_followers(nuisances: Nuisances, followers: dict[int, Following]) -> Nuisances | None:
    """Without those that are shown to be no cause, which would hide the columns that they follow. None if none is."""
    problem = nuisances.problem
    dropped, names, notes = list[int](), problem.table.names, []
    disproved = {k: each for k, each in followers.items() if _is_disproved(each)}
    suspects = {j for k in disproved for j in problem.drawn_columns[k].tolist()}
    for k, (_, leaders, _) in disproved.items():
        own, others = problem.drawn_columns[k].tolist(), [j for j in leaders if j not in suspects]
        if others and likeness(nuisances.dictionary, own, others).max() < _NEAR_COPY:
            dropped += own
            notes.append(
                f"{problem.features.names[k]!r} was left out. It follows the same function of "
                f"{listing((names[j] for j in others), 6)} as the outcome does, and among rows that are alike in those "
                "it shows no effect."
            )
    if not (notes and (fewer := problem.without(dropped)).features.tested.any()):
        return None
    return allow_for_gaps(nuisances.refitted(replace(fewer, notes=(*problem.notes, *notes))))


def unweighed_leaders(nuisances: Nuisances, followers: dict[int, Following]) -> dict[int, list[int]]:
    """What those with no clear effect of their own follow, unless it is one column or about a sum. The model of few
    effects has terms to weigh against those, but none for just any function of several columns."""
    return {
        k: list(leaders)
        for k, (nugget, leaders, _) in followers.items()
        if nugget.own < VISIBLE
        and len(leaders) > 1
        and likeness(nuisances.dictionary, nuisances.problem.drawn_columns[k].tolist(), leaders).sum() < _NEAR_COPY
    }


def _followers(
    nuisances: Nuisances, estimates: Estimates, redrawn: list[Digest], features: Ints
) -> dict[int, Following]:
    """`features` have the clearest first. Each one's direction is the best mix of those that its tests took."""
    if not len(features):
        return {}
    regression, sampler, sampling = nuisances.regression, nuisances.sampler, nuisances.problem.sampling
    target, dictionary = regression.outcome.standardised(sampling.weights), nuisances.dictionary
    rows = np.arange(len(sampling.weights))
    beside = (best := estimates.regressions.best).least_squares(rows, sampling)
    followers = Followers(nuisances, LeastSquares(dictionary.evaluate(best.terms), sampling.weights).residuals(target))
    learnt = [(each.fit.rows, dict(zip(each.features.tolist(), each.effects, strict=True))) for each in redrawn]
    columns = [nuisances.problem.drawn_columns[k] for k in features]
    clearest, laws = np.concatenate(columns).tolist(), list(sampler.laws(columns))
    # A false finding needs a function that is plain in the variable or in the outcome. One search serves all variables.
    unexplained = np.zeros((1, len(rows)))
    for each in chain.from_iterable(law.residuals[:, : len(rows)] for law in laws):
        unexplained += each / (each.std() + 1e-300)
    products = [*regression.products, *((term,) for term in regression.terms if term.partner >= 0)]
    for each in target, unexplained:
        products += find_products(dictionary, each, rows, price=_HINT)

    def design(own: list[int], parents: list[int]) -> Floats:
        kept = dict.fromkeys([*regression.terms, *map(Term, dictionary.slots_of(parents))])
        return dictionary.evaluate([term for term in kept if set(own).isdisjoint(dictionary.columns_of([term]))])

    def following(k: int, own: Ints, law: Law) -> Following | None:
        terms = [each[:, rows] for each in (law.residuals, curve_residuals(sampler.dictionary, own, law))]
        for scored, effect in ((scored, effects[k]) for scored, effects in learnt if k in effects):
            terms.append(np.zeros((len(effect), len(rows))))
            terms[-1][:, scored] = effect / (effect.std() + 1e-300)
        aside, parents = own.tolist(), sampler.dictionary.owner[list(sampler.neighbours(own)[0])].tolist()
        others = Others(beside(own, target[:0]).beside, partial(design, aside, parents))
        leaders = [j for j in dict.fromkeys(chain(parents, clearest, sorted(regression.read))) if j not in aside]
        groups = [{*parents} - {*aside}, *followers.acting_together(products, aside)]
        return followers.check(np.vstack(terms), others, leaders, groups)

    tasks = list(zip(features.tolist(), columns, laws, strict=True))
    found = nuisances.workers.map_here(following, tasks)
    return {k: seen for k, seen in zip(features.tolist(), found, strict=True) if seen}


def _is_disproved(following: Following) -> bool:
    """A cause that other columns nearly fix has no nugget either. But beside it, they have nothing left to explain."""
    return following.nugget.own < VISIBLE and min(following.nugget.shortfall, following.misfit) > _DISPROVED
