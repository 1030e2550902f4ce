"""Against Kaldi's own programs. Run with `scripts/test.sh -m kaldi`."""

import numpy as np
import pytest
from helpers import load, noise, ok, svtk, text, wav

from svtk.frontend.pipeline import extract
from svtk.frontend.settings import FrontEnd
from svtk.models.ubm import load_ubm
from svtk.stages.features.kaldi_mfcc import read_mfcc_config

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


@pytest.mark.parametrize(
    "lines",
    [
        [],
        ["--sample-frequency=8000 # telephone", "--frame-length=20", "--high-freq=3700", "--num-ceps=20"],
        ["--use-energy=false", "--num-mel-bins=40", "--num_ceps=40", "--low-freq=40", "--high-freq=-200#x"],
        ["--window-type=hanning", "--cepstral-lifter=0", "--subtract-mean", "--preemphasis-coefficient=0.5"],
        ["--frame-shift=12.5", "--frame-length=32", "--window-type=rectangular", "--allow-downsample=true"],
    ],
)
def test_an_mfcc_conf_gives_kaldis_features(lines):
    front_end = FrontEnd(**read_mfcc_config(text("mfcc.conf", *lines)))
    samples = noise(2, front_end.sample_rate)
    text("one.scp", "u " + wav("u.wav", samples, front_end.sample_rate))
    ok("compute-mfcc-feats", "--config=mfcc.conf", "--dither=0", "scp:one.scp", "ark:raw.ark")
    ours = extract(samples.astype(np.float32), front_end.sample_rate, front_end)
    np.testing.assert_allclose(ours, load("ark:raw.ark")["u"], atol=5e-3)


def test_we_read_the_htk_files_that_kaldi_writes():
    ok("compute-mfcc-feats", "--sample-frequency=8000", "scp:wav.scp", "ark:raw.ark")
    ok("copy-feats-to-htk", "--output-dir=.", "--output-ext=htk", "ark:raw.ark")
    np.testing.assert_equal(load("scp:" + text("htk.scp", *(f"u{n} u{n}.htk" for n in range(3)))), load("ark:raw.ark"))
