"""The parts of `select` that are choices and not derivations, and how each is switched off."""

from typing import Any, NamedTuple

import numpy as np

from paribus._inference.inflation import variance_inflation
from paribus._regression.curves import STEP
from paribus._regression.dictionary import Term
from paribus._regression.smooths import _Trial


class Part(NamedTuple):
    does: str
    made_for: str
    """Patterns for the designs that prompted it, or that it is meant for, with spaces between."""
    target: str
    """What is replaced within paribus."""
    off: Any
    can_be_watched: bool = True
    """Whether a function that is `off` can be given the same arguments after the real one."""


def _none(*_: Any) -> None:
    return None


def _empty(*_: Any) -> list[Any]:
    return []


def _false(*_: Any) -> bool:
    return False


def _undiscounted(costs: Any, term: Term) -> float:
    if term.partner >= 0:
        return float(costs.product)
    return float(costs.step if term.curve >= STEP else costs.curve if term.curve else costs.linear)


def _untempered(*arguments: Any) -> tuple[float, np.ndarray, np.ndarray]:
    _, excess, concentration = variance_inflation(*arguments)
    return 1, 0 * excess, concentration


def _first_curve(trial: _Trial, *arguments: Any, both: Any = _Trial._slopes) -> np.ndarray:
    return np.asarray(both(trial, *arguments)[: trial._outputs])


_DESIGN, _SAMPLER, _SETS = "_methods.estimates.design", "_nuisance.samplers", "_methods.few_effects"
_ROWS = "_methods.dependence"

