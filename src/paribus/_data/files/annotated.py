"""AnnData, as an object or an .h5ad file: the matrix .X, and what .obs and .var say of its rows and columns."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from paribus._data.cells.notes import Notes
from paribus._data.files.matrix import Matrix, distinct_names, library
from paribus._data.limits import check_size
from paribus._data.positions import listed_positions
from paribus._errors import InputError, listing


def is_anndata(value: object) -> bool:
    return any(each.__name__ == "AnnData" for each in type(value).__mro__)


def read_h5ad(path: Path, notes: Notes) -> Matrix:
    anndata = library("anndata", "anndata")
    path.open("rb").close()  # the library words a missing file as a damaged one
    try:
        with warnings.catch_warnings(action="ignore"):  # of repeated names, which get a note
            data = anndata.read_h5ad(path, backed="r")
    except Exception:  # anndata passes on whatever its readers raise
        raise InputError(f"{path.name!r} is damaged or not an AnnData file.") from None
    try:
        return with_observations(data, notes)
    finally:
        data.file.close()


def measurements(data: Any, notes: Notes) -> Matrix:
    """The columns of .X."""
    if (values := None if data.isbacked and "X" not in data.file else data.X) is None:
        raise InputError("The AnnData has no .X; set it to the layer that you want to analyse.")
    check_size(data.n_obs, data.n_vars, cell_bytes=1 if values.dtype.itemsize == 1 else 8)
    values = values[:] if data.isbacked else values
    values = values.toarray() if scipy.sparse.issparse(values) else np.asarray(values)
    if others := [*data.layers, *["raw"] * (data.raw is not None)]:
        notes.add(f"The values are those of .X, and not of {listing(others, 5)}")
    names = distinct_names(list(map(str, data.var_names)), notes)
    frame = pd.DataFrame(values, pd.Index(data.obs_names, name="sample"), names, copy=False)
    return Matrix(frame, listed_positions(data.var.set_axis(names)))


def with_observations(data: Any, notes: Notes) -> Matrix:
    """The columns of .X, and then those of .obs."""
    frame, positions = measurements(data, notes)
    names = distinct_names([*frame.columns, *map(str, data.obs.columns)], notes)[frame.shape[1] :]
    if names:
        notes.add(
            f"The columns of .obs were added to those of .X: {listing(names, 12)}",
            advice="Leave out any that were computed from .X or from the outcome.",
        )
        frame = pd.concat([frame, data.obs.set_axis(names, axis=1).set_axis(frame.index)], axis=1)
    return Matrix(frame, positions)
