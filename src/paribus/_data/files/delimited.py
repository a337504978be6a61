"""The cells of CSV, TSV and other delimited text, plain or compressed."""

import bz2
import csv
import gzip
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, tee
from pathlib import Path
from typing import Any

from paribus._data.files.grid import MARGIN, Grid, check_size_so_far, make_grid
from paribus._errors import InputError

PACKED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

_SAMPLE_CHARACTERS = 2_000_000
_SLACK = 4  # later lines may be so many times longer than the first ones; a nearer call is settled by counting
_PLINK_HEADER = re.compile(r"#?FID +IID\s")  # PLINK takes spaces and tabs alike, so its users' files mix them
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])("[^"]*")+')


def read_delimited(path: Path, encoding: str) -> Grid:
    opener = PACKED.get(path.suffix.lower(), open)
    try:
        with opener(path, "rt", encoding=encoding) as text:
            head = text.readlines(_SAMPLE_CHARACTERS)
            line_bytes = len("".join(head).encode(encoding)) // max(len(head), 1) + 1
            sample = [line for line in head[:MARGIN] if line.strip()]
            declared = re.fullmatch(r'"?sep=(.)"?\s*', sample[0], re.IGNORECASE) if sample else None
            # Blanking quoted cells, unlike parsing them, needs no separator.
            sample = _QUOTED_CELL.sub("_", "".join(sample)).splitlines()
            is_plink = bool(sample and _PLINK_HEADER.match(sample[0]))
            separator = declared[1] if declared else " " if is_plink else _find_separator(sample)
            width, line_count = _usual_width(sample, separator)[0], 0
            check_size_so_far(path.stat().st_size // (_SLACK * line_bytes), width)
            # Counting lines is far quicker than splitting them, and holds nothing in memory.
            text.seek(0)
            while chunk := text.read(_SAMPLE_CHARACTERS):
                line_count += chunk.count("\n")
                check_size_so_far(line_count, width)
            text.seek(0)
            lines = (line.replace("\t", " ") for line in text) if is_plink else text
            return make_grid(islice(_records(lines, separator), 1 if declared else 0, None), separator)
    except UnicodeError:
        raise InputError(
            f"{path.name!r} is not {encoding.removesuffix('-sig')} text; name its encoding with --encoding, "
            "such as cp1252 for a CSV file from Excel on Windows, or utf-16."
        ) from None
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is not a known text encoding; try utf-8 or cp1252.") from None
    except (EOFError, zlib.error, lzma.LZMAError):
        raise InputError(f"{path.name!r} is a damaged or incomplete compressed file.") from None


def _find_separator(sample: list[str]) -> str:
    # The comma comes last, to lose ties: it also turns up within numbers and names.
    agreeing = {separator: _usual_width(sample, separator)[1] for separator in "\t;|,"}
    best = max(agreeing, key=agreeing.__getitem__)
    return " " if _usual_width(sample, " ")[1] > max(2 * agreeing[best], len(sample) / 2) else best


def _usual_width(sample: list[str], separator: str) -> tuple[int, int]:
    """The commonest number of cells among lines that have several, and how many lines have it."""
    counts = (len(line.split()) if separator == " " else line.count(separator) + 1 for line in sample)
    return max(Counter(n for n in counts if n > 1).items(), key=lambda item: item[::-1], default=(1, 0))


def _records(text: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    text, raw = tee(text)
    reader, line = csv.reader(text, delimiter=separator, skipinitialspace=True), 1
    try:
        for row in reader:
            spanned = list(islice(raw, reader.line_num - line + 1))
            if len(spanned) > 1:
                # Lenient parsing allows padding after a quote, but lets a stray quote swallow the rows below it.
                list(csv.reader(spanned, delimiter=separator, skipinitialspace=True, strict=True))
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(f"A cell on line {line} opens a quote that is not closed, or is far too long.") from None
