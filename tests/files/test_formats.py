import gzip
from datetime import date
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from paribus._data import limits
from paribus._data.files import read_file
from paribus._errors import InputError

TEXT = "site,x\nZürich,1.5\nBern,2.5\n"


def save_workbook(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(read, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read(TEXT.encode(encoding))
    assert read(TEXT.encode(encoding), encoding=encoding)[0]["site"].tolist() == ["Zürich", "Bern"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (TEXT, {"encoding": "klingon"}, "not a known text encoding"),
        (TEXT, {"decimal": ";"}, "--decimal must be one of"),
        (TEXT, {"sheet": "a"}, "--sheet applies to Excel"),
        (TEXT, {"name": "a.xls"}, "save 'a.xls' as CSV"),
        (TEXT, {"name": "a.xlsx"}, "not an .xlsx workbook"),
        (TEXT, {"name": "a.parquet"}, "not a Parquet file"),
        (TEXT, {"name": "a.csv.gz"}, "Not a gzipped file"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-9], {"name": "a.csv.gz"}, "incomplete compressed"),
    ],
)
def test_a_wrong_file_or_option_is_named(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet"])
def test_a_missing_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match="No such file"):
        read_file(tmp_path / name)


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", one=[["x"], [1]], two=[["x"], [2]])
    with pytest.raises(InputError, match=r"\('one', 'two'\); choose one with --sheet"):
        read_file(path)
    with pytest.raises(InputError, match="no sheet 'three'"):
        read_file(path, sheet="three")
    assert read_file(path, sheet="two")[0]["x"].tolist() == [2]


def test_empty_and_hidden_sheets_are_passed_over(tmp_path):
    frame, notes = read_file(save_workbook(tmp_path / "a.xlsx", hidden=["one"], one=[["x"], [1]], two=[["x"], [2]]))
    assert frame["x"].tolist() == [2]
    assert "hidden" in notes[0]


def test_the_decimal_option_leaves_numeric_cells_of_a_sheet_alone(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", data=[["Title"], [], [None, "x", "y"], [None, 1.234, "1.234"]])
    assert read_file(path, decimal=",")[0].to_dict("list") == {"x": [1.234], "y": [1234]}


def test_parquet_types(tmp_path):
    columns = {"price": [Decimal("1.250")], "day": [date(2024, 2, 1)], "arm": pa.array(["1"]).dictionary_encode()}
    pq.write_table(pa.table({**columns, "__index_level_0__": [7], "tags": [[1]]}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="'tags' holds list"):
        read_file(tmp_path / "a.parquet")
    frame, notes = read_file(tmp_path / "a.parquet", as_text=lambda names: ["tags"])
    assert frame.drop(columns="tags").iloc[0].tolist() == [1.25, pd.Timestamp(2024, 2, 1), "1"]
    assert "row names" in notes[0]


def test_a_long_file_is_refused_before_its_end_is_read(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    with pytest.raises(InputError, match="past the limit"):
        read(b"a,b\n" + (b"1," + b"2" * 98 + b"\n") * 50_000 + b"\xff")


@pytest.mark.parametrize("save", ["csv", "parquet", "excel"])
def test_the_size_limit_is_exact(tmp_path, monkeypatch, save):
    path = tmp_path / f"a.{save.replace('excel', 'xlsx')}"
    getattr(pd.DataFrame({"a": range(200), "b": 1.5}), f"to_{save}")(path, index=False)
    monkeypatch.setattr(limits, "MAX_CELLS", 400)
    assert read_file(path)[0].shape == (200, 2)
    monkeypatch.setattr(limits, "MAX_CELLS", 399)
    with pytest.raises(InputError, match="past the limit"):
        read_file(path)


def test_a_file_far_past_the_limit_is_refused_from_its_head_and_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 100_000)
    # Reading on would stop at the byte that is not text, before the first count of lines is checked.
    row = b"1.5000000000000000000000000000001,2.5000000000000000000000000000001\n"
    (tmp_path / "t.csv").write_bytes(b"a,b\n" + row * 35_000 + b"\xff\n" + row * 400_000)
    with pytest.raises(InputError, match="past the limit"):
        read_file(tmp_path / "t.csv")
