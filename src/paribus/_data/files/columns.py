"""Whether a column of text holds numbers, dates or labels, and what to say when it is a mixture."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paribus._data.files.dates import DATE, to_dates
from paribus._data.files.grid import trim
from paribus._data.files.labels import unify_labels
from paribus._data.files.missing import NO_LABEL, NO_VALUE
from paribus._data.files.notes import Notes
from paribus._data.files.numbers import EXACT_INTEGERS, Notation, cast_plain, narrow, to_number
from paribus._errors import InputError, listing
from paribus._types import Floats, Ints

_NO_VALUE = pa.array(sorted(NO_VALUE), pa.large_string())
_NULL = pa.scalar(None, pa.large_string())
_AMOUNT = re.compile(r"\W{0,2}\d[\d.,]*\s*[^\d\s]*")
_MOST_CODES = 25

PickColumns = Callable[[Collection[str]], Collection[str]]


@dataclass(frozen=True)
class ColumnReader:
    notation: Notation
    unit: str
    lines: Ints
    as_text: Collection[str]
    notes: Notes

    def read(self, name: str, cells: pa.Array) -> np.ndarray:
        if name in self.as_text:
            return np.array([np.nan if cell in NO_LABEL else cell for cell in cells.to_pylist()], dtype=object)
        absent = pc.is_in(pc.ascii_lower(cells), _NO_VALUE)
        gaps = set(cells.filter(absent).unique().to_pylist()) if absent.true_count else set()
        if absent.true_count < len(cells):
            values = self._read_values(name, pc.if_else(absent, _NULL, cells))
        elif gaps <= NO_LABEL:
            self.notes.add("There are no values", name)
            values = np.full(len(cells), np.nan)
        else:
            values = None
        if values is None:
            return self.read_labels(name, cells)
        self._note_gaps(name, gaps - {"NA", "NaN", "nan"})
        return values

    def read_labels(self, name: str, cells: pa.Array) -> np.ndarray:
        counts, codes = _tally(cells)
        self._note_gaps(name, counts.keys() & NO_LABEL)
        labels = unify_labels(Counter({text: n for text, n in counts.items() if text not in NO_LABEL}))
        if len(set(labels.values())) < len(labels):
            self.notes.add("Labels that differ only in letter case, spacing or a final full stop were merged", name)
        return np.array([labels.get(text, np.nan) for text in counts], dtype=object)[codes]

    def _note_gaps(self, name: str, spellings: set[str]) -> None:
        for spelling in sorted(spellings - {""}):
            self.notes.add(f"{spelling!r} was read as missing", name)

    def _read_values(self, name: str, cells: pa.Array) -> np.ndarray | None:
        """Numbers or dates, or None for a column of labels. Missing cells are null."""

        def describe(text: str) -> str:
            return f"Column {name!r} has {text[:60]!r} on {self.unit} {self.lines[cells.index(text).as_py()]}"

        if plain := cast_plain(cells, self.notation):
            return self._accept_numbers(name, cells, *plain)
        counts, codes = _tally(cells)
        texts = list(counts)
        for symbol in "%$€£":
            if all(symbol in text and _AMOUNT.fullmatch(text) for text in texts):
                self.notes.add(f"The sign {symbol} was left out of the numbers", name)
                return self._read_values(name, trim(pc.replace_substring(cells, symbol, "")))
        if _are_most([text for text in texts if DATE.fullmatch(text)], counts):
            dates = to_dates(texts, describe)
            if np.isnat(dates).any():
                stray = texts[np.isnat(dates).argmax()]
                raise InputError(f"{describe(stray)}, which is not a valid date; correct or empty that cell.")
            if not all(re.search(r"\d{4}", text) for text in texts):
                self.notes.add("Two-digit years were taken to lie within 50 years of today", name)
            return np.append(dates, np.datetime64("NaT", "us"))[codes]
        numbers, mark = self._best_reading(texts, describe)
        if len(numbers) == len(texts):
            if mark == "." and any("," in text for text in texts):
                self.notes.add("The comma was taken for a thousands separator", name)
            return self._accept_numbers(name, cells, np.array([*numbers.values(), np.nan])[codes], mark)
        if np.isinf(list(numbers.values())).all():
            numbers = {}  # With no finite number beside it, "inf" is a label, as in inf and sup.
        strays = [text for text in texts if text not in numbers]
        # Stages (1, 2, 3a) and chromosomes (1 to 22, X) are a few whole numbers beside labels that recur.
        few_codes = len(numbers) <= _MOST_CODES and all(number.is_integer() for number in numbers.values())
        if _are_most(numbers, counts) and not (few_codes and any(counts[text] > 1 for text in strays)):
            is_number = to_number(strays[0], "," if mark == "." else ".") is not None
            fault = f"does not fit the decimal mark {mark!r}" if is_number else "is not a number"
            raise InputError(f"{describe(strays[0])}, which {fault}; correct or empty such cells.")
        # A few sample names that happen to be numbers need no note.
        if 5 * len(numbers) > len(texts) or _are_most([text for text in texts if _AMOUNT.fullmatch(text)], counts):
            self.notes.add(f"Numbers were read as labels, because of text such as {listing(strays[:1])},", name)
        return None

    def _best_reading(self, texts: list[str], describe: Callable[[str], str]) -> tuple[dict[str, float], str]:
        """The texts that are numbers, under the decimal mark that fits most of them."""
        readings = {
            mark: {text: number for text in texts if (number := to_number(text, mark)) is not None}
            for mark in self.notation.marks
        }
        mark = max(readings, key=lambda mark: len(readings[mark]))
        if len(readings) == 2 and len(readings["."]) == len(readings[","]) == len(texts):
            for text in (text for text in texts if readings["."][text] != readings[","][text]):
                mark = self.notation.in_doubt.get("," if "," in text else ".", "")
                if not mark:
                    raise InputError(
                        f"{describe(text)}, which could have decimals or thousands; "
                        "name the decimal mark with --decimal '.' or --decimal ','."
                    )
        return readings[mark], mark

    def _accept_numbers(self, name: str, cells: pa.Array, numbers: Floats, mark: str) -> np.ndarray | None:
        if (abs(numbers) >= EXACT_INTEGERS).any() and pc.all(pc.ascii_is_decimal(cells)).as_py():
            self.notes.add("Whole numbers too long to be held exactly were read as labels", name)
            return None
        if mark == ",":
            self.notes.add("The comma was taken for the decimal mark", name)
        return narrow(numbers)


def _tally(cells: pa.Array) -> tuple[Counter[str], Ints]:
    """How often each text occurs, and each cell's position among those texts, -1 for null."""
    encoded = cells.dictionary_encode()
    codes = encoded.indices.fill_null(-1).to_numpy()
    counts = np.bincount(codes[codes >= 0]).tolist()
    return Counter(dict(zip(encoded.dictionary.to_pylist(), counts, strict=True))), codes


def _are_most(texts: Collection[str], counts: Counter[str]) -> bool:
    # Distinct texts count too: measurements remain measurements when most cells say "<LOD".
    return 2 * len(texts) > len(counts) or 2 * sum(counts[text] for text in texts) > counts.total()
