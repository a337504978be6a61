"""Adding the columns of a second file to the rows of the first."""

from collections import Counter
from typing import Any

from paribus._errors import InputError, listing


def joined(main: Any, second: Any, keys: tuple[str, str], names: tuple[str, str]) -> tuple[Any, list[str]]:
    """The rows of `main` that `second` describes, in their order. `keys` and `names` are those of the two files."""
    ours, theirs = _keys(main[keys[0]]), _keys(second[keys[1]])
    if repeated := [key for key, count in Counter(theirs).items() if count > 1 and key]:
        raise InputError(
            f"In {names[1]!r}, more than one row has the {keys[1]} {listing(repeated, 3)}; keep one of each."
        )
    if both := [name for name in second.columns if name in main.columns and name != keys[1]]:
        raise InputError(f"Both files have the column {listing(both, 5)}; rename or delete it in one.")
    place = {key: row for row, key in enumerate(theirs) if key}
    rows = [row for row, key in enumerate(ours) if key in place]
    if not rows:
        raise InputError(
            f"No {keys[1]} is in both files: {names[0]!r} has {listing(main[keys[0]].tolist()[:2])}, and "
            f"{names[1]!r} has {listing(second[keys[1]].tolist()[:2])}."
        )
    places = [place[ours[row]] for row in rows]
    added = second.drop(columns=keys[1]).iloc[places].set_axis(main.index[rows])
    note = (
        f"{len(rows):,} rows were matched by {keys[1]!r}, and got {listing(added.columns, 8)} from {names[1]!r}. Left "
        f"out, as they have no match: {len(main) - len(rows):,} row(s) of {names[0]!r} and "
        f"{len(second) - len(set(places)):,} of {names[1]!r}."
    )
    return main.iloc[rows].join(added), [note]


def _keys(column: Any) -> list[str]:
    """As text, which one file may hold them as while the other has numbers. A missing one is empty."""
    cells = column.astype(object).where(column.notna(), "").tolist()
    return [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in cells]
