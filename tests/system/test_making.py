"""make-system: from a network's file to a system that decides."""

import hashlib
import json
import os
import shutil
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from helpers import noise, scores_of, text, wav
from in_process import refused, svtk
from llreval.quick_eval import tarnon_2_eer_cllr_mincllr
from networks import network_options, tiny_embedding
from servers import archive, loopback_server

from svtk import Store, load_system, read_audio
from svtk.audio.sound import Audio
from svtk.corpus import download, pairing
from svtk.corpus.dataset import DataSet
from svtk.corpus.pairing import across_sessions
from svtk.system.training.caution import for_other_corpora

QUICK = "make-system", "--nj=1", "--channels=3"


@pytest.fixture(scope="module")
def made(small, tmp_path_factory):
    """A system from a tiny network, whose file is then gone, and the folder of speakers that calibrated it."""
    root = tmp_path_factory.mktemp("made")
    for path in small.root.glob("corpus/audio/dev/*-[01].wav"):
        speaker, session, take = path.stem.split("-")
        wav(root / f"speech/{speaker}/day {session}/{take}.flac", *soundfile.read(path, dtype="int16"))
    svtk(*QUICK, *network_options(root / "tiny.onnx"), "--data", root / "speech", root / "system")
    os.remove(root / "tiny.onnx")
    return SimpleNamespace(speech=root / "speech", folder=root / "system", system=load_system(root / "system"))


def test_its_ratios_are_calibrated_on_speakers_that_it_has_not_met(small, made):
    assert [branch.analyser.rate for branch in made.system.branches] == [8000, 16000]
    svtk("apply-system", "--nj=1", "--system", made.folder, small.root / "data/eval", "scores")
    ratios = scores_of("scores")
    classes = ([value for (m, t), value in ratios.items() if (m[:6] == t[:6]) == same] for same in (True, False))
    _, cllr, least = tarnon_2_eer_cllr_mincllr(*map(np.array, classes))
    assert cllr < min(1, least + 0.15)  # 1 is a system that knows nothing, and `least` the best of these scores


def test_it_decides_alike_in_verify_a_store_and_python(small, made, capfd):
    enrolment, test = small.files(2), small.files(2, 2)[0]
    result = made.system.verify(enrolment, test)
    svtk("verify", "--json", "--system", made.folder, "--enroll", *enrolment, "--test", test)
    printed = json.loads(capfd.readouterr().out)
    assert printed["decision"] == result.decision is not None and printed["llr"] == pytest.approx(result.llr, abs=1e-3)
    Store("store", made.system).enroll("a", enrolment)
    assert Store("store").verify("a", test).llr == result.llr


def test_another_systems_branches_stay_and_a_data_directorys_trials_calibrate(small):
    svtk(*QUICK, *network_options(), "--system", small.folder, "--data", small.root / "data/dev", "new")
    system = load_system("new")
    assert len(system.branches) == len(small.system.branches) + 2
    same, other = (system.verify(small.files(2), small.files(speaker, 2)[0]).llr for speaker in (2, 3))
    assert same > other


def test_narrow_ratios_are_halved_only_where_the_telephone_was_simulated(small, made):
    both = made.system
    calls = replace(
        both, branches=both.branches[:1], cohorts=(None,), calibrations=both.calibrations[:1], two_bands=False
    )
    for system, rate, share in (both, 8000, 0.5), (both, 16000, 1), (calls, 8000, 1):
        pair = [read_audio(small.files(speaker)[0]).at(rate) for speaker in (2, 3)]
        # The same sides for both, since the ratios also decide which voices are found in a recording.
        trial = system.enrolment(pair[0]).record, system.test_side(pair[1]).record, (np.zeros(1, int),) * 2
        cautious, plain = (each.compare(*trial, guarded=False).values for each in (for_other_corpora(system), system))
        assert cautious == pytest.approx(share * plain)


def test_a_published_network_hears_half_a_second_around_the_speech(made):
    analyser, audio = made.system.analysers[1], Audio(np.float32(noise(6, 16000)), 16000)
    activity = np.isin(np.arange(188), range(50, 100))  # chunks of 32 ms, so frames 159 to 318
    summary, bands = analyser.summarise(audio, activity), analyser.network.input.bands(audio)[0][109:369]
    np.testing.assert_allclose(summary, [1.6, *tiny_embedding(bands - bands.mean(0))], rtol=1e-5)


