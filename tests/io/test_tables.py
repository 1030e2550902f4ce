import io
import os
import struct
from pathlib import Path

import kaldi_native_io as kio
import numpy as np
import pytest
from helpers import lines_of, load, refused, save, shell, svtk, text

from svtk.errors import InputError
from svtk.io.provenance import Record
from svtk.io.tables.objects import encode_with_note, read_array, read_with_note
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


@pytest.mark.parametrize("with_sidecar", [True, False])
@pytest.mark.parametrize("time", [1, 2**32])
@pytest.mark.parametrize("keys", [("s2-u1", "s2-u2"), ("s1-u2", "s1-u1"), ("u1", "other-key")])
def test_a_copy_or_subset_of_an_index_does_not_outlive_its_archive(with_sidecar, time, keys):
    save("f", {"s1-u1": np.ones(2), "s1-u2": np.zeros(2)})
    write_table("ark:f.ark", Record(), [(key, np.full(2, 7.0)) for key in keys])
    if not with_sidecar:
        Path("f.ark.meta").unlink()
    for line in lines_of("f.scp"):
        os.utime(text("subset.scp", line), (time, time))
        with pytest.raises(InputError, match="out of date"):
            load("scp:subset.scp")


def test_a_key_is_not_taken_for_a_longer_one_that_ends_like_it():
    save("f", {"11": np.ones(2), "1": np.zeros(2)})
    write_table("ark:f.ark", Record(), [("1", np.zeros(2)), ("11", np.ones(2))])  # the second offset stays
    with pytest.raises(InputError, match="out of date"):
        Table("scp:f.scp")["1"]


def test_an_index_may_rename_entries_on_purpose():
    save("f", {"u1": np.ones(2), "u2": np.zeros(2)})
    one, two = (line.split()[1] for line in lines_of("f.scp"))
    os.utime(text("kaldi.scp", f"sp0.9-u1 {one}", f"u2_reverb {two}"), (1, 1))
    assert_same(load("scp:kaldi.scp"), {"sp0.9-u1": np.ones(2), "u2_reverb": np.zeros(2)})
    text("any.scp", f"u10 {one}", f"bob {two}")
    with pytest.raises(InputError, match=r"'u1'.*scp,renamed:any\.scp"):
        load("scp:any.scp")
    assert_same(load("scp,renamed:any.scp"), {"u10": np.ones(2), "bob": np.zeros(2)})
    os.utime(text("parts.scp", f"segment {one}[0:0]"), (1, 1))
    with pytest.raises(InputError, match="out of date"):
        load("scp:parts.scp")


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


def piped(name, entries, record, compress=False):
    write_table(f"ark:| cat > {name}", record, entries.items(), compress)
    return f"ark:{name}"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_pipe_gives_every_bit_to_us_to_kaldi_and_to_a_reader_that_skips_no_whitespace(rng, kind, count):
    dtype, shape = KINDS[kind]
    entries = {
        f"u{n}": (rng.normal(size=shape) * 10.0 ** rng.integers(-30, 30, shape)).astype(dtype) for n in range(count)
    }
    specifier = piped("p.ark", entries, record := Record("features", {"bands": 24}))
    strict, file = {}, io.BytesIO(Path("p.ark").read_bytes())
    while key := b"".join(iter(lambda: file.read(1).strip(b" "), b"")):
        strict[key.decode()] = read_array(file)
    assert not file.read() and Table(specifier).record == record
    for found in (strict, load(specifier), load("ark:cat p.ark |"), kaldi_reads(kind, specifier)):
        assert_same(found, entries, rtol=0)
        assert {array.dtype for array in found.values()} == {np.dtype(dtype)}


def test_joined_pipes_must_agree_and_each_be_whole(matrices):
    for name, bands in (("a", 24), ("b", 24), ("c", 30)):
        piped(name, {f"{name}{n}": matrices["a"] for n in range(3)}, Record("features", {"bands": bands}))
    assert len(load("ark:cat a b |")) == 6
    with pytest.raises(InputError, match="bands=30"):
        load("ark:cat a c |")
    with pytest.raises(InputError, match="truncated"):
        load(f"ark:head -c {Path('a').read_bytes().index(b'a2 ')} a; cat b |")


