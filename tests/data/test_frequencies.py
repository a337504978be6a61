"""Tables of counts."""

import numpy as np
import pandas as pd
import pytest

import paribus
from paribus._data.problem import prepare

# Bickel, Hammel and O'Connell (1975), as in R's UCBAdmissions.
ADMITTED = [512, 89, 353, 17, 120, 202, 138, 131, 53, 94, 22, 24]
REJECTED = [313, 19, 207, 8, 205, 391, 279, 244, 138, 299, 351, 317]
COUNTS = np.array(ADMITTED + REJECTED)
X = pd.MultiIndex.from_product([[1, 0], list("ABCDEF"), ["male", "female"]], names=["y", "dept", "sex"]).to_frame(False)
y = X.pop("y")


def test_berkeley_is_its_repeated_rows():
    result, rows = paribus.select(X.assign(row=range(24)), y, frequency=COUNTS, rng=0), X.index.repeat(COUNTS)
    repeated = paribus.select(X.loc[rows], y.loc[rows], dependence="ignore", rng=0)
    np.testing.assert_allclose(result.pvalue[:2], repeated.pvalue)
    assert (result.selected, result.settings["rows"]) == (["dept"], 4526)
    assert result.to_frame().effect.iloc[1] == pytest.approx(0.905, abs=0.01)  # the logistic regression's


def test_a_count_of_zero_is_no_row():
    problem = prepare(X[:12:2].assign(sex=list("fmfmfm")), [0, 1] * 3, frequency=[0, 5, 10, 15, 20, 1])
    assert np.bincount(problem.rows).tolist() == [0, 5, 10, 15, 20, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": COUNTS}, "pass them as frequency"),
        ({"frequency": COUNTS / 2}, "row 2 is 44.5, not a whole number"),
        ({"frequency": -COUNTS}, "frequency of row 1 is negative"),
        ({"frequency": COUNTS * 10**9}, "past the limit of 2,000,000"),
        ({"frequency": COUNTS, "cv": [(range(12), range(12, 24))]}, "cv cannot list rows"),
        ({"frequency": COUNTS, "matched": np.arange(24) % 12}, "rows or whole sets"),
    ],
)
def test_what_is_refused(options, message):
    with pytest.raises(paribus.InputError, match=message):
        paribus.select(X, y, **options)


def test_margins_are_not_counted_twice():
    with pytest.raises(paribus.InputError, match="'Total' in 'sex'"):
        prepare(pd.DataFrame({"sex": ["f", "m", "Total"] * 2}), [0, 0, 0, 1, 1, 1], frequency=[9, 8, 17, 5, 6, 11])


def test_counts_left_among_the_variables_are_named():
    assert "If 'Freq' says how often" in prepare(X.assign(Freq=COUNTS), y).warnings[0]


def test_a_surveys_whole_weights_stay_sampling_weights():
    rows, weights = X.index.repeat(5), np.random.default_rng(0).integers(100, 900, 120)
    problem = prepare(X.loc[rows], y.loc[rows], sample_weight=weights, dependence="ignore")
    np.testing.assert_allclose(problem.sampling.weights, weights / weights.mean())
    assert any("taken as sampling weights" in note and "--frequency" in note for note in problem.notes)
    assert len(prepare(X, y, sample_weight=COUNTS / COUNTS.sum()).rows) == 24
