"""The two things that an importance can describe: the population, or one fitted model."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from paribus._data.splits import is_prefit
from paribus._families.losses import LossChoice
from paribus._families.scorers import loss_for
from paribus._inference.intervals import Sizes
from paribus._inference.means import degrees_of_freedom
from paribus._methods.accounts.gather import gather_effects
from paribus._methods.allowances import Allowances, allowances, unweighed_leaders, without_followers
from paribus._methods.bounds import bound_shares
from paribus._methods.cpi import permutation_importance, redrawn_effects
from paribus._methods.dependence.search import allow_for_dependence
from paribus._methods.digest import Digest
from paribus._methods.effects import sobol_effects
from paribus._methods.estimates.directions import combine_directions
from paribus._methods.estimates.estimates import Estimates, estimate_features
from paribus._methods.evidence import Evidence
from paribus._methods.floor import with_floor
from paribus._methods.knockoffs.choose import with_disjoint_groups
from paribus._methods.loco import loco
from paribus._methods.missingness import allow_for_gaps
from paribus._methods.models import Models, fit_models, models_in_blocks
from paribus._methods.nuisances import Nuisances
from paribus._methods.pairs.gather import Found, find_pairs, with_the_treatment
from paribus._methods.relatives import can_have_background, unseen_relatives
from paribus._methods.sage import ORDERS, sage
from paribus._methods.sampled import sample_few_effects
from paribus._methods.seen_rows import knows_most
from paribus._methods.sets import candidate_sets
from paribus._methods.stand_ins import hidden_variables
from paribus._methods.testing import could_be_selected, pvalues, redrawn_by_given
from paribus._methods.treatment import unadjustable_rows
from paribus._nuisance.models.crossfit import CrossFit
from paribus._record import held_out_score, importance_data, record
from paribus._results.importance import ImportanceData
from paribus._types import Floats, Name

SELECT = "residual products and cpi"
"""What `select` records as its method."""

# The variance that the draws add falls as one over their number. A test and a refit lean less on them than a formula
# does, and on a tall table they would take most of the time.
_FORMULA_DRAWS, _SELECT_DRAWS, _TALL_DRAWS = 50, 20, 5

_ASSUMPTIONS = {
    "loco": "The p-values are large-sample ones, and need the model to come close to the best "
    "prediction both with and without each variable.",
    "pfi": "A discovery here means only that this fitted model relies on the variable. Nothing is guaranteed about "
    "whether it matters given the other columns: a null column that is correlated with a real one is often selected.",
}
_SAMPLER_ASSUMPTION = (
    "The p-values are large-sample ones. They hold for any model, provided the sampler's draws "
    "follow each variable's distribution given the others."
)
_SELECT_ASSUMPTION = (
    "The p-values are large-sample ones. They need the sampler to get each variable's "
    "distribution given the others about right, and a good regression of the outcome makes up for some of its error."
)
_OF_THE_MODEL = (
    "Each figure describes this model, and not the population: a variable that the model misses gets no importance "
    "here, though select may find it. For the population, pass estimand='population'."
)
_SHARED_CREDIT = (
    "SAGE also credits a variable for what it shares with others, while its p-value asks what it adds to all of them. "
    "So a near copy can have a large importance and a large p-value. The shares take the columns to depend on each "
    "other by lines, curves and products."
)
_WIDER_THAN_THE_TEST = (
    "The p-values are those of select. These intervals also allow for the error of the fits, so one can reach 0 for a "
    "variable that clearly matters."
)


class Analysis(NamedTuple):
    result: ImportanceData
    nuisances: Nuisances
    """As they were in the end."""
    estimates: Estimates
    allowed: Allowances


def fitted_to_rows(*, dependence: str, without: Collection[Name] = (), **arguments: Any) -> Nuisances:
    """`arguments` are those of `Nuisances.of`. The columns `without` are left out."""
    nuisances = Nuisances.of(dependence=dependence, **arguments)
    if rows := unadjustable_rows(nuisances):
        arguments["seeds"] = nuisances.seeds
        nuisances = Nuisances.of(dependence=dependence, left_out=rows, **arguments)
    if without:
        problem = nuisances.problem
        nuisances = nuisances.refitted(problem.without([problem.table.names.index(name) for name in without]))
    # Whatever the rows of a matched set share drops out of its likelihood, and counted rows are equal by design.
    searches = dependence == "auto" and nuisances.problem.sampling.sets is None and arguments["frequency"] is None
    return allow_for_gaps(allow_for_dependence(nuisances, searches))


def in_the_population(
    nuisances: Nuisances, method: str, cv: Any, loss: LossChoice = "auto", draws: int | None = None, hints: bool = False
) -> Analysis:
    """Fit the nuisances, estimate, infer and report. With `hints`, a note names variables that others hide."""
    nuisances = nuisances.amended(seeds=replace(nuisances.seeds, is_fixed=True))
    nuisances = with_disjoint_groups(nuisances) if method == "sage" else nuisances
    is_refitted = method not in ("loco", "sage") and _is_quadratic(nuisances, loss)
    tested_draws = _TALL_DRAWS if nuisances.dictionary.is_tall else _SELECT_DRAWS
    estimates = estimate_features(nuisances, nuisances.problem.tested_columns[0])
    is_sampled = method == SELECT or (can_have_background(nuisances) and not nuisances.problem.is_later_block)
    sampling = partial(sample_few_effects, nuisances, method == SELECT) if is_sampled else lambda: None
    fitting = partial(fit_models, nuisances, cv, (is_refitted and draws) or tested_draws)
    posterior, models = nuisances.workers.beside(sampling, fitting)
    redrawn = redrawn_effects(nuisances, models.builtin)
    measure = partial(_refitted, method) if is_refitted else partial(_by_formula, method, loss, draws)
    fit, sizes = measure(*(held_out := (nuisances, models, redrawn)))
    if nuisances.problem.succession is not None:
        # Random folds share neighbouring rows, whose noise a model can learn through any column.
        apart = models_in_blocks(blocked := nuisances.in_blocks(), cv, models.builtin.draws)
        checked, check = measure(*(held_out := (blocked, apart, redrawn_effects(blocked, apart.builtin))))
        sizes = replace(sizes, values=sizes.values.widened_to(check.values, degrees_of_freedom(checked.sampling)))
    given = redrawn_by_given(*held_out[:2])
    pvalue = pvalues(estimates, held_out[0], held_out[2], given)
    allowed = allowances(nuisances, estimates, [redrawn, *given], posterior and posterior.kinship, pvalue)
    if (fewer := without_followers(nuisances, allowed.followers)) is not None:
        return in_the_population(fewer, method, cv, loss, draws, hints)
    leaders = unweighed_leaders(nuisances, allowed.followers)
    sets = candidate_sets(nuisances, posterior, leaders) if posterior and method == SELECT else None
    pvalue, estimates = allowed.pvalue, allowed.estimates(estimates)
    doubts = [*sizes.doubts, *(unseen_relatives(nuisances) if allowed.has_background else [])]
    sizes = replace(sizes, values=allowed.sizes(sizes.values), notes=[*sizes.notes, *allowed.notes], doubts=doubts)
    is_told = not nuisances.problem.is_later_block
    told = gather_effects(nuisances, estimates, pvalue[estimates.features]) if is_told else None
    notes = _hidden(nuisances, pvalue) if hints and method != "sage" else []
    is_at_odds = could_be_selected(pvalue) & (sizes.values.estimate < 2 * sizes.values.std_error)
    notes += [_WIDER_THAN_THE_TEST] * bool(not is_refitted and is_at_odds.any())
    # The regression makes up for a fault of the sampler, unless the outcome bends in ways that it too could miss.
    at_stake = could_be_selected(pvalue) & bool(estimates.regressions.best.bent)
    evidence: list[Evidence[Any]] = [
        sizes,
        estimates.evidence,
        models.evidence(held_out_score(nuisances, models.builtin)[0]),
        Evidence(None, settings={"estimand": "population", "sampler": nuisances.sampler.name}),
    ]
    procedure = "select" if method == SELECT else "importance"
    shown = fit if models.given is None else replace(models.given, loss=fit.loss, draws=fit.draws)
    run = record(nuisances, procedure, method, _SELECT_ASSUMPTION, shown, evidence, notes, told, at_stake)
    if method == SELECT:
        if nuisances.outcome.comparison is None:
            found = find_pairs(nuisances, estimates.regressions.neutral(nuisances), allowed.widening)
        else:
            found = Found(with_the_treatment(nuisances, pvalue, sets.plausibility if sets else 0 * pvalue), [])
        bounds = bound_shares(nuisances, estimates.regressions, found.fitted).widened(allowed.widening)
        run = replace(run, pairs=found.pairs, bounds=bounds)
    return Analysis(importance_data(nuisances, run, fit, sizes.values, pvalue, sets), nuisances, estimates, allowed)


def of_the_model(
    nuisances: Nuisances, method: str, cv: Any, loss: LossChoice, draws: int | None, hints: bool
) -> ImportanceData:
    """The method's formula on that model alone, and the test that the model relies on the variable."""
    nuisances = with_disjoint_groups(nuisances) if method == "sage" else nuisances
    blocked, _ = nuisances.in_blocks(), _is_quadratic(nuisances, loss)  # a wrong loss is refused before the fits
    draws_a_row = {"loco": 0, "sage": _SELECT_DRAWS + 2 * (draws or ORDERS)}.get(method, draws or _FORMULA_DRAWS)
    fit = blocked.cross_fit(blocked.splits(cv), draws_a_row, method == "pfi").scored_by(blocked.outcome, loss)
    if method == "sage":
        fit = replace(fit, draws=_SELECT_DRAWS)
        found = permutation_importance(blocked, fit.scored_by(blocked.outcome, "auto"), "robust-cpi")
    else:
        found = loco(blocked, fit) if method == "loco" else permutation_importance(blocked, fit, method)
    sizes, pvalue = found.values
    evidence: list[Evidence[Any]] = [found, Evidence(None, settings={"estimand": "model"})]
    if method == "sage":
        evidence.append(shared := _shared(blocked, fit, draws))
        sizes = shared.values
    # The regression cannot know the noise of rows that the model has seen.
    is_suspect = is_prefit(cv) and knows_most(-ndtri(pvalue[nuisances.read_by(fit)[0]].clip(1e-9, 1 - 1e-9)))
    if (nuisances.problem.is_series or is_suspect) and method != "pfi":
        estimates = estimate_features(nuisances, nuisances.problem.tested_columns[0])
        pvalue = np.maximum(pvalue, nuisances.spread(estimates.features, combine_directions(estimates.pvalues()), 1))
        evidence.append(Evidence(None, settings=estimates.limit))
    notes = _hidden(nuisances, pvalue) if hints and method not in ("pfi", "sage") else []
    assumptions = _ASSUMPTIONS.get(method, _SAMPLER_ASSUMPTION)
    run = record(blocked, "importance", method, assumptions, fit, evidence, notes, None, could_be_selected(pvalue))
    run = replace(run, notes=(*run.notes, *[_OF_THE_MODEL] * (method != "pfi")))
    return importance_data(nuisances, run, fit, sizes, pvalue)


