import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

import paribus

rng = np.random.default_rng(0)
X = pd.DataFrame({"dose": rng.normal(size=90), "site": rng.choice([*"abc"], 90)})
y = X["dose"] + 3 * (X["site"] == "a") + 0.3 * rng.normal(size=90)


@pytest.mark.parametrize("encoder", [OneHotEncoder(), OneHotEncoder(drop="first"), OrdinalEncoder()])
def test_loco_works_with_encoders_that_refuse_unknown_labels(encoder):
    model = make_pipeline(make_column_transformer((encoder, ["site"]), remainder="passthrough"), Ridge())
    result = paribus.importance(X, y, model=model, method="loco", cv=2, rng=0)
    assert (result.estimate > 0.5).all()
    assert not any("fast path" in note for note in result.notes)
