"""Recordings of several people, with the bundled system. Its decisions can be tested only on real voices."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, scores_of, shared, text, wav
from in_process import svtk
from sounds import pcm

from svtk import Audio, InputError, Store, __version__, load_system, read_audio
from svtk.audio.rttm import read_rttm
from svtk.corpus.synthetic import Voice
from svtk.system import archive, windows
from svtk.system.summed import VoiceTrials
from svtk.system.verdict import Stretch, may_keep_greeting

FORMANTS = Voice.draw(np.random.default_rng(0), "m").formants
ANN, BO, CY = Voice(FORMANTS * 1.3, 260.0), Voice(FORMANTS * 0.8, 85.0), Voice(FORMANTS * 1.05, 150.0)


synthetic = pytest.mark.parametrize("say", ["synthetic"], indirect=True)


@pytest.fixture(scope="module")
def system():
    return load_system()


@pytest.fixture
def say(request):
    """`say(name, (speaker, seconds), ...)` writes those turns. Nobody says anything twice but speaker 3."""
    if getattr(request, "param", "real") == "real":
        folder = shared("librisre/audio/dev")
        chapters = "1272-135031", "84-121123", "174-168635", "2035-147960"
        said = [
            np.concatenate([read_audio(folder / f"{each}-0{n}.wav").samples for n in range(3)]) for each in chapters
        ]
    else:
        voices = ANN, BO, CY, Voice(FORMANTS * 0.92, 400.0)
        said = [pcm(each.speak(np.random.default_rng(number), 40)) for number, each in enumerate(voices)]
    used = [0] * 4

    def write(name, *turns):
        parts = []
        for speaker, seconds in turns:
            parts.append(said[speaker][used[speaker] : used[speaker] + 8000 * seconds])
            used[speaker] += 8000 * seconds * (speaker != 3)
        return wav(name, np.concatenate(parts).astype(np.int16))

    return write


def printed(capfd, *words):
    svtk(*words)
    return capfd.readouterr().out


def seconds_within(spans, start, end):
    return sum(max(0, min(end, last) - max(start, first)) for first, last in spans)


def test_the_ratio_of_several_voices_is_the_mean_of_their_likelihood_ratios(rng):
    owners, table = np.array([0, 1, 2, 0, 2, 2]), rng.normal(0, 5, (2, 6))
    pairs = np.array([0, 1, 1, 0]), np.array([2, 0, 1, 0])
    trials = VoiceTrials.of(pairs, owners)
    own = [table[model, owners == test] for model, test in zip(*pairs, strict=True)]
    assert trials.ratios(table[trials.pairs]) == pytest.approx([np.log(np.exp(each).mean()) for each in own])
    assert trials.highest(table[trials.pairs]).tolist() == [each.max() for each in own]


@synthetic
def test_a_given_number_of_speakers_is_kept_to(system, say, capfd):
    turns = system.diarize(say("talk.wav", *[(0, 4), (1, 4)] * 2), speakers=2)
    assert sum(turn.end - turn.start for turn in turns if turn.speaker == 1 + (turn.start + turn.end) // 8 % 2) > 12
    files = [say(f"in/{number}.wav", (number % 2, 5)) for number in range(4)]
    lines = printed(capfd, "cluster", "--nj=1", "--speakers=2", "in").splitlines()
    assert sorted(lines) == [f"{file} speaker{1 + number % 2}" for number, file in enumerate(files)]


@synthetic
@pytest.mark.parametrize("section", [150, 14])
@pytest.mark.parametrize("rate", [8000, 16000])
def test_the_search_for_voices_leaves_the_analysis_of_the_whole_as_it_is(system, say, monkeypatch, section, rate):
    monkeypatch.setattr(windows, "SECTION_SECONDS", section)
    audio = Audio(read_audio(say("talk.wav", (0, 25), (1, 15))).samples.repeat(rate // 8000), rate)
    plain, searched = system.analyse(audio), system.analyse(audio, weigh=True)
    assert plain.wide == (rate == 16000)
    for first, second in zip(plain.summaries, searched.summaries, strict=True):
        np.testing.assert_allclose(second, first, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("section", [150, 14])
def test_turns_go_to_their_speakers_across_sections(system, say, monkeypatch, section):
    monkeypatch.setattr(windows, "SECTION_SECONDS", section)
    turns = system.diarize(say("talk.wav", *[(0, 5), (1, 5)] * 3))
    spans = [[(turn.start, turn.end) for turn in turns if turn.speaker == speaker] for speaker in (1, 2)]
    right = sum(seconds_within(spans[number % 2], 5 * number, 5 * number + 5) for number in range(6))
    assert right > 0.9 * sum(turn.end - turn.start for turn in turns) > 18


def test_diarize_names_voices_takes_both_sides_and_goes_on_past_a_bad_file(system, say, capfd):
    Store("people.db").enroll("Ann Lee", say("ann.wav", (0, 12)))
    talk = say("in/my talk.wav", (1, 6), (0, 6), (1, 6), (0, 6))
    wav("in/call.wav", np.column_stack([read_audio(say("side.wav", (n, 5))).samples for n in (2, 0)]).astype(np.int16))
    text("in/bad.wav", "no audio"), wav("in/silent.wav", np.zeros(8000, np.int16))
    with pytest.raises(InputError, match="no result for 1 "):
        svtk("diarize", "--nj=1", "--store=people.db", "in")
    found = {
        (each.recording, each.channel, each.speaker) for each in read_rttm(text("out.rttm", capfd.readouterr().out))
    }
    assert found >= {("my_talk", 0, "speaker1"), ("my_talk", 0, "Ann_Lee"), ("call", 0, "speaker1A")}
    assert {each[:2] for each in found} == {("my_talk", 0), ("call", 0), ("call", 1)}
    assert {turn.speaker for turn in system.diarize(talk, speakers=3)} == {1, 2, 3}
    assert all(turn.start >= 7 and turn.end <= 11 for turn in system.diarize(f"{talk}@7-11"))


def test_a_speaker_with_a_small_share_is_found_by_every_command(system, say, capfd):
    known, talk = say("ann.wav", (0, 15)), say("calls/talk.wav", (1, 14), (0, 6), (1, 14))
    verdict = system.verify(known, talk)
    assert verdict and verdict.test_voices > 1 and "voices" in verdict.notes[0]
    assert seconds_within(verdict.test_stretches, 14, 20) > 4.5 > 2 > seconds_within(verdict.test_stretches, 0, 14)
    stranger = say("calls/stranger.wav", (1, 4), (2, 6), (1, 4))
    assert not system.verify(known, stranger)
    assert system.ratios([known], [stranger, talk])[0, 1] == pytest.approx(verdict.llr, abs=1e-3)

    (store := Store("people.db")).enroll("ann", known)
    named = store.identify(talk)
    assert named.speaker == "ann" and [each.stretches for each in named.voices if each.speaker] == [
        verdict.test_stretches
    ]

    first, second = json.loads(printed(capfd, "search", "--nj=1", "--json", "--enroll", known, "--in", "calls"))
    assert (first["file"], second["file"]) == (talk, stranger) and first["llr"] == pytest.approx(verdict.llr)

    text("data/wav.scp", f"a {known}", f"s {stranger}", f"t {talk}"), text("data/spk2utt", "m a")
    text("data/trials", "m s", "m t")
    svtk("apply-system", "--nj=1", "--summed", "data", "scores")
    assert list(scores_of("scores").values()) == pytest.approx([second["llr"], verdict.llr], abs=2e-3)


@pytest.mark.parametrize(("greeting", "own"), [(3, 9), (5, 5), (9, 4)])
def test_a_shared_greeting_accepts_nobody(system, say, greeting, own):
    known, test = (say(f"{speaker}.wav", (3, greeting), (speaker, own)) for speaker in (0, 1))
    verdict = system.verify(known, test)
    assert not verdict and verdict.other_voices and verdict.llr < 2
    (store := Store("people.db")).enroll("ann", known)
    assert store.verify("ann", test).llr == pytest.approx(verdict.llr, abs=1e-3) and not store.identify(test)
    assert system.verify(f"{known}@{greeting}-", say("again.wav", (3, greeting), (0, 10)))


def test_a_greeting_that_stays_in_the_model_decides_nothing(system, say):
    known, test = say("known.wav", (3, 8)), say("test.wav", (3, 4), (0, 10))
    verdict = system.verify(known, test)
    assert verdict.finding == "inconclusive" and "only opens the test" in verdict.notes[0]
    assert system.ratios([known], [test]).item() == pytest.approx(verdict.llr, abs=1e-3)
    assert system.verify(known, f"{test}@0-4")
    assert verdict.llr > -5 and not system.verify(known, test, threshold=-5)

    later = say("later.wav", (0, 5), (3, 5), (0, 5))
    text("data/wav.scp", f"a {known}", f"l {later}", f"t {test}"), text("data/spk2utt", "m a")
    text("data/trials", "m l", "m t")
    svtk("apply-system", "--nj=1", "--summed", "data", "scores")
    assert scores_of("scores")["m", "t"] == pytest.approx(verdict.llr, abs=2e-3)
    assert scores_of("scores")["m", "l"] > 0 > verdict.llr


def test_a_greeting_after_a_long_silence_decides_nothing_either(system, say):
    known, test = say("known.wav", (3, 8)), read_audio(say("test.wav", (3, 4), (0, 10)))
    verdict = system.verify(known, Audio(np.r_[np.zeros(8 * test.rate, np.float32), test.samples], test.rate))
    assert not verdict and "only opens the test" in verdict.notes[0]


def test_a_model_may_keep_a_greeting_unless_a_voice_was_left_out():
    assert may_keep_greeting([]) and may_keep_greeting([Stretch(2, 0, 9, weight=1)])
    assert not may_keep_greeting([Stretch(1, 0, 3, weight=0)])


@synthetic
def test_the_record_of_a_comparison(system, say, capfd):
    known, test = say("ann.wav", (0, 10)), say("test.wav", (0, 6))
    words = "verify", "--json", "--costs=voxceleb", "--test", f"{test}@1-5"
    record = json.loads(printed(capfd, *words, "--enroll", f"{known}@0-3,5-9"))
    (enrolled,) = record["enrolled"]
    for part, path in (enrolled, known), (record, test):
        assert part["file"].startswith(path) and part["sha256"] == hashlib.sha256(Path(path).read_bytes()).hexdigest()
    assert seconds_within(enrolled["stretches"], 3, 5) == 0 < seconds_within(enrolled["stretches"], 5, 9)
    assert record["test_stretches"][0][0] >= 1 and record["test_stretches"][-1][1] <= 5
    manifest = (ROOT / "svtk/system/bundled/system.json").read_bytes()
    assert (record["system"], record["version"]) == (hashlib.sha256(manifest).hexdigest()[:16], __version__)
    assert record["costs"] == {"c_miss": 1, "c_fa": 1, "p_target": 0.01}


@pytest.mark.parametrize("every_pair", [1000, 2])
def test_cluster_and_audit_labels(say, capfd, monkeypatch, every_pair):
    monkeypatch.setattr(archive, "EVERY_PAIR", every_pair), monkeypatch.setattr(archive, "BLOCK", 5)
    speakers = {"ann": [0, 0, 0, 1], "bo": [1, 1, 1], "cy": [2, 2], "cyril": [2, 2]}
    truth = {say(f"in/{name}/{n}.wav", (who, 8)): who for name, own in speakers.items() for n, who in enumerate(own)}
    found = dict(line.split() for line in printed(capfd, "cluster", "--nj=1", "in").splitlines())
    assert len({(truth[file], found[file]) for file in truth}) == len(set(found.values())) == 3
    audit = json.loads(printed(capfd, "audit-labels", "--nj=1", "--json", "in"))
    assert [(each["file"], each["likeliest"]) for each in audit["recordings"]] == [("in/ann/3.wav", "bo")]
    assert [each["speakers"] for each in audit["speakers"]] == [["cy", "cyril"]]


@pytest.mark.parametrize("folder", ["tests/io/0.2.0/taylor", "tests/system/released/system"])
def test_a_system_with_no_network_diarizes_searches_and_scores_summed_tests(capfd, folder):
    rng, option = np.random.default_rng(0), f"--system={ROOT / folder}"
    talk = wav("talk.wav", pcm(np.concatenate([each.speak(rng, 5) for each in (ANN, BO, ANN, BO)])))
    known = wav("ann.wav", pcm(ANN.speak(rng, 8)))
    assert printed(capfd, "diarize", "--nj=1", "--speakers=2", option, talk).count("speaker2") >= 1
    (found,) = json.loads(printed(capfd, "search", "--nj=1", "--json", option, "--enroll", known, "--in", talk))
    text("data/wav.scp", f"a {known}", f"t {talk}"), text("data/spk2utt", "m a"), text("data/trials", "m t")
    svtk("apply-system", "--nj=1", "--summed", option, "data", "scores")
    assert scores_of("scores")["m", "t"] == pytest.approx(found["score"], abs=2e-3)
    assert load_system(ROOT / folder).verify(known, talk).test_voices == 1
