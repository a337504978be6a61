"""Tall tables, whose searches start on pilot rows and whose terms are held in single precision."""

import numpy as np
import pandas as pd
import pytest

import paribus
from paribus._data.sampling import Sampling
from paribus._methods.estimates.estimates import estimate_features
from paribus._methods.nuisances import Nuisances
from paribus._regression.dictionary import Dictionary, Term
from paribus._regression.least_squares import LeastSquares
from paribus._regression.logistic import Logistic
from paribus._regression.screen import best_step
from paribus._regression.search import Search
from paribus._regression.shapes import Shapes
from paribus._regression.term_values import TermValues
from studies.tall_cells import derived

ROWS = 50_000
RNG = np.random.default_rng(0)
DESIGN = (RNG.standard_normal((5, ROWS)) + RNG.standard_normal(ROWS) + 1).astype(np.float32)
WEIGHTS = RNG.uniform(0, 2, ROWS)


def dictionary_of(X):
    return Dictionary(X, np.zeros(X.shape[1], bool), np.ones(X.shape[1], bool), Sampling.of(np.ones(len(X))))


@pytest.mark.parametrize("unit", [1, 1e60, 1e-60])
def test_least_squares_in_runs_equals_the_plain_formula(unit):
    target, plain = unit * np.random.default_rng(1).normal(DESIGN[0]), np.vstack([np.ones(ROWS), DESIGN]).T
    solver = np.linalg.inv(plain.T * WEIGHTS @ plain) @ plain.T * WEIGHTS
    fit = LeastSquares(DESIGN, WEIGHTS)
    assert fit.residuals(target) / unit == pytest.approx((target - plain @ (solver @ target)) / unit, abs=1e-4)
    assert fit.leverage == pytest.approx(np.einsum("ij,ji->i", plain, solver), rel=1e-4)


def test_a_logistic_fit_in_single_precision_is_within_a_tenth_of_a_standard_error(monkeypatch):
    classes = np.eye(3)[np.digitize(np.random.default_rng(1).logistic(DESIGN[0] - DESIGN[1]), [0, 4])]
    quick = Logistic(DESIGN, classes, WEIGHTS)
    monkeypatch.setattr("paribus._regression.newton._SETTLED", 1e-9)
    monkeypatch.setattr("paribus._regression.logistic._SLIGHT_INFLUENCE", 0)
    plain = Logistic(DESIGN.astype(float), classes, WEIGHTS)
    assert quick.slopes == pytest.approx(plain.slopes, abs=0.2 / np.sqrt(ROWS))
    assert np.abs(quick.held_out_probabilities() - plain.held_out_probabilities()).max() < 2e-3


def test_packed_curves_screen_like_plain_ones():
    dictionary, probes = dictionary_of(DESIGN.T.astype(float)), np.cos(DESIGN[:2]) / np.float32(np.sqrt(ROWS))
    plain = Shapes((2, 3, 4), dictionary.ranks, dictionary.linear.astype(float), dictionary.can_curve)
    assert dictionary.shapes.products(probes) == pytest.approx(plain.products(probes), rel=1e-3, abs=0.02)
    rows = np.arange(0, ROWS, 100)
    assert np.abs(dictionary.shapes.on(rows).values(1) - plain.values(1)[:, rows]).max() < 0.01


def test_terms_that_are_worked_out_in_runs_equal_those_held_whole():
    dictionary, terms = dictionary_of(DESIGN.T.astype(float)), [Term(0), Term(1, 2), Term(2, 0, 3)]
    rising = np.linspace(0, 9, ROWS, dtype=np.float32)[None]  # so that the runs differ in their means
    values, whole = TermValues(dictionary, terms, rising), np.vstack([dictionary.evaluate(terms), rising])
    assert np.array_equal(values.take(np.array([1, 3])), whole[[1, 3]])
    centre, gram, cross = values.moments(target := np.cos(DESIGN[:2], dtype=float), WEIGHTS)
    assert centre == pytest.approx(np.average(whole, axis=1, weights=WEIGHTS))
    assert gram == pytest.approx(np.cov(whole, aweights=WEIGHTS, ddof=0) * WEIGHTS.sum())
    assert cross == pytest.approx(target * WEIGHTS @ whole.T)


