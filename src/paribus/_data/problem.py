"""All of the user's data, checked and ready for the statistics."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from paribus._data.assignment import assigning_columns
from paribus._data.cells.codes import Missing
from paribus._data.cells.identifiers import are_too_many
from paribus._data.censoring import censoring_notes
from paribus._data.copies import copied_rows
from paribus._data.encoding import Vector
from paribus._data.features import FeatureChoice, Features, locate, resolve_features
from paribus._data.frames import Inputs, Table, column_names, is_frame, read_table
from paribus._data.frequencies import IF_COUNTS, checked_counts, unnamed_counts, weight_notes
from paribus._data.limits import DEPENDENCE, MIN_CLUSTERS, MIN_ROWS, check_size
from paribus._data.matching import check_sets, fixed_by_sets, lone_rows, refuse_unnamed_sets
from paribus._data.outcome import Response, read_labels, read_response
from paribus._data.packed import columns_of, taken
from paribus._data.sampling import Sampling, crossed, numbered
from paribus._data.screening import Screening, coded_labels, row_numbers, screen_columns
from paribus._data.shared import Shared, Succession
from paribus._data.strays import stray_notes
from paribus._data.summaries import refuse_summary_rows
from paribus._errors import InputError, NothingToTestError, check_choice, listing, unknown_column
from paribus._progress import step
from paribus._types import Bools, Floats, Ints, Name


class Given(NamedTuple):
    """What a table in canonical order keeps of the user's."""

    table: Table
    """Without rows."""
    places: Ints
    """Where each of its columns now stands."""


class Block(NamedTuple):
    """What one block of a taller table's rows must know, so that its estimates can be pooled with the others'."""

    is_first: bool
    """The first gives all that is not pooled."""
    groups: csr_array
    """(groups, rows), for groupings that cut across the blocks, one after another."""
    references: Mapping[Name, str]
    """For labels, the level that the first block compared the others with."""
    cells: Callable[[int], tuple[Ints, int]]
    """For a feature, each row's cell among the columns that predict it, and the number of cells."""


@dataclass(frozen=True)
class Problem:
    table: Table
    response: Response
    """The outcome as it was read, which a family interprets."""
    sampling: Sampling
    features: Features
    active: Bools
    """The columns that every test conditions on: all but constants and identifiers."""
    unlabeled: Floats
    """More rows for the sampler, laid out like `table.values`."""
    kept: Bools
    """Which of the user's rows are in `table`."""
    rows: Ints
    """The position of each of those among the user's. In a table of counts, they repeat."""
    notes: tuple[str, ...]
    distinct: Ints
    """The number of different values in each column."""
    time: Vector | None = None
    """As the user gave it."""
    shared: Shared = field(default_factory=Shared)
    dependence: tuple[str, ...] = ()
    """What the rows were found to depend on each other by, each to follow "alike"."""
    doubts: tuple[str, ...] = ()
    """Why the error rate is not promised, each to follow "because"."""
    given_clusters: Ints | None = None
    """The user's own. Those of `sampling` may also have been found from the data."""
    warnings: tuple[str, ...] = ()
    """Notes that question the whole analysis, and so come first."""
    missingness: tuple[tuple[Name, float], ...] = ()
    """The columns whose being missing predicts the outcome, with p-values."""
    forms: Mapping[int, int] = field(default_factory=dict)
    """For each column that is only another form of a variable, that variable's column."""
    succession: Succession | None = None
    given: Given | None = None
    block: Block | None = None

    def as_given(self, values: Floats) -> "Problem":
        """As the user's model needs it, with these `values` in the user's order of columns."""
        if self.given is None:
            return replace(self, table=replace(self.table, values=values))
        table, places = self.given
        return replace(self, table=replace(table, values=values), active=self.active[places], shared=Shared())

    def without(self, columns: Sequence[int]) -> "Problem":
        """These are then neither tested nor held equal."""
        active = self.active & ~np.isin(np.arange(len(self.active)), columns)
        tested = self.features.tested & [active[each].any() for each in self.features.columns]
        forms = {form: base for form, base in self.forms.items() if active[base]}
        return replace(self, active=active, features=replace(self.features, tested=tested), forms=forms)

    @property
    def is_later_block(self) -> bool:
        return self.block is not None and not self.block.is_first

    @property
    def is_series(self) -> bool:
        """Whether the rows drift or cycle along their order, with no time named."""
        return self.succession is not None and self.succession.is_series

    @cached_property
    def categorical(self) -> Bools:
        """The columns with three or more unordered levels. Two levels are as good as a number."""
        mask = np.zeros(len(self.table.names), dtype=bool)
        mask[[j for j, levels in self.table.levels.items() if len(levels) > 2]] = True
        mask[list(self.shared.labels)] = True
        mask[coded_labels(self.table, self.active)] = True
        return mask

    @cached_property
    def drawn_columns(self) -> list[Ints]:
        """For each feature, the columns that a draw replaces: its active ones."""
        return [columns[self.active[columns]] for columns in self.features.columns]

    @property
    def adjusted(self) -> tuple[Name, ...]:
        """The columns that are held equal, but are in no feature."""
        others = np.setdiff1d(np.flatnonzero(self.active), np.concatenate(self.features.columns))
        return tuple(self.table.names[j] for j in others)

    @cached_property
    def tested_columns(self) -> tuple[Ints, list[Ints]]:
        """The positions of the tested features, in the order of their columns, and the drawn columns of each."""
        tested, drawn = np.flatnonzero(self.features.tested), self.drawn_columns
        tested = tested[np.lexsort([[drawn[k].min() for k in tested], [len(drawn[k]) for k in tested]])]
        return tested, [self.drawn_columns[k] for k in tested]


