"""The called genotypes of a VCF file, plain or compressed, or of a BCF file."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from paribus._data.cells.notes import Notes
from paribus._data.files.matrix import NO_CALL, NO_NAME, Matrix, genotype_matrix, library
from paribus._data.limits import check_size
from paribus._data.positions import Position
from paribus._errors import InputError, listing

_UNKNOWN, _ABSENT = -1, -2  # cyvcf2's codes for an allele that was not called, and for one past a sample's ploidy
_LAST_BLOCK = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
"""The empty block with which bgzip ends a file."""
_BLOCK_MARK = slice(12, 14)  # the same in every block

_SPLIT = "Sites with several ALT alleles have a column for each, which counts that allele against all others"
_HALF = "Calls with one unknown allele, such as ./1, were read as missing"
_HAPLOID = "Haploid calls count 0 or 1 copy, where PLINK would count 0 or 2"
_FILTERED = "Variants that did not pass a FILTER were kept"


def read_vcf(path: Path, notes: Notes) -> Matrix:
    cyvcf2 = library("cyvcf2", "vcf")
    _check_end(path)
    cyvcf2.cyvcf2.set_htslib_log_level(0)  # it would print beside the one sentence of a refusal
    try:
        reader = cyvcf2.VCF(str(path.resolve()))
    except Exception:  # cyvcf2 has no narrower class
        raise InputError(
            f"{path.name!r} is not a VCF or BCF file, or its header is damaged or repeats a sample."
        ) from None
    names: list[str] = []
    calls, positions, remarks = bytearray(), [], defaultdict(list)
    with closing(reader):
        if not (samples := reader.samples):
            raise InputError(f"{path.name!r} lists no samples, and so holds no genotypes.")
        for site, alleles in _sites(reader, path):
            counted, place = site.ALT or [NO_NAME], f"{site.CHROM}:{site.POS}"
            check_size(len(samples), len(names) + len(counted), cell_bytes=1)  # no header gives their number
            if alleles.max() > len(site.ALT):
                raise InputError(f"In {path.name!r}, a genotype at {place} has an allele that ALT does not list.")
            is_unknown, is_called = (alleles == _UNKNOWN).any(0), (alleles >= 0).any(0)
            for number, allele in enumerate(counted, 1):
                copies = (alleles == number).sum(0, dtype=np.int8)
                copies[is_unknown | ~is_called] = NO_CALL
                calls += copies.tobytes()
                names.append(f"{site.ID}:{allele}" if site.ID and counted[1:] else site.ID or NO_NAME)
                positions.append(Position(site.CHROM, float(site.POS), allele))
            met = {
                _SPLIT: len(counted) > 1,
                _HALF: (is_unknown & is_called).any(),
                _HAPLOID: (is_called & (alleles[1:] == _ABSENT).all(0)).any(),
                _FILTERED: site.FILTER is not None,
            }
            for remark in filter(met.get, met):
                remarks[remark].append(site.ID or place)
    if not names:
        raise InputError(f"{path.name!r} holds no variants.")
    notes.add(
        f"Each genotype of {path.name!r} was read from GT as the number of copies of the ALT allele, so an effect is "
        "for one more copy of that allele"
    )
    for remark, sites in remarks.items():
        notes.add(f"{remark}: {listing(sites, 5)}")
    return genotype_matrix(np.frombuffer(calls, np.int8).reshape(len(names), -1), samples, names, positions, notes)


def _sites(reader: Any, path: Path) -> Iterator[tuple[Any, np.ndarray]]:
    """Each with the numbers of its alleles, as copies by samples."""
    where = "at its first variant"
    while True:
        try:
            site = next(reader, None)
        except Exception:
            raise InputError(f"{path.name!r} is damaged or cut short {where}.") from None
        if site is None:
            return
        # On a line that htslib could not parse, cyvcf2 crashes when it is asked for more than these three.
        if not site.FORMAT and not site.CHROM.strip():
            continue
        if "GT" not in site.FORMAT:
            raise InputError(
                f"{path.name!r} has no called genotypes (GT) {where}; dosages and likelihoods are not read."
            )
        yield site, np.ascontiguousarray(site.genotype.array()[:, :-1].T)  # the last column is the phase
        where = f"on the line after {site.CHROM}:{site.POS}"


def _check_end(path: Path) -> None:
    """htslib reads a file as whole if it was cut between two blocks, or within its last genotype."""
    with path.open("rb") as file:
        start = file.read(len(_LAST_BLOCK))
        file.seek(-len(start), os.SEEK_END)
        end = file.read()
    if start[_BLOCK_MARK] == _LAST_BLOCK[_BLOCK_MARK] and end != _LAST_BLOCK:
        raise InputError(f"{path.name!r} is cut short; copy or write it again.")
    if start.startswith(b"##") and not end.endswith(b"\n"):
        raise InputError(f"{path.name!r} ends within a line, so it may be cut short; if it is whole, end that line.")
