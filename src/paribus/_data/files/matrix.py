"""What the files of genetics and genomics hold: a matrix with a row for each sample, and facts about its columns."""

from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from paribus._data.cells.notes import Notes
from paribus._data.positions import Position, Positions
from paribus._errors import InputError, listing

NO_CALL = -127
"""A missing genotype, as bed-reader writes it."""
NO_NAME = "."


class Matrix(NamedTuple):
    frame: pd.DataFrame
    """Indexed by the samples' names, as text."""
    positions: Positions


def library(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"Reading this file needs {module}; install it with: pip install 'paribus[{extra}]'."
        ) from None


def genotype_matrix(
    calls: np.ndarray, samples: Sequence[str], names: Sequence[str], positions: Sequence[Position], notes: Notes
) -> Matrix:
    """`calls` are bytes, variants by samples. The frame holds that very memory."""
    if NO_NAME in names:
        notes.add("Variants without a name are called by their chromosome, position and counted allele")
    spelled = [
        f"{each.chromosome}:{each.position:.0f}:{each.allele}" if name == NO_NAME else name
        for name, each in zip(names, positions, strict=True)
    ]
    names, index = distinct_names(spelled, notes), pd.Index(samples, name="sample")
    if calls.min() == NO_CALL:  # Arrow marks a gap with one bit, where pandas' own integers take a second byte
        arrays = (pd.arrays.ArrowExtensionArray(pa.array(each, mask=each == NO_CALL)) for each in calls)
        frame = pd.DataFrame(dict(zip(names, arrays, strict=True)), index, copy=False)
    else:
        frame = pd.DataFrame(calls.T, index, names, copy=False)
    return Matrix(frame, dict(zip(names, positions, strict=True)))


def distinct_names(names: Sequence[str], notes: Notes) -> list[str]:
    """A name that recurs gets #2, #3 and so on."""
    taken, counts, distinct = set(names), Counter[str](), []
    for name in names:
        counts[name] += 1
        while counts[name] > 1 and f"{name}#{counts[name]}" in taken:
            counts[name] += 1
        distinct.append(name if counts[name] == 1 else f"{name}#{counts[name]}")
    if repeated := [name for name, count in counts.items() if count > 1]:
        notes.add(f"Columns that repeat a name got #2, #3 and so on after it: {listing(repeated, 5)}")
    return distinct
