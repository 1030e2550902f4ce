"""The system in the package, and what systems of earlier releases must keep doing."""

import json
import re
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, ok, shared, wav
from in_process import refused, svtk
from sounds import other_sound, pcm, voice, widened

from svtk import NoSpeech, Store, load_system
from svtk.system import parts
from svtk.system.folder import BUNDLED, save_system

RELEASED = ROOT / "tests/system/released"


@pytest.fixture(scope="module")
def bundled():
    return load_system()


def test_verify_needs_no_system_and_refuses_other_sounds(capfd):
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) <= 15e6
    speech = wav("a.wav", pcm(voice(0, 10)))
    svtk("verify", "--enroll", speech, "--test", wav("b.wav", pcm(voice(1, 10))), "--json")
    result = json.loads(capfd.readouterr().out)
    assert result["calibrated"] and result["sample_rate"] == 8000 and 5 < result["test_speech_seconds"] < 10.5
    refused("verify", "--enroll", speech, "--test", wav("tone.wav", pcm(other_sound("tone"))), says=["no speech"])


def test_real_speech_is_judged_alike_after_other_sounds(bundled):
    folder = shared("faults/audio")

    def verdict(first, second):
        return bundled.verify(folder / f"{first}.wav", folder / f"{second}.wav")

    clean = verdict("clean-x", "clean-y")
    assert clean.decision == "reject" and verdict("clean-x", "clean-x2").finding == "same"
    for kind in ("beep", "ring", "music"):
        assert verdict(f"{kind}-x", f"{kind}-y").llr == pytest.approx(clean.llr, abs=0.5)
    assert verdict("noise-x", "noise-y").llr < 0
    word = verdict("word-x", "word-y")
    assert not word and word.test_speech_seconds == pytest.approx(1, abs=0.3)
    for kind in ("taps", "fan"):
        with pytest.raises(NoSpeech):
            verdict(f"{kind}-x", f"{kind}-y")
    assert verdict("clean-x", "hold-x2").llr == pytest.approx(verdict("clean-x", "clean-x2").llr, abs=0.5)


def test_real_speakers_are_told_apart_in_the_whole_band(bundled):
    chapters = sorted(shared("librispeech-slice").glob("dev-clean/*/*"))
    first, *others = (sorted(chapter.glob("*.flac")) for chapter in (chapters[0], chapters[-1]))
    same, different = bundled.verify(first[:-1], first[-1]), bundled.verify(first[:-1], others[0][-1])
    assert (same.decision, different.decision, same.sample_rate) == ("accept", "reject", 16000)


def test_a_version_2_calibration_on_telephone_audio_still_doubts_a_wide_band_pair():
    system = load_system(RELEASED / "system")
    calls, narrow = replace(system, telephone_only=True), (pcm(voice(0)), 8000)
    known, unknown = (widened(pcm(voice(0))), 16000), (widened(pcm(voice(1))), 16000)
    assert calls.verify(narrow, unknown) == system.verify(narrow, unknown)
    assert calls.verify(known, unknown).llr == pytest.approx(system.verify(known, unknown).llr / 3)


@pytest.mark.parametrize("kind", ["loudspeaker", "fast"])
def test_two_people_who_share_a_small_loudspeaker_or_a_wrong_sample_rate_are_not_accepted(bundled, kind):
    assert not bundled.verify(*(shared("faults/everyday") / f"{kind}-{who}.flac" for who in "xy"))


def test_one_woman_in_two_sessions_is_accepted_and_a_file_against_itself_is_named(bundled):
    folder = shared("faults/everyday")
    verdict = bundled.verify(folder / "ann-1.flac", folder / "ann-2.flac")
    assert (verdict.finding, verdict.decision, verdict.notes) == ("same", "accept", ())
    verdict = bundled.verify(folder / "itself.flac", folder / "itself.flac")
    assert verdict and "is the same recording as" in verdict.notes[0]


def test_the_package_holds_what_its_recipe_builds():
    ok(sys.executable, ROOT / "scripts/package_bundled.py", "--check")


def test_a_folder_of_version_2_and_its_store_give_the_ratios_that_they_gave():
    known, unknown = (widened(pcm(voice(0))), 16000), (widened(pcm(voice(1))), 16000)
    expected = json.loads((RELEASED / "ratios.json").read_text())
    system, store = load_system(RELEASED / "system"), Store(shutil.copy(RELEASED / "store.db", "."))
    for name, test in (("wide", unknown), ("narrow", (pcm(voice(1)), 8000))):
        assert system.verify(known, test).llr == pytest.approx(expected[name], abs=0.05)
        assert store.verify("first", test).llr == pytest.approx(expected[name], abs=0.05)
    store.enroll("first", unknown)
    assert store.verify("first", known).llr == pytest.approx(system.verify([known, unknown], known).llr, abs=0.05)


def test_the_manuals_new_branch_scores_and_is_stored(small, monkeypatch):
    code = re.findall(r"```python\n(.*?)```", (ROOT / "docs/how-to/extend.md").read_text(), re.DOTALL)[0]
    exec(code, scope := {"__name__": parts.__name__})
    monkeypatch.setattr(parts, "CountsBranch", scope["CountsBranch"], raising=False)
    monkeypatch.setitem(parts.KINDS, "counts-branch", f"{parts.__name__}.CountsBranch")
    branch = scope["CountsBranch"](small.system.analysers[0])
    save_system("counts", type(small.system)((branch,), (None,), detector="energy"))
    system, (one, _, _), (other, _, _) = load_system("counts"), small.files(2), small.files(3)
    assert system.verify(one, one).score == pytest.approx(1, abs=1e-5)
    assert 0 < system.verify(one, other).score < 0.99 and np.isfinite(system.verify(other, one).score)
