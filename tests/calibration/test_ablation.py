from pkgutil import resolve_name

import pytest

from studies import ablation_page
from studies.ablation_cells import CELLS, DESIGNS, matches
from studies.parts import PARTS
from studies.real_tables import has_data


@pytest.mark.parametrize("name", PARTS)
def test_each_part_names_real_code_and_designs(name):
    assert resolve_name(f"paribus.{PARTS[name].target}") is not PARTS[name].off
    for pattern in PARTS[name].made_for.split():
        needs_real_tables = pattern == "ordinary/*" or (pattern.startswith("planted/") and not has_data())
        assert needs_real_tables or any(matches(design, pattern) for design in DESIGNS), pattern


def test_a_part_taken_out_shows_on_the_page():
    cells = {cell.name: cell for cell in CELLS}
    names = "waves/own/learned/ripples", "cycles/other/learned/ripples"
    done = {name: [cells[name].run(0)] * 2 for name in names}
    rows = {line.split("`")[1]: line for line in ablation_page.page(done, "").splitlines() if line.startswith("| `")}
    assert "-1.000 ± .000" in rows["waves"]
    assert "±" not in rows["cycles"]
    assert set(ablation_page.every_cell(done).part) == {"waves"}
