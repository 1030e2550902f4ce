import os
import shutil
from pathlib import Path

import helpers
import numpy as np
import pytest
from helpers import lines_of, noise, text
from in_process import files, refused, svtk

from svtk.corpus.dataset import load_data_dir


def wav(path, samples=None, **settings):
    """Each path gets audio of its own, since validation finds copies."""
    return helpers.wav(path, noise(0.3, seed=list(path.encode())) if samples is None else samples, **settings)


def recordings(speakers=8):
    for speaker in range(speakers):
        for take in range(3):
            wav(f"my audio/speaker {speaker}/take {take}.wav", noise(0.2, seed=3 * speaker + take))


def test_a_folder_of_speakers_becomes_disjoint_sets_with_trials():
    recordings()
    svtk("split-speakers", "my audio", "corpus", "--dev-share=0.25")
    svtk("validate-corpus", "corpus")
    speakers = [line.split()[0] for name in ("train", "dev", "eval") for line in lines_of(f"corpus/{name}/spk2utt")]
    assert sorted(speakers) == [f"speaker_{n}" for n in range(8)]
    trials = [line.split() for line in lines_of("corpus/eval/trials")]
    assert len(trials) == 3 * 6
    assert all(test.startswith(model) == (label == "target") for model, test, label in trials)


def test_too_few_speakers_are_refused():
    recordings(3)
    refused("split-speakers", "my audio", "corpus", says=["found 3 speakers"])


def test_validation_reports_every_problem_at_once():
    for name in "abcdef":
        wav(f"c/audio/{name}.wav")
    wav("c/audio/stereo.wav", noise(0.2).reshape(-1, 2))
    wav("c/audio/slow.wav", rate=4000)
    text("c/lists/train.trn", "t1 m a.wav,lost.wav", "t2 m stereo.wav,slow.wav", "t2 m b.wav")
    text("c/lists/train.key", "t1,100", "t2,200")
    text("c/lists/eval.trn", "e1 m c.wav")
    text("c/lists/eval.models.key", "e1,100")
    text("c/lists/eval.ndx", "e1 m a", "e1 m c", "e9 m d")
    text("c/lists/eval.key", "e1 a nontarget", "e1 c nontarget", "e9 d nontarget")
    says = ["9 problems", "lost.wav", "duplicate model 't2'", "side", "4000 Hz", "'e9'", "no target trial"]
    refused(
        "validate-corpus",
        "c",
        says=[*says, "own enrolment", "speaker(s) in both: '100'", "recording(s) in both"],
        lines=10,
    )


def test_validation_finds_all_dead_sides_and_tiny_segments_but_lets_speech_start_late():
    late = np.concatenate([np.zeros(16000, np.int16), noise()])
    wav("call.sph", np.column_stack([late, np.zeros_like(late)]), format="NIST", subtype="ULAW")
    wav("hum.flac", np.resize(np.int16([95, 105]), 16000))
    wav("faint.wav", np.resize(np.int16([-6, 6]), 16000))
    text("c/train/wav.scp", "hum hum.flac", "faint faint.wav", "empty " + wav("empty.wav", np.zeros(0)))
    text("c/train/spk2utt", "trainer hum faint empty")
    text("c/eval/wav.scp", "call call.sph")
    text("c/eval/segments", "a call 2 2.5 0", "b call 2.5 3 0", "dead call 2 3 1", "tiny call 2.99 3.2 0")
    text("c/eval/segments", *lines_of("c/eval/segments"), "unused call 0 0.001 1")
    text("c/eval/spk2utt", "m a")
    text("c/eval/trials", "m b target", "m dead nontarget", "m tiny nontarget")
    lines = refused("validate-corpus", "c", says=["4 problems"], lines=5).splitlines()[1:]
    causes = {"'hum'": "no speech", "'empty'": "found 0 s", "'dead'": "no speech", "'tiny'": "found 0.01 s"}
    assert all(key in line and causes[key] in line for key, line in zip(causes, lines, strict=True))
    # The line between the two is the front end's own.
    refused("extract-features", "scp:" + text("hum.scp", "hum hum.flac"), "ark:o.ark", says=["no speech"])
    svtk("extract-features", "scp:" + text("faint.scp", "faint faint.wav"), "ark:o.ark")


