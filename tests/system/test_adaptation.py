"""Audio that a calibration does not know: the finding, the remedy, and moving a store to it."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import ROOT, lines_of, scores_of, text, wav
from in_process import refused, svtk

from svtk import InputError, Store, load_system
from svtk.corpus.dataset import load_data_dir
from svtk.stages.system.batch import CALIBRATION_POLICY
from svtk.system.calibration.fusion import FitSettings
from svtk.system.folder import save_system
from svtk.system.training import calibrate


@pytest.fixture(scope="module")
def whistling(small, tmp_path_factory):
    """Speaker -> their six eval recordings, each with a steady whistle."""
    root, found = tmp_path_factory.mktemp("whistling"), {}
    for speaker in range(16):
        for path in small.files(speaker) + small.files(speaker, 2):
            samples = soundfile.read(path)[0]
            whistle = np.sin(2 * np.pi * 3300 / 16000 * np.arange(len(samples)))
            found.setdefault(speaker, []).append(wav(root / Path(path).name, samples + 0.03 * whistle, 16000))
    return found


def inverted(path):
    """The recording with its spectrum turned round, as by a scrambler."""
    samples = soundfile.read(path)[0]
    return wav(Path(path).name, samples * np.cos(np.pi / 2 * np.arange(len(samples))), 16000)


def test_a_pair_outside_the_calibration_is_never_accepted_and_the_message_has_the_remedy(small, capfd):
    known, test = map(inverted, small.files(2)[:2])
    svtk("verify", small.folder, "--enroll", known, "--test", test, "--threshold=-999")
    lines = capfd.readouterr().out.splitlines()
    assert lines[0].startswith("finding: inconclusive") and lines[2].startswith("decision: reject")
    assert all(part in lines[-1] for part in (known, test, "most of all in their", "adapt-system"))
    text("data/wav.scp", f"a {known}", f"b {test}", f"c {small.root}/corpus/audio/dev/dev00-1-0.wav")
    text("data/spk2utt", "m a")
    text("data/trials", "m b", "m c")
    assert "1 of 2 trials are unlike" in svtk("apply-system", "--nj=1", "--system", small.folder, "data", "s").stderr
    assert scores_of("s")["m", "b"] < 0


def test_a_recording_against_itself_is_named_as_such_however_strange(small, whistling):
    verdict = small.system.verify(strange := inverted(small.files(2)[0]), shutil.copy(strange, "copy.wav"))
    assert verdict and verdict.notes == (f"copy.wav is the same recording as {strange}, so this compares nothing",)
    Store("store", small.system).enroll("Ann", whistling[2][:2])
    assert "same recording as recording 2 of Ann" in Store("store").verify("Ann", whistling[2][1]).notes[0]


def test_adaptation_lowers_what_a_shared_whistle_raises_with_the_target_among_the_recordings(small, whistling):
    given = [own[0] for own in whistling.values()] + [own[3] for own in whistling.values()] + whistling[2][1:3]
    text("wav.scp", *(f"u{number} {path}" for number, path in enumerate(given)))
    svtk("adapt-system", "--nj=1", "--system", small.folder, "scp:wav.scp", "listed")
    svtk("adapt-system", "--nj=1", "--system", small.folder, *given, given[0], wav("zeros.wav", np.zeros(9000)), "new")
    assert Path("listed/system.json").read_bytes() == Path("new/system.json").read_bytes()
    system = load_system("new")
    models = system.models([system.analyse_all(own[:3])[1] for own in whistling.values()])
    tests = system.tests(system.analyse_all([own[4] for own in whistling.values()])[1])
    pairs = tuple(np.indices((16, 16)).reshape(2, -1))
    before, after = small.system.compare(models, tests, pairs), system.compare(models, tests, pairs)
    impostors = pairs[0] != pairs[1]
    assert after.outside.mean() <= before.outside.mean()
    assert np.mean(before.values[impostors] > 2.29) > 0.04 > 0.02 > np.mean(after.values[impostors] > 2.29)
    assert np.median(after.values[~impostors]) > np.median(after.values[impostors]) + 2


def test_too_few_recordings_one_voice_and_an_old_calibration_are_refused(small):
    words = "adapt-system", "--nj=1", "--system", small.folder
    refused(*words, *small.files(2), "new", says=["at least 15 different recordings with speech, found 3"])
    one = np.concatenate([soundfile.read(path)[0] for path in small.files(2) + small.files(2, 2)])
    for number in range(18):
        wav(f"one/{number}.wav", np.roll(one, number * 20000)[:96000], 16000)
    for speaker in range(3, 11):
        shutil.copy(small.files(speaker)[0], "one")
    refused(*words, "one", "new", says=["recordings of many people"])
    refused("adapt-system", "--system", ROOT / "tests/system/released/system", "one", "new", says=["calibrate-system"])


def test_a_store_moves_to_a_recalibrated_copy_of_its_own_system_without_audio(small, capfd):
    store, test = Store("store", small.root / "raw"), small.files(2, 2)[0]
    store.enroll("Ann", small.files(2), min_speech=1), store.enroll("Bo", small.files(3), min_speech=1)
    svtk("calibrate-system", "--nj=1", "--channels=3", "--system=store", small.root / "data/dev", "new")
    svtk("update-store", "store", "new")
    assert Store("store").verify("Ann", test) == load_system("new").verify(small.files(2), test)
    svtk("list-speakers", "--json", "store")
    assert [each["name"] for each in json.loads(capfd.readouterr().out)] == ["Ann", "Bo"]
    refused("update-store", "store", ROOT / "tests/system/released/system", says=["other branches"])


def test_a_store_moves_to_its_telephone_band_alone(small):
    narrow = replace(small.system, branches=small.system.branches[:2], cohorts=small.system.cohorts[:2])
    save_system("narrow", replace(narrow, two_bands=False, calibrations=narrow.calibrations[:1]))
    store, test = Store("store", small.system), small.files(2, 2)[0]
    store.enroll("Ann", small.files(2)[:2])
    store.update_system("narrow")
    store.enroll("Ann", small.files(2)[2], force=True)
    assert store.verify("Ann", test).llr == pytest.approx(load_system("narrow").verify(small.files(2), test).llr)
    with pytest.raises(InputError, match="other branches"):
        store.update_system(small.system)


@pytest.mark.parametrize(("channels", "given", "models"), [(3, 2, 2), (3, 0, 10), (6, 0, 7), (12, 0, 5)])
def test_fewer_models_share_each_channel_where_there_are_many(small, monkeypatch, channels, given, models):
    monkeypatch.setattr(calibrate, "SHARING_MODELS", 45)
    data, settings = load_data_dir(str(small.root / "data/dev")), FitSettings(sharing=given)
    ((_, made),) = calibrate._made_trials([data], CALIBRATION_POLICY, channels, settings, 0)
    for channel in range(channels):
        enrolled = [each.side.enrolled for each in made.variants if each.channel == channel]
        assert models / 2 <= sum(enrolled) <= models and enrolled.count(False) == 2 * models


def test_calibrating_on_the_training_speakers_or_on_five_is_refused(small):
    words, train, dev = (
        ("calibrate-system", "--system", small.root / "raw"),
        small.root / "data/train",
        small.root / "data/dev",
    )

    def rewritten(name, change, keep=lambda line: True):
        for list_name in "wav.scp", "spk2utt", "model2spk", "trials":
            text(f"{name}/{list_name}", *(change(list_name, line) for line in lines_of(dev / list_name) if keep(line)))
        return name

    trained = dict(map(str.split, lines_of(train / "wav.scp")))
    copy = shutil.copy(next(iter(trained.values())), "copy.wav")
    first = lines_of(dev / "wav.scp")[0]
    copied = rewritten("copied", lambda _, line: f"{line.split()[0]} {Path(copy).resolve()}" if line == first else line)
    refused(*words, copied, "new", says=["trained on the audio of", first.split()[0]])
    named = rewritten("named", lambda name, line: line.replace(" dev", " train") if name == "model2spk" else line)
    refused(*words, named, "new", says=["trained on the speakers 'train00-1'"])
    five = rewritten("five", lambda _, line: line, lambda line: not any(f"dev{n:02d}" in line for n in range(5, 16)))
    refused(*words, five, "new", says=["at least 10 speakers, found"])
