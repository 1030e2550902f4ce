"""Open-set identification."""

import json
import math
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import wav
from in_process import svtk

from svtk import Costs, InputError, Store, Verdict
from svtk.audio import reading
from svtk.stages.system import printing
from svtk.system.store import database, identification


@pytest.fixture(scope="module")
def store(small, tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("identify") / "store", small.system)
    for number in range(12):
        store.enroll(f"s{number}", small.files(number), force=True)
    return store


def test_the_answer_is_the_best_of_the_verifications_at_a_threshold_raised_for_their_number(small, store):
    for test in (small.files(2)[0], small.files(5)[1], small.files(7, 2)[0], small.files(14)[0], small.files(15)[0]):
        ratios = {each.name: store.verify(each.name, test).llr for each in store.speakers()}
        result = store.identify(test, costs=Costs(1, 1, (0.4,)))
        assert result.threshold == pytest.approx(math.log(0.6 / 0.4 * 12 / 5))
        assert result.llr == max(ratios.values())
        ranked = sorted(ratios, key=ratios.get, reverse=True)
        assert list(result.candidates) == [name for name in ranked if ratios[name] >= result.threshold]
        assert [each.speaker for each in result.closest] == ranked[:3]
        assert [each.llr for each in result.closest] == pytest.approx([ratios[name] for name in ranked[:3]], abs=1e-3)
        assert result.speaker == (ranked[0] if result.decision == "identified" else None)
        assert store.identify(test, threshold=result.llr).speaker == ranked[0]
        assert store.identify(test, threshold=result.llr + 1e-9).decision == "stranger"


@pytest.mark.parametrize(
    ("ratios", "decision"),
    [([4.9, 4.8], "stranger"), ([5.1, 4.9], "identified"), ([7.2, 5.0], "ambiguous"), ([7.4, 5.0], "identified")],
)
def test_of_two_who_pass_the_best_is_named_only_if_ten_times_as_likely(ratios, decision):
    best = Verdict("same", ratios[0], ratios[0], 5.0, "accept" if ratios[0] >= 5 else "reject", 9.0, 9.0, 8000, ())
    result = identification.decide(best, ["a", "b"], np.array(ratios))
    assert (result.decision, result.speaker) == (decision, "a" if decision == "identified" else None)
    assert bool(result) == (decision == "identified")


def test_one_voice_under_two_names_is_ambiguous_and_an_emptied_store_knows_nobody(small, capfd):
    store, test = Store("store", small.system), small.files(2)[0]
    for name in "ab":
        store.enroll(name, small.files(2), force=True)
    svtk("identify", "--threshold=-99", "store", test)
    assert "ambiguous" in (printed := capfd.readouterr().out) and "'a' and 'b' both pass" in printed
    store.remove("a", "b")
    assert (store.identify(test).decision, store.identify(test).llr) == ("stranger", None)


@pytest.mark.parametrize("change", [{"synthetic": True}, {"calibrations": ()}])
def test_a_system_that_gives_no_decision_names_nobody(small, change):
    store = Store("store", replace(small.system, **change))
    store.enroll("a", test := small.files(2)[0])
    result = store.identify(test, threshold=-99)
    assert (result.speaker, result.decision, result.candidates) == (None, None, ()) and result.notes


def test_a_file_without_speech_is_reported_and_the_others_keep_their_results(small, store, capfd, caplog):
    files = [small.files(2)[0], wav("silent.wav", np.zeros(8000)), small.files(15)[0]]
    with pytest.raises(InputError, match="no result for 1 of 3"):
        svtk("identify", "--json", store.path, *files)
    results = json.loads(capfd.readouterr().out)
    assert [each["file"] for each in results] == files
    assert [each["llr"] for each in results] == [store.identify(files[0]).llr, None, store.identify(files[2]).llr]
    assert results[1].keys() == results[0].keys() and results[1]["speaker"] is None
    assert "silent.wav: no speech" in results[1]["error"] and "silent.wav: no speech" in caplog.text


@pytest.mark.parametrize("cores", [1, 3])
def test_a_file_that_is_too_large_is_named_and_the_others_keep_their_results(small, store, capfd, monkeypatch, cores):
    files, read = [small.files(number)[0] for number in range(5)], reading.read_audio

    def limited(source, *given):
        if source.path == files[2]:
            raise MemoryError
        return read(source, *given)

    expected = [None if path == files[2] else store.identify(path).llr for path in files]
    monkeypatch.setattr(reading, "read_audio", limited)
    monkeypatch.setattr(printing, "allowed_cores", lambda: cores)
    with pytest.raises(InputError, match="no result for 1 of 5"):
        svtk("identify", "--json", store.path, *files)
    results = json.loads(capfd.readouterr().out)
    assert [each["llr"] for each in results] == expected and f"{files[2]}: out of memory" in results[2]["error"]


def test_a_near_miss_is_not_called_a_stranger_and_the_closest_are_listed(small, store, capfd):
    os.mkdir("calls")
    closest = store.identify(shutil.copy(small.files(2)[0], "calls/x.wav")).closest
    svtk("identify", "--threshold=99", store.path, "calls")
    first, second = capfd.readouterr().out.splitlines()[:2]
    assert first.startswith("calls/x.wav: nobody passes")
    assert second == "  closest: " + ", ".join(f"{each.speaker} {each.llr:.2f}" for each in closest)


def test_a_large_store_reads_only_its_shortlist(small, store, monkeypatch):
    tests = [small.files(number)[0] for number in range(6)]
    expected, read, models = [store.identify(test).llr for test in tests], set(), database.Tables.models
    monkeypatch.setattr(identification, "SHORTLIST", 4)
    monkeypatch.setattr(database.Tables, "models", lambda self, ids, kind: read.update(ids) or models(self, ids, kind))
    for test, ratio in zip(tests, expected, strict=True):
        read.clear()
        assert store.identify(test).llr == ratio
        assert len(read) == 4


def test_speakers_whom_no_short_branch_can_score_are_all_shortlisted(small, monkeypatch):
    system = small.system
    models = system.models([system.analyse_all(small.files(number)[0])[1] for number in range(8)])
    models["wide"][:4] = 0

    def chosen(longest):
        monkeypatch.setattr(identification, "SHORT_ROW", longest)
        return identification.shortlist(system, identification.sketch(system, models), models[7:], 2).tolist()

    assert chosen(0) == list(range(8))
    assert len(both_bands := chosen(20)) == 4 and 7 in both_bands and both_bands[1] < 4 <= both_bands[2]
    assert len(every_branch := chosen(1024)) == 4 and 7 in every_branch
