"""From the files and columns that the flags name to the arguments of a procedure."""

import csv
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from paribus._cli import phenotypes
from paribus._cli.header import Header
from paribus._cli.targets import is_pattern, targets
from paribus._data.cells.codes import Missing
from paribus._data.files import Declared, read_file
from paribus._data.files.joining import Match, match
from paribus._data.files.samples import holds_genotypes, names_samples
from paribus._data.frames import ordered_series, read_vector
from paribus._data.levels import Coded
from paribus._data.positions import mark
from paribus._each import Outcome
from paribus._errors import InputError, listing, unknown_column

_DESIGN_ROLES = ("matched", "cluster", "weight", "frequency", "strata", "time")
"""Every row needs a value for these, so the missing codes of all columns do not reach them."""
_SINGLE_ROLES = ("event", "entry", "exposure", "treatment", *_DESIGN_ROLES)
_MEASURES = dict.fromkeys(("regression", "counts", "survival"), "scale") | {"ordinal": "ordinal"}
_MEASURES |= dict.fromkeys(("classification", "matched"), "nominal")
_IF_MISREAD = "If the file was misread, correct it, or see --help for the ways to read it."
_KEYWORDS = {"cluster": "clusters", "weight": "sample_weight"}


class Inputs(NamedTuple):
    data: dict[str, Any]
    """The keyword arguments that hold data, but for the outcome."""
    outcomes: list[Outcome]
    are_many: bool
    """Also of a pattern that matches one column, so that a script gets the same kind of output for any file."""
    notes: list[str]
    """On how the files were read."""


def read_inputs(flags: Mapping[str, Any], part: Any = None) -> Inputs:
    """`part` is as for `read_file`."""
    if flags["features"] and flags["groups"]:
        raise InputError("Give either --features or --groups, not both.")
    flags = _with_key(flags)
    spelling = {"decimal": flags["decimal"], "encoding": flags["encoding"]}
    missing = Missing()
    spelling["declare"] = partial(_declared, flags, missing)
    reading = {"sheet": flags["sheet"], "transpose": flags["transpose"], "key": flags["on"]}
    reading |= {"as_text": partial(_unread, flags), "target": flags["target"][0]}
    frame, notes = read_file(flags["file"], **reading, **spelling, part=part)
    positions, measures = frame.attrs.pop("positions", {}), _take_attributes(frame)
    if not names_samples(flags["file"]):
        notes[-1:] = [f"{note} {_IF_MISREAD}" for note in notes[-1:]]
    if flags["join"] is not None:
        # Each step lets go of the frame before it, so that no more than two are ever held.
        found, key, more = _second_file(frame, flags, missing, measures)
        frame = frame.iloc[found.rows]
        frame = found.beside(frame)
        flags, on_key = _with_role_for(key, frame, flags)
        notes += more + on_key
    header = Header(frame.columns)
    are_many = any(is_pattern(each, header) for each in header.split(flags["target"]))
    flags = _respelled(flags, header)
    roles = _roles(flags)
    if not flags["targets"]:
        raise InputError("--target needs the name of a column.")
    for name, role in roles.items():
        if role == "--target" and is_pattern(name, header):
            raise InputError(f"No column that is free to be a target matches the pattern {name!r}.")
        if name not in frame.columns:
            raise unknown_column("target" if role == "--target" else f"{role} column", name, list(frame.columns))
    for columns, _ in map(_missing_codes, flags["missing"]):
        for name in header.split([columns]):
            if not header.matches(name):
                raise unknown_column("--missing column", name, list(frame.columns))
    X = frame.drop(columns=list(roles))
    if X.columns.empty:
        raise InputError(f"No column of {flags['file'].name!r} is left to explain {listing(flags['targets'], 3)}.")
    mark(X, positions)

    data = {"X": X, "features": _listed(flags["features"], header, roles)}
    data["labels"] = _labels(flags, header, roles)
    for flag in _SINGLE_ROLES:
        data[_KEYWORDS.get(flag, flag)] = None if flags[flag] is None else frame[flags[flag]].copy()
    data["event_code"] = flags["event_code"]
    # Copies, as a view of one column would keep the whole frame alive.
    outcomes = [_outcome(name, frame[name].copy(), flags, measures.get(name, "")) for name in flags["targets"]]
    if flags["groups"]:
        table, more = _read_second(flags["groups"], as_text=lambda names: names, encoding=flags["encoding"])
        data["features"], notes = _grouped(table, flags["groups"], header, roles), notes + more
    if flags["unlabeled"]:
        table, more = _read_second(flags["unlabeled"], as_text=lambda names: [*roles, *data["labels"]], **spelling)
        _take_attributes(table)
        data["unlabeled"], notes = table.drop(columns=list(roles), errors="ignore"), notes + more
    missing.codes = {None: [code for each in flags["missing"] for code in _missing_codes(each)[1]]}
    return Inputs(data, outcomes, are_many or len(outcomes) > 1, notes + missing.unused() + header.notes())


