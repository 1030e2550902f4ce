"""One pass over Taylor vectors serves several lists of impostors, and several files of SVMs."""

import numpy as np
import pytest
from helpers import lines_of, save, scores_of, text
from in_process import refused, svtk


def orders(at, pairs, output, *options):
    svtk(
        "taylor-orders",
        f"--at={at}",
        "--order=0,1",
        *options,
        "ubm.npz",
        "scp:means.scp",
        "scp:feats.scp",
        pairs,
        output,
    )


@pytest.mark.parametrize("at", ["model", "ubm"])
def test_shared_passes_give_what_separate_ones_do(toy, rng, at):
    means = toy[0].means
    save("means", {f"s{n}": (means + rng.normal(0, 0.2, means.shape)).astype(np.float32) for n in range(2)})
    text("first", "s0 s2", "s0 s3", "s1 s3", "s1 s4")
    svtk("make-pairs", "spk2utt", text("two", "s4", "s5"), "second")
    svtk("make-pairs", "--include=first", "spk2utt", "two", "either")
    assert sorted(lines_of("either")) == sorted({*lines_of("first"), *lines_of("second")})
    orders(at, text("targets", "s0 s0", "s1 s1"), "ark:plus.ark", "--spk2utt=spk2utt")
    orders(at, "trials", "ark:tests.ark")
    for name in ("first", "second", "either"):
        orders(at, name, f"ark:{name}.ark", "--spk2utt=background")
    for name in ("first", "second"):
        svtk("train-svm", f"--impostors={name}", "ark:plus.ark", f"ark:{name}.ark", f"{name}.npz")
        svtk("score", "svm", f"{name}.npz", "ark:tests.ark", "trials", name + "{order}")
    svtk("train-svm", "--impostors=first", "--also", "second", "b.npz", "ark:plus.ark", "ark:either.ark", "a.npz")
    svtk("score", "svm", "--also", "b.npz", "b{order}", "a.npz", "ark:tests.ark", "trials", "a{order}")
    for order in "01":
        assert scores_of(f"a{order}") == pytest.approx(scores_of(f"first{order}"), abs=1e-5)
        assert scores_of(f"b{order}") == pytest.approx(scores_of(f"second{order}"), abs=1e-5)
        assert scores_of(f"a{order}") != pytest.approx(scores_of(f"b{order}"), abs=1e-2)
    tables = "ark:plus.ark", "ark:first.ark", "c.npz"
    refused("train-svm", "--also", "second", "d.npz", *tables, says=["second", "s5", "first.ark"])
    refused("train-svm", "--also", text("half", "s0 s2"), "d.npz", *tables, says=["half", "'s1'"])
    refused("make-pairs", "--include=first", "two", "two", "none", says=["first", "'s0'"])
