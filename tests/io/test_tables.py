import os
from pathlib import Path

import kaldi_native_io as kio
import numpy as np
import pytest
from helpers import load, refused, save, shell, svtk, text

from svtk.errors import InputError
from svtk.io.provenance import Record
from svtk.io.tables.reading import Table
from svtk.io.tables.writing import write_table

KINDS = {
    "FloatMatrix": ("f4", (5, 3)),
    "DoubleMatrix": ("f8", (1, 3)),
    "FloatVector": ("f4", (4,)),
    "DoubleVector": ("f8", (4,)),
}


def kaldi_reads(kind, specifier):
    with getattr(kio, f"Sequential{kind}Reader")(specifier) as reader:
        return {key: np.array(value, copy=True) for key, value in reader}


def assert_same(found, expected, **tolerance):
    assert list(found) == list(expected)
    for key, array in expected.items():
        assert found[key].shape == array.shape
        np.testing.assert_allclose(found[key], array, **tolerance or {"rtol": 1e-5})


@pytest.fixture
def matrices(rng):
    return {key: rng.normal(size=(20, 6)).astype(np.float32) for key in ("b", "a", "é/$(x)")}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("form", ["", ",t"])
def test_tables_pass_both_ways_between_us_and_kaldi(rng, kind, form):
    dtype, shape = KINDS[kind]
    entries = {key: rng.normal(size=shape).astype(dtype) for key in ("u2", "u1", "ü")}
    write_table(f"ark,scp{form}:ours.ark,ours.scp", Record("features"), entries.items())
    with getattr(kio, f"{kind}Writer")(f"ark,scp{form}:theirs.ark,theirs.scp") as writer:
        for key, array in entries.items():
            writer.write(key, array)
    for kind_of_table in ("ark", "scp"):
        assert_same(kaldi_reads(kind, f"{kind_of_table}:ours.{kind_of_table}"), entries)
        assert_same(load(f"{kind_of_table}:theirs.{kind_of_table}"), entries)
    assert form or Path("ours.ark").read_bytes() == Path("theirs.ark").read_bytes()


@pytest.mark.parametrize("method", ["kSpeechFeature", "kTwoByteAuto", "kOneByteAuto"])
def test_compressed_matrices(matrices, method):
    with kio.CompressedMatrixWriter("ark,scp:c.ark,c.scp") as writer:
        for key, array in matrices.items():
            writer.write(key, array, method=getattr(kio.CompressionMethod, method))
    for specifier in ("ark:c.ark", "scp:c.scp", "ark:cat c.ark |"):
        assert_same(load(specifier), kaldi_reads("FloatMatrix", "ark:c.ark"), atol=1e-5)
    assert Table("ark:c.ark").shape("a") == (20, 6)


def test_a_pipe_carries_its_record_where_kaldi_does_not_see_it(matrices):
    save("f", matrices, record := Record("features", {"bands": 24}))
    piped = "ark:svtk copy-table scp:f.scp ark:- |"
    assert_same(kaldi_reads("FloatMatrix", piped), matrices)
    shell("svtk copy-table scp:f.scp ark:- > redirected.ark; svtk copy-table scp:f.scp 'ark:| gzip > f.gz'")
    for specifier in (piped, "ark:redirected.ark", "ark:gunzip -c f.gz |", "ark:f.ark", "scp:f.scp"):
        table = Table(specifier)
        assert table.record == record
        np.testing.assert_array_equal(table["a"], matrices["a"])
        assert_same(dict(iter(table)), matrices)


def test_ranges_include_their_ends(matrices):
    save("f", matrices)
    place = Path("f.scp").read_text().split()[1]
    text("r.scp", f"rows {place}[2:4]", f"both {place}[0:1,3:5]", f"columns {place}[,1:2]")
    assert_same(
        load("scp:r.scp"), {"rows": matrices["b"][2:5], "both": matrices["b"][:2, 3:], "columns": matrices["b"][:, 1:3]}
    )
    with pytest.raises(InputError, match="range"):
        load("scp:" + text("bad.scp", f"x {place}[5:40]"))