def _with_key(flags: Mapping[str, Any]) -> Mapping[str, Any]:
    if flags["join"] is None and holds_genotypes(flags["file"]):
        raise InputError(f"{flags['file'].name!r} holds only genotypes; give the file with the outcome as --join.")
    if flags["join"] is not None and flags["on"] is None and holds_genotypes(flags["file"]):
        return {**flags, "on": phenotypes.KEY}
    if (flags["join"] is None) != (flags["on"] is None):
        raise InputError("--join and --on go together: the second file, and the column that names the rows.")
    return flags


def _outcome(name: str, values: Any, flags: Mapping[str, Any], measure: str) -> Outcome:
    task = flags["task"]
    if _is_open(flags) and values.dtype.kind in "if" and values.nunique() > 2:
        task = {"scale": "regression", "ordinal": "ordinal"}.get(measure, "auto")
    return Outcome(name, values if flags["order"] is None else _in_order(values, flags["order"]), {"task": task})


def _is_open(flags: Mapping[str, Any]) -> bool:
    """Whether they leave the kind of outcome to the file."""
    return flags["task"] == "auto" and not any(flags[flag] for flag in ("event", "exposure", "matched", "order"))


def _take_attributes(frame: Any) -> dict[str, str]:
    """Numbers the rows as the file does, for notes that name one, and returns the file's levels of measurement."""
    attributes, frame.attrs = frame.attrs, {}
    frame.index = attributes["rows"]
    return dict(attributes["measures"])


def _declared(flags: Mapping[str, Any], missing: Missing, names: Collection[str]) -> Declared:
    """For one file. `missing` serves all files, and remembers which codes it has met."""
    flags = _respelled(flags, header := Header(names))
    spared = {*(flags[flag] for flag in _DESIGN_ROLES), *flags["drop"], *header.matches(flags["on"] or "")}
    codes: dict[str, list[Any]] = {}
    for columns, listed in map(_missing_codes, flags["missing"]):
        for name in map(header.find, header.split([columns])) if columns else set(names) - spared:
            codes.setdefault(name, []).extend(listed)
    if identifiers := _identifiers(flags, names):
        spared = {*flags["drop"], *identifiers, *header.matches(flags["on"] or "")}
        codes |= {name: [*codes.get(name, ()), phenotypes.NO_VALUE] for name in names if name not in spared}
    missing.codes = dict(codes)
    measures = dict.fromkeys(_unread(flags, names), "nominal")
    measures |= {flags[flag]: "scale" for flag in ("entry", "exposure", "weight", "frequency", "time") if flags[flag]}
    task = "counts" if flags["event"] or flags["exposure"] else "classification" if flags["order"] else flags["task"]
    return Declared(missing, measures | (dict.fromkeys(flags["targets"], _MEASURES[task]) if task in _MEASURES else {}))


