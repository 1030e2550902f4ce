"""Enrolments that hold a second speaker."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import click
import numpy as np
import pytest
import soundfile
from helpers import ROOT, scores_of, shared, text, wav
from in_process import svtk
from sounds import pcm, voice, widened

from svtk import Audio, InputError, Store, load_system, read_audio
from svtk.system import weighing, windows
from svtk.system.analysers import GmmAnalyser


@pytest.fixture(scope="module")
def level(small):
    """The small system, with front ends that keep the mean spectrum, which tells its synthetic voices apart."""
    root, design = small.root, ["--design", small.root / "design.toml", '--set=front-end.normalise="level"']
    svtk("train-system", "--nj=1", *design, '--set=branches.nap.kind="wccn"', root / "data/train", root / "level-raw")
    svtk(
        "calibrate-system", "--nj=1", "--channels=8", "--system", root / "level-raw", root / "data/dev", root / "level"
    )

    def files(speaker, count):
        """One session, cut into files of 4 s."""
        parts = np.array_split(widened(pcm(voice(0, 4 * count, speaker))), count)
        return [str(wav(root / f"voice{speaker}-{number}.wav", part, 16000)) for number, part in enumerate(parts)]

    (*own, test), folder = files(0, 6), root / "level"
    return SimpleNamespace(folder=folder, system=load_system(folder), own=own, test=test, other=files(1, 3))


def joined(name, *paths):
    """One file, and the seconds at which each part ends."""
    parts = [soundfile.read(path, dtype="int16")[0] for path in paths]
    return wav(name, np.concatenate(parts), 16000), np.cumsum([len(part) for part in parts]) / 16000


def test_one_voice_is_left_as_it_is(level):
    weighed, plain = (level.system.verify(level.own, level.test, weigh=weigh) for weigh in (True, False))
    assert not weighed.other_voices and weighed.llr == pytest.approx(plain.llr, abs=1e-3)


def test_a_foreign_file_is_named_and_left_out(level):
    files = [*level.own[:2], level.other[0], *level.own[2:]]
    verdict, clean = level.system.verify(files, level.other[1]), level.system.verify(level.own, level.other[1])
    assert {(each.recording, each.file, each.weight) for each in verdict.other_voices} == {(3, level.other[0], 0)}
    assert verdict.llr == pytest.approx(clean.llr, abs=1e-3) and "someone else" in verdict.notes[-1]
    plain = level.system.verify(files, level.other[1], weigh=False)
    assert plain.llr > clean.llr + 0.5 and not plain.other_voices


@pytest.mark.parametrize("section", [150, 14])
def test_a_turn_within_a_file_is_found(level, monkeypatch, section):
    monkeypatch.setattr(windows, "SECTION_SECONDS", section)
    path, ends = joined("talk.wav", *level.own[:3], level.other[0], *level.own[3:])
    verdict = level.system.verify(path, level.other[1])
    (found,) = verdict.other_voices
    assert (found.start, found.end) == pytest.approx(ends[2:4], abs=0.6)
    assert verdict.llr < level.system.verify(path, level.other[1], weigh=False).llr - 0.5


def test_a_recording_of_many_voices_has_few_pieces_and_they_hold_all_of_its_speech(level, monkeypatch):
    monkeypatch.setattr(windows, "SECTION_SECONDS", 6)
    samples = widened(pcm(np.concatenate([voice(0, 3, speaker) for speaker in range(12)])))
    analysed = level.system.analyse(read_audio(samples, 16000), weigh=True)
    assert len(analysed.pieces) == weighing.MOST_PIECES
    assert sum(piece.seconds for piece in analysed.pieces) == pytest.approx(analysed.seconds, abs=0.04)


def test_short_enrolments_and_those_with_no_main_voice_count_in_full(level):
    for files, weights in (([*level.own[:2], level.other[0]], set()), (level.own[:3] + level.other, {1})):
        weighed, plain = (level.system.verify(files, level.test, weigh=weigh) for weigh in (True, False))
        assert weighed.llr == pytest.approx(plain.llr, abs=1e-3)
        assert {each.weight for each in weighed.other_voices} == weights
    assert "no voice has most" in weighed.notes[-1]


def test_pieces_beyond_those_that_are_grouped_are_judged_too(level, monkeypatch):
    monkeypatch.setattr(weighing, "GROUPED", 3)
    short = Audio(read_audio(level.other[0]).samples[:48000], 16000)
    assert [each.recording for each in level.system.verify([*level.own, short], level.test).other_voices] == [6]


def test_a_partial_membership_lies_between_all_and_nothing(level, monkeypatch):
    files = [*level.own, level.other[0]]
    full, none = (level.system.verify(files, level.other[1], weigh=weigh) for weigh in (False, True))
    monkeypatch.setattr(weighing, "memberships", lambda ratios: np.where(ratios < 0, 0.4, 1))
    part = level.system.verify(files, level.other[1])
    assert none.llr < part.llr < full.llr and part.other_voices[0].weight == 0.4
    expected = 0.4 * full.enroll_speech_seconds + 0.6 * none.enroll_speech_seconds
    assert part.enroll_speech_seconds == pytest.approx(expected, abs=0.02)
    monkeypatch.setattr(weighing, "Scales", type("NoAnalyserIsOne", (), {}))
    monkeypatch.delattr(GmmAnalyser.__base__, "scaled")
    assert level.system.verify(files, level.other[1]) == none


def test_a_store_equals_verify_in_any_order_and_grouping(level):
    files = [*level.own, joined("talk.wav", *level.own[:2], level.other[0], level.own[2])[0], level.other[2]]
    expected = level.system.verify(files, level.test)
    assert {each.recording for each in expected.other_voices} == {6, 7}
    store = Store("store", level.system)
    for path in files:
        store.enroll("forwards", path, force=True)
    store.enroll("backwards", files[:3:-1], force=True), store.enroll("backwards", files[4::-1], force=True)
    assert store.verify("forwards", level.test) == expected
    backwards = store.verify("backwards", level.test)
    assert backwards.llr == expected.llr and {each.recording for each in backwards.other_voices} == {1, 2}


@pytest.mark.parametrize(("first", "later"), [(2, 5), (3, 3), (3, 4)])
@pytest.mark.parametrize("weigh", [True, False])
def test_a_stranger_can_neither_replace_nor_join_a_stored_speaker(level, first, later, weigh):
    store = Store("store", level.system)
    store.enroll("a", level.other[:first], weigh=weigh)
    before = Path("store").read_bytes()
    with pytest.raises(InputError, match="someone other than the speaker who is enrolled"):
        store.enroll("a", level.own[:later])
    assert Path("store").read_bytes() == before
    assert store.enroll("a", level.own[:later], weigh=False).recordings == first + later


def test_a_note_says_when_a_removal_leaves_the_name_to_the_other_voice(level):
    store = Store("store", level.system)
    store.enroll("a", [*level.own, level.other[0]])
    assert "now has that voice" in store.remove_recording("a", 1, 2, 3, 4, 5).notes[0]


def test_the_commands_say_which_seconds_and_can_be_told_not_to_weigh(level, capfd):
    def printed(*words):
        svtk(*words, "--system", level.folder)
        return capfd.readouterr().out

    files, stored = [*level.own, level.other[0]], ["verify", "--store=store", "--speaker=a", "--test", level.test]
    direct = ["verify", "--enroll", *files, "--test", level.test]
    (stretch,) = json.loads(printed(*direct, "--json"))["other_voices"]
    line = f"someone else: {stretch['start']:.1f}-{stretch['end']:.1f} s of "
    assert line + level.other[0] in printed(*direct) and line + level.other[0] in printed(
        "enroll", "store", "a", *files
    )
    assert json.loads(printed("enroll", "--json", "store", "a", files[-1]))["other_voices"] == [stretch]
    assert line + "recording 6" in printed(*stored) and files[-1].encode() not in Path("store").read_bytes()
    with pytest.raises(click.UsageError, match="give --no-weigh to svtk enroll"):
        printed(*stored, "--no-weigh")
    plain = json.loads(printed(*direct, "--json", "--no-weigh"))
    for option in ("--no-weigh", "--weigh"):  # the user's word for a recording stands
        assert "someone else" not in printed("enroll", option, "store", "a", files[-1])
        assert json.loads(printed(*stored, "--json"))["llr"] == pytest.approx(plain["llr"], abs=1e-3)


def test_apply_system_weighs_as_verify_does(level, tmp_path):
    files = [*level.own, joined("talk.wav", level.own[0], level.other[0], level.own[1])[0]]
    (tmp_path / "data").mkdir()
    text(tmp_path / "data/wav.scp", *(f"u{n} {path}" for n, path in enumerate(files)), f"t {level.other[1]}")
    text(tmp_path / "data/spk2utt", "m u0 u1 u2 u3 u4 u5")
    text(tmp_path / "data/trials", "m t")
    for option, weigh in (("--weigh", True), ("--no-weigh", False)):
        log = svtk("apply-system", "--nj=1", option, "--system", level.folder, tmp_path / "data", "scores").stderr
        expected = level.system.verify(files, level.other[1], weigh=weigh).llr
        assert list(scores_of("scores").values()) == pytest.approx([expected], abs=2e-3)
        assert ("the model 'm'" in log) == weigh


def test_only_systems_that_train_system_made_and_that_are_calibrated_weigh(level):
    assert level.system.weighs and load_system().weighs
    assert not load_system(ROOT / "tests/io/format1/system").weighs
    for other in (replace(level.system, calibrations=()), replace(level.system, cohorts=(None,) * 3)):
        assert not other.weighs and not other.analyse(read_audio(level.test), weigh=True).weighed


def test_the_bundled_system_finds_a_real_intruder():
    folder = shared("librisre/audio/dev")
    own = np.concatenate([read_audio(folder / f"1272-135031-0{n}.wav").samples for n in range(3)])
    system, talk = load_system(), own.copy()
    talk[80000:120000] = read_audio(folder / "174-168635-00.wav").samples[4000:44000]
    assert not system.enrolment(Audio(own, 8000)).other_voices
    (found,) = system.enrolment(Audio(talk, 8000)).other_voices
    assert (found.start, found.end) == pytest.approx((10, 15), abs=1)
