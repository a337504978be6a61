"""The record of a run, put together from its nuisances and from what each method says of itself."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from platform import python_version
from typing import Any

import numpy as np
from scipy.special import chdtri

from paribus._data.problem import Problem
from paribus._data.sampling import evenly
from paribus._data.splits import cuts_units
from paribus._errors import listing
from paribus._families.losses import Loss
from paribus._inference.accounts import Effects
from paribus._inference.intervals import Sizes, least_index
from paribus._inference.means import degrees_of_freedom, mean, std_error, upper_tail
from paribus._methods.digest import Digest
from paribus._methods.evidence import Evidence
from paribus._methods.gaps import testable
from paribus._methods.nuisances import Nuisances
from paribus._methods.seen_rows import seen_rows
from paribus._methods.sets import SetEvidence
from paribus._methods.treatment import average_effects, confounding_doubts, overlap_notes
from paribus._nuisance.models.crossfit import CrossFit
from paribus._numbers import number
from paribus._results.base import ArmContrast, Run, Traces
from paribus._results.importance import ImportanceData
from paribus._results.sets import SetCandidates
from paribus._types import Bools, Floats, Setting

_TRACED_FEATURES = 100  # enough for the diagnostic plots, and few enough for a saved file to stay small
_CHANCE = 0.1  # the p-value up to which a held-out score is clearly above 0
_POOR = -0.05  # a score; a model that learns nothing has a little less than 0, as it must fit the mean
_RESTS_ON_IT = "so the importances that rest on it say little. Rely on the p-values, or add rows."
_DOES_WITHOUT = "so the results rest on the built-in model and the regression."
_IN_DOUBT = "Report the list as exploratory, or remove that cause and run again."


def record(
    nuisances: Nuisances,
    procedure: str,
    method: str,
    assumptions: str,
    fit: CrossFit | None,
    evidence: Sequence[Evidence[Any]],
    notes: Sequence[str] = (),
    effects: Effects | None = None,
    at_stake: Bools | None = None,
) -> Run:
    """`at_stake` marks the features whose finding a fault of the sampler could have made; by default all."""
    problem, features, sampling = nuisances.problem, nuisances.problem.features, nuisances.problem.sampling
    settings: dict[str, Setting] = {
        "procedure": procedure,
        "method": method,
        "outcome": problem.response.name,
        "task": nuisances.outcome.task,
        "rows": len(problem.table.values),
        "columns": len(problem.table.names),
        "clusters": None if sampling.clusters is None else sampling.n_units,
        "strata": None if sampling.strata is None else len(sampling.stratum_sizes),
        "dependence": "; ".join(problem.dependence) or None,
        "weighted": sampling.is_weighted,
        "unlabeled_rows": len(problem.unlabeled),
        "missing_cells": int((gaps := _active_gaps(problem)).sum()),
        "incomplete_rows": int(gaps.any(1).sum()),
        "rows_left_out": int((~problem.kept).sum()),
        "sampler": nuisances.sampler.name,
        **nuisances.outcome.settings,
        "effect_scale": effects and effects.scale,
    }
    score, said = None, []
    if fit is not None:
        score, pvalue = held_out_score(nuisances, fit)
        said = [*fit.notes, *_on_a_poor_model(score, pvalue, {k: v for e in evidence for k, v in e.settings.items()})]
        settings |= {"model": fit.learner.name, "loss": fit.loss.name, "splits": len(fit.splits), "draws": fit.draws}
        settings |= {} if fit.loss.is_additive else {"is_score": True}
    said = [note.replace(", or add rows", "") for note in said] if problem.warnings else said  # those come first
    for each in evidence:
        settings |= each.settings
        said += each.notes
    drawn = (k for each in evidence for k in each.drawn)
    said += [*notes, *nuisances.sampler.notes(problem, drawn, features.tested if at_stake is None else at_stake)]
    doubts, missingness = _doubts(nuisances, fit, evidence), problem.missingness
    seen, perhaps = ([], []) if fit is None else seen_rows(nuisances, fit)
    doubts += tuple(seen)
    said[:0] = [
        *perhaps,
        *problem.warnings,
        *(f"The error rate is not promised, because {doubt}. {_IN_DOUBT}" for doubt in doubts),
    ]
    said += overlap_notes(nuisances)
    if missingness:
        said.append(
            f"Whether these columns are missing itself predicts the outcome: {listing(dict(missingness), 8)}. That is "
            "a finding about the gaps, not the values. If the outcome causes the gaps of a column that matters, "
            "effects come out too small; run again without it to compare."
        )
    return Run(
        features.names,
        tuple(tuple(problem.table.names[j] for j in columns) for columns in features.columns),
        testable(nuisances) if settings["sampler"] is not None else features.tested,
        features.similarity,
        tuple(dict.fromkeys([*said, *nuisances.outcome.notes, *problem.notes])),
        nuisances.seeds.seed,
        settings,
        dict(versions()),
        score,
        " ".join([*[nuisances.outcome.null] * (method != "pfi"), assumptions, *_on_rows(problem)]),
        next((_traces(nuisances, each.redrawn) for each in evidence if each.redrawn is not None), None),
        doubts,
        missingness,
        tuple(ArmContrast(*each) for each in average_effects(nuisances)),
        effects,
        problem.adjusted,
    )


def _on_a_poor_model(score: float, pvalue: float, settings: Mapping[str, Setting]) -> list[str]:
    """Refitted estimates hold however little the built-in model predicts, and need no note."""
    if pvalue <= _CHANCE or settings.get("model_share", "effect" in settings):
        return []
    how = "worse than" if score < _POOR else "not clearly better than"
    who, outcome = ("given model", _DOES_WITHOUT) if "model_share" in settings else ("model", _RESTS_ON_IT)
    return [f"The {who} predicts {how} the mean on held-out rows (score {number(score)}), {outcome}"]


@cache
def versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("paribus", "numpy", "scipy", "scikit-learn")}
    return packages | {"python": python_version()}


def _doubts(nuisances: Nuisances, fit: CrossFit | None, evidence: Sequence[Evidence[Any]]) -> tuple[str, ...]:
    problem, doubts = nuisances.problem, [doubt for each in evidence for doubt in each.doubts]
    if fit is not None and problem.sampling.clusters is not None and cuts_units(fit.splits, problem.sampling.clusters):
        doubts.append("the splits given as cv put rows that are alike on both sides")
    if nuisances.sampler.is_external and problem.shared:
        doubts.append("the rows are alike, and the given sampler draws each as if it stood alone")
    return (*problem.doubts, *doubts, *confounding_doubts(nuisances))


def _active_gaps(problem: Problem) -> Bools:
    """(rows, the active columns that have any)"""
    gaps = np.isnan(problem.table.values)
    return gaps[:, gaps.any(0) & problem.active]


def _on_rows(problem: Problem) -> list[str]:
    units = "Rows" if problem.sampling.clusters is None else "Clusters"
    sentences = [f"{units} must be independent{', given what they were found to share' * bool(problem.shared)}."]
    if _active_gaps(problem).any():
        sentences.append(
            "Whether a cell is missing may depend on observed cells, on a detection limit or on the outcome; in a "
            "column that matters, not on the outcome and other columns at once."
        )
    return sentences


def importance_data(
    nuisances: Nuisances,
    run: Run,
    fit: CrossFit,
    sizes: Sizes,
    pvalue: Floats,
    sets: SetEvidence | None = None,
) -> ImportanceData:
    method = run.settings["method"]
    is_sobol = fit.loss.is_quadratic and method not in ("cpi", "pfi", "sage")
    whole = float(mean(_loss_of_mean(nuisances, fit.loss), nuisances.problem.sampling))
    freedom = min(degrees_of_freedom(fit.sampling), fit.loss.freedom)
    mean_loss, noise = abs(float(mean(fit.losses(), fit.sampling))), 0.0
    if fit.loss.is_quadratic and method != "sage":
        noise = min(mean_loss, _typical_variance(fit, nuisances)) / len(fit.rows)
    if not nuisances.outcome.has_identity_link:
        noise /= 2  # a likelihood ratio counts the nearly certain rows for more than a squared loss does
    if noise and run.settings["estimand"] == "population":
        sizes = sizes._replace(estimate=np.maximum(sizes.estimate, least_index(pvalue, noise, 0.95)))
    resolution = np.full(len(pvalue), mean_loss / degrees_of_freedom(fit.sampling))
    estimate, std_error, root_error, offset = sizes.at_resolution(resolution, run.tested)
    is_open = nuisances.problem.features.tested & ~run.tested  # nothing is claimed of what could not be tested
    candidates = sets and SetCandidates(
        tuple(sets.members),
        np.where([is_open[list(each)].any() for each in sets.members], 1, sets.doubt),
        sets.sizes.estimate,
        *sets.sizes.interval(freedom, 0.95),
        sets.plausibility,
    )
    return ImportanceData(
        run, estimate, std_error, pvalue, is_sobol, whole, freedom, root_error, offset, noise, candidates
    )


def _typical_variance(fit: CrossFit, nuisances: Nuisances) -> float:
    """That of the median row, in the output with the least noise, where a test needs the smallest effect."""
    target, outcome = fit.target[fit.rows].T, nuisances.outcome
    # A wild outcome spoils every prediction, so the outcome's own median competes with the model.
    centres = fit.pooled_predictions(), np.median(target, axis=1, keepdims=True)
    # Not that of a pseudo-outcome, though, which can lie a hair from most rows.
    squares = np.array([np.median((target - centre) ** 2, axis=1) for centre in centres[: 1 + outcome.is_independence]])
    if outcome.has_identity_link and len(squares) > 1:  # less what the regression explains on the scale that fits best
        squares[1] *= min(nuisances.regression.remainder.tested.var(), 1)
    return float(squares[squares > 0].min(initial=np.inf) / chdtri(1, 0.5)) * outcome.output_weight


def _loss_of_mean(nuisances: Nuisances, loss: Loss) -> Floats:
    """For each row, the loss of predicting the outcome's mean."""
    target = nuisances.outcome.matrix
    return loss.on(target, np.arange(len(target)))(
        np.tile(mean(target.T, nuisances.problem.sampling), (len(target), 1))
    )


def held_out_score(nuisances: Nuisances, fit: CrossFit) -> tuple[float, float]:
    """And the one-sided p-value for its being above 0."""
    sampling, quadratic = fit.sampling, nuisances.outcome.loss()
    trivial = _loss_of_mean(nuisances, quadratic)[fit.rows]
    gain = trivial - fit.losses(quadratic)
    score = float(mean(gain, sampling) / mean(trivial, sampling))
    return score, float(upper_tail(mean(gain, sampling), std_error(gain, sampling), sampling))


def _traces(nuisances: Nuisances, scores: Digest) -> Traces:
    """The strongest features and an even sample of the rest, on an even sample of rows."""
    fit, half = scores.fit, _TRACED_FEATURES // 2
    losses, change, rows = fit.losses(), scores.mean_change, scores.traced
    order = np.argsort(-change, kind="stable")
    kept = np.append(order[:half], evenly(order[half:], half))
    mean_loss = float(mean(losses, fit.sampling))
    return Traces(
        scores.features[kept],
        nuisances.problem.rows[fit.rows[rows]],
        losses[rows],
        losses[rows] + scores.change[kept],
        scores.prediction_difference[kept],
        mean_loss,
        mean_loss + change[kept],
    )
