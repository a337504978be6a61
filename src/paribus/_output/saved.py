"""The saved file: versioned JSON. Its keys are spelled out here, so that renaming an attribute cannot change them."""

import json
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from paribus._data.positions import Position
from paribus._errors import InputError
from paribus._families import families
from paribus._inference.rule import Rule
from paribus._output.findings import evidence_of
from paribus._output.saved_effects import effect_fields, read_effects
from paribus._output.saved_fields import Fields, require
from paribus._output.saved_pairs import bound_fields, pair_fields, read_bounds, read_pairs
from paribus._output.writing import PathLike, write_whole
from paribus._results.base import ArmContrast, Result, Run, Traces
from paribus._results.importance import ImportanceData
from paribus._results.knockoffs import KnockoffData
from paribus._results.selection import SelectionData
from paribus._results.sets import SetCandidates
from paribus._types import Name

FORMAT = "paribus result"
FORMAT_VERSION = 3
"""Format 2 added the sets, `root_offset`, `noise`, `doubts`, `missingness`, `treatment`, `effects` and three tasks.
Format 3 added the limits of slopes, `blank`, `forms`, `swing`, `marginal_pvalue`, `small_share`, `adjusted`, `pairs`,
`bounds`, `positions` and files of many `outcomes`. All are read, and only the last is written."""

_COUNTS = ("missing_cells", "incomplete_rows", "rows_left_out", "matched_sets")
_NONE = type(None)

Content = TypeVar("Content")


def write(fields: Mapping[str, Any], path: PathLike) -> None:
    document = {"format": FORMAT, "format_version": FORMAT_VERSION, **fields}
    write_whole(path, json.dumps(_plain(document), allow_nan=False) + "\n")


def result_fields(result: Result) -> dict[str, Any]:
    evidence = evidence_of(result)
    document: dict[str, Any] = {}
    if (candidates := getattr(evidence, "_candidates", None)) is not None and isinstance(result, SelectionData):
        document["sets"] = result.sets  # for a reader of the file; "chosen" is what loads
    document["run"] = _run_fields(evidence._run)
    if isinstance(evidence, ImportanceData):
        document["importance"] = {
            "estimate": evidence.estimate,
            "std_error": evidence.std_error,
            "pvalue": evidence.pvalue,
            "is_sobol": evidence.is_sobol,
            "outcome_loss": evidence._outcome_loss,
            "degrees_of_freedom": evidence._freedom,
            "root_std_error": evidence._root_error,
            "root_offset": evidence._root_offset,
            "noise": evidence._noise,
        }
        if candidates is not None:
            document["importance"]["candidate_sets"] = _candidate_fields(candidates)
    else:
        document["knockoffs"] = {"statistic": evidence.statistic, "diagnostics": evidence.diagnostics}
    if isinstance(result, SelectionData):
        # Stored, not derived again, so that a later version shows the very list that was published.
        document["selection"] = {
            "error_rate": rule_fields(result._rule),
            "mask": result.mask,
            "guarantee": result.guarantee,
            "notes": result.notes,
            "frequency": result.frequency,
            "thresholds": result._thresholds,
        } | ({} if candidates is None else {"chosen": result._chosen})
    return document


def read(path: PathLike, read_content: Callable[[Fields, int], Content]) -> Content:
    """`read_content` is given the document and the version of its format."""
    name = repr(os.fspath(path))
    try:
        document = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{name} is damaged or is not a saved result, as it is not complete JSON.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{name} is not a saved result; those are written by --save or .save().")
    try:
        fields = Fields(document)
        if (version := fields.one("format_version", int)) <= FORMAT_VERSION:
            return read_content(fields, version)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{name} is damaged: {str(error).rstrip('.')}.") from None
    raise InputError(f"{name} has format {version}, but this paribus reads up to {FORMAT_VERSION}; upgrade paribus.")


def rule_fields(rule: Rule) -> dict[str, Any]:
    return {"rate": rule.rate, "level": rule.level, "confidence": rule.confidence, "correction": rule.correction}


