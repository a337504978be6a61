import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import paribus
from paribus import InputError
from paribus._methods.dependence.candidates import Timeline
from paribus._methods.dependence.turns import in_turns
from studies import dependent_designs as designs

rng = np.random.default_rng


@pytest.fixture(scope="module")
def series():
    return designs.autocorrelated(rng(0), 400, 8)


@pytest.fixture(scope="module")
def plates():
    return designs.batches(rng(0), 20, 15)


@pytest.mark.parametrize(
    ("design", "found", "done"),
    [
        (designs.repeated, "as copies", "left out as copies"),
        (designs.trends, "along the order of the rows", "They look like a series"),
        (designs.weeks, "along 'date'", "cycles (of 7"),
        (designs.batches, "within the levels of 'plate'", "each of the 40 levels was given an effect"),
        (designs.families, "within the levels of 'family_id'", "taken as 250 clusters"),
        (designs.wards, "within the levels of 'ward_id'", "taken as 60 clusters"),
        (designs.replicates, "where they are nearly equal in their measurements", "taken as 150 clusters"),
        (designs.wide_batches, "within the levels of 'plate_id'", "each of the 20 levels was given an effect"),
        (designs.wide_series, "along the order of the rows", "the order moved no estimate"),
        (designs.stations, "along 'date' within each level of 'station'", "the rows just before each row"),
        (
            designs.short_panel,
            "within the levels of 'firm_id'",
            "effect of its own, and they were taken as 60 clusters",
        ),
    ],
)
def test_a_note_says_what_was_found_what_was_done_and_how_to_override_it(design, found, done):
    data = design(rng(1))
    result = paribus.select(data.X, data.y, rng=0)
    assert result.settings["dependence"] == found
    assert any(done in note and "dependence='ignore'" in note for note in result.notes)
    assert "not promised" not in result.guarantee


@pytest.mark.parametrize(
    "options",
    [{"count": 2}, {"count": 30, "days": 20, "levels": 1, "lost": 0.03}, {"memory": 0, "levels": 1, "lost": 0.02}],
)
def test_each_row_follows_the_last_of_its_station(options):
    count, days, lost = options.get("count", 5), options.get("days", 100), options.get("lost", 0)
    X = designs.stations_in_turns(rng(0), **options | {"count": count, "days": days, "lost": 0}).X
    kept = np.flatnonzero(rng(1).random(len(X)) >= lost)
    turns = in_turns(Timeline("", kept.astype(float)), (X[kept] - X[kept].mean(0)).T)
    stations, tracks = kept[turns.order] % count, turns.series.groups[turns.order]
    assert (np.diff(tracks) == 0).mean() > 0.85
    assert (np.diff(stations)[np.diff(tracks) == 0] == 0).mean() > 0.95


@pytest.mark.parametrize("memory", [0, 0.9])
def test_one_series_takes_no_turns(memory):
    X = designs.short_series(rng(0), 500, memory).X
    assert in_turns(Timeline("", np.arange(500.0)), (X - X.mean(0)).T) is None


@pytest.mark.parametrize(
    ("data", "found"),
    [(designs.stations_in_turns(rng(0), 4, 100), "4 rows apart"), (designs.very_short_walks(rng(0)), "the rows")],
)
@pytest.mark.usefixtures("followers_unchecked")
def test_turns_and_short_series_lose_their_false_findings_and_keep_their_estimates(data, found):
    result, trusted = (paribus.select(data.X, data.y, dependence=each, rng=0) for each in ("auto", "ignore"))
    assert result.settings["dependence"].endswith(found)
    assert set(result.selected) == set(data.support) < set(trusted.selected)
    # A false finding can be a curve, which is given no slope.
    moved = (result.to_frame().set_index("name").effect - trusted.to_frame().set_index("name").effect).abs()
    assert moved.count() >= len(moved) - 1
    assert moved.max() < 1e-6


