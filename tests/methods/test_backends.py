import joblib
import numpy as np

import paribus


class AllAtOnce(joblib.parallel.ThreadingBackend):
    supports_return_generator = False


def test_a_backend_that_cannot_stream_its_results():
    data = paribus.datasets.simulate("linear", n=80, p=6, rng=0)
    with joblib.parallel_config(AllAtOnce(), n_jobs=2):
        result = paribus.select(data.X, data.y, rng=0)
    np.testing.assert_array_equal(result.pvalue, paribus.select(data.X, data.y, rng=0).pvalue)