def _candidate_fields(candidates: SetCandidates) -> dict[str, Any]:
    return {
        "members": candidates.members,
        "doubt": candidates.doubt,
        "estimate": candidates.estimate,
        "low": candidates.low,
        "high": candidates.high,
        "plausibility": candidates.plausibility,
    }


def _run_fields(run: Run) -> dict[str, Any]:
    traces, gaps = run.traces, dict(run.missingness)
    return {
        "names": run.names,
        "members": run.members,
        "tested": run.tested,
        "similarity": run.similarity,
        "notes": run.notes,
        "seed": run.seed,
        "settings": run.settings,
        "versions": run.versions,
        "score": run.score,
        "assumptions": run.assumptions,
        "traces": traces
        and {
            "variables": traces.features,
            "rows": traces.rows,
            "loss": traces.loss,
            "perturbed_loss": traces.perturbed_loss,
            "prediction_difference": traces.prediction_difference,
            "mean_loss": traces.mean_loss,
            "mean_perturbed_loss": traces.mean_perturbed_loss,
        },
        "doubts": run.doubts,
        "missingness": {"columns": [*gaps], "pvalue": [*gaps.values()]},
        "treatment": [each._asdict() for each in run.contrasts],
        "effects": run.effects and effect_fields(run.effects),
        "adjusted": run.adjusted,
        "pairs": run.pairs and pair_fields(run.pairs),
        "bounds": run.bounds and bound_fields(run.bounds),
        "positions": run.positions,
    }


