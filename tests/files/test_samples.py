"""PLINK, VCF and AnnData, as frames with a row for each sample."""

import gzip
import sys

import anndata
import cyvcf2
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from bed_reader import open_bed

import paribus
from paribus._data.positions import marked_notes, marked_positions

HEADER = (
    '##fileformat=VCFv4.2\n##contig=<ID=1>\n##FILTER=<ID=q10,Description="">\n'
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n##FORMAT=<ID=DS,Number=1,Type=Float,Description="">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t007\t7\tNA\n"
)


def line(calls, name="rs1", alt="T", at=5, kind="GT", passed="PASS"):
    return "\t".join(["1", str(at), name, "A", alt, ".", passed, ".", kind, *calls.split()]) + "\n"


def cells(frame):
    return {name: [None if pd.isna(cell) else cell for cell in column] for name, column in frame.items()}


def says(frame, words):
    return any(words in note for note in marked_notes(frame))


@pytest.fixture
def bed(tmp_path):
    """Written bit by bit: from the low end, 00 is two copies of A1, 10 is one, 11 is none and 01 is missing."""
    (tmp_path / "g.fam").write_text("f 007 0 0 1 -9\nf 7 0 0 2 -9\nf a#1 0 0 0 -9\n\n")
    (tmp_path / "g.bim").write_text("1\trs1\t0\t10\tT\tA\n1 . 0 20 G C\nX\trs1\t0\t30\tC\tA\n")
    (path := tmp_path / "g.bed").write_bytes(bytes([0x6C, 0x1B, 1, 0b111000, 0b001011, 0b101010]))
    return path


def test_a_bed_counts_the_first_allele_in_bytes(bed):
    frame = paribus.read_samples(bed)
    assert cells(frame) == {"rs1": [2, 1, 0], "1:20:G": [0, 1, 2], "rs1#2": [1, 1, 1]}
    assert (frame.index.tolist(), set(map(str, frame.dtypes))) == (["007", "7", "a#1"], {"int8"})
    assert marked_positions(frame)["rs1#2"] == ("X", 30, "C")
    assert all(says(frame, words) for words in ("copies of A1", "without a name", "repeat a name"))


def test_a_missing_call_stays_a_byte(bed):
    bed.write_bytes(bed.read_bytes()[:-1] + bytes([0b100110]))
    frame = paribus.read_samples(bed)
    assert (cells(frame)["rs1#2"], set(map(str, frame.dtypes))) == ([1, None, 1], {"int8[pyarrow]"})


def test_samples_that_share_an_iid_go_by_their_family_too(bed):
    bed.with_suffix(".fam").write_text("a 1 0 0 1 -9\nb 1 0 0 2 -9\nb 2 0 0 0 -9\n")
    assert paribus.read_samples(bed).index.tolist() == ["a_1", "b_1", "b_2"]


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        (".bed", None, "Cannot read"),
        (".bim", None, "without 'g.bim'"),
        (".fam", None, "without 'g.fam'"),
        (".bed", b"\x6c\x1b\x01\x00\x00", "cut short"),
        (".bed", b"chr1\t10\t20\n", "not a binary PLINK"),
        (".bed", b"\x6c\x1b\x00\x00\x00\x00", "old order"),
        (".bim", b"1 rs1 0 10 T A\n", "those of another file"),
        (".bim", b"1 rs1 0 10 T A\n1 rs2 0\n", "6 fields"),
        (".bim", b"1 rs1 0 ten T A\n" * 3, "'ten'"),
        (".fam", b"", "6 fields"),
        (".fam", b"f 1 0 0 1 -9\n" * 3, "a sample twice"),
    ],
)
def test_a_faulty_bed_is_refused(bed, suffix, content, cause):
    bed.with_suffix(suffix).unlink()
    if content is not None:
        bed.with_suffix(suffix).write_bytes(content)
    with pytest.raises(paribus.InputError, match=cause):
        paribus.read_samples(bed)


def test_joining_matches_names_as_text_and_counts_the_rest(bed):
    frame = paribus.read_samples(bed, join=pd.DataFrame({"age": [70, 80]}, pd.Index([7, 8], name="id")))
    assert (frame.index.tolist(), frame["age"].tolist(), frame["rs1"].dtype) == (["7"], [70], np.int8)
    assert says(frame, "2 row(s) of 'g.bed' and 1 of 'join'")
    assert "rs1" in marked_positions(frame.drop(columns="age"))
    with pytest.raises(paribus.InputError, match="set_index"):
        paribus.read_samples(bed, join=pd.DataFrame({"age": range(9)}))


