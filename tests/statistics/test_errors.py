"""Standard errors and p-values of `importance`, against slow versions of their formulas."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

import paribus

ROWS, DRAWS = 120, 6
rng = np.random.default_rng(0)
X = rng.normal(size=(ROWS, 3))
y = X[:, 0] + 0.3 * X[:, 1] + rng.normal(size=ROWS)
STRUCTURES = {
    "rows": (np.ones(ROWS), np.arange(ROWS)),
    "weights": (rng.uniform(0.5, 2, ROWS), np.arange(ROWS)),
    "clusters": (np.ones(ROWS), np.repeat(np.arange(40), [2, 4] * 20)),
}


class Known:
    """Draws that depend on the row alone, so that a test can make them again."""

    def draw_conditional(self, X, columns, n_draws, rng):
        return np.sin(1e3 * np.arange(1, n_draws + 1)[:, None] * X.sum(1))[:, :, None] * 1.4


def plain_error(scores, weights, units):
    centre, total = np.average(scores, weights=weights), 0
    for unit in np.unique(units):
        own = units == unit
        total += (weights[own] @ (scores[own] - centre)) ** 2 / (1 - weights[own].sum() / weights.sum())
    return np.sqrt(total) / weights.sum()


def plain_scores(model, rows, j):
    """For each row: the mean change in loss, that of the mean prediction, the tempered one, and its null variance."""
    original = (y[rows] - model.predict(X[rows])) ** 2
    draws = Known().draw_conditional(X[rows], [j], DRAWS, None)
    predicted = np.array([model.predict(np.where(np.arange(3) == j, draw, X[rows])) for draw in draws])
    losses = (y[rows] - predicted) ** 2
    tempered = np.sqrt(np.vstack([original, losses]) + 4 * np.median(original))
    of_mean = (y[rows] - predicted.mean(0)) ** 2 - original
    return (
        losses.mean(0) - original,
        of_mean,
        tempered[1:].mean(0) - tempered[0],
        tempered.var(0, ddof=1) * (1 + 1 / DRAWS),
    )


def plain_z(tempered, null_variance, weights, units):
    by_draws = np.sqrt(null_variance @ weights**2) / weights.sum()
    return np.average(tempered, weights=weights) / max(plain_error(tempered, weights, units), by_draws)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("method", ["robust-cpi", "half-cpi", "cpi"])
def test_one_split(method, structure, monkeypatch):
    monkeypatch.setattr("paribus._recipes.knows_most", lambda _: False)  # this model has all but seen these rows
    weights, units = STRUCTURES[structure]
    model = KNeighborsRegressor().fit(X[::-1] + 0.1, X[::-1, 0])
    options = {"clusters": units, "sample_weight": weights, "sampler": Known(), "n_draws": DRAWS}
    result = paribus.importance(X, y, model=model, cv="prefit", method=method, **options)
    sizes = np.bincount(units, weights)
    for j in range(3):
        change, efficient, *tested = plain_scores(model, slice(None), j)
        if method == "robust-cpi":
            gap = np.average(change / 2 - efficient * DRAWS / (DRAWS + 1), weights=weights)
            error = np.hypot(plain_error(efficient, weights, units), gap)
        else:
            error = plain_error(change + efficient, weights, units) / (2 if method == "half-cpi" else 1)
        assert result.std_error[j] == pytest.approx(error)
        freedom = sizes.sum() ** 2 / (sizes @ sizes) - 1
        assert result.pvalue[j] == pytest.approx(stats.t.sf(plain_z(*tested, weights, units), freedom))


@pytest.mark.parametrize("model", [LinearRegression(), KNeighborsRegressor()], ids=["one slope", "any model"])
def test_pooled_folds(model):
    result = paribus.importance(X, y, model=model, estimand="model", cv=KFold(3), sampler=Known(), n_draws=DRAWS)
    for j in range(3):
        scores = np.hstack([plain_scores(model.fit(X[a], y[a]), b, j) for a, b in KFold(3).split(X)])
        z, tail = plain_z(*scores[2:], *STRUCTURES["rows"]), stats.t(ROWS - 1).sf
        expected = min(2 * tail(z), 1) if isinstance(model, LinearRegression) else tail(z / np.sqrt(2))
        assert result.pvalue[j] == pytest.approx(expected)


def test_loco():
    def losses(columns):
        fits = [(LinearRegression().fit(X[a][:, columns], y[a]), b) for a, b in KFold(4).split(X)]
        return np.array([(y[b] - fit.predict(X[b][:, columns])) ** 2 for fit, b in fits])

    result = paribus.importance(X, y, model=LinearRegression(), method="loco", estimand="model", cv=KFold(4))
    full = losses(slice(None))
    for j in range(3):
        change = losses(np.arange(3) != j) - full
        error = np.hypot(max(stats.sem(change.ravel()), stats.sem(change.mean(1))), stats.sem(full.ravel()) / 2)
        assert result.std_error[j] == pytest.approx(error)
        assert result.pvalue[j] == pytest.approx(stats.t.sf(change.mean() / error, ROWS - 1))


def test_cpi_knockoffs_as_published():
    train, test = np.arange(80), np.arange(80, ROWS)
    result = paribus.knockoffs(X, y, model=LinearRegression(), sampler=Known(), cv=[(train, test)], n_averaged=1)
    model, (draw,) = LinearRegression().fit(X[train], y[train]), Known().draw_conditional(X[test], [], 1, None)
    losses = [np.mean((y[test] - model.predict(np.where(np.arange(3) == j, draw, X[test]))) ** 2) for j in range(4)]
    np.testing.assert_allclose(result.statistic, [np.subtract(losses[:3], losses[3])])
    assert "our own" not in result.select().guarantee
    assert "our own construction" in paribus.knockoffs(X, y, n_draws=2).select().guarantee
    assert "Our variant of KOPI" in paribus.knockoffs(X, y, n_draws=2).select(fdp=0.1).guarantee