PARTS = {
    # The outcome's regression, and the estimate
    "whole-regression": Part(
        "takes every column as a line, where the table can carry that",
        "ordinary/*",
        "_methods.estimates.directions.carries_all",
        _false,
    ),
    "further-lines": Part(
        "does so in a wider table if that predicts better",
        "tails/many-effects",
        f"{_DESIGN}._all_lines_predict_better",
        _false,
    ),
    "discounts": Part(
        "makes a curve or product cheaper when its columns are in already",
        "select/curved",
        "_regression.costs.Costs.of",
        _undiscounted,
    ),
    "fragility": Part(
        "makes it dearer when it rests on a few noisy rows",
        "select/skewed",
        "_regression.search.fragility",
        lambda squares, *_: np.ones(len(squares)),
    ),
    "jumps": Part(
        "fits a step at a threshold",
        "further/cut-offs",
        "_regression.screen.best_step",
        lambda dictionary, slot, *_: Term(slot),
    ),
    "splines": Part("fits a strong curve whole", "copies/*", "_regression.smooths._Trial.bends", _false),
    "spline-support": Part(
        "drops splines that rest on a few outlying rows",
        "tails/multivariate-t-noise",
        "_regression.smooths._Trial._support",
        lambda *_: np.inf,
    ),
    "steady-lines": Part(
        "drops lines that rest on a few noisy rows",
        "tails/multivariate-t-noise",
        f"{_DESIGN}._steady",
        lambda nuisances, outcome, chosen: list(chosen),
    ),
    "factor-start": Part(
        "starts the search beside the columns' common factors",
        "select/factor",
        f"{_SAMPLER}.fitting.Sampler.factors",
        property(lambda sampler: sampler.completed.T[:0]),
    ),
    "rivals": Part(
        "adjusts a chosen variable for its neighbours",
        "select/weak sets/narrow",
        "_methods.estimates.fits.Fits._rivals",
        lambda fits, columns: np.empty((0, len(fits.residuals))),
    ),
    "whole-prediction": Part(
        "takes a nearly certain prediction of a column out whole",
        "further/derived",
        "_inference.adjusted._NEARLY_ALL",
        np.inf,
    ),
    "moderation": Part(
        "draws a noisy sandwich towards the model's variance",
        "further/rare-*",
        "_inference.sandwich._MOST_TRUST",
        1e-9,
    ),
    "uneven-noise": Part(
        "models the size of the noise", "tails/noisy-carriers", "_methods.noise.Noise.is_uneven", _false
    ),
    "normal-scores": Part(
        "also tests a skewed outcome's ranks",
        "further/log-normal",
        "_families.quantity.Quantity._normal_scores",
        None,
    ),
    # The built-in model, and the test that it learns
    "regimes": Part(
        "splits the model where a threshold switches its terms",
        "select/interaction",
        "_regression.regimes._Finder._split",
        _empty,
    ),
    "waves": Part(
        "looks for columns that act only together", "learned/*", "_nuisance.models.regression.find_products", _empty
    ),
    "trees": Part("boosts trees on the residuals", "learned/*", "_nuisance.models.builtin.boost", _none),
    "winsorising": Part(
        "pulls in a number's outlying residuals",
        "select/interaction",
        "_families.quantity.Quantity.tempered",
        lambda outcome, residuals: residuals,
    ),
    # Each column given the others
    "ridge": Part(
        "predicts a column from all the others at once",
        "planted/genes*",
        f"{_SAMPLER}.neighbours.Neighbourhoods._ridge",
        lambda *_: (np.array([], dtype=int), np.array([])),
    ),
    "surface": Part("fits a smooth surface to a column", "further/maxima", f"{_SAMPLER}.flexible._with_surface", _none),
    "grids": Part("refines that on grids, past 2,000 rows", "further/derived", f"{_SAMPLER}.laws.missed_mean", _none),
    "grid-modifiers": Part(
        "lays those along a column that changes a slope", "further/derived", f"{_SAMPLER}.grids._modifiers", _empty
    ),
    "whole-labels": Part(
        "predicts a column from all levels of a label",
        "further/regions",
        f"{_SAMPLER}.flexible._with_whole_labels",
        lambda dictionary, fit, columns: fit,
    ),
    # Followers and relatives
    "followers": Part(
        "compares each row with those most like it", "followers/*", "_methods.followers.Followers.check", _none
    ),
    "follower-removal": Part("leaves out a proven follower", "followers/*", "_recipes.without_followers", _none),
    "background": Part(
        "allows for relatives and ancestry",
        "background/*",
        f"{_SETS}.with_background",
        lambda nuisances, pool, *_: pool,
    ),
    # Sets
    "imitation": Part(
        "doubts a set that other columns can imitate",
        "further/totals",
        "_inference.imitation.Imitation.odds",
        lambda imitation, sets, held: (np.zeros(len(sets)), np.full(len(sets), -1)),
    ),
    "unweighed-leaders": Part(
        "widens a follower's set to the columns that it follows",
        "followers/faint",
        "_recipes.unweighed_leaders",
        lambda *_: {},
    ),
    "shadows": Part(
        "lets what the others predict of a column compete with it",
        "select/tangled",
        f"{_SETS}._KIND_SHARES",
        np.array([0.88, 0.1, 0.02, 1e-300]),
    ),
    "second-curve": Part(
        "also fits a spline without its near copies",
        "copies/stones/500",
        "_regression.smooths._Trial._slopes",
        _first_curve,
    ),
    "unseen-products": Part(
        "offers the sets products that the search left out",
        "planted/*/interacting",
        "_regression.rivals._PAIR_BUDGET",
        0,
    ),
    "row-worth": Part(
        "counts clustered or weighted rows for less",
        "sets/clustered",
        f"{_SETS}.variance_inflation",
        _untempered,
        False,
    ),
    "cluster-levels": Part(
        "asks more of a set among few clusters", "rows/*-clusters", "_inference.inflation._levels", lambda *_: 0.0
    ),
    # Gaps
    "stand-ins": Part(
        "tests a column only where it stands in for no missing one", "gaps/*", "_methods.gaps._shifts", _empty
    ),
    "far-stand-ins": Part(
        "extends that to columns whose neighbours are missing too",
        "limits/*",
        "_methods.gaps._unshielded",
        lambda nuisances, gaps, k: np.zeros(gaps.shape[1]),
    ),
    "detection-limits": Part(
        "fills gaps beyond a detection limit", "limits/*", f"{_SAMPLER}.gaps._limited_side", lambda *_: 0
    ),
    "hidden-gaps": Part(
        "draws values for gaps that follow the outcome", "gaps/by-referral", "_methods.missingness._idle", _empty
    ),
    "gap-terms": Part("lets gaps compete with a set", "gaps/* limits/*", f"{_SETS}.gap_terms", _empty),
    # Dependent rows
    "cautious-residuals": Part(
        "looks for alike rows without the terms that hide them",
        "rows/unnamed-visits rows/wide-*",
        "_nuisance.models.regression.OutcomeRegression.cautious_residuals",
        _none,
    ),
    "replicates": Part("finds rows that are nearly equal", "rows/replicates", f"{_ROWS}.candidates._replicates", _none),
    "panels": Part(
        "follows each unit's own series", "further/shuffled-stations", f"{_ROWS}.candidates._series_by_series", _none
    ),
    "cycles": Part("finds seasons", "rows/*season*", f"{_ROWS}.series.find_periods", _empty),
    "turns": Part("finds stations that take turns", "rows/*turns*", f"{_ROWS}.search.in_turns", _none),
    "short-series": Part(
        "suspects a short series on less evidence", "rows/*short-*", f"{_ROWS}.search.is_short_series", _false
    ),
    "drift": Part(
        "tells a series from a listing", "rows/slow-drift rows/*-walks", f"{_ROWS}.succession._drifts", _false
    ),
    "alike-products": Part(
        "adds clusters to the levels' effects",
        "rows/short-panel",
        f"{_ROWS}.residuals.Residuals.products_are_alike",
        _false,
    ),
}
