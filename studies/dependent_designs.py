"""Tables whose rows depend on each other, and tables that only look so. No option tells `select` which is which."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from paribus.datasets import Simulation
from paribus.datasets._simulation import Rng, chain, planted
from studies import real_tables

_MEASURED = ("Age", "Weight", "Height", "Pulse", "BPSys1", "BPDia1", "TotChol", "DirectChol", "Poverty", "UrineVol1")


def _with(X: np.ndarray, **columns: Any) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x").assign(**columns)


def _series(rng: Rng, rows: int, count: int, correlation: float) -> np.ndarray:
    return chain(rng, count, rows, correlation).T


def repeated(rng: Rng) -> Simulation:
    """Each of 200 rows stands one to five times."""
    signal, support = planted(rng, X := chain(rng, 200, 40, 0.5), 5, 0.5)
    rows = rng.permutation(np.arange(200).repeat(rng.integers(1, 6, 200)))
    return Simulation(X[rows], rng.normal(signal)[rows], support)


def autocorrelated(rng: Rng, rows: int = 1000, columns: int = 30) -> Simulation:
    """Rows in time order, with no column for the time."""
    signal, support = planted(rng, X := _series(rng, rows, columns, 0.85), 5, 0.5)
    return Simulation(X, signal + _series(rng, rows, 1, 0.85)[:, 0], support)


def seasonal(rng: Rng, days: int = 2920) -> Simulation:
    """Every column has seasons of its own. So has the outcome, and so the date matters."""
    year, shifts = np.arange(days) / 365.25 * 2 * np.pi, rng.uniform(0, 2 * np.pi, (2, 10))
    X = rng.normal(np.sin(year[:, None] + shifts[0]) + np.sin(2 * year[:, None] + shifts[1]) / 2)
    signal, support = planted(rng, X, 3, 0.3)
    y = rng.normal(signal + 2 * np.sin(year) + np.cos(2 * year))
    return Simulation(_with(X, date=pd.date_range("2019-01-01", periods=days)), y, np.append(support, 10))


def undated_seasons(rng: Rng) -> Simulation:
    """The same in order of time, with no date."""
    data = seasonal(rng, 1460)
    return Simulation(data.X.drop(columns="date"), data.y, data.support[:-1])


def slow_drift(rng: Rng) -> Simulation:
    """The outcome and every column drift slowly under their noise, with no column for the time."""
    values = rng.normal(0.7 * _series(rng, 1000, 16, 0.98))
    signal, support = planted(rng, X := values[:, :15], 4, 0.4)
    return Simulation(X, signal + values[:, 15], support)


def batches(rng: Rng, count: int = 40, size: int = 20) -> Simulation:
    """Numbered plates, each of which shifts every column and the outcome."""
    plate = rng.permutation(count * size) // size
    signal, support = planted(rng, X := rng.normal(rng.standard_normal((count, 30))[plate]), 5, 0.4)
    y = rng.normal(signal + rng.standard_normal(count)[plate])
    return Simulation(_with(X, plate=plate + 1), y, np.append(support, 30))


def sites(rng: Rng) -> Simulation:
    """The same with only five."""
    return batches(rng, 5, 160)


def trends(rng: Rng) -> Simulation:
    """Correlated random walks with drifts, and noise that is one too."""
    X = (chain(rng, 400, 20, 0.5) + 0.1 * rng.standard_normal(20)).cumsum(0)
    signal, support = planted(rng, X, 4, 0.4)
    return Simulation(X, signal + rng.normal(0.1, 1, 400).cumsum(), support)


def panel(rng: Rng, firms: int = 40, years: int = 25) -> Simulation:
    """Each firm has a level and a history of its own, and each year a shock for all. The year matters."""
    own = chain(rng, firms * 21, years, 0.7).reshape(firms, 21, years).swapaxes(1, 2)
    values = (own + rng.standard_normal((firms, 1, 21)) + 0.7 * rng.standard_normal((years, 21))).reshape(-1, 21)
    signal, support = planted(rng, X := values[:, :20], 4, 0.4)
    firm, year = np.divmod(np.arange(firms * years), years)
    return Simulation(_with(X, firm=firm, year=2000 + year), signal + values[:, 20], np.append(support, 21))


def families(rng: Rng) -> Simulation:
    """Shuffled siblings, who share genotypes and a home. Only an identifier tells them."""
    family = rng.permutation(np.arange(250).repeat(rng.integers(1, 8, 250)))
    X = rng.binomial(1, rng.binomial(2, 0.3, (2, 250, 40))[:, family] / 2).sum(0).astype(float)
    signal, support = planted(rng, X, 5, 0.6)
    y = rng.normal(signal + rng.standard_normal(250)[family], 0.6)
    return Simulation(_with(X, family_id=[f"F{k}" for k in family]), y, support)


def wards(rng: Rng) -> Simulation:
    """A yes-or-no outcome in sixty wards, which differ in risk. Half the columns describe the ward."""
    ward = rng.permutation(1500) // 25
    X = rng.standard_normal((60, 20))[ward] + rng.standard_normal((1500, 20)) * (np.arange(20) < 10)
    signal, support = planted(rng, X[:, :10], 4, 0.6)
    y = rng.random(1500) < expit(signal + rng.standard_normal(60)[ward])
    return Simulation(_with(X, ward_id=ward), y.astype(int), support)


def weeks(rng: Rng) -> Simulation:
    """A daily yes or no with a weekly rhythm and spells, as the columns have. The rows are shuffled."""
    day = rng.permutation(1400)
    values = (_series(rng, 1400, 16, 0.8) + 0.7 * rng.standard_normal((7, 16))[np.arange(1400) % 7])[day]
    signal, support = planted(rng, X := values[:, :15], 4, 0.7)
    y = rng.random(1400) < expit(signal + 1.5 * values[:, 15])
    date = pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")
    return Simulation(_with(X, date=date), y.astype(int), np.append(support, 15))


def unnamed_visits(rng: Rng) -> Simulation:
    """Patients' visits in runs of rows, with no column for the patient."""
    patient = np.arange(150).repeat(rng.integers(2, 9, 150))
    signal, support = planted(rng, X := rng.normal(chain(rng, 150, 30, 0.5)[patient], 0.6), 5, 0.5)
    return Simulation(X, rng.normal(signal + rng.standard_normal(150)[patient], 0.6), support)


