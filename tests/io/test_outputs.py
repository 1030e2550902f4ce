"""A stage that fails leaves nothing that looks finished, and an earlier output as it was."""

import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import ROOT, load, noise, refused, run, sphere_bytes, svtk, text, wav

from svtk.errors import InputError
from svtk.io.text import write_lines

OUTPUT = "ark,scp:out.ark,out.scp"


def visible():
    return {path.name: path.read_bytes() for path in Path().glob("[!.]*")}


@pytest.fixture
def earlier(toy):
    svtk("map-adapt", "ubm.npz", "scp:feats.scp", OUTPUT)
    before = visible()
    yield
    assert visible() == before


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_killed_stage(earlier, number, cold):
    with subprocess.Popen(["svtk", "copy-table", "ark:-", OUTPUT], stdin=subprocess.PIPE) as process:
        process.stdin.write(Path("feats.ark").read_bytes()[:30000])
        process.stdin.flush()
        while not list(Path().glob(".*partial")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait() != 0
    assert number == signal.SIGKILL or not list(Path().glob(".*partial"))


@pytest.mark.parametrize(
    "words", [("copy-table", "scp:feats.scp", OUTPUT), ("convert-ubm", "--to=npz", "ubm.npz", "out.ark")]
)
def test_a_full_disk(earlier, words, cold):
    refused(
        *words, says=["out.ark", "too large"], preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (900, 900))
    )


@pytest.mark.parametrize(
    ("producer", "cause"),
    [("cat feats.ark; exit 3", "status 3"), ("head -c 20000 feats.ark", "truncated"), ("true", "found none")],
)
def test_a_lost_input_pipe(earlier, producer, cause):
    refused("copy-table", f"ark:{producer} |", OUTPUT, says=[cause])


@pytest.mark.parametrize("form", ["ark", "ark,t"])
def test_a_stage_that_fails_between_two_entries_fails_its_reader_too(earlier, form):
    producer = f"svtk copy-table 'ark:cat feats.ark; false |' {form}:-"
    result = run("bash", "-c", f"{producer} | svtk copy-table ark:- {OUTPUT}")
    assert result.returncode and "truncated" in result.stderr


def test_a_failed_output_pipe(earlier):
    refused("copy-table", "scp:feats.scp", "ark:| cat >/dev/null; exit 4", says=["status 4"])
    refused("copy-table", "scp:feats.scp", "ark:| true", says=[])


def test_an_output_that_is_also_an_input_is_refused(earlier):
    Path(".link").symlink_to("out.ark")
    for words in (
        ("copy-table", "scp:out.scp", "ark:out.ark"),
        ("copy-table", "ark:./out.ark", "ark:.link"),
        ("copy-table", "scp:out.scp", "ark,scp:new.ark,out.scp"),
        ("map-adapt", "ubm.npz", "scp:feats.scp", "ark:ubm.npz"),
        ("score", "gmm", "ubm.npz", "scp:out.scp", "scp:feats.scp", "/dev/stdin", "feats.scp"),
        ("copy-table", "ark:svtk copy-table ark:out.ark ark:- 2>/dev/null |", "ark:out.ark"),
        ("copy-table", "ark:svtk copy-table scp,p:out.scp ark:- 2>/dev/null |", "ark:out.ark"),
        ("merge-scp", "out.scp", "out.ark"),
    ):
        refused(*words, says=["both an input and an output"], input="s0u0 s1u1\n")
    with open("out.ark") as redirected:
        refused("copy-table", "ark:-", "ark:out.ark", says=["both an input and an output"], stdin=redirected)


def test_a_forgotten_output_does_not_cost_the_last_shard():
    shards = [text(f"part{n}.scp", f"u{n} f.ark:{n}") for n in (1, 2, 3)]
    refused("merge-scp", *shards, says=["part3.scp", "one more shard"])
    for _ in range(2):
        svtk("merge-scp", *shards, "part123.scp")
    assert len(Path("part123.scp").read_text().splitlines()) == 3


def test_a_config_file_is_not_overwritten_and_a_private_output_stays_private(toy):
    Path("map.conf").write_text("--relevance=4\n")
    refused("map-adapt", "--config=map.conf", "ubm.npz", "scp:feats.scp", "ark:map.conf", says=["both an input"])
    Path("private.ark").touch(0o600)
    svtk("copy-table", "scp:feats.scp", "ark:private.ark")
    assert Path("private.ark").stat().st_mode & 0o777 == 0o600
    assert len(load("ark:private.ark")) == 18


def test_no_output_replaces_a_store_a_model_or_audio(toy):
    released = ROOT / "tests/system/released"
    names = [shutil.copy(released / name, ".") for name in ("store.db", "system/system.json", "system/arrays.npz")]
    names += [wav(f"a.{ending}") for ending in ("wav", "flac", "ogg", "mp3", "aiff", "caf", "au", "w64", "rf64")]
    Path("a.sph").write_bytes(sphere_bytes(noise().tobytes(), 8000))
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "empty", [], [])), "a.onnx")
    svtk("convert-ubm", "ubm.npz", "final.dubm")
    np.savez("bare.npz", **{name: getattr(toy[0], name) for name in ("weights", "means", "variances")})
    Path("link").symlink_to("store.db")
    before = visible()
    for name in (*names, "a.sph", "a.onnx", "ubm.npz", "final.dubm", "bare.npz", "link"):
        with pytest.raises(InputError, match="which this output would replace"):
            write_lines(name, ["a b 1"])
    refused("copy-table", "scp:feats.scp", "ark,scp:new.ark,store.db", says=["store.db", "speaker store"], lines=2)
    refused("copy-table", "scp:feats.scp", "npz:ubm.npz", says=["ubm.npz", "model of the kind ubm"], lines=2)
    refused("train-ivector-extractor", "--rank=2", "ubm.npz", "scp:feats.scp", "bare.npz", says=["ubm"], lines=None)
    assert visible() == before


def test_a_model_replaces_its_like_and_ids_are_not_taken_for_audio(toy):
    svtk("convert-ubm", "ubm.npz", "final.dubm")
    for name in ("ubm.npz", "final.dubm"):
        before = Path(name).read_bytes()
        svtk("train-ubm", "--num-gauss=2", "scp:feats.scp", name)
        assert Path(name).read_bytes() != before
    for key in ("caffe", "riff.1", "ID3", "dns.example", "citywide", "NIST_1A"):
        write_lines(text("scores", f"{key} b 1"), ["a b 2"])
        assert Path("scores").read_text() == "a b 2\n"


STOPPED_WHILE_CODING = """
import io, signal, time, soundfile
from svtk.cli import main

class File(io.BytesIO):
    def write(self, data):
        signal.raise_signal(signal.SIGTERM)
        return super().write(data)

main.svtk.main = lambda **_: (soundfile.write(File(), [0.0] * 100, 8000, format="WAV"), time.sleep(5))
main.main()
"""


def test_a_signal_inside_libsndfiles_callback_still_stops_the_stage():
    result = subprocess.run([sys.executable, "-c", STOPPED_WHILE_CODING], capture_output=True)
    assert (result.returncode, result.stderr) == (128 + signal.SIGTERM, b"")
