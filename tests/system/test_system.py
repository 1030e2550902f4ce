"""Scoring with a system: every way in gives one ratio."""

import json
import os
import resource
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import run, scores_of, text, wav
from in_process import refused, svtk
from sounds import OTHER_SOUNDS, RATE, other_sound, voice

from svtk import InputError, NoSpeech, Store, load_system, measure, read_audio
from svtk.system.training.design import read_design


def data_dir(small, *tests):
    """The speaker 2 against these files."""
    known = {f"k{number}": path for number, path in enumerate(small.files(2))}
    unknown = {f"t{number}": path for number, path in enumerate(tests)}
    text("data/wav.scp", *(f"{key} {path}" for key, path in (known | unknown).items()))
    text("data/spk2utt", f"m {' '.join(known)}")
    text("data/trials", *(f"m {key}" for key in unknown))
    return "--nj=1", "--system", small.folder, "data", "scores"


def test_apply_system_verify_a_store_and_python_give_one_ratio(small, capfd):
    known, unknown = small.files(2), small.files(2, 2)[0]
    expected = small.system.verify(known, unknown).llr
    svtk("enroll", "--system", small.folder, "store", "two", *known)
    capfd.readouterr()
    for words in ([small.folder, "--enroll", *known], ["--store=store", "--speaker=two"]):
        svtk("verify", *words, "--test", unknown, "--json")
        assert json.loads(capfd.readouterr().out)["llr"] == expected
    svtk("identify", "--json", "store", unknown)
    assert json.loads(capfd.readouterr().out)[0]["llr"] == expected
    assert Store("store").verify("two", unknown).llr == expected
    svtk("apply-system", *data_dir(small, unknown, small.files(4)[0]))
    scores = scores_of("scores")
    assert scores["m", "t0"] == pytest.approx(expected, abs=1e-4)
    assert scores["m", "t1"] < expected


def test_the_number_of_jobs_changes_no_score_and_the_system_tells_voices_apart(small):
    for jobs in (1, 2):
        svtk("apply-system", f"--nj={jobs}", "--system", small.folder, small.root / "data/eval", f"scores{jobs}")
    assert scores_of("scores1") == scores_of("scores2")
    assert measure("scores1", small.root / "data/eval/trials").eer_percent < 25


@pytest.mark.parametrize(("system", "options"), [("system", []), ("system", ["--raw"]), ("raw", [])])
def test_a_report_on_apply_systems_scores_has_the_cllr_of_ratios_only(small, system, options):
    words = data_dir(small, small.files(2, 2)[0], small.files(4)[0])
    svtk("apply-system", *options, "--nj=1", "--system", small.root / system, words[-2], "exp/scores/eval/mine")
    key = text("exp/data/eval/trials", "m t0 target", "m t1 nontarget")
    svtk("report", "--bootstrap=0", text("toml", 'title = "T"', 'main = "mine"'), "exp")
    report, are_ratios = Path("exp/results.txt").read_text(), system == "system" and not options
    assert ("Cllr" in report, "uncalibrated" in report) == (are_ratios, not are_ratios)
    if are_ratios:
        figures = json.loads(Path("exp/results.json").read_text())["eval"]["mine"]["pooled"]
        assert figures["cllr"] == measure("exp/scores/eval/mine", key).cllr


def test_a_ratio_does_not_depend_on_what_the_system_did_before(small):
    system, trial = load_system(small.folder), (small.files(2), small.files(2, 2)[0])
    expected = system.verify(*trial)
    system.tests(system.analyse_all(small.files(3) + small.files(4))[1])
    assert system.verify(*trial) == expected


def test_raw_scores_are_those_of_the_system_before_its_calibration(small):
    test = small.files(2, 2)[0]
    svtk("apply-system", "--raw", *data_dir(small, test))
    verdict = load_system(small.root / "raw").verify(small.files(2), test)
    assert scores_of("scores")["m", "t0"] == pytest.approx(verdict.score, abs=1e-4)
    assert (verdict.llr, verdict.decision, bool(verdict)) == (None, None, False)
    assert abs(verdict.score - small.system.verify(small.files(2), test).llr) > 0.01


