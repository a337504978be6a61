"""The calibration study: error rates, power and coverage on designs of known truth."""

from studies import (
    block_cells,
    coverage_cells,
    effect_cells,
    gap_cells,
    importance_cells,
    knockoff_cells,
    many_cells,
    mimic_cells,
    model_cells,
    outcome_cells,
    pair_cells,
    selection_cells,
    set_cells,
    tail_cells,
    tall_cells,
    untidy_cells,
)
from studies.broken_cells import broken_cells
from studies.runner import study_command

CELLS = [
    *selection_cells.CELLS,
    *model_cells.CELLS,
    *set_cells.CELLS,
    *many_cells.CELLS,
    *mimic_cells.CELLS,
    *tail_cells.CELLS,
    *tall_cells.CELLS,
    *block_cells.CELLS,
    *untidy_cells.CELLS,
    *gap_cells.CELLS,
    *outcome_cells.CELLS,
    *effect_cells.CELLS,
    *pair_cells.CELLS,
    *importance_cells.CELLS,
    *coverage_cells.CELLS,
    *knockoff_cells.CELLS,
]
CELLS += broken_cells(CELLS)

if __name__ == "__main__":
    study_command("calibration", CELLS)()
