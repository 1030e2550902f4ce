"""How time and memory follow the number of jobs and the size of the corpus."""

import json
import os
from collections import defaultdict
from pathlib import Path

from measuring import as_pcm, measure

from svtk.io.text import read_groups, read_lines, read_map, write_lines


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


def _copies(folder: str, count: int) -> None:
    """The whole corpus's files, and dev's and eval's models and trials, `count` times over under new ids."""
    sets = ("train", "dev", "eval")
    wavs = {key: path for name in sets for key, path in as_pcm(name).items()}
    models = {key: members for name in sets[1:] for key, members in read_groups(f"data/{name}/spk2utt").items()}
    trials = [line.split() for name in sets[1:] for _, line in read_lines(f"data/{name}/trials")]
    copies = range(count)
    write_lines(f"{folder}/wav.scp", (f"{n}-{key} {path}" for n in copies for key, path in wavs.items()))
    write_lines(
        f"{folder}/spk2utt", (" ".join(f"{n}-{key}" for key in (m, *models[m])) for n in copies for m in models)
    )
    write_lines(
        f"{folder}/trials", (f"{n}-{model} {n}-{test} {label}" for n in copies for model, test, label in trials)
    )
    write_lines(f"{folder}/background", (f"0-{key}" for key in read_map("data/train/wav.scp")))


STAGES = {
    "extract-features": "scp:wav.scp ark,scp:f.ark,f.scp",
    "train-ubm": "--num-iters 1 scp:f.scp ubm.npz",
    "acc-ubm-stats": "ubm.npz scp:f.scp stats.npz",
    "map-adapt --spk2utt": "spk2utt ubm.npz scp:f.scp ark:models.ark",
    "score gmm": "ubm.npz ark:models.ark scp:f.scp trials scores",
    "map-adapt": "ubm.npz scp:f.scp ark:means.ark",
    "make-supervectors": "ubm.npz ark:means.ark ark:v.ark; svtk make-supervectors ubm.npz ark:models.ark ark:m.ark",
    "copy-table": "--include background ark:v.ark ark:b.ark",
    "train-svm": "ark:m.ark ark:b.ark svm.npz",
    "score svm": "svm.npz ark:v.ark trials scores",
    "score cosine": "ark:m.ark ark:v.ark trials scores",
    "train-nap": "--config ../root/conf/final-nap.conf ark:v.ark nap.npz",
    "eval-eer-dcf": "trials scores",
}


def tenfold() -> None:
    for count in (1, 10):
        _copies(f"x{count}", count)
    for stage, words in STAGES.items():
        one, ten = (measure(f"cd x{count}; svtk {stage} {words}") for count in (1, 10))
        print(
            f"{stage}: {one.seconds:.1f} s and {one.megabytes:.0f} MB; tenfold {ten.seconds:.1f} s and "
            f"{ten.megabytes:.0f} MB; time x{ten.seconds / one.seconds:.1f}",
            flush=True,
        )
    print(f"features on disk: {os.path.getsize('x1/f.ark') / 1e6:.0f} MB")
