import numpy as np
import pandas as pd

import paribus

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(60, 3)), columns=[400.5, 410.5, 420.5])
y = X[400.5] + 0.3 * rng.normal(size=60)


def test_features_may_be_the_frame_s_own_labels():
    assert paribus.select(X, y, features=X.columns[:2], rng=0).names == ["400.5", "410.5"]


def test_unlabeled_rows_in_an_array_go_by_position():
    more = pd.DataFrame(rng.normal(size=(30, 3)), columns=X.columns)
    frame, array = (paribus.select(X, y, unlabeled=rows, rng=0) for rows in (more, more.to_numpy()))
    np.testing.assert_array_equal(frame.pvalue, array.pvalue)
