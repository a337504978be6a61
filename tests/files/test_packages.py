"""The files of statistics packages, compressed text, formulas and tables that are turned round."""

import bz2
import lzma
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

from paribus._data.files import read_file
from paribus._errors import InputError

R = Path(__file__).with_name("r")
CODED = pd.DataFrame({"dose": [1.5, np.nan, 3], "sex": [1.0, 2, 1], "pain": [1.0, 5, 10], "note": ["a", "", "b"]})
LABELS = {"sex": {1: "male", 2: "female"}, "pain": {1: "none", 10: "worst"}}


def cells(column):
    return column.astype(object).where(column.notna(), None).tolist()


@pytest.mark.parametrize(("suffix", "writer"), [(".dta", "dta"), (".SAV", "sav"), (".xpt", "xport")])
def test_value_labels_are_used_where_every_value_has_one(tmp_path, suffix, writer):
    labels = {} if writer == "xport" else {"variable_value_labels": LABELS}
    getattr(pyreadstat, f"write_{writer}")(CODED, str(path := tmp_path / f"t{suffix}"), **labels)
    frame, notes = read_file(path)
    assert [cells(frame[name]) for name in ("dose", "pain", "note")] == [[1.5, None, 3], [1, 5, 10], ["a", None, "b"]]
    assert cells(frame.sex) == (["male", "female", "male"] if labels else [1, 2, 1])
    assert any("Only some values" in note for note in notes) == bool(labels)


def test_missing_codes(tmp_path):
    frame = pd.DataFrame({"age": [30.0, 99, 40], "grade": [2.0, 1, 9]})
    options = {"variable_value_labels": {"grade": {1: "low", 2: "high", 9: "refused"}}}
    ranges, measures = {"age": [99], "grade": [{"lo": 8, "hi": 9}]}, {"grade": "ordinal"}
    pyreadstat.write_sav(frame, str(tmp_path / "t.sav"), missing_ranges=ranges, variable_measure=measures, **options)
    read, notes = read_file(tmp_path / "t.sav")
    assert (cells(read.age), cells(read.grade), read.grade.min()) == ([30, None, 40], ["high", "low", None], "low")
    assert any("declares as missing" in note and "'age'" in note for note in notes)
    pyreadstat.write_dta(
        pd.DataFrame({"age": [30, "a", 40]}), str(tmp_path / "t.dta"), missing_user_values={"age": ["a"]}
    )
    assert cells(read_file(tmp_path / "t.dta")[0].age) == [30, None, 40]


@pytest.mark.parametrize(("name", "sheet"), [("trial.rds", None), ("both.rda", "trial")])
def test_r_keeps_its_types(name, sheet):
    frame = read_file(R / name, sheet=sheet)[0]
    assert {name: cells(frame[name]) for name in ("dose", "visits", "smoker", "note", "arm", "sex")} == {
        "dose": [1.5, None, 3],
        "visits": [2, 0, None],
        "smoker": ["true", None, "false"],
        "note": ["a", None, "é"],
        "arm": ["drug", None, "placebo"],
        "sex": ["male", "female", None],
    }
    assert frame.grade.min() == "absent"
    assert [str(each) for each in (frame.day[2], frame.moment[0], frame.stay[1])] == [
        "9999-12-31 00:00:00",
        "2020-01-02 06:00:00",
        "1 days 12:00:00",
    ]


def test_a_workspace_with_several_tables_needs_a_choice():
    with pytest.raises(InputError, match="'trial', 'genes'; choose one with --sheet"):
        read_file(R / "both.rda")
    frame = read_file(R / "both.rda", sheet="genes", transpose=True, key="sample")[0]
    assert frame.to_dict("list") == {"sample": ["s1", "s2", "s3"], "g1": [1.5, 3, 5], "g2": [2, 4, 6]}


@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_turning_a_typed_file_keeps_its_numbers_under_any_decimal_mark(tmp_path, decimal):
    columns = {"gene": ["g1", "g2"], "s1": [1.234, 0.5], "s2": [Decimal("2.345"), Decimal("0.250")]}
    pd.DataFrame(columns).to_parquet(path := tmp_path / "genes.parquet")
    frame = read_file(path, transpose=True, decimal=decimal)[0]
    assert frame.to_dict("list") == {"g1": [1.234, 2.345], "g2": [0.5, 0.25]}


@pytest.mark.parametrize("suffix", ["dta", "sav", "sas7bdat", "xpt", "rds", "rda", "csv.bz2", "csv.xz", "dta.gz"])
def test_a_damaged_file_is_named(read, suffix):
    with pytest.raises(InputError, match=f"t.{suffix}"):
        read(b"a,b\n1,2\n" * 50, f"t.{suffix}")


@pytest.mark.parametrize(("suffix", "module"), [("bz2", bz2), ("XZ", lzma)])
def test_compressed_text(read, suffix, module):
    assert read(module.compress(b"a;b\n1,5;x\n"), f"t.csv.{suffix}")[0].to_dict("list") == {"a": [1.5], "b": ["x"]}


@pytest.mark.parametrize("ordered", [False, True])
def test_parquet_keeps_categories_of_numbers(tmp_path, ordered):
    pd.DataFrame({"site": pd.Categorical([30, None, 10], ordered=ordered)}).to_parquet(tmp_path / "t.parquet")
    site = read_file(tmp_path / "t.parquet")[0].site
    assert (cells(site), site.cat.ordered) == ([30, None, 10], ordered)


def with_formulas(path, results):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "double"])
        for row, result in enumerate(results, 1):
            sheet.write(row, 0, row - 1)
            sheet.write_formula(row, 1, f"=2*A{row + 1}", value=result)
    return path


def test_formulas_need_their_values(tmp_path):
    assert read_file(with_formulas(tmp_path / "t.xlsx", [0, 2, 4]))[0].double.tolist() == [0, 2, 4]
    openpyxl.load_workbook(tmp_path / "t.xlsx").save(tmp_path / "blank.xlsx")
    for path in tmp_path / "blank.xlsx", with_formulas(tmp_path / "zero.xlsx", [0, 0, 0]):
        with pytest.raises(InputError, match="'double' has a formula with no stored value on row 2"):
            read_file(path)
        assert read_file(path, as_text=lambda _: ["double"])[0].a.tolist() == [0, 1, 2]


@pytest.mark.parametrize("top", ["gene,s1,s2,s3", ",s1,s2,s3", "s1,s2,s3", "Counts by sample\n\ngene,11,12,13"])
def test_a_transposed_table(read, top):
    text = f"{top}\ny,yes,no,yes\ng1,1.5,2,3\nMAX,4,NA,6\n"
    frame = read(text, transpose=True)[0]
    assert {name: cells(frame[name]) for name in frame} == {
        "y": ["yes", "no", "yes"],
        "g1": [1.5, 2, 3],
        "MAX": [4, None, 6],
    }
    with pytest.raises(InputError, match="pass --transpose"):
        read(text, target="Y")
