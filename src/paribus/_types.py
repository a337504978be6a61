"""Type names shared by every stage."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Name: TypeAlias = str | int
"""A column's name, or its position in an array."""
Setting: TypeAlias = str | int | float | bool | None
