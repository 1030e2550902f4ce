import io

import numpy as np
import pytest
import soundfile
from helpers import lines_of, load, noise, svtk, text, wav

from svtk.augment.codecs import through_codec

# G.711's 128 magnitudes, on the 16-bit scale.
LEVELS = np.array([4 * (((2 * step + 33) << segment) - 33) for segment in range(8) for step in range(16)])


def test_samples_go_to_a_neighbouring_level_of_g711_and_stay_there():
    samples = np.arange(-32124, 32125, dtype=np.float32)
    coded = through_codec(samples, "mu-law")
    assert set(np.abs(coded)) == set(LEVELS)
    above = np.searchsorted(LEVELS, np.abs(samples))
    assert (np.abs(coded) <= LEVELS[above]).all() and (np.abs(coded) >= LEVELS[np.maximum(above - 1, 0)]).all()
    assert (coded * samples >= 0).all()
    np.testing.assert_array_equal(through_codec(coded, "mu-law"), coded)


@pytest.mark.parametrize("gain", [1e-3, 1, 3, 32768])
def test_faint_audio_is_not_lost_and_loud_audio_is_not_clipped(gain):
    samples = noise().astype(np.float32) * gain
    ratio = 10 * np.log10(samples.var() / np.mean((through_codec(samples, "mu-law") - samples) ** 2))
    assert 32 < ratio < 39


def test_silence_stays_silence():
    assert not through_codec(np.zeros(9), "mu-law").any() and not len(through_codec(np.zeros(0), "mu-law"))


def test_a_share_of_the_utterances_is_coded_whatever_the_order_or_the_job():
    def features(listed, *options):
        svtk("extract-features", *options, f"scp:{listed}", "ark:f.ark")
        return load("ark:f.ark")

    def coded(listed, *options):
        found = features(listed, *options)
        assert all(np.array_equal(each, plain) or np.array_equal(each, from_file) for each in found.values())
        return {key for key, each in found.items() if np.array_equal(each, from_file)}

    files = text("two.scp", "plain " + wav("plain.wav"), "coded " + wav("coded.wav", subtype="ULAW"))
    plain, from_file = features(files).values()
    text("all.scp", *(f"u{number} plain.wav" for number in range(200)))
    assert coded(files, "--mu-law-share=1") == {"plain", "coded"}
    assert not coded("all.scp")
    chosen = coded("all.scp", "--mu-law-share=0.25")
    assert 30 < len(chosen) < 70
    part = lines_of("all.scp")[::-3]
    assert coded(text("part.scp", *part), "--mu-law-share=0.25") == chosen & {line.split()[0] for line in part}
    assert coded("all.scp", "--mu-law-share=0.25", "--seed=1") != chosen


@pytest.mark.parametrize(("codec", "subtype"), [("mu-law", "ULAW"), ("a-law", "ALAW")])
def test_samples_whose_codes_spell_another_formats_signature_are_coded(codec, subtype):
    codes = io.BytesIO(b"wvpk" + bytes(range(256)))
    samples = soundfile.read(codes, dtype="int16", samplerate=8000, channels=1, format="RAW", subtype=subtype)[0]
    np.testing.assert_array_equal(through_codec(samples, codec), samples)


@pytest.mark.parametrize("peak", [1024, 32767])
@pytest.mark.parametrize(("codec", "subtype"), [("mu-law", "ULAW"), ("a-law", "ALAW"), ("adpcm", "IMA_ADPCM")])
def test_a_codec_is_libsndfiles_to_the_bit(codec, subtype, peak, rng):
    swell = rng.uniform(-1, 1, 9000) * np.geomspace(1e-4, 1, 9000)  # it meets every step of ADPCM's
    given = (np.r_[swell, np.zeros(600), np.repeat(rng.choice([-1, 1], 50), 7)] * peak).astype(np.int16)
    soundfile.write("a.wav", given, 8000, subtype)
    np.testing.assert_array_equal(through_codec(given, codec), soundfile.read("a.wav", len(given), dtype="int16")[0])
