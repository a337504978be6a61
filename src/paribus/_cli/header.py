"""Finds the column of a file that a typed name means."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from paribus._errors import InputError, listing


class Header:
    """The names of a file's columns. Letter case counts only where it tells two of them apart."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._by_letters: dict[str, list[str]] = defaultdict(list)
        for name in self.names:
            self._by_letters[name.casefold()].append(name)
        self._respelled: dict[str, str] = {}

    def matches(self, typed: str) -> list[str]:
        alike = self._by_letters.get(typed.casefold(), [])
        return [typed] if typed in alike else alike

    def find(self, typed: str) -> str:
        """The file's spelling. An unknown name is returned as typed, for the caller to refuse."""
        name, *others = self.matches(typed) or [typed]
        if others:
            raise InputError(f"{typed!r} could be any of the columns {listing([name, *others])}; type one exactly.")
        if name != typed:
            self._respelled[typed] = name
        return name

    def split(self, values: Sequence[str]) -> list[str]:
        """At commas, unless a column has that very name."""
        parts = [part.strip() for value in values for part in ([value] if self.matches(value) else value.split(","))]
        return list(filter(None, parts))

    def notes(self) -> list[str]:
        names = dict.fromkeys(self._respelled.values())
        return (
            [f"Matched to names given in another letter case: {listing(names, 8)}. Check that these are meant."]
            if names
            else []
        )