def test_a_side_without_speech_stops_apply_system_unless_it_is_allowed(small):
    test = small.files(2, 2)[0]
    words = data_dir(small, wav("silent.wav", np.zeros(16000)), test)
    refused("apply-system", *words, says=["silent.wav", "no speech", "--allow-no-speech"])
    assert "'t0'" in svtk("apply-system", "--allow-no-speech", *words).stderr
    expected = {("m", "t0"): 0, ("m", "t1"): small.system.verify(small.files(2), test).llr}
    assert scores_of("scores") == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["copy.wav", "copy.flac"])
def test_apply_system_refuses_a_test_or_an_enrolment_that_copies_the_enrolment(small, name):
    soundfile.write(name, *soundfile.read(small.files(2)[1], dtype="int16"))
    words = data_dir(small, small.files(2, 2)[0], name)
    refused("apply-system", *words, says=["own enrolment: 'm t1'"])
    text("data/spk2utt", "m k0 k1 t1", "n k2")
    text("data/trials", "m t0", "n t0")
    refused("apply-system", *words, says=["same audio twice: 'm'"])
    text("data/spk2utt", "m k0 k1", "n k2")
    text("data/trials", "m k2", "n t1")
    svtk("apply-system", *words)
    assert list(scores_of("scores")) == [("m", "k2"), ("n", "t1")]


@pytest.mark.parametrize("jobs", [1, 2])
def test_no_room_for_temporary_files_names_their_folder(small, cold, jobs):
    Path("tmp").mkdir()
    result = run(
        *("svtk", "apply-system", f"--nj={jobs}", "--system", small.folder, small.root / "data/eval", "scores"),
        env=os.environ | {"TMPDIR": os.path.abspath("tmp")},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert result.returncode == 1
    assert f"{os.path.abspath('tmp')}: no room" in result.stderr and "TMPDIR" in result.stderr
    assert os.listdir() == ["tmp"] and not os.listdir("tmp")


def test_the_wide_band_is_used_only_when_both_sides_have_it_whatever_their_rates(small):
    known, unknown = read_audio(small.files(2)[0]), read_audio(small.files(2, 2)[0])
    assert small.system.verify(known, unknown).sample_rate == 16000
    assert small.system.verify(known.at(44100), unknown.at(48000)).sample_rate == 16000
    narrow = small.system.verify(known.at(8000), unknown.at(8000))
    for first, second in (
        (known, unknown.at(8000)),
        (known, unknown.at(8000).at(16000)),
        (known.at(8000).at(48000), unknown),
    ):
        verdict = small.system.verify(first, second)
        assert verdict.sample_rate == narrow.sample_rate == 8000
        assert verdict.llr == pytest.approx(narrow.llr, abs=0.5)
    assert small.system.verify([known, read_audio(small.files(2)[1]).at(8000)], unknown).sample_rate == 8000


def test_a_synthetic_system_decides_nothing(small):
    same = small.files(2)[0]
    assert small.system.verify(same, same, threshold=-99)
    verdict = replace(small.system, synthetic=True).verify(same, same, threshold=-99)
    assert (verdict.decision, verdict.threshold, bool(verdict)) == (None, None, False)
    assert "synthetic" in verdict.notes[0]


@pytest.fixture(scope="module")
def with_detector(small):
    branch = small.system.branches[0]
    analyser = replace(branch.analyser, front_end=replace(branch.analyser.front_end, vad="network"))
    parts = {"branches": (replace(branch, analyser=analyser),), "cohorts": (None,), "calibrations": ()}
    return replace(small.system, detector="network", two_bands=False, **parts)


@pytest.mark.parametrize("kind", OTHER_SOUNDS)
def test_other_sounds_are_refused_alone_and_barely_count_before_a_voice(with_detector, kind):
    def score(*sides, before=()):
        return with_detector.verify(*(np.append(before, side) for side in sides), rate=RATE).score

    sound, known, same, other = other_sound(kind, 4), voice(0, 10), voice(1, 10), voice(0, 10, speaker=2)
    with pytest.raises(NoSpeech):
        score(known, sound)
    gap = score(known, same) - score(known, other)
    assert abs(score(known, other, before=sound) - score(known, other)) < gap / 10


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("count =", "counts ="),
        ("speeds =", "speed ="),
        ("num-gauss =", "num-gaus ="),
        ("high-freq =", "hi-freq ="),
        ("cohort =", "cohorts ="),
        ("[augmentation]", "[augmentations]"),
    ],
)
def test_a_misspelt_key_of_a_design_is_named(small, right, wrong):
    design = text("design.toml", (small.root / "design.toml").read_text().replace(right, wrong))
    words = "train-system", "--design", design, small.root / "data/train", "system"
    refused(*words, says=["design.toml", repr(wrong.strip("[] ="))])


