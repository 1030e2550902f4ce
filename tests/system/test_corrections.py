"""A store refuses audio under the wrong name, and a mistake that got in can be undone."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT
from in_process import refused, svtk
from sounds import pcm, voice, widened

from svtk import InputError, Store
from svtk.system.store import doubts


@pytest.fixture(scope="module")
def people(small):
    """The two speakers whom the small system tells apart best, each with three recordings."""
    files = [small.files(number) for number in range(12)]
    ratios = small.system.ratios([own[0] for own in files], [own[1] for own in files])
    own = np.diag(ratios)
    margins = np.minimum(np.minimum.outer(own, own) - 2, -np.maximum(ratios, ratios.T))
    al, bo = np.unravel_index(margins.argmax(), margins.shape)
    assert margins.max() > 1
    return SimpleNamespace(al=files[al], bo=files[bo])


@pytest.fixture
def store(small, people):
    store = Store("store", small.system)
    assert not store.enroll("Al", people.al[0]).notes and not store.enroll("Bo", people.bo[0]).notes
    return store


def test_another_speakers_voice_is_refused_by_name_unless_forced(store, people, capfd):
    for words in (["Al"], ["Al", "--no-weigh"], ["Bob"], ["Al", people.al[1]]):
        refused("enroll", "store", *words, people.bo[1], says=[f"{people.bo[1]} sounds like 'Bo'", "--force"])
    assert not store.enroll("Al", people.al[1]).notes
    svtk("enroll", "--force", "store", "Al", people.bo[1])
    assert "3 recordings" in (printed := capfd.readouterr().out) and "sounds like 'Bo'" in printed


@pytest.mark.parametrize("change", [{}, {"calibrations": ()}])
def test_one_recording_under_a_second_name_is_refused_by_any_system(small, people, change):
    Store("store", replace(small.system, **change)).enroll("Bo", people.bo, min_speech=1)
    copy = shutil.copy(people.bo[1], "copy.wav")
    refused("enroll", "--min-speech=1", "store", "Bob", copy, says=["copy.wav is already enrolled as 'Bo'"])


def test_an_unknown_voice_cannot_take_over_a_short_enrolment(store, people):
    store.remove("Bo")
    for audio in (people.bo[1:2], people.bo):
        refused("enroll", "store", "Al", *audio, says=["someone other than the speaker", "--force"])
    assert "someone other than" in store.enroll("Al", people.bo[1], weigh=False).notes[0]


def test_a_voice_that_is_neither_refused_nor_confirmed_gets_a_note(store, people, monkeypatch):
    monkeypatch.setattr(doubts, "SAME", 99)
    assert "not clearly that of 'Al'" in store.enroll("Al", people.al[1]).notes[0]


def test_a_second_name_that_is_too_unsure_to_refuse_gets_a_note(store, people, monkeypatch):
    monkeypatch.setattr(doubts, "allowance", lambda speakers: 99)
    (note,) = store.enroll("Bob", people.bo[1]).notes
    assert "a little like 'Bo'" in note


def test_an_intruders_recording_does_not_vouch_for_the_next(store, people):
    store.remove("Bo")
    store.enroll("Al", people.bo[:2], weigh=False)
    assert store.verify("Al", people.bo[2]).finding == "same"
    assert "not clearly that of 'Al'" in store.enroll("Al", people.bo[2], weigh=False).notes[0]
    assert not store.remove_recording("Al", 4).notes
    assert "now has that voice" in store.remove_recording("Al", 1).notes[0]


def test_two_people_who_are_given_together_as_a_new_speaker_get_a_note(small, people):
    store = Store("store", small.system)
    (note,) = store.enroll("Al", [*people.al[:2], people.bo[0]]).notes
    assert str(people.bo[0]) in note and str(people.al[1]) not in note


def test_renaming_keeps_the_voice_and_erases_the_old_name(store, people):
    expected = store.verify("Al", people.al[1]).llr
    for old, new in (("Al", "Alfred Mistyped"), ("Alfred Mistyped", "Alf")):
        svtk("rename-speaker", "store", old, new)
    assert store.verify("Alf", people.al[1]).llr == expected and b"Mistyped" not in Path("store").read_bytes()
    refused("rename-speaker", "store", "Al", "Alan", says=["no speaker is named 'Al'"])
    refused("rename-speaker", "store", "Alf", " ", says=["name"])
    refused("rename-speaker", "store", "Alf", "Bo", says=["'Bo' is already enrolled", "--merge"])
    refused("rename-speaker", "--merge", "store", "Alf", "Bob", says=["no speaker is named 'Bob'"])
    refused("rename-speaker", "--merge", "store", "Alf", "Bo", says=["someone other than", "--force"])
    assert store.rename("Alf", "Alf", merge=True).recordings == 1
    assert store.rename("Alf", "Bo", merge=True, force=True).notes


def test_merging_equals_enrolling_under_one_name(small, store, people):
    store.enroll("Alan Twice", people.al[1::-1], force=True)
    svtk("rename-speaker", "--merge", "store", "Alan Twice", "Al")
    assert [(each.name, each.recordings) for each in store.speakers()] == [("Al", 2), ("Bo", 1)]
    assert store.verify("Al", people.al[2]) == small.system.verify(people.al[:2], people.al[2])
    assert b"Twice" not in Path("store").read_bytes()


def test_a_removed_recording_leaves_no_bytes_and_the_model_is_that_of_the_rest(small, store, people, capfd):
    store.enroll("Al", people.bo[1], force=True)
    spoilt = [store.enrolment("Al").record]
    store.enroll("Al", people.al[1], force=True)
    spoilt.append(store.enrolment("Al").record)
    svtk("list-recordings", "--json", "store", "Al")
    assert min(json.loads(capfd.readouterr().out), key=lambda each: each["llr"])["number"] == 2
    (wrong,) = small.system.analyse_all(people.bo[1])[1]
    arrays = [*wrong.summaries, *(spoilt[1][f"branch{n}"] for n in range(3)), spoilt[0]["branch0"]]

    def found():
        content = Path("store").read_bytes()  # a page may end inside one of two scraps
        digest = any(wrong.digest[at : at + 16].encode("utf-32-le") in content for at in (0, 16))
        return [digest, *(any(a.tobytes()[at : at + 24] in content for at in (0, 32)) for a in arrays)]

    assert all(found()[:-1])
    refused("remove-recording", "store", "Al", 2, 4, says=["recordings 1 to 3", "no 4"])
    refused("remove-recording", "store", "Al", 1, 2, 3, says=["remove-speaker"])
    svtk("remove-recording", "store", "Al", 2)
    assert not any(found()) and os.listdir() == ["store"]
    assert store.verify("Al", people.al[2]) == small.system.verify(people.al[:2], people.al[2])
    assert [each.number for each in store.recordings("Al")] == [1, 2]


def test_a_store_of_0_2_0_can_be_corrected():
    store = Store(shutil.copy(ROOT / "tests/system/released/store.db", "."))
    first, second, test = ((widened(pcm(voice(take))), 16000) for take in range(3))
    before = store.verify("first", test).llr
    with pytest.raises(InputError, match="already enrolled as 'first'"):
        store.enroll("again", first)
    store.rename("first", "Ann"), store.enroll("Anne", second, force=True)
    assert store.rename("Anne", "Ann", merge=True, force=True).recordings == 2
    assert store.verify("Ann", test).llr == pytest.approx(store.system.verify([first, second], test).llr, abs=0.05)
    store.remove_recording("Ann", 2)
    assert store.verify("Ann", test).llr == pytest.approx(before, abs=1e-3)
