"""Arrays as large as a huge table that are read only now and then. They wait in a temporary file that has no name."""

import mmap
from math import prod
from tempfile import TemporaryFile
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from paribus._errors import InputError
from paribus._regression.budget import is_huge
from paribus._types import Floats

_CHUNK = bytes(2**24)


class Shelf:
    """It can be indexed like an array. What has been read or written is handed back to the system at once."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        size = max(prod(shape) * self.dtype.itemsize, 1)
        try:
            with TemporaryFile() as file:
                # Written out, as a disk that fills up under a mapped file ends the process with no message.
                file.writelines(_CHUNK[: size - start] for start in range(0, size, len(_CHUNK)))
                file.flush()
                self._map = mmap.mmap(file.fileno(), size)
        except OSError as error:
            raise InputError(
                f"Cannot write a temporary file: {error.strerror}. Set TMPDIR to a folder with room."
            ) from None
        self._array = np.ndarray(shape, dtype, self._map)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        values = np.array(self._array[key])
        self._release()
        return values

    def __setitem__(self, key: Any, values: Any) -> None:
        self._array[key] = values
        self._release()

    def __reduce__(self) -> Any:
        return self._array.__reduce__()

    def take(self, places: np.ndarray, axis: int) -> np.ndarray:
        """Along the last axis."""
        values = np.empty((*self.shape[:axis], len(places)), self.dtype)
        for key in np.ndindex(self.shape[:axis]):
            values[key] = self[key][places]
        return values

    def _release(self) -> None:
        if hasattr(mmap, "MADV_DONTNEED"):  # Windows trims a process's pages itself
            self._map.madvise(mmap.MADV_DONTNEED)


def room_for(shape: tuple[int, ...], dtype: DTypeLike) -> Floats:
    """An empty array whose last two axes are a table's slots and rows."""
    return cast(Floats, Shelf(shape, dtype)) if is_huge(*shape[-2:]) else np.empty(shape, dtype)
