"""What each tuned part of `select` is worth. A cell is part/kind/design, and the kind own, other or ordinary."""

from studies.ablation_cells import CELLS
from studies.runner import study_command

if __name__ == "__main__":
    study_command("ablation", CELLS)()