@pytest.mark.parametrize("given", [str, lambda path: path, open_bed])
def test_a_file_as_x_is_told_what_to_call(bed, given):
    with pytest.raises(paribus.InputError, match=r"paribus\.read_samples"):
        paribus.select(given(bed), [1, 2, 3])


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("g.bed", "bed_reader", "plink"), ("g.bcf", "cyvcf2", "vcf"), ("g.h5ad", "anndata", "anndata")],
)
def test_a_missing_library_is_named(monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(paribus.InputError, match=rf"pip install 'paribus\[{extra}\]'"):
        paribus.read_samples(name)


def converted(plain, name, mode):
    writer = cyvcf2.Writer(str(path := plain.with_name(name)), reader := cyvcf2.VCF(str(plain)), mode)
    for site in reader:
        writer.write_record(site)
    writer.close()
    return path


@pytest.mark.parametrize(("name", "mode"), [("copy.vcf", "w"), ("g.VCF.gz", "wz"), ("g.bcf", "wb")])
def test_a_vcf_counts_each_alt_allele(tmp_path, name, mode):
    sites = line("0/0 1|0 1/1"), line("1/2 2/2 ./.", "rs2", "T,G", 6), line("1 ./1 0/1", ".", at=7, passed="q10")
    (plain := tmp_path / "g.vcf").write_text(HEADER + "".join(sites) + line("0/0 . 0/0", "rs4", ".", 8))
    frame = paribus.read_samples(converted(plain, name, mode))
    split = {"rs2:T": [1, 0, None], "rs2:G": [1, 2, None]}
    assert cells(frame) == {"rs1": [0, 1, 2], **split, "1:7:T": [1, None, 1], "rs4": [0, None, 0]}
    assert (frame.index.tolist(), marked_positions(frame)["rs2:G"]) == (["007", "7", "NA"], ("1", 6, "G"))
    remarks = "copies of the ALT", "all others: 'rs2'.", "missing: '1:7'.", "0 or 2: '1:7'.", "kept: '1:7'."
    assert all(says(frame, words) for words in remarks)


def test_an_empty_line_in_a_vcf_is_passed_over(tmp_path):
    (path := tmp_path / "g.vcf").write_text(HEADER + line("0/0 0/1 1/1") + "\n")
    frame = paribus.read_samples(path)
    assert (cells(frame), frame["rs1"].dtype) == ({"rs1": [0, 1, 2]}, np.int8)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a VCF"),
        ("a,b\n1,2\n", "not a VCF"),
        (HEADER, "no variants"),
        (HEADER.replace("007", "7") + line("0/0 0/1 1/1"), "repeats a sample"),
        (HEADER + line("0/0 0/1 1/1") + line("0/0 0/1"), "after 1:5"),
        (HEADER + line("0/0 0/1 1/1")[:-3], "ends within a line"),
        (HEADER + line("0.1 1 2", kind="DS"), "dosages"),
        (HEADER + line("0/0 0/1 1/1", at="x"), "first variant"),
        (HEADER + line("0/0 0/2 1/1"), "ALT does not list"),
    ],
    ids=lambda text: text[-16:],
)
def test_a_faulty_vcf_is_refused_and_prints_nothing(tmp_path, capfd, text, cause):
    (path := tmp_path / "g.vcf").write_text(text)
    with pytest.raises(paribus.InputError, match=cause):
        paribus.read_samples(path)
    assert capfd.readouterr() == ("", "")


def test_a_compressed_vcf_that_is_cut_short_is_refused(tmp_path):
    (plain := tmp_path / "g.vcf").write_text(HEADER + "".join(line("0/0 0/1 1/1", at=k**2) for k in range(1, 9000)))
    path = converted(plain, "g.vcf.gz", "wz")
    for content in path.read_bytes()[:-28], gzip.compress(plain.read_bytes())[:-2000]:
        path.write_bytes(content)
        with pytest.raises(paribus.InputError, match="cut short"):
            paribus.read_samples(path)


def annotated(values):
    obs = pd.DataFrame({"g0": np.arange(values.shape[0]) % 2})
    var = pd.DataFrame({"chr": "chr2", "start": [30, 10, 20]}, ["g0", "g1", "g2"])
    return anndata.AnnData(values, obs.rename(index=str), var)


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_anndata_gives_x_and_then_obs(tmp_path, kind):
    data = annotated(kind(np.array([[0, 1, 2], [3, 0, 0]], dtype=np.int8)))
    data.layers["counts"] = data.X
    data.write_h5ad(path := tmp_path / "cells.h5ad")
    for frame in map(paribus.read_samples, (data, path)):
        assert cells(frame) == {"g0": [0, 3], "g1": [1, 0], "g2": [2, 0], "g0#2": [0, 1]}
        assert (frame["g1"].dtype, marked_positions(frame)["g1"]) == (np.int8, ("chr2", 10, ""))
        assert says(frame, "not of 'counts'")


def test_anndata_without_a_matrix_or_damaged_is_refused(tmp_path):
    anndata.AnnData(obs=pd.DataFrame({"y": [1]}, ["a"])).write_h5ad(path := tmp_path / "cells.h5ad")
    with pytest.raises(paribus.InputError, match=r"no \.X"):
        paribus.read_samples(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(paribus.InputError, match="damaged"):
        paribus.read_samples(path)


def test_anndata_as_x_is_its_matrix():
    values = (rng := np.random.default_rng(0)).poisson(2, (60, 3)).astype(np.float32)
    data = annotated(scipy.sparse.csr_matrix(values))
    data.obs["y"] = rng.normal(values[:, 1])
    found, plain = (paribus.select(X, data.obs["y"]) for X in (data, data.to_df()))
    assert (found.selected, found.pvalue.tolist()) == (["g1"], plain.pvalue.tolist())
    assert found.to_frame()["position"].tolist() == [30, 10, 20]
    assert (list(data.obs), data.X.toarray().tolist()) == (["g0", "y"], values.tolist())
    with pytest.raises(paribus.InputError, match="different orders"):
        paribus.select(data, data.obs["y"][::-1])
