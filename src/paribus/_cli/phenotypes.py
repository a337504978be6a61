"""The conventions of PLINK's phenotype files, for one that is joined to a file of samples."""

from collections.abc import Collection
from typing import Any

from paribus._data.files.joining import as_keys
from paribus._errors import listing

KEY, NO_VALUE = "IID", "-9"

_FAMILY = "FID"
_IDENTIFIERS = (_FAMILY, KEY, "SID", "PAT", "MAT")
_NO_STATUS, _STATUSES = 0, {0, 1, 2}


def identifiers(names: Collection[str]) -> list[str]:
    """The columns that name samples and their relatives. Empty unless the header is like PLINK's."""
    plain = [_plain(name) for name in names]
    is_plink = plain[:1] == [KEY] or {_FAMILY, KEY} <= set(plain)
    return [name for name in names if is_plink and _plain(name) in _IDENTIFIERS]


def without_hash(table: Any) -> Any:
    """PLINK 2 starts its header with one."""
    return table.rename(columns={name: name.removeprefix("#") for name in identifiers(table.columns)})


def sample_keys(table: Any, key: str, samples: Any) -> tuple[Any, list[str]]:
    """The column `key`, or FID_IID where more of the `samples` are called that, as in a VCF file from PLINK."""
    families = [name for name in table.columns if _plain(name) == _FAMILY]
    if _plain(key) != KEY or not families:
        return table[key], []
    whole, known = (table[families[0]] + "_" + table[key]).rename(key), as_keys(samples)
    if whole.isin(known).sum() <= table[key].isin(known).sum():
        return table[key], []
    return whole, ["The samples were matched by both FID and IID, as FID_IID."]


def with_unknown_status(table: Any, outcomes: Collection[str]) -> tuple[Any, list[str]]:
    """PLINK codes controls as 1, cases as 2, and an unknown status as 0."""
    coded = [name for name in table.columns if name in outcomes and set(table[name].dropna()) == _STATUSES]
    note = (
        f"0 was read as missing in {listing(coded, 5)}, as PLINK does beside 1 for controls and 2 for cases. If it is "
        "a value, pass --task."
    )
    return table.assign(**{name: table[name].mask(table[name] == _NO_STATUS) for name in coded}), [note] * bool(coded)


def _plain(name: str) -> str:
    return name.removeprefix("#").upper()
