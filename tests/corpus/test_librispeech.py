import hashlib
import io
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import ROOT, lines_of, noise, ok, refused, run, shared, text
from servers import archive, loopback_server

from svtk.cli.corpus.builders import prepare_librispeech
from svtk.corpus import download
from svtk.errors import InputError

PREPARE = ROOT / "recipes/librispeech/prepare.sh"


@pytest.fixture
def mirror(monkeypatch):
    """A server on loopback that honours ranges, and hangs up half way through its first answer."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    flac = io.BytesIO()
    soundfile.write(flac, noise(8, 16000) // 256 * 256, 16000, format="FLAC")
    chapters = {
        "12/dev-clean": {"1/10": 9, "1/11": 2, "2/20": 2, "3/30": 2},
        "12/dev-other": {"4/40": 14},
        "12/test-clean": {"5/50": 8, "5/51": 2},
        "31/train-clean-5": {"6/60": 2},
    }
    speakers = b"; comment\n" + b"".join(b"%d | %s | x | 1 | |a|b\n" % (n, b"F" if n == 3 else b"M") for n in range(7))
    files = {
        f"/{subset}.tar.gz": archive(
            {"LibriSpeech/SPEAKERS.TXT": speakers}
            | {
                f"LibriSpeech/{subset[3:]}/{c}/{n:04d}.flac": flac.getvalue()
                for c, count in held.items()
                for n in range(count)
            }
        )
        for subset, held in chapters.items()
    }
    starts = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            starts.append(int(self.headers.get("Range", "bytes=0-")[6:-1]))
            body = files[self.path][starts[-1] :]
            self.send_response(206 if starts[-1] else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if len(starts) > 1 else body[: len(body) // 2])

    with loopback_server(Handler) as url:
        yield url, files, starts


def prepare_trusting(url, files, monkeypatch):
    """Run the stage as if these were OpenSLR's archives."""
    monkeypatch.setattr(download, "OPENSLR_MD5", {k[1:]: hashlib.md5(v).hexdigest() for k, v in files.items()})
    prepare_librispeech.main(["--url", url, "out"], standalone_mode=False)


def test_a_download_resumes_and_the_lists_follow_the_rule(mirror, monkeypatch):
    url, files, starts = mirror
    broken = run(PREPARE, "--url", url, "out")
    assert broken.returncode and "run again to carry on" in broken.stderr
    prepare_trusting(url, files, monkeypatch)
    assert starts == [0, len(files["/12/dev-clean.tar.gz"]) // 2, 0, 0, 0]
    assert lines_of("out/lists/dev.key") == ["1-10,1-11-00,a,target", "1-10,2-20-00,a,nontarget"]
    assert lines_of("out/lists/train.key") == ["4-40-a,4", "4-40-b,4", "6-60-a,6"]
    assert lines_of("out/lists/train.trn")[1] == "4-40-b m train/4-40-06.wav:A"
    assert soundfile.info("out/audio/dev/1-10-03.wav").duration == pytest.approx(16, abs=0.1)


def test_an_archive_that_is_not_openslrs_is_not_unpacked(mirror):
    url, _, starts = mirror
    starts.append(0)
    result = run(PREPARE, "--url", url, "out")
    assert result.returncode and "expected the MD5 42e2234ba48799c1f50f24a7926300a1" in result.stderr
    assert not list(Path("out/download").iterdir())
    Path("out/download/dev-clean.tar.gz").write_bytes(b"copied by hand")
    assert "expected the MD5" in run(PREPARE, "--url", url, "out").stderr
    assert Path("out/download/dev-clean.tar.gz").exists()


def test_a_users_lists_are_refused_before_the_download(mirror):
    url, _, starts = mirror
    text("out/lists/eval.trn", "mine")
    refused("prepare-librispeech", "--url", url, "out", says=["eval.trn", "no record"])
    assert not starts and lines_of("out/lists/eval.trn") == ["mine"]


def test_an_archive_cannot_write_outside_its_folder():
    Path("a.tar.gz").write_bytes(archive({"../escaped": b"x"}))
    with pytest.raises(InputError, match="unsafe"):
        download.unpack(Path("a.tar.gz"), Path("out"))
    assert not list(Path().rglob("escaped"))


def test_real_librispeech_gives_librisres_samples():
    ok(PREPARE, "--from", shared("librispeech-slice"), "out")
    built = sorted(Path("out/audio").rglob("*.wav"))
    assert len(built) == 6
    for path in built:
        expected = soundfile.read(shared("librisre") / path.relative_to("out"), dtype="int16")[0]
        np.testing.assert_array_equal(soundfile.read(path, dtype="int16")[0], expected)
