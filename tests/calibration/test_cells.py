"""Short seeded runs of the calibration study's own cells. The invalid and the broken ones must fail the same checks.

Cells that are slow, and whose mechanism has tests of its own, are left to the study.
"""

import pytest

from studies.broken_cells import FAULTS
from studies.calibration import CELLS
from studies.cells import summarise

BY_NAME = {cell.name: cell for cell in CELLS}
QUICK = {
    "select/null": 3,
    "select/narrow": 5,
    "select/model-trees/curved": 3,
    "select/tangled": 3,
    "select/visits": 3,
    "select/invalid/linear-sampler": 2,
    "select/invalid/clusters-ignored": 2,
    "learned/parity-of-50": 2,
    "learned/ripples": 2,
    "sets/narrow": 8,
    "sets/mimics": 3,
    "sets/clustered": 4,
    "tails/rare-flags": 3,
    "tails/skewed-noise": 6,
    "tails/mostly-zeros": 8,
    "tails/many-effects": 5,
    "tails/unequal-spread": 6,
    "tails/invalid/least-squares": 12,
    "rows/listed-by-outcome": 3,
    "rows/batches": 3,
    "rows/invalid/batches": 3,
    "gaps/by-referral": 5,
    "outcomes/crossing": 2,
    "outcomes/polarised": 2,
    "outcomes/same-effect": 4,
    "effects/curves/number": 2,
    "effects/invalid/unadjusted": 2,
    "pairs/additive/curves": 5,
    "pairs/additive/uneven": 3,
    "pairs/proxy": 3,
    "pairs/many-levels": 3,
    "pairs/invalid/textbook": 5,
    "margin/few-rows": 4,
    "margin/invalid/no-error": 4,
    "importance/linear/robust-cpi": 10,
    "importance/linear/half-cpi": 10,
    "importance/linear/loco": 6,
    "importance/linear/pfi": 20,
    "importance/invalid/rows-alone": 25,
    "importance/strata": 10,
    "importance/invalid/weights-ignored": 5,
    "coverage/importance/small": 8,
    "coverage/select/both": 4,
    "coverage/select/two-classes": 4,
    "population/boosting/roc_auc/robust-cpi": 4,
    "population/invalid/the-forest-alone": 4,
    "knockoffs/narrow/all-rows": 6,
    "knockoffs/narrow/published": 25,
    "knockoffs/narrow/gaussian": 25,
    "knockoffs/narrow/sequential": 15,
    "knockoffs/narrow/shapley": 25,
    "knockoffs/folds/model-lasso/weak": 8,
    "knockoffs/invalid/pooled-folds": 30,
    "knockoffs/invalid/gaussian-curved": 10,
}
# As many repeats as the whole procedure gets, so that this fault in the source would fail its test.
QUICK |= {f"broken/{name}": QUICK[cell] for name, (cell, *_) in FAULTS.items() if cell in QUICK}


@pytest.mark.parametrize(("name", "repeats"), QUICK.items())
def test_cell(name, repeats):
    cell = BY_NAME[name]
    summary = summarise([cell.run(seed) for seed in range(repeats)])
    # So few repeats cannot settle power or coverage to the last point, so those get two standard errors too.
    assert cell.passes(summary, slack=2), summary


def test_a_table_listed_by_keys_keeps_its_error_rates_and_loses_only_the_last_key():
    """Blocks of rows cut that key's runs, and take the order within them for noise."""
    cell = BY_NAME["rows/listed-by-keys"]
    summary = summarise([cell.run(seed) for seed in range(3)])
    assert set(cell.misses(summary)) <= {"power"}
    assert summary["power"].mean >= 0.75
