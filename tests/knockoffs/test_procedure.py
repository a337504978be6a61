import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, Ridge

from paribus import GaussianKnockoffs, InputError, knockoffs
from paribus.datasets import simulate

WAYS = {
    "refit": {"n_draws": 4},
    "split": {"model": Lasso(0.01), "cv": 3},
    "gaussian": {"method": "lasso", "sampler": "gaussian", "n_draws": 2},
    "sequential": {"method": "lasso", "sampler": "sequential", "n_draws": 2},
    "shapley": {"method": "shapley", "n_draws": 2},
}
each_way = pytest.mark.parametrize("options", WAYS.values(), ids=WAYS)


class Independent:
    def draw_knockoffs(self, X, rng):
        return rng.normal(size=X.shape)


class Conditional:
    def draw_conditional(self, X, columns, n_draws, rng):
        return rng.normal(size=(n_draws, len(X), len(columns)))


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 16))
    return X, X[:, :6].sum(1) + rng.normal(size=300)


def has_note(result, text):
    return any(text in note for note in result.notes)


@each_way
def test_signals_are_found_whatever_the_workers(table, options):
    result = knockoffs(*table, rng=0, **options)
    selection = result.select(fdr=0.2)
    assert result.statistic.shape == (options.get("n_draws", 3), 16)
    assert set(range(6)) <= set(selection.selected)
    assert selection.frequency[:6].tolist() == [1] * 6
    assert selection.pvalue is None
    assert "false discovery rate at 0.2" in selection.guarantee
    assert min(result.diagnostics.values()) > 0.001
    assert np.array_equal(knockoffs(*table, rng=0, n_jobs=2, **options).statistic, result.statistic)


@pytest.mark.parametrize("way", ["refit", "gaussian", "sequential", "shapley"])
def test_rescaling_columns_changes_nothing(way):
    data = simulate("linear", n=200, p=12, rng=0)
    units = np.logspace(-5, 6, 12) * np.resize([1, -1, 1], 12)
    plain, scaled = (knockoffs(X, data.y, rng=0, **WAYS[way]) for X in (data.X, (data.X + 3) * units))
    np.testing.assert_allclose(scaled.statistic, plain.statistic, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("way", ["refit", "gaussian"])
def test_the_outcomes_units_change_nothing(table, way):
    plain, tiny = (knockoffs(table[0], table[1] * unit, rng=0, **WAYS[way]) for unit in (1, 1e-9))
    np.testing.assert_allclose(tiny.statistic, plain.statistic, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"method": "lasso", "n_draws": 10}, {"model": Ridge(), "cv": 5}])
def test_pure_noise_with_several_draws_selects_nothing(options):
    for seed in range(4):
        data = simulate("null", n=150, p=30, rng=seed)
        result = knockoffs(data.X, data.y, rng=seed, **options)
        assert result.select(fdr=0.1).selected == result.select(fdp=0.2).selected == []


def test_too_few_candidates_are_explained(table):
    selection = knockoffs(*table, n_draws=3, rng=0).select(fdr=0.1)
    assert selection.selected == []
    assert "fewer than 10" in selection.notes[0]
    assert "paribus.select" in selection.notes[0]
    assert not has_note(selection.select(fdr=0.2), "Nothing was selected")
    assert "fewer than 30" in selection.select(fdp=0.1).notes[0]


@each_way
def test_near_copies_and_duplicates_finish_with_a_note(table, options):
    X, y = table
    X[:, 6], X[:, 7] = X[:, 0] + 0.0014 * X[:, 6], X[:, 1]
    result = knockoffs(X, y, rng=0, **options)
    assert has_note(result, "near copies")
    assert has_note(result, "Duplicated")
    assert (result.statistic[:, 1:6] > 0).all()
    assert not result.statistic[:, 7].any()


@each_way
def test_a_sum_of_other_columns_and_a_constant_finish(table, options):
    X, y = table
    X[:, 15], X[:, 14] = X[:, 12] + X[:, 13], 1
    result = knockoffs(X, y, rng=0, **options)
    assert np.isfinite(result.statistic).all()
    assert set(range(6)) <= set(result.select(fdr=0.2).selected)


@each_way
def test_automatic_groups_are_one_partition(table, options):
    X, y = table
    X[:, 6:8] = X[:, :1] + 0.05 * X[:, 6:8]
    result = knockoffs(X, y, features="auto", rng=0, **options)
    assert sorted(j for columns in result.members.values() for j in columns) == [*range(16)]
    assert {"0 | 6 | 7", 1, 2, 3, 4, 5} <= set(result.select(fdr=0.2).selected)


@each_way
def test_listed_features_are_adjusted_for_the_rest(table, options):
    X, y = table
    X[:, 6] = X[:, 0] + 0.5 * X[:, 6]
    result = knockoffs(X, y, features=[1, 6], rng=0, **options)
    assert result.names == [1, 6]
    assert (result.statistic[:, 0] > 5 * result.statistic[:, 1].clip(0)).all()


