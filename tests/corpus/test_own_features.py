"""A corpus with features in place of audio."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import draw, lines_of, load, random_gmm, run, save, text
from helpers import svtk as process
from in_process import refused, svtk

from svtk.gmm.model import Gmm


@pytest.fixture
def corpus(rng):
    """Train is a Kaldi archive, with paths from here. Eval is .npy files, with paths from its own folder."""
    ubm = random_gmm(rng, 4, 3)
    for name in ("train", "eval"):
        speakers = [f"{name}{number}" for number in range(6)]
        voices = {
            speaker: Gmm(ubm.weights, ubm.means + rng.normal(0, 0.6, (4, 3)), ubm.variances) for speaker in speakers
        }
        feats = {f"{speaker}-{take}": draw(rng, voices[speaker], 200) for speaker in speakers for take in range(3)}
        takes = range(3 if name == "train" else 2)
        text(f"corpus/{name}/utt2spk", *(f"{speaker}-{take} {speaker}" for speaker in speakers for take in takes))
        text(f"corpus/{name}/spk2gender", *(f"{speaker} f" for speaker in speakers))
        if name == "train":
            save("mine", feats)
            text("corpus/train/feats.scp", *(line.replace(f"{Path.cwd()}/", "") for line in lines_of("mine.scp")))
    for key, frames in feats.items():
        np.save(f"corpus/eval/{key}.npy", frames.astype(float))
    text("corpus/eval/feats.scp", *(f"{key} {key}.npy" for key in feats))
    text("corpus/eval/trials", *(f"{model} {test}-2 {int(model == test)}" for model in speakers for test in speakers))
    return feats


def test_a_recipe_runs_on_the_features_as_they_are(corpus):
    small = "ubm.num-gauss=4", "ubm.num-iters=0", "ivector-extractor.rank=5", "ivector-extractor.num-iters=0"
    process("recipe", "ivector", "--nj=1", *(f"--set={each}" for each in small), "corpus", "exp")
    assert all(np.array_equal(frames, corpus[key]) for key, frames in load("scp:exp/feats/ivector/eval.scp").items())
    assert json.loads(Path("exp/results.json").read_text())["eval"]["ivector-cosine"]["pooled"]["eer_percent"] < 25
    assert not Path("exp/system").exists() and "the corpus's own" in Path("exp/results.txt").read_text()
    assert "needs audio" in run("svtk", "recipe", "sre", "corpus", "exp").stderr


def test_beside_a_wav_scp_the_features_are_taken_only_when_asked_for(corpus):
    text("corpus/train/wav.scp", "train0-0 absent.wav")
    refused("validate-corpus", "corpus", says=["absent.wav"], lines=None)
    svtk("import-corpus", "--own-features", "corpus", "data")
    assert Path("data/train/feats.scp").exists() and not Path("data/train/wav.scp").exists()
    svtk("subset-data", "--sex=f", "data/eval", "women")
    assert lines_of("women/feats.scp") == lines_of("data/eval/feats.scp")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda feats: feats["eval1-2"].T, "expected 3 columns"),
        (lambda feats: feats["eval1-2"] * np.nan, "NaN"),
        (lambda feats: feats["eval1-0"].astype(float), "its own enrolment"),
        (lambda _: load("scp:mine.scp")["train0-0"], "in both"),
    ],
)
def test_faulty_and_leaked_features_are_refused_before_any_work(corpus, fault, cause):
    svtk("validate-corpus", "corpus")
    np.save("corpus/eval/eval1-2.npy", fault(corpus))
    refused("validate-corpus", "corpus", says=[cause, "eval1-2"])
