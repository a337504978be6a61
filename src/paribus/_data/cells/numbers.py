"""Numbers from text, with either decimal mark and with thousands separators."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paribus._types import Floats

EXACT_INTEGERS = 2.0**53
_OTHER_MARK = {".": ",", ",": "."}
_CELLS_SAMPLED = 500_000
_PLAIN_SIGNS = str.maketrans("−–－．，’\u00a0\u2009\u202f", "---.,'   ")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(inf(inity)?|(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other} ']\d{{3}})+)([{mark}]\d*)?(e[+-]?\d+)?)",
        re.IGNORECASE,
    )
    for mark, other in _OTHER_MARK.items()
}


@dataclass(frozen=True)
class Notation:
    marks: str
    """The decimal marks that a column may use."""
    in_doubt: dict[str, str]
    """The decimal mark to assume for 1.234 (under ".") and for 1,234 (under ","), where the file settles it."""


def find_notation(cells: pa.Array, decimal: str | None, separator: str | None) -> Notation:
    if decimal:
        return Notation(decimal, dict.fromkeys(".,", decimal))
    shown = {mark for mark in ".," if _shows_decimal_mark(cells[:_CELLS_SAMPLED], mark)}
    # Semicolons are the sign of a locale in which the point may separate thousands.
    possible = {".": shown if separator == ";" else shown | {"."}, ",": shown}
    return Notation(".,", {sign: min(marks) for sign, marks in possible.items() if len(marks) == 1})


def _shows_decimal_mark(cells: pa.Array, mark: str) -> bool:
    sign, grouped = f"[{mark}]", rf"\d+([{_OTHER_MARK[mark]}]\d{{3}})+"
    unmistakable = rf"^[+-]?(\d*{sign}(\d\d?|\d{{4,}}|\d+[eE][+-]?\d+)|(0?|\d{{4,}}|{grouped}){sign}\d+)$"
    return bool(pc.any(pc.match_substring_regex(cells, unmistakable)).as_py())


def cast_plain(cells: pa.Array, notation: Notation) -> tuple[Floats, str] | None:
    """The numbers and their decimal mark, without Python work for each cell; None if they need a closer look."""
    signs = [sign for sign in ".," if pc.any(pc.match_substring(cells, sign)).as_py()]
    if len(signs) > 1 or any(notation.in_doubt.get(sign) != sign for sign in signs):
        return None
    try:
        numbers = (pc.replace_substring(cells, ",", ".") if signs == [","] else cells).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return numbers.to_numpy(zero_copy_only=False), "".join(signs)


def to_number(text: str, mark: str) -> float | None:
    text = text if text.isascii() else text.translate(_PLAIN_SIGNS)
    if not _NUMBER[mark].fullmatch(text):
        return None
    return float(text.replace(_OTHER_MARK[mark], "").replace(" ", "").replace("'", "").replace(mark, "."))


def narrow(numbers: Floats) -> np.ndarray:
    """Integers if all are whole, so that 12 and 12.0 give the same column."""
    is_whole = (abs(numbers) < EXACT_INTEGERS).all() and (numbers == np.rint(numbers)).all()
    return numbers.astype(np.int64) if is_whole else numbers
