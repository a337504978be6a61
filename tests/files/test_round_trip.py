"""A table reads back the same, bit for bit, however it was saved."""

import csv
import gzip
import io
from datetime import date

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from paribus._data.files import read_file

NAMES = ["arm", "count", "size, µm", "seen on", "flag"]
# 0.5 and the 25th leave no doubt about the decimal mark and the order within dates.
ANCHOR = ("drug", 7, 0.5, date(2024, 3, 25), True)


def tables(floats):
    row = st.tuples(
        st.sampled_from(["drug", "None", "a;b", 'the "new", one', "Zürich", "two\nlines"]),
        st.integers(-(10**9), 10**9),
        st.none() | floats,
        st.none() | st.dates(date(1901, 1, 1), date(2100, 1, 1)),
        st.none() | st.booleans(),
    )
    return st.lists(row, max_size=8).flatmap(lambda rows: st.permutations([ANCHOR, *rows]))


def assert_reads_as(path, rows):
    frame, _ = read_file(path)
    arm, count, size, day, flag = zip(*rows, strict=True)
    assert list(frame) == NAMES
    assert frame["arm"].tolist() == list(arm)
    assert frame["flag"].fillna("none").tolist() == [str(value).lower() for value in flag]
    np.testing.assert_array_equal(frame["count"], np.array(count, np.int64), strict=True)
    np.testing.assert_array_equal(frame["size, µm"], np.array(size, np.float64), strict=True)
    np.testing.assert_array_equal(frame["seen on"], np.array(day, "datetime64[us]"), strict=True)


@settings(deadline=None, max_examples=150)
@given(rows=tables(st.floats(allow_nan=False)), data=st.data())
def test_text(tmp_path_factory, rows, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    separator, mark, gap, padding = pick(*",;\t|"), pick(*".,"), pick("", "NA", "#N/A"), pick("", " ")
    # Only in a file with semicolons is 1.000 taken for a thousand without the option.
    grouping = "," if mark == "." else "." if separator == ";" else ""
    signs = str.maketrans({".": mark, ",": pick("", "\u00a0", grouping)})
    date_format = pick("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y/%m/%d 00:00")

    def spell(value):
        if isinstance(value, bool):
            return pick(str.upper, str.lower, str.title)(str(value))
        if isinstance(value, int | float):
            return f"{value:,}".translate(signs)
        return value.strftime(date_format) if isinstance(value, date) else value or gap

    lines = [NAMES, *([padding + spell(value) + padding for value in row] for row in rows)]
    if pick(False, True):
        lines = [[str(i or ""), *line] for i, line in enumerate(lines)]
    lines.insert(data.draw(st.integers(0, len(lines))), pick([], [""] * 5))
    lines = [*pick([], [["Trial 7"], []]), *lines, *pick([], [["* as reported"]])]
    trailing, text = pick([], [""]), io.StringIO()
    writer = csv.writer(
        text, delimiter=separator, quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), lineterminator=pick("\n", "\r\n")
    )
    writer.writerows(line + trailing for line in lines)
    content = text.getvalue().encode(pick("utf-8", "utf-8-sig"))
    path = tmp_path_factory.getbasetemp() / pick("table.csv", "table.TSV", "table.csv.GZ")
    path.write_bytes(gzip.compress(content) if path.suffix == ".GZ" else content)
    assert_reads_as(path, rows)


# Workbooks hold only 15 digits.
@settings(deadline=None, max_examples=25)
@given(rows=tables(st.integers(-(10**9), 10**9).map(lambda n: n / 1000)), index=st.booleans())
def test_workbook_and_parquet(tmp_path_factory, rows, index):
    frame, folder = pd.DataFrame(rows, columns=NAMES), tmp_path_factory.getbasetemp()
    frame.to_excel(folder / "table.xlsx", index=index)
    frame.to_parquet(folder / "table.parquet", index=index)
    assert_reads_as(folder / "table.xlsx", rows)
    assert_reads_as(folder / "table.parquet", rows)
