"""Genotypes and AnnData in the command, and the positions that they bring."""

import base64
import json
import re
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from matplotlib.figure import Figure

import paribus
from paribus._cli.commands import select
from paribus._cli.inputs import read_inputs

RNG = np.random.default_rng(0)
CALLS = RNG.binomial(2, 0.4, (100, 5)).astype(np.int8)
CALLS[:, 3] = np.where(np.arange(100) < 98, CALLS[:, 2], 1)
SAMPLES = [f"{k:03d}" for k in range(100)]
PHENOTYPES = pd.DataFrame({"FID": "f", "IID": SAMPLES, "age": RNG.integers(20, 80, 100)})
PHENOTYPES["y"] = RNG.normal(2 * CALLS[:, 0] - 1.2 * CALLS[:, 2]).round(3)
VARIANTS = {"sid": ["$a$", "b", "c", "d", "e"], "chromosome": ["X", "10", "2", "2", "0"], "allele_1": [*"ACGTA"]}


@pytest.fixture(autouse=True)
def _files(table):
    to_bed("g.bed", CALLS, {"iid": SAMPLES, "fid": ["f"] * 100, "bp_position": [5, 5, 7, 9, 0], **VARIANTS})
    PHENOTYPES[::-1].to_csv("pheno.txt", sep=" ", index=False)


def inputs(line):
    return read_inputs(select.make_context("select", line.split()).params)


def test_positions_reach_the_output_the_report_and_the_plot(run):
    done = run("select g.bed --join pheno.txt --target y --format json --report r.html --save r.json")
    found, saved = json.loads(done.stdout), paribus.load("r.json")
    first = found["variables"][0]
    assert (found["selected"], first["chromosome"], first["position"], first["allele"]) == (["$a$"], "X", 5, "A")
    assert first["effect_low"] < 2 < first["effect_high"]
    assert "copies of A1" in done.stderr
    svg = re.search(r'id="manhattan">.*?base64,([^"]+)', Path("r.html").read_text(encoding="utf-8"), re.DOTALL)[1]
    assert b">$a$<" in base64.b64decode(svg)

    ax = saved.select(fdr=0.05).plot("manhattan", ax=Figure().add_subplot())
    assert [label.get_text() for label in ax.get_xticklabels()] == ["2", "10", "X"]
    assert {"$a$", f"{saved.sets[1][0]} +1"} <= {text.get_text() for text in ax.texts}
    drawn = {height for line in ax.lines for height in line.get_ydata()}
    frame = saved.to_frame()
    assert {*np.log10(frame.pvalue[:4]), *-np.log10(frame.marginal_pvalue[:4])} <= drawn
    assert np.log10(frame.pvalue[4]) not in drawn

    document = json.loads(Path("r.json").read_text())
    document["run"]["positions"][0][1] = "five"
    Path("r.json").write_text(json.dumps(document))
    assert "damaged" in run("show r.json", status=2).stderr


def test_positions_reach_each_of_many_outcomes():
    results = paribus.select_each(paribus.read_samples("g.bed"), {"y": PHENOTYPES["y"].to_numpy()})
    assert results.to_frame()["position"].tolist() == [5, 5, 7, 9, 0]
    assert ('id="manhattan"' in results.to_html(), "copies of A1" in results.notes[-1]) == (True, True)
    moved = results.with_positions(pd.DataFrame({"chromosome": "1", "position": [8]}, ["b"]))
    assert (moved.to_frame()["position"].dropna().to_dict(), moved.sets) == ({1: 8}, results.sets)


def test_positions_can_be_given_afterwards(table):
    result = paribus.select(table.drop(columns="y"), table["y"])
    places = pd.DataFrame({"CHR": [1, 1], "BP": [2e6, 3e6]}, ["dose", "age"])
    ax = result.with_positions(places).plot("manhattan", ax=Figure().add_subplot())
    assert (ax.get_xlabel(), ax.lines[0].get_xdata().tolist()) == ("position on chromosome 1 (Mb)", [2, 3])
    with pytest.raises(paribus.InputError, match="with_positions"):
        result.plot("manhattan")
    with pytest.raises(paribus.InputError, match="none is a variable"):
        result.with_positions(paribus.read_samples("g.bed"))
    with pytest.raises(paribus.InputError, match="chromosome and position"):
        result.with_positions(table)


