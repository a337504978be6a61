"""Notes on how a file was read, with one sentence for all columns that share a remark."""

from paribus._errors import listing


class Notes:
    def __init__(self) -> None:
        self._columns: dict[tuple[str, str], dict[str, None]] = {}

    def add(self, remark: str, *columns: str, advice: str = "") -> None:
        """`remark` has no full stop, as the names of the columns may follow it. `advice` is a sentence."""
        self._columns.setdefault((remark, advice), {}).update(dict.fromkeys(columns))

    def sentences(self) -> list[str]:
        return [
            remark + f" in {listing(names, 5)}" * bool(names) + f". {advice}".rstrip()
            for (remark, advice), names in self._columns.items()
        ]