def test_one_trial_of_a_hundred_without_audio_is_found_in_a_kaldi_directory():
    text("c/train/wav.scp", "t " + wav("t.wav"))
    text("c/train/utt2spk", "t trainer")
    wav("c/eval/e.wav", noise(11))
    text("c/eval/wav.scp", "rec e.wav")
    text("c/eval/segments", *(f"u{n} rec {n / 10} {n / 10 + 0.1:.1f}" for n in range(100)))
    text("c/eval/spk2utt", "m u0")
    trials = [f"m u{n} {'target' if n % 2 else 'nontarget'}" for n in range(1, 101)]
    text("c/eval/trials", *trials)
    refused("validate-corpus", "c", says=["'u100'", "'u0'", "no audio"])
    text("c/eval/trials", *trials[:-1])
    svtk("import-corpus", "c", "data")
    assert lines_of("data/eval/wav.scp") == [f"rec {Path.cwd()}/c/eval/e.wav"]
    assert lines_of("data/sets") == ["train unlabelled", "eval labelled"]


def test_impostors_are_a_seeded_sample_of_the_models_sex():
    text("models", "a f", "b m", "c f")
    text("train", *(f"{sex}{n} {sex}" for sex in "fm" for n in range(9)))
    outputs = []
    for seed in (1, 1, 2):
        words = "--same-sex", "--sample=4", "--sample-male=2", f"--seed={seed}"
        outputs.append(helpers.svtk("make-pairs", *words, "models", "train", "-").stdout.splitlines())
    assert [line[:3] for line in outputs[0]] == ["a f"] * 4 + ["c f"] * 4 + ["b m"] * 2
    assert outputs[0] == outputs[1] != outputs[2]


def test_kaldi_directories_may_try_utterances_and_may_not_contradict_or_overlap():
    for name, segments in (("train", ["t rec 0 0.2"]), ("eval", ["a rec 0.3 0.5", "b rec 0.5 0.7", "c rec 0.7 1"])):
        text(f"c/{name}/wav.scp", "rec " + wav("rec.wav", noise()))
        text(f"c/{name}/segments", *segments)
    text("c/train/utt2spk", "t trainer")
    text("c/eval/utt2spk", "a one", "b one", "c two")
    text("c/eval/trials", "a b target", "a c nontarget")
    svtk("validate-corpus", "c")
    svtk("import-corpus", "c", "data")
    assert (lines_of("data/eval/spk2utt"), lines_of("data/eval/model2spk")) == (["a a"], ["a one"])
    text("c/train/segments", "t rec 0 0.31")
    text("c/eval/spk2utt", "one a", "two b c")
    refused("validate-corpus", "c", says=["recording(s) in both: 't = a'", "another speaker: 'b'"], lines=3)


def test_stereo_recordings_in_a_folder_need_a_side():
    recordings(4)
    wav("my audio/speaker 0/take 0.wav", noise(0.2).reshape(-1, 2))
    refused("split-speakers", "my audio", "corpus", says=["take 0.wav", "--side"])
    svtk("split-speakers", "my audio", "corpus", "--side=B")
    svtk("validate-corpus", "corpus")
    sided = [line for name in ("train", "eval") for line in lines_of(f"corpus/{name}/wav.scp") if "remix 2" in line]
    assert [line.split()[0] for line in sided] == ["speaker_0/take_0"]


def test_channels_that_are_the_same_need_no_side():
    recordings(4)
    wav("my audio/speaker 0/dual.wav", np.column_stack([noise(0.2, seed=99)] * 2))
    svtk("split-speakers", "my audio", "c")
    svtk("validate-corpus", "c")
    assert sum(line.endswith("dual.wav") for path in Path("c").glob("*/wav.scp") for line in lines_of(path)) == 1


def test_duplicates_in_a_kaldi_directory_hide_no_other_problem_and_invent_none():
    text("c/train/wav.scp", *(f"{key} {wav('t.wav')}" for key in "tt"), "u gone.wav", "u t.wav")
    text("c/train/utt2spk", "t one", "u one")
    text("c/eval/wav.scp", *(f"{key} {wav(f'{key}.wav')}" for key in "ab"))
    text("c/eval/spk2utt", "m a")
    text("c/eval/trials", "m b target", "m b target", "m x nontarget")
    says = ["wav.scp:2: duplicate", "wav.scp:4: duplicate", "gone.wav", "trials:2: duplicate", "'x'"]
    refused("validate-corpus", "c", says=["5 problems", *says], lines=6)


