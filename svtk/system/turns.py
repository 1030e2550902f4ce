"""Where the voice seems to change within one recording.

This only proposes pieces, and errs towards too many. `weighing` decides which are someone else.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from svtk.audio.sound import Audio
from svtk.errors import NoSpeech
from svtk.frontend.cepstra import cepstra
from svtk.frontend.pipeline import extract
from svtk.frontend.speech import CHUNK_SECONDS, speech_frames
from svtk.system.branches.cosine import CosineBranch
from svtk.system.protocols import Branch

BLOCK_SECONDS = 0.4  # of speech frames in one vector
SECTION_SECONDS = 40.0  # of speech that is searched at once, which bounds the memory
LEAST_SECONDS = 5.0  # of speech in a recording that is searched at all
MOST_PIECES = 6  # of one recording, which bounds what a store keeps of it
# These were chosen on LibriSRE's dev set.
FEWEST_BLOCKS = 3  # of a voice
CHANGE_COST = 0.7  # in units of what one block says for its own voice against the other
APART = 0.35  # the `_distance` from which two sets of blocks may be two voices


class _Blocks(NamedTuple):
    """A set of blocks."""

    total: np.ndarray  # the sum of their unit vectors
    number: int


def _distance(first: _Blocks, second: _Blocks) -> float:
    """1 - (the mean cosine across two sets) / (the mean within them), less what chance gives the smaller set."""
    within = sum((each.total @ each.total - each.number) / (each.number - 1) for each in (first, second))
    across = first.total @ second.total * (1 / first.number + 1 / second.number)
    return float(1 - across / max(within, 1e-6) - 0.5 / np.sqrt(min(first.number, second.number)))


def _sets(vectors: np.ndarray, second: np.ndarray) -> list[_Blocks]:
    return [_Blocks(chosen.astype(np.float32) @ vectors, int(chosen.sum())) for chosen in (~second, second)]


def best_path(gains: np.ndarray, cost: float) -> np.ndarray:
    """The (B,) mask with the highest sum of its (B,) gains, less `cost` for each change. It is Viterbi's search."""
    leads = [0.0]  # of the best path that ends inside the mask, over the best that ends outside
    for gain in gains.tolist():
        leads.append(min(max(leads[-1], -cost), cost) + gain)
    path = [leads[-1] > 0]
    for lead in leads[-2:0:-1]:
        path.append(lead > (-cost if path[-1] else cost))
    return np.array(path[::-1])