@step("Checking the table")
def prepare(
    X: Any,
    y: Any,
    *,
    features: FeatureChoice = None,
    clusters: Any = None,
    sample_weight: Any = None,
    unlabeled: Any = None,
    time: Any = None,
    strata: Any = None,
    labels: Any = None,
    missing: Any = None,
    frequency: Any = None,
    dependence: str = "auto",
    left_out: Mapping[str, Bools] | None = None,
    packs: bool = False,
    **companions: Any,
) -> Problem:
    """`left_out` holds more rows to drop, as in `Response.unusable`. `companions` go to `read_response`.

    With `packs`, a large table of bytes stays so, which only the built-in models can read.
    """
    check_choice("dependence", dependence, DEPENDENCE)
    table = (inputs := Inputs(X, labels, missing, packs and unlabeled is None)).table
    if not table.names:
        raise InputError("X has no columns.")
    _check_finite(table, "Column")
    target = read_response(y, inputs, **companions)
    weights = np.ones(len(target.values)) if sample_weight is None else _read_weights(sample_weight, inputs)
    counts = np.ones(len(weights), dtype=int)
    if frequency is not None:
        counts = checked_counts(_read_weights(frequency, inputs, "frequency"), table, target)
    units = target.matched if clusters is None else read_labels(clusters, "clusters", "cluster", inputs)
    cluster = None if units is None else units.values
    stratum = None if strata is None else read_labels(strata, "strata", "stratum", inputs).values
    moments = None if time is None else _read_time(time, inputs)
    if target.matched is not None and time is not None:
        raise InputError("Matched rows are compared only within their sets, so leave out time (--time).")

    numeric = np.setdiff1d(np.arange(len(table.names)), [*table.levels, *table.dates]).astype(int)
    refuse_summary_rows(table.values, numeric, target.values if target.levels is None else None)

    notes, warnings, numbering = [*inputs.notes.sentences(), *inputs.check_missing()], [], set()
    if frequency is not None:
        numbering = row_numbers(table)
        notes.append(
            f"The frequencies make {counts.sum():,} observations of {len(counts):,} rows, and no dependence among them "
            "was sought. If they are a survey's weights, the p-values are far too small: pass sample_weight (--weight)."
        )
    elif sample_weight is None:
        warnings = unnamed_counts(table, target)
    elif strata is None:
        notes += weight_notes(weights, table, target)
    hint = "".join(f" {each}" for each in (*warnings, *notes) if each in warnings or each.endswith(IF_COUNTS))
    if cluster is not None and stratum is not None:
        if (nested := crossed(cluster, stratum)).max() >= len(np.unique(cluster)):
            notes.append(
                "Clusters with the same label in different strata were taken to be different clusters. If they are "
                "the same, leave out the strata."
            )
        cluster = nested.astype(float)
    kept = counts > 0
    for reason, dropped in (target.unusable() | {"with weight 0": weights == 0, **(left_out or {})}).items():
        if (dropped & kept).any():
            count = counts[dropped & kept].sum()
            notes.append(f"{count} row(s) {reason} were left out. If they differ from the rest, say so in your report.")
            kept &= ~dropped
    if (alone := lone_rows(target, kept)).any():
        notes.append(f"{alone.sum()} row(s) in matched sets without a case, or without a control, were left out.")
        kept &= ~alone
    # The user's clusters or times say which rows are different observations.
    has_copies = dependence == "auto" and cluster is None and frequency is None
    copies = _copies(table, target, moments, kept) if has_copies else np.arange(0)
    if len(copies):
        kept[copies] = False
        notes.append(
            f"{len(copies):,} row(s) repeat an earlier one in the outcome and every variable, far more than chance "
            "would give, so they were left out as copies. If they are separate observations, pass dependence='ignore' "
            "(--dependence ignore)."
        )
    rows = np.repeat(np.flatnonzero(kept), counts[kept])
    if len(rows) < MIN_ROWS:
        raise NothingToTestError(
            f"There are too few rows: {len(rows)} with an outcome, and at least {MIN_ROWS} are needed.{hint}"
        )
    table = table if kept.all() and frequency is None else table.take(rows)
    response = target.take(rows)
    sampling = Sampling.of(weights[rows], *(each if each is None else each[rows] for each in (cluster, stratum)))
    if response.matched is not None:
        check_sets(sampling, sets := numbered(response.matched.values))
        sampling = replace(sampling, sets=sets)
    notes += _check_strata(sampling)
    if sampling.n_units < MIN_CLUSTERS:
        raise InputError(f"There are too few clusters: {sampling.n_units}, and at least {MIN_CLUSTERS} are needed.")

    if (effective := len(rows) / np.mean(sampling.weights**2)) < MIN_CLUSTERS:
        raise InputError(
            f"The weights are so unequal that the rows are worth only {effective:.1f}, and at least {MIN_CLUSTERS} are "
            f"needed; trim the largest.{hint}"
        )

    given, groups = sampling.clusters, locate(features, table.names)
    requested = {j for columns in (groups or {}).values() for j in columns}
    requested |= {j for j in inputs.labels if not are_too_many(len(table.levels[j]), len(rows))}
    named = None if clusters is None else inputs.vector(clusters, "clusters", as_labels=True)
    named = named and replace(named, values=named.values[rows])
    trusts_rows = units is None and (dependence == "ignore" or frequency is not None)
    screening = _without_row_numbers(numbering - requested, table, screen_columns(table, requested, trusts_rows, named))
    if sampling.sets is not None:
        screening = _within_sets(table, sampling.sets, screening)
    elif dependence == "auto":
        refuse_unnamed_sets(response, table, given, screening.distinct)
    if response.treatment and (sites := assigning_columns(table, response.treatment.values, screening.distinct)):
        sampling, screening = _assigned_by(sites, table, sampling, screening, searches=dependence == "auto")
    resolved, feature_notes = resolve_features(groups, isinstance(features, Mapping), table.names, screening)
    extra, extra_notes = _read_unlabeled(unlabeled, table, screening.active, inputs)
    notes += screening.notes + feature_notes + extra_notes
    warnings += stray_notes(table, response, screening.active, rows, inputs)
    warnings += censoring_notes(response, table, screening.distinct)
    moments = moments and replace(moments, values=moments.values[rows])
    problem = Problem(
        table, response, sampling, resolved, screening.active, extra, kept, rows, tuple(notes), screening.distinct
    )
    alike = ("as copies",) * (len(copies) > 0)
    return replace(problem, time=moments, given_clusters=given, dependence=alike, warnings=tuple(warnings))


