"""i-vector training and extraction, and PLDA scoring, against Kaldi's programs."""

import struct
from pathlib import Path

import numpy as np
from limits import peak_flops, show
from measuring import around, check, measure

from svtk.io.provenance import Record
from svtk.io.tables.objects import BINARY, encode_binary
from svtk.io.tables.reading import Table
from svtk.io.tables.writing import write_table
from svtk.io.text import write_lines
from svtk.io.trials import read_scores
from svtk.metrics.measure import measure as measure_scores
from svtk.models.extractor import load_extractor
from svtk.models.ubm import load_ubm

RANK, PASSES = 200, 5
# Kaldi's programs with the options of its speaker recipes, and lean: with no diagnostics or update that svtk lacks.
POSTERIORS = "gmm-global-get-post --n=20 --min-post=0.025 iv.dubm scp:iv.scp ark:post.ark"
KALDI_PASS = """
ivector-extractor-acc-stats k.ie scp:iv.scp ark,s,cs:post.ark k.acc
ivector-extractor-est --num-threads=1 k.ie k.acc k.ie
"""
LEAN_PASS = """
ivector-extractor-acc-stats --compute-auxf=false --update-variances=false k.ie scp:iv.scp ark,s,cs:post.ark k.acc
ivector-extractor-est --num-threads=1 --diagonalize=false k.ie k.acc lean.ie
"""
LEAN_EXTRACT = "ivector-extract --compute-objf-change=false"


def write_as_kaldi(path: str) -> None:
    """Our extractor as a final.ie. Kaldi keeps the UBM's means in one more dimension, whose prior mean is large."""
    ubm, matrix, offset = load_ubm("iv.npz").model, load_extractor("extractor.npz").model.matrix, 1e5
    columns = np.concatenate([ubm.means[..., None] / offset, np.sqrt(ubm.variances)[..., None] * matrix], axis=2)
    lower, size = np.tril_indices(ubm.dim), struct.pack("<bi", 4, ubm.dim)
    parts = [BINARY, b"<IvectorExtractor> <w> ", encode_binary(np.zeros((0, 0))), b"<w_vec> "]
    parts += [encode_binary(ubm.weights), b"<M> ", struct.pack("<bi", 4, ubm.size), *map(encode_binary, columns)]
    parts += [b"<SigmaInv> ", *(b"DP " + size + np.diag(1 / each)[lower].tobytes() for each in ubm.variances)]
    Path(path).write_bytes(
        b"".join([*parts, b"<IvectorOffset> ", struct.pack("<bd", 8, offset), b"</IvectorExtractor> "])
    )


def cosine_eer(vectors: str) -> float:
    """Per cent, on the trials of the set that the extractor was trained on."""
    measure(
        f"svtk train-whitening {vectors} w.npz; svtk apply-projection w.npz {vectors} ark:white.ark\n"
        "svtk score cosine --spk2utt data/dev/spk2utt ark:white.ark ark:white.ark data/dev/trials cosines"
    )
    return measure_scores("cosines", "data/dev/trials").eer_percent