def test_a_training_speaker_among_the_tests_is_a_leak():
    for name in "tabc":
        wav(f"c/audio/{name}.wav")
    for name, lines in {
        "k/train/wav.scp": ["t c/audio/t.wav"], "k/train/utt2spk": ["t S1"],
        "k/eval/wav.scp": [f"{name} c/audio/{name}.wav" for name in "abc"], "k/eval/spk2utt": ["m a"],
        "k/eval/trials": ["m b target", "m c nontarget"],
        "c/lists/train.trn": ["S1 t.wav"], "c/lists/eval.trn": ["m a.wav"], "c/lists/eval.ndx": ["m b", "m c"],
    }.items():  # fmt: skip
        text(name, *lines)
    for corpus, path in (("k", "k/eval/utt2spk"), ("c", "c/lists/eval.seg")):
        text(path, "a m", "b m", "c S2", "unused S1")
        svtk("validate-corpus", corpus)
        text(path, "a m", "b m", "c S1")
        refused("validate-corpus", corpus, says=["speaker(s) in both: 'S1'"])
    text("c/lists/eval.key", "m b target", "m c nontarget")
    refused("validate-corpus", "c", says=["speaker(s) in both: 'S1'"])
    shutil.rmtree("k/eval")
    lists = "--trn=c/lists/eval.trn", "--key=c/lists/eval.key", "--segment-key=c/lists/eval.seg"
    svtk("import-lists", "--audio=c/audio", *lists, "k/eval")
    refused("validate-corpus", "k", says=["speaker(s) in both: 'S1'"])


def test_no_list_is_passed_over():
    for name in "tabcd":
        wav(f"c/audio/{name}.wav")
    text("c/lists/train.trn", "t f t.wav")
    for path, model in (("c/lists/eval men", "a"), ("disc/women", "b")):
        text(f"{path}.trn", f"{model} f {model}.wav")
        text(f"{path}.key", f"{model} c target", f"{model} d nontarget")
    Path("c/lists/eval").symlink_to("../../disc")
    assert "4 trials" in svtk("validate-corpus", "c").stderr
    text("c/lists/train2.trn", "u f a.wav")
    refused("validate-corpus", "c", says=["in no set", "'train2.trn'"])
    Path("c/lists/train2.trn").unlink()
    Path("disc").rename("unmounted")
    refused("validate-corpus", "c", says=["lists/eval", "link to nothing"])


def test_a_kaldi_list_or_set_that_is_a_broken_link_is_not_taken_for_absent():
    recordings()
    svtk("split-speakers", "my audio", "c")
    for path in map(Path, ("c/dev", "c/eval/segments")):
        path.symlink_to("unmounted")
        refused("validate-corpus", "c", says=[path])
        path.unlink()


def test_a_folder_loses_no_recording_in_silence():
    recordings()
    text("my audio/speaker 0/take 0.mp4", "the video that take 0.wav came from")
    text("my audio/speaker 0/notes.txt")
    svtk("split-speakers", "my audio", "c")
    Path("my audio/speaker 9").symlink_to("unmounted")
    refused("split-speakers", "my audio", "c", says=["speaker 9", "links to nothing"])
    Path("my audio/speaker 9").unlink()
    text("my audio/speaker 8/memo.WMA", "not audio")
    svtk("split-speakers", "my audio", "c")
    refused("validate-corpus", "c", says=["memo.WMA"])


def test_a_subset_loses_no_trial_in_silence():
    text("d/wav.scp", *(f"{name} {name}.wav" for name in "abc"))
    text("d/spk2utt", "one a"), text("d/spk2gender", "one f"), text("d/trials", "one c", "two c")
    refused("subset-data", "--sex=f", "d", "women", says=["'two'", "enrolment"])


def test_voxceleb_names_its_speakers_by_folder():
    for name in ("train/id1/a/1", "train/id2/a/1", "test/id3/a/1", "test/id3/b/1", "test/id4/a/1", "test/id1/b/1"):
        wav(f"{name}.wav")
    svtk("split-speakers", "--eval-share=0", "train", "c")

    def trials_with(impostor):
        trials = text("list", "1 id3/a/1.wav id3/b/1.wav", f"0 id3/a/1.wav {impostor}/1.wav")
        svtk("import-lists", "--audio=test", "--ndx", trials, "c/eval")

    trials_with("id4/a")
    svtk("validate-corpus", "c")
    trials_with("id1/b")
    refused("validate-corpus", "c", says=["speaker(s) in both: 'id1'"])


def test_an_enrolment_under_another_id_is_no_test():
    for name in ("t", "a", "b"):
        wav(f"c/audio/{name}.wav")
    text("c/lists/train.trn", "t t.wav")
    text("c/lists/eval.trn", "m a.wav")
    text("c/lists/eval.key", "m,a,a,target", "m,b,a,nontarget")
    refused("validate-corpus", "c", says=["own enrolment: 'm a_A'"])


