"""Training a tiny network on synthetic voices."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from helpers import ok, text, wav
from in_process import refused, svtk
from sounds import RATE, distinct_voice, other_sound, pcm, voice

from svtk import measure, read_audio
from svtk.audio.sound import Audio
from svtk.augment.policy import Policy
from svtk.corpus.dataset import load_data_dir
from svtk.corpus.sessions import list_sessions
from svtk.frontend import detector
from svtk.frontend.speech import voice_activity
from svtk.network.embedder import Network
from svtk.network.inputs import OUR_INPUT
from svtk.network.settings import SpeakerTask
from svtk.network.training import speech
from svtk.network.training.crops import SpeakerBatches
from svtk.network.training.export import to_onnx
from svtk.network.training.speaker_model import SpeakerNetwork
from svtk.network.training.speeds import at_speed

TINY = "--planes=4 --width=32 --blocks=1 --size=16 --batch=24 --learning-rate=0.01 --clean-share=0.8".split()  # noqa: SIM905
TINY += "--min-seconds=0.8", "--max-seconds=0.8", "--codec-share=0", "--speeds=0.9,1,1.1"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    torch.set_num_threads(1)
    root = tmp_path_factory.mktemp("voices")
    for name, count in ("train", 24), ("eval", 12):
        rng, lists = np.random.default_rng(count), {"wav.scp": [], "spk2utt": [], "trials": []}
        for speaker in range(count):
            talker = distinct_voice(rng)
            for take in range(4):
                path = wav(root / f"{name}{speaker}-{take}.wav", pcm(talker.speak(rng, 2)))
                lists["wav.scp"].append(f"{speaker}-{take} {path}")
            lists["spk2utt"].append(f"{speaker} {speaker}-0 {speaker}-1")
            for model, take in np.ndindex(count, 2):
                lists["trials"].append(f"{model} {speaker}-{2 + take} {'target' if model == speaker else 'nontarget'}")
        for list_name, lines in lists.items():
            text(root / name / list_name, *lines)
    return root


def eer(data, model):
    svtk("extract-embeddings", "--nj=1", "--vad=none", "--model", model, f"scp:{data}/eval/wav.scp", "ark:emb.ark")
    models = "--spk2utt", data / "eval/spk2utt"
    svtk("score", "cosine", *models, "ark:emb.ark", "ark:emb.ark", data / "eval/trials", "scores")
    return measure("scores", data / "eval/trials").eer_percent


def test_training_lowers_the_eer_of_other_speakers_and_a_later_run_starts_from_it(data):
    svtk("train-network", *TINY, "--steps=1", data / "train", "untrained.onnx")
    words = "train-network", *TINY, data / "train"
    assert "step 20 of 200" in svtk(*words, "--steps=200", "--weights=trained.pt", "trained.onnx").stderr
    assert eer(data, "trained.onnx") < 0.7 * eer(data, "untrained.onnx")
    assert not list(Path().glob("*.checkpoint"))
    svtk(*words, "--steps=1", "--learning-rate=1e-5", "--speeds=1", "--start-from=trained.pt", "tuned.onnx")
    assert eer(data, "tuned.onnx") < 0.7 * eer(data, "untrained.onnx")
    for wrong in ["--start-from=trained.pt", "--width=16"], ["--start-from=trained.onnx"]:
        refused(*words, *wrong, "other.onnx", says=["what --weights wrote"])


def test_a_killed_run_ends_where_an_unbroken_one_does(data, cold):
    words = "train-network", *TINY, "--steps=100", data / "train"
    with subprocess.Popen(["svtk", *words, "resumed.onnx"], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(Path().glob("*.checkpoint")):
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL and not os.path.exists("resumed.onnx")
    assert "resuming" not in svtk(*words, "--steps=2", "resumed.onnx").stderr  # other settings leave it alone
    assert "resuming from step" in svtk(*words, "resumed.onnx").stderr
    svtk(*words, "--workers=1", "unbroken.onnx")
    assert Path("resumed.onnx").read_bytes() == Path("unbroken.onnx").read_bytes()


def test_two_processes_under_torchrun_give_a_working_model(data, cold):
    launcher = sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
    words = "train-network", *TINY, "--batch=24", data / "train"
    ok(*launcher, "--nproc-per-node=2", "-m", "svtk", *words, "--steps=100", "two.onnx")
    svtk(*words, "--steps=1", "untrained.onnx")
    assert eer(data, "two.onnx") < 0.7 * eer(data, "untrained.onnx")


def small_network(blocks):
    """In torch, and exported."""
    network = SpeakerNetwork(64, SpeakerTask(planes=8, width=64, blocks=blocks, size=24))
    for _ in range(3):  # so that the batch normalisations are not the identity
        network(3 * torch.randn(4, 50, 64) + 1)
    content = to_onnx(network.eval(), 64, OUR_INPUT.metadata(), spans=True)
    assert os.getcwd() not in str(onnx.load_from_string(content))
    return network, Network(np.frombuffer(content, np.uint8))


def test_onnx_and_torch_agree_at_any_length(rng):
    network, exported = small_network(5)
    assert exported.input == OUR_INPUT
    for block in network.frames[2:]:
        block.training = True  # it then takes its mean as in training; its normalisations stay as they are
    for frames in 25, 201, 1500:
        bands = rng.normal(10, 4, (frames, 64)).astype(np.float32)
        expected = network(torch.from_numpy(OUR_INPUT.normalise(bands))[None])[0].detach()
        np.testing.assert_allclose(exported.embed(bands, np.ones(frames, bool)), expected, atol=1e-4)


def test_a_span_pools_its_own_frames_of_the_piece_that_holds_its_middle(rng):
    network, exported = small_network(2)
    bands, speech = rng.normal(10, 4, (8000, 64)).astype(np.float32), np.arange(8000) % 2 == 1
    cut = {(3000, 3150): (1, 1000, 1150), (7, 8): (0, 7, 8), (1900, 2050): (0, 1900, 2000), (1950, 2101): (1, 0, 101)}
    found, whole = exported.embed_spans(bands, speech, np.array(list(cut)))
    np.testing.assert_allclose(whole, exported.embed(bands, speech), atol=1e-5)
    rows = []
    network.frames.register_forward_hook(lambda _, __, output: rows.append(output[0]))
    for vector, (piece, first, end) in zip(found, cut.values(), strict=True):
        network(torch.from_numpy(OUR_INPUT.normalise(np.split(bands[speech], 2)[piece]))[None])
        own = rows[-1][None, first // 2 : (end + 1) // 2]
        values, weights = network.expand(own), network.attention(own).softmax(1).repeat_interleave(128 // 8, 2)
        mean = (weights * values).sum(1)
        deviation = (weights * (values - mean) ** 2).sum(1).clamp(min=1e-4).sqrt()
        np.testing.assert_allclose(vector, network.embed(torch.cat([mean, deviation], 1))[0].detach(), atol=1e-4)


def test_gain_and_what_lies_under_the_floor_leave_no_mark_on_the_input(rng):
    def heard(samples):
        return OUR_INPUT.normalise(OUR_INPUT.bands(Audio(samples.astype(np.float32), 16000))[0])

    samples = np.append(read_audio(voice(), RATE).at(16000).samples, np.zeros(16000))
    np.testing.assert_allclose(heard(samples / 50), heard(samples), atol=2e-3)
    np.testing.assert_allclose(
        heard(samples + rng.normal(0, 0.05, len(samples)))[-90:], heard(samples)[-90:], atol=0.01
    )


@pytest.mark.parametrize("speed", [0.5, 0.73, 0.9, 1.0, 1.21, 1.2345, 2.0])
@pytest.mark.parametrize("count", [333, 9000, 9001])
def test_a_crops_speed_changes_as_soxr_changes_it(speed, count, rng):
    audio = Audio(rng.standard_normal(count, np.float32), 16000)
    found, expected = at_speed(audio, speed).samples, audio.at(16000, speed).samples
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_corpus_that_does_not_fit_the_cache_gives_the_same_batches(data, monkeypatch):
    def batches():
        corpus = speech.SpeechCorpus(list_sessions(load_data_dir(str(data / "train")), 0), 0.7)
        made = SpeakerBatches(corpus, Policy(min_seconds=1, max_seconds=1))(np.random.default_rng(0), 3, 20)
        return made, sum(each.nbytes for each in corpus._cache.values())

    whole, held = batches()
    monkeypatch.setattr(speech, "CACHE_BYTES", held // 5)
    streamed, less = batches()
    assert 0 < less <= held // 5
    np.testing.assert_equal(streamed, whole)


def test_one_speaker_empty_audio_and_a_missing_extra_are_named(monkeypatch):
    text("data/wav.scp", f"a {wav('a.wav', pcm(voice()))}", f"b {wav('b.wav', np.zeros(0, np.int16))}")
    words = "train-network", "data", "model.onnx"
    text("data/spk2utt", "one a")
    refused(*words, says=["at least 2 speakers, found it from 1"])
    text("data/spk2utt", "one a", "two b")
    refused(*words, says=["at least 2 speakers, found it from 1"])
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    refused(*words, says=["extra `train`"])


def test_a_trained_detector_tells_voices_from_other_sounds(data, monkeypatch):
    for kind in "chords", "fan":
        wav(f"sounds/{kind}.wav", pcm(other_sound(kind)))
    svtk("train-detector", "--steps=80", "--batch=8", data / "train", data / "eval", "sounds", "detector.onnx")
    monkeypatch.setattr(detector, "WEIGHTS", Path("detector.onnx"))
    monkeypatch.setattr(detector, "_session", detector._session.__wrapped__)
    spoken, other = (voice_activity(read_audio(each, RATE)).mean() for each in (voice(), other_sound("chords")))
    assert spoken > 0.8 and other < 0.2