def extractor() -> None:
    """Training with five passes, and extraction, from the same features and UBM."""
    measure(
        "svtk extract-features --config root/conf/ivector.conf scp:pcm.scp ark,scp:iv.ark,iv.scp\n"
        "svtk train-ubm --num-iters 1 scp:iv.scp iv.npz; svtk convert-ubm iv.npz iv.dubm\n"
        f"gmm-global-to-fgmm iv.dubm - | ivector-extractor-init --ivector-dim={RANK} --use-weights=false - k.ie"
    )
    table, (size, dim), peak = Table("scp:iv.scp"), load_ubm("iv.npz").model.means.shape, peak_flops()
    keys = table.keys()
    frames = sum(table.shape(key)[0] for key in keys)
    print(
        f"{len(keys)} utterances, {frames} frames of {dim} dimensions, {size} components; peak {peak / 1e9:.0f} GFLOP/s"
    )
    densities = 2 * frames * size * 2 * dim / peak
    posterior = len(keys) * (size * RANK**2 + 2 * size * dim * RANK + RANK**3 / 3) / peak
    sums = posterior + len(keys) * RANK**3 / 3 / peak

    posteriors = measure(POSTERIORS).seconds
    train = f"svtk train-ivector-extractor --rank {RANK} --num-iters {PASSES} iv.npz scp:iv.scp extractor.npz"
    (ours, kaldi), limit = around(train, KALDI_PASS * PASSES), densities + PASSES * (posterior + sums)
    show("Training", ours, "Kaldi", posteriors + kaldi, limit)
    show("Training", ours, "lean Kaldi, from one pass,", posteriors + PASSES * measure(LEAN_PASS).seconds, limit)
    files = "k.ie scp:iv.scp ark,s,cs:post.ark ark:theirs.ark"
    extract = "svtk extract-ivectors iv.npz extractor.npz scp:iv.scp ark:ours.ark"
    (ours, kaldi), limit = around(extract, f"ivector-extract {files}"), densities + posterior
    show("Extraction", ours, "Kaldi", posteriors + kaldi, limit)
    show("Extraction", ours, "lean Kaldi", posteriors + measure(f"{LEAN_EXTRACT} {files}").seconds, limit)
    print(f"Kaldi's posteriors are {posteriors:.2f} s of each")

    ours, kaldi = cosine_eer("ark:ours.ark"), cosine_eer("ark:theirs.ark")
    check(ours < kaldi + 1, f"the two trained extractors give EERs of {ours:.2f}% (svtk) and {kaldi:.2f}% (Kaldi)")
    write_as_kaldi("ours.ie")
    measure(
        f"head -20 iv.scp >few.scp; gmm-global-get-post --n={size} iv.dubm scp:few.scp ark:- |\n"
        f"{LEAN_EXTRACT} ours.ie scp:few.scp ark,s,cs:- ark:few.ark"
    )
    found = Table("ark:ours.ark")
    error = max(np.abs(vector[1:] - found[key]).max() for key, vector in Table("ark:few.ark"))
    check(error < 0.01, f"with our extractor and no pruning, Kaldi's i-vectors differ by at most {error:.1g}")


def plda(speakers: int = 1000, tests: int = 4000) -> None:
    """Every model against every test, from a text list of trials to a text list of scores."""
    rng = np.random.default_rng(0)
    voices = rng.normal(0, 0.7, (speakers, RANK))[np.arange(speakers + tests) % speakers]
    keys = [f"spk{n % speakers:04d}-utt{n // speakers}" for n in range(len(voices))]
    write_table("ark:v.ark", Record(), zip(keys, rng.normal(voices).astype(np.float32), strict=True))
    write_lines("v.utt2spk", (f"{key} {key[:7]}" for key in keys))
    write_lines("v.trials", (f"{model} {test}" for model in keys[:speakers] for test in keys[speakers:]))
    write_lines("v.models", keys[:speakers])
    measure(
        "svtk train-plda --utt2spk v.utt2spk ark:v.ark plda.npz; svtk convert-plda plda.npz plda\n"
        "svtk copy-table --include v.models ark:v.ark ark:m.ark; svtk copy-table --exclude v.models ark:v.ark ark:t.ark"
    )
    files = "plda ark:m.ark ark:t.ark v.trials"
    ours, kaldi = around(f"svtk score plda {files} ours.scores", f"ivector-plda-scoring {files} kaldi.scores")
    show(f"{speakers * tests} PLDA trials", ours, "Kaldi", kaldi, speakers * tests * 2 * RANK / peak_flops())
    error = np.abs(read_scores("ours.scores")[1] - read_scores("kaldi.scores")[1]).max()
    check(error < 0.001, f"the scores differ by at most {error:.1g}")
