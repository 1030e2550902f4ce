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
from svtk.gmm.adaptation import labelled_statistics, map_means
from svtk.system.analysers import GmmAnalyser
from svtk.system.branches.network import EmbeddingBranch
from svtk.system.protocols import Branch
from svtk.system.recordings import Speech, Summaries
from svtk.vectors.supervectors import unit_length

SECTION_SECONDS = 150.0  # of speech that is clustered at once, so that time and memory grow as the duration does
GMM_WEIGHT = 0.6  # against the network's 1: a GMM places a change more exactly, but also hears the words


def _block_starts(speech: np.ndarray, front_end: FrontEnd, blocks: Blocks) -> np.ndarray:
    """(B + 1,): where each block starts among the frames of the (T,) mask `speech`, and where the last ends."""
    centres = (np.flatnonzero(speech) * front_end.frame_shift + front_end.frame_length / 2) / 1000
    numbers = blocks.numbers.take((centres / CHUNK_SECONDS).astype(int), mode="clip")
    return numbers.searchsorted(np.arange(len(blocks.costs) + 2))


def _embeddings(
    branch: EmbeddingBranch, audio: Audio, activity: np.ndarray, blocks: Blocks, known: Summaries
) -> tuple[np.ndarray, np.ndarray]:
    """The (W, R) unit vectors of overlapping windows, and their (W, 2) edges among the blocks."""
    analyser, edges = branch.analyser, window_edges(len(blocks.costs) + 1)
    heard = analyser.hear(audio, activity)
    starts = _block_starts(heard.mask, analyser.network.input.front_end, blocks)
    edges = edges[starts[edges[:, 0]] < starts[edges[:, 1]]]
    vectors, whole = analyser.network.embed_spans(heard.bands, heard.mask, starts[edges])
    if whole is not None:
        known[analyser] = analyser.summary(heard.seconds, whole)
    vectors = unit_length(vectors)
    return unit_length(vectors - branch.projection.mean) if branch.projection else vectors, edges


def _by_gmm(analyser: GmmAnalyser, audio: Audio, activity: np.ndarray, blocks: Blocks, known: Summaries) -> Similarity:
    """From a supervector for each block: the offsets of its frames from the recording's own mean in each component."""
    front_end, ubm, count = analyser.front_end, analyser.ubm, len(blocks.costs) + 1
    speech = speech_frames(cepstra(audio.samples, front_end)[1], front_end, activity)
    frames = extract(audio.samples, audio.rate, front_end, speech=speech)
    lengths = np.diff(_block_starts(speech, front_end, blocks))
    edges = np.flatnonzero(lengths)[:, None] + np.arange(2)
    labels = np.arange(len(edges), dtype=np.int32).repeat(lengths[lengths > 0])
    statistics, likelihood = labelled_statistics(ubm, frames, labels[:, None], len(edges))
    whole, counts = statistics.sum(0), statistics[..., -1:].repeat(ubm.dim + 1, 2)  # broadcasting them is slow
    if front_end.uses_detector:  # any other chooses its own frames of the whole
        known[analyser] = analyser.summary(whole, likelihood)
    # Each block's last column becomes 0.
    statistics -= counts * np.column_stack([map_means(ubm, whole, 4) - ubm.centre, np.ones(ubm.size, np.float32)])
    counts += 1
    counts *= ubm.standardisers[1]
    statistics /= counts
    return similarity(statistics.reshape(len(edges), -1), edges, count, GMM_WEIGHT)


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
    # If the section is the whole recording, its summaries come almost free.
    known = speech.summaries if len(activity) == len(speech.activity) else {}
    with suppress(NoSpeech):  # a front end may be stricter than the detector
        if networks:
            vectors, edges = _embeddings(networks[-1], sound(networks[-1].analyser.rate), activity, blocks, known)
            parts.append(similarity(vectors, edges, count))
            if networks[-1].projection:  # only then are they centred; a common part would make all voices doubles
                cosines = of_blocks(vectors @ vectors.T, edges, count)
        if gmms:
            parts.append(_by_gmm(gmms[0], sound(gmms[0].rate), activity, blocks, known))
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
