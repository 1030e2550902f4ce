"""Finding the speakers among the blocks of a few minutes of speech: too many at first, and then merging them."""

import numpy as np

from svtk.diarization.blocks import WINDOW
from svtk.diarization.linkage import average_linkage, cut_tree, renumbered
from svtk.diarization.resegmentation import resegment, speaker_means
from svtk.diarization.similarity import Similarity

# These were chosen on dev's conversations.
MOST_AT_FIRST = 10  # speakers
BLOCKS_AT_FIRST = 7  # for each of them, at least
APART = 0.35  # the `_distances` from which two speakers are kept apart
CHANCE = 1.0  # over its number of blocks, the distance that a cluster gains by having been chosen
SURELY_ONE = 0.85  # the mean cosine across two speakers, as a share of that within them
LEAST_WEIGHT = 20.0  # of the pairs within them, for that share to mean anything
LONGEST_OPENING = 30  # blocks: a longer greeting stands out by itself
PRIOR = 3.0  # the weight of the belief that the two parts of a recording are no more alike within than across


def _first_guess(similarity: Similarity, speakers: int) -> np.ndarray:
    """(B,) labels, from average linkage of runs of WINDOW blocks."""
    runs = np.arange(len(similarity.sums)) // WINDOW
    means = speaker_means(similarity, runs)[2]
    return cut_tree(average_linkage((means + means.T) / 2, np.bincount(runs)), clusters=speakers)[runs]


def _distances(similarity: Similarity, labels: np.ndarray) -> np.ndarray:
    """(K, K): the mean similarity within two speakers, less that across them, and less what chance gives."""
    between = speaker_means(similarity, labels)[2]
    within = np.diag(between) / 2 - CHANCE / np.bincount(labels)
    return within + within[:, None] - between + np.diag(np.full(len(between), np.inf))


def find_speakers(similarity: Similarity, costs: np.ndarray, fewest: int = 1) -> np.ndarray:
    """(B,) speakers of the blocks, numbered from 0. `costs` is `Blocks.costs`.

    It errs towards too many, since a recording cannot show how far apart two people are: a calibration must judge
    that. There are at least `fewest`, if there are that many runs of WINDOW blocks.
    """
    at_first = max(fewest, int(np.clip(len(similarity.sums) // BLOCKS_AT_FIRST, 2, MOST_AT_FIRST)))
    labels = _first_guess(similarity, at_first)
    while True:
        labels = resegment(similarity, labels, costs, fewest)
        distances = _distances(similarity, labels)
        if labels.max() < fewest or distances.min() > APART:
            return labels
        first, second = np.unravel_index(distances.argmin(), distances.shape)
        labels = renumbered(np.where(labels == second, first, labels))


def with_opening(similarity: Similarity, costs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The (B,) labels, with the main speaker's blocks in the likeliest greeting as one more speaker.

    A single short turn has too few blocks to stand out anywhere in a recording. At the start only its end is unknown,
    and that is put where the blocks before it are least like those after it.
    """
    ends = range(WINDOW, min(LONGEST_OPENING, len(labels) // 2) + 1)
    if not ends:
        return labels

    def evidence(end: int) -> float:
        sums, weights = ([own[:end, :end].sum(), own[end:, end:].sum(), own[:end, end:].sum()] for own in similarity)
        across = sums[2] / (weights[2] + 1e-6)
        within = sum((sums[side] + PRIOR * across) / (weights[side] + PRIOR) for side in (0, 1)) / 2
        return (within - across) * end * (1 - end / len(labels)) - costs[end - 1]

    opening = (np.arange(len(labels)) < max(ends, key=evidence)) & (labels == np.bincount(labels).argmax())
    splits = WINDOW <= opening.sum() <= np.bincount(labels).max() - WINDOW
    return renumbered(np.where(opening, -1, labels)) if splits else labels


def without_doubles(cosines: Similarity, labels: np.ndarray, fewest: int = 1) -> np.ndarray:
    """The (B,) labels, with those speakers merged who are about as like each other as they are like themselves.

    `cosines` are a network's own, not centred on the recording. This spares the calibration most of its work.
    """
    while labels.max() >= fewest:
        members = np.eye(labels.max() + 1, dtype=np.float32)[labels]
        sums, weights = (members.T @ each @ members for each in cosines)
        own_sums, own_weights = (np.add.outer(np.diag(each), np.diag(each)) for each in (sums, weights))
        shares = sums / (weights + 1e-6) / np.maximum(own_sums / (own_weights + 1e-6), 1e-6)
        if (shares := np.triu(shares * (own_weights >= LEAST_WEIGHT), 1)).max() < SURELY_ONE:
            break
        first, second = np.unravel_index(shares.argmax(), shares.shape)
        labels = renumbered(np.where(labels == second, first, labels))
    return labels
