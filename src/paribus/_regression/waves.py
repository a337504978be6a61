"""Columns that act only together, found by trying every product of their waves.

A greedy learner takes one column at a time, and so has no way into an effect that no single column shows. But any
function of a few columns is a sum of products of waves, and all those products can be tried by matrix multiplication.
"""

from collections.abc import Iterator, Sequence
from math import comb, factorial
from typing import TypeAlias

import numpy as np

from paribus._regression.dictionary import Dictionary, Kind, Term
from paribus._regression.least_squares import moments
from paribus._regression.penalty import penalty
from paribus._regression.stepwise import forward_backward
from paribus._types import Floats, Ints

Product: TypeAlias = tuple[Term, ...]

_MOST_WAVES = {2: 8, 3: 3, 4: 1}
"""Of a column, for products of so many. A function of more columns can be learnt only if it is smoother in each."""
_WORK = 1.5e9  # multiplications for the products of one size; a wider table gets fewer waves, and then none
_MOST_ROWS = 2000  # what fewer rows cannot show is too faint for trees to learn
_POOL, _MOST_PRODUCTS = 60, 12  # bound the work of the search among the best, and of the trees
_TRIED_OUTPUTS = 2  # an effect on any class shows in the others too
_RAREST = 2.0  # standard deviations; a rare flag's few rows would otherwise own its products


def find_products(
    dictionary: Dictionary, residuals: Floats, rows: Ints, without: Sequence[int] | Ints = (), price: float = 1.0
) -> list[Product]:
    """Those that pay this share of their `price` for `residuals` (outputs, all rows) on these `rows`."""
    rows = rows[:: -(-len(rows) // _MOST_ROWS)]
    slots = np.flatnonzero(np.isin(dictionary.kind, [Kind.VALUE, Kind.LEVEL]) & ~np.isin(dictionary.owner, without))
    weights, targets = dictionary.sampling.weights[rows], residuals[:, rows]
    probes = (targets - targets.mean(1, keepdims=True)) * weights
    probes = (probes / (np.linalg.norm(probes, axis=1, keepdims=True) + 1e-300)).astype(np.float32)
    pool: list[Product] = []
    values, costs = [], []
    for size, most in _MOST_WAVES.items():
        room = (factorial(size) * _WORK / len(rows)) ** (1 / size)
        if len(slots) < size or not (count := min(most, int(room / len(slots)))):
            continue
        factors, waves = _waves(dictionary, slots, count, rows)
        owners = dictionary.owner[[each.slot for each in factors]]
        after, cost = np.searchsorted(owners, owners, "right"), price * _price(len(factors), size)
        found = [each for probe in probes[:_TRIED_OUTPUTS] for each in _strongest(probe, waves, after, size, cost)]
        for places in dict.fromkeys(places for _, places in sorted(found, reverse=True)[:_POOL]):
            pool.append(tuple(factors[k] for k in places))
            values.append(waves[list(places)].prod(0))
            costs.append(price * _price(len(factors), size, len(targets)))
    if not pool:
        return []
    gram = moments(np.vstack([*values, targets]), weights)[1]
    units = dictionary.sampling.take(rows).n_units
    return [pool[k] for k in np.flatnonzero(forward_backward(gram, units, np.array(costs), 0, _MOST_PRODUCTS))]


def _price(waves: int, size: int, outputs: int = 1) -> float:
    """Few outcomes have such products, so one must also pass a test of whether any does."""
    return penalty(comb(waves, size), 1, outputs) + penalty()


def _waves(dictionary: Dictionary, slots: Ints, count: int, rows: Ints) -> tuple[list[Term], Floats]:
    """In the order of their columns, and standardised. A flag or a level is its own wave."""
    factors = []
    for slot in slots[np.argsort(dictionary.owner[slots], kind="stable")].tolist():
        most = min(count, dictionary.distinct[dictionary.owner[slot]] - 1)
        factors += [Term(slot, 1 + k) for k in range(most)] if dictionary.can_curve[slot] else [Term(slot)]
    waves = dictionary.evaluate(factors, rows=rows).astype(np.float32)
    waves -= waves.mean(1, keepdims=True)
    return factors, (waves / (waves.std(1, keepdims=True) + np.float32(1e-6))).clip(-_RAREST, _RAREST)


def _strongest(
    probe: Floats, waves: Floats, after: Ints, size: int, least: float, first: int = 0
) -> Iterator[tuple[float, tuple[int, ...]]]:
    """The products of `size` waves from the `first` on whose χ² is over `least`, each with the places of its waves.

    `after` is the place of the first wave of each one's next column.
    """
    if size > 2:
        for k in range(first, len(waves) - size + 1):
            for found, places in _strongest(probe * waves[k], waves, after, size - 1, least, after[k]):
                yield found, (k, *places)
        return
    evidence = ((waves[first:] * probe) @ waves[first:].T) ** 2
    if evidence.max(initial=0) > least:
        one, other = np.nonzero((evidence > least) & (np.arange(first, len(waves)) >= after[first:, None]))
        for k in np.argsort(-evidence[one, other], kind="stable")[:_POOL].tolist():
            yield float(evidence[one[k], other[k]]), (first + int(one[k]), first + int(other[k]))
