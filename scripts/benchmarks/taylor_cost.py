"""All four Taylor orders for dev's pairs, against a dense NumPy evaluation of each pair."""

import time

import numpy as np
from limits import peak_flops, show, show_with_avx2
from measuring import check, in_turn, measure

from svtk.cli.main import keep_freed_memory
from svtk.gmm.adaptation import map_means, whole_statistics
from svtk.gmm.model import Gmm
from svtk.gmm.scoring import AdaptedModels
from svtk.io.tables.reading import Table
from svtk.io.text import read_groups
from svtk.io.trials import read_pairs
from svtk.models.ubm import load_ubm
from svtk.vectors.taylor import order_sizes, taylor_orders

TOP_C = 10  # as in conf/taylor-orders.conf


def posteriors(ubm: Gmm, means: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(T, M) posteriors and (T,) log densities."""
    p = (1 / ubm.variances).astype(np.float32)
    constants = np.log(ubm.weights) - 0.5 * (np.log(2 * np.pi * ubm.variances) + means * means * p).sum(1)
    logits = points @ (means * p).T - (points * points) @ (0.5 * p).T + constants.astype(np.float32)
    peaks = logits.max(1, keepdims=True)
    logits -= peaks
    g = np.exp(np.maximum(logits, -40, out=logits), out=logits)  # denormals would slow the products
    totals = g.sum(1, keepdims=True)
    g /= totals
    return g, (peaks + np.log(totals))[:, 0]


def dense(ubm: Gmm, a: np.ndarray, frames: np.ndarray, own: np.ndarray) -> np.ndarray:
    """All orders, from weighted moments in float32 matrix products. The utterance's `own` means are given free."""
    p = (1 / ubm.variances).astype(np.float32)
    g, squares = posteriors(ubm, a, frames)[0], frames * frames
    h = g * (1 - g)
    k = h * (1 - 2 * g)
    g0, h0, k0 = (weights.sum(0)[:, None] for weights in (g, h, k))
    h1 = h.T @ frames
    first = p * (g.T @ frames - a * g0)
    second = p * p * (h.T @ squares - 2 * a * h1 + a * a * h0) - p * g0
    cubes = k.T @ (squares * frames) - 3 * a * (k.T @ squares) + 3 * a * a * (k.T @ frames) - a**3 * k0
    sums = np.concatenate([first, second, p**3 * cubes - 3 * p * p * (h1 - a * h0)], axis=None)
    return np.concatenate([posteriors(ubm, own, a)[1], sums / len(frames)])


def run() -> None:
    measure("""
    for set in train dev; do svtk extract-features scp:data/$set/wav.scp ark,scp:$set.ark,$set.scp; done
    svtk train-ubm --num-iters 1 scp:train.scp taylor.npz
    svtk map-adapt --spk2utt data/dev/spk2utt taylor.npz scp:dev.scp ark:models.ark
    svtk make-pairs --same-sex data/dev/spk2gender data/train/spk2gender impostors
    svtk make-pairs --same-id data/dev/spk2utt data/dev/spk2utt targets
    sort -k 2,2 data/dev/trials > tests
    """)
    ubm, means, dev = load_ubm("taylor.npz").model, Table("ark:models.ark"), Table("scp:dev.scp")
    lines, pairs, frames, distinct = [], 0, 0, 0
    for name, part in (("tests", "dev"), ("targets", "dev"), ("impostors", "train")):
        table, listed = Table(f"scp:{part}.scp"), read_pairs(name)
        groups = {test: [test] for test in listed.tests} if name == "tests" else read_groups(f"data/{part}/spk2utt")
        pooling = "" if name == "tests" else f"--spk2utt data/{part}/spk2utt"
        options = f"--config root/conf/taylor-orders.conf {pooling}"
        files = f"taylor.npz ark:models.ark scp:{part}.scp {name}"
        lines.append(f"svtk taylor-orders {options} {files} ark:- | cat >/dev/null")
        lengths = {test: sum(table.shape(utterance)[0] for utterance in groups[test]) for test in listed.tests}
        pairs, distinct = pairs + len(listed), distinct + sum(lengths.values())
        frames += sum(len(rows) * lengths[test] for test, rows in listed.rows_by_test.items())
    (ours,) = in_turn(script := "\n".join(lines))
    sample = [(means[model], dev[test]) for model, test in list(read_pairs("tests"))[::40]]
    adapted = [map_means(ubm, whole_statistics(ubm, [x])) for _, x in sample]
    keep_freed_memory()  # as every stage does; the peer would otherwise spend its time on page faults
    start = time.process_time()
    results = [dense(ubm, *pair, own) for pair, own in zip(sample, adapted, strict=True)]
    each = (time.process_time() - start) / sum(len(x) for _, x in sample)
    # Multiply-adds: the UBM's densities at each frame; an utterance's at each of a model's means, for order 0; and for
    # each dimension of a frame's top components, one for the model's density and five for the other orders.
    products = 2 * ubm.means.size * (distinct + pairs * ubm.size) + 6 * TOP_C * ubm.dim * frames
    limit = 2 * products / peak_flops()
    print(f"NumPy's time is scaled up from {len(sample)} pairs, at {1e6 * each:.2f} us a frame")
    show(f"{pairs} pairs, {frames} frame-pairs", ours, "dense NumPy", each * frames, limit)
    show_with_avx2(script, "dense NumPy", each * frames, limit, rounds=1)
    a, x = sample[0]
    for top_c in (0, TOP_C):
        vector = taylor_orders(AdaptedModels(ubm, a[None], top_c), x, np.zeros(1, int), [0, 1, 2, 3])[0]
        orders = (np.split(each, np.cumsum(order_sizes(ubm, [0, 1, 2]))) for each in (vector, results[0]))
        error = max(np.linalg.norm(x - y) / np.linalg.norm(y) for x, y in zip(*orders, strict=True))
        check(
            error < (0.3 if top_c else 0.01),
            f"with --top-c {top_c}, the orders of a pair differ by at most {error:.1g} in norm",
        )