def test_a_misspelt_override_is_named(small):
    assert read_design(str(small.root / "design.toml"), ["branches.nap.rank=3"]).branches["nap"].rank == 3
    for wrong, named in (("branches.nap.rnak=3", "'rnak'"), ("branches.npa.rank=3", "'npa'"), ("crop=9", "'crop'")):
        with pytest.raises(InputError, match=named):
            read_design(str(small.root / "design.toml"), [wrong])


def test_every_form_of_one_recording_gives_one_ratio(small):
    path, test = small.files(2)[0], small.files(2, 2)[0]
    expected, (floats, rate) = small.system.verify(path, test), soundfile.read(path)
    whole = soundfile.read(path, dtype="int16")[0]
    wav("stereo.wav", np.column_stack([whole[::-1], whole]), rate)
    forms = [(floats, rate), (whole, rate), soundfile.read(path, dtype="int32"), (floats[None], rate), "stereo.wav:B"]
    for form in (*forms, (rate, floats), read_audio(path), [path], small.root.glob("corpus/audio/eval/eval02-1-0.*")):
        assert small.system.verify(form, test) == expected
    assert small.system.verify(floats, test, rate=rate) == expected
    for form, cause in (
        (floats, "sample rate"),
        ((np.column_stack([floats[::-1], floats]), rate), "one channel"),
        ((floats * 32768, rate), "divide"),
        ((floats * np.nan, rate), "NaN"),
        ("stereo.wav", "no side is named"),
        ("touch ran |", "found a command"),
        ([path, path], "twice"),
        ([], "too little speech"),
    ):
        with pytest.raises(InputError, match=cause):
            small.system.verify(form, test)


def test_one_diarized_speaker_is_scored_against_another(small):
    parts = [soundfile.read(small.files(speaker)[number], dtype="int16") for number in (0, 1) for speaker in (2, 4)]
    ends = np.cumsum([0] + [len(samples) / rate for samples, rate in parts])
    soundfile.write("talk.wav", np.concatenate([samples for samples, _ in parts]), rate := parts[0][1])
    text("data/wav.scp", "talk talk.wav")
    turns = (f"{ends[n]} {ends[n + 1] - ends[n]} <NA> <NA> {'ab'[n % 2]}" for n in range(4))
    text("data/talk.rttm", *(f"SPEAKER talk 1 {turn} <NA> <NA>" for turn in turns))
    text("data/trials", "talk-a talk-b")
    svtk("apply-system", "--system", small.folder, "data", "scores")
    expected = small.system.verify([parts[0], parts[2]], (np.append(parts[1][0], parts[3][0]), rate)).llr
    assert float(Path("scores").read_text().split()[2]) == pytest.approx(expected, abs=1e-3)
    text("data/trials", "talk-a talk-a")
    refused("apply-system", "--system", small.folder, "data", "scores", says=["own enrolment"])