def test_specifier_options(matrices):
    save("f", matrices)
    assert_same(load("ark,s,cs,o,bg:f.ark"), matrices)
    svtk("copy-table", "scp:f.scp", "ark,b,f:g.ark", "--include", text("keys", "a", "b"), "--exclude", text("not", "b"))
    assert list(load("ark:g.ark")) == ["a"]
    for bad in ("f.ark", "ark,x:f.ark", "ark,scp:f.ark", "ark:"):
        refused("copy-table", bad, "ark:out.ark", says=["specifier", bad])


def test_only_option_p_skips_and_then_it_counts_and_lists(matrices):
    save("f", matrices)
    text("gap.scp", *Path("f.scp").read_text().splitlines(), "lost nowhere.ark:3")
    refused("copy-table", "scp:gap.scp", "ark:out.ark", says=["nowhere.ark"])
    log = svtk("copy-table", "scp,p:gap.scp", "ark:out.ark").stderr
    assert "'lost'" in log and "1 of 4" in log


def test_a_nan_and_a_duplicate_are_refused_with_their_key(matrices):
    with kio.FloatMatrixWriter("ark:nan.ark") as writer:
        writer.write("fine", matrices["a"])
        writer.write("spoilt", np.where(matrices["a"] > 1, np.nan, matrices["a"]))
    refused("train-ubm", "--num-gauss=1", "ark:nan.ark", "ubm.npz", says=["nan.ark", "'spoilt'", "NaN"])
    save("f", matrices)
    refused("copy-table", "ark:cat f.ark f.ark |", "ark:out.ark", says=["duplicate", "'b'"])


def test_a_command_in_an_scp_runs_only_when_allowed():
    text("one.txt", "[ 1 2 ]")
    text("c.scp", "x touch ran; cat one.txt |")
    refused("copy-table", "scp:c.scp", "ark:out.ark", says=["--allow-commands"])
    svtk("copy-table", "--allow-commands", "scp:c.scp", "ark:out.ark")
    assert load("ark:out.ark")["x"].tolist() == [1, 2]


def test_a_sidecar_does_not_vouch_for_what_another_tool_wrote_over_it(matrices):
    save("f", matrices, Record("features", {"bands": 24}))
    with kio.FloatMatrixWriter("ark:f.ark") as writer:
        writer.write("b", matrices["a"])
    assert Table("ark:f.ark").record == Record()


def test_an_index_over_archives_from_two_front_ends_is_refused(matrices):
    for name, bands in (("a", 24), ("b", 30)):
        save(name, {name: matrices[name]}, Record("features", {"bands": bands}))
    svtk("merge-scp", "a.scp", "b.scp", "both.scp")
    refused("train-ubm", "scp:both.scp", "ubm.npz", says=["a.ark", "b.ark", "bands=24", "bands=30"])


def test_an_index_may_rename_entries_but_not_outlive_them(caplog):
    save("f", {"a": np.ones(2), "b": np.zeros(2)})
    write_table("ark:f.ark", Record(), [("x", np.full(2, 7.0)), ("y", np.ones(2))])
    os.utime("f.scp", (1, 1))
    with pytest.raises(InputError, match=r"out of date.*touch f\.scp"):
        Table("scp:f.scp")["a"]
    Path("f.scp").touch()
    assert Table("scp:f.scp")["a"].tolist() == [7, 7] and not caplog.text
    os.utime("f.scp", (1, 1))
    Path("f.ark.meta").unlink()
    assert Table("scp:f.scp")["a"].tolist() == [7, 7] and "may be out of date" in caplog.text


def test_an_index_of_an_archive_that_was_since_rewritten_or_extended_is_refused(matrices):
    save("f", matrices)
    write_table("ark:f.ark", Record(), [(key, matrices[key]) for key in ("a", "b")])
    with pytest.raises(InputError, match="out of date"):
        Table("scp:f.scp")["b"]
    shell("echo 'c [ 1 ]' >> f.ark")
    with pytest.raises(InputError, match="extended"):
        load("ark:f.ark")


def test_kaldi_reads_what_we_compress(matrices):
    svtk("copy-table", "--compress", save("f", matrices), "ark:c.ark")
    assert Path("c.ark").stat().st_size < 0.6 * Path("f.ark").stat().st_size
    assert_same(kaldi_reads("FloatMatrix", "ark:c.ark"), matrices, atol=1e-4)
