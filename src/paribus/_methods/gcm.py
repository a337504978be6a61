"""The residual product test, or generalised covariance measure: of a linear and of a curved effect, on all rows."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from paribus._basis.dictionary import SQUARE, Dictionary, Kind, Term
from paribus._data.sampling import Sampling
from paribus._inference.combination import favour_side
from paribus._inference.product import Products, product_tests
from paribus._methods.evidence import Evidence
from paribus._methods.nuisances import Nuisances
from paribus._models.regression import OutcomeRegression, Remainder
from paribus._samplers.gaps import PROXY_CORRELATION
from paribus._samplers.protocol import Law
from paribus._types import Bools, Floats, Ints

_TESTED_CURVES = (SQUARE, 2, 3, 4)
_CURVED_SCREEN = 9.0  # χ² over three curves; a feature below it could not become significant
_MOST_CURVED = 100
_WORTH_A_SIDE = 0.2  # larger p-values stay two-sided, which is valid and saves the work
_TASK_CELLS = 250_000


def residual_products(nuisances: Nuisances) -> Evidence[Products]:
    """Each array is (linear and curved, features), and 0 for features that are not tested."""
    problem, regression = nuisances.problem, nuisances.regression
    tested, columns = problem.tested_columns
    laws, curved = nuisances.sampler.laws(columns), _curved_columns(regression)
    step = max(1, _TASK_CELLS // nuisances.outcome.matrix.size)
    parts = [slice(start, start + step) for start in range(0, len(tested), step)]
    tasks = [(regression, nuisances.sampler.dictionary, columns[part], laws[part], curved) for part in parts]
    results = np.concatenate(nuisances.workers.map("Testing variables", _test_features, tasks), axis=2)
    return Evidence(Products(*nuisances.spread(tested, results)), drawn=tested)


def _test_features(
    regression: OutcomeRegression, dictionary: Dictionary, features: list[Ints], laws: list[Law], curved: set[int]
) -> Floats:
    """`dictionary` is the sampler's, whose first rows are the labelled ones."""
    sampling = regression.dictionary.sampling
    labelled, remainders = slice(len(sampling.weights)), [regression.without(columns) for columns in features]
    lines, curves = [], []
    for columns, law, remainder in zip(features, laws, remainders, strict=True):
        trusted = trusted_rows(dictionary, columns, remainder)
        bends = law.residuals[:0] if curved.isdisjoint(columns.tolist()) else curve_residuals(dictionary, columns, law)
        lines.append((law.residuals * trusted)[:, labelled])
        curves.append((bends * trusted)[:, labelled])
    linear = _test_in_batches(lines, remainders, sampling)
    # With clusters or weights the echo is correlated with the test itself, and would favour the side observed.
    has_sides = sampling.clusters is None and not sampling.is_weighted
    for k in np.flatnonzero((linear.side != 0) & (linear.pvalue < _WORTH_A_SIDE) & has_sides):
        if len(features[k]) == 1:
            residual = laws[k].residuals[0, labelled]
            predicted = dictionary.linear[dictionary.slots_of(features[k])[0], labelled] - residual
            echo, reach = regression.echo(remainders[k], predicted, residual)
            linear.pvalue[k] = favour_side(linear.pvalue[k], linear.side[k] * echo, reach)
    return np.stack([linear, _test_in_batches(curves, remainders, sampling)], axis=1)


def _test_in_batches(residuals: Sequence[Floats], remainders: Sequence[Remainder], sampling: Sampling) -> Products:
    """Most features are not in the outcome's regression, and so share one remainder."""
    batches = defaultdict(list)
    for k, (residual, remainder) in enumerate(zip(residuals, remainders, strict=True)):
        batches[id(remainder), len(residual)].append(k)
    results = np.empty((len(Products._fields), len(residuals)))
    for batch in batches.values():
        results[:, batch] = product_tests(np.array([residuals[k] for k in batch]), remainders[batch[0]], sampling)
    return Products(*results)


def _curved_columns(regression: OutcomeRegression) -> set[int]:
    """Columns with enough of a curved trace in the outcome to be worth the test for curves."""
    dictionary, left = regression.dictionary, regression.remainder.tested * regression.dictionary.sampling.weights
    probes = (left / (np.linalg.norm(left, axis=1, keepdims=True) + 1e-12)).astype(np.float32)
    evidence = ((dictionary.shapes[:3] @ probes.T) ** 2).sum(0).max(1, initial=0)
    best = np.argsort(-evidence, kind="stable")[:_MOST_CURVED]
    bent = dictionary.columns_of(term for term in regression.terms if not term.is_linear)
    return {*dictionary.owner[best[evidence[best] > _CURVED_SCREEN]].tolist(), *bent}


def trusted_rows(dictionary: Dictionary, columns: Ints, remainder: Remainder) -> Bools | bool:
    """All rows but those that lack a skewed column which predicts both the feature and the outcome.

    No single number fills such a gap on both the plain and the log scale, and the feature would stand in for it.
    """
    gappy = [j for j in remainder.columns if dictionary.missing[j]]
    if not (scores := dictionary.slots_of(gappy, [Kind.SCORE])):
        return True
    correlation = dictionary.linear[scores] @ dictionary.linear[dictionary.slots_of(columns)].T / len(dictionary.values)
    close = dictionary.owner[scores][np.abs(correlation).max(1) > PROXY_CORRELATION]
    return np.isnan(dictionary.values[:, close]).sum(1) == 0


def curve_residuals(dictionary: Dictionary, columns: Ints, law: Law) -> Floats:
    """A few curves of the feature, less their means under its law: (curves, rows of the sampler)."""
    slots = [slot for slot in dictionary.slots_of(columns, [Kind.VALUE]) if dictionary.can_curve[slot]]
    terms = [Term(slot, curve) for slot in slots for curve in _TESTED_CURVES]
    if not terms or not len(law.residuals):
        return dictionary.linear[:0]
    draws = dict(zip(columns.tolist(), np.moveaxis(law.quadrature(), 2, 0), strict=True))
    return dictionary.evaluate(terms) - dictionary.evaluate(terms, draws.__getitem__).mean(1)
