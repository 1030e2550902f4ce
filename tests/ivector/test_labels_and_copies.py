"""Speech labels, durations and augmented copies, on the way to the features."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import lines_of, load, noise, ok, refused, save, svtk, text, wav

from svtk.augment.policy import Policy
from svtk.errors import InputError
from svtk.frontend.settings import FrontEnd
from svtk.io.text import read_map
from svtk.stages.audio.augmentation import Copies, augment_data
from svtk.stages.audio.speech import detect_speech
from svtk.stages.features.extraction import extract_features

RAW = FrontEnd(rasta=False, deltas=0, vad="none", normalise="none", c0="energy")
WAVS = "scp:data/wav.scp"


@pytest.fixture(autouse=True)
def data(scratch):
    """Two speakers with 4 s each, loud from 1 s to 2.5 s and faint elsewhere."""
    level = np.repeat([0.005, 0.005, 1, 1, 1, 0.005, 0.005, 0.005], 4000)
    sounds = np.random.default_rng(0).normal(0, 3000, (2, 32000)) * level
    text("data/wav.scp", *(f"u{n} {Path(wav(f'{n}.wav', sounds[n].astype(np.int16))).absolute()}" for n in range(2)))
    text("data/utt2spk", "u0 a", "u1 b")
    text("data/spk2gender", "a f", "b m")


def features(front_end=RAW, wavs=WAVS, **options):
    extract_features(wavs, "ark:f.ark", front_end, **options)
    return load("ark:f.ark")


def rttm(*turns):
    return text("a.rttm", *(f"SPEAKER {turn} <NA> <NA> x <NA> <NA>" for turn in turns))


def test_stored_labels_give_the_detectors_features_and_durations():
    svtk("detect-speech", "--write-utt2dur=dur", "--write-utt2speech=speech", WAVS, "ark,t:vad.txt")
    np.testing.assert_array_equal(np.flatnonzero(load("ark:vad.txt")["u0"]), np.arange(99, 250))
    assert (lines_of("dur"), lines_of("speech")) == (["u0 4.0", "u1 4.0"], ["u0 1.51", "u1 1.51"])
    svtk("extract-features", "--speech=ark:vad.txt", "--vad=none", "--write-utt2speech=again", WAVS, "ark:given.ark")
    np.testing.assert_array_equal(load("ark:given.ark")["u1"], features(FrontEnd())["u1"])
    assert lines_of("again") == lines_of("speech")


def test_silence_gets_zeros_and_no_copies():
    wavs = "scp:" + text("zero.scp", "z " + wav("z.wav", np.random.default_rng(0).integers(0, 2, 8000, np.int16)))
    detect_speech(wavs, "ark:vad.ark", FrontEnd())
    assert load("ark:vad.ark")["z"].tolist() == [0] * 99
    for options in ({"speech": "ark:vad.ark"}, {"copies": Copies(9, Policy(min_snr=-20, max_snr=-20))}):
        with pytest.raises(InputError, match="no speech"):
            features(FrontEnd(), wavs, **options)


@pytest.mark.parametrize(
    ("labels", "says"),
    [(np.ones(200), "399 frames, found 200"), (np.full(399, 0.7), "0 and 1"), (np.ones((399, 1)), "0 and 1")],
)
def test_labels_that_do_not_fit_are_refused(labels, says):
    with pytest.raises(InputError, match=says):
        features(speech=save("vad", {"u0": labels, "u1": labels}))


def test_rttm_labels_follow_segments_and_channels():
    whole, turns = features(), rttm("u0 1 1.005 0.5", "u0 1 1.205 0.8", "u0 1 3.005 0.1")
    found = features(speech=turns, skip_bad=True)
    assert list(found) == ["u0"]
    np.testing.assert_array_equal(found["u0"], whole["u0"][np.r_[100:200, 300:310]])
    found = features(speech=turns, segments=text("segments", "s u0 1.5 3"))
    np.testing.assert_allclose(found["s"], whole["u0"][150:200], atol=1e-4)
    wavs = "scp:" + text("two.scp", "r " + wav("two.wav", np.column_stack([noise(2), noise(2, seed=1)])))
    sides = text("sides", "a r 0 2 0", "b r 0 2 1")
    found = features(wavs=wavs, speech=rttm("r 1 0.105 0.3", "r 2 1.005 0.7"), segments=sides)
    assert {key: len(frames) for key, frames in found.items()} == {"a": 30, "b": 70}


@pytest.mark.parametrize("form", ["rttm", "table"])
def test_labels_follow_a_copys_crop_and_speed(form):
    speech = rttm("u0 1 1.02 1.46", "u1 1 1.02 1.46")
    if form == "table":
        detect_speech(WAVS, "ark:vad.ark", RAW, speech=speech)
        speech = "ark:vad.ark"
    copies = Copies(12, Policy(min_seconds=0.6, max_seconds=3, speeds=(0.7, 1.4), clean_share=1))
    everything, labelled = features(copies=copies), features(copies=copies, speech=speech)
    assert 12 < len(labelled) < len(everything)
    for key, frames in everything.items():
        kept = labelled.get(key, frames[:0])
        assert (kept[:, 0] > 18).all()
        assert 0 <= (frames[:, 0] > 18).sum() - len(kept) < 12
    assert len(features(speech=speech, speed=2)["u0"]) == pytest.approx(73, abs=1)


def test_copies_depend_on_their_key_and_seed_alone_and_each_speed_is_a_speaker():
    lists = "--utt2spk=data/utt2spk", "--write-utt2spk=utt2spk", "--write-augmentations=done"
    svtk("extract-features", "--copies=8", "--codec-share=0.5", *lists, WAVS, "ark:all.ark")
    whole, speakers, part = load("ark:all.ark"), read_map("utt2spk"), text("part.scp", lines_of("data/wav.scp")[1])
    assert list(whole) == list(speakers) == list(read_map("done"))
    for key, record in read_map("done").items():
        record = json.loads(record)
        prefix = "".join(f"sp{each['factor']}-" for each in record["transforms"] if each["transform"] == "Speed")
        assert speakers[key] == prefix + {"u0": "a", "u1": "b"}[record["source"]]
    assert len(set(speakers.values())) > 4
    for key, frames in features(FrontEnd(), f"scp:{part}", copies=Copies(3, Policy(codec_share=0.5))).items():
        np.testing.assert_array_equal(frames, whole[key])
    other = features(FrontEnd(), copies=Copies(8, Policy(codec_share=0.5), seed=1))
    assert not all(np.array_equal(frames, whole.get(key)) for key, frames in other.items())


def test_a_codec_suits_a_wide_band_front_end():
    wavs = "scp:" + text("wide.scp", "w " + wav("w.wav", noise(1, 16000), 16000))
    assert len(features(FrontEnd(sample_rate=16000), wavs, copies=Copies(2, Policy(codec_share=1)))) == 2


def test_written_copies_are_those_of_the_features_and_users_files_stay():
    svtk("augment-data", "--copies=4", "--clean-share=0", "data", "new")
    stored, direct = features(wavs="scp:new/wav.scp"), features(copies=Copies(4, Policy(clean_share=0)))
    assert list(stored) == sorted(direct) == list(read_map("new/utt2spk"))
    for key, frames in direct.items():
        np.testing.assert_allclose(stored[key][:, 0], frames[:, 0], atol=0.1)
        assert soundfile.info(f"new/audio/{key}.wav").duration == pytest.approx(
            float(read_map("new/utt2dur")[key]), 1e-3
        )
    assert all(sex == {"a": "f", "b": "m"}[speaker[-1]] for speaker, sex in read_map("new/spk2gender").items())
    augment_data("data", "new", Copies(1))
    assert len(list(Path("new/audio").iterdir())) == 2
    before = Path("data/wav.scp").read_text()
    with pytest.raises(InputError):
        augment_data("data", "data", Copies(1))
    assert Path("data/wav.scp").read_text() == before


def test_augmentation_that_cannot_happen_is_refused():
    Path("noises").mkdir()
    refused("extract-features", "--copies=1", "--noise-folder=noises", WAVS, "ark:f.ark", says=["noises", "found none"])
    refused("extract-features", "--noise-share=1", WAVS, "ark:f.ark", says=["--noise-share needs --copies"])


def test_options_win_over_an_mfcc_conf():
    text("mfcc.conf", "--sample-frequency=8000", "--num-ceps=9")
    svtk("extract-features", "--mfcc-config=mfcc.conf", "--config", text("d", "--deltas=1"), WAVS, "ark:f.ark")
    assert load("ark:f.ark")["u0"].shape == (398, 18)


@pytest.mark.kaldi
@pytest.mark.parametrize("snip", ["true", "false"])
def test_kaldis_vad_selects_the_loud_frames(snip):
    ok("compute-mfcc-feats", "--sample-frequency=8000", f"--snip-edges={snip}", WAVS, "ark:raw.ark")
    ok("compute-vad", "--vad-energy-threshold=10", "ark:raw.ark", "ark,scp:vad.ark,vad.scp")
    energies = features(speech="scp:vad.scp")["u0"][:, 0]
    assert (energies > 18).sum() == 151
    assert len(energies) == load("scp:vad.scp")["u0"].sum()


@pytest.mark.kaldi
@pytest.mark.parametrize("snip", ["true", "false"])
def test_kaldis_conf_and_vad_give_its_voiced_frames(snip):
    text("mfcc.conf", "--sample-frequency=8000", f"--snip-edges={snip}", "--dither=0")
    wavs = "scp:" + text("w.scp", *(f"u{n} {wav(f'n{n}.wav', noise(1 + n / 400))}" for n in range(4)))
    ok("compute-mfcc-feats", "--config=mfcc.conf", wavs, "ark:raw.ark")
    ok("compute-vad", "--vad-energy-threshold=10", "ark:raw.ark", "ark:vad.ark")
    ok("select-voiced-frames", "ark:raw.ark", "ark:vad.ark", "ark:voiced.ark")
    svtk("extract-features", "--mfcc-config=mfcc.conf", "--speech=ark:vad.ark", wavs, "ark:f.ark")
    for key, frames in load("ark:voiced.ark").items():
        assert len(frames) < 90
        np.testing.assert_allclose(load("ark:f.ark")[key], frames, atol=5e-3)
