"""Whole recipes: on two jobs, in a sweep, against an earlier release, and on a corpus of VoxCeleb1's shape."""

import json
import os
import shlex
import shutil
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
from measuring import Cost, check, measure

from svtk.io.text import read_map, write_lines
from svtk.jobs.lineage import stamps_in_order
from svtk.metrics.measure import measure as measure_scores
from svtk.system.training.calibrate import MIN_SPEAKERS


def two_jobs() -> None:
    """Wall time of the Taylor recipe's split steps, with their splitting and merging, up to the paper's system.

    Each job gets one core, as on a cluster: left free, one job's pipeline of two stages would already use both.
    """
    seconds: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for jobs in (1, 2):
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:jobs]))
        measure(f"taskset -c {cores} root/recipes/taylor/run.sh --nj {jobs} --stop-stage 3 corpus nj{jobs}")
    for name in Path("nj2/steps/order").read_text().split():
        one, two = (json.loads(Path(f"nj{jobs}/steps/{name}.json").read_bytes()) for jobs in (1, 2))
        if two["jobs"] > 1:
            for kind in (name.partition("/")[0], "all", "heavy (5 s or more)" if one["seconds"] >= 5 else "light"):
                seconds[kind][0] += one["seconds"]
                seconds[kind][1] += two["seconds"]
    for kind, (one, two) in sorted(seconds.items()):
        print(f"{kind}: one job {one:.1f} s, two jobs {two:.1f} s, ratio {one / two:.2f}")
    measure("rm -r nj1 nj2")


def sweep() -> None:
    """Five values of the Taylor SVMs' C, against one run of the whole recipe."""
    measure("rm -rf one-run sweep")
    one = measure("root/recipes/taylor/run.sh --nj 1 corpus one-run")
    five = measure("svtk sweep taylor --nj 1 --set taylor-svm.cost=0.01,0.1,1,10,100 corpus sweep 2>sweep.log")
    extractions = Path("sweep.log").read_text().count("feats/taylor/train: done")
    print(f"one run {one}, the sweep {five}, ratio {five.seconds / one.seconds:.2f}; {extractions} extraction of train")
    ours = Path("sweep/points/taylor-012/taylor-svm.cost=10/dev").read_bytes()
    check(ours == Path("one-run/scores/dev/taylor-012").read_bytes(), "at the default C, dev's scores are equal")


def _require_as_accurate(recipe: str, ours: str, theirs: str) -> None:
    """Commit 9bed8ec added noise to the end of GSM files, so its UBMs differ. Ours must pass accuracy.py's limits."""
    gaps = []
    for path in sorted(path for name in ("dev", "eval") for path in Path(ours, "scores", name).glob("[!.]*")):
        key = f"{ours}/data/{path.parent.name}/trials"
        now, earlier = (measure_scores(str(exp / path.relative_to(ours)), key) for exp in (ours, theirs))
        gaps.append(now.eer_percent - earlier.eer_percent)
    measure(f"'{sys.executable}' root/scripts/accuracy.py {recipe} {ours}")
    changes = f"{np.mean(gaps):+.2f} points on average, from {min(gaps):+.2f} to {max(gaps):+.2f}"
    check(np.mean(gaps) < 0.3, f"the EERs of {len(gaps)} score files have changed by {changes}")


def against_earlier(checkout: Path, recipes: list[str] | None) -> None:
    """Each of the papers' recipes, whole, here and in an earlier checkout with its own .venv."""
    old = shlex.quote(str(checkout))
    for words in recipes or ["taylor", "fsvm"]:
        name, _, options = words.partition(" ")
        run = f"recipes/{name}/run.sh --nj 1 {options} corpus"
        measure("rm -rf now earlier")
        theirs = measure(f"unset PYTHONPATH; PATH={old}/.venv/bin:$PATH {old}/{run} earlier")
        ours = measure(f"root/{run} now")
        print(f"recipes/{words}: now {ours}, earlier {theirs}, ratio {theirs.seconds / ours.seconds:.2f}")
        _require_as_accurate(name, "now", "earlier")
    measure("rm -r now earlier")


def _write_set(name: str, speakers: int, distinct: int, trials: int, rng: np.random.Generator) -> None:
    """125 utterances of 8 s at 16 kHz for each speaker, cut from dev. Only `distinct` of the 125 are separate files."""
    sources = [path for path in read_map("pcm.scp").values() if soundfile.info(path).duration > 9]
    os.makedirs(f"vox/{name}/wav")
    wavs = {}
    for speaker in range(speakers):
        own = sources[rng.integers(len(sources) - 5) :][:5]  # neighbours, mostly of one voice
        for number in range(125):
            path = os.path.abspath(f"vox/{name}/wav/{speaker}-{number % distinct}.wav")
            wavs[f"{name}{speaker:04d}-{number:03d}"] = path
            if number < distinct:
                samples = soundfile.read(own[number % 5])[0]
                crop = samples[rng.integers(len(samples) - 64000) :][:64000] * rng.uniform(0.3, 1)
                soundfile.write(path, np.repeat(crop, 2), 16000)
    keys = list(wavs)
    write_lines(f"vox/{name}/wav.scp", map(" ".join, wavs.items()))
    write_lines(f"vox/{name}/utt2spk", (f"{key} {key[:-4]}" for key in keys))
    if trials:  # between single files, as in VoxCeleb's lists
        cells = np.sort(rng.choice((len(keys) // 2) ** 2, min(trials, (len(keys) // 2) ** 2), replace=False))
        pairs = ((keys[2 * i], keys[2 * j + 1]) for i, j in zip(*np.divmod(cells, len(keys) // 2), strict=True))
        write_lines(f"vox/{name}/trials", (f"{a} {b} {'' if a[:-4] == b[:-4] else 'non'}target" for a, b in pairs))
        write_lines(f"vox/{name}/spk2utt", (f"{key} {key}" for key in keys[::2]))
        write_lines(f"vox/{name}/model2spk", (f"{key} {key[:-4]}" for key in keys[::2]))


def voxceleb(size: float, recipes: list[str] | None) -> None:
    """At size 1: 150,000 files of 1,200 speakers, and 500,000 trials. Accuracy on it means nothing."""
    rng = np.random.default_rng(0)
    measure("rm -rf vox vox-exp")
    _write_set("train", max(2, round(1150 * size)), 5, 0, rng)
    _write_set("dev", max(MIN_SPEAKERS, round(10 * size)), 125, round(50_000 * size), rng)
    _write_set("eval", max(2, round(40 * size)), 125, round(450_000 * size), rng)
    for words in recipes or ["ivector", "sre"]:
        name, _, options = words.partition(" ")
        whole = measure(f"root/recipes/{name}/run.sh --nj 1 {options} vox vox-exp")
        left = sum(path.stat().st_size for path in Path("vox-exp").rglob("*") if path.is_file())
        print(f"recipes/{words}: {whole}; it leaves {left / 1e6:.0f} MB")
        for step, stamp in stamps_in_order("vox-exp").items():
            print(f"  {step}: {Cost(stamp['cpu_seconds'], stamp['megabytes'])}", flush=True)
        if whole.megabytes > 4096:
            sys.exit("a process passed 4 GB")
        shutil.rmtree("vox-exp")
    shutil.rmtree("vox")