def _settle(cosines: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """Two-means from this (B,) mask, with turns that last. No block counts towards its own centre."""
    for _ in range(6):
        if not FEWEST_BLOCKS <= second.sum() <= len(second) - FEWEST_BLOCKS:
            return None
        gains = np.zeros(len(second))
        for sign, own in ((-1, ~second), (1, second)):
            near = cosines @ own / (own.sum() - own)
            # The centre of a few blocks is mostly noise, so it has less say.
            gains += sign * own.sum() / (own.sum() + 4) * (near - (near[own].mean() + near[~own].mean()) / 2)
        before, second = second, best_path(gains, CHANGE_COST * max(gains[second].mean() - gains[~second].mean(), 0))
        if np.array_equal(before, second):
            break
    return second if FEWEST_BLOCKS <= second.sum() <= len(second) - FEWEST_BLOCKS else None


def second_voice(vectors: np.ndarray) -> np.ndarray:
    """(B, R) unit vectors of blocks, in time order -> the (B,) mask of one of two voices, or of none."""
    count = len(vectors)
    best, furthest = np.zeros(count, bool), APART
    if count < 2 * FEWEST_BLOCKS:
        return best
    others = 1 - np.eye(count)
    cosines = vectors @ vectors.T * others
    window = np.abs(np.subtract.outer(range(count), range(count))) <= 2
    smooth, near = window / window.sum(1, keepdims=True), cosines.sum(1) / (count - 1)
    axis = np.linalg.eigh(smooth @ ((cosines - near - near[:, None] + near.mean()) * others) @ smooth.T)[1][:, -1]
    # One short turn is found from the oddest two seconds, and a large share from the direction of most change.
    for start in (window[(smooth @ near).argmin()], axis > 0):
        if (found := _settle(cosines, start)) is not None and (apart := _distance(*_sets(vectors, found))) > furthest:
            best, furthest = found, apart
    return best


def cut(audio: Audio, first: int, end: int) -> np.ndarray:
    """The samples of the chunks from `first` up to `end`."""
    return audio.samples[round(first * CHUNK_SECONDS * audio.rate) : round(end * CHUNK_SECONDS * audio.rate)]


def _block_vectors(branch: CosineBranch, audio: Audio, activity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(B, R) unit vectors, and for each chunk the number of its block. A pause is shared by its two neighbours."""
    front_end = branch.analyser.front_end
    speech = speech_frames(cepstra(audio.samples, front_end)[1], front_end, activity)
    frames, step = extract(audio.samples, audio.rate, front_end, speech=speech), front_end.frame_shift / 1000
    times = np.flatnonzero(speech) * step + front_end.frame_length / 2000
    if (count := int(len(frames) * step / BLOCK_SECONDS)) < FEWEST_BLOCKS:
        raise NoSpeech("too little speech")
    starts = np.arange(1, count) * len(frames) // count
    vectors = branch.prepare([branch.analyser.of_frames(block) for block in np.split(frames, starts)])
    borders = (times[starts - 1] + times[starts]) / 2
    return vectors, np.searchsorted(borders, (np.arange(len(activity)) + 0.5) * CHUNK_SECONDS)


def _parts(branch: CosineBranch, audio: Audio, activity: np.ndarray) -> Iterator[tuple[_Blocks, np.ndarray]]:
    """The one or two voices of each section: their blocks, and the numbers of their chunks."""
    spoken = np.flatnonzero(activity)
    sections = np.array_split(spoken, np.ceil(len(spoken) * CHUNK_SECONDS / SECTION_SECONDS))
    edges = [0, *(int(section[0]) for section in sections[1:]), len(activity)]
    for first, end in pairwise(edges):
        with suppress(NoSpeech):  # such a section goes with the main voice
            vectors, blocks = _block_vectors(branch, Audio(cut(audio, first, end), audio.rate), activity[first:end])
            second = second_voice(vectors)
            for side, part in enumerate(_sets(vectors, second)[: 1 + second.any()]):
                yield part, first + np.flatnonzero(second[blocks] == side)


def _choose_branch(branches: Sequence[Branch]) -> CosineBranch | None:
    """The first cosine at the lowest rate that keeps the mean spectrum, which one voice's blocks have in common."""
    lowest = min(branch.analyser.rate for branch in branches)
    cosines = [branch for branch in branches if isinstance(branch, CosineBranch) and branch.analyser.rate == lowest]
    return next((each for each in cosines if each.analyser.front_end.normalise in ("level", "none")), None)


def find_pieces(branches: Sequence[Branch], audio: Audio, activity: np.ndarray) -> np.ndarray:
    """For each chunk of `activity`, the number of its piece, from 0. `audio` is at the branches' lowest rate."""
    pieces, branch = np.zeros(len(activity), np.int8), _choose_branch(branches)
    if branch is None or activity.sum() * CHUNK_SECONDS < LEAST_SECONDS:
        return pieces
    voices: list[_Blocks] = []
    for part, chunks in sorted(_parts(branch, audio, activity), key=lambda pair: -pair[0].number):
        distances = np.array([_distance(voice, part) for voice in voices])
        if (distances > APART).all() and len(voices) < MOST_PIECES:
            pieces[chunks] = len(voices)
            voices.append(part)
        else:
            distances[0] += np.inf if distances.min() > APART else 0  # what fits nowhere must not spoil the first
            pieces[chunks] = nearest = int(distances.argmin())
            voices[nearest] = _Blocks(voices[nearest].total + part.total, voices[nearest].number + part.number)
    return pieces
