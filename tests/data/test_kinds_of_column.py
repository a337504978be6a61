"""A measurement is read or refused, however it is spelled, and what is not data is not analysed."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import paribus
from paribus._data.files import read_file
from paribus._data.problem import prepare

RNG, ROWS = np.random.default_rng(0), 120
K = RNG.permutation(ROWS)
Y, NOISE = K / 20 + RNG.standard_normal(ROWS), RNG.standard_normal(ROWS)
MONTHS = [(dt.date(2000 + k // 12, 1 + k % 12, 1) - dt.date(1970, 1, 1)).days for k in K]


@pytest.fixture(params=["pandas", "polars", "file"])
def prepared(request, tmp_path):
    def prepare_from(column, name="x", y=Y):
        frame = pd.DataFrame({name: column, "noise": NOISE})
        if request.param == "file":
            frame.to_csv(tmp_path / "t.csv", index=False)
            frame = read_file(tmp_path / "t.csv")[0]
        return prepare(pl.from_pandas(frame) if request.param == "polars" else frame, y)

    return prepare_from


@pytest.mark.parametrize(
    ("spell", "values"),
    [
        (lambda k: f"{k / 8}", K / 8),
        (lambda k: f"{k * 1000:,}.5", K * 1000 + 0.5),
        (lambda k: f"{k / 4} mg/dL", K / 4),
        (lambda k: f"{k}{' ' if k % 9 else chr(0xA0)}kg", K),
        (lambda k: f"{k - 20}°C", K - 20),
        (lambda k: f"{k / 2}%", K / 2),
        (lambda k: f"{k // 6:02}:{k % 6}0", K / 6),
        (lambda k: f"{(k // 6 - 1) % 12 + 1}:{k % 6}0 {'AM' if k < 72 else 'PM'}", K / 6),
        (lambda k: dt.time(k // 6, k % 6 * 10), K / 6),
        (lambda k: str(dt.timedelta(hours=int(k))), K / 24),
        (lambda k: f"{k // 6}h {k % 6}0min", K / 144),
        (lambda k: f"PT{k}H", K / 24),
        (lambda k: f"{2000 + k // 12}-{1 + k % 12:02}", MONTHS),
        (lambda k: f"{dt.date(2000 + k // 12, 1 + k % 12, 1):%b %Y}", MONTHS),
        (lambda k: f"{dt.date(2000 + k // 12, 1 + k % 12, 1):%d %b %Y}", MONTHS),
        (lambda k: f"{1970 + k}Q1", [(dt.date(1970 + k, 1, 1) - dt.date(1970, 1, 1)).days for k in K]),
    ],
)
def test_a_measurement_is_read(prepared, spell, values):
    problem = prepared([spell(k) for k in K.tolist()])
    assert problem.table.values[:, 0] == pytest.approx(values)
    assert problem.features.tested[0]


@pytest.mark.parametrize(
    ("spell", "named"),
    [
        (lambda k: "<0.5" if k < 9 else f"{k / 10}", "<0.5"),
        (lambda k: f"{k} kg" if k % 5 else f"{k} lb", " lb"),
        (lambda k: f"{k} mg" if k > 5 else "<5 mg", "<5"),
        (lambda k: f"{100 + k}/{60 + k // 3}", r"\d+/\d+"),
        (lambda k: f"EUR {k}.50", "EUR"),
        (lambda k: f"{k}.5" if k % 2 else f"({k}.5)", r"\(\d"),
        (lambda k: f"{25 + k // 7}+{k % 7}", r"\d\+\d"),
        (lambda k: f"{k // 12}y {k % 12}m", "y "),
        (lambda k: f"{k}:10.5", "10.5"),
        (lambda k: f"{k}+" if k % 4 else f"{k}", "censored"),
        (lambda k: f"1:{k % 60:02}:00" if k > 60 else f"{k % 60}:10", "other times"),
    ],
)
def test_or_refused_by_its_cell(prepared, spell, named):
    with pytest.raises(paribus.InputError, match=named):
        prepared([spell(k) for k in K.tolist()])


@pytest.mark.parametrize("spell", [lambda k: f"P{k}", lambda k: f"{k // 8}{'ABCDEFGH'[k % 8]}", lambda k: f"{k:03}A"])
def test_names_are_still_identifiers(prepared, spell):
    assert not prepared([spell(k) for k in K.tolist()]).active[0]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (pd.period_range("2000-01", periods=ROWS, freq="M")[K], MONTHS),
        (pd.Categorical(K / 8), K / 8),
        ([str(k / 8).encode() for k in K.tolist()], K / 8),
        (pd.Series([k if k else "." for k in K.tolist()], dtype=object), np.where(K, K, np.nan)),
    ],
)
def test_pandas_own_types(column, values):
    assert prepare(pd.DataFrame({"x": column}), Y).table.values[:, 0] == pytest.approx(values, nan_ok=True)


@pytest.mark.parametrize("column", [pd.Categorical(K % 30), (K % 30).astype(str), pd.Categorical(K % 3 / 2)])
def test_codes_that_a_frame_holds_as_labels_stay_labels(column):
    assert prepare(pd.DataFrame({"x": column}), Y).categorical[0]


@pytest.mark.parametrize(("labels", "count"), [(["yes", "no", "."], 2), (["yes", "no", "-"], 2), (["+", "++", "-"], 3)])
def test_marks_among_labels_are_missing(prepared, labels, count):
    assert len(prepared(column := np.array(labels)[K % 3]).table.levels[0]) == count
    assert prepared(K, y=column).kept.sum() == ROWS * count // 3


GAPPY = np.sort(RNG.choice(150, ROWS, replace=False))


@pytest.mark.parametrize(
    ("name", "column", "is_kept"),
    [
        ("X", GAPPY * 9, False),
        ("...1", K + 1, False),
        ("line", GAPPY, False),
        ("day", GAPPY, True),
        ("year", np.arange(1900, 1900 + ROWS), True),
        ("rank", K, True),
        ("price", GAPPY * 9, True),
    ],
)
def test_row_numbers(prepared, name, column, is_kept):
    assert prepared(column, name).active[0] == is_kept


@pytest.mark.parametrize(
    ("name", "column", "kind"),
    [
        ("site", K % 4 + 1, "label"),
        ("Hospital No", K % 11 * 3 + 101, "label"),
        ("StoreID", K % 5, "label"),
        ("zip", K % 40 * 7 + 48000, "left out"),
        ("school", K % 30 + 1, "left out"),
        ("school", K % 9 + 8, "amount"),
        ("hospital", RNG.poisson(0.7, ROWS), "amount"),
        ("family", 1 + RNG.poisson(2, ROWS), "amount"),
        ("class", K % 3 + 1, "amount"),
        ("site", K % 4 / 3, "amount"),
        ("dose_code", K % 4 + 1, "amount"),
        ("age", K % 30 + 1, "amount"),
    ],
)
def test_codes_are_told_from_amounts(prepared, name, column, kind):
    problem = prepared(column, name)
    assert (problem.active[0], problem.categorical[0]) == (kind != "left out", kind == "label")
    assert any("rename the column" in note for note in problem.notes) == (kind != "amount")


def test_only_the_name_of_the_clusters_is_left_out():
    numbers, beds = K % 20 * 3 + 300, RNG.permutation(500)[K % 20]
    X = pd.DataFrame({"same": numbers, "text": [f"n{k}" for k in numbers], "counted": K % 20, "beds": beds, "x": NOISE})
    assert prepare(X, Y, clusters=numbers).active.tolist() == [False, False, False, True, True]


@pytest.mark.parametrize("summaries", [["mean", "std"], ["sum"], ["min", "max", "mean"]])
@pytest.mark.parametrize("digits", [3, 12])
def test_summary_rows_are_refused_whatever_they_are_called(summaries, digits):
    frame = pd.DataFrame({"y": Y, "a": NOISE, "b": K + NOISE}).round(digits)
    frame = pd.concat([frame, frame.agg(summaries).round(digits)])
    with pytest.raises(paribus.InputError, match=r"Row 12\d of the data holds the (means|sums)"):
        prepare(frame.drop(columns="y"), frame.y)


def test_the_centre_of_an_experiment_is_data():
    corners = RNG.standard_normal((40, 6))
    assert prepare(np.vstack([corners, -corners, np.zeros((3, 6))]), Y[:83]).kept.all()


def test_indexes():
    X, y = pd.DataFrame({"x": NOISE}, index=K + 500), pd.Series(Y, index=K + 500)
    with pytest.raises(paribus.InputError, match="name different rows"):
        prepare(X.iloc[1:], y.iloc[:-1])
    with pytest.raises(paribus.InputError, match="y and clusters"):
        prepare(pl.from_pandas(X), y, clusters=pd.Series(K % 20, index=K + 501))
    assert "paired by position" in prepare(X, y.reset_index(drop=True)).notes[0]
    assert not prepare(X, y).notes


@pytest.mark.parametrize("spell", [str, dt.date.fromisoformat, dt.datetime.fromisoformat])
def test_the_year_9999(prepared, spell):
    problem = prepared([spell(each) for each in ["9999-12-31", "1970-01-02", "0001-01-01"] * 40])
    assert problem.table.values[:3, 0].tolist() == [2_932_896, 1, -719_162]
    assert any("no end" in note for note in problem.notes)


@pytest.mark.parametrize("unit", [1e160, 1e-300])
@pytest.mark.parametrize("options", [{}, {"method": "lasso"}], ids=["select", "knockoffs"])
def test_extreme_units_change_only_the_slopes(unit, options, tmp_path):
    X = np.column_stack([K + NOISE, np.exp(2 * NOISE), K % 13 == 0, RNG.standard_normal(ROWS)])
    plain, scaled = (
        (paribus.knockoffs if options else paribus.select)(each, Y, rng=0, **options) for each in (X, X * unit)
    )
    name = "statistic" if options else "pvalue"
    np.testing.assert_allclose(getattr(scaled, name), getattr(plain, name), rtol=1e-3, atol=1e-12)
    if not options:
        np.testing.assert_allclose(scaled.to_frame().effect[0] * unit, plain.to_frame().effect[0], rtol=1e-6)
        scaled.save(tmp_path / "run.json")
        assert paribus.load(tmp_path / "run.json").to_html() == scaled.to_html()


def test_an_outcome_on_such_a_scale_is_refused():
    with pytest.raises(paribus.InputError, match="change its units"):
        prepare(K[:, None], Y * 1e160)


@pytest.mark.parametrize("kind", [scipy.sparse.csc_array, scipy.sparse.coo_matrix])
def test_a_sparse_matrix_is_its_dense_form_and_stays_sparse_for_a_model(kind):
    X = 1.0 * (K[:, None] % np.array([2, 3, 7]) == 0)
    table = prepare(kind(X), Y).table
    np.testing.assert_array_equal(table.values, X)
    np.testing.assert_array_equal(table.to_native(X[:9]).toarray(), X[:9])
    with pytest.raises(paribus.InputError, match="past the limit"):
        prepare(kind((2_000_000, 90_000)), Y)