def alike_in_order(rng: Rng, is_series: bool) -> Simulation:
    """Independent columns with the indices 1, 1/4 and 0, as a series or as runs of ten visits."""
    visits = rng.normal(np.sqrt(0.8) * rng.standard_normal((60, 7)).repeat(10, 0), np.sqrt(0.2))
    values = _series(rng, 600, 7, 0.9) if is_series else visits
    return Simulation(values[:, :6], values[:, [0, 1, 6]] @ [1, 0.5, 1], np.arange(2))


def replicates(rng: Rng) -> Simulation:
    """Each of 150 samples is measured four times. The rows are shuffled, and no column names the sample."""
    sample = rng.permutation(600) // 4
    signal, support = planted(rng, X := chain(rng, 150, 30, 0.5), 5, 0.6)
    return Simulation(rng.normal(X[sample], 0.2), rng.normal(signal)[sample], support)


def wide_batches(rng: Rng) -> Simulation:
    """So many columns that together they give the plate away. The plate is only an identifier."""
    plate = rng.permutation(200) // 10
    signal, support = planted(rng, X := rng.normal(rng.standard_normal((20, 300))[plate]), 4, 0.7)
    return Simulation(_with(X, plate_id=plate), rng.normal(signal + 1.5 * rng.standard_normal(20)[plate]), support)


def wide_series(rng: Rng) -> Simulation:
    """A short series of 300 columns, which follow eight slow factors."""
    X = rng.normal(_series(rng, 200, 8, 0.9) @ rng.normal(0, 8**-0.5, (8, 300)))
    signal, support = planted(rng, X, 4, 0.7)
    return Simulation(X, rng.normal(signal + 1.5 * _series(rng, 200, 1, 0.9)[:, 0]), support)


def short_walks(rng: Rng) -> Simulation:
    """A hundred steps of random walks."""
    signal, support = planted(rng, X := chain(rng, 100, 10, 0.5).cumsum(0), 2, 0.7)
    return Simulation(X, signal + rng.normal(0.1, 1, 100).cumsum(), support)


