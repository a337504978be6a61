import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from paribus._data.frames import read_table

CELLS = {
    "float64": st.floats(-1e9, 1e9) | st.none(),
    "int64": st.integers(-(10**9), 10**9),
    "Int64": st.integers(-99, 99) | st.none(),
    "bool": st.booleans(),
    "category": st.sampled_from(["a", "b", "=1+1", None]),
    "string": st.sampled_from(["x", "Na", "1.5 mg", None]),
    "datetime64[us]": st.dates(dt.date(1900, 1, 1), dt.date(2100, 1, 1)) | st.none(),
}


@st.composite
def frames(draw):
    rows, dtypes = draw(st.integers(1, 6)), draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=5))
    columns = [pd.Series(draw(st.lists(CELLS[dtype], min_size=rows, max_size=rows)), dtype=dtype) for dtype in dtypes]
    return pd.DataFrame({f"column {j}": column for j, column in enumerate(columns)})


@given(frames())
def test_a_model_gets_back_the_pandas_frame_that_came_in(frame):
    before = frame.copy()
    table = read_table(frame)
    pd.testing.assert_frame_equal(table.to_native(table.values), before)
    pd.testing.assert_frame_equal(frame, before)


@given(frames())
def test_polars_reads_as_pandas_does_and_comes_back_as_polars(frame):
    twin = pl.from_pandas(frame)
    table = read_table(twin)
    np.testing.assert_array_equal(table.values, read_table(frame).values)
    assert_frame_equal(table.to_native(table.values), twin)


def test_an_array_of_objects_keeps_its_labels():
    X = np.array([[1.5, "a"], [None, "b"], [2, "a"]], dtype=object)
    table = read_table(X)
    np.testing.assert_array_equal(table.values, [[1.5, 0], [np.nan, 1], [2, 0]])
    assert table.to_native(table.values)[:, 1].tolist() == ["a", "b", "a"]


@pytest.mark.parametrize(
    "dates",
    [
        ["1970-01-02", "1970-02-01"],
        [dt.date(1970, 1, 2), dt.date(1970, 2, 1)],
        pd.to_datetime(["1970-01-02 01:00", "1970-02-01 01:00"]).tz_localize("Europe/Paris"),
        pd.to_timedelta([1, 31], unit="D"),
    ],
)
def test_dates_are_days(dates):
    frame = pd.DataFrame({"when": dates})
    table = read_table(frame)
    assert table.values[:, 0].tolist() == [1, 31]
    assert table.dates == {0}
    np.testing.assert_array_equal(read_table(table.to_native(table.values)).values, table.values)


def test_masked_cells_are_missing():
    X = np.ma.masked_equal([[1, -999], [-999, 4]], -999)
    np.testing.assert_array_equal(read_table(X).values, [[1, np.nan], [np.nan, 4]])


@pytest.mark.parametrize("frame", [pd.DataFrame({"n": np.uint8([1, 2])}), pl.DataFrame({"n": np.uint8([1, 2])})])
def test_a_negative_draw_does_not_wrap_around_in_an_unsigned_column(frame):
    assert list(read_table(frame).to_native(np.array([[-1.2], [2.6]]))["n"]) == [0, 3]
