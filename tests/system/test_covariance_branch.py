"""A design with a covariance, from training to a stored system."""

import pytest
from helpers import text
from in_process import refused, svtk

from svtk import load_system, measure

SPREAD = """
spread = { analyser = "spread", crops = "short", kind = "plda", rank = 10, cohort = 100 }
[analysers.spread]
statistics = "covariance"
normalise = "mean"
num-ceps = 10
context = 2
"""


def training(small, *settings):
    design = text("design.toml", (small.root / "design.toml").read_text() + SPREAD)
    return "train-system", "--nj=1", "--design", design, *(f"--set={each}" for each in settings)


def test_a_covariance_alone_tells_voices_apart(small):
    design = (small.root / "design.toml").read_text().partition("[branches]")[0] + "[branches]" + SPREAD
    svtk("train-system", "--nj=1", "--design", text("alone.toml", design), small.root / "data/train", "system")
    svtk("apply-system", "--nj=1", "--system", "system", small.root / "data/eval", "scores")
    assert measure("scores", small.root / "data/eval/trials").eer_percent < 15


def test_an_analyser_that_needs_the_wide_band_is_left_out_for_telephone_audio(small):
    svtk("make-synthetic-corpus", "--seconds=2", "corpus")
    svtk("import-corpus", "corpus", "data")
    words = training(small, "analysers.spread.needs-wide-band=true", "crops.short.count=100")
    for data, analysers in (("data/train", 1), (small.root / "data/train", 3)):
        svtk(*words, data, f"system{analysers}")
        assert len(load_system(f"system{analysers}").analysers) == analysers
    refused(*words, "--set=front-end.needs-wide-band=true", "data/train", "none", says=["only the telephone band"])


@pytest.mark.parametrize(
    ("wrong", "named"), [("analysers.spread.normalise=level", "normalise=mean"), ("branches.spread.kind=nap", "plda")]
)
def test_a_covariance_needs_centred_frames_and_plda(small, wrong, named):
    refused(*training(small, wrong), small.root / "data/train", "system", says=["spread", named])
