import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import paribus
from paribus.datasets import simulate
from studies.importance_cells import LINEAR_SOBOL

data = simulate("linear", n=400, p=6, rng=0)
X, y = data.X, data.y
train, test = np.arange(250), np.arange(250, 400)
model = KNeighborsRegressor().fit(X[train], y[train])


class Recorder:
    """A sampler that remembers its last draws of each number."""

    def __init__(self):
        self.draws = {}

    def draw_conditional(self, X, columns, n_draws, rng):
        self.draws[columns[0], n_draws] = rng.normal(1, 1, (n_draws, len(X), 1))
        return self.draws[columns[0], n_draws]


def predictions(j, draws):
    return np.array([model.predict(np.where(np.arange(6) == j, draw, X[test])) for draw in draws])


@pytest.mark.parametrize("method", ["cpi", "half-cpi", "robust-cpi"])
def test_each_conditional_method_is_its_formula(method):
    sampler = Recorder()
    result = paribus.importance(X[test], y[test], model=model, cv="prefit", method=method, sampler=sampler, n_draws=4)
    original = (y[test] - model.predict(X[test])) ** 2
    for j in range(6):
        redrawn = predictions(j, sampler.draws[j, 4])
        cpi = np.mean((y[test] - redrawn) ** 2 - original)
        robust = 4 / 5 * np.mean((y[test] - redrawn.mean(0)) ** 2 - original)
        assert result.estimate[j] == pytest.approx({"cpi": cpi, "half-cpi": cpi / 2, "robust-cpi": robust}[method])
    assert result.is_sobol == (method != "cpi")
    np.testing.assert_allclose(result.share, result.estimate / y[test].var() if method == "robust-cpi" else np.nan)


def test_pfi_is_its_formula_over_all_pairs_of_rows():
    linear = LinearRegression().fit(X[train], y[train])
    result = paribus.importance(X[test], y[test], model=linear, cv="prefit", method="pfi", n_draws=4000, rng=0)
    errors = y[test] - linear.predict(X[test])
    moves = (X[test][:, None] - X[test]) * linear.coef_
    np.testing.assert_allclose(
        result.estimate[:5], ((errors[:, None] - moves) ** 2).mean((0, 1))[:5] - np.mean(errors**2), 0.01
    )
    assert "relies on" in result.select().guarantee
    assert "Nothing is guaranteed" in result.select().guarantee
    assert not result.is_sobol


def test_loco_is_its_formula_and_finds_columns_by_name():
    def loss(columns):
        fits = [(LinearRegression().fit(X[a][:, columns], y[a]), b) for a, b in KFold().split(X)]
        return np.mean([(y[b] - fit.predict(X[b][:, columns])) ** 2 for fit, b in fits])

    frame = pd.DataFrame(X, columns=[*"abcdef"])
    by_name = make_pipeline(make_column_transformer(("passthrough", [*"abcdef"])), LinearRegression())
    result = paribus.importance(frame, y, model=by_name, method="loco", estimand="model", cv=KFold())
    np.testing.assert_allclose(result.estimate, [loss(np.arange(6) != j) - loss(slice(None)) for j in range(6)])


def test_calibration_size_one_is_half_cpi():
    robust, half = (paribus.importance(X, y, method=method, n_draws=1, rng=3) for method in ("robust-cpi", "half-cpi"))
    pd.testing.assert_frame_equal(robust.to_frame(), half.to_frame())


@pytest.mark.parametrize("method", ["robust-cpi", "loco"])
def test_a_column_that_is_never_read_scores_nothing(method):
    result = paribus.importance(X, y, model=Lasso(0.4), method=method, estimand="model", rng=0)
    assert (result.estimate[5], result.pvalue[5]) == (0, 1)
    assert result.std_error[5] > 0


@pytest.mark.parametrize("cv", [3, 0.5, ShuffleSplit(3, test_size=0.3), RepeatedKFold(n_repeats=2), [(train, test)]])
def test_every_way_of_splitting_covers_the_truth_and_repeats(cv):
    result, again = (paribus.importance(X, y, model=LinearRegression(), cv=cv, rng=0) for _ in range(2))
    low, high = result.confidence_interval(0.999)
    assert ((low[:5] < LINEAR_SOBOL) & (high[:5] > LINEAR_SOBOL)).all()
    np.testing.assert_array_equal(result.estimate, again.estimate)


def test_testing_rows_again_does_not_add_evidence():
    options = {"model": LinearRegression(), "n_draws": 200, "rng": 0}
    once, often = (paribus.importance(X, y, cv=[(train, test)] * k, **options) for k in (1, 6))
    np.testing.assert_allclose(often.std_error[:5], once.std_error[:5], rtol=0.1)


def test_a_group_splitter_gets_the_clusters():
    result = paribus.importance(X, y, cv=GroupKFold(4), clusters=np.arange(400) // 4, rng=0)
    assert result.select(fwer=0.05).selected == [0, 1, 2, 3, 4]


def test_a_fitted_model_is_refitted_with_a_note():
    fitted = LinearRegression().fit(X, -y)
    result = paribus.importance(X, y, model=fitted, rng=0)
    assert result.score > 0.8
    assert fitted.coef_[0] < 0
    assert "already fitted" in result.notes[0]


@pytest.mark.parametrize(
    ("name", "function", "is_sobol"),
    [
        ("squared", lambda truth, predicted: (truth - predicted) ** 2, True),
        ("absolute", lambda truth, predicted: abs(truth - predicted), False),
        ("brier", lambda truth, chance: ((truth == "yes") - chance) ** 2, True),
        ("log_loss", lambda truth, chance: -np.log(np.where(truth == "yes", chance, 1 - chance)), False),
    ],
)
def test_named_losses_equal_their_functions(name, function, is_sobol):
    numeric = name in ("squared", "absolute")
    target, learner = (y, LinearRegression()) if numeric else (np.where(y > 0, "yes", "no"), LogisticRegression())
    named, given = (
        paribus.importance(X, target, model=learner, loss=loss, estimand="model", rng=0) for loss in (name, function)
    )
    np.testing.assert_allclose(named.estimate, given.estimate)
    assert (named.is_sobol, given.is_sobol) == (is_sobol, False)


def test_a_classifier_without_probabilities_is_not_on_the_sobol_scale():
    result = paribus.importance(X, y > 0, model=LinearSVC(), estimand="model", rng=0)
    assert (result.settings["loss"], result.is_sobol, result.estimate.argmax()) == ("misclassification", False, 4)


def test_stricter_rules_select_less():
    many = simulate("many", n=600, rng=0)
    result = paribus.importance(many.X, many.y, model=Lasso(0.03), n_draws=10, rng=0)
    fwer, fdp, fdr = (set(result.select(**rule).selected) for rule in ({"fwer": 0.1}, {"fdp": 0.1}, {"fdr": 0.1}))
    assert set() < fwer <= fdp < fdr
    with pytest.raises(paribus.InputError, match="one error rate"):
        result.select(fdr=0.1, fwer=0.05)


def test_batches_change_nothing_and_bound_the_memory(monkeypatch):
    def run(draws):
        tracemalloc.start()
        result = paribus.importance(X, y, model=LinearRegression(), cv=0.5, n_draws=draws, rng=0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return result, peak

    whole, _ = run(500)
    monkeypatch.setattr("paribus._regression.budget._CACHE_CELLS", 10_000)
    (batched, few), (_, many) = run(500), run(10_000)
    pd.testing.assert_frame_equal(batched.to_frame(), whole.to_frame())
    assert many < 1.2 * few
