"""The finished outcomes of a long run, kept in a folder until the whole result has been delivered."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import paribus
from paribus._errors import InputError
from paribus._output.results import Selection
from paribus._record import versions
from paribus._types import Name

_WITHOUT_EFFECT = ("format", "report", "save", "jobs", "scheduler")


@dataclass(frozen=True)
class Unfinished:
    folder: Path

    @classmethod
    def of(cls, flags: Mapping[str, Any], inputs: Sequence[Path]) -> "Unfinished":
        """Its name stands for the data, the flags and the version, so a run that differs in any cannot find it."""
        # Installations from a repository share a version number, so the code itself counts too.
        code = sorted(Path(paribus.__file__).parent.rglob("*.py"))
        asked = {flag: value for flag, value in flags.items() if flag not in _WITHOUT_EFFECT}
        facts = json.dumps([asked, versions(), list(map(_digest, [*inputs, *code]))], sort_keys=True, default=str)
        beside = flags["save"] or flags["report"]
        place = beside.expanduser().parent if beside else Path()
        return cls(place / f"paribus-unfinished-{hashlib.sha256(facts.encode()).hexdigest()[:16]}")

    def finished(self, name: Name) -> Selection | None:
        try:
            found = paribus.load(self._file(name))
        except InputError:  # absent or damaged, and so done again
            return None
        return found if isinstance(found, Selection) and found.settings["outcome"] == name else None

    def keep(self, name: Name, selection: Selection) -> None:
        try:
            self.folder.mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write {str(self.folder)!r}: {error.strerror or error}.") from None
        selection.save(self._file(name))

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _file(self, name: Name) -> Path:
        """A column's name may hold anything, and is no name for a file."""
        return self.folder / f"{hashlib.sha256(ascii(name).encode()).hexdigest()[:16]}.json"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