def _assigned_by(
    sites: list[int], table: Table, sampling: Sampling, screening: Screening, searches: bool
) -> tuple[Sampling, Screening]:
    """No level of such a label shows both arms, so its own mean would pass for a change in the effect."""
    notes, is_label = [], np.isin(np.arange(len(table.names)), [j for j in sites if j in table.levels])
    if searches and sampling.clusters is None:
        sampling = sampling.clustered(numbered(table.values[:, sites[0]]))
        notes.append(
            f"Each level of {table.names[sites[0]]!r} lies in one arm, so its {sampling.n_units:,} levels were taken "
            "as clusters. To override this, pass clusters (--cluster)."
        )
    if names := [table.names[j] for j in np.flatnonzero(is_label & screening.active)]:
        notes.append(
            f"Left out, as no level holds both arms; test what describes the levels instead: {listing(names)}."
        )
    active, testable = screening.active & ~is_label, screening.testable & ~is_label
    return sampling, replace(screening, active=active, testable=testable, notes=screening.notes + notes)


def _without_row_numbers(numbering: set[int], table: Table, screening: Screening) -> Screening:
    """Those of a table of counts, which no longer look like any once the rows repeat."""
    if not (found := np.isin(np.arange(len(table.names)), list(numbering)) & screening.active).any():
        return screening
    note = f"Left out as the numbers of the rows: {listing(table.names[j] for j in np.flatnonzero(found))}."
    active, testable = screening.active & ~found, screening.testable & ~found
    return replace(screening, active=active, testable=testable, notes=[*screening.notes, note])


def _within_sets(table: Table, sets: Ints, screening: Screening) -> Screening:
    """What was matched on stays among the columns, as it may change the effects of the others."""
    if not (fixed := fixed_by_sets(table, sets) & screening.testable).any():
        return screening
    names = listing(table.names[j] for j in np.flatnonzero(fixed))
    if not (testable := screening.testable & ~fixed).any():
        raise InputError(f"No column can be tested, as these are the same within every matched set: {names}.")
    note = f"Not tested, as they are the same within every matched set, which says nothing of their effects: {names}."
    return replace(screening, testable=testable, notes=[*screening.notes, note])


