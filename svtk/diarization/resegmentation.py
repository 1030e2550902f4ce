"""Giving each block to a speaker, with a hidden Markov model whose states are the speakers."""

import numpy as np

from svtk.diarization.linkage import renumbered
from svtk.diarization.similarity import Similarity

# These were chosen on dev's conversations.
CHANGE_COST = 1.2  # in loud speech, in units of the similarity
RELEVANCE = 4.0  # the weight of a speaker's blocks at which their mean is trusted by half
ROUNDS = 3


def best_path(scores: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Viterbi's search: the (B,) states with the highest sum of (B, K) scores, less the (B - 1,) costs of changes."""
    totals = scores.copy()
    for before, now, cost in zip(totals, totals[1:], costs.tolist(), strict=False):
        now += np.maximum(before, max(before.tolist()) - cost)
    stays = (totals[:-1] >= totals[:-1].max(1, keepdims=True) - costs[:, None]).tolist()
    *bests, state = totals.argmax(1).tolist()
    path = [state]
    for best, stay in zip(bests[::-1], stays[::-1], strict=True):
        path.append(state := state if stay[state] else best)
    return np.array(path[::-1])


def speaker_means(similarity: Similarity, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (B, K) sums and weights of each block against each of K speakers, and the speakers' (K, K) means."""
    members = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    sums, weights = similarity.sums @ members, similarity.weights @ members
    return sums, weights, members.T @ sums / (members.T @ weights + 1e-6)


def resegment(similarity: Similarity, labels: np.ndarray, costs: np.ndarray, fewest: int = 1) -> np.ndarray:
    """Improve the (B,) speakers of the blocks. A speaker who explains too little dies out, while `fewest` remain.

    A block x scores n / (n + r) (x . m - m . m / 2) for a speaker with the mean m over n blocks: a Gaussian's
    log-likelihood, shrunk as by a prior on m. The products are mean similarities, so x never counts towards its own m.
    """
    for _ in range(ROUNDS if labels.any() else 0):
        sums, weights, between = speaker_means(similarity, labels)
        squares = np.diag(between).clip(0)  # from a few pairs it may come out below 0, which would draw every block
        scores = (sums - weights * squares / 2) / (weights + RELEVANCE)
        found = renumbered(best_path(scores, CHANGE_COST * costs))
        if np.array_equal(found, labels) or found.max() + 1 < fewest:
            break
        labels = found
    return labels