def test_redrawing_in_several_passes_changes_nothing(monkeypatch):
    data = paribus.datasets.simulate("linear", n=200, p=10, rng=0)
    plain = paribus.importance(data.X, data.y, rng=0)
    monkeypatch.setattr("paribus._methods.cpi._PASS_CELLS", 1)
    parted = paribus.importance(data.X, data.y, rng=0)
    pd.testing.assert_frame_equal(parted.to_frame(), plain.to_frame(), atol=0, rtol=1e-9)
    for name, traced in vars(plain._run.traces).items():
        assert getattr(parted._run.traces, name) == pytest.approx(traced)


def test_all_rows_add_the_terms_that_the_pilot_rows_miss():
    rng = np.random.default_rng(4)
    X = rng.standard_normal((100_000, 6))
    y = rng.normal(X[:, 0] + 0.025 * X[:, 1] + 0.02 * X[:, 2] * X[:, 3])
    search = Search(dictionary_of(X), np.ones(len(X)))
    found = search.run(y[None])
    assert {Term(0), Term(1), Term(2, 0, 3)} <= set(found)
    assert Term(2, 0, 3) not in search.sketch(y[None])


def test_select_agrees_with_a_run_that_takes_no_shortcut(monkeypatch):
    rng = np.random.default_rng(3)
    hidden = rng.standard_normal((24_000, 6)) + 0.7 * rng.standard_normal((24_000, 1))
    X = pd.DataFrame(hidden, columns=list("abcdef")).assign(
        b=np.exp(hidden[:, 1]), c=np.digitize(hidden[:, 2], [-1, 1]).astype(str), f=hidden[:, 5] > 3.3
    )
    y = rng.logistic(hidden[:, 0] + 0.1 * hidden[:, 1] + 1.5 * X.f) > 0
    X.loc[::9, "a"] = np.nan
    quick = paribus.select(X, y, fdr=0.01, rng=0)
    for module in ("budget", "dictionary"):
        monkeypatch.setattr(f"paribus._regression.{module}.TALL", len(X))
    plain = paribus.select(X, y, fdr=0.01, rng=0)
    assert quick.settings["draws"] < plain.settings["draws"]
    assert quick.selected == plain.selected == ["a", "b", "f"]
    ours, theirs = quick.to_frame().sort_index(), plain.to_frame().sort_index()
    for name, low, high in ("estimate", "low", "high"), ("effect", "effect_low", "effect_high"):
        assert not ((ours[name] - theirs[name]).abs() > (theirs[high] - theirs[low]) / 4).any()


def test_the_best_jump_in_a_rounded_column_is_that_of_refits_at_each_value():
    dictionary, fit = dictionary_of(DESIGN[:1].T.round(1).astype(float)), LeastSquares(DESIGN[:2], WEIGHTS)
    residuals, ranks = fit.residuals(np.cos(DESIGN[2:4]) + (DESIGN[0] > 2)), dictionary.ranks[0]
    jumps = [ranks > cut for cut in np.unique(ranks)[:-1]]
    left = (LeastSquares(np.vstack([DESIGN[:2], jump]), WEIGHTS).residuals(residuals) for jump in jumps)
    best = jumps[np.argmin([(each**2).sum(0) @ WEIGHTS for each in left])]
    assert np.array_equal(dictionary.evaluate([best_step(dictionary, 0, residuals, fit)])[0], best)


@pytest.mark.parametrize(("seed", "column"), [(0, 16), (3, 13)])
def test_a_null_record_of_the_outcome_s_own_function_has_no_slope(seed, column):
    """Rounding in a label's levels, or a slope of its own for one curve, would give these z-scores of 7 to 10."""
    data = derived(np.random.default_rng(seed))
    nuisances = Nuisances.of(data.X, data.y, is_canonical=True)
    assert estimate_features(nuisances, np.array([column])).readings[0].pvalues["line"] > 0.01
