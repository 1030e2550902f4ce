from pathlib import Path

import numpy as np
from helpers import lines_of, noise, refused, svtk, text, wav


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
    wav("c/audio/stereo.wav", np.zeros((800, 2)))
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
        outputs.append(svtk("make-pairs", *words, "models", "train", "-").stdout.splitlines())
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
    refused("validate-corpus", "c", says=["recording(s) in both: 't'", "another speaker: 'b'"], lines=3)
