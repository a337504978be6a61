"""Whether a column of text holds numbers, dates or labels, and what to say when it is a mixture."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paribus._data.cells.codes import Missing
from paribus._data.cells.dates import DATE, to_dates
from paribus._data.cells.identifiers import FEWEST_IDENTIFIERS, is_identifier_name
from paribus._data.cells.labels import trim, unify_labels
from paribus._data.cells.measures import COMPOUND, WITH_UNIT, read_time
from paribus._data.cells.missing import NO_LABEL, NO_VALUE, UNCALCULATED, missing_labels
from paribus._data.cells.notes import Notes
from paribus._data.cells.numbers import EXACT_INTEGERS, Notation, cast_plain, narrow, to_number
from paribus._errors import InputError, listing
from paribus._types import Floats, Ints

_NO_VALUE = pa.array(sorted(NO_VALUE), pa.large_string())
_NULL = pa.scalar(None, pa.large_string())
_AMOUNT = re.compile(r"\W{0,2}\d[\d.,]*\s*[^\d\s]*")
_MOST_CODES = 25
_MOST_UNITS = 3  # more endings are those of names, such as 12A to 12H

PickColumns = Callable[[Collection[str]], Collection[str]]


@dataclass(frozen=True)
class ColumnReader:
    notation: Notation
    unit: str
    lines: Ints
    as_text: Collection[str]
    notes: Notes
    missing: Missing = field(default_factory=Missing)

    def read(self, name: str, cells: pa.Array) -> np.ndarray:
        if name in self.as_text:
            return np.array([np.nan if cell in NO_LABEL else cell for cell in cells.to_pylist()], dtype=object)
        if (first := cells.index(UNCALCULATED).as_py()) >= 0:
            raise InputError(
                f"Column {name!r} has a formula with no stored value on {self.unit} {self.lines[first]}; open the "
                "workbook in a spreadsheet program, recalculate it and save it."
            )
        if self.missing.of(name) and (codes := self.missing.among(cells.unique().to_pylist(), name, self.notes)):
            cells = pc.if_else(pc.is_in(cells, pa.array(codes, cells.type)), "", cells)
        values = self.read_values(name, cells)
        return self.read_labels(name, cells) if values is None else values

    def read_values(self, name: str, cells: pa.Array) -> np.ndarray | None:
        """Numbers, dates or durations; None for a column of labels."""
        absent = pc.is_in(pc.ascii_lower(cells), _NO_VALUE)
        gaps = set(cells.filter(absent).unique().to_pylist()) if absent.true_count else set()
        if absent.true_count < len(cells):
            values = self._read_values(name, pc.if_else(absent, _NULL, cells))
        elif gaps <= NO_LABEL:
            self.notes.add("There are no values", name)
            values = np.full(len(cells), np.nan)
        else:
            values = None
        self._note_gaps(name, set() if values is None else gaps - {"NA", "NaN", "nan"})
        return values

    def read_labels(self, name: str, cells: pa.Array) -> np.ndarray:
        counts, codes = _tally(cells)
        self._note_gaps(name, gaps := missing_labels(counts))
        labels = unify_labels(Counter({text: n for text, n in counts.items() if text not in gaps}))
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
            raise _not_a_value(describe, strays[0], fault)
        is_varied = not are_codes(len(texts), counts.total()) and not is_identifier_name(name)
        if is_varied and (measured := self._read_measures(name, cells, describe)) is not None:
            return measured
        # A few sample names that happen to be numbers need no note.
        if 5 * len(numbers) > len(texts) or _are_most([text for text in texts if _AMOUNT.fullmatch(text)], counts):
            self.notes.add(f"Numbers were read as labels, because of text such as {listing(strays[:1])},", name)
        return None

    def _read_measures(self, name: str, cells: pa.Array, describe: Callable[[str], str]) -> np.ndarray | None:
        """So many different labels would be left out as identifiers. If they measure something, read or refuse them."""
        counts, codes = _tally(cells)
        amounts = {text: found for text in counts if (found := WITH_UNIT.fullmatch(text))}
        units = Counter(found["unit"] for found in amounts.values())
        if len(units) == 1 and len(amounts) == len(counts):
            self.notes.add(f"The unit {min(units)!r} was left out of the numbers", name)
            return self._read_values(name, trim(pc.utf8_slice_codeunits(cells, 0, -len(min(units)))))
        times = {text: time for text in counts if (time := read_time(text))}
        if _are_most(times, counts):
            if stray := next((text for text in counts if text not in times), None):
                raise _not_a_value(describe, stray, "is not a time like the others")
            return self._accept_times(name, times, describe)[codes]
        is_spaced = any(found["space"] or len(found["unit"]) > 1 for found in amounts.values())
        if is_spaced and len(units) <= _MOST_UNITS and _are_most(amounts, counts):
            usual = units.most_common(1)[0][0]
            stray = next(text for text in counts if text not in amounts or amounts[text]["unit"] != usual)
            raise _not_a_value(describe, stray, f"is not in {usual} like most of the others")
        compounds = [text for text in counts if COMPOUND.fullmatch(text)]
        stray = next((text for text in compounds if to_number(text, ".") is None), None)
        if stray is not None and 2 * len(compounds) > len(counts):
            raise _not_a_value(describe, stray, "is not one plain number")
        return None

    def _accept_times(self, name: str, times: dict[str, tuple[str, Any]], describe: Callable[[str], str]) -> np.ndarray:
        """A value for each text, and then a missing one."""
        kinds, values = zip(*times.values(), strict=True)
        if set(kinds) == {"period"}:
            self.notes.add("Weeks, months and quarters were read as their first days", name)
            return np.array([*values, "NaT"], dtype="datetime64[us]")
        # 59:10 beside 1:02:03 would be minutes and seconds.
        parts = {text.count(":"): text for text, (kind, _) in times.items() if kind == "clock"}
        if "period" in kinds or len(parts) > 1:
            raise _not_a_value(describe, parts.get(1, next(iter(times))), "is not written like the other times")
        if set(kinds) == {"clock"}:
            self.notes.add("Times such as 8:30 were read as numbers such as 8.5", name)
            return np.array([*values, np.nan])
        spans = [np.timedelta64(round(each * 3.6e9), "us") if isinstance(each, float) else each for each in values]
        return np.array([*spans, "NaT"], dtype="timedelta64[us]")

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


def are_codes(texts: int, cells: int) -> bool:
    """Whether so few different texts, such as doses or titres, serve as labels whatever they spell."""
    return texts < FEWEST_IDENTIFIERS or texts <= min(_MOST_CODES, cells / 2)


def _not_a_value(describe: Callable[[str], str], text: str, fault: str) -> InputError:
    advice = "correct or empty such cells"
    if text.endswith("+"):
        advice += ", or if + marks a censored time, remove the marks and pass the event as event (--event)"
    return InputError(f"{describe(text)}, which {fault}; {advice}.")


def _tally(cells: pa.Array) -> tuple[Counter[str], Ints]:
    """How often each text occurs, and each cell's position among those texts, -1 for null."""
    encoded = cells.dictionary_encode()
    codes = encoded.indices.fill_null(-1).to_numpy()
    counts = np.bincount(codes[codes >= 0]).tolist()
    return Counter(dict(zip(encoded.dictionary.to_pylist(), counts, strict=True))), codes


def _are_most(texts: Collection[str], counts: Counter[str]) -> bool:
    # Distinct texts count too: measurements remain measurements when most cells say "<LOD".
    return 2 * len(texts) > len(counts) or 2 * sum(counts[text] for text in texts) > counts.total()
