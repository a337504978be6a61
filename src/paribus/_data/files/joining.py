"""Adding the columns of a second table to the rows of the first."""

from collections import Counter
from typing import Any, NamedTuple

import pandas as pd

from paribus._errors import InputError, listing


class Match(NamedTuple):
    """In two steps, so that a caller can let go of its whole table before the columns are added."""

    rows: list[int]
    """Those of the first table that the second describes, in their order."""
    added: pd.DataFrame
    note: str

    def beside(self, matched: pd.DataFrame) -> pd.DataFrame:
        return pd.concat([matched, self.added.set_axis(matched.index)], axis=1)


def match(ours: pd.Series, theirs: pd.Series, added: pd.DataFrame, columns: pd.Index, names: tuple[str, str]) -> Match:
    """By the keys of two tables with these `names`. The first has the `columns`, and the second offers `added`."""
    keys, their_keys = as_keys(ours), as_keys(theirs)
    if repeated := [key for key, count in Counter(their_keys).items() if count > 1 and key]:
        raise InputError(
            f"In {names[1]!r}, more than one row has the {theirs.name} {listing(repeated, 3)}; keep one of each."
        )
    if both := [name for name in added.columns if name in columns]:
        raise InputError(f"Both files have the column {listing(both, 5)}; rename or delete it in one.")
    place = {key: row for row, key in enumerate(their_keys) if key}
    rows = [row for row, key in enumerate(keys) if key in place]
    if not rows:
        raise InputError(
            f"No {theirs.name} is in both files: {names[0]!r} has {listing(ours.tolist()[:2])}, and "
            f"{names[1]!r} has {listing(theirs.tolist()[:2])}."
        )
    places = [place[keys[row]] for row in rows]
    note = (
        f"{len(rows):,} rows were matched by {theirs.name!r}, and got {listing(added.columns, 8)} from {names[1]!r}. "
        f"Left out, as they have no match: {len(ours) - len(rows):,} row(s) of {names[0]!r} and "
        f"{len(theirs) - len(set(places)):,} of {names[1]!r}."
    )
    return Match(rows, added.iloc[places], note)


def as_keys(column: Any) -> list[str]:
    """As text, which one file may hold them as while the other has numbers. A missing one is empty."""
    cells = column.astype(object).where(column.notna(), "").tolist()
    return [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in cells]
