"""A table of any height, dealt at random into blocks of rows that are held one at a time."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import numpy as np

from paribus._data import limits
from paribus._data.files.parquet import ParquetRows
from paribus._data.frames import DaskRows, aligned, column_names, computed, height, is_dask, take_rows
from paribus._errors import InputError, unknown_column
from paribus._progress import step
from paribus._types import Ints, Name

Keywords = dict[str, Any]

BY_ROW = ("y", "clusters", "sample_weight", "event", "exposure", "entry")
"""The arguments that are dealt with the rows."""
NEED_ALL_ROWS = ("time", "strata", "matched", "treatment", "frequency")
"""These too have one value a row, and tie the rows together in ways that blocks would cut."""


class Dealt(NamedTuple):
    blocks: int
    rows: int
    block: Callable[[int], Keywords]
    """From its number to its arguments."""
    positions: Callable[[int], Ints]
    """From its number to its rows' places in the table."""


@dataclass(frozen=True)
class Source:
    """The arguments that hold data."""

    shape: tuple[int, int]
    whole: Callable[[], Keywords]
    block: Callable[[Any, Ints], Keywords]
    """From a block's stored rows and their positions."""
    stored: ParquetRows | DaskRows | None = None
    """None for a table that can give any of its rows at once."""

    @classmethod
    def of(cls, arguments: Keywords) -> "Source":
        """Beside a Parquet file or a Dask frame, a string is the name of one of its columns."""
        if isinstance(X := arguments["X"], Source):
            return X
        stored = _stored(X)
        vectors = {key: computed(arguments[key]) for key in (*BY_ROW, *NEED_ALL_ROWS) if arguments.get(key) is not None}
        if stored is None:
            shape = (rows := height(X)), len(column_names(X)) if limits.needs_blocks(rows) else 0
            return cls(shape, lambda: {"X": X, **vectors}, lambda _, rows: _taken(take_rows(X, rows), vectors, rows))
        named = {key: name for key, name in vectors.items() if isinstance(name, str)}
        for key, name in named.items():
            if name not in stored.names:
                raise unknown_column(f"column for {key}", name, stored.names)
            del vectors[key]

        def split(content: Any, rows: Ints | None = None) -> Keywords:
            frame = stored.frame(content, rows)
            X = frame.drop(columns=list(set(named.values())))
            own = {"X": X, **vectors} if rows is None else _taken(X, vectors, rows)
            return own | {key: frame[name] for key, name in named.items()}

        shape = stored.height, len(stored.names) - len(set(named.values()))

        def whole() -> Keywords:
            limits.check_size(*shape)
            return split(stored.whole())

        return cls(shape, whole, split, stored)

    @property
    def is_tall(self) -> bool:
        return limits.needs_blocks(self.shape[0])

    @contextmanager
    def dealt(self) -> Iterator[Dealt]:
        """A stored table is read once, and its blocks wait in temporary files that have no names."""
        rows, columns = self.shape
        limits.check_blocks(rows, columns)
        count = ceil(rows / limits.BLOCK_ROWS)
        # At random, so that each block is a sample of the table however that was sorted.
        deal = np.random.default_rng(0).permutation(np.resize(np.arange(count, dtype=np.int16), rows))
        with ExitStack() as stack:
            files = [stack.enter_context(TemporaryFile()) for _ in range(count if self.stored else 0)]
            if self.stored is not None:
                _spool(self.stored.batches(), deal, files)

            def block(k: int) -> Keywords:
                content = self.stored and self.stored.joined(list(_pieces(files[k])))
                return self.block(content, np.flatnonzero(deal == k))

            yield Dealt(count, rows, block, lambda k: np.flatnonzero(deal == k))


def names_of(X: Any) -> Sequence[Name]:
    return column_names(X) if (stored := _stored(X)) is None else stored.names


def _stored(X: Any) -> ParquetRows | DaskRows | None:
    return ParquetRows(Path(X)) if ParquetRows.claims(X) else DaskRows(X) if is_dask(X) else None


def check_vectors(arguments: Mapping[str, Any], rows: int) -> list[str]:
    """What no block could see: their lengths, and whether their indexes name the same rows. Returns notes."""
    if isinstance(arguments["X"], Source):  # which brings its own
        return []
    vectors = {key: arguments[key] for key in BY_ROW if not isinstance(arguments.get(key), str | None)}
    for key, vector in vectors.items():
        if not is_dask(vector) and (count := height(vector)) != rows:
            raise InputError(f"{key} has {count} values, but X has {rows} rows.")
    return aligned({"X": arguments["X"], **vectors})


def _taken(X: Any, vectors: Keywords, rows: Ints) -> Keywords:
    return {"X": X} | {key: take_rows(each, rows, like=X) for key, each in vectors.items()}


@step("Dealing the rows into blocks")
def _spool(batches: Iterable[Any], deal: Ints, files: Sequence[IO[bytes]]) -> None:
    start = 0
    for batch in batches:
        own, start = deal[start : start + len(batch)], start + len(batch)
        try:
            for k, file in enumerate(files):
                pickle.dump(batch.take(np.flatnonzero(own == k)), file)
                file.flush()
        except OSError as error:
            raise InputError(
                f"Cannot put the blocks of rows in temporary files: {error.strerror}. Set TMPDIR to a folder with room."
            ) from None
    if start != len(deal):
        raise InputError("The table changed while it was read.")


def _pieces(file: IO[bytes]) -> Iterator[Any]:
    end = file.seek(0, 2)
    file.seek(0)
    while file.tell() < end:
        yield pickle.load(file)
