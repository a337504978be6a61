"""Tables that are analysed a block of rows at a time, with blocks small enough for a test."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from click.testing import CliRunner

import paribus
from paribus._cli import main
from paribus._data import limits

ROWS = 1800
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.standard_normal((ROWS, 3)), columns=["a", "b", "c"])
X["site"] = pd.Categorical(rng.choice(["north", "south", "west"], ROWS))
y = pd.Series(rng.normal(0.3 * X.a + 0.5 * (X.site == "west")), name="y")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_ROWS", 600)


@pytest.fixture(scope="module")
def in_memory():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "BLOCK_ROWS", 600)
        return paribus.select(X, y, rng=0)


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.to_frame(), other.to_frame())
    pd.testing.assert_frame_equal(one.effects_frame(), other.effects_frame())


@pytest.mark.parametrize("is_binary", [False, True])
def test_pooled_slopes_are_the_regression_on_all_rows(is_binary, in_memory):
    result = paribus.select(X, y > 0, rng=0) if is_binary else in_memory
    effects = result.effects_frame()
    levels = effects[effects.name == "site"]
    design = sm.add_constant(X[["a", "b", "c"]].assign(**{each: 1.0 * (X.site == each) for each in levels.level}))
    usual = sm.Logit(y > 0, design).fit(disp=0) if is_binary else sm.OLS(y, design).fit()
    ours = effects[["effect", "low", "high"]].to_numpy(float)
    theirs = np.column_stack([usual.params, usual.conf_int()])[1:]
    assert (result.settings["blocks"], result.settings["rows"]) == (3, ROWS)
    assert {"a", "site"} <= {*result.selected}
    assert np.abs((np.log(ours) if is_binary else ours) - theirs).max(1) / usual.bse.to_numpy()[1:] == pytest.approx(
        0, abs=0.4
    )


def test_every_way_of_holding_the_table_gives_one_answer(tmp_path, in_memory):
    table = X.assign(y=y)
    table.to_parquet(file := tmp_path / "table.parquet", row_group_size=250)
    (folder := tmp_path / "parts").mkdir()
    for k, start in enumerate(range(0, ROWS, 700)):
        table.iloc[start : start + 700].to_parquet(folder / f"part-{k}.parquet", index=False)
    assert_same(paribus.select(file, "y", rng=0, n_jobs=2), in_memory)
    assert_same(paribus.select(str(folder), "y", rng=0), in_memory)
    assert_same(paribus.select(pl.from_pandas(X), y.to_numpy(), rng=0), in_memory)
    frame = pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=4)
    assert_same(paribus.select(frame.drop(columns="y"), frame.y, rng=0), in_memory)


def test_a_memory_mapped_array_gives_the_answer_of_the_array(tmp_path):
    np.save(tmp_path / "x.npy", values := X[["a", "b"]].to_numpy())
    assert_same(paribus.select(np.load(tmp_path / "x.npy", "r"), y, rng=0), paribus.select(values, y, rng=0))


def test_the_command_reads_a_tall_file_in_blocks(tmp_path, in_memory, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 4000)
    X.assign(y=y).to_parquet(file := tmp_path / "table.parquet", row_group_size=250)
    run = CliRunner().invoke(main, ["select", str(file), "--target", "y", "--save", str(tmp_path / "run.json")])
    assert run.exit_code == 0, run.output
    assert_same(saved := paribus.load(tmp_path / "run.json"), in_memory)
    assert "3 blocks" in json.dumps(saved.notes)
    assert "3 blocks" in saved.to_html()


def test_importance_has_the_figures_of_select(in_memory):
    assert paribus.importance(X, y, rng=0).pvalue == pytest.approx(in_memory.pvalue)


def test_a_table_sorted_by_its_outcome_keeps_its_intervals(in_memory):
    order = y.argsort()
    ours, usual = (each.effects_frame().iloc[0] for each in (paribus.select(X.iloc[order], y[order], rng=0), in_memory))
    assert (ours.low, ours.high) == pytest.approx((usual.low, usual.high), abs=0.01)


def test_rows_without_an_outcome_are_counted_over_all_blocks():
    result = paribus.select(X, y.mask(np.arange(ROWS) < 90), rng=0)
    assert (result.settings["rows"], result.settings["rows_left_out"]) == (ROWS - 90, 90)
    assert any("less 90 that were left out" in note for note in result.notes)


def test_a_design_that_needs_all_rows_is_held_whole_or_refused(monkeypatch):
    assert "blocks" not in paribus.select(X, y, strata=X.site, rng=0).settings
    monkeypatch.setattr(limits, "MAX_CELLS", 4000)
    with pytest.raises(ValueError, match="in blocks of rows, because strata was given"):
        paribus.select(X, y, strata=X.site)


def test_mistakes_are_named_as_in_a_short_table(tmp_path):
    with pytest.raises(ValueError, match="y has 1799 values, but X has 1800 rows"):
        paribus.select(X, y[1:])
    with pytest.raises(ValueError, match="same index in different orders"):
        paribus.select(X, y[::-1])
    with pytest.raises(ValueError, match="'b' is infinite in row 1501"):
        paribus.select(X.assign(b=X.b.mask(X.index == 1500, np.inf)), y)
    X.to_parquet(tmp_path / "one.parquet")
    X.assign(y=y).to_parquet(tmp_path / "two.parquet")
    with pytest.raises(ValueError, match="have different columns"):
        paribus.select(tmp_path, "y")
    with pytest.raises(ValueError, match="outcome"):
        paribus.select(tmp_path / "two.parquet", "outcome")


def test_the_first_block_offers_sets_of_near_copies_but_no_single_variable():
    table = X.assign(twin=X.a + np.random.default_rng(1).normal(0, 0.01, ROWS))
    result = paribus.select(table, y + 0.2 * X.b, rng=0)
    assert {"a", "twin"} in map(set, result.sets)
    assert min(map(len, result._evidence._candidates.members)) == 2
    assert "b" in result.selected


def test_a_note_names_the_followers_that_the_later_blocks_do_not_test():
    table, ripple = X[["a", "b"]].copy(), np.sin(2 * X.a * X.b) * 3
    table["follower"] = np.random.default_rng(1).normal(ripple, 0.3)
    result = paribus.select(table, np.random.default_rng(2).normal(ripple + 0.3 * table.follower), rng=0)
    assert any(note.startswith("These rest on the first block alone") and "follower" in note for note in result.notes)
