"""An outcome that is kept in a second file."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from paribus._cli import main

RNG = np.random.default_rng(0)
GENES = pd.DataFrame(RNG.standard_normal((80, 3)), [f"S{k}" for k in range(80)], ["g1", "g2", "g3"]).round(3)
SAMPLES = pd.DataFrame({"Sample": GENES.index, "y": (3 * GENES.g2 + RNG.standard_normal(80)).round(3)})


@pytest.fixture
def run(tmp_path):
    def run_on(genes, samples, *flags):
        genes.to_csv(tmp_path / "genes.csv")
        samples.to_csv(tmp_path / "samples.csv", index=False)
        joining = ["--join", str(tmp_path / "samples.csv"), "--on", "sample", "--format", "json", *flags]
        done = CliRunner().invoke(main, ["select", str(tmp_path / "genes.csv"), "--target", "y", *joining])
        return json.loads(done.stdout) if done.exit_code == 0 else done.stderr

    return run_on


@pytest.mark.parametrize(
    ("genes", "flags"),
    [(GENES, []), (GENES.rename_axis("sample"), []), (GENES.T.rename_axis("gene"), ["--transpose"])],
)
def test_rows_are_matched_by_name_and_the_rest_are_counted(run, genes, flags):
    stray = pd.DataFrame({"Sample": ["T1", "T2"], "y": [0, 1]})
    found = run(genes, pd.concat([SAMPLES[5:], stray]).sample(frac=1, random_state=0), *flags)
    assert (found["selected"], found["settings"]["rows"], found["settings"]["columns"]) == (["g2"], 75, 3)
    assert any("5 row(s) of 'genes.csv' and 2 of 'samples.csv'" in note for note in found["notes"])


def test_rows_that_share_an_outcome_are_clusters(run):
    assert (
        run(pd.concat([GENES, GENES + RNG.normal(size=(80, 3))]).rename_axis("sample"), SAMPLES)["settings"]["clusters"]
        == 80
    )


@pytest.mark.parametrize(
    ("genes", "samples", "cause"),
    [
        (GENES.T, SAMPLES, "pass --transpose"),
        (GENES, pd.concat([SAMPLES, SAMPLES[:1]]), "more than one row has the Sample 'S0'"),
        (GENES, SAMPLES.assign(g1=1.5), "Both files have the column 'g1'"),
        (GENES.rename(index=str.lower), SAMPLES, "No Sample is in both files"),
    ],
)
def test_mistakes(run, genes, samples, cause):
    assert cause in run(genes, samples)
