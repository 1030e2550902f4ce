"""Agglomerative clustering with average linkage, for items that have weights.

SciPy's takes no weights, needs twice the memory, and takes longer to import than `verify` takes to run.
"""

from typing import NamedTuple

import numpy as np


class Merge(NamedTuple):
    """The joining of two clusters, each named by one of its items. The result goes by the name `first`."""

    first: int
    second: int
    score: float  # the weighted mean over the pairs of their items


def average_linkage(scores: np.ndarray, weights: np.ndarray) -> list[Merge]:
    """The N - 1 merges of N items with positive (N,) weights, the highest score first.

    `scores` is (N, N) and symmetric, and is overwritten. The time is O(N^2), by following nearest neighbours until two
    are each other's.
    """
    weights, merges, chain = weights.astype(float), list[Merge](), list[int]()
    gone, latest = np.zeros(len(scores), scores.dtype), [np.inf] * len(scores)
    np.fill_diagonal(scores, -np.inf)
    while len(merges) < len(scores) - 1:
        chain = chain or [int(gone.argmax())]
        row = scores[chain[-1]] + gone
        if len(chain) < 2 or row[chain[-2]] < row.max():
            chain.append(int(row.argmax()))
            continue
        first, second = sorted((chain.pop(), chain.pop()))
        # Rounding must not lift a merge above those that it rests on.
        latest[first] = min(float(scores[first, second]), latest[first], latest[second])
        merges.append(Merge(first, second, latest[first]))
        share = float(weights[first] / (weights[first] + weights[second]))
        scores[first] = scores[:, first] = share * scores[first] + (1 - share) * scores[second]
        weights[first] += weights[second]
        gone[second] = -np.inf
    return sorted(merges, key=lambda merge: -merge.score)


def labels_after(merges: list[Merge], items: int) -> np.ndarray:
    """(items,) clusters after these merges, numbered from 0 in the order of their first items."""
    labels = np.arange(items)
    for first, second, _ in reversed(merges):
        labels[second] = labels[first]
    return renumbered(labels)


def cut_tree(merges: list[Merge], least: float = -np.inf, clusters: int | None = None) -> np.ndarray:
    """(N,) labels from all N - 1 merges: with that many `clusters`, or else after those that score `least` or more."""
    made = sum(merge.score >= least for merge in merges) if clusters is None else max(0, len(merges) + 1 - clusters)
    return labels_after(merges[:made], len(merges) + 1)


def renumbered(labels: np.ndarray) -> np.ndarray:
    """The same (N,) clusters, numbered from 0 in the order in which they first occur."""
    _, firsts, numbers = np.unique(labels, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[numbers]
