"""The bundled system: against a neural network, from a cold start, and on an hour of audio."""

import os
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import soundfile
from measuring import check, in_turn, measure

import svtk
from svtk.corpus.dataset import load_data_dir
from svtk.io.text import read_lines, read_map, write_lines
from svtk.metrics.measure import measure as measure_scores
from svtk.network.embedder import Network
from svtk.network.onnx_file import load_network

BANDS = {16000: 2, 8000: 1}  # a sample rate -> the bands in which the system hears it


def _an_hour(folder: Path) -> tuple[dict[str, np.ndarray], dict[str, list[str]], list[list[str]]]:
    """Int16 samples at 16 kHz, enrolments and key lines: the first models and their own tests, up to an hour."""
    data, audio, models = load_data_dir(str(folder)), {}, {}
    key = [line.split() for _, line in read_lines(str(folder / "trials"))]
    for model, enrolment in data.models.items():
        if sum(map(len, audio.values())) >= 3600 * 16000:
            break
        models[model] = enrolment
        for name in {*enrolment, *(test for own, test, label in key if (own, label) == (model, "target"))} - set(audio):
            samples = svtk.Audio(*data.utterance(name).read()).at(16000).samples
            audio[name] = samples.round().clip(-32768, 32767).astype(np.int16)
    return audio, models, [line for line in key if line[0] in models and line[1] in audio]


def _embed(network: Network, audio: dict[str, np.ndarray]) -> tuple[dict[str, np.ndarray], float, float]:
    """Unit embeddings of all the frames, the CPU seconds of the network alone, and those with its filter bank."""
    vectors, inside, begun = {}, 0.0, time.process_time()
    for name, samples in audio.items():
        bands = network.input.bands(svtk.Audio(samples, 16000))[0]
        start = time.process_time()
        vector = network.embed(bands, np.ones(len(bands), bool))
        inside += time.process_time() - start
        vectors[name] = vector / np.linalg.norm(vector)
    return vectors, inside, time.process_time() - begun


def against_network(network: Path, speech: Path) -> None:
    audio, models, key = _an_hour(speech)
    for rate in BANDS:
        os.makedirs(folder := f"hour{rate}", exist_ok=True)
        for number, samples in enumerate(audio.values()):
            soundfile.write(f"{folder}/{number}.wav", svtk.Audio(samples, 16000).at(rate).samples, rate)
        write_lines(f"{folder}/wav.scp", (f"{name} {folder}/{number}.wav" for number, name in enumerate(audio)))
        write_lines(f"{folder}/spk2utt", (" ".join([model, *members]) for model, members in models.items()))
        write_lines(f"{folder}/trials", map(" ".join, key))
    score = "svtk apply-system --nj 1 hour{0} scores{0}".format
    before = [measure(score(rate)).seconds for rate in BANDS]
    vectors, theirs, peer = _embed(load_network(str(network), "3d-speaker"), audio)
    alone, ours = _embed(load_network(), audio)[1:]
    print(f"{sum(map(len, audio.values())) / 16000 / 60:.0f} minutes in {len(audio)} files; CAM++ alone {theirs:.1f} s")
    print(f"Samples to embeddings: CAM++ {peer:.1f} s, the shipped network {ours:.2f} s, ratio {peer / ours:.1f}")
    for (rate, bands), first in zip(BANDS.items(), before, strict=True):
        seconds = median([first, measure(score(rate)).seconds, measure(score(rate)).seconds])
        print(f"apply-system at {rate} Hz: {seconds:.2f} s, ratio {theirs / seconds:.1f}; ", end="")
        print(f"one run of our network for each band takes {bands * alone / seconds:.0%} of that")
    centres = {model: np.mean([vectors[name] for name in members], axis=0) for model, members in models.items()}
    write_lines("cosines", (f"{model} {test} {centres[model] @ vectors[test]}" for model, test, _ in key))
    eers = [measure_scores(name, "hour16000/trials").eer_percent for name in ("scores16000", "scores8000", "cosines")]
    check(max(eers) < 25, "the EERs are {:.1f}% and {:.1f}% (svtk), and {:.1f}% (the network)".format(*eers))


def _milliseconds(call: Callable[[], object]) -> float:
    return 1000 * median(timeit.repeat(call, timer=time.process_time, number=1, repeat=21))


def verify() -> None:
    """The audio is dev's with its spectrum mirrored above 4 kHz, so that every branch runs."""
    paths = list(read_map("pcm.scp").values())
    speech = np.concatenate([soundfile.read(path, dtype="int16")[0] for path in paths[:20]])[: 60 * 8000]
    for number in range(2):
        soundfile.write(f"short{number}.wav", np.repeat(speech[80000 * number :][:80000], 2), 16000)
    (cold,) = in_turn("svtk verify --enroll short0.wav --test short1.wav", rounds=5)
    (floor,) = in_turn("python -c 'import click, numpy, soundfile, soxr'", rounds=5)
    print(f"Two files of 10 s, from a cold start: {cold:.2f} s; Python with the libraries alone {floor:.2f} s")
    system = svtk.load_system()
    known = system.enrolment("short0.wav")
    both = _milliseconds(lambda: system.verify("short0.wav", "short1.wav"))
    enrolled = _milliseconds(lambda: system.verdict(known, system.test_side("short1.wav"), 0))
    print(f"The same with the system loaded: {both:.0f} ms; with the speaker enrolled too: {enrolled:.0f} ms")
    with soundfile.SoundFile("hour.wav", "w", 48000, 2) as file:
        for _ in range(60):
            file.write(np.repeat(np.column_stack([speech, speech[::-1]]), 6, axis=0))
    print(f"An hour of 48 kHz stereo: {measure('svtk verify --enroll hour.wav:A --test short1.wav')}")
    os.remove("hour.wav")
