from types import SimpleNamespace

import numpy as np

import paribus


def test_a_splitter_may_give_lists():
    data = paribus.datasets.simulate("linear", n=80, p=6, rng=0)
    pairs = [(list(range(40)), list(range(40, 80)))]
    splitter = SimpleNamespace(split=lambda X, y, groups: pairs)
    split, given = (paribus.importance(data.X, data.y, cv=cv, rng=0) for cv in (splitter, pairs))
    np.testing.assert_array_equal(split.estimate, given.estimate)
