"""Whatever is done to an audio file, reading it gives samples or raises InputError."""

from pathlib import Path

import av
import pytest
from helpers import noise, sphere_bytes, wav

from svtk.audio.reading import check_length, probe, read_audio, read_start
from svtk.audio.source import Source
from svtk.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in ")
PIECES = [b"", b" ", b"\n", b"-", b"\0", b"\1", b"\xff", b"9" * 12, bytes(4), b"\xff\xff\xff\x7f", b"\x80\0\0\0"]
CODECS = {"m4a": "aac", "webm": "libopus", "aac": "aac"}
# The bytes at the start to alter.
SPANS = {"sph": 170, "wav": 44, "gsm.wav": 60, "flac": 60, "aiff": 54, "caf": 70, "ogg": 90, "au": 24, "rf64": 104}
SPANS |= {"w64": 104, "mp3": 200, "m4a": 9999, "webm": 600, "aac": 20}


def write(name, ending):
    if ending == "sph":
        Path(name).write_bytes(sphere_bytes(noise(0.1).tobytes(), 800))
    elif ending in CODECS:
        with av.open(name, "w") as container:
            stream = container.add_stream(CODECS[ending], 8000, layout="mono")
            frame = av.AudioFrame.from_ndarray(noise(0.3)[None], "s16", "mono")
            frame.rate, frame.pts = 8000, 0
            container.mux(stream.encode(frame) + stream.encode(None))
    else:
        wav(name, noise(0.6), subtype="GSM610" if "gsm" in ending else None)


@pytest.mark.parametrize("ending", SPANS)
def test_altered_headers(ending, rng):
    write(name := f"a.{ending}", ending)
    whole, refusals = Path(name).read_bytes(), 0
    assert len(read_audio(Source(name))[0]) >= 800
    for _ in range(150):
        data = bytearray(whole)
        for at in rng.integers(min(SPANS[ending], len(data)), size=rng.integers(1, 4)):
            piece = PIECES[rng.integers(len(PIECES))] if rng.random() < 0.7 else rng.bytes(1)
            data[at : at + rng.choice([len(piece)] * 6 + [0, 1, len(data)])] = piece
        Path(name).write_bytes(data)
        for read in (lambda path: read_audio(Source(path)), probe, check_length, read_start):
            try:
                read(name)
            except InputError:
                refusals += 1
    assert 0 < refusals < 600
