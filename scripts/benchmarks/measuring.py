"""Timing whole processes, and the inputs that the benchmarks share."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

import soundfile

from svtk.io.text import read_map, write_lines

ROOT = Path(__file__).resolve().parents[2]
# Kaldi's usual speaker front end: 13 MFCCs with energy, two orders of deltas, a sliding mean, and its detector.
AS_KALDI = (
    "--frame-length 25 --window povey --low-freq 20 --high-freq 3700 --num-bands 23 --num-ceps 13 --c0 energy "
    "--lifter 22 --no-rasta --deltas 2 --sliding-mean 300 --vad kaldi --normalise none"
)
# A child's peak memory starts at its parent's, so a small process stands between us and the command.
_PROBE = """
import resource, subprocess, sys
status = subprocess.call(["bash", "-eo", "pipefail", "-c", sys.argv[1]], stdout=2)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float  # of CPU, user and system
    megabytes: float  # the largest process's peak

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s and {self.megabytes:.0f} MB"


def measure(line: str) -> Cost:
    result = subprocess.run([sys.executable, "-S", "-c", _PROBE, line], capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(f"failed: {line[:300]}\n{result.stderr[-2000:]}")
    return Cost(*map(float, result.stdout.split()))


def in_turn(*lines: str, rounds: int = 3) -> list[float]:
    """The median CPU seconds of each command, run alternately so that all meet the same noise."""
    runs = [[measure(line).seconds for line in lines] for _ in range(rounds)]
    return [sorted(times)[rounds // 2] for times in zip(*runs, strict=True)]


def around(ours: str, theirs: str) -> tuple[float, float]:
    """The CPU seconds of ours, as the median of five runs on each side of a slow peer, and of the peer's one run."""
    seconds = [measure(line).seconds for line in [ours] * 5 + [theirs] + [ours] * 5]
    peer = seconds.pop(5)
    return median(seconds), peer


def check(same: bool, what: str) -> None:
    if not same:
        sys.exit(f"the two sides did not do the same job: {what}")
    print(f"  same job: {what}", flush=True)


@cache
def as_pcm(name: str) -> dict[str, str]:
    """A set's recordings as 16-bit PCM, so that libsndfile's GSM decoder is not what gets timed."""
    os.makedirs("pcm", exist_ok=True)
    copies = {}
    for key, path in read_map(f"data/{name}/wav.scp").items():
        copies[key] = os.path.abspath(f"pcm/{key}.wav")
        if not os.path.exists(copies[key]):
            soundfile.write(copies[key], *soundfile.read(path, dtype="int16"))
    return copies


def prepare(corpus: Path) -> None:
    """Writes data/SET, and pcm.scp: dev as 16-bit PCM."""
    for name, target in (("corpus", corpus), ("root", ROOT)):
        Path(name).unlink(missing_ok=True)
        os.symlink(target, name)
    if os.path.exists("pcm.scp"):
        return
    measure("svtk import-corpus corpus data")
    write_lines("pcm.scp", (f"{key} {path}" for key, path in as_pcm("dev").items()))
