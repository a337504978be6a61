"""What the compiled loops share. Importing this imports numba; a loop is compiled or loaded on its first call."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types


def read(dtype: Any, dimensions: int = 1) -> Any:
    # Declared read-only, so that one compilation also serves the read-only arrays that workers receive.
    return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=True)


def written(dtype: Any, dimensions: int = 1) -> Any:
    return read(dtype, dimensions).copy(readonly=False)


def compiled(*arguments: Any) -> Callable[[Any], Callable[..., None]]:
    def decorate(loop: Any) -> Callable[..., None]:
        @functools.cache
        def load() -> Any:
            try:
                return numba.njit(types.void(*arguments), nogil=True, cache=True)(loop)
            except RuntimeError:  # Numba found no folder to write its cache to.
                return numba.njit(types.void(*arguments), nogil=True)(loop)

        return lambda *arrays: load()(*arrays)

    return decorate
