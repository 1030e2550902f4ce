"""Many recordings at once: embeddings, and the matrix of ratios."""

from dataclasses import replace

import numpy as np
import pytest
from sounds import pcm, voice, widened

from svtk import InputError, NoSpeech, load_system
from svtk.stages.system.batch import plain_branches


@pytest.fixture(scope="module")
def system():
    return load_system()


@pytest.fixture(scope="module")
def voices():
    return [(pcm(voice(number, 3)), 8000) for number in range(3)]


def test_the_matrix_holds_the_ratios_of_verify(system, voices):
    enrolments = [voices[0], voices[:2]]
    expected = [[system.verify(enrolment, test).llr for test in voices] for enrolment in enrolments]
    np.testing.assert_allclose(system.ratios(enrolments, voices), expected, atol=1e-3)
    with pytest.raises(InputError, match="a list of enrolments"):
        system.ratios("a.wav", voices)
    with pytest.raises(InputError, match="no calibration"):
        replace(system, calibrations=()).ratios(voices, voices)


def test_a_system_without_notes_gives_the_same_ratios_in_both_bands(system, voices):
    both = [*voices, *((widened(samples), 16000) for samples, _ in voices)]
    np.testing.assert_array_equal(system.without_notes().ratios(both, both), system.ratios(both, both))


def test_embeddings_are_the_rows_that_the_system_scores(system, voices):
    rows = np.concatenate([system.test_side(each).record for each in voices])
    np.testing.assert_allclose(system.embeddings(voices), rows[f"branch{plain_branches(system)[False]}"], atol=1e-5)
    wide = widened(voices[0][0]), 16000
    assert np.abs(system.embeddings(wide, wide=True) - system.embeddings(wide)).max() > 1e-3
    with pytest.raises(InputError, match="16000 Hz"):
        system.embeddings(voices, wide=True)
    with pytest.raises(NoSpeech, match="array 1"):
        system.embeddings(np.zeros(8000), rate=8000)
    with pytest.raises(InputError, match="no speaker network"):
        replace(system, branches=(), cohorts=()).embeddings(voices)


def test_short_clips_of_one_length_each_get_an_embedding(system, voices):
    clips = [voices[0][0][start : start + 7200] for start in (0, 4000, 8000)]
    np.testing.assert_array_equal(system.embeddings(clips, rate=8000), system.embeddings([(c, 8000) for c in clips]))
