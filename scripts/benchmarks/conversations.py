"""Diarization against CAM++ and over nine hours, and the clustering of 20,000 recordings."""

import os
import time
from pathlib import Path

import numpy as np
import soundfile
from measuring import check, measure

import svtk
from svtk.audio.rttm import read_rttm
from svtk.diarization.blocks import cut_blocks, window_edges
from svtk.frontend.speech import CHUNK_SECONDS, chunk_levels, voice_activity
from svtk.io.text import read_map, write_lines
from svtk.network.inputs import FRAMES_A_SECOND
from svtk.network.onnx_file import load_network

HOURS = 9  # a recording may have 2^29 samples, which is 9.3 hours at 16 kHz
TIMED_WINDOWS = 400  # of the peer's, whose time for the others follows from their number


def _talk(path: str, hours: float) -> None:
    """Four of dev's speakers in turns of 4 s, at 16 kHz. The spectrum is mirrored, so that every branch runs."""
    files: dict[str, list[str]] = {}
    for key, name in read_map("pcm.scp").items():
        files.setdefault(key.partition("-")[0], []).append(name)
    most = sorted(files.values(), key=len)[-4:]
    voices = [np.concatenate([soundfile.read(name, dtype="int16")[0] for name in own]) for own in most]
    with soundfile.SoundFile(path, "w", 16000, 1) as file:
        for turn in range(round(900 * hours)):
            start = turn // 4 * 32000 % (len(voice := voices[turn % 4]) - 32000)
            file.write(np.repeat(voice[start : start + 32000], 2))


def _peer_seconds(network: Path, path: str) -> float:
    """The CPU seconds in which CAM++ embeds the diarizer's windows, and does nothing else."""
    audio, peer = svtk.read_audio(path), load_network(str(network), "3d-speaker")
    blocks = cut_blocks(chunk_levels(audio)[1], activity := voice_activity(audio))
    starts = np.append(0, np.bincount(blocks.numbers, activity).cumsum()) * CHUNK_SECONDS * FRAMES_A_SECOND
    windows = starts.astype(int)[window_edges(len(starts) - 1)]
    bands, begun = peer.input.bands(audio)[0], time.process_time()
    for first, end in (timed := windows[:: max(1, len(windows) // TIMED_WINDOWS)]):
        peer.embed(bands[first:end], np.ones(end - first, bool))
    return (time.process_time() - begun) * len(windows) / len(timed)


def diarize(network: Path | None, size: float) -> None:
    costs = []
    for hours in (1, HOURS * size):
        _talk("talk.wav", hours)
        costs.append(measure("svtk diarize --nj 1 talk.wav >talk.rttm"))
        print(f"Diarizing {hours:g} h: {costs[-1]}", flush=True)
        check((found := len({turn.speaker for turn in read_rttm("talk.rttm")})) >= 4, f"{found} voices for 4 speakers")
        if network and len(costs) == 1:
            peer = _peer_seconds(network, "talk.wav")
            print(f"CAM++ on the same windows: {peer:.1f} s, ratio {peer / costs[0].seconds:.1f}", flush=True)
    print(f"{HOURS * size:g} times the audio takes {costs[1].seconds / costs[0].seconds:.1f} times as long")
    os.remove("talk.wav")


def cluster(size: float) -> None:
    """Each recording is 2 s of one of dev's, so that the time is mostly the clustering's."""
    sources, count = list(read_map("pcm.scp").values()), round(20000 * size)
    os.makedirs("clips", exist_ok=True)
    for number in range(count):
        start = number // len(sources) * 2000
        samples = soundfile.read(sources[number % len(sources)], 16000, start, dtype="int16")[0]
        soundfile.write(f"clips/{number}.wav", samples, 8000)
    write_lines("clips.scp", (f"{number} clips/{number}.wav" for number in range(count)))
    # A clip may hold too little speech, which the command names and goes past.
    cost = measure("svtk cluster --nj 1 scp:clips.scp >groups || test -s groups")
    groups = read_map("groups")
    print(f"Clustering {len(groups)} recordings into {len(set(groups.values()))} groups: {cost}")
