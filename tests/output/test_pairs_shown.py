"""Pairs and verdicts in each view, and in a saved file."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

import paribus
from paribus._cli import main

DOSE = "<b>dose</b> $x^$"


@pytest.fixture(scope="module")
def result():
    rng = np.random.default_rng(2)
    X = pd.DataFrame(rng.standard_normal((1200, 2)), columns=[DOSE, "noise"])
    X["site"] = rng.choice(["east", "north", "west"], len(X))
    return paribus.select(X, X[DOSE] * (1 + (X.site == "west")) + (X.site == "north") + rng.standard_normal(len(X)))


@pytest.fixture
def saved(result, tmp_path):
    result.save(path := tmp_path / "run.json")
    return path


def show(saved, *flags):
    return CliRunner().invoke(main, ["show", str(saved), *flags], catch_exceptions=False)


def test_the_terminal_shows_the_pair_the_contrasts_and_the_verdicts(result, saved):
    for text in repr(result), show(saved).stdout:
        assert all(part in text for part in (f"{DOSE} with site", "where site is", "contrast", "Ruled out: 1 variable"))
    assert "Undecided at 0.01%: 1 variable (noise)" in show(saved, "--margin", "0.0001").stdout
    assert show(saved, "--margin", "2").exit_code == 2


def test_explain_takes_the_side_that_was_asked_for(result):
    assert "It acts together with site" in result.explain(DOSE)
    assert "where site is west" in result.explain(DOSE)
    assert all(f"({word})" in result.explain("site") for word in ("low", "middle", "high"))


def test_the_plot_draws_the_frames_numbers(result):
    figure = Figure()
    ax = result.plot("pair", name=DOSE, ax=figure.add_subplot())
    figure.draw_without_rendering()
    [points] = [line for line in ax.lines if line.get_label().startswith(" ")]
    found = result.interactions_frame()
    np.testing.assert_allclose(points.get_ydata(), found.effect[found["name"] == DOSE])
    with pytest.raises(paribus.InputError, match="no pair"):
        result.plot("pair", name="noise")


def test_the_report_has_both_and_keeps_names_as_text(result):
    page = result.to_html(margin=0.05)
    assert all(part in page for part in ('id="pairs"', 'id="verdicts"', "under 5% of the variation"))
    assert DOSE not in page


def test_json_and_csv_carry_both(result, saved):
    document = json.loads(show(saved, "--format", "json", "--margin", "0.05").stdout)
    [pair] = document["interactions"]
    assert (pair["one"], pair["other"]) == ([DOSE], ["site"])
    assert [each["effect"] for each in pair["effects"]] == result.interactions_frame().effect.tolist()
    assert (document["ruled_out"]["margin"], document["ruled_out"]["names"]) == (0.05, ["noise"])
    assert show(saved, "--format", "csv").stdout.splitlines()[0].endswith("upper_bound,verdict,would_help")


def test_both_survive_saving(result, saved):
    again = paribus.load(saved)
    pd.testing.assert_frame_equal(again.interactions_frame(), result.interactions_frame())
    pd.testing.assert_frame_equal(again.select(fwer=0.01).verdicts(0.03), result.select(fwer=0.01).verdicts(0.03))


def test_a_file_without_them_claims_nothing(saved):
    document = json.loads(saved.read_text())
    del document["run"]["pairs"], document["run"]["bounds"]
    saved.write_text(json.dumps(document))
    again = paribus.load(saved)
    assert (again.interactions, again.ruled_out(0.5)) == ([], [])
    assert "pair" not in repr(again)


def test_damage_to_them_is_named(saved):
    document = json.loads(saved.read_text())
    [pair] = document["run"]["pairs"]["found"]
    for record in document["run"]["bounds"], pair, pair["sides"][0], pair["contrasts"][0]:
        for key, value in record.items():
            record[key] = [[]]
            saved.write_text(json.dumps(document))
            with pytest.raises(paribus.InputError, match="is damaged"):
                paribus.load(saved)
            record[key] = value
