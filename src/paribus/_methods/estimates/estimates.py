"""Every tested feature's estimate. The sampler's slower fit is spent only where it could change the answer."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from paribus._inference.multiplicity import benjamini_hochberg
from paribus._methods.estimates.directions import Feature, Reading, Regressions, combine_directions, read
from paribus._methods.estimates.fits import is_line
from paribus._methods.estimates.variables import Variable, variables_of
from paribus._methods.evidence import Evidence
from paribus._methods.nuisances import Nuisances
from paribus._regression.budget import blocks_of_estimates
from paribus._types import Bools, Floats, Ints, Setting

_CURVED_SCREEN = 9.0  # χ² over three curves; a feature below it could not become significant
_MOST_CURVED = 100  # bounds the work on a wide table, where many pass the screen by chance
_LOOSEST_RATE = 0.25
_ALWAYS_IN_DOUBT, _IN_DOUBT = 50, (0.02, 0.05)
"""The smallest p-values that get a finished law in any case: so many of them, within these limits."""


class Estimates(NamedTuple):
    regressions: Regressions
    features: Ints
    """Positions among all features. The rest follows this order."""
    variables: dict[int, Variable]
    """By feature, for those that can have slopes."""
    readings: list[Reading]
    can_curve: Bools
    rough_from: float = 1.0
    """The smallest p-value that rests on a rough law."""

    @property
    def limit(self) -> dict[str, Setting]:
        """For the record, whose rules select nothing from there on."""
        return {"rough_from": self.rough_from} if self.rough_from < 1 else {}

    @property
    def evidence(self) -> Evidence[None]:
        """For the record of the run."""
        regression = "all columns" if self.regressions.is_carried else "chosen terms"
        settings = {"test": "one estimate", "regression": regression, **self.limit}
        return Evidence(None, settings=settings, drawn=self.features)

    def pvalues(self) -> dict[str, Floats]:
        """By direction. A curve that the screen ruled out has spent its share all the same."""
        names = dict.fromkeys(name for each in self.readings for name in each.pvalues)
        found = {name: np.array([each.pvalues.get(name, np.nan) for each in self.readings]) for name in names}
        curve = found.get("curve", np.full(len(self.readings), np.nan))
        return found | {"curve": np.where(np.isnan(curve) & self.can_curve, 1, curve)}


def estimate_features(nuisances: Nuisances, features: Ints) -> Estimates:
    """A rough law can only clear a feature, so a small p-value is as valid as the finished law makes it."""
    sampler, dictionary, regressions = nuisances.sampler, nuisances.dictionary, Regressions.of(nuisances)
    columns, curved = [nuisances.problem.drawn_columns[k] for k in features], _curved_columns(nuisances)
    laws, (rows, outputs) = sampler.rough_laws(columns), nuisances.outcome.matrix.shape
    needed = curved.union(nuisances.regression.read, *(fits.bent for fits in regressions.all))
    is_final = np.array(
        [not sampler.is_rough(each) or not needed.isdisjoint(each.tolist()) for each in columns], dtype=bool
    )
    is_final |= nuisances.problem.block is not None  # what a block clears, the others together may not
    sampler.laws(compress(columns, is_final))

    def readings_of(chosen: Bools) -> tuple[dict[int, Variable], list[Reading]]:
        variables, own = (
            {each.feature: each for each in variables_of(nuisances, features[chosen])},
            list(compress(columns, chosen)),
        )
        work = [
            Feature(each, law, variables.get(k), not curved.isdisjoint(each.tolist()))
            for k, each, law in zip(features[chosen].tolist(), own, sampler.rough_laws(own), strict=True)
        ]
        tasks = [(nuisances, regressions, work[block]) for block in blocks_of_estimates(len(work), 2 * rows, outputs)]
        return variables, [each for part in nuisances.workers.map_here(read, tasks) for each in part]

    can_curve = np.array([dictionary.can_curve[dictionary.slots_of(each)].any() for each in columns], dtype=bool)
    found = Estimates(regressions, features, *readings_of(np.ones(len(laws), dtype=bool)), can_curve)
    if is_final.all():
        return found
    pvalues = combine_directions(found.pvalues())
    if (again := ~is_final & _in_doubt(pvalues)).any():
        sampler.laws(compress(columns, again))
        variables, readings = readings_of(again)
        for place, reading in zip(np.flatnonzero(again).tolist(), readings, strict=True):
            found.readings[place] = reading
            found.variables.pop(int(features[place]), None)
        found.variables.update(variables)
    return found._replace(rough_from=float(pvalues[~is_final & ~again].min(initial=1)))


def _in_doubt(pvalues: Floats) -> Bools:
    """Those that some usual error rate might select, by a wide margin. No rate selects any other."""
    loosest = pvalues[benjamini_hochberg(pvalues, _LOOSEST_RATE)].max(initial=0)
    return np.asarray(pvalues <= max(2 * loosest, np.clip(_ALWAYS_IN_DOUBT / len(pvalues), *_IN_DOUBT)))


def _curved_columns(nuisances: Nuisances) -> set[int]:
    """Columns with enough of a curved trace in the outcome to be worth the test for curves."""
    dictionary, regression = nuisances.dictionary, nuisances.regression
    evidence = (dictionary.shapes.products(regression.remainder.probes, count=3) ** 2).sum(0).max(1, initial=0)
    best = np.argsort(-evidence, kind="stable")[:_MOST_CURVED]
    bent = dictionary.columns_of(term for term in regression.terms if not is_line(dictionary, term))
    return {*dictionary.owner[best[evidence[best] > _CURVED_SCREEN]].tolist(), *bent, *dict(dictionary.shared.cycles)}
