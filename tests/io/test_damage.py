"""Whatever is done to a file, a parser returns a value or raises InputError."""

from contextlib import suppress
from pathlib import Path

import kaldi_native_io as kio
import numpy as np
import pytest
from helpers import load, random_gmm, save, shell, text, wav

from svtk.audio.utterances import read_utterances
from svtk.corpus.audio_index import AudioIndex
from svtk.corpus.lists.finding import Lists
from svtk.corpus.lists.importing import import_lists
from svtk.corpus.problems import Problems
from svtk.errors import InputError
from svtk.io.provenance import Record
from svtk.io.tables.writing import write_table
from svtk.io.trials import read_scores, read_trials
from svtk.models.ubm import encode_diag_gmm, load_ubm, save_ubm

pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in ")


def damage(path, read, span=None, rounds=400):
    """Alter the first `span` bytes of a good file in many seeded ways."""
    rng, original = np.random.default_rng(0), Path(path).read_bytes()
    read()
    refusals = 0
    for _ in range(rounds):
        data = bytearray(original)
        for at in rng.integers(min(span or len(data), len(data)), size=rng.integers(1, 4)):
            pieces = [
                b"",
                rng.bytes(1),
                rng.bytes(4),
                b" ",
                b"\n",
                b",",
                b"-",
                b"9" * 12,
                b"\xff\xff\xff\x7f",
                b"\0",
                b"\t",
                b'"',
            ]
            data[at : at + rng.choice([0, 1, 1, 4, len(data)])] = pieces[rng.integers(len(pieces))]
        Path(path).write_bytes(data)
        try:
            read()
        except (InputError, FileNotFoundError, NotADirectoryError, IsADirectoryError):
            refusals += 1
    assert refusals


@pytest.fixture
def entries(rng):
    return {key: rng.normal(size=(9, 2)).astype(np.float32) for key in ("a", "b", "c")}


@pytest.mark.parametrize("name", ["f.ark", "f.scp", "f.ark.meta", "text.ark", "stream.ark", "compressed.ark"])
def test_altered_tables(entries, name):
    save("f", entries, Record("features", {"bands": 24}))
    write_table("ark,t:text.ark", Record(), entries.items())
    write_table("ark:| cat > stream.ark", Record("features"), entries.items())
    with kio.CompressedMatrixWriter("ark:compressed.ark") as writer:
        writer.write("a", entries["a"], method=kio.CompressionMethod.kSpeechFeature)
    damage(name, lambda: load("scp:f.scp" if name in ("f.scp", "f.ark.meta") else f"ark:{name}"))


@pytest.mark.parametrize("name", ["f.npz", "a.npy", "a.htk"])
def test_altered_tables_of_other_toolkits(entries, name):
    write_table("npz:f.npz", Record("vectors"), entries.items())
    np.save("a.npy", entries["a"])
    Path("a.htk").write_bytes(bytes.fromhex("00000009 000186a0 0008 0006") + entries["a"].astype(">f4").tobytes())
    damage(name, lambda: load("npz:f.npz" if name == "f.npz" else "scp:" + text("f.scp", f"a {name}")), rounds=200)


@pytest.mark.parametrize("form", ["with its sidecar", "stream", "binary alone", "text alone"])
def test_a_cut_archive_never_reads_as_a_shorter_one(entries, form):
    write_table("ark,t:f.ark" if "text" in form else "ark:f.ark", Record("features"), entries.items())
    if form == "stream":
        shell("svtk copy-table ark:f.ark ark:- > g.ark; mv g.ark f.ark")
    if form != "with its sidecar":
        Path("f.ark.meta").unlink()
    whole, readable = Path("f.ark").read_bytes(), []
    for length in range(len(whole)):
        Path("f.ark").write_bytes(whole[:length])
        with suppress(InputError):
            found = load("ark:f.ark")
            np.testing.assert_allclose(list(found.values()), list(entries.values())[: len(found)], rtol=1e-6)
            readable.append(length)
    # With no record, a cut exactly between two entries leaves a valid archive; nothing can tell.
    assert len(readable) == {"binary alone": 2, "text alone": 5}.get(form, 0)


@pytest.mark.parametrize("name", ["ubm.npz", "final.dubm"])
def test_altered_models(rng, name):
    save_ubm("ubm.npz", gmm := random_gmm(rng), {"bands": 24})
    Path("final.dubm").write_bytes(encode_diag_gmm(gmm))
    damage(name, lambda: load_ubm(name), rounds=1000)


def test_models_refuse_pickles_and_later_versions(rng):
    np.savez("pickle.npz", weights=np.array([{}]), means=1, variances=1)
    save_ubm("ubm.npz", random_gmm(rng), None)
    np.savez("later.npz", **{**np.load("ubm.npz"), "format_version": 2})
    for name, cause in (("pickle.npz", "damaged"), ("later.npz", "format version 1, found 2")):
        with pytest.raises(InputError, match=cause):
            load_ubm(name)


@pytest.mark.parametrize(
    "name", ["trn", "ndx", "key", "tsv", "models", "seg", "scores", "trials", "segments", "wav.scp"]
)
def test_altered_lists(name):
    wav("audio/a.wav"), wav("audio/b.wav")
    text("trn", "m1 f x/a.wav:A", "m2 m a.wav:A,b.wav:A")
    text("ndx", "m1 f b.wav:A", "m2 m b:A")
    text("key", "m1,b,a,target,Y,N,N,N,N,N,N,N", "m2,b,a,nontarget,Y,N,N,N,N,N,N,N")
    text("tsv", "modelid\tsegmentid\tside\ttargettype\tgender", "m1\tb\ta\ttarget\tfemale", "m2\tb\ta\tnontarget\tmale")
    text("models", "m1,f,a:a,100", "m2,m,a:a,200")
    text("seg", "# segment,side,speaker", "b,a,100", "c,a,NOT_SCORED")
    text("scores", "m1 b 0.5", "m2 b -1e3")
    text("trials", "m1 b target", "m2 b nontarget")
    text("segments", "u a 0 0.1", "v a 0.1 -1 0")
    text("wav.scp", "a sph2pipe -f wav -p -c 1 'a b.sph' |")

    def imported():
        problems = Problems()
        keys = ["tsv" if name == "tsv" else "key", "models"]
        import_lists("dev", AudioIndex("audio"), Lists(["trn"], ["ndx"], keys, ["seg"]), problems)
        problems.check()

    readers = {"scores": lambda: read_scores("scores"), "trials": lambda: read_trials("trials")}
    readers |= dict.fromkeys(["segments", "wav.scp"], lambda: read_utterances("wav.scp", "segments"))
    damage(name, readers.get(name, imported))
