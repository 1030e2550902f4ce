"""export-data, against the rules of Kaldi's utils/validate_data_dir.sh --no-feats --no-text."""

from pathlib import Path

import numpy as np
import pytest
from helpers import lines_of, noise, text, wav
from in_process import refused, svtk

from svtk.corpus.dataset import load_data_dir


def assert_kaldi_accepts(folder):
    names = [
        name for name in ("utt2spk", "spk2utt", "wav.scp", "segments", "spk2gender") if Path(folder, name).exists()
    ]
    rows = {name: [line.split() for line in Path(folder, name).read_bytes().splitlines()] for name in names}
    keys = {name: [row[0] for row in rows[name]] for name in names}
    assert all(ids and ids == sorted(set(ids)) for ids in keys.values())
    assert rows["utt2spk"] == sorted(rows["utt2spk"], key=lambda row: row[::-1])
    assert rows["utt2spk"] == [[utterance, speaker] for speaker, *own in rows["spk2utt"] for utterance in own]
    assert keys.get("segments", keys["wav.scp"]) == keys["utt2spk"]
    assert keys.get("spk2gender", keys["spk2utt"]) == keys["spk2utt"]
    if "segments" in rows:
        assert all(len(row) == 4 and float(row[3]) > float(row[2]) for row in rows["segments"])
        assert sorted({row[1] for row in rows["segments"]}) == keys["wav.scp"]


def audio_of_trials(folder):
    data = load_data_dir(folder)

    def heard(key):
        return data.utterance(key).read()[0].tobytes()

    return [(sorted(map(heard, data.models[model])), heard(test)) for model, test in data.trials]


CASES = {
    "shared enrolment": {"spk2utt": ["z a b", "y b c"], "spk2gender": ["y f", "z m"], "trials": ["z d", "y e"]},
    "one model starts another": {"spk2utt": ["m c", "m-1 a"], "trials": ["m d target", "m-1 c nontarget"]},
    "utterances as models": {"trials": ["a b target", "b c nontarget", "c a nontarget"]},
    "a test of both sexes": {"spk2utt": ["z a", "y b"], "spk2gender": ["y f", "z m"], "trials": ["z d", "y d"]},
    "segments": {
        "wav.scp": ["call call.wav", "a a.wav", "spare b.wav"],
        "segments": ["u call 0 0.1 0", "v call 0.1 -1 1", "w a 0.05 0.2"],
        "spk2utt": ["m v w"],
        "trials": ["m u"],
    },
}


@pytest.mark.parametrize("case", CASES)
def test_kaldis_rules_hold_and_every_trial_keeps_its_ids_and_audio(case):
    wav("call.wav", np.column_stack([noise(0.3, seed=8), noise(0.3, seed=9)]))
    recordings = [f"{name} {wav(f'{name}.wav', noise(0.3, seed=n))}" for n, name in enumerate("abcde")]
    for name, lines in ({"wav.scp": recordings} | CASES[case]).items():
        text(f"data/{name}", *lines)
    svtk("export-data", "data", "kaldi")
    assert_kaldi_accepts("kaldi")
    assert lines_of("kaldi/trials") == lines_of("data/trials")
    assert audio_of_trials("kaldi") == audio_of_trials("data")


def test_a_wav_that_kaldi_cannot_read_gets_a_command():
    text("data/wav.scp", "a " + wav("a.wav"), "b " + wav("b.wav", subtype="ULAW"))
    svtk("export-data", "data", "kaldi")
    assert [line.split()[1] for line in lines_of("kaldi/wav.scp")] == [f"{Path.cwd()}/a.wav", "sox"]


def test_tests_take_the_sex_of_their_trials():
    text("data/wav.scp", "a a.wav", "t t.wav"), text("data/spk2utt", "m a"), text("data/spk2gender", "m f")
    text("data/trials", "m t")
    svtk("export-data", "data", "kaldi")
    assert (lines_of("kaldi/utt2spk"), lines_of("kaldi/spk2gender")) == (["m-a m", "t t"], ["m f", "t f"])
    text("data/spk2utt", "m a", "t a")
    refused("export-data", "data", "kaldi", says=["both a model and a test", "'t'"])
