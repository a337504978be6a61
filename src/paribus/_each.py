"""Many outcomes against one table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from paribus._api import select
from paribus._data.files.samples import as_table
from paribus._data.frames import column_names
from paribus._data.outcome_table import outcome_columns
from paribus._errors import InputError, listing
from paribus._inference.rule import Rule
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
    rule, X, columns = Rule.of(fdr=fdr, correction=correction), as_table(X), outcome_columns(Y)
    named = {name for name in columns if isinstance(name, str)}
    if both := [name for name in column_names(X) if name in named]:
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
    for name, values, own in outcomes:
        try:
            yield name, select(X, values, **shared, **own)
        except InputError as error:
            yield name, InputError(str(error))  # its traceback would keep the table's copies alive


def _without(missing: Any, others: set[str]) -> Any:
    """`select` refuses codes for a column that it does not have."""
    return (
        {name: each for name, each in missing.items() if name not in others}
        if isinstance(missing, Mapping)
        else missing
    )