def _copies(table: Table, target: Response, time: Vector | None, kept: Bools) -> Ints:
    """The kept rows that repeat an earlier one. A join may have given them different row numbers."""
    rows = np.flatnonzero(kept)
    if len(rows) < MIN_ROWS:
        return rows[:0]
    values = table.values if kept.all() else taken(table.values, rows)
    given = [each[rows] for each in (*target.parts, *([] if time is None else [time.values]))]
    numbering = row_numbers(table)
    first = copied_rows([*given, *columns_of(values, (j for j in range(len(table.names)) if j not in numbering))])
    if first is None or len(np.unique(first)) < MIN_ROWS:
        return rows[:0]
    return rows[first != np.arange(len(rows))]


def _check_strata(sampling: Sampling) -> list[str]:
    if sampling.strata is None:
        return []
    if 2 * (alone := int((sampling.stratum_sizes == 1).sum())) > sampling.n_units:
        raise InputError("Most strata hold a single row or cluster, so the variance within them cannot be estimated.")
    note = f"{alone} of the strata hold one row or cluster, which widens the intervals; merge each with another."
    return [note] * (alone > 0)


def _check_finite(table: Table, what: str) -> None:
    infinite = np.isinf(table.values)
    if infinite.any():
        row, column = np.unravel_index(infinite.argmax(), infinite.shape)
        raise InputError(
            f"{what} {table.names[column]!r} is infinite in row {row + 1}; replace infinities or mark them as missing."
        )


def _read_weights(source: Any, inputs: Inputs, what: str = "sample_weight") -> Floats:
    vector, noun = inputs.vector(source, what), what.removeprefix("sample_")
    if vector.levels is not None or vector.is_date:
        raise InputError(f"The {'weights' if noun == 'weight' else 'frequencies'} must be numbers.")
    for fault, rows in (("missing or infinite", ~np.isfinite(vector.values)), ("negative", vector.values < 0)):
        if rows.any():
            raise InputError(f"The {noun} of row {rows.argmax() + 1} is {fault}; each must be 0 or more.")
    return vector.values


def _read_time(time: Any, inputs: Inputs) -> Vector:
    vector = inputs.vector(time, "time")
    if vector.levels is not None:
        raise InputError(f"The times must be numbers or dates, not labels such as {listing(vector.levels[:1])}.")
    if not (known := np.isfinite(vector.values)).all():
        raise InputError(f"Row {known.argmin() + 1} has no time; every row needs one.")
    if np.ptp(vector.values) == 0:
        raise InputError("Every row has the same time, so it gives no order.")
    return vector


def _read_unlabeled(unlabeled: Any, table: Table, active: Bools, inputs: Inputs) -> tuple[Floats, list[str]]:
    if unlabeled is None:
        return table.values[:0], []
    labels, missing = inputs.labels, inputs.missing
    by_name, named = is_frame(unlabeled), {table.names[j] for j in labels}
    if not by_name:
        missing = Missing({j: missing.of(name) for j, name in enumerate(table.names) if missing.of(name)})
    if by_name and labels:
        labels = [j for j, name in enumerate(column_names(unlabeled)) if name in named]
    extra = read_table(unlabeled, "unlabeled", labels=labels, missing=missing)
    check_size(len(table.values) + len(extra.values), len(table.names))
    _check_finite(extra, "The unlabeled column")
    positions = {name: j for j, name in enumerate(extra.names if by_name else table.names)}
    if not by_name and len(extra.names) != len(table.names):
        raise InputError(f"unlabeled has {len(extra.names)} columns, but X has {len(table.names)}.")
    for name in table.names:
        if name not in positions:
            raise unknown_column("unlabeled rows' column", name, extra.names)
    values = extra.values[:, [positions[name] for name in table.names]]
    unseen = []
    for j in np.flatnonzero(active).tolist():
        theirs = extra.levels.get(positions[table.names[j]])
        if (theirs is None) == (j in table.levels) and not np.isnan(values[:, j]).all():
            raise InputError(f"The column {table.names[j]!r} holds labels in one of X and unlabeled, but not both.")
        if theirs is not None:
            # One table may hold as text the codes that the other holds as numbers.
            ours = {key: code for code, label in enumerate(table.levels[j]) for key in (str(label), label)}
            recoded = np.array([ours.get(label, ours.get(str(label), np.nan)) for label in theirs] + [np.nan])
            values[:, j] = recoded[np.nan_to_num(values[:, j], nan=-1).astype(int)]
            if np.isnan(recoded[:-1]).any():
                unseen.append(table.names[j])
    notes = (
        [f"Labels found only in the unlabeled rows were treated as missing: {listing(unseen)}. Check their spelling."]
        if unseen
        else []
    )
    return values, notes
