"""NAP's second set of directions, from degraded crops."""

import numpy as np
import pytest

from svtk import InputError
from svtk.frontend.settings import FrontEnd
from svtk.gmm.model import Gmm
from svtk.system.analysers import GmmAnalyser
from svtk.system.training.branches import remove_channels, train_branch
from svtk.system.training.design import BranchDesign


def test_a_channel_that_the_clean_crops_lack_no_longer_raises_impostors(rng):
    analyser = GmmAnalyser(FrontEnd(), Gmm(np.full(16, 1 / 16), np.zeros((16, 20)), np.ones((16, 20))))
    channel = rng.normal(size=(16, 20))

    def statistics(count, strength):
        first = rng.normal(size=(count, 16, 20)) + strength * channel
        return np.concatenate([first, np.full((count, 16, 1), 10)], axis=2).astype(np.float32)

    def mean_score(branch):
        rows = branch.prepare([np.append(0, each) for each in statistics(60, 1)])
        return branch.score(rows[:30], rows[30:]).mean()

    design = BranchDesign(rank=5, channel_crops="degraded", channel_rank=2)
    plain = train_branch(design, analyser, statistics(400, 0), np.arange(400))
    both = remove_channels(design, plain, statistics(400, 1))
    assert mean_score(plain) > 0.3 and abs(mean_score(both)) < 0.02
    np.testing.assert_allclose(both.projection.basis @ both.projection.basis.T, np.eye(7), atol=0.02)


def test_only_nap_takes_such_crops():
    with pytest.raises(InputError, match="of the kind nap"):
        BranchDesign(kind="plda", channel_crops="degraded")
