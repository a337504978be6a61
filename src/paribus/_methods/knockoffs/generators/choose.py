"""From the `sampler` argument to a fitted knockoff generator."""

from dataclasses import replace
from typing import Any

import numpy as np

from paribus._errors import InputError, check_choice, listing
from paribus._methods.knockoffs.checks import exchangeability
from paribus._methods.knockoffs.generators.external import ExternalGenerator
from paribus._methods.knockoffs.generators.gaussian import GaussianGenerator, GaussianKnockoffs, in_order_of
from paribus._methods.knockoffs.generators.protocol import Generator, KnockoffSampler
from paribus._methods.knockoffs.generators.sequential import SequentialGenerator
from paribus._methods.nuisances import Nuisances
from paribus._nuisance.samplers.fitting import Sampler
from paribus._nuisance.samplers.protocol import ConditionalSampler
from paribus._regression.dictionary import Dictionary, Kind
from paribus._seeds import Seeds
from paribus._types import Ints

_PILOT_LEVEL = 0.01  # a false alarm costs only the slower generator
_MOST_GAUSSIAN_BY_DEFAULT = 5000  # past this their square matrices take gigabytes


def check_sampler(sampler: Any, method: str) -> None:
    if method == "cpi":
        if isinstance(sampler, str | KnockoffSampler):
            raise InputError(
                "method='cpi' draws each variable on its own and takes a conditional sampler; a knockoff generator "
                "goes with method='lasso' or 'shapley'."
            )
    elif isinstance(sampler, str):
        check_choice("sampler", sampler, ("sequential", "gaussian"))
    elif isinstance(sampler, type):
        raise InputError(f"sampler must be an object, such as {sampler.__name__}(), not a class.")
    elif isinstance(sampler, ConditionalSampler) and not isinstance(sampler, KnockoffSampler):
        raise InputError(
            f"method={method!r} needs an object with a draw_knockoffs method: a conditional sampler's draws are not "
            "knockoffs, and go with method='cpi'."
        )
    elif not (sampler is None or isinstance(sampler, KnockoffSampler | tuple | list) or hasattr(sampler, "fit")):
        raise InputError(
            "sampler must be 'sequential', 'gaussian', a scikit-learn regressor or an object with a draw_knockoffs "
            f"method, not {sampler!r}."
        )


def fit_generator(choice: Any, nuisances: Nuisances, features: list[Ints]) -> Generator:
    """For the table with its gaps filled: a gap filled afterwards would carry the originals into the knockoffs."""
    problem, sampler = nuisances.problem, nuisances.sampler
    regressors = None if isinstance(choice, str | KnockoffSampler) else choice
    if regressors is not None or sampler.completed is not problem.table.values:
        problem = replace(problem, table=replace(problem.table, values=sampler.completed))
        sampler = Sampler(regressors, problem, nuisances.seeds, nuisances.workers)
    dictionary = sampler.dictionary
    if isinstance(choice, str) and choice == "gaussian":
        choice = GaussianKnockoffs()
    if isinstance(choice, GaussianKnockoffs):
        return _gaussian(choice, nuisances, dictionary, features)
    if isinstance(choice, KnockoffSampler):
        return ExternalGenerator(choice, dictionary.values, features)
    plain = not problem.categorical[problem.active].any() and not len(_far_from_normal(dictionary))
    if choice is None and plain and dictionary.n_values <= _MOST_GAUSSIAN_BY_DEFAULT:
        # Gaussian knockoffs are the more powerful where they fit, and a pilot draw shows that without the outcome.
        generator = GaussianGenerator(GaussianKnockoffs(), dictionary, features)
        pilot = generator.draw(Seeds(nuisances.seeds.integer("pilot knockoffs")))
        if exchangeability(dictionary, pilot, features, nuisances.seeds.stream("pilot check")) > _PILOT_LEVEL:
            return generator
    return SequentialGenerator(regressors, sampler, problem, features)


def _gaussian(
    choice: GaussianKnockoffs, nuisances: Nuisances, dictionary: Dictionary, features: list[Ints]
) -> Generator:
    problem, names = nuisances.problem, nuisances.problem.table.names
    drawn = {j for columns in features for j in columns.tolist()}
    labelled = [
        j
        for j in np.flatnonzero(problem.active).tolist()
        if problem.categorical[j] or (j in problem.table.levels and j in drawn)
    ]
    if labelled:
        raise InputError(
            f"Gaussian knockoffs need numbers, but there are labels in {listing((names[j] for j in labelled), 5)}; "
            "pass sampler='sequential' (--sampler sequential)."
        )
    generator = GaussianGenerator(in_order_of(choice, names), dictionary, features)
    if len(unusual := _far_from_normal(dictionary)):
        generator.notes.insert(
            0,
            "Gaussian knockoffs assume normal columns, and these are discrete, skewed or heavy-tailed, so the error "
            f"rate may not hold; sampler='sequential' (--sampler sequential) suits them: "
            f"{listing((names[j] for j in unusual), 8)}.",
        )
    return generator


def _far_from_normal(dictionary: Dictionary) -> Ints:
    numeric = dictionary.owner[: dictionary.n_values]
    discrete = numeric[[dictionary.is_discrete(j) for j in numeric]]
    return np.union1d(discrete, dictionary.owner[dictionary.kind == Kind.SCORE])
