"""The Gibbs sampler against the posterior that it should draw from, written out model by model."""

from dataclasses import replace
from itertools import combinations
from math import factorial, prod

import numpy as np
import pytest
from scipy.special import poch

from paribus._inference import posterior
from paribus._inference.background import Background
from paribus._inference.posterior import Chains, CompiledChains, Pool, joined

# Lines of four variables, the first two near copies; a curve of the first; a product of the last two.
OWNERS = np.array([[0, 1, 2, 3, 0, 2], [-1, -1, -1, -1, -1, 3]])
KIND, SHARES, WITHIN = np.array([0, 0, 0, 0, 1, 2]), np.array([0.6, 0.25, 0.15]), np.array([1, 1, 1, 1, 0.5, 0.4])


def pool(outputs):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((4, 60))
    x[1] = x[0] + 0.3 * x[1]
    terms = np.vstack([x, x[0] ** 2, x[2] * x[3]])
    target = rng.normal(0.4 * terms[0] + 0.3 * terms[5], size=(outputs, 60))
    terms, target = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (terms, target))
    return Pool(
        terms @ terms.T,
        target @ terms.T,
        60,
        OWNERS,
        7,
        KIND,
        SHARES,
        np.log(WITHIN),
        Background.none(len(terms), outputs),
    )


def weight(pool, model, slab):
    model, weight = list(model), posterior.CONFIDENCE_IN_SHARES
    opened = len(set(OWNERS[:, model].ravel()) - {-1})
    prior = factorial(opened) * factorial(pool.variables - opened) / (1 + posterior.THINNING) ** opened
    prior *= posterior.REFINEMENT ** (len(model) - opened) * WITHIN[model].prod() / poch(weight, len(model))
    prior *= prod(poch(weight * SHARES, np.bincount(KIND[model], minlength=3)))
    precision, cross = pool.gram[np.ix_(model, model)] + np.eye(len(model)) / slab, pool.cross[:, model]
    errors = 1 - np.einsum("ok,ko->o", cross, np.linalg.solve(precision, cross.T))
    return prior * prod(np.linalg.det(slab * precision) ** -0.5 * errors ** (-pool.rows / 2))


@pytest.mark.parametrize("outputs", [1, 2])
def test_draws_follow_the_exact_posterior(outputs, monkeypatch):
    monkeypatch.setattr(posterior, "SLAB_TAILS", 1e9)  # which holds the slab at its first variance
    problem, models = pool(outputs), [model for size in range(7) for model in combinations(range(6), size)]
    weights = np.array([weight(problem, model, posterior._FIRST_SLAB) for model in models])
    exact = weights @ [[term in model for term in range(6)] for model in models] / weights.sum()
    chains = Chains(problem, [np.arange(k % 3) for k in range(200)], np.random.default_rng(1))
    chains.run(50, 50)
    terms = joined(chains.run(400, 4)).terms
    assert np.bincount(terms[terms >= 0], minlength=6) / len(terms) == pytest.approx(exact, abs=0.02)
    assert ((exact > 0.1) & (exact < 0.9)).sum() >= 2


def test_the_slab_is_learned_from_the_effects():
    def slab(z):
        cross = np.full((1, 12), z / np.sqrt(1000 + 12 * z**2))
        owners, zeros = np.array([np.arange(12), np.full(12, -1)]), np.zeros(12, dtype=int)
        problem = Pool(np.eye(12), cross, 1000, owners, 12, zeros, np.ones(1), zeros, Background.none(12, 1))
        chains = Chains(problem, [np.arange(12)] * 20, np.random.default_rng(0))
        chains.run(300, 300)
        return np.median(chains._slab)

    assert [slab(5), slab(40)] == pytest.approx([25, 1600], rel=0.3)


def test_the_steps_updates_equal_a_fresh_solution():
    chains = Chains(pool(2), [np.arange(3)] * 5, np.random.default_rng(0))
    chains.run(posterior._STEPS_A_REFRESH - 1, 100)
    names = ["_error", "_left", "_room"]
    updated = [getattr(chains, name).copy() for name in names]
    uses = chains._uses[:, 1:].copy()
    chains._refresh()
    assert np.array_equal(uses, chains._uses[:, 1:])
    for name, before in zip(names, updated, strict=True):
        assert before == pytest.approx(getattr(chains, name), abs=1e-10)


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("has_background", [False, True])
def test_the_kernel_makes_the_plain_draws(outputs, has_background):
    problem, rng = pool(outputs), np.random.default_rng(2)
    if has_background:
        coordinates = 0.1 * rng.standard_normal((6, 3)), 0.1 * rng.standard_normal((outputs, 3))
        problem = replace(problem, background=Background(*coordinates, rng.random((4, 3)), 1.0))
    starts = [np.arange(k % 4) for k in range(12)]
    plain, quick = (
        joined(each(problem, starts, np.random.default_rng(0)).run(200, 2)) for each in (Chains, CompiledChains)
    )
    assert np.array_equal(plain.terms, quick.terms)
    assert plain.slopes == pytest.approx(quick.slopes, abs=1e-8)
    assert len(np.unique(plain.terms, axis=0)) > 20