def stations(rng: Rng, count: int = 5, days: int = 160) -> Simulation:
    """A few stations, each with series of its own, listed day by day. The stations have the same means."""
    values = chain(rng, 11 * count, days, 0.85).reshape(11, count, days).T.reshape(-1, 11)
    signal, support = planted(rng, X := values[:, :10], 3, 0.6)
    day, station = np.divmod(np.arange(count * days), count)
    table = _with(X, station=[f"S{k}" for k in station], date=pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"))
    return Simulation(table, signal + values[:, 10], support)


def short_panel(rng: Rng, firms: int = 60, years: int = 12) -> Simulation:
    """Too few years for a series, yet each firm has a level and a history of its own. The rows are shuffled."""
    own = chain(rng, 16 * firms, years, 0.85).reshape(16, firms, years) + rng.normal(0, 0.7, (16, firms, 1))
    values = own.reshape(16, -1).T[rows := rng.permutation(firms * years)]
    signal, support = planted(rng, X := values[:, :15], 4, 0.6)
    return Simulation(_with(X, firm_id=rows // years), signal + values[:, 15], support)


def stations_in_turns(
    rng: Rng,
    count: int = 4,
    days: int = 200,
    memory: float = 0.9,
    levels: float = 0,
    shocks: float = 0,
    lost: float = 0,
) -> Simulation:
    """Each day lists all stations, and no column names either. Stations may have `levels` of their own and days
    `shocks` for all, and a share of the rows may be `lost`, so that the turn slips."""
    values = _series(rng, days, 11 * count, memory).reshape(days, count, 11) + rng.normal(0, levels, (count, 11))
    values = (values + rng.normal(0, shocks, (days, 1, 11))).reshape(-1, 11)[rng.random(count * days) >= lost]
    signal, support = planted(rng, X := values[:, :10], 3, 0.6)
    return Simulation(X, signal + values[:, 10], support)


def slipping_turns(rng: Rng) -> Simulation:
    """Fifty stations with levels of their own, for twenty days. One row in thirty is lost."""
    return stations_in_turns(rng, 50, 20, 0.7, levels=1, lost=0.03)


def turns_with_shocks(rng: Rng) -> Simulation:
    """Twenty-four stations with levels of their own, and a shock for all on each day."""
    return stations_in_turns(rng, 24, 40, 0.7, levels=0.7, shocks=0.7)


def yes_or_no_in_turns(rng: Rng) -> Simulation:
    """Six stations with levels of their own, and a few rows lost."""
    data = stations_in_turns(rng, 6, 200, levels=0.7, lost=0.01)
    return replace(data, y=(rng.random(len(data.y)) < expit(2 * (data.y - data.y.mean()))).astype(int))


def short_series(rng: Rng, rows: int = 50, memory: float = 0.8) -> Simulation:
    """So few rows that the columns which drift with the outcome hide much of its dependence."""
    signal, support = planted(rng, X := _series(rng, rows, 10, memory), 2, 1.0)
    return Simulation(X, signal + _series(rng, rows, 1, memory)[:, 0], support)


def very_short_walks(rng: Rng) -> Simulation:
    """Fifty steps of random walks."""
    signal, support = planted(rng, X := rng.standard_normal((50, 10)).cumsum(0), 2, 1.0)
    return Simulation(X, signal + rng.standard_normal(50).cumsum(), support)


def few_clusters(
    rng: Rng, count: int = 15, described: int = 6, unevenness: float = 0, blur: float = 0, own: np.ndarray | None = None
) -> Simulation:
    """Ten columns of the rows' `own`, of which three matter, and null ones that describe the clinics, up to a `blur`.
    The logarithms of the clinics' sizes have the spread `unevenness`. The last column numbers them."""
    own = chain(rng, 600, 10, 0.3) if own is None else own
    shares = np.exp(unevenness * rng.standard_normal(count))
    clinic = rng.permutation(
        np.append(np.arange(3 * count) // 3, rng.choice(count, len(own) - 3 * count, p=shares / shares.sum()))
    )
    signal, support = planted(rng, own, 3, 0.3)
    X = np.column_stack([own, rng.normal(rng.standard_normal((count, described))[clinic], blur)])
    return Simulation(
        _with(X, clinic_id=clinic), rng.normal(signal + 0.7 * rng.standard_normal(count)[clinic]), support
    )


def uneven_clusters(rng: Rng) -> Simulation:
    """Twenty clinics, a few of which hold most of the rows."""
    return few_clusters(rng, 20, 6, 1.2)


def surveyed_clusters(rng: Rng) -> Simulation:
    """A dozen clinics, eight columns that nearly describe them, and a health survey's measurements."""
    survey = real_tables.TABLES["survey"](rng)[list(_MEASURED)].to_numpy(float)
    return few_clusters(rng, 12, 8, 0.5, 0.1, (survey - survey.mean(0)) / survey.std(0))


def spectra_in_turns(rng: Rng, count: int = 5) -> Simulation:
    """Real series, far smoother than an autoregression: each column holds the spectra of five samples in turns."""
    spectra = real_tables.TABLES["spectra"](rng).sample(10 * count, random_state=rng).to_numpy(float)
    X = ((spectra - spectra.mean(0)) / spectra.std(0)).T.reshape(-1, 10)
    signal, support = planted(rng, X, 3, 1.5)
    return Simulation(X, signal + _series(rng, len(X) // count, count, 0.9).ravel(), support)


def numbered_hospitals(rng: Rng) -> Simulation:
    """Eighteen hospitals of unequal size, each with a level of its own, under numbers that mean nothing."""
    hospital = rng.choice(18, 500, p=rng.dirichlet(np.full(18, 3)))
    signal, support = planted(rng, X := rng.normal(rng.normal(0, 0.5, (18, 10))[hospital]), 3, 0.3)
    y, numbers = rng.normal(signal + rng.normal(0, 0.7, 18)[hospital]), 1 + rng.choice(40, 18, replace=False)
    return Simulation(_with(X, hospital=numbers[hospital]), y, np.append(support, 10))


def in_turns(rng: Rng) -> Simulation:
    """An experiment that runs through the combinations of three factors again and again."""
    factors = np.column_stack(np.unravel_index(np.arange(240) % 12, (2, 3, 2)))
    X = np.column_stack([factors, rng.standard_normal((240, 10))])
    return Simulation(X, rng.normal(0.7 * factors.sum(1)), np.arange(3))


def sorted_by_outcome(rng: Rng) -> Simulation:
    signal, support = planted(rng, X := chain(rng, 500, 40, 0.5), 8, 0.25)
    rows = np.argsort(y := rng.normal(signal))
    return Simulation(X[rows], y[rows], support)


def sorted_unrelated(rng: Rng) -> Simulation:
    """By the outcome, among columns that are independent of each other."""
    rows = np.argsort(y := rng.normal((X := rng.standard_normal((600, 6)))[:, :2] @ [1, 0.5]))
    return Simulation(X[rows], y[rows], np.arange(2))


def sorted_in_groups(rng: Rng) -> Simulation:
    """By a flag that matters, and then cases after controls."""
    X = np.column_stack([chain(rng, 800, 29, 0.5), rng.integers(0, 2, 800)])
    signal, support = planted(rng, X[:, :29], 5, 0.7)
    y = (rng.random(800) < expit(signal + 1.5 * X[:, 29] - 0.75)).astype(int)
    rows = np.lexsort([y, X[:, 29]])
    return Simulation(X[rows], y[rows], np.append(support, 29))


def sorted_by_column(rng: Rng) -> Simulation:
    """By a column that acts along a curve."""
    X = chain(rng, 500, 30, 0.6)
    X = X[X[:, 0].argsort()]
    return Simulation(X, rng.normal(np.sin(2 * X[:, 0]) + 0.4 * X[:, 5:25:5].sum(1)), np.arange(0, 25, 5))


def listed_by_outcome(rng: Rng) -> Simulation:
    """In two blocks, by a later event that follows the outcome and two null columns, and that the table lacks."""
    X = rng.standard_normal((1000, 12))
    y = rng.normal(X[:, :2].sum(1) + 0.15 * X[:, 2:4].sum(1))
    rows = np.argsort(rng.normal(y + X[:, 4:6].sum(1)) > 0.5, kind="stable")
    return Simulation(X[rows], y[rows], np.arange(4))


def listed_by_keys(rng: Rng) -> Simulation:
    """By a band of one column, then by a flag, and then by a score that the table lacks."""
    X = chain(rng, 2000, 12, 0.4)
    X[:, 1] = X[:, 1] > 0
    y = rng.normal(0.5 * X[:, 0] + 0.25 * X[:, 1] + 0.12 * X[:, 2:4].sum(1))
    rows = np.lexsort([rng.normal(y + X[:, 6]), X[:, 1], np.floor(X[:, 0])])
    return Simulation(X[rows], y[rows], np.arange(4))


def few_flags(rng: Rng) -> Simulation:
    """Most rows equal others by chance."""
    signal, support = planted(rng, X := (chain(rng, 1000, 8, 0.6) > 0.5).astype(float), 3, 1.0)
    return Simulation(X, (rng.random(1000) < expit(signal)).astype(int), support)


DEPENDENT = (
    *(repeated, autocorrelated, seasonal, batches, sites, trends, panel, families, wards, weeks, unnamed_visits),
    *(replicates, wide_batches, wide_series, short_walks, stations, short_panel, undated_seasons, slow_drift),
    *(stations_in_turns, slipping_turns, turns_with_shocks, yes_or_no_in_turns, short_series, very_short_walks),
    *[spectra_in_turns] * real_tables.has_data(),
)
FEW_CLUSTERS = (few_clusters, uneven_clusters, *[surveyed_clusters] * real_tables.has_data())
LISTED = (listed_by_outcome, listed_by_keys)
"""Independent rows, whose order looks like dependence."""
INDEPENDENT = (sorted_by_outcome, sorted_unrelated, sorted_in_groups, sorted_by_column, few_flags, in_turns)