def _missing_codes(typed: str) -> tuple[str, list[Any]]:
    """The columns, if any are named, and the codes. Quotes keep a comma within a label."""
    columns, _, codes = typed.rpartition("=")
    if not (listed := [code.strip() for code in next(csv.reader([codes]), []) if code.strip()]):
        raise InputError(f"--missing takes codes, as in -9 or age=999, not {typed!r}.")
    return columns, listed


def _identifiers(flags: Mapping[str, Any], names: Collection[str]) -> list[str]:
    """PLINK's conventions hold only beside genotypes."""
    return phenotypes.identifiers(names) if holds_genotypes(flags["file"]) else []


def _second_file(
    main: Any, flags: Mapping[str, Any], missing: Missing, measures: dict[str, str]
) -> tuple[Match, str, list[str]]:
    """What to add to which rows, the key of `main`, and notes. It adds to the `measures`."""
    reading = {"as_text": partial(_unread, flags), "declare": partial(_declared, flags, missing), "key": flags["on"]}
    second, notes = _read_second(flags["join"], decimal=flags["decimal"], encoding=flags["encoding"], **reading)
    measures |= _take_attributes(second)
    second = phenotypes.without_hash(second) if _identifiers(flags, second.columns) else second
    ours, theirs = (Header(each.columns).find(flags["on"]) for each in (main, second))
    names = flags["file"].name, flags["join"].name
    if theirs not in second.columns:
        raise unknown_column(f"--on column for {names[1]!r}", theirs, list(second.columns))
    is_turned = 2 * main.columns.isin(second[theirs].astype(str)).sum() > min(len(second), len(main.columns))
    if is_turned and not names_samples(flags["file"]):
        raise InputError(f"The columns of {names[0]!r} are the rows of {names[1]!r}; pass --transpose.")
    if ours not in main.columns:
        raise unknown_column("--on column", ours, list(main.columns))
    keys, roles = second[theirs], _roles(_respelled(flags, Header(second.columns)))
    dropped = [name for name, role in roles.items() if role == "--drop" and name in main.columns and name in second]
    if identifiers := _identifiers(flags, second.columns):
        keys, on_keys = phenotypes.sample_keys(second, theirs, main[ours])
        outcomes = [name for name, role in roles.items() if role == "--target" and _is_open(flags)]
        second, on_status = phenotypes.with_unknown_status(second, outcomes)
        unused = [name for name in identifiers if name != theirs and name not in roles]
        on_unused = f"Left out, as they name samples or families: {listing(unused)}. For relatives, see --cluster."
        dropped, notes = dropped + unused, notes + on_keys + on_status + [on_unused] * bool(unused)
    found = match(main[ours], keys, second.drop(columns=[theirs, *dropped]), main.columns, names)
    return found, ours, [*notes, found.note]


def _with_role_for(key: str, frame: Any, flags: Mapping[str, Any]) -> tuple[Mapping[str, Any], list[str]]:
    if key in _roles(_respelled(flags, Header(frame.columns))):
        return flags, []
    if flags["cluster"] is None and frame[key].duplicated().any():
        note = f"Rows with the same {key!r} share what was joined, so they were taken as clusters."
        return {**flags, "cluster": key}, [note]
    return {**flags, "drop": [*flags["drop"], key]}, []


def _in_order(outcome: Any, typed: str) -> Any:
    """Quotes keep a comma within a label. A grade that no row has may be listed."""
    vector, order = read_vector(outcome, "The outcome"), [label.strip() for label in next(csv.reader([typed]), [])]
    coded = Coded.of(vector)
    listed = [k for k in map(coded.find, order) if k is not None]
    if len(set(listed)) < len(listed):
        raise InputError("--order lists a grade twice.")
    if unlisted := [label for k, label in enumerate(coded.labels) if k not in listed]:
        raise InputError(
            f"--order must list every grade of the outcome, lowest first, but lacks {listing(unlisted, 5)}."
        )
    ranks = np.append(np.argsort(listed), np.nan)[np.nan_to_num(coded.codes, nan=-1).astype(int)]
    return ordered_series(ranks, [coded.labels[k] for k in listed], vector.name, outcome.index)


