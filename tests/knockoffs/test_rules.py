import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paribus._inference import kopi
from paribus._inference.knockoff_filter import (
    e_benjamini_hochberg,
    evalues,
    mean_evalues,
    proportion_threshold,
    threshold,
)

statistics = st.lists(st.integers(-4, 12), min_size=1, max_size=60).map(lambda values: np.array(values, dtype=float))
levels = st.sampled_from([0.05, 0.125, 0.25, 0.5])
quick = settings(max_examples=60, deadline=None)


@quick
@given(statistics, levels)
def test_threshold_follows_its_definition(w, level):
    passing = [t for t in np.abs(w[w != 0]) if (1 + (w <= -t).sum()) / max(1, (w >= t).sum()) <= level]
    assert threshold(w, level) == min(passing, default=np.inf)


@quick
@given(statistics, levels)
def test_a_selection_is_empty_or_long_and_grows_with_the_level(w, level):
    count = (w >= threshold(w, level)).sum()
    assert count == 0 or count >= 1 / level
    assert threshold(w, 1.5 * level) <= threshold(w, level)
    assert threshold(8 * w[::-1], level) == 8 * threshold(w, level)


@quick
@given(statistics, levels)
def test_one_draws_evalues_at_the_level_give_the_threshold(w, level):
    assert np.array_equal(e_benjamini_hochberg(evalues(w, level), level), w >= threshold(w, level))


@quick
@given(statistics, levels)
def test_proportion_threshold_follows_its_definition(w, level):
    factor = np.log(10) / np.log(1.9)
    passing = [t for t in np.abs(w[w != 0]) if np.floor(factor * (1 + (w <= -t).sum())) <= level * (w >= t).sum()]
    assert proportion_threshold(w, level, 0.9) == min(passing, default=np.inf)


@pytest.mark.parametrize("signals", [0, 3, 12])
def test_null_evalues_sum_to_at_most_the_number_of_variables(signals):
    signs = 1 - 2 * ((np.arange(2**9)[:, None] >> np.arange(9)) % 2)
    draws = [np.append(each * np.arange(1.0, 10), np.linspace(4.5, 20, signals)) for each in signs]
    assert np.mean([evalues(w, 0.25)[:9].sum() for w in draws]) <= 9 + signals


def test_draws_with_too_few_signals_for_the_inner_level_still_count():
    draws = np.tile(np.append(np.full(6, 9.0), [1, -2, 1, -1]), (4, 1))
    assert np.flatnonzero(e_benjamini_hochberg(mean_evalues(draws, 0.2), 0.2)).tolist() == [*range(6)]


def test_no_evidence_selects_nothing():
    assert not e_benjamini_hochberg(mean_evalues(np.zeros((3, 40)), 0.5), 0.5).any()
    assert not kopi.false_discovery_proportion(np.zeros((3, 40)), 0.5, 0.5).any()


def test_null_envelope_holds_jointly():
    allowed = kopi.null_envelope(0.9, 6)
    positives = (np.random.default_rng(0).geometric(0.5, (40_000, 6)) - 1).cumsum(1)
    assert 0.9 - 0.005 < (positives <= allowed).all(1).mean() < 0.93


@pytest.mark.parametrize("agreement", [0.0, 0.7, 1.0])
def test_share_of_false_discoveries_is_bounded_and_the_plain_threshold_is_not_enough(agreement):
    rng, is_signal = np.random.default_rng(1), np.arange(200) < 50
    masks = {"kopi": [], "bound": [], "plain": []}
    for _ in range(300):
        w = 5 * is_signal + agreement * rng.normal(size=200) + np.sqrt(1 - agreement**2) * rng.normal(size=(5, 200))
        masks["kopi"].append(kopi.false_discovery_proportion(w, 0.1, 0.9))
        masks["bound"].append(w[0] >= proportion_threshold(w[0], 0.1, 0.9))
        masks["plain"].append(w[0] >= threshold(w[0], 0.1))
    exceeds = {name: np.mean([m[50:].sum() > 0.1 * m.sum() for m in each]) for name, each in masks.items()}
    assert max(exceeds["kopi"], exceeds["bound"]) <= 0.1 < exceeds["plain"]
    assert min(np.mean(masks[name], axis=0)[:50].mean() for name in ("kopi", "bound")) > 0.9
