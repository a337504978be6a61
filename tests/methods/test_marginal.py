"""Each variable's p-value on its own, and its probability within its set."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, ndtri
from scipy.stats import chi2

import paribus
from paribus._output.exports import as_csv

ROWS = 300
_rng = np.random.default_rng(0)
X = pd.DataFrame(_rng.standard_normal((ROWS, 3)), columns=["cause", "follower", "gappy"])
X["follower"] += X.cause
X["gappy"] = (X.gappy + 0.3 * X.cause).mask(_rng.random(ROWS) < 0.3)
X["site"] = _rng.choice(["north", "south", "east"], ROWS)
INDEX = (0.4 * X.cause + 0.3 * (X.site == "east")).to_numpy()
NOISE, CHANCES, WARDS = _rng.standard_normal(ROWS), _rng.random(ROWS), np.arange(ROWS) // 6
NUMBER, EVENT, TIME = INDEX + NOISE, 1.0 * (expit(INDEX) > CHANCES), -np.log(CHANCES) / np.exp(INDEX)
BY_WARD = NUMBER + _rng.standard_normal(ROWS)[WARDS]


def line(rows, terms):
    return sm.OLS(NUMBER[rows], sm.add_constant(terms)).fit().f_pvalue


def clustered(rows, terms):
    model = sm.WLS(BY_WARD[rows], sm.add_constant(terms), 1 + CHANCES[rows])
    return model.fit(cov_type="cluster", cov_kwds={"groups": WARDS[rows]}, use_t=True).f_pvalue


def logistic(rows, terms):
    return sm.Logit(EVENT[rows], sm.add_constant(terms)).fit(disp=0).llr_pvalue


def cox(rows, terms):
    model, count = sm.PHReg(TIME[rows], terms, NOISE[rows] < 1), terms.shape[1]
    return chi2.sf(2 * (model.loglike(model.fit().params) - model.loglike(np.zeros(count))), count)


@pytest.mark.parametrize(
    ("textbook", "y", "options"),
    [
        (line, NUMBER, {}),
        (clustered, BY_WARD, {"clusters": WARDS, "sample_weight": 1 + CHANCES}),
        (logistic, EVENT, {}),
        (cox, TIME, {"event": NOISE < 1}),
    ],
)
def test_the_marginal_pvalue_is_that_of_the_regression_on_one_variable(textbook, y, options):
    expected = [
        float(textbook(X[name].notna().to_numpy(), pd.get_dummies(X[[name]].dropna(), drop_first=True).to_numpy(float)))
        for name in X
    ]
    found = paribus.select(X, y, rng=0, **options).to_frame().marginal_pvalue.to_numpy()
    # Our variance has fewer degrees of freedom, above all with clusters, which shows far in the tail.
    tolerance = 0.2 if "clusters" in options else 0.1
    np.testing.assert_allclose(ndtri(found / 2), ndtri(np.array(expected) / 2), rtol=tolerance, atol=0.15)


def test_marginal_pvalues_keep_their_level_where_clusters_share_columns_and_outcome():
    rng, wards = np.random.default_rng(1), np.arange(160) // 8
    table = rng.standard_normal((160, 401)) + rng.standard_normal((20, 401))[wards]
    found = paribus.select(table[:, 1:], table[:, 0], clusters=wards, rng=0).to_frame().marginal_pvalue
    assert 0.01 < (found < 0.05).mean() < 0.08


def test_near_copies_are_strong_alone_and_share_their_set(tmp_path):
    table = X.assign(again=X.cause + 0.02 * np.random.default_rng(2).standard_normal(ROWS))
    result = paribus.select(table, 2 * X.cause + NOISE, rng=0)
    frame = result.to_frame().set_index("name")
    copies = frame.loc[list(result.sets[0])]
    assert sorted(copies.index) == ["again", "cause"]
    assert copies.marginal_pvalue.max() < 1e-30 < 0.01 < copies.pvalue.min()
    assert copies.set.tolist() == [1, 1]
    assert copies.probability_in_set.tolist() == pytest.approx(result.sets_frame().plausibility[0], abs=0.05)
    assert frame.probability_in_set.isna().sum() == 3
    assert f"(p-value {frame.marginal_pvalue['follower']:.2e})" in result.explain("follower")

    result.save(tmp_path / "run.json")
    pd.testing.assert_frame_equal(paribus.load(tmp_path / "run.json").to_frame(), result.to_frame())
    row = next(csv.DictReader(io.StringIO(as_csv(result))))
    assert (row["set"], float(row["marginal_pvalue"])) == ("1", frame.marginal_pvalue["cause"])


def test_a_few_far_values_do_not_hide_a_clear_association():
    rng = np.random.default_rng(3)
    nodes = rng.lognormal(0, 1, 400)
    times, table = rng.exponential(size=400) / (1 + nodes) ** 0.7, np.c_[nodes, rng.normal(size=400)]
    assert paribus.select(table, times, event=np.ones(400, bool), rng=0).to_frame().marginal_pvalue[0] < 0.05