def _plain(value: Any) -> Any:
    """Strict JSON has no infinity or NaN, so they are written as text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def read_result(document: Fields, version: int) -> SelectionData | ImportanceData | KnockoffData:
    run = _read_run(document.part("run"), version)
    is_knockoffs = run.settings["procedure"] == "knockoffs"
    evidence = (
        _read_knockoffs(document.part("knockoffs"), run)
        if is_knockoffs
        else _read_importance(document.part("importance"), run)
    )
    if not document.has("selection"):
        return evidence
    fields, count = document.part("selection"), len(run.names)
    return SelectionData(
        replace(run, notes=fields.many("notes", str)),
        evidence,
        read_rule(fields.part("error_rate")),
        fields.array("mask", count, kind=bool),
        fields.one("guarantee", str),
        evidence.pvalue if isinstance(evidence, ImportanceData) else None,
        fields.optional("frequency", count),
        fields.optional("thresholds", len(evidence.statistic)) if isinstance(evidence, KnockoffData) else None,
        read_chosen(fields, evidence),
    )


def read_rule(fields: Fields) -> Rule:
    rate = fields.one("rate", str)
    require("rate", rate in ("fdr", "fwer", "fdp"))
    return Rule.of(
        **{rate: fields.one("level", float)},
        confidence=fields.one("confidence", float, _NONE),
        correction=fields.one("correction", str),
    )


def read_chosen(fields: Fields, evidence: object) -> tuple[int, ...]:
    candidates = getattr(evidence, "_candidates", None)
    chosen = () if candidates is None else fields.many("chosen", int)
    require("chosen", candidates is None or set(chosen) <= set(range(len(candidates.members))))
    return chosen


def _read_importance(fields: Fields, run: Run) -> ImportanceData:
    estimate, std_error, pvalue = (fields.array(key, len(run.names)) for key in ("estimate", "std_error", "pvalue"))
    require("pvalue", not ((pvalue < 0) | (pvalue > 1)).any())
    return ImportanceData(
        run,
        estimate,
        std_error,
        pvalue,
        fields.one("is_sobol", bool),
        fields.number("outcome_loss"),
        fields.number("degrees_of_freedom"),
        fields.optional("root_std_error", len(run.names)),
        fields.optional("root_offset", len(run.names)),
        fields.number("noise") if fields.has("root_offset") else 0.0,
        _read_candidates(fields.part("candidate_sets"), len(run.names)) if fields.has("candidate_sets") else None,
    )


def _read_candidates(fields: Fields, count: int) -> SetCandidates:
    members = fields.many("members", list)
    require("members", all(each and all(type(k) is int and 0 <= k < count for k in each) for each in members))
    doubt, estimate, low, high = (fields.array(key, len(members)) for key in ("doubt", "estimate", "low", "high"))
    require("doubt", ((doubt >= 0) & (doubt <= 1)).all())
    return SetCandidates(tuple(map(tuple, members)), doubt, estimate, low, high, fields.array("plausibility", count))


def _read_knockoffs(fields: Fields, run: Run) -> KnockoffData:
    draws, checks = len(fields.one("statistic", list)), fields.part("diagnostics")
    require("statistic", draws)
    diagnostics = {name: checks.number(name) for name in fields.one("diagnostics", dict)}
    return KnockoffData(run, fields.array("statistic", draws, len(run.names)), diagnostics)


def _read_run(fields: Fields, version: int) -> Run:
    names, members, settings = fields.many("names", str, int), fields.many("members", list), fields.part("settings")
    tested = fields.array("tested", len(names), kind=bool)
    require("tested", tested.any())
    require("members", len(members) == len(names) and all(members))
    require("members", all(type(name) in (str, int) for group in members for name in group))
    settings.one("procedure", str)
    if fields.has("pairs") or fields.has("bounds"):
        require("effects", fields.has("effects") and settings.one("procedure", str) == "select")
    require("task", settings.one("task", str) in families())
    if settings.has("treatment"):
        settings.one("treatment_scale", str)
    for key in ("rows", "columns"):
        settings.one(key, int)
    for key in filter(settings.has, ("clusters", "strata", "unlabeled_rows", "splits", "draws", "events", *_COUNTS)):
        settings.one(key, int)
    return Run(
        names,
        tuple(map(tuple, members)),
        tested,
        fields.optional("similarity", len(names)),
        fields.many("notes", str),
        fields.one("seed", int),
        fields.mapping("settings", str, int, float, bool, _NONE),
        fields.mapping("versions", str),
        fields.number("score") if fields.has("score") else None,
        fields.one("assumptions", str),
        _read_traces(fields.part("traces"), len(names)) if fields.has("traces") else None,
        fields.many("doubts", str) if fields.has("doubts") else (),
        _read_missingness(fields.part("missingness")) if fields.has("missingness") else (),
        tuple(_read_contrast(Fields(each)) for each in fields.many("treatment", dict))
        if fields.has("treatment")
        else (),
        read_effects(fields.part("effects"), len(names), version) if fields.has("effects") else None,
        fields.many("adjusted", str, int) if fields.has("adjusted") else (),
        read_pairs(fields.part("pairs"), names) if fields.has("pairs") else None,
        read_bounds(fields.part("bounds"), len(names)) if fields.has("bounds") else None,
        _read_positions(fields.many("positions", list, _NONE), len(names)) if fields.has("positions") else (),
    )


def _read_positions(rows: tuple[list[Any] | None, ...], count: int) -> tuple[Position | None, ...]:
    require("positions", not rows or (len(rows) == count and any(rows)))
    for row in (row for row in rows if row is not None):
        require("positions", list(map(type, row)) == [str, float, str] and math.isfinite(row[1]))
    return tuple(None if row is None else Position(*row) for row in rows)


def _read_contrast(fields: Fields) -> ArmContrast:
    kinds = ArmContrast.__annotations__
    values: list[Any] = [fields.one(key, str) if kind is str else fields.number(key) for key, kind in kinds.items()]
    return ArmContrast(*values)


def _read_missingness(fields: Fields) -> tuple[tuple[Name, float], ...]:
    columns = fields.many("columns", str, int)
    return tuple(zip(columns, fields.array("pvalue", len(columns)).tolist(), strict=True))


def _read_traces(fields: Fields, count: int) -> Traces:
    features, rows = (np.array(fields.many(key, int), dtype=int) for key in ("variables", "rows"))
    require("variables", ((features >= 0) & (features < count)).all())
    return Traces(
        features,
        rows,
        fields.array("loss", len(rows)),
        fields.array("perturbed_loss", len(features), len(rows)),
        fields.array("prediction_difference", len(features), len(rows)),
        fields.number("mean_loss"),
        fields.array("mean_perturbed_loss", len(features)),
    )
