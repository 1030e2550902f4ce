import numpy as np
import pytest
from scipy.linalg import logm
from scipy.signal import lfilter
from sounds import RATE, pcm, voice

from svtk import Audio
from svtk.frontend.settings import FrontEnd
from svtk.system.analysers import CovarianceAnalyser
from svtk.vectors.covariances import PRIOR_FRAMES, CovarianceExtractor, train_covariance_extractor


def test_a_vector_is_the_logarithm_of_the_pooled_covariance(rng):
    whitening, parts = (
        np.diag([1, 2, 0.5]),
        [rng.normal(size=(count, 3)) @ rng.normal(size=(3, 3)) for count in (9, 70)],
    )
    analyser, frames = CovarianceAnalyser(FrontEnd(), whitening), np.vstack(parts) @ whitening
    statistics = analyser.statistics([analyser.of_frames(parts[0]) + analyser.of_frames(parts[1])])
    expected = logm((frames.T @ frames + PRIOR_FRAMES * np.eye(3)) / (79 + PRIOR_FRAMES))[np.triu_indices(3)]
    np.testing.assert_allclose(CovarianceExtractor(np.zeros(6), np.eye(6)).extract(statistics)[0], expected, atol=1e-5)


def test_the_first_component_is_what_varies_between_recordings(rng):
    analyser, spreads = CovarianceAnalyser(FrontEnd(), np.eye(4)), rng.uniform(0.5, 2, 50)
    statistics = analyser.statistics([analyser.of_frames(rng.normal(size=(3000, 4)) * [1, 1, s, 1]) for s in spreads])
    vectors = train_covariance_extractor(statistics, 2).extract(statistics)
    assert abs(np.corrcoef(vectors[:, 0], np.log(spreads))[0, 1]) > 0.99
    np.testing.assert_allclose(vectors.mean(0), 0, atol=1e-4)


def test_a_filter_moves_it_far_less_than_another_voice_does():
    analyser = CovarianceAnalyser(FrontEnd(rasta=False, deltas=0, vad="none"), np.eye(16))
    own, other = (pcm(voice(0, 8, speaker)).astype(np.float32) for speaker in (0, 1))
    first, filtered, second = (
        analyser.summarise(Audio(np.float32(samples), RATE), None)
        for samples in (own, lfilter([1, 0.7], 1, own), other)
    )
    assert filtered[-1] == pytest.approx(len(own) / 80, abs=2)
    assert np.linalg.norm(filtered - first) < np.linalg.norm(second - first) / 10
