"""Seconds of a file, and a speaker of an RTTM file, as audio."""

import numpy as np
import pytest
from helpers import noise, text, wav

from svtk import InputError, read_audio
from svtk.audio.excerpts import in_file
from svtk.audio.rttm import Turn, rttm_line

SAMPLES = noise(70, 1000)


def rttm(path, *turns):
    return text(path, *(rttm_line(Turn(*turn)) for turn in turns))


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("a@b/talk.wav@1-2.5", np.r_[1000:2500]),
        ("a@b/talk.wav:A@1:05-,3-5,4-6", np.r_[3000:6000, 65000:70000]),
        ("a@b/talk.wav@ann", np.r_[:1000, 2000:3000]),
        ("a@b/talk.wav@a@b/other.rttm:Bob Smith", np.r_[5000:6000]),
    ],
)
def test_an_excerpt_is_those_samples(name, rows):
    wav("a@b/talk.wav", SAMPLES, 1000)
    rttm("a@b/talk.rttm", ("talk", 0, 0, 1, "ann"), ("talk", 0, 1, 2, "bo"), ("talk", 0, 2, 3, "ann"))
    rttm("a@b/other.rttm", ("talk", 0, 5, 6, "Bob Smith"), ("call", 0, 1, 2, "Bob Smith"))
    assert np.array_equal(read_audio(name).samples, SAMPLES[rows])


def test_a_speaker_is_read_from_their_own_side_and_a_file_keeps_its_name():
    wav("call.wav", np.column_stack([SAMPLES, SAMPLES[::-1]]), 1000)
    rttm("call.rttm", ("call", 0, 0, 1, "ann"), ("call", 1, 1, 2, "bo"))
    assert np.array_equal(read_audio("call.wav@bo").samples, SAMPLES[::-1][1000:2000])
    assert len(read_audio(wav("call.wav@1-2", SAMPLES, 1000, format="WAV")).samples) == len(SAMPLES)


@pytest.mark.parametrize(
    ("excerpt", "says"),
    [("5-3", "ends after"), ("60-80", "outside"), ("75-", "outside"), ("1-2-3", "START-END"), ("cy", "'ann'")],
)
def test_a_wrong_excerpt_is_refused(excerpt, says):
    rttm("talk.rttm", ("talk", 0, 0, 1, "ann"))
    with pytest.raises(InputError, match=says):
        read_audio(f"{wav('talk.wav', SAMPLES, 1000)}@{excerpt}")


def test_times_in_an_excerpt_become_those_of_the_file():
    found = in_file(np.array([[0.5, 1], [1.5, 4]]), ((10, 12), (20, 21), (30, np.inf)))
    assert found.tolist() == [[10.5, 11], [11.5, 12], [20, 21], [30, 31]]
