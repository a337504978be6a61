"""From the files and columns that the flags name to the arguments of a procedure."""

import csv
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from paribus._cli.header import Header
from paribus._cli.joining import joined
from paribus._data.cells.codes import Missing
from paribus._data.files import Declared, read_file
from paribus._data.frames import ordered_series, read_vector
from paribus._data.levels import Coded
from paribus._errors import InputError, listing, unknown_column

_DESIGN_ROLES = ("matched", "cluster", "weight", "frequency", "strata", "time")
"""Every row needs a value for these, so the missing codes of all columns do not reach them."""
_SINGLE_ROLES = ("target", "event", "entry", "exposure", "treatment", *_DESIGN_ROLES)
_MEASURES = dict.fromkeys(("regression", "counts", "survival"), "scale") | {"ordinal": "ordinal"}
_MEASURES |= dict.fromkeys(("classification", "matched"), "nominal")
_IF_MISREAD = "If the file was misread, correct it, or see --help for the ways to read it."
_KEYWORDS = {"target": "y", "cluster": "clusters", "weight": "sample_weight"}


def read_inputs(flags: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The keyword arguments that hold data, and notes on how the files were read."""
    if flags["features"] and flags["groups"]:
        raise InputError("Give either --features or --groups, not both.")
    spelling = {"decimal": flags["decimal"], "encoding": flags["encoding"]}
    missing = Missing()
    spelling["declare"] = partial(_declared, flags, missing)
    if (flags["join"] is None) != (flags["on"] is None):
        raise InputError("--join and --on go together: the second file, and the column that names the rows.")
    reading = {"sheet": flags["sheet"], "transpose": flags["transpose"], "key": flags["on"], "target": flags["target"]}
    frame, notes = read_file(flags["file"], as_text=partial(_unread, flags), **reading, **spelling)
    measures = _take_attributes(frame)
    notes[-1:] = [f"{note} {_IF_MISREAD}" for note in notes[-1:]]
    if flags["join"] is not None:
        frame, flags, more = _with_second_file(frame, flags, spelling, measures)
        notes += more
    header = Header(frame.columns)
    flags = _respelled(flags, header)
    roles = _roles(flags)
    for name, role in roles.items():
        if name not in frame.columns:
            raise unknown_column("target" if role == "--target" else f"{role} column", name, list(frame.columns))
    for columns, _ in map(_missing_codes, flags["missing"]):
        for name in _split([columns], header):
            if not header.matches(name):
                raise unknown_column("--missing column", name, list(frame.columns))
    X = frame.drop(columns=list(roles))
    if X.columns.empty:
        raise InputError(f"No column of {flags['file'].name!r} is left to explain {flags['target']!r}.")

    data = {"X": X, "features": _listed(flags["features"], header, roles)}
    data["labels"] = _labels(flags, header, roles)
    for flag in _SINGLE_ROLES:
        data[_KEYWORDS.get(flag, flag)] = None if flags[flag] is None else frame[flags[flag]]
    data["event_code"], data["task"] = flags["event_code"], flags["task"]
    is_open = flags["task"] == "auto" and not any(flags[flag] for flag in ("event", "exposure", "matched", "order"))
    if is_open and data["y"].dtype.kind in "if" and data["y"].nunique() > 2:
        data["task"] = {"scale": "regression", "ordinal": "ordinal"}.get(measures.get(flags["target"], ""), "auto")
    if flags["order"] is not None:
        data["y"] = _in_order(data["y"], flags["order"])
    if flags["groups"]:
        table, more = _read_second(flags["groups"], as_text=lambda names: names, encoding=flags["encoding"])
        data["features"], notes = _grouped(table, flags["groups"], header, roles), notes + more
    if flags["unlabeled"]:
        table, more = _read_second(flags["unlabeled"], as_text=lambda names: [*roles, *data["labels"]], **spelling)
        _take_attributes(table)
        data["unlabeled"], notes = table.drop(columns=list(roles), errors="ignore"), notes + more
    missing.codes = {None: [code for each in flags["missing"] for code in _missing_codes(each)[1]]}
    return data, notes + missing.unused() + header.notes()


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
        for name in map(header.find, _split([columns], header)) if columns else set(names) - spared:
            codes.setdefault(name, []).extend(listed)
    missing.codes = dict(codes)
    measures = dict.fromkeys(_unread(flags, names), "nominal")
    measures |= {flags[flag]: "scale" for flag in ("entry", "exposure", "weight", "frequency", "time") if flags[flag]}
    task = "counts" if flags["event"] or flags["exposure"] else "classification" if flags["order"] else flags["task"]
    return Declared(missing, measures | ({flags["target"]: _MEASURES[task]} if task in _MEASURES else {}))


def _missing_codes(typed: str) -> tuple[str, list[Any]]:
    """The columns, if any are named, and the codes. Quotes keep a comma within a label."""
    columns, _, codes = typed.rpartition("=")
    if not (listed := [code.strip() for code in next(csv.reader([codes]), []) if code.strip()]):
        raise InputError(f"--missing takes codes, as in -9 or age=999, not {typed!r}.")
    return columns, listed


def _with_second_file(
    main: Any, flags: Mapping[str, Any], spelling: Mapping[str, Any], measures: dict[str, str]
) -> tuple[Any, Mapping[str, Any], list[str]]:
    """The joined table, the flags with a role for its key, and notes. It adds to the `measures`."""
    second, notes = _read_second(flags["join"], as_text=partial(_unread, flags), key=flags["on"], **spelling)
    measures |= _take_attributes(second)
    keys, names = (
        [Header(each.columns).find(flags["on"]) for each in (main, second)],
        (flags["file"].name, flags["join"].name),
    )
    if keys[1] not in second.columns:
        raise unknown_column(f"--on column for {names[1]!r}", keys[1], list(second.columns))
    if 2 * main.columns.isin(second[keys[1]].astype(str)).sum() > min(len(second), len(main.columns)):
        raise InputError(f"The columns of {names[0]!r} are the rows of {names[1]!r}; pass --transpose.")
    if keys[0] not in main.columns:
        raise unknown_column("--on column", keys[0], list(main.columns))
    dropped = [
        name
        for typed in flags["drop"]
        for name in Header(second.columns).matches(typed)
        if name in main.columns and name != keys[1]
    ]
    frame, more = joined(main, second.drop(columns=dropped), (keys[0], keys[1]), names)
    if keys[0] in _roles(_respelled(flags, Header(frame.columns))):
        return frame, flags, notes + more
    if flags["cluster"] is None and frame[keys[0]].duplicated().any():
        more.append(f"Rows with the same {keys[0]!r} share what was joined, so they were taken as clusters.")
        return frame, {**flags, "cluster": keys[0]}, notes + more
    return frame.drop(columns=keys[0]), flags, notes + more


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
    single = {flag: header.find(flags[flag]) for flag in _SINGLE_ROLES if flags[flag] is not None}
    return {**flags, **single, "drop": [header.find(name) for name in flags["drop"]]}


def _roles(flags: Mapping[str, Any]) -> dict[str, str]:
    """The columns that are not variables, each with the flag that names it."""
    roles: dict[str, str] = {}
    for flag in _SINGLE_ROLES:
        if flags[flag] in roles:
            raise InputError(f"The column {flags[flag]!r} cannot be both {roles[flags[flag]]} and --{flag}.")
        if flags[flag] is not None:
            roles[flags[flag]] = f"--{flag}"
    if flags["target"] in flags["drop"]:
        raise InputError(f"The column {flags['target']!r} cannot be both --target and --drop.")
    return roles | {name: "--drop" for name in flags["drop"] if name not in roles}


def _unread(flags: Mapping[str, Any], names: Collection[str]) -> list[str]:
    roles, header = _roles(_respelled(flags, Header(names))), Header(names)
    key = [] if flags["on"] is None else header.matches(flags["on"])
    labels = _labels(flags, header, roles)
    return [
        *key,
        *labels,
        *(name for name, role in roles.items() if role in ("--drop", "--cluster", "--matched", "--strata")),
    ]


def _read_second(path: Path, **how: Any) -> tuple[Any, list[str]]:
    """With several files in play, messages must say which one they mean."""
    try:
        frame, notes = read_file(path, **how)
    except InputError as error:
        raise InputError(str(error) if path.name in str(error) else f"In {path.name!r}: {error}") from None
    return frame, [f"In {path.name!r}: {note}" for note in notes]


def _labels(flags: Mapping[str, Any], columns: Header, roles: Mapping[str, str]) -> list[str]:
    return [name for name in map(columns.find, _split(flags["labels"], columns)) if name not in roles]


def _split(values: Sequence[str], columns: Header) -> list[str]:
    parts = [part.strip() for value in values for part in ([value] if columns.matches(value) else value.split(","))]
    return list(filter(None, parts))


def _listed(values: Sequence[str], columns: Header, roles: Mapping[str, str]) -> list[str] | str | None:
    if list(values) == ["auto"]:
        return "auto"
    parts = _split(values, columns)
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
