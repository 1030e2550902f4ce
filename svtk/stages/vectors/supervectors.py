"""Making supervectors and Taylor orders."""

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from svtk.errors import InputError
from svtk.gmm.scoring import AdaptedModels
from svtk.io.files import all_or_nothing
from svtk.io.provenance import Record, require_same
from svtk.io.tables.writing import write_table
from svtk.io.text import read_groups
from svtk.io.trials import read_pairs
from svtk.models.ubm import load_ubm
from svtk.progress import progress
from svtk.stages.inputs import (
    map_table,
    open_features,
    open_means,
    open_vectors,
    read_means,
    transformed,
)
from svtk.trials import Trials, pair_key
from svtk.vectors import taylor
from svtk.vectors.supervectors import supervectors, unit_length

BATCH_BYTES = 300 << 20  # Taylor vectors held at once, so that pairs can be grouped by utterance yet leave in order
HELD_BYTES = 200 << 20  # of the UBM's passes over utterances that a later batch needs again
CALL_MODELS = 144  # evaluated at once: whole teams of native/adapted.h, and few enough to stay in the cache
log = logging.getLogger(__name__)


@all_or_nothing()
def make_supervectors(ubm: str, means: str, vectors: str, *, root_lengths: bool = False, unit: bool = False) -> None:
    """Write the (M D,) supervector of each entry of `means`, or (parts, M D) for an entry with several parts.

    With `unit`, each is scaled to length 1, which saves a pipe to `normalise_length`.
    """
    loaded = load_ubm(ubm)
    table = open_means(means, loaded)

    def convert(stacked: np.ndarray) -> np.ndarray:
        rows = supervectors(loaded.model, stacked, root_lengths)
        rows = unit_length(rows) if unit else rows
        return rows[0] if len(rows) == 1 else rows

    front_end = loaded.record.front_end or table.record.front_end
    transforms = ["root-lengths"] * root_lengths + ["unit-length"] * unit
    record = Record("supervectors", front_end, loaded.record.ubm, table.record.relevance, None, transforms)
    map_table(table, vectors, record, convert)


@all_or_nothing()
def normalise_length(vectors: str, normalised: str) -> None:
    """Write each vector, or each row of a matrix, scaled to length 1."""
    table = open_vectors(vectors)
    map_table(table, normalised, transformed(table.record, "unit-length"), unit_length)


def _in_batches(
    pairs: Trials, size: int, evaluate: Callable[[str, np.ndarray], np.ndarray]
) -> Iterator[tuple[str, np.ndarray]]:
    """`evaluate(utterance, model indices)` gives the (len(indices), size) vectors of one utterance."""
    # A batch also ends wherever no utterance so far comes again, so that a list sorted by utterance holds little.
    numbers, last = np.arange(len(pairs)), np.zeros(len(pairs.tests), int)
    np.maximum.at(last, pairs.test_index, numbers)
    ends = np.flatnonzero(np.maximum.accumulate(last[pairs.test_index]) == numbers) + 1
    step = max(1, BATCH_BYTES // (4 * size))
    for first, end in pairwise([0, *ends]):
        for start in range(first, end, step):
            rows = slice(start, min(start + step, end))
            models, tests = pairs.model_index[rows], pairs.test_index[rows]
            vectors: dict[int, np.ndarray] = {}
            for test in np.unique(tests):
                places = np.flatnonzero(tests == test)
                for some in np.split(places, range(CALL_MODELS, len(places), CALL_MODELS)):
                    vectors.update(zip(some.tolist(), evaluate(pairs.tests[test], models[some]), strict=True))
            for place, (model, test) in enumerate(zip(models.tolist(), tests.tolist(), strict=True)):
                yield pair_key(pairs.models[model], pairs.tests[test]), vectors.pop(place)


@all_or_nothing()
def taylor_orders(
    ubm: str, means: str, feats: str, pairs: str, vectors: str, *, order: Sequence[int] = (0, 1, 2, 3),
    top_c: int = 10, at: str = "model", spk2utt: str | None = None, relevance: float = 16.0,
) -> None:  # fmt: skip
    """Write the orders side by side for each `model utterance` line of `pairs`, under the key `model,utterance`.

    With `at="ubm"` they are taken at the UBM's means, once for each utterance. See `svtk.vectors.taylor`.
    """
    if len(set(order)) < len(order):
        raise InputError(f"expected each order once, found {order}")
    loaded, wanted = load_ubm(ubm), read_pairs(pairs)
    gmm, table = loaded.model, open_features(feats, loaded)
    groups = read_groups(spk2utt) if spk2utt else {test: [test] for test in wanted.tests}
    if unknown := [test for test in wanted.tests if test not in groups]:
        raise InputError(f"{pairs}: {unknown[0]!r} is not in {spk2utt}")
    table.require((utterance for test in wanted.tests for utterance in groups[test]), "utterance")
    if at == "ubm":
        points = AdaptedModels(gmm, gmm.means[None], top_c)
    else:
        adapted = open_means(means, loaded)
        require_same(adapted, table, "front_end")
        points = AdaptedModels(gmm, read_means(adapted, loaded, wanted.models), top_c)

    held: dict[str, taylor.UbmPass] = {}
    pairs_left, room = dict(zip(wanted.tests, np.bincount(wanted.test_index).tolist(), strict=True)), HELD_BYTES

    def evaluate(name: str, chosen: np.ndarray) -> np.ndarray:
        nonlocal room
        frames = np.concatenate([table[utterance] for utterance in groups[name]])
        cost = 8 * points.keep * len(frames) + 24 * gmm.means.size  # bytes of a held pass: its selections and its GMM
        if shared := held.pop(name, None):
            room += cost
        shared = shared or taylor.UbmPass(points, frames, order, relevance)
        pairs_left[name] -= len(chosen)
        if at == "model" and pairs_left[name] and cost <= room:
            shared = held[name] = shared.held()
            room -= cost
        return taylor.orders_after(shared, points, frames, chosen, order)

    sizes = taylor.order_sizes(gmm, order)
    if at == "ubm":
        results = progress(
            ((name, evaluate(name, np.zeros(1, int))[0]) for name in wanted.tests), "utterances", len(wanted.tests)
        )
    else:
        results = progress(_in_batches(wanted, sum(sizes), evaluate), "pairs", len(wanted))
    settings = {"orders": list(order), "sizes": sizes, "point": at, "top_c": points.keep}
    settings |= {"relevance": relevance} if 0 in order else {}
    settings |= {"model_relevance": adapted.record.relevance} if at == "model" else {}
    record = Record("taylor", loaded.record.front_end or table.record.front_end, loaded.record.ubm, None, settings, [])
    log.info("%d done", write_table(vectors, record, results))