@pytest.mark.parametrize("copy", [shutil.copyfile, os.link])
def test_copies_of_a_recording_are_one_recording(copy):
    for name in "tuabc":
        wav(f"c/audio/{name}.wav")
    text("c/lists/train.trn", "t t.wav,u.wav"), text("c/lists/eval.trn", "m a.wav")
    text("c/lists/eval.key", "m b target", "m c nontarget")
    Path("c/audio/u.wav").write_bytes(Path("c/audio/c.wav").read_bytes()[:-2] + b"no")  # alike but for its end
    svtk("validate-corpus", "c")
    for original, name in ("tc", "ab"):
        os.unlink(f"c/audio/{name}.wav")
        copy(f"c/audio/{original}.wav", f"c/audio/{name}.wav")
    refused("validate-corpus", "c", says=["in both: 't = c'", "own enrolment: 'm b'"], lines=3)


@pytest.mark.parametrize("name", ["segments", "r.rttm"])
def test_rttm_gives_a_data_directory_its_segments_and_speakers(name):
    text("c/train/wav.scp", "r " + wav("r.wav", noise(3)))
    turns = (("0.5 1", "ann"), ("1.5 0.5", "bob"), ("2 1", "ann"))
    text(f"c/train/{name}", *(f"SPEAKER r 1 {span} <NA> <NA> {speaker} <NA> <NA>" for span, speaker in turns))
    svtk("import-corpus", "c", "data")
    assert [line.split()[1:] for line in lines_of("data/train/segments")] == [
        ["r", "0.5", "1.5"], ["r", "2.0", "3.0"], ["r", "1.5", "2.0"]
    ]  # fmt: skip
    assert [line.split()[1] for line in lines_of("data/train/utt2spk")] == ["r-ann", "r-ann", "r-bob"]


def test_trials_beside_an_rttm_file_may_name_its_speakers_and_whole_recordings():
    samples = noise(3)
    text("d/wav.scp", "r " + wav("r.wav", samples), "other " + wav("other.wav", noise(1, seed=1)))
    turns = (("0.5 1", "ann"), ("1.5 0.5", "bob"), ("2 0.5", "ann"), ("2.25 0.75", "ann"))
    text("d/talk.rttm", *(f"SPEAKER r 1 {span} <NA> <NA> {speaker} <NA> <NA>" for span, speaker in turns))
    text("d/trials", "r-bob r-ann", "r-ann other")
    text("d/spk2gender", "r-ann f", "r-bob f")
    data = load_data_dir("d")
    assert (len(data.models["r-ann"]), len(data.utterance("other").read()[0])) == (3, 8000)
    assert np.array_equal(data.utterance("r-ann").read()[0], np.append(samples[4000:12000], samples[16000:]))
    refused("subset-data", "--sex=f", "d", "women", says=["several turns", "'r-ann'", "apply-system"])
    text("d/trials", "r other")
    assert not load_data_dir("d").segments


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["make-synthetic-corpus", "--speakers=4", "--seconds=0.5"], "lists/eval.trn"),
        (["split-speakers", "my audio"], "eval/trials"),
        (["import-lists", "--key=key"], "trials"),
        (["import-corpus", "c"], "train/wav.scp"),
        (["subset-data", "--sex=f", "c/train"], "spk2utt"),
        (["export-data", "c/train"], "utt2spk"),
    ],
)
def test_no_command_loses_a_users_list(words, name):
    recordings(), text("key", "m t target")
    text("c/train/wav.scp", "t " + wav("t.wav")), text("c/train/spk2utt", "m t"), text("c/train/spk2gender", "m f")
    text(f"out/{name}", "mine")
    refused(*words, "out", says=[Path(name).name, "Nothing was written"])
    shutil.rmtree("out")
    svtk(*words, "out")
    first = files()
    svtk(*words, "out")
    for record in Path("out").rglob(".svtk-written"):  # as in a folder from before svtk kept records
        record.unlink()
    svtk(*words, "out")
    assert files() == first
    text(f"out/{name}", "edited")
    refused(*words, "out", says=[Path(name).name, "changed since"])


def test_a_smaller_corpus_leaves_nothing_of_the_larger():
    for speakers, folder in ((5, "a"), (4, "a"), (4, "b")):
        svtk("make-synthetic-corpus", f"--speakers={speakers}", "--seconds=0.5", folder)
    assert {path.name for path in Path("a").rglob("*")} == {path.name for path in Path("b").rglob("*")}


def test_a_new_split_removes_its_own_sets_and_keeps_an_imported_one():
    recordings()
    svtk("split-speakers", "my audio", "c", "--dev-share=0.25")
    assert "stays" not in svtk("split-speakers", "my audio", "c").stderr
    assert "dev:" not in svtk("validate-corpus", "c").stderr
    svtk("import-lists", "--key", text("key", "m t target"), "--audio", Path(wav("test/t.wav")).parent, "c/eval")
    assert "c/eval is not from this split" in svtk("split-speakers", "my audio", "c", "--eval-share=0").stderr
    assert lines_of("c/eval/trials") == ["m t target"]
