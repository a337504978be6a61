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
from paribus._errors import InputError
from paribus._inference.rule import Rule
from paribus._progress import reporting

if TYPE_CHECKING:
    from paribus._output.results import Selection

Flags = Mapping[str, Any]

_BLOOD_TESTS = {"s1": "cholesterol", "s2": "ldl", "s3": "hdl", "s4": "cholesterol/hdl", "s5": "triglycerides"}
_DIABETES_NAMES = _BLOOD_TESTS | {"s6": "glucose", "bp": "blood pressure"}


def run_on_file(procedure: str, flags: Flags, **choices: Any) -> None:
    rule = Rule.of(**_rates(flags))
    destinations = Destinations.checked(flags, [flags["file"], flags["groups"], flags["unlabeled"], flags["join"]])
    if flags["jobs"] == 0:
        raise InputError("--jobs must be a number of threads, or -1 for one a core, not 0.")
    choices["dependence"] = flags["dependence"]
    if procedure == "select" and rule.rate == "fdr":
        choices["fdr"] = rule.level
    with interruptible(), reporting("Reading the file"):
        from paribus._cli.inputs import read_inputs
        from paribus._parallel import dask_scheduler

        data, notes = read_inputs(flags)
        with nullcontext() if flags["scheduler"] is None else dask_scheduler(flags["scheduler"]):
            result = getattr(paribus, procedure)(**data, **choices, rng=flags["seed"], n_jobs=flags["jobs"])
        evidence = result._evidence if procedure == "select" else result
        run = replace(evidence._run, notes=(*evidence._run.notes, *notes))
        selection = _apply(replace(evidence, _run=run), rule)
    destinations.deliver(selection)


def show_saved(path: Path, flags: Flags) -> None:
    destinations, rates = Destinations.checked(flags, [path]), _rates(flags)
    with interruptible(), reporting("Reading the saved run"):
        selection = _at_rate(paribus.load(path), rates)
    if flags["explain"] and flags["format"] != "table":
        raise InputError("--explain prints sentences, so it does not go with --format.")
    destinations.deliver(selection, [selection.explain(name, margin=destinations.margin) for name in flags["explain"]])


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


def _apply(evidence: Any, rule: Rule) -> "Selection":
    from paribus._output.results import public

    return public(evidence._apply(rule))


def _at_rate(saved: Any, rates: dict[str, Any]) -> "Selection":
    """What the flags leave unsaid about the saved kind of error rate stays as it was saved."""
    if not isinstance(saved, paribus.Selection):
        return _apply(saved, Rule.of(**rates))
    if not rates:
        return saved
    rule = saved._rule
    if not rates.keys() & {"fdr", "fwer", "fdp"} - {rule.rate}:
        rates = {rule.rate: rule.level, "confidence": rule.confidence, "correction": rule.correction} | rates
    return saved.select(**rates)
