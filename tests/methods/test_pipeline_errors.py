import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import paribus

rng = np.random.default_rng(0)
X = pd.DataFrame({"dose": rng.normal(size=90), "site": rng.choice([*"abc"], 90)})
y = X["dose"] + 3 * (X["site"] == "a") + 0.3 * rng.normal(size=90)


@pytest.mark.parametrize(("columns", "cause"), [(["Dose"], "column"), ([1], "could not convert")])
def test_a_pipeline_that_picks_columns_is_never_given_others(columns, cause):
    model = make_pipeline(make_column_transformer(("passthrough", columns)), Ridge())
    with pytest.raises(paribus.InputError, match=cause) as caught:
        paribus.select(X, y, model=model, rng=0)
    assert "only supported for dataframes" not in str(caught.value)
