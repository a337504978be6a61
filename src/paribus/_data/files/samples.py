"""The files that name their samples, PLINK, VCF and AnnData, as a frame with a row for each."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from paribus._data.cells.notes import Notes
from paribus._data.files.annotated import is_anndata, measurements, read_h5ad, with_observations
from paribus._data.files.joining import match
from paribus._data.files.matrix import Matrix
from paribus._data.files.parquet import ParquetRows
from paribus._data.files.plink import read_bed
from paribus._data.files.vcf import read_vcf
from paribus._data.positions import mark
from paribus._errors import InputError, listing

_GENOTYPES = {".bed": read_bed} | dict.fromkeys((".vcf", ".vcf.gz", ".vcf.bgz", ".bcf"), read_vcf)
_READERS: dict[str, Callable[[Path, Notes], Matrix]] = _GENOTYPES | {".h5ad": read_h5ad}


def read_samples(source: Any, *, join: Any = None) -> pd.DataFrame:
    """Read genotypes or AnnData as a pandas frame with one row for each sample, indexed by its name as text.

    A genotype is the number of copies of one allele, in one byte: A1 for PLINK, and ALT for VCF. The frame carries the
    positions of its columns, and notes on how it was read, into any result that it is the `X` of.

    Parameters
    ----------
    source
        The path of a PLINK .bed, a .vcf, .vcf.gz or .bcf, or an .h5ad file; or an AnnData object. AnnData gives the
        columns of `.X` and then those of `.obs`.
    join
        A pandas frame of covariates and outcomes, indexed by sample. Its columns are added, and only the samples that
        are in both are kept, with a note. The number 17 matches the name "17".
    """
    notes = Notes()
    if is_anndata(source):
        name, (frame, positions) = "AnnData", with_observations(source, notes)
    elif isinstance(source, str | os.PathLike) and names_samples(path := Path(source).expanduser()):
        name, (frame, positions) = path.name, read_matrix(path, notes)
    else:
        raise InputError(f"read_samples takes an AnnData object, or a path that ends in {listing(_READERS)}.")
    sentences = notes.sentences()
    if join is not None:
        # Row numbers would match samples that happen to be numbered too.
        if not isinstance(join, pd.DataFrame) or join.index.nlevels > 1 or _is_unnamed(join.index):
            raise InputError("join must be a pandas frame indexed by the samples' names, as after set_index('IID').")
        keys = frame.index.to_series(), join.index.to_series(name=join.index.name or "sample")
        found = match(*keys, join, frame.columns, (name, "join"))
        frame = frame.iloc[found.rows]
        frame, sentences = found.beside(frame), [*sentences, found.note]
    mark(frame, positions, sentences)
    return frame


def names_samples(path: Path) -> bool:
    return path.name.lower().endswith(tuple(_READERS))


def holds_genotypes(path: Path) -> bool:
    return path.name.lower().endswith(tuple(_GENOTYPES))


def read_matrix(path: Path, notes: Notes) -> Matrix:
    read = next(each for ending, each in _READERS.items() if path.name.lower().endswith(ending))
    try:
        return read(path, notes)
    except OSError as error:
        raise InputError(f"Cannot read {str(error.filename or path)!r}: {error.strerror or error}.") from None


def as_table(X: Any) -> Any:
    """AnnData as the frame of its .X, and any other table as it is. A file's rows must be matched to y's by name."""
    if type(X).__name__ == "open_bed":
        raise InputError(
            "X must be a table, not an open file; read it with paribus.read_samples(X.location, join=...)."
        )
    if isinstance(X, str | os.PathLike) and not ParquetRows.claims(X):
        reader = "paribus.read_samples(path, join=...)" if names_samples(Path(X)) else "pandas, or use the command"
        raise InputError(f"X must be a table, and of paths only Parquet is taken; read the file with {reader}.")
    if not is_anndata(X):
        return X
    frame, positions = measurements(X, notes := Notes())
    if len(X.obs.columns):
        notes.add("No column of .obs was held equal", advice="To add them to X, call paribus.read_samples on it.")
    mark(frame, positions, notes.sentences())
    return frame


def _is_unnamed(index: pd.Index) -> bool:
    return index.name is None and index.dtype.kind in "iu"
