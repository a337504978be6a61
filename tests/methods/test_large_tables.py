"""What a large table does to save memory and time, against the plain way."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

import paribus
from paribus._data import frames
from paribus._data.packed import Packed
from paribus._inference.nugget import NEIGHBOURS, Nearest
from paribus._methods.nuisances import Nuisances
from paribus._nuisance.samplers import builtin
from paribus._regression import budget, spectrum
from paribus.datasets import simulate

data = simulate("genotypes", n=300, p=60, rng=0)
rng = np.random.default_rng(0)
STUDY = pd.DataFrame(np.asarray(data.X, dtype=np.int8)).add_prefix("rs")
STUDY.insert(3, "age", np.where(rng.random(300) < 0.1, np.nan, rng.normal(data.y)))
STUDY["site"] = rng.choice(["a", "b", "c"], 300)


def test_bytes_and_shelves_give_the_answer_of_floats_in_memory(monkeypatch):
    y = np.where(np.arange(300) < 7, np.nan, data.y)
    plain = paribus.select(STUDY, y, rng=0)
    monkeypatch.setattr(frames, "FEWEST_PACKED", 0)
    monkeypatch.setattr(budget, "_HUGE_CELLS", 0)
    nuisances = Nuisances.of(STUDY, y, is_canonical=True)
    assert isinstance(nuisances.dictionary.values, Packed)
    assert not isinstance(nuisances.dictionary.ranks, np.ndarray)
    lean = paribus.select(STUDY, y, rng=0)
    pd.testing.assert_frame_equal(lean.to_frame(), plain.to_frame(), rtol=1e-5)
    assert (lean.sets, lean.notes) == (plain.sets, plain.notes)


@pytest.mark.parametrize(
    "key", [3, (5, 3), (5, 4), (slice(None), 3), (slice(2, 9), [61, 0, 3]), np.ix_([4, 2], [3, 1]), np.arange(300) < 9]
)
def test_a_packed_table_is_indexed_like_its_array(key, monkeypatch):
    monkeypatch.setattr(frames, "FEWEST_PACKED", 0)
    packed, plain = (frames.Inputs(STUDY, packs=each).table.values for each in (True, False))
    np.testing.assert_array_equal(packed[key], plain[key], strict=True)
    np.testing.assert_array_equal(np.isnan(packed), np.isnan(plain))


def test_the_leading_components_give_the_factors_of_the_whole_spectrum(monkeypatch):
    X = rng.normal(rng.standard_normal((400, 2)) * [2, 1] @ rng.standard_normal((2, 300)))
    dictionary = Nuisances.of(X, X[:, 0]).dictionary
    whole = spectrum.Spectrum(dictionary)
    for name, value in {"MAX_CELLS": 0, "_LONGEST_SIDE": 0, "_LEADING": 30}.items():
        monkeypatch.setattr(spectrum, name, value)
    leading = spectrum.Spectrum(dictionary)
    assert (len(leading.eigenvalues), len(leading.factors)) == (30, 2)
    assert np.abs(leading.factors) == pytest.approx(np.abs(whole.factors), abs=1e-3)


@pytest.mark.parametrize("coordinates", [1, 3])
def test_the_nearest_rows_are_those_of_a_plain_tree(coordinates):
    points = rng.random((coordinates, 200))
    distances, rows = KDTree(points.T).query(points.T, NEIGHBOURS + 1)
    found = Nearest.of(points, np.arange(200))
    assert np.array_equal(found.rows, rows.T[1:])
    assert found.distances == pytest.approx(distances.mean(0)[1:])


def test_many_outcomes_fit_each_column_once_and_equal_single_calls(monkeypatch):
    outcomes = {"number": data.y, "flag": data.y[::-1] > 0, "other": rng.normal(STUDY.rs20)}
    table = STUDY.drop(columns="age")
    single = {name: paribus.select(table, y, rng=0) for name, y in outcomes.items()}
    fitted, sketch = [], builtin._sketch_block
    monkeypatch.setattr(builtin, "_sketch_block", lambda *task: fitted.extend(task[1]) or sketch(*task))
    for name, each in paribus.select_each(table, outcomes, rng=0).items():
        pd.testing.assert_frame_equal(each.to_frame(), single[name].to_frame(), rtol=1e-6)
    assert len(fitted) == len({tuple(each) for each in fitted}) > 50
