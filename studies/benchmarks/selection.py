"""The sampler and the whole of `select`, as tables grow."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

import paribus
from paribus._data.problem import Problem, prepare
from paribus._methods.accounts.gather import gather_effects
from paribus._methods.dependence.search import allow_for_dependence
from paribus._methods.nuisances import Nuisances
from paribus._methods.sets import candidate_sets
from paribus._nuisance.models.builtin import BuiltinLearner
from paribus._nuisance.models.regression import OutcomeRegression
from paribus._nuisance.samplers import fitting
from paribus._nuisance.samplers.fitting import Sampler
from paribus._nuisance.samplers.neighbours import Neighbourhoods
from paribus._parallel import Workers
from paribus._seeds import Seeds
from paribus.datasets import Simulation, simulate
from studies.benchmarks.measure import cpu_seconds, peak_gigabytes, wall_seconds
from studies.dependent_designs import autocorrelated, batches, seasonal
from studies.outcome_designs import confounded_modifiers, dropout, grades, modifiers, rates, survival


def _select(design: str = "linear", n_jobs: int = 1, **size: Any) -> Callable[[], paribus.Selection]:
    data = simulate(design, rng=0, **size)
    return partial(paribus.select, data.X, data.y, rng=0, n_jobs=n_jobs, progress=False)


def sampler() -> str:
    data = simulate("linear", p=5000, rng=0)
    problem = prepare(data.X, data.y)

    def fit() -> None:
        Sampler(None, problem, Seeds(0), Workers(2)).laws(problem.drawn_columns)

    gram, ours = (min(wall_seconds(job, 2) for _ in range(3)) for job in (lambda: data.X.T @ data.X, fit))
    return f"sampler, n=1,000, p=5,000, two cores: {ours:.2f} s, {ours / gram:.1f} times X'X; {peak_gigabytes():.2f} GB"


def small() -> str:
    cold, warm = (cpu_seconds(_select("weak")) for _ in range(2))
    return f"select on weak: {warm:.2f} s (cold {cold:.2f} s)"


def time_in_models() -> str:
    spent = {"outcome": 0.0, "sampler": 0.0}

    def timed(function: Callable[..., Any], account: str) -> Callable[..., Any]:
        def wrapper(*arguments: Any) -> Any:
            start = time.process_time()
            result = function(*arguments)
            spent[account] += time.process_time() - start
            return result

        return wrapper

    _select("weak")()
    fitters = [
        (BuiltinLearner, "fit", "outcome"),
        (OutcomeRegression, "_fit", "outcome"),
        (Sampler, "_fit", "sampler"),
        (fitting, "finish_laws", "sampler"),
        (Neighbourhoods, "__init__", "sampler"),
    ]
    with ExitStack() as stack:
        for owner, name, account in fitters:
            stack.enter_context(patch.object(owner, name, timed(getattr(owner, name), account)))
        total = cpu_seconds(_select(p=5000))
    return (
        f"select, n=1,000, p=5,000: {total:.1f} s, {total / sum(spent.values()):.2f} times the fitting of its models "
        f"(of the outcome {spent['outcome']:.1f} s, of the columns {spent['sampler']:.1f} s)"
    )


def _added_time(step: Callable[..., Any], job: Callable[[], object]) -> float:
    """What one step of `select` adds to the time of all the others: the middle of three runs, after a first."""
    spent: list[float] = []

    def timed(*arguments: Any) -> Any:
        start = time.process_time()
        found = step(*arguments)
        spent.append(time.process_time() - start)
        return found

    job()
    with patch(f"paribus._recipes.{step.__name__}", timed):
        totals = np.array([cpu_seconds(job) for _ in range(3)])
    return float(np.median(spent / (totals - spent)))


def time_in_sets() -> str:
    designs = "null", "weak", "linear", "twins", "genotypes", "wide"
    shares = (f"{design} {_added_time(candidate_sets, _select(design)):.0%}" for design in designs)
    return f"the sets add to the time of select: {', '.join(shares)}"


def time_in_effects() -> str:
    jobs = {
        design: _select(design) for design in ("null", "weak", "linear", "many", "mixed", "skewed", "classes", "rare")
    }
    jobs |= {"5,000 columns": _select(p=5000), "20,000 rows": _select(n=20_000, p=30)}
    for design in (survival, rates, grades, modifiers):
        data = design(np.random.default_rng(0))
        jobs[design.__name__] = partial(paribus.select, data.X, data.y, **data.keywords, rng=0)
    shares = (f"{name} {_added_time(gather_effects, job):.0%}" for name, job in jobs.items())
    return f"the effects add to the time of select: {', '.join(shares)}"


def time_in_dependence() -> str:
    """Beside the fits that a run needs anyway. Where the search finds something, its first fits count as its own."""

    def fit(data: Simulation, told: Problem | None) -> Problem:
        fresh = Nuisances.of(data.X, data.y, rng=0)
        nuisances = allow_for_dependence(fresh, searches=True) if told is None else fresh.refitted(told)
        _ = nuisances.regression
        return nuisances.problem

    tables = {name: simulate(name, rng=0) for name in ("weak", "linear", "genotypes", "mixed", "digits")}
    tables |= {each.__name__: each(np.random.default_rng(0)) for each in (autocorrelated, seasonal, batches)}
    shares = []
    for name, data in tables.items():
        jobs = partial(fit, data, None), partial(fit, data, fit(data, None))
        searched, told = np.min([[cpu_seconds(job) for job in jobs] for _ in range(5)], axis=0)
        shares.append(f"{name} {(searched - told) / cpu_seconds(partial(paribus.select, data.X, data.y, rng=0)):.0%}")
    return f"the search for dependence, as a share of select: {', '.join(shares)}"


def other_outcomes() -> str:
    """Against a number with as many effects, of which each is as clear as the others' are."""
    ratios = []
    for design in (survival, dropout, rates, grades, modifiers, confounded_modifiers):
        seconds = np.zeros(2)
        for seed in range(5):
            data = design(rng := np.random.default_rng(seed))
            number = 6 * data.X[:, data.support].sum(1) / np.sqrt(len(data.X)) + rng.standard_normal(len(data.X))
            jobs = (
                partial(paribus.select, data.X, data.y, **data.keywords, rng=0),
                partial(paribus.select, data.X, number, rng=0),
            )
            seconds += [min(cpu_seconds(job) for _ in range(2)) for job in jobs]
        ratios.append(f"{design.__name__} {seconds[0] / seconds[1]:.2f}")
    return f"select, over its time for a number on the same table: {', '.join(ratios)}"