def test_numpy_files_are_tables(rng):
    vector = rng.normal(size=4).astype(np.float16).astype(np.float32)
    forms = {"id1/a.wav": vector, "batch": vector[None, None], "column": vector[:, None], "half": vector.astype("f2")}
    forms |= {"big": vector.astype(">f8")}
    np.savez_compressed("e.npz", **forms)
    for number, array in enumerate(forms.values()):
        np.save(f"{number} .npy", array)
    text("e.scp", *(f"{key} {number} .npy" for number, key in enumerate(forms)))
    np.savez("rows.npz", embeddings=np.tile(vector, (5, 1)), names=list(forms))
    for specifier in ("npz:e.npz", "npz:cat e.npz |", "scp:e.scp", "npz:rows.npz"):
        found = load(specifier)
        assert list(found) == list(forms)
        assert all(array.shape[-1] == 4 and (array == vector).all() for array in found.values())


def test_an_npz_that_we_write_opens_in_numpy_and_keeps_its_record(matrices):
    write_table("npz:f.npz", record := Record("features", {"bands": 24}), matrices.items())
    assert_same(dict(np.load("f.npz")), matrices, rtol=0)
    assert_same(load("npz:f.npz"), matrices, rtol=0)
    assert Table("npz:f.npz").record == record


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"a": np.array([{}])}, "never unpickled"),
        ({"a": np.array([1, np.nan])}, "NaN"),
        ({"a": np.ones((2, 2, 2))}, "shape"),
        ({"a": np.array(["x"])}, "numbers"),
        ({"ids": ["a", "a"], "x": np.ones((2, 3))}, "duplicate key 'a'"),
        ({"ids": ["a", "b"], "x": np.ones((3, 2))}, "one row for each id"),
        ({}, "found none"),
    ],
)
def test_bad_numpy_files_are_refused(arrays, cause):
    np.savez("e.npz", **arrays)
    with pytest.raises(InputError, match=cause):
        load("npz:e.npz")
    if "a" in arrays:
        np.save("a.npy", arrays["a"])
        with pytest.raises(InputError, match=cause):
            load("scp:" + text("e.scp", "a a.npy"))


@pytest.mark.parametrize("order", "><")
@pytest.mark.parametrize("compressed", [False, True])
def test_htk_features(rng, order, compressed):
    frames = rng.normal(size=(91, 6))  # little-endian, the file then starts with Kaldi's [
    if compressed:  # MFCC_C_K, by the HTK Book's formulas
        high, low = frames.max(0), frames.min(0)
        a, b = 2 * 32767 / (high - low), (high + low) * 32767 / (high - low)
        body = np.r_[a, b].astype(f"{order}f4").tobytes() + np.rint(a * frames - b).astype(f"{order}i2").tobytes()
        data = struct.pack(f"{order}iihh", 95, 100000, 12, 0o12006) + body + b"ck"
    else:
        data = struct.pack(f"{order}iihh", 91, 100000, 24, 6) + frames.astype(f"{order}f4").tobytes()
    Path("u.htk").write_bytes(data)
    text("f.scp", "u u.htk", "part u.htk[1:2]")
    assert_same(load("scp:f.scp"), {"u": frames, "part": frames[1:3]}, atol=1e-4)
    Path("u.htk").write_bytes(data[:-24])
    with pytest.raises(InputError, match=r"whole HTK file|truncated"):
        load("scp:f.scp")


def test_any_float32_survives_a_pipe(rng):
    powers = (10.0 ** np.arange(-45, 39)).astype(np.float32)
    values = rng.integers(1 << 32, size=50000, dtype=np.uint32).view(np.float32)
    values = np.concatenate([values[np.isfinite(values)], powers, np.nextafter(powers, 0), np.float32([0, -0.0])])
    entries = {"vector": values, "matrix": values[:40000].reshape(-1, 40)}
    found = load(piped("p.ark", entries, Record()))
    assert all(found[key].tobytes() == array.tobytes() for key, array in entries.items())


@pytest.mark.parametrize("shape", [(-1,), (1, -1), (-1, 50)])
def test_the_entry_with_a_note_keeps_every_float32(rng, shape):
    anything = rng.integers(0, 1 << 32, 30000, np.uint32).view(np.float32)
    edges = np.float32([0, -0.0, *10.0 ** np.arange(-45, 39), *2.0 ** np.arange(-149, 128)])
    values = np.concatenate([edges, np.nextafter(edges, np.float32(0)), anything[np.isfinite(anything)]])
    array = values[:25000].reshape(shape)
    text = b"".join(encode_with_note(array, b"note"))
    assert np.array(text.split()[1:-1], float).astype(np.float32).tobytes() == array.tobytes()
    for layout in text, text.replace(b".e", b".0e"):
        found, note = read_with_note(io.BytesIO(layout))
        assert (found.shape, found.tobytes(), note) == (array.shape, array.tobytes(), b"note")
