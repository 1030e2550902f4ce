"""recipes/ivector, on a small synthetic corpus with small models."""

from pathlib import Path

import pytest
from helpers import lines_of, scores_of, svtk

from svtk import load_system
from svtk.metrics.measure import measure

SMALL = "ubm.num-gauss=8 ubm.num-iters=1 ivector-extractor.rank=16 calibrate-system.channels=6 report.bootstrap=50"
SMALL += " pack-system.detector=energy"


def test_both_systems_beat_chance_and_the_system_folder_gives_the_recipes_scores():
    svtk("make-synthetic-corpus", "--speakers=10", "--seconds=4", "corpus")
    options = "--nj=2", *(f"--set={setting}" for setting in SMALL.split())
    svtk("recipe", "ivector", *options, "corpus", "exp")
    for system in ("ivector-cosine", "ivector-plda"):
        assert measure(f"exp/scores/eval/{system}", "exp/data/eval/trials").eer_percent < 25
        assert system in Path("exp/report.html").read_text()
    assert len(lines_of("exp/ivector/utt2spk")) == 9 * len(lines_of("exp/data/train/wav.scp"))
    svtk("apply-system", "--raw", "--system=exp/system", "exp/data/eval", "raw")
    assert scores_of("raw") == pytest.approx(scores_of("exp/scores/eval/ivector-plda"), abs=1e-3)
    enrolment, test = (f"corpus/audio/eval/eval00-{session}-0.wav" for session in (1, 2))
    verdict = load_system("exp/system").verify(enrolment, test, min_speech=1)
    assert verdict.llr is not None and verdict.decision is None and "synthetic voices" in verdict.notes[0]
    assert load_system("exp/uncalibrated-system").synthetic
    files = len(lines_of("exp/data/train/wav.scp"))
    for most, copies in ((3 * files - 1, 2), (1, 1)):
        svtk("recipe", "ivector", *options, "--stop-stage=3", f"--most-copies={most}", "corpus", "exp")
        assert len(lines_of("exp/ivector/utt2spk")) == copies * files
