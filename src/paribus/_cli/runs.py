"""What the commands do. Each checks the flags and the outputs before it starts on long work."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import paribus
from paribus._cli.destinations import Destinations
from paribus._cli.exits import interruptible
from paribus._cli.header import Header
from paribus._errors import InputError, listing
from paribus._inference.rule import Rule
from paribus._progress import reporting

if TYPE_CHECKING:
    from paribus._output.many.selections import Selections
    from paribus._output.results import Selection

Flags = Mapping[str, Any]

_INPUTS = ("file", "groups", "unlabeled", "join")
_BLOOD_TESTS = {"s1": "cholesterol", "s2": "ldl", "s3": "hdl", "s4": "cholesterol/hdl", "s5": "triglycerides"}
_DIABETES_NAMES = _BLOOD_TESTS | {"s6": "glucose", "bp": "blood pressure"}


def run_on_file(procedure: str, flags: Flags, **choices: Any) -> None:
    rule = Rule.of(**_rates(flags))
    if flags["jobs"] == 0:
        raise InputError("--jobs must be a number of threads, or -1 for one a core, not 0.")
    choices |= {"dependence": flags["dependence"], "rng": flags["seed"], "n_jobs": flags["jobs"]}
    if procedure == "select" and rule.rate == "fdr":
        choices["fdr"] = rule.level
    with interruptible(), reporting("Reading the file"):
        from paribus._cli.many import resumed
        from paribus._cli.tall import open_inputs
        from paribus._cli.unfinished import Unfinished
        from paribus._data.files.reader import files_read
        from paribus._parallel import dask_scheduler

        files = [each for flag in _INPUTS if flags[flag] is not None for each in files_read(flags[flag])]
        destinations = Destinations.checked(flags, files)
        data, outcomes, are_many, notes = open_inputs(flags)
        if are_many and procedure != "select":
            raise InputError(f"Only select takes several targets; run {procedure} on one at a time.")
        if are_many:
            _check_not_for_one(flags, "save the run, and pass it to paribus show with --outcome")
        with nullcontext() if flags["scheduler"] is None else dask_scheduler(flags["scheduler"]):
            if are_many:
                found = resumed(data.pop("X"), outcomes, data | choices, unfinished := Unfinished.of(flags, files))
            else:
                ((name, y, own, table),) = outcomes
                data |= {} if table is None else {"X": table}
                found = {name: getattr(paribus, procedure)(**data, y=y, **own, **choices)}
        noted = {
            name: each if isinstance(each, InputError) else _noted(each, notes, rule) for name, each in found.items()
        }
        result: Any = paribus.Selections._of(noted, rule) if are_many else noted[name]
    if are_many:
        destinations.deliver_many(result)
        unfinished.discard()
    else:
        destinations.deliver(result)


def show_saved(path: Path, flags: Flags) -> None:
    destinations, rates = Destinations.checked(flags, [path]), _rates(flags)
    with interruptible(), reporting("Reading the saved run"):
        saved = paribus.load(path)
        result: Any = _at_rate(saved if flags["outcome"] is None else _one_outcome(saved, flags["outcome"]), rates)
    if flags["explain"] and flags["format"] != "table":
        raise InputError("--explain prints sentences, so it does not go with --format.")
    if isinstance(result, paribus.Selections):
        _check_not_for_one(flags, "name it with --outcome")
        destinations.deliver_many(result)
    else:
        destinations.deliver(result, [result.explain(name, margin=destinations.margin) for name in flags["explain"]])


def run_demo(flags: Flags) -> None:
    destinations = Destinations.checked(flags, [])
    click.echo(
        "Which of ten baseline measurements matter for the progression of diabetes a year later?\n"
        "The data are those of Efron, Hastie, Johnstone and Tibshirani (2004), as shipped with scikit-learn.\n",
        err=True,
    )
    with interruptible(), reporting("Starting"):
        from sklearn.datasets import load_diabetes

        X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
        selection = paribus.select(X.rename(columns=_DIABETES_NAMES), y.rename("progression"), rng=0)
    destinations.deliver(selection)


def _rates(flags: Flags) -> dict[str, Any]:
    names = ("fdr", "fwer", "fdp", "confidence", "correction")
    return {name: flags[name] for name in names if flags.get(name) is not None}


def _check_not_for_one(flags: Flags, advice: str) -> None:
    if given := [flag for flag in ("margin", "explain") if flags.get(flag)]:
        raise InputError(f"--{given[0]} is for one outcome; {advice}.")


def _one_outcome(saved: Any, typed: str) -> "Selection":
    if not isinstance(saved, paribus.Selections):
        raise InputError("--outcome is for a run with several targets, and this one has one.")
    names = {str(name): name for name in [*saved, *saved.failed]}
    if (name := names.get(Header(names).find(typed))) is None:
        raise InputError(f"The run has no outcome {typed!r}; it has {listing(saved, 8)}.")
    if name in saved.failed:
        raise InputError(f"{name!r} could not be analysed: {saved.failed[name]}")
    return saved[name]


def _noted(result: Any, notes: list[str], rule: Rule) -> "Selection":
    """At the rate that was asked for, and with the notes on the files."""
    evidence: Any = result._evidence if isinstance(result, paribus.Selection) else result
    return _apply(replace(evidence, _run=replace(evidence._run, notes=(*evidence._run.notes, *notes))), rule)


def _apply(evidence: Any, rule: Rule) -> "Selection":
    from paribus._output.results import public

    return public(evidence._apply(rule))


def _at_rate(saved: Any, rates: dict[str, Any]) -> "Selection | Selections":
    """What the flags leave unsaid about the saved kind of error rate stays as it was saved."""
    if not isinstance(saved, paribus.Selection | paribus.Selections):
        return _apply(saved, Rule.of(**rates))
    if not rates:
        return saved
    rule = saved._rule
    if not rates.keys() & {"fdr", "fwer", "fdp"} - {rule.rate}:
        rates = {rule.rate: rule.level, "confidence": rule.confidence, "correction": rule.correction} | rates
    return saved.select(**rates)
