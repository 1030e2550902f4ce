"""The diarizer's numerics, against brute force, SciPy and planted speakers."""

import itertools

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from svtk.diarization.blocks import IN_PAUSE, cut_blocks, window_edges
from svtk.diarization.clustering import find_speakers, with_opening
from svtk.diarization.linkage import average_linkage, cut_tree, renumbered
from svtk.diarization.resegmentation import best_path
from svtk.diarization.similarity import similarity


def test_the_best_path_is_the_best_of_all_paths(rng):
    paths = np.array(list(itertools.product(range(3), repeat=6)))
    for _ in range(50):
        scores, costs = rng.normal(size=(6, 3)), rng.uniform(0, 2, 5)
        totals = scores[np.arange(6), paths].sum(1) - (np.diff(paths) != 0) @ costs
        assert best_path(scores, costs).tolist() == paths[totals.argmax()].tolist()


def test_linkage_equals_scipys_with_each_item_repeated_by_its_weight(rng):
    points, weights = rng.normal(size=(40, 3)), rng.integers(1, 4, 40)
    distances, copies = np.linalg.norm(points - points[:, None], axis=2), np.repeat(np.arange(40), weights)
    theirs = hierarchy.linkage(squareform(distances[np.ix_(copies, copies)]), "average")
    merges = average_linkage(-distances, weights)
    assert [-merge.score for merge in merges] == pytest.approx(theirs[-39:, 2])
    for count in (1, 2, 7, 40):
        expected = renumbered(hierarchy.fcluster(theirs, count, "maxclust"))
        assert cut_tree(merges, clusters=count)[copies].tolist() == expected.tolist()
    expected = renumbered(hierarchy.fcluster(theirs, 1.5, "distance"))
    assert cut_tree(merges, -1.5)[copies].tolist() == expected.tolist()


def test_linkage_ends_on_ties_and_on_one_item():
    assert cut_tree(average_linkage(np.ones((5, 5)), np.ones(5)), 1).tolist() == [0] * 5
    assert cut_tree(average_linkage(np.ones((1, 1)), np.ones(1)), 1).tolist() == [0]


def test_blocks_are_cut_at_dips_and_in_the_middle_of_pauses():
    levels, activity = np.tile(np.abs(np.arange(12) - 5.6), 6), np.ones(72, bool)
    activity[25:35] = False
    blocks = cut_blocks(levels, activity)
    assert np.flatnonzero(np.diff(blocks.numbers)).tolist() == [5, 17, 29, 41, 53, 65]
    assert blocks.costs[2] == IN_PAUSE < np.delete(blocks.costs, 2).min()


def heard(truth, rng, contrast=0.5):
    """Windows are means of their blocks, so those that overlap are alike whoever speaks."""
    blocks = rng.normal(size=(len(truth), 100)) + contrast * rng.normal(size=(truth.max() + 1, 100))[truth] + 3
    edges = window_edges(len(truth))
    return similarity(np.array([blocks[first:end].mean(0) for first, end in edges]), edges, len(truth))


@pytest.mark.parametrize("turns", [[0, 1] * 8, [0, 0, 0, 1] * 4, [0, 1, 2, 3, 0, 2, 1, 0] * 3])
def test_planted_speakers_are_found(rng, turns):
    truth = np.repeat(turns, 10)
    costs = np.where(np.diff(np.arange(len(truth)) // 10), IN_PAUSE, 1)
    found = find_speakers(heard(truth, rng), costs)
    table = np.eye(found.max() + 1)[found].T @ np.eye(truth.max() + 1)[truth]
    assert table.max(1).sum() >= 0.97 * len(truth)  # no speaker that it found is a mixture
    assert len(table) <= truth.max() + 2  # it may err towards too many, which a calibration then merges


def test_at_least_as_many_speakers_as_are_asked_for(rng):
    assert find_speakers(heard(np.zeros(100, int), rng), np.ones(99), fewest=5).max() >= 4


@pytest.mark.parametrize("length", [6, 16])
def test_an_opening_ends_where_the_voice_changes(rng, length):
    truth = (np.arange(50) >= length).astype(int)
    found = with_opening(heard(truth, rng, 1), np.ones(49), 0 * truth)
    assert (np.diff(found) >= 0).all() and (found != truth).sum() <= 2  # the hop of the windows
