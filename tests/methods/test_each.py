"""Many outcomes against one table."""

import json
import pickle
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import false_discovery_control

import paribus
from paribus._data.outcome_table import outcome_columns
from paribus._inference.rule import Rule
from paribus._results.sets import SetCandidates
from studies.cells import summarise
from studies.many_cells import CELLS

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.standard_normal((80, 4)), columns=[*"abcd"])
Y = pd.DataFrame({"size": RNG.normal(X["a"]), "flat": 1.0, "kind": np.where(RNG.normal(2 * X["b"]) > 0, "u", "v")})
Y = Y.assign(gone=np.nan, noise=np.append(-9, RNG.standard_normal(79)))


@pytest.fixture(scope="module")
def results():
    return paribus.select_each(X, Y, fdr=0.05, missing={"noise": -9}, rng=np.random.default_rng(1))


def with_evidence(selection, **changes):
    return replace(selection._evidence, **changes).select(fdr=0.1)


def test_each_outcome_has_what_the_single_call_gives(results):
    for name, missing in ("kind", None), ("noise", {"noise": -9}):
        alone = paribus.select(X, Y[name], fdr=0.05, missing=missing, rng=np.random.default_rng(1))
        pd.testing.assert_frame_equal(results[name].to_frame(), alone.to_frame())
        assert (results[name].notes, results[name].seed) == (alone.notes, alone.seed)
    assert results.selected == {"size": ["a"], "kind": ["b"], "noise": []}


def test_an_outcome_that_cannot_be_analysed_is_reported(results):
    assert (list(results), list(results.failed), "flat" in results) == (
        ["size", "kind", "noise"],
        ["flat", "gone"],
        False,
    )
    assert "'flat', 'gone' could not be analysed" in " ".join(repr(results).split())
    with pytest.raises(KeyError, match="one class or value"):
        results["flat"]


def test_the_result_is_immutable_and_survives_pickling_and_saving(results, tmp_path):
    with pytest.raises(TypeError):
        results["size"] = None
    with pytest.raises(FrozenInstanceError):
        results.guarantee = ""
    results.save(path := tmp_path / "run.json")
    for copy in paribus.load(path), pickle.loads(pickle.dumps(results)):
        pd.testing.assert_frame_equal(copy.to_frame(), results.to_frame())
        assert (copy.sets, copy.failed, copy.notes) == (results.sets, results.failed, results.notes)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"outcomes": []}))
    with pytest.raises(paribus.InputError, match="damaged"):
        paribus.load(path)


@pytest.mark.parametrize("correction", ["bh", "by"])
def test_the_p_values_of_all_outcomes_are_adjusted_together(results, correction):
    frame = results.select(fdr=0.5, correction=correction).to_frame()
    expected = false_discovery_control(frame["pvalue"], method=correction)
    np.testing.assert_allclose(frame["qvalue"], expected)
    assert frame["selected"].tolist() == (expected <= 0.5).tolist()


def test_strong_outcomes_do_not_carry_a_p_value_from_a_rough_fit(results):
    base = results["size"]
    strong = with_evidence(base, pvalue=np.zeros(4))
    weak = with_evidence(base, pvalue=np.array([0.03, 1, 1, 1]))
    rough = with_evidence(weak, _run=replace(base._run, settings=base.settings | {"rough_from": 0.02}))
    pooled = paribus.Selections._of({"strong": strong, "weak": weak, "rough": rough}, Rule.of())
    assert (weak.selected, pooled.selected["weak"], pooled.selected["rough"]) == ([], ["a"], [])


@pytest.mark.parametrize(
    ("empty", "doubt", "found"), [(0, 0.09, 1), (1, 0.09, 0), (1, 0.04, 1), (9, 0.011, 0), (9, 0.009, 1)]
)
def test_outcomes_without_sets_raise_the_bar_for_the_others(results, empty, doubt, found):
    def with_set(doubt):
        candidates = SetCandidates(((0, 1),), np.array([doubt]), *np.ones((3, 1)), np.full(4, 0.5))
        return with_evidence(results["noise"], pvalue=np.ones(4), _candidates=candidates)

    pooled = paribus.Selections._of(dict(enumerate([with_set(doubt), *[with_set(1.0)] * empty])), Rule.of())
    assert (pooled[0].sets, pooled.sets[0], len(pooled.sets_frame())) == ([("a", "b")], [("a", "b")] * found, found)


def test_a_doubt_about_one_outcome_takes_back_the_promise_for_all(results):
    doubted = with_evidence(results["size"], _run=replace(results["size"]._run, doubts=("of its rows",)))
    pooled = paribus.Selections._of({"size": doubted, "kind": results["kind"]}, Rule.of())
    assert pooled.guarantee.startswith("The error rate is not promised")
    assert "not promised" not in results.guarantee


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, dict, lambda columns: np.array([*columns.values()]).T])
def test_outcomes_come_in_any_table(kind):
    columns = outcome_columns(kind({"u": [1, 2, 3], "v": [4, 5, 6]}))
    assert [list(each) for each in columns.values()] == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("outcomes", "cause"),
    [
        (Y["size"], "call select"),
        (Y[[]], "no columns"),
        (Y[["size", "size"]], "more than one"),
        (X[["a"]], "both have the column 'a'"),
        (Y[["flat", "gone"]], "No outcome can be analysed"),
        (Y[1:], "79 values"),
    ],
)
def test_mistakes(outcomes, cause):
    with pytest.raises(paribus.InputError, match=cause):
        paribus.select_each(X, outcomes)


@pytest.mark.parametrize("name", ["many/null", "many/invalid/union/null"])
def test_the_rates_hold_over_all_outcomes_and_not_for_the_union(name):
    cell = next(cell for cell in CELLS if cell.name == name)
    assert cell.passes(summary := summarise([cell.run(seed) for seed in range(4)])), summary
