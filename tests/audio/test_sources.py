"""The forms in which Python programs hold audio."""

import io
from pathlib import Path

import numpy as np
import pytest
from helpers import wav
from sounds import RATE, pcm, voice

from svtk import Audio, InputError, read_audio
from svtk.system.sources import load_all

SAMPLES = pcm(voice(0, 3))
CHUNKS = np.split(SAMPLES, range(4096, len(SAMPLES), 4096))


def test_every_form_gives_the_same_samples_as_one_recording():
    content = Path(wav("a.flac", SAMPLES)).read_bytes()
    (written := io.BytesIO()).write(content)
    arrays = [SAMPLES.astype(np.int32), SAMPLES.astype(np.int32) << 16, SAMPLES.tolist(), CHUNKS]
    with open("a.flac", "rb") as file:
        forms = [content, bytearray(content), written, file, (RATE, SAMPLES), *((each, RATE) for each in arrays)]
        columns = [chunk[:, None] / 32768 for chunk in CHUNKS]
        for form, rate in [*((form, None) for form in forms), (CHUNKS, RATE), (columns, RATE), (content, RATE)]:
            ((_, loaded),) = load_all(form, rate)
            for audio in (loaded, read_audio(form, rate)):
                assert audio.rate == RATE
                np.testing.assert_array_equal(audio.samples, SAMPLES)
        names = [name for name, _ in load_all([file, content, SAMPLES], RATE)]
    assert names == ["a.flac", "file 2 in memory", "array 3"]


def test_recordings_of_one_length_are_not_taken_for_chunks():
    assert len(list(load_all(np.split(SAMPLES[: 3 * RATE], 3), RATE))) == 3


@pytest.mark.parametrize(
    ("form", "rate", "cause"),
    [
        (Audio(SAMPLES / 32768, RATE), None, "full scale is 32768"),
        (SAMPLES.tobytes(), RATE, "np.frombuffer"),
        ((SAMPLES.tobytes(), RATE), None, "np.frombuffer"),
        (b"", None, "not audio"),
        (io.StringIO("text"), None, "'rb'"),
        ([SAMPLES, SAMPLES[1:]], RATE, "np.concatenate"),
        (([SAMPLES, SAMPLES[1:]], RATE), None, "np.concatenate"),
        (np.stack(CHUNKS[:-1] * 3), RATE, "shaped"),
    ],
    ids=range(8),
)
def test_a_form_that_cannot_be_read_names_its_cause(form, rate, cause):
    with pytest.raises(InputError, match=cause):
        read_audio(form, rate)
