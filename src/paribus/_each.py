"""Many outcomes against one table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from paribus._api import select
from paribus._data.files.samples import as_table
from paribus._data.frames import computed
from paribus._data.outcome_table import outcome_columns
from paribus._data.row_blocks import Source, names_of
from paribus._errors import InputError, listing
from paribus._inference.rule import Rule
from paribus._nuisance.samplers.column_work import ColumnWork
from paribus._output.many.selections import Selections
from paribus._output.results import Selection
from paribus._progress import reporting, step
from paribus._seeds import RandomSource, Seeds
from paribus._types import Name


class Outcome(NamedTuple):
    name: Name
    values: Any
    keywords: Mapping[str, Any]
    """Those of `select` that differ between outcomes."""
    table: Source | None = None
    """In place of X, for a file whose blocks of rows hold the outcome too."""


def select_each(
    X: Any,
    Y: Any,
    *,
    fdr: float = 0.1,
    correction: str = "bh",
    rng: RandomSource = None,
    progress: bool | None = None,
    **keywords: Any,
) -> Selections:
    """Run `select` for each of many outcomes, and hold the error rate over all of them together.

    `result[name]` is the `Selection` that `select` gives for that outcome. Those lists must not be pooled, as each
    has its own chance of a false discovery. `result.selected`, `.sets` and `.to_frame()` hold `fdr` over all outcomes.
    The columns are modelled once for outcomes in a row that miss the same rows.

    Parameters
    ----------
    X
        As for `select`. It must not hold any of the outcomes.
    Y
        A frame or an array with a column for each outcome, or a mapping from names to outcomes. They may be of
        different kinds, and miss different rows. One that cannot be analysed is listed in `.failed`.
    fdr, correction, rng, progress, keywords
        As for `select`, and the same for every outcome.

    References
    ----------
    Benjamini and Bogomolov (2011), Adjusting for Selection Bias in Testing Multiple Families of Hypotheses.

    Examples
    --------
    >>> import paribus
    >>> data = paribus.datasets.simulate("linear", n=300, p=10, rng=1)
    >>> paribus.select_each(data.X, {"real": data.y, "reversed": data.y[::-1]}, fdr=0.05).selected
    {'real': [0, 1, 2, 3, 4], 'reversed': []}
    """
    rule, X, columns = Rule.of(fdr=fdr, correction=correction), as_table(X), outcome_columns(computed(Y))
    named = {name for name in columns if isinstance(name, str)}
    if both := [name for name in names_of(X) if name in named]:
        raise InputError(f"X and Y both have the column {listing(both, 5)}; leave the outcomes out of X.")
    missing = keywords.pop("missing", None)
    outcomes = [Outcome(name, y, {"missing": _without(missing, named - {name, "y"})}) for name, y in columns.items()]
    if isinstance(keywords.get("cv"), Iterator):  # the first outcome would use it up
        keywords["cv"] = list(keywords["cv"])
    found: dict[Name, Selection | InputError] = {}
    with reporting("Working", progress), step("Outcomes done", len(outcomes), stays=True) as counter:
        shared = {"fdr": fdr, "correction": correction, "rng": Seeds.of(rng).seed, "progress": progress, **keywords}
        for name, each in selections(X, outcomes, shared):
            found[name], counter.done = each, counter.done + 1
        return Selections._of(found, rule)


def selections(
    X: Any, outcomes: Sequence[Outcome], shared: Mapping[str, Any]
) -> Iterator[tuple[Name, Selection | InputError]]:
    """Each outcome's selection as soon as it is made, or the reason why it has none."""
    work = ColumnWork()
    for name, values, own, table in outcomes:
        try:
            with work.shared():
                found: Selection | InputError = select(X if table is None else table, values, **shared, **own)
        except InputError as error:
            found = InputError(str(error))  # its traceback would keep the table's copies alive
        yield name, found


def _without(missing: Any, others: set[str]) -> Any:
    """`select` refuses codes for a column that it does not have."""
    return (
        {name: each for name, each in missing.items() if name not in others}
        if isinstance(missing, Mapping)
        else missing
    )
