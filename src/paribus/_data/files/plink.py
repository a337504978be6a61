"""PLINK's binary genotypes: a .bed file, with the .bim and .fam files beside it."""

import csv
from pathlib import Path

import pandas as pd

from paribus._data.cells.notes import Notes
from paribus._data.files.matrix import Matrix, genotype_matrix, library
from paribus._data.limits import check_size
from paribus._data.positions import Position
from paribus._errors import InputError, listing

BESIDE_BED = (".bim", ".fam")

_BY_VARIANT, _BY_SAMPLE = b"\x6c\x1b\x01", b"\x6c\x1b\x00"
_FIELDS = 6  # on a line of either file


def read_bed(path: Path, notes: Notes) -> Matrix:
    open_bed = library("bed_reader", "plink").open_bed
    with path.open("rb") as file:
        start = file.read(len(_BY_VARIANT))
    if start == _BY_SAMPLE:
        raise InputError(f"{path.name!r} has PLINK's old order by sample; write it again with plink --make-bed.")
    if start != _BY_VARIANT:
        raise InputError(f"{path.name!r} is not a binary PLINK file of genotypes.")
    variants, samples = (_read_beside(path, suffix) for suffix in BESIDE_BED)
    check_size(len(samples), len(variants), cell_bytes=1)
    if (size := path.stat().st_size) != (needed := len(start) + len(variants) * -(-len(samples) // 4)):
        raise InputError(
            f"{path.name!r} has {size:,} bytes, where {len(samples):,} samples and {len(variants):,} variants need "
            f"{needed:,}; it is cut short, or its .bim and .fam are those of another file."
        )
    if (places := pd.to_numeric(variants[3], errors="coerce")).isna().any():
        raise InputError(
            f"The .bim of {path.name!r} has {variants[3][places.isna()].iloc[0]!r} where a position should stand."
        )
    positions = list(map(Position, variants[0], places.astype(float), variants[4]))
    notes.add(
        f"Each genotype of {path.name!r} was read as the number of copies of A1, the allele in the fifth column of the "
        ".bim, so an effect is for one more copy of that allele"
    )
    names = _sample_names(samples, path, notes)
    calls = open_bed(path, len(samples), len(variants), count_A1=True).read(dtype="int8", order="F")
    return genotype_matrix(calls.T, names, variants[1].tolist(), positions, notes)


def _read_beside(bed: Path, suffix: str) -> pd.DataFrame:
    """bed-reader would end a name at a #, and takes only tabs in a .bim."""
    if not (path := bed.with_suffix(suffix)).exists():
        raise InputError(f"{bed.name!r} cannot be read without {path.name!r}; put that file in the same folder.")
    refusal = InputError(f"{path.name!r} must be text with {_FIELDS} fields on every line, as PLINK writes it.")
    try:
        table = pd.read_csv(path, sep=r"\s+", header=None, dtype=str, na_filter=False, quoting=csv.QUOTE_NONE)
    except ValueError:
        raise refusal from None
    if table.shape[1] != _FIELDS or (table[_FIELDS - 1] == "").any():
        raise refusal
    return table


def _sample_names(samples: pd.DataFrame, path: Path, notes: Notes) -> list[str]:
    if samples[1].is_unique:
        return samples[1].tolist()
    if not (names := samples[0] + "_" + samples[1]).is_unique:
        repeated = listing(names[names.duplicated()].unique(), 3)
        raise InputError(f"The .fam of {path.name!r} lists a sample twice, with the same FID and IID: {repeated}.")
    notes.add("Some IIDs occur in several families, so each sample is called FID_IID")
    return names.tolist()
