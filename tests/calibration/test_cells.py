"""Short seeded runs of the calibration study's own cells. The invalid and the broken ones must fail the same checks."""

import pytest

from studies.broken_cells import FAULTS
from studies.calibration import CELLS
from studies.cells import summarise

BY_NAME = {cell.name: cell for cell in CELLS}
QUICK = {
    "select/null": 6,
    "select/weak": 8,
    "select/narrow": 10,
    "select/curved": 3,
    "select/model-trees/curved": 4,
    "select/tangled": 5,
    "select/mixed": 5,
    "select/rare": 5,
    "select/visits": 8,
    "select/invalid/linear-sampler": 3,
    "select/invalid/clusters-ignored": 5,
    "auto/twins": 6,
    "learned/parity-of-50": 3,
    "learned/ripples": 3,
    "learned/by-a-given-model": 3,
    "sets/narrow": 30,
    "sets/mimics": 4,
    "sets/clustered": 6,
    "copies/stones/500": 4,
    "copies/invalid/no-splines": 5,
    "background/siblings": 4,
    "background/invalid/ignored": 3,
    "followers/band": 2,
    "followers/invalid/unchecked": 4,
    "tails/rare-flags": 4,
    "tails/heavy-columns": 16,
    "tails/skewed-noise": 12,
    "tails/mostly-zeros": 8,
    "tails/many-effects": 5,
    "tails/unequal-spread": 12,
    "tails/invalid/least-squares": 12,
    "tails/noisy-carriers": 24,
    "rows/autocorrelated": 4,
    "rows/listed-by-outcome": 4,
    "rows/listed-by-keys": 4,
    "rows/batches": 4,
    "rows/sorted-by-outcome": 4,
    "rows/invalid/autocorrelated": 4,
    "rows/invalid/batches": 4,
    "blocks/rare-flags": 3,
    "blocks/invalid/mean-of-estimates": 4,
    "gaps/by-outcome": 8,
    "gaps/by-referral": 8,
    "gaps/invalid/only-filled": 8,
    "outcomes/dropout": 3,
    "outcomes/crossing": 3,
    "outcomes/rates": 4,
    "outcomes/polarised": 4,
    "outcomes/same-effect": 8,
    "outcomes/invalid/censoring-ignored": 3,
    "outcomes/invalid/exposure-ignored": 3,
    "effects/lines/survival": 4,
    "effects/curves/number": 4,
    "effects/invalid/unadjusted": 3,
    "pairs/additive/curves": 5,
    "pairs/additive/uneven": 3,
    "pairs/proxy": 3,
    "pairs/many-levels": 3,
    "pairs/invalid/textbook": 5,
    "margin/few-rows": 4,
    "margin/invalid/no-error": 4,
    "importance/linear/robust-cpi": 25,
    "importance/linear/half-cpi": 25,
    "importance/linear/loco": 12,
    "importance/linear/pfi": 20,
    "importance/invalid/rows-alone": 25,
    "importance/strata": 20,
    "importance/invalid/weights-ignored": 5,
    "coverage/importance/small": 12,
    "coverage/select/both": 12,
    "coverage/select/two-classes": 12,
    "population/boosting/roc_auc/robust-cpi": 8,
    "population/boosting/lines/sage": 8,
    "population/invalid/the-forest-alone": 4,
    "knockoffs/narrow/all-rows": 15,
    "knockoffs/narrow/published": 25,
    "knockoffs/narrow/gaussian": 25,
    "knockoffs/narrow/sequential": 15,
    "knockoffs/narrow/shapley": 25,
    "knockoffs/folds/model-lasso/weak": 8,
    "knockoffs/invalid/pooled-folds": 50,
    "knockoffs/invalid/gaussian-curved": 10,
}
# As many repeats as the whole procedure gets, so that this fault in the source would fail its test.
QUICK |= {f"broken/{name}": QUICK[cell] for name, (cell, *_) in FAULTS.items()}


@pytest.mark.parametrize(("name", "repeats"), QUICK.items())
def test_cell(name, repeats):
    cell = BY_NAME[name]
    summary = summarise([cell.run(seed) for seed in range(repeats)])
    # So few repeats cannot settle power or coverage to the last point, so those get two standard errors too.
    assert cell.passes(summary, slack=2), summary
