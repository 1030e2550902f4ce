"""Features, an EM pass and GMM-UBM scoring, against Kaldi's programs."""

import sys
from pathlib import Path

import numpy as np
from limits import moving_the_bytes, peak_flops, show, show_with_avx2
from measuring import AS_KALDI, around, check, in_turn, measure

from svtk.gmm.model import Gmm
from svtk.io.tables.reading import Table
from svtk.io.text import read_map, write_lines
from svtk.io.trials import read_scores
from svtk.models.ubm import encode_diag_gmm, load_statistics, load_ubm

KALDI_FEATURES = """
compute-mfcc-feats --sample-frequency=8000 --dither=0 --high-freq=3700 scp:pcm.scp ark:raw.ark
compute-vad --vad-energy-threshold=5.5 ark:raw.ark ark:vad.ark
add-deltas ark:raw.ark ark:- | apply-cmvn-sliding --center=true --cmn-window=300 ark:- ark:- |
  select-voiced-frames ark:- ark,s,cs:vad.ark ark:kaldi.ark
"""
# fit() would add a second E step, so its two halves are called directly, in float32, one utterance at a time.
SCIKIT_LEARN = """
import numpy as np
from sklearn.mixture import GaussianMixture
from svtk.io.tables.reading import Table
ubm, total, count = np.load("ubm.npz"), 0.0, 0
parameters = ubm["weights"].astype("f"), ubm["means"].astype("f"), ubm["variances"].astype("f") ** -0.5
gmm = GaussianMixture(256, covariance_type="diag", reg_covar=1.0)  # one file leaves some components empty
for _, frames in Table("ark:f.ark"):
    gmm.weights_, gmm.means_, gmm.precisions_cholesky_ = parameters
    likelihood, log_posteriors = gmm._e_step(frames)
    with np.errstate(all="ignore"):
        gmm._m_step(frames, log_posteriors)
    total, count = total + float(likelihood) * len(frames), count + len(frames)
open("scikit.txt", "w").write(str(total / count))
"""


def features(peak: float) -> int:
    extract = f"svtk extract-features {AS_KALDI} scp:pcm.scp"
    floor = moving_the_bytes("cut -d' ' -f2- pcm.scp | tr '\\n' '\\0' | xargs -0 cat", "f.ark")
    # The system's time for a new file varies fivefold on a virtual machine, and can be half of ours.
    ours, kaldi, moving = in_turn(f"{extract} ark,scp:f.ark,f.scp", KALDI_FEATURES, floor, rounds=9)
    raw = Table("ark:raw.ark")
    limit = sum(len(frames) for _, frames in raw) * 2.5 * 256 * 8 / peak  # a real FFT takes 2.5 N log2 N
    show("Features", ours, "Kaldi", kaldi, limit, moving)
    show_with_avx2(f"{extract} ark,scp:f.ark,f.scp", "Kaldi", kaldi, limit, moving)
    pairs = list(zip(Table("ark:f.ark"), Table("ark:kaldi.ark"), strict=True))
    errors = [np.abs(a - b).max() for (_, a), (_, b) in pairs if a.shape == b.shape]
    agreed = f"{len(errors)} of {len(pairs)} files have the same frames, which differ by at most {max(errors):.1g}"
    check(len(errors) >= 0.99 * len(pairs) and max(errors) < 0.05, agreed)
    measure(f"{extract} --vad none ark,scp:f.ark,f.scp")  # the rest runs on every frame
    return sum(len(frames) for _, frames in raw)


def em_pass(peak: float, frames: int) -> None:
    measure("svtk train-ubm --init-frames 50000 --num-iters 1 ark:f.ark ubm.npz; svtk convert-ubm ubm.npz final.dubm")
    Path("scikit.py").write_text(SCIKIT_LEARN)
    accumulate, limit = "svtk acc-ubm-stats ubm.npz ark:f.ark stats.npz", frames * 2 * 78 * 256 / peak
    ours, kaldi = around(accumulate, "gmm-global-acc-stats final.dubm ark:f.ark kaldi.acc")
    scikit = measure(f"'{sys.executable}' scikit.py").seconds
    for peer, seconds in (("scikit-learn", scikit), ("Kaldi", kaldi)):
        show(f"EM pass over {frames} frames", ours, peer, seconds, limit)
    show_with_avx2(accumulate.replace("stats.npz", "avx2.npz"), "Kaldi", kaldi, limit)
    measure("svtk update-ubm ubm.npz ark:f.ark stats.npz next.npz; gmm-global-est final.dubm kaldi.acc next.dubm")
    error = np.abs(load_ubm("next.npz").model.means - load_ubm("next.dubm").model.means).max()
    check(error < 0.01, f"the updated means differ from Kaldi's by at most {error:.1g}")
    error = abs(load_statistics("stats.npz").model[0].log_likelihood / frames - float(Path("scikit.txt").read_text()))
    check(error < 0.001, f"the log-likelihood of a frame differs from scikit-learn's by {error:.1g}")


def scoring(peak: float, frames: int) -> None:
    measure("svtk map-adapt --spk2utt data/dev/spk2utt ubm.npz scp:f.scp ark:means.ark")
    score = "svtk score gmm --top-c 5 ubm.npz ark:means.ark scp:f.scp data/dev/trials scores"
    measure(score)
    ubm, index, (trials, scores) = load_ubm("ubm.npz").model, read_map("f.scp"), read_scores("scores")
    likes = "gmm-global-get-frame-likes --average=true --gselect=scp:top.scp"
    lines = [
        "gmm-gselect --n=5 final.dubm scp:f.scp ark,scp:top.ark,top.scp",
        f"{likes} final.dubm scp:f.scp ark,t:ubm.likes",
    ]
    for model, means in Table("ark:means.ark"):
        Path(f"{model}.dubm").write_bytes(encode_diag_gmm(Gmm(ubm.weights, means.astype(float), ubm.variances)))
        tests = [trials.tests[test] for test in trials.test_index[trials.rows_by_model[model]]]
        write_lines(f"{model}.scp", (f"{test} {index[test]}" for test in tests))
        lines.append(f"{likes} {model}.dubm scp:{model}.scp ark,t:{model}.likes")
    ours, kaldi = around(score, "\n".join(lines))
    table = Table("scp:f.scp")
    trial_frames = sum(table.shape(test)[0] * len(rows) for test, rows in trials.rows_by_test.items())
    limit = (frames * 2 * 78 * 256 + trial_frames * 2 * 5 * 39) / peak
    show(f"{len(trials)} trials", ours, "Kaldi", kaldi, limit)
    show_with_avx2(score, "Kaldi", kaldi, limit)
    found = {name: read_map(f"{name}.likes") for name in ("ubm", *trials.models)}
    errors = np.abs(scores - [float(found[model][test]) - float(found["ubm"][test]) for model, test in trials])
    # Kaldi takes a selection whose last index is its first plus four for a consecutive run, and scores that run.
    check(errors.mean() < 0.002, f"the scores differ by {errors.mean():.1g} on average, and {errors.max():.1g} at most")


def run() -> None:
    peak = peak_flops()
    print(f"Peak float32 matrix product: {peak / 1e9:.0f} GFLOP/s")
    frames = features(peak)
    em_pass(peak, frames)
    scoring(peak, frames)
