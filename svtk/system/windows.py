"""From a recording's speech to candidate speakers, with the vectors that a system's analysers give its windows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

import numpy as np

from svtk.audio.sound import Audio
from svtk.diarization.blocks import Blocks, cut_blocks, window_edges
from svtk.diarization.clustering import find_speakers, with_opening, without_doubles
from svtk.diarization.similarity import Similarity, combined, of_blocks, similarity
from svtk.errors import NoSpeech
from svtk.frontend.cepstra import cepstra
from svtk.frontend.detector import RATE
from svtk.frontend.pipeline import extract
from svtk.frontend.settings import FrontEnd
from svtk.frontend.speech import CHUNK_SECONDS, chunk_levels, speech_frames
from svtk.system.analysers import GmmAnalyser
from svtk.system.branches.network import EmbeddingBranch
from svtk.system.protocols import Branch
from svtk.system.recordings import Speech
from svtk.vectors.supervectors import unit_length

SECTION_SECONDS = 150.0  # of speech that is clustered at once, so that time and memory grow as the duration does
GMM_WEIGHT = 0.6  # against the network's 1: a GMM places a change more exactly, but also hears the words


def _block_starts(speech: np.ndarray, front_end: FrontEnd, blocks: Blocks) -> np.ndarray:
    """(B + 1,): where each block starts among the frames of the (T,) mask `speech`, and where the last ends."""
    centres = (np.flatnonzero(speech) * front_end.frame_shift + front_end.frame_length / 2) / 1000
    numbers = blocks.numbers.take((centres / CHUNK_SECONDS).astype(int), mode="clip")
    return numbers.searchsorted(np.arange(len(blocks.costs) + 2))


def _embeddings(
    branch: EmbeddingBranch, audio: Audio, activity: np.ndarray, blocks: Blocks
) -> tuple[np.ndarray, np.ndarray]:
    """The (W, R) unit vectors of overlapping windows, and their (W, 2) edges among the blocks."""
    network, edges = branch.analyser.network, window_edges(len(blocks.costs) + 1)
    bands, log_energy = network.input.bands(audio)
    speech = speech_frames(log_energy, network.input.front_end, activity)
    bands, starts = bands[speech], _block_starts(speech, network.input.front_end, blocks)
    edges = edges[starts[edges[:, 0]] < starts[edges[:, 1]]]
    vectors = unit_length(np.array([network.embed(bands[a:b], np.ones(b - a, bool)) for a, b in starts[edges]]))
    return unit_length(vectors - branch.projection.mean) if branch.projection else vectors, edges


def _by_gmm(analyser: GmmAnalyser, audio: Audio, activity: np.ndarray, blocks: Blocks) -> Similarity:
    """From a supervector for each block: the offsets of its frames from the recording's own mean in each component."""
    front_end, count = analyser.front_end, len(blocks.costs) + 1
    speech = speech_frames(cepstra(audio.samples, front_end)[1], front_end, activity)
    frames = extract(audio.samples, audio.rate, front_end, speech=speech)
    starts = _block_starts(speech, front_end, blocks)
    edges = np.flatnonzero(np.diff(starts))[:, None] + np.arange(2)
    statistics = analyser.statistics([analyser.of_frames(frames[first:end]) for first, end in starts[edges]])
    sums, counts = statistics[..., :-1], statistics[..., -1:]
    offsets = (sums - counts * (sums.sum(0) / (counts.sum(0) + 4))) / (counts + 1)
    return similarity(offsets.reshape(len(edges), -1), edges, count, GMM_WEIGHT)


def _section(
    branches: Sequence[Branch], speech: Speech, first: int, end: int, fewest: int, opening: bool
) -> np.ndarray:
    """The speaker of each chunk from `first` up to `end`.

    It uses the last network of the widest band, and one GMM, where the system has them. More GMMs gained nothing.
    """
    networks = [each for each in branches if isinstance(each, EmbeddingBranch) and each.analyser in speech.analysers]
    networks.sort(key=lambda each: (each.analyser.rate, each.projection is not None))
    gmms = [each for each in speech.analysers if isinstance(each, GmmAnalyser)]
    gmms.sort(key=lambda each: (each.rate, each.front_end.normalise != "mean-variance"))
    sound, activity = partial(speech.joined, np.array([[first, end]])), speech.activity[first:end]
    blocks = cut_blocks(chunk_levels(sound(RATE))[1][: end - first], activity)
    count, parts, cosines = len(blocks.costs) + 1, [], None
    with suppress(NoSpeech):  # a front end may be stricter than the detector
        if networks:
            vectors, edges = _embeddings(networks[-1], sound(networks[-1].analyser.rate), activity, blocks)
            parts.append(similarity(vectors, edges, count))
            if networks[-1].projection:  # only then are they centred; a common part would make all voices doubles
                cosines = of_blocks(vectors @ vectors.T, edges, count)
        if gmms:
            parts.append(_by_gmm(gmms[0], sound(gmms[0].rate), activity, blocks))
    if not parts:
        return np.zeros(end - first, int)
    labels = find_speakers(alike := combined(parts), blocks.costs, fewest)
    labels = with_opening(alike, blocks.costs, labels) if opening else labels
    labels = without_doubles(cosines, labels, fewest) if cosines else labels
    return labels[blocks.numbers]


def candidates(branches: Sequence[Branch], speech: Speech, fewest: int, opening: bool) -> Iterator[np.ndarray]:
    """The rising numbers of the chunks of each speaker of each section: at least `fewest` in all, if that can be.

    With `opening`, the likeliest greeting is tried as one of them.
    """
    spoken = np.flatnonzero(speech.activity)
    sections = np.array_split(spoken, np.ceil(len(spoken) * CHUNK_SECONDS / SECTION_SECONDS))
    for first, end in pairwise([0, *(int(section[0]) for section in sections[1:]), len(speech.activity)]):
        labels = _section(branches, speech, first, end, -(-fewest // len(sections)), opening and not first)
        yield from (first + np.flatnonzero(labels == label) for label in range(labels.max() + 1))