@pytest.mark.parametrize("name", ["chick", "bird"])
def test_a_column_that_names_the_clusters_is_no_variable_but_its_band_is(name):
    bird, day = np.divmod(np.arange(240), 8)
    X = pd.DataFrame({name: bird + 1, "day": day, "feed": bird // 10})
    result = paribus.select(X, rng(0).normal(day + 2 * X.feed + rng(1).standard_normal(30)[bird]), rng=0)
    assert (set(result.selected), result.settings["clusters"]) == ({"day", "feed"}, 30)


def test_columns_that_describe_few_clusters_do_not_take_their_levels():
    data = designs.few_clusters(rng(0))
    result = paribus.select(data.X, data.y, clusters=data.X["clinic_id"], rng=0)
    assert {each for members in result.sets for each in members} == set(data.X.columns[data.support])


@pytest.mark.parametrize("design", designs.INDEPENDENT)
def test_rows_that_are_only_sorted_or_equal_by_chance_are_left_alone(design):
    data = design(rng(1))
    found, trusted = (paribus.importance(data.X, data.y, dependence=each, rng=0) for each in ("auto", "ignore"))
    assert found.settings["dependence"] is None
    assert found.pvalue == pytest.approx(trusted.pvalue, rel=1e-3)


@pytest.mark.parametrize("is_series", [False, True])
@pytest.mark.parametrize("method", ["robust-cpi", "sage"])
@pytest.mark.usefixtures("followers_unchecked")
def test_the_order_widens_the_intervals_of_importances_and_moves_no_estimate(is_series, method):
    data = designs.alike_in_order(rng(5), is_series)
    found, trusted = (paribus.importance(data.X, data.y, method=method, dependence=each) for each in ("auto", "ignore"))
    (low, high), truth = found.confidence_interval(), np.array([1, 0.25, 0, 0, 0, 0])
    assert ((low <= truth) & (truth <= high)).all()
    assert (trusted.confidence_interval()[0][2:] > 0).any()
    assert found.estimate == pytest.approx(trusted.estimate)


def test_copies_count_once_whatever_their_row_numbers():
    data = paribus.datasets.simulate("linear", n=80, p=8, rng=0)
    X, rows = pd.DataFrame(data.X).add_prefix("x"), np.append(np.arange(80), rng(0).integers(0, 80, 100))
    joined = paribus.select(X.iloc[rows].assign(row_id=np.arange(180)), data.y[rows], rng=0)
    assert joined.settings["rows"] == 80
    assert joined.pvalue[:8] == pytest.approx(paribus.select(X, data.y, rng=0).pvalue)
    assert paribus.select(X.iloc[rows], data.y[rows], dependence="ignore", rng=0).settings["rows"] == 180


def test_batch_effects_do_not_make_a_wide_table_look_determined():
    data = designs.wide_batches(rng(0))
    result = paribus.select(data.X, data.y, rng=0)
    assert set(data.X.columns[data.support]) <= set(result.selected)
    assert not any("exact functions" in note for note in result.notes)


def test_the_batch_and_the_date_can_themselves_be_found():
    plates = designs.batches(rng(0), 20, 40)
    assert "plate" in paribus.select(plates.X, plates.y, rng=0).selected
    data = designs.seasonal(rng(0), 1460)
    assert "date" in paribus.select(data.X, data.y, rng=0).selected


@pytest.mark.parametrize("levels", [3, 12])
def test_the_arms_of_a_lone_factor_are_not_copies(levels):
    arm = rng(0).integers(0, levels, 300)
    result = paribus.select(pd.DataFrame({"arm": [f"arm {k}" for k in arm]}), rng(1).normal(2 * arm / levels), rng=0)
    assert (result.selected, result.settings["dependence"]) == (["arm"], None)


def test_a_table_that_the_adjustment_uses_up_gives_an_empty_answer():
    period = np.arange(300) // 60
    result = paribus.select(np.column_stack([period > 2, period % 2]), rng(0).normal(period), time=period, rng=0)
    assert result.selected == []
    assert any("batches and times that were adjusted for" in note for note in result.notes)


def test_a_coarse_time_does_not_end_the_search(series):
    time = np.arange(400) % 40
    assert "order of the rows" in paribus.select(series.X, series.y, time=time, rng=0).settings["dependence"]


def test_periods_that_cut_across_clusters_get_effects_or_void_the_promise():
    period, firm = np.divmod(np.arange(900), 30)
    values = rng(0).normal(rng(1).standard_normal((30, 9))[period], 0.7)
    X, y = values[:, :8], values[:, 0] + values[:, 8]
    told, untold = (paribus.select(X, y, clusters=firm, time=time, rng=0) for time in (period, None))
    assert any("each of the 30 times" in note for note in told.notes)
    assert "not promised" not in told.guarantee
    assert "not promised" in untold.guarantee


def test_many_missing_dates_or_batches_void_the_promise(series, plates):
    dates, rows = pd.Series(pd.date_range("2020-01-01", periods=400)), rng(0).permutation(400)
    dated = pd.DataFrame(series.X).add_prefix("x").assign(date=dates.where(np.arange(400) % 5 > 0))
    unlabelled = plates.X.assign(plate=plates.X["plate"].where(np.arange(300) % 5 > 0))
    for X, y in (dated.iloc[rows], series.y[rows]), (unlabelled, plates.y):
        assert "which is missing for 20% of them" in paribus.select(X, y, rng=0).guarantee


def test_time_gives_the_order_of_shuffled_rows(series):
    shuffled = rng(0).permutation(400)
    X, y = series.X[shuffled], series.y[shuffled]
    assert paribus.select(X, y, rng=0).settings["dependence"] is None
    timed, ordered = paribus.select(X, y, time=shuffled, rng=0), paribus.select(series.X, series.y, rng=0)
    assert timed.settings["clusters"] == 25
    assert timed.selected == ordered.selected == list(series.support)


@pytest.mark.parametrize("table", ["series", "plates"])
@pytest.mark.parametrize(
    ("procedure", "options"),
    [
        ("select", {"model": Ridge(), "sampler": Ridge()}),
        ("select", {"features": "auto", "cv": 25}),
        ("importance", {}),
        ("importance", {"method": "loco", "model": Ridge()}),
        ("knockoffs", {}),
    ],
)
def test_every_procedure_allows_for_it(procedure, options, table, request):
    data = request.getfixturevalue(table)
    result = getattr(paribus, procedure)(data.X, data.y, rng=0, **options)
    assert result.settings["dependence"] is not None
    assert "not promised" not in result.select(fdr=0.3).guarantee


@pytest.mark.parametrize(
    ("procedure", "options", "reason"),
    [
        ("knockoffs", {"method": "lasso"}, "method='lasso' cannot allow for"),
        (
            "importance",
            {"cv": KFold(3, shuffle=True), "model": Ridge(), "estimand": "model"},
            "rows that are alike on both sides",
        ),
    ],
)
def test_where_it_cannot_the_rate_is_not_promised(procedure, options, reason, series, tmp_path):
    getattr(paribus, procedure)(series.X, series.y, rng=0, **options).save(tmp_path / "run.json")
    guarantee = paribus.load(tmp_path / "run.json").select(fdr=0.2).guarantee
    assert guarantee.startswith("The error rate is not promised, because")
    assert reason in guarantee


def test_unlabeled_rows_are_set_aside_with_a_note(series):
    result = paribus.select(series.X, series.y, unlabeled=series.X[:50] + 1, time=np.arange(400), rng=0)
    assert result.settings["unlabeled_rows"] == 0
    assert any("unlabeled rows were not used" in note for note in result.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": ["early", "late"] * 200}, "numbers or dates, not labels"),
        ({"time": np.where(np.arange(400) == 4, np.nan, np.arange(400))}, "Row 5 has no time"),
        ({"time": np.ones(400)}, "same time"),
        ({"strata": np.arange(400)}, "Most strata hold a single"),
        ({"strata": [None, "a"] * 200}, "Row 1 has no stratum"),
        ({"dependence": "no"}, "dependence must be one of"),
    ],
)
def test_bad_structure_is_named(options, message, series):
    with pytest.raises(InputError, match=message):
        paribus.select(series.X, series.y, **options)


def test_the_patients_of_pbcseq_are_noticed(real_file):
    visits = pd.read_csv(real_file("pbcseq"))
    result = paribus.select(visits.drop(columns="bili"), np.log(visits["bili"]), rng=0)
    assert (result.settings["dependence"], result.settings["clusters"]) == ("within the levels of 'id'", 312)


@pytest.mark.parametrize("seed", range(4))
def test_subjects_with_slopes_of_their_own_become_clusters_and_the_mean_slope_is_found(seed):
    rng, subject, day = np.random.default_rng(seed), np.arange(180) // 10, np.arange(180) % 10
    y = rng.normal(rng.normal(250, 25, 18)[subject] + rng.normal(10, 8, 18)[subject] * day, 20)
    result = paribus.select(pd.DataFrame({"day": day, "subject": [f"S{k}" for k in subject]}), y)
    assert (result.selected, result.settings["clusters"]) == (["day"], 18)
