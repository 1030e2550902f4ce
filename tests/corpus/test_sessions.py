"""split-speakers: sessions, and the size of its trial lists."""

from collections import Counter

import pytest
from helpers import lines_of, text, wav
from in_process import refused, svtk

from svtk.audio.source import Source
from svtk.corpus.splitting.protocol import Protocol, make_sets
from svtk.corpus.splitting.recordings import FoundRecording

TAKES = [(speaker, day, take) for speaker in "abcdef" for day in range(3) for take in range(2)]


def folder(form):
    """Returns the speaker and day of each id."""
    return {wav(f"in/{form.format(*take)}.wav")[3:-4].replace(" ", "_"): take[:2] for take in TAKES}


def assert_sessions_are_crossed(truth, enrolled=1):
    models = {model: own for model, *own in map(str.split, lines_of("c/eval/spk2utt"))}
    trials = [line.split() for line in lines_of("c/eval/trials")]
    assert len(trials) == 2 * 2 * (4 if enrolled < 3 else 2)
    for model, test, label in trials:
        assert len(models[model]) == enrolled
        assert truth[test] not in map(truth.get, models[model])
        assert (label == "target") == (truth[test][0] == truth[models[model][0]][0])
    trained = {truth[line.split()[0]][0] for line in lines_of("c/train/utt2spk")}
    assert len(trained) == 4
    assert trained.isdisjoint(truth[test][0] for _, test, _ in trials)


@pytest.mark.parametrize(("enroll", "enrolled"), [(1, 1), (3, 3), (99, 4)])
def test_sub_folders_are_sessions(enroll, enrolled):
    truth = folder("{}/day {}/{}")
    assert "same sitting" not in svtk("split-speakers", f"--enroll={enroll}", "in", "c").stderr
    assert_sessions_are_crossed(truth, enrolled)


@pytest.mark.parametrize(
    ("form", "pattern"),
    [
        ("{}-2020010{}-x/wav/{}", r"(?P<speaker>\w+)-(?P<session>\d{8})"),
        ("{0}/{2}_day{1}", r"(?P<session>day\d)"),
        ("{}_{}_{}", "(?P<speaker>.)_(?P<session>.)"),
    ],
)
def test_a_pattern_finds_speakers_and_sessions(form, pattern):
    truth = folder(form)
    svtk("split-speakers", "--pattern", pattern, "in", "c")
    assert_sessions_are_crossed(truth)


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
def test_a_map_joins_a_persons_names_and_gives_sessions(separator):
    truth = folder("{} alias{}/{}")
    names = dict.fromkeys(f"{speaker} alias{day}/{separator}{speaker}" for speaker, day, _ in TAKES)
    svtk("split-speakers", "--map", text("map", f"Folder{separator}Speaker", *names), "in", "c")
    assert_sessions_are_crossed(truth)
    files = (separator.join([f"{key}.wav", speaker, str(day)]) for key, (speaker, day) in truth.items())
    svtk("split-speakers", "--map", text("map", *files), "in", "c")
    assert_sessions_are_crossed(truth)


def test_what_a_pattern_or_map_misses_is_named():
    folder("{}/{}_{}")
    refused("split-speakers", "--pattern=(?P<session>[01])_", "in", "c", says=["a/2_0.wav", "does not fit"])
    refused("split-speakers", "--pattern=(?P<day>.)", "in", "c", says=["(?P<session>"])
    refused("split-speakers", "--pattern=(", "in", "c", says=["regular expression"])
    refused("split-speakers", "--map", text("map", "b a", "bb a"), "in", "c", says=["found 'bb'"])
    refused("split-speakers", "--map", text("map", "b a", "b c"), "in", "c", says=["map:2", "already"])
    refused("split-speakers", "--map", text("map", "a Ann", "b ann"), "in", "c", says=["letter case"])
    wav("in/loose.wav")
    refused("split-speakers", "in", "c", says=["loose.wav", "speaker's folder"])


def test_with_no_sessions_the_log_says_what_that_means():
    folder("{}/{}_{}")
    assert "several times lower" in svtk("split-speakers", "in", "c").stderr
    flat = lines_of("c/eval/trials")
    assert len(flat) == 2 * 2 * 5
    wav("in/a/later/0.wav")
    refused("split-speakers", "in", "c", says=["1 of them with 2 or more sessions", "--ignore-sessions"])
    svtk("split-speakers", "--ignore-sessions", "in", "c")
    wav("in/b/later/0.wav")
    assert "the shares ask for 3" in svtk("split-speakers", "--eval-share=0.5", "in", "c").stderr
    assert {line.split()[1] for line in lines_of("c/eval/trials")} == {"a/later/0", "b/later/0"}


@pytest.mark.parametrize("speakers", [400, 1600])
def test_trials_grow_with_the_tests_alone(speakers):
    recordings = [FoundRecording(f"{s}/{d}", str(s), str(d), Source("")) for s in range(speakers) for d in range(3)]
    data = make_sets(recordings, Protocol(eval_share=0.5))["eval"]
    assert (len(data.trials), data.targets.sum(), len(data.trials.repeated())) == (101 * speakers, speakers, 0)
    assert [test.split("/")[0] == model for model, test in data.trials] == data.targets.tolist()
    counts = Counter(model for model, _ in data.trials).values()
    assert min(counts) > 140 and max(counts) < 270  # 202 on average
