import numpy as np
import pandas as pd
import pytest

from paribus._errors import InputError

HEADER = "arm,age,dose\n"
BODY = "a,31,1.5\nb,45,2.25\na,52,\nb,60,4.5\na,28,0.5\n"
CLEAN = pd.DataFrame({"arm": list("ababa"), "age": [31, 45, 52, 60, 28], "dose": [1.5, 2.25, np.nan, 4.5, 0.5]})


def with_row_names(header):
    return header + "".join(f"{i},{line}\n" for i, line in enumerate(BODY.split(), 1))


@pytest.mark.parametrize(
    "text",
    [
        HEADER + BODY,
        "\ufeff" + HEADER + BODY.strip(),
        (HEADER + BODY).replace("\n", "\r"),
        (HEADER + BODY).replace(",", " , "),
        "sep=:\n" + (HEADER + BODY).replace(",", ":"),
        (HEADER + BODY).replace(",\n", ",NA\n").replace(",", "  "),
        HEADER + BODY.replace("a,", '"a" ,') + "\n\n",
    ],
)
def test_spellings_that_need_no_note(read, text):
    frame, notes = read(text)
    pd.testing.assert_frame_equal(frame, CLEAN)
    assert notes == []


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Trial 7\n\n" + HEADER + BODY, "header is on line 3"),
        ("Exported,2024-01-31\nBy,Kim\n" + HEADER + BODY, "header is on line 3"),
        ("Design,Measured,\n" + HEADER + BODY, "header is on line 2"),
        (HEADER + ",years,mg\n" + BODY, "units on line 2"),
        (HEADER + ",,\n" + BODY + " , ,\n", "2 empty rows"),
        (HEADER + BODY + "Total,216,8.75\n", "line 7 ('Total')"),
        (HEADER + BODY + "Source: ward 3, east\n", "line 7 ('Source: ward 3')"),
        (HEADER + BODY + "* estimated,,\n", "line 7 ('* estimated')"),
        ((HEADER + BODY).replace("\n", ",\n"), "neither a name nor values"),
        (HEADER + BODY.replace("\n", ",\n"), "neither a name nor values"),
        (with_row_names("," + HEADER), "row names"),
        (with_row_names("Unnamed: 0," + HEADER), "row names"),
        (with_row_names(HEADER), "row names"),
    ],
)
def test_what_surrounds_the_table_is_left_out_with_a_note(read, text, note):
    frame, notes = read(text)
    pd.testing.assert_frame_equal(frame, CLEAN)
    assert len(notes) == 1
    assert note in notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "file is empty"),
        (HEADER, "no rows of data"),
        (BODY, "no header, as line 1 holds values such as '31'"),
        ("arm,age,age\n" + BODY, "More than one column is named 'age'"),
        (HEADER + "a,31\n" + BODY, "Line 2 has 2 cells where the header has 3"),
        (HEADER + BODY + "b,45,2,25\n", "Line 7 has 4 cells where the header has 3"),
        (HEADER + BODY + "b,x,45,\n", "Line 7 has 4 cells"),
        (HEADER + 'a,31,"1.5\n' + BODY, "line 2 opens a quote"),
    ],
)
def test_a_broken_layout_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_total_is_kept_where_it_is_a_label(read):
    assert read("surgery,age\nTotal,50\nPartial,61\nTotal,47\n")[0]["age"].tolist() == [50, 61, 47]


def test_an_unnamed_column_of_data_is_kept(read):
    frame, notes = read(",b,c\n1.5,2,3\n2.5,4,5\n")
    assert frame["column 1"].tolist() == [1.5, 2.5]
    assert "'column 1'" in notes[0]


def test_wavelengths_can_be_names(read):
    frame, _ = read("kind,400,410,420,430\na,0.5,0.25,0.5,0.75\n")
    assert list(frame) == ["kind", "400", "410", "420", "430"]


def test_quoted_text_does_not_sway_the_separator(read):
    frame, _ = read('note;size, mm\n"two\nlines";0,5\nb;1,5\n')
    assert frame.to_dict("list") == {"note": ["two\nlines", "b"], "size, mm": [0.5, 1.5]}


def test_lines_are_counted_across_quoted_line_breaks(read):
    with pytest.raises(InputError, match="'<5' on line 6"):
        read('note,x\n"two\nlines",1.5\n\nb,2.5\nc,<5\n')
