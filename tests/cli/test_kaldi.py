"""Against Kaldi's own programs. Run with `scripts/test.sh -m kaldi`."""

import numpy as np
import pytest
from helpers import load, noise, ok, svtk, text, wav

from svtk.models.ubm import load_ubm

pytestmark = pytest.mark.kaldi


@pytest.fixture(autouse=True)
def audio(scratch):
    text("wav.scp", *(f"u{n} " + wav(f"{n}.wav", noise(4, seed=n)) for n in range(3)))


@pytest.mark.parametrize("features", ["scp:f.scp", "ark:f.ark", "ark:svtk copy-table scp:f.scp ark:- |"])
def test_kaldi_reads_our_features_and_ubm_and_gives_the_same_likelihoods(features):
    svtk("extract-features", "scp:wav.scp", "ark,scp:f.ark,f.scp")
    svtk("train-ubm", "--num-gauss=8", "scp:f.scp", "ubm.npz")
    svtk("convert-ubm", "ubm.npz", "final.dubm")
    ok("gmm-global-get-frame-likes", "final.dubm", features, "ark:likes.ark")
    likes = load("ark:likes.ark")
    for key, frames in load("scp:f.scp").items():
        np.testing.assert_allclose(likes[key], load_ubm("ubm.npz").model.log_likelihoods(frames), atol=1e-3)


@pytest.mark.parametrize("binary", ["true", "false"])
def test_we_train_from_kaldis_compressed_features_and_read_its_ubm(binary):
    ok("compute-mfcc-feats", "--sample-frequency=8000", "--dither=0", "scp:wav.scp", "ark:raw.ark")
    ok("copy-feats", "--compress=true", "ark:raw.ark", "ark,scp:c.ark,c.scp")
    svtk("train-ubm", "--num-gauss=4", "--num-iters=20", "scp:c.scp", "ours.npz")
    ok("gmm-global-init-from-feats", f"--binary={binary}", "--num-gauss=4", "scp:c.scp", "final.dubm")
    ok("gmm-global-get-frame-likes", "final.dubm", "scp:c.scp", "ark:likes.ark")
    frames, likes = (np.concatenate(list(load(name).values())) for name in ("scp:c.scp", "ark:likes.ark"))
    np.testing.assert_allclose(load_ubm("final.dubm").model.log_likelihoods(frames), likes, atol=0.01)
    assert load_ubm("ours.npz").model.log_likelihoods(frames).mean() > likes.mean() - 0.1