@pytest.mark.parametrize(
    "written",
    [
        lambda table: table.to_csv(sep=" ", index=False),
        lambda table: table.iloc[:, ::-1].to_csv(index=False),
        lambda table: table.to_string(index=False),
        lambda table: "#" + table.to_csv(sep="\t", index=False),
        lambda table: "#" + table.drop(columns="FID").to_csv(sep="\t", index=False),
        lambda table: table.to_csv(sep="\t", index=False).replace("f\t", "f ").replace("FID\t", "FID "),
    ],
)
def test_a_phenotype_file_is_read_as_plink_reads_it(written):
    table = PHENOTYPES.assign(y=[-9, 0, *[1, 2] * 49], age=[30, 31, -9, *PHENOTYPES["age"][3:]])
    Path("pheno.txt").write_text(written(table[:99][::-1]))
    data, (outcome,), _, notes = inputs("g.bed --join pheno.txt --target y")
    assert (list(data["X"]), data["X"]["b"].dtype) == ([*VARIANTS["sid"], "age"], np.int8)
    assert (data["X"].iloc[:, :5] == CALLS[:99]).all(axis=None)
    assert data["X"]["age"].isna().to_numpy().nonzero()[0].tolist() == [2]
    assert outcome.values.fillna(7).tolist()[:4] == [7, 7, 1, 2]
    assert all(any(words in note for note in notes) for words in ("'-9'", "0 was read as missing", "1 row(s) of 'g"))


def test_a_vcf_with_missing_calls_is_analysed(run):
    calls = np.array(["0/0", "0/1", "1/1", "./."])[np.where(np.eye(100, 5), 3, CALLS)]
    lines = ["##fileformat=VCFv4.2", "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *SAMPLES])]
    lines += ["\t".join([f"chr1\t{j + 1}\t.\tA\tT\t.\t.\t.\tGT", *calls[:, j]]) for j in range(2)]
    Path("g.vcf").write_text("\n".join(lines) + "\n")
    found = json.loads(run("select g.vcf --join pheno.txt --on iid --target y --format json").stdout)
    assert (found["selected"], found["settings"]["missing_cells"]) == (["chr1:1:T"], 2)


def test_flags_override_plinks_conventions_and_spare_the_genotypes():
    PHENOTYPES.assign(y=[0, 1, 2, 2] * 25).to_csv("pheno.txt", sep=" ", index=False)
    data, (outcome,), *_ = inputs("g.bed --join pheno.txt --target y --task counts --cluster FID --missing 1")
    assert (outcome.values.fillna(7).tolist()[:3], set(data["clusters"])) == ([0, 7, 2], {"f"})
    assert (data["X"].iloc[:, :5] == CALLS).all(axis=None)


def test_samples_are_matched_by_family_where_their_own_names_repeat():
    names = {"fid": [f"f{k // 2}" for k in range(100)], "iid": ["1", "2"] * 50}
    to_bed("g.bed", CALLS, names)
    PHENOTYPES.assign(FID=names["fid"], IID=names["iid"])[::-1].to_csv("pheno.txt", sep=" ", index=False)
    assert inputs("g.bed --join pheno.txt --target y").outcomes[0].values.tolist() == PHENOTYPES["y"].tolist()


def test_anndata_has_its_outcome_in_obs_or_in_a_second_file():
    obs = pd.DataFrame({"status": ["ill", "well"] * 50, "donor": SAMPLES[:50] * 2, "score": [-9, 1] * 50}, SAMPLES)
    anndata.AnnData(CALLS, obs).write_h5ad("cells.h5ad")
    data, (outcome,), *_ = inputs("cells.h5ad --target status --drop donor --missing score=-9")
    assert (list(data["X"]), outcome.values.tolist()) == ([*"01234", "score"], obs["status"].tolist())
    assert data["X"]["score"].isna().sum() == 50
    PHENOTYPES[["IID", "y"]].rename(columns={"IID": "donor"}).to_csv("donors.csv", index=False)
    data, (outcome,), *_ = inputs("cells.h5ad --join donors.csv --on donor --target y")
    assert (outcome.values.tolist(), data["clusters"].nunique()) == (PHENOTYPES["y"].tolist()[:50] * 2, 50)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("g.bed --target y", "--join"),
        ("g.bim --target y", "give the .bed"),
        ("g.bed --join pheno.txt --target y --transpose", "leave out"),
        ("g.bed --join pheno.txt --target y --save g.fam", "overwrite the input"),
        ("g.bed --join data.csv --target y", "--on column"),
        ("pheno.txt --join g.bed --on IID --target y", "only be the first"),
    ],
)
def test_mistakes(run, line, cause):
    assert cause in run(f"select {line}", status=2).stderr
