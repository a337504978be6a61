"""Notes on how a file was read, with one sentence for all columns that share a remark."""

from paribus._errors import listing


class Notes:
    def __init__(self) -> None:
        self._columns: dict[str, dict[str, None]] = {}

    def add(self, remark: str, *columns: str) -> None:
        """`remark` has no full stop, as the names of the columns may follow it."""
        self._columns.setdefault(remark, {}).update(dict.fromkeys(columns))

    def sentences(self) -> list[str]:
        return [
            f"{remark} in {listing(names, 5)}." if names else f"{remark}." for remark, names in self._columns.items()
        ]
