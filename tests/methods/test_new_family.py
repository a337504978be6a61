"""The family that CONTRIBUTING.md adds works in every function, with no change elsewhere."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import Ridge
from test_manual import ROOT, examples

import paribus
from paribus import _families


@pytest.fixture
def table(monkeypatch, tmp_path):
    (example,) = examples(ROOT / "CONTRIBUTING.md", "py")
    (tmp_path / "task_shares.py").write_text(example, encoding="utf-8")
    monkeypatch.setattr(_families, "__path__", [*_families.__path__, str(tmp_path)])
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 14))
    return X, rng.binomial(3, expit(X[:, :5] @ [1, -1, 1, -1, 1])) / 3


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (paribus.select, {}),
        (paribus.select, {"model": Ridge()}),
        (paribus.importance, {}),
        (paribus.knockoffs, {"n_draws": 1}),
        (paribus.knockoffs, {"method": "lasso"}),
    ],
)
def test_shares(table, function, options, tmp_path):
    function(*table, task="shares", rng=0, **options).save(tmp_path / "run.json")
    selection = paribus.load(tmp_path / "run.json").select(fdr=0.2)
    assert selection.selected[:5] == [0, 1, 2, 3, 4]
    assert len(selection.selected) < 10
    assert selection.settings["task"] == "shares"


def test_the_family_checks_its_outcome(table):
    with pytest.raises(paribus.InputError, match="between 0 and 1"):
        paribus.select(table[0], table[1] - 1, task="shares")
