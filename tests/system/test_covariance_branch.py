"""A design with a covariance, from training to a stored system."""

import pytest
from helpers import text
from in_process import refused, svtk

from svtk import measure

SPREAD = """
spread = { analyser = "spread", crops = "short", kind = "plda", rank = 10, cohort = 100 }
[analysers.spread]
statistics = "covariance"
normalise = "mean"
num-ceps = 10
context = 2
"""


def test_a_covariance_alone_tells_voices_apart(small):
    design = (small.root / "design.toml").read_text().partition("[branches]")[0] + "[branches]" + SPREAD
    svtk("train-system", "--nj=1", "--design", text("alone.toml", design), small.root / "data/train", "system")
    svtk("apply-system", "--nj=1", "--system", "system", small.root / "data/eval", "scores")
    assert measure("scores", small.root / "data/eval/trials").eer_percent < 15


@pytest.mark.parametrize(
    ("wrong", "named"), [("analysers.spread.normalise=level", "normalise=mean"), ("branches.spread.kind=nap", "plda")]
)
def test_a_covariance_needs_centred_frames_and_plda(small, wrong, named):
    design = text("design.toml", (small.root / "design.toml").read_text() + SPREAD)
    refused(
        "train-system", "--design", design, "--set", wrong, small.root / "data/train", "out", says=["spread", named]
    )