def _respelled(flags: Mapping[str, Any], header: Header) -> dict[str, Any]:
    typed = [*(flags[flag] for flag in (*_SINGLE_ROLES, "on") if flags[flag] is not None), *flags["drop"]]
    found = targets(flags["target"], header, taken={name for each in typed for name in header.matches(each)})
    single = {flag: header.find(flags[flag]) for flag in _SINGLE_ROLES if flags[flag] is not None}
    return {**flags, **single, "drop": [header.find(name) for name in flags["drop"]], "targets": found}


def _roles(flags: Mapping[str, Any]) -> dict[str, str]:
    """The columns that are not variables, each with the flag that names it."""
    roles = dict.fromkeys(flags["targets"], "--target")
    for flag in _SINGLE_ROLES:
        if flags[flag] in roles:
            raise InputError(f"The column {flags[flag]!r} cannot be both {roles[flags[flag]]} and --{flag}.")
        if flags[flag] is not None:
            roles[flags[flag]] = f"--{flag}"
    if both := [name for name in flags["targets"] if name in flags["drop"]]:
        raise InputError(f"The column {both[0]!r} cannot be both --target and --drop.")
    return roles | {name: "--drop" for name in flags["drop"] if name not in roles}


def _unread(flags: Mapping[str, Any], names: Collection[str]) -> list[str]:
    roles, header = _roles(_respelled(flags, Header(names))), Header(names)
    key = [] if flags["on"] is None else header.matches(flags["on"])
    labels = _labels(flags, header, roles)
    return [
        *key,
        *labels,
        *_identifiers(flags, names),
        *(name for name, role in roles.items() if role in ("--drop", "--cluster", "--matched", "--strata")),
    ]


def _read_second(path: Path, **how: Any) -> tuple[Any, list[str]]:
    """With several files in play, messages must say which one they mean."""
    if names_samples(path):
        raise InputError(f"{path.name!r} can only be the first file, to which a table is joined.")
    try:
        frame, notes = read_file(path, **how)
    except InputError as error:
        raise InputError(str(error) if path.name in str(error) else f"In {path.name!r}: {error}") from None
    return frame, [f"In {path.name!r}: {note}" for note in notes]


def _labels(flags: Mapping[str, Any], columns: Header, roles: Mapping[str, str]) -> list[str]:
    return [name for name in map(columns.find, columns.split(flags["labels"])) if name not in roles]


def _listed(values: Sequence[str], columns: Header, roles: Mapping[str, str]) -> list[str] | str | None:
    if list(values) == ["auto"]:
        return "auto"
    parts = columns.split(values)
    if "auto" in parts and not columns.matches("auto"):
        raise InputError("--features takes either auto or a list of columns, not both.")
    return [_variable(columns.find(name), roles) for name in parts] if values else None


def _grouped(table: Any, path: Path, columns: Header, roles: Mapping[str, str]) -> dict[str, list[str]]:
    header = list(table.columns)
    headed = [name.casefold() for name in header]
    if len(header) != 2 or (columns.matches(header[0]) and sorted(headed) != ["column", "group"]):
        raise InputError(f"{path.name!r} must have two columns, a name and its group, under the header column,group.")
    member, group = header[::-1] if headed[0] == "group" else header
    groups: dict[str, list[str]] = {}
    for name, label in table[[member, group]].dropna().itertuples(index=False):
        groups.setdefault(str(label), []).append(_variable(columns.find(str(name)), roles))
    if not groups:
        raise InputError(f"{path.name!r} puts no column in a group.")
    return groups


def _variable(name: str, roles: Mapping[str, str]) -> str:
    if name in roles:
        raise InputError(f"The column {name!r} cannot be tested, as it is given to {roles[name]}.")
    return name
