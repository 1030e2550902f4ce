"""Audio to a network's speaker embeddings."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from svtk.audio.sound import Audio
from svtk.errors import NoSpeech
from svtk.frontend.speech import speech_frames, voice_activity
from svtk.io.files import all_or_nothing, is_stream
from svtk.io.provenance import Record
from svtk.io.tables.specifiers import parse_specifier
from svtk.io.tables.writing import write_table
from svtk.jobs.local import allowed_cores
from svtk.jobs.pool import Pool
from svtk.network.embedder import SHORTEST, Network
from svtk.network.inputs import FRAMES_A_SECOND, RATE
from svtk.network.onnx_file import load_network
from svtk.stages.audio.recordings import Recordings
from svtk.stages.audio.speech import frame_times, open_labels

IN_PROCESS = Pool()
log = logging.getLogger(__name__)


def _embed_share(
    network: Network, vad: str, speech: str | None, segments: str | None, recordings: Recordings
) -> list[tuple[str, np.ndarray]]:
    front_end = replace(network.input.front_end, vad=vad)
    labels = open_labels(speech, recordings, segments, network.input.front_end)

    def embed(key: str, audio: Audio) -> Iterator[tuple[str, np.ndarray]]:
        if len(audio.samples) and not audio.samples.any():
            raise NoSpeech("no speech: the samples are all zeros")
        audio = audio.at(RATE)
        bands, log_energy = network.input.bands(audio)
        if labels:
            mask = labels.at(key, audio, frame_times(audio, front_end))
        else:
            activity = voice_activity(audio) if front_end.uses_detector else None
            mask = speech_frames(log_energy, front_end, activity)
        if mask.sum() < SHORTEST:  # the embeddings of a few frames are all alike, whoever speaks
            wanted, found = SHORTEST / FRAMES_A_SECOND, mask.sum() / FRAMES_A_SECOND
            raise NoSpeech(f"too little speech: expected {wanted:g} s, found {found:.2f} s")
        yield key, network.embed(bands, mask)

    return list(recordings.map(embed))


@all_or_nothing()
def extract_embeddings(
    wavs: str, vectors: str, *, model: str | None = None, model_kind: str | None = None, vad: str = "network",
    segments: str | None = None, speech: str | None = None, skip_bad: bool = False, pool: Pool = IN_PROCESS,
) -> None:  # fmt: skip
    """Write the table `vectors`: an (R,) embedding for each utterance of `wavs`, from the ONNX file `model`.

    With no `model` it is the shipped network.

    The network hears the frames that `speech` labels, a table or an RTTM file; or else those that the detector `vad`
    finds, which is "network" or "none".
    """
    network, recordings = load_network(model, model_kind), Recordings.open(wavs, segments, skip_bad)
    pairs, lenient = list(recordings.utterances.items()), skip_bad or parse_specifier(wavs).permissive
    if speech and is_stream(speech.split(":", 1)[-1]):
        log.info("labels from a pipe can be read only once, so one process does all the work")
        pool = IN_PROCESS
    # Runs of the list, so that the segments of one recording are cut from one decoding.
    edges = np.unique(np.linspace(0, len(pairs), 1 + (pool.jobs or allowed_cores())).astype(int))
    shares = [Recordings(wavs, dict(pairs[start:end]), lenient) for start, end in pairwise(edges)]
    done = pool.map(partial(_embed_share, network, vad, speech, segments), shares, "shares of the audio")
    record = Record("vectors", {"network": network.digest, "model_kind": network.kind}, transforms=[])
    write_table(vectors, record, (pair for share in done for pair in share))