@pytest.fixture
def mirror(made, monkeypatch):
    """A server on loopback with the same speech as dev-clean. Gives its option, the archive and the requests."""
    files = {f"LibriSpeech/dev-clean/{each.relative_to(made.speech)}": each for each in made.speech.rglob("*.flac")}
    body, asked = archive({name: path.read_bytes() for name, path in files.items()}), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body)

    monkeypatch.setattr(download, "user_cache_path", lambda name: Path("cache", name))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with loopback_server(Handler) as url:
        yield f"--url={url}", body, asked


def test_with_no_data_the_speech_is_downloaded_once_and_checked(made, mirror, monkeypatch):
    url, body, asked = mirror
    words = *QUICK, *network_options(), url
    refused(*words, "new", says=["expected the MD5 42e2234ba48799c1f50f24a7926300a1"])
    monkeypatch.setitem(download.OPENSLR_MD5, "12/dev-clean.tar.gz", hashlib.md5(body).hexdigest())
    svtk(*words, "new")
    assert Path("new/system.json").read_bytes() == (made.folder / "system.json").read_bytes()
    assert download.cached_dev_clean(url.removeprefix("--url=")).is_dir() and asked == ["/12/dev-clean.tar.gz"] * 2


def test_a_bad_network_or_a_changed_folder_is_refused_before_the_download(made, mirror):
    url, _, asked = mirror
    refused(*QUICK, url, *network_options()[:2], "new", says=["give --model-kind"])
    shutil.copytree(made.folder, "mine")
    text("mine/system.json", "my notes")
    refused(*QUICK, url, *network_options(), "mine", says=["system.json"])
    assert not asked


def test_speech_that_cannot_calibrate_is_refused(small, made):
    words = *QUICK, *network_options(), "new", "--data"
    refused(*words, small.root / "corpus/audio/dev", says=["speaker/session/file", "in no folder"])
    shutil.copytree(made.speech, "once", ignore=shutil.ignore_patterns("day [2-9]"))
    refused(*words, "once", says=["10 speakers with two or more sessions", "found 0 among 16"])
    shutil.copytree("once", "copied")
    for session in list(Path("copied").glob("*/*")):
        shutil.copytree(session, session.with_name("again"))
    refused(*words, "copied", says=["its own enrolment"])
    refused(*words, dev := small.root / "data/dev", "--train", dev, "--crops=40", says=["calibrate on other speakers"])


def trials_of(data):
    sample = across_sessions(data, 1, 0)
    pairs = zip(sample.trials.model_index, sample.trials.test_index, sample.targets, strict=True)
    return [(sample.models[sample.trials.models[m]], sample.trials.tests[t], target) for m, t, target in pairs]


def test_in_kaldis_lists_a_recording_is_a_session():
    keys = [f"{speaker}{call}{turn}" for speaker in "ab" for call in "12" for turn in "xy"]
    models = {speaker: [key for key in keys if key[0] == speaker] for speaker in "ab"}
    trials = trials_of(DataSet("calls", segments={key: f"{key[:2]} 0 1" for key in keys}, models=models))
    assert len(trials) == 4 * 6
    for enrolment, test, target in trials:
        assert all(key[:2] != test[:2] and (key[0] == test[0]) == target for key in enrolment)


def test_a_large_corpus_is_sampled_and_keeps_its_speakers_of_several_sessions(monkeypatch):
    monkeypatch.setattr(pairing, "MOST_SPEAKERS", 3)
    models = {f"once{n}": [f"once{n}-0"] for n in range(50)} | {"often": [f"often-{n}" for n in range(50)]}
    trials = trials_of(DataSet("large", models=models))
    assert len(trials) == 6 * 5 and sum(target for *_, target in trials) == 4 * 3


def test_a_network_in_place_of_a_system_points_to_make_system(small):
    model, (first, second, _) = network_options()[1], small.files(2)
    for words in (
        ("verify", "--system", model, "--enroll", first, "--test", second),
        ("enroll", "--system", model, "store", "a", first),
        ("apply-system", "--system", model, small.root / "data/eval", "scores"),
        ("adapt-system", "--system", model, first, "new"),
    ):
        refused(*words, says=["svtk make-system --model tiny.onnx"])
