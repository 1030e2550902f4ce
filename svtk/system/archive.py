"""Comparing many recordings with one another: grouping them by speaker, and checking their labels.

Their records are too large to hold, so they lie in a file. A network's embeddings are small, and say which pairs are
worth the whole system's ratio.
"""

from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np

from svtk.diarization.linkage import Merge, average_linkage, cut_tree, labels_after
from svtk.progress import progress
from svtk.system.branches.cosine import CosineBranch
from svtk.system.branches.network import EmbeddingBranch
from svtk.system.branches.plda import PldaBranch
from svtk.system.recordings import Recording
from svtk.system.system import System
from svtk.system.voices import ratio_matrix

BLOCK = 256  # records in memory, on each edge of a matrix
EVERY_PAIR = 1000  # recordings: up to so many, clustering has the whole system's ratio of every pair
WITNESSES = 3  # of each of two clusters, whose ratios judge their merging among more recordings
OWN, RIVAL = 16, 6  # recordings of its own label, and of each near one, that a recording is compared with


def records_of(system: System, recording: Recording) -> np.ndarray:
    """The recording as a model and then as a test; or as one record, where the system makes no difference."""
    alike = all(isinstance(each, CosineBranch | PldaBranch | EmbeddingBranch) for each in system.branches)
    alike = alike and all(each.models is each.tests for each in system.cohorts if each)
    return np.concatenate([*([] if alike else [system.models([[recording]])]), system.tests([recording])])


class Archive:
    """The records of N recordings, in an empty temporary file that the caller has opened."""

    def __init__(self, system: System, file: IO[bytes]) -> None:
        self.system, self.size, self._file, self._each = system, 0, file, 1
        networks = [number for number in system.used(False) if isinstance(system.branches[number], EmbeddingBranch)]
        self._field, self._embeddings = f"branch{networks[-1]}" if networks else None, list[np.ndarray]()

    def add(self, records: np.ndarray) -> None:
        """One more recording, from `records_of`. All are added before any is compared."""
        self._file.write(records.tobytes())
        self.size, self._each = self.size + 1, len(records)
        self._embeddings += [records[self._field][0].copy()] if self._field else []

    def embeddings(self) -> np.ndarray | None:
        """(N, R) unit vectors, if the system has a network."""
        return np.array(self._embeddings) if self._field else None

    def _read(self, rows: np.ndarray, as_tests: bool) -> np.ndarray:
        """Read and not mapped, since mapped pages stay in the process's memory."""
        records = np.empty(len(rows), self.system.side_type)
        for place, row in enumerate(rows.tolist()):
            self._file.seek((row * self._each + as_tests * (self._each - 1)) * records.itemsize)
            self._file.readinto(records[place : place + 1].view(np.uint8))  # type: ignore[attr-defined]
        return records

    def ratios(self, rows: np.ndarray, columns: np.ndarray, guarded: bool) -> np.ndarray:
        """The (K, L) ratios of some recordings against others. `guarded` is as for `System.compare`."""
        result = np.empty((len(rows), len(columns)), np.float32)
        for top in range(0, len(rows), BLOCK):
            models = self._read(rows[top : top + BLOCK], as_tests=False)
            for left in range(0, len(columns), BLOCK):
                tests = self._read(columns[left : left + BLOCK], as_tests=True)
                result[top : top + BLOCK, left : left + BLOCK] = ratio_matrix(self.system, models, tests, guarded)
        return result


def _spread(rows: Sequence[int] | np.ndarray, most: int) -> np.ndarray:
    """At most so many of the rows, evenly apart."""
    return np.asarray(rows)[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]


def _judged(archive: Archive, merges: list[Merge], least: float) -> Iterator[Merge]:
    """Those merges of the embeddings' tree that the whole system bears out.

    Where it does not, the larger cluster goes on up the tree, so that one stray recording parts no speaker.
    """
    members = {row: [row] for row in range(archive.size)}
    for first, second, _ in progress(merges, "merges"):
        larger, smaller = sorted((members[first], members.pop(second)), key=len, reverse=True)
        members[first] = larger
        ratio = archive.ratios(_spread(larger, WITNESSES), _spread(smaller, WITNESSES), guarded=True).mean().item()
        if ratio >= least:
            yield Merge(larger[0], smaller[0], ratio)
            larger += smaller


def cluster(archive: Archive, least: float, count: int | None = None) -> np.ndarray:
    """(N,) speakers, from 0: clusters merge while their mean ratio is `least` or more, or until there are `count`."""
    rows, weights, vectors = np.arange(archive.size), np.ones(archive.size), archive.embeddings()
    if vectors is None or archive.size <= EVERY_PAIR:
        ratios = archive.ratios(rows, rows, guarded=count is None)
        return cut_tree(average_linkage((ratios + ratios.T) / 2, weights), least, count)
    merges = average_linkage(vectors @ vectors.T, weights)
    return cut_tree(merges, clusters=count) if count else labels_after(list(_judged(archive, merges, least)), len(rows))


class LabelCheck(NamedTuple):
    """How well one recording fits its label. A ratio against a label is the median of those against its recordings."""

    row: int
    own: float | None  # None if the label has no other recording
    rival: int | None  # the likeliest other label; None if there is none
    against_rival: float | None

    @property
    def margin(self) -> float:
        """By how much its own label is likelier than both the rival and a stranger. Below 0 it is in doubt."""
        return (self.own or 0) - max(self.against_rival or 0, 0)


def audit(archive: Archive, labels: np.ndarray) -> tuple[list[LabelCheck], dict[tuple[int, int], float]]:
    """From (N,) labels that count from 0: a check of each recording, and the ratios of the labels that are nearest."""
    groups = np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])
    vectors, checks, pairs = archive.embeddings(), [], {}
    if vectors is not None:
        centres = np.array([vectors[rows].sum(0) for rows in groups])
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    for label, rows in enumerate(progress(groups, "speakers")):
        near = np.arange(len(groups)) if vectors is None else np.argsort(-vectors[rows] @ centres.T)[:, :3]
        rivals = np.setdiff1d(near, label).tolist()
        chosen = [_spread(rows, OWN), *(_spread(groups[rival], RIVAL) for rival in rivals)]
        ratios = archive.ratios(rows, np.concatenate(chosen), guarded=False)
        own, *others = np.split(ratios, np.cumsum(list(map(len, chosen)))[:-1], axis=1)
        medians = np.array([np.median(each, axis=1) for each in others]).reshape(len(rivals), len(rows))
        for row, mine, theirs in zip(rows.tolist(), own, medians.T, strict=True):
            fit = np.median(mine[chosen[0] != row]).item() if len(rows) > 1 else None
            best = (rivals[theirs.argmax()], theirs.max().item()) if rivals else (None, None)
            checks.append(LabelCheck(row, fit, *best))
        for rival, witnesses, theirs in zip(rivals, chosen[1:], medians, strict=True):
            if np.median(theirs) > 0:  # that two labels are one person is an accept, so it needs the guard
                ratio = np.median(archive.ratios(chosen[0], witnesses, guarded=True)).item()
                pairs[min(label, rival), max(label, rival)] = ratio
    return checks, pairs