@pytest.mark.parametrize("options", [*list(WAYS.values())[2:], WAYS["refit"], {"model": Ridge()}])
def test_weights_and_unlabeled_rows_are_used(table, options):
    X, y = table
    heavy = np.arange(300) % 2 == 0
    y = np.where(heavy, X[:, 0], X[:, 1]) + np.random.default_rng(2).normal(0, 0.7, 300)
    extra = np.random.default_rng(1).normal(size=(100, 16))
    weighted = {"sample_weight": np.where(heavy, 1, 0.02), "rng": 0, **options}
    result = knockoffs(X, y, unlabeled=extra, **weighted)
    assert (result.statistic[:, 0] > 5 * np.abs(result.statistic[:, 1])).all()
    assert not np.array_equal(result.statistic, knockoffs(X, y, **weighted).statistic)


@pytest.mark.parametrize("options", [{"n_draws": 2}, {"method": "lasso"}, {"method": "shapley", "model": Ridge()}])
def test_mixed_columns_with_gaps_and_named_groups(options):
    X = simulate("mixed", n=300, p=10, rng=0).X
    y = 2 * (X["label_3"] == "east") + np.random.default_rng(0).normal(0, 0.3, 300)
    groups = {"real": ["number_0", "label_3"], "null": ["number_5", "flag_7", "label_8"]}
    result = knockoffs(X, y, features=groups, rng=0, **options)
    assert (result.statistic[:, 0] > 3 * np.abs(result.statistic[:, 1])).all()


@pytest.mark.parametrize("method", ["cpi", "lasso", "shapley"])
@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_classes(table, method, cuts):
    X, y = table
    labels = np.array(["low", "mid", "high"])[np.digitize(y, cuts)]
    assert (knockoffs(X, labels, method=method, n_draws=1, rng=0).statistic[:, :6] > 0).all()


def test_clusters_are_held_out_whole_and_those_of_one_row_change_nothing(table):
    assert knockoffs(*table, clusters=np.arange(300) // 3, rng=0).settings["statistic"] == "held-out loss difference"
    alone, plain = (knockoffs(*table, clusters=clusters, n_draws=2, rng=0) for clusters in (np.arange(300), None))
    assert np.array_equal(alone.statistic, plain.statistic)


def test_a_fitted_model_serves_every_draw(table):
    X, y = table
    result = knockoffs(X[150:], y[150:], model=Ridge().fit(X[:150], y[:150]), cv="prefit", n_draws=3, rng=0)
    assert len(np.unique(result.statistic, axis=0)) == 3
    assert (result.statistic[:, :6] > 0).all()


def test_the_default_generator_follows_the_columns(table):
    X, y = table
    gaussian = knockoffs(X, y, method="lasso", rng=0)
    assert gaussian.settings["sampler"] == "gaussian (mvr)"
    assert has_note(gaussian, "shrunk")
    X[:, 7] = 0.5 * X[:, 7] + 2 * np.abs(X[:, 8]) - 2 * np.abs(X[:, 9])
    assert knockoffs(X, y, method="lasso", rng=0).settings["sampler"] == "sequential"


def test_own_samplers_are_used_and_wrong_ones_fail_their_check(table):
    assert knockoffs(*table, method="lasso", sampler=Independent(), rng=0).diagnostics["exchangeability"] > 0.01
    assert "Ridge" in knockoffs(table[0][:, :4], table[1], method="lasso", sampler=Ridge(), rng=0).settings["sampler"]
    data = simulate("linear", n=400, p=8, rng=0)
    assert has_note(knockoffs(data.X, data.y, method="lasso", sampler=Independent(), rng=0), "A classifier can tell")
    assert has_note(knockoffs(data.X, data.y, sampler=Conditional(), cv=0.5, rng=0), "in one direction")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ridge"}, "method must be one of"),
        ({"n_draws": 0}, "n_draws"),
        ({"n_averaged": 1}, "pass cv too"),
        ({"cv": "prefit"}, "needs a fitted model"),
        ({"sampler": "gaussian"}, "takes a conditional sampler"),
        ({"sampler": GaussianKnockoffs()}, "takes a conditional sampler"),
        ({"method": "lasso", "sampler": Conditional()}, "are not knockoffs"),
        ({"method": "lasso", "sampler": "normal"}, "sampler must be one of"),
        ({"method": "lasso", "sampler": GaussianKnockoffs}, "not a class"),
        ({"method": "lasso", "sampler": 3}, "draw_knockoffs"),
        ({"method": "lasso", "model": Ridge()}, "neither model nor cv"),
        ({"method": "lasso", "cv": 5}, "neither model nor cv"),
        ({"method": "lasso", "clusters": np.arange(300) // 3}, "row by row"),
        ({"method": "shapley", "clusters": np.arange(300) // 3}, "row by row"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(InputError, match=message):
        knockoffs(*table, **options)


def test_gaussian_knockoffs_refuse_labels_and_warn_of_flags(table):
    frame = pd.DataFrame(table[0]).add_prefix("x")
    assert has_note(knockoffs(frame.assign(flag=(frame.x0 > 0) * 1), table[1], **WAYS["gaussian"]), "assume normal")
    with pytest.raises(InputError, match="labels in 'site'"):
        knockoffs(frame.assign(site=np.resize(["a", "b", "c"], 300)), table[1], **WAYS["gaussian"])


@pytest.mark.parametrize(("rate", "message"), [({"fwer": 0.1}, "not fwer"), ({"correction": "by"}, "no p-values")])
def test_rules_for_pvalues_are_refused(table, rate, message):
    with pytest.raises(InputError, match=message):
        knockoffs(*table, method="lasso", rng=0).select().select(**rate)