def _is_quadratic(nuisances: Nuisances, loss: LossChoice) -> bool:
    return loss_for(nuisances.outcome, loss, nuisances.problem.sampling, 1, True).is_quadratic


def _refitted(method: str, nuisances: Nuisances, models: Models, redrawn: Digest) -> tuple[CrossFit, Evidence[Sizes]]:
    """The three conditional permutation methods then estimate one index, in one way."""
    if (fit := models.best(nuisances)) is not models.builtin:
        redrawn = redrawn_effects(nuisances, fit)
    sizes = sobol_effects(nuisances, redrawn)
    return fit, replace(sizes, values=sizes.values.times(2 if method == "cpi" else 1), redrawn=redrawn)


def _by_formula(
    method: str, loss: LossChoice, draws: int | None, nuisances: Nuisances, models: Models, _: Digest
) -> tuple[CrossFit, Evidence[Sizes]]:
    fit = replace(models.best(nuisances).scored_by(nuisances.outcome, loss), draws=draws or _FORMULA_DRAWS)
    if method == "sage":
        shared = _shared(nuisances, fit, draws)
        return fit, replace(shared, values=with_floor(nuisances, fit, shared.values))
    drawn: Evidence[Any] = permutation_importance(nuisances, fit, "robust-cpi" if method == "loco" else method)
    if method != "loco":
        return fit, replace(drawn, values=with_floor(nuisances, fit, drawn.values.sizes))
    # A refit without a variable has a harder function to learn, and LOCO is too high by its error. The mean over draws
    # needs no refit, so the gap between the two measures that.
    estimate, error = loco(nuisances, fit).values.sizes[:2]
    return fit, Evidence(Sizes.normal(estimate, np.hypot(error, estimate - drawn.values.sizes.estimate)))


def _shared(nuisances: Nuisances, fit: CrossFit, orders: int | None) -> Evidence[Sizes]:
    return replace(sage(nuisances, fit, orders or ORDERS), notes=[_SHARED_CREDIT])


def _hidden(nuisances: Nuisances, pvalue: Floats) -> list[str]:
    return hidden_variables(nuisances, pvalue < 0.05 / np.sqrt(len(pvalue)))
