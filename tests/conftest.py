import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from helpers import draw, random_gmm, save, text
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from svtk.gmm.model import Gmm
from svtk.io.provenance import Record
from svtk.models.ubm import save_ubm

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
threadpool_limits(1)  # as on the command line: on small arrays, more BLAS threads only spin
WARM = Path(__file__).parent / "warm"


@pytest.fixture(scope="session", autouse=True)
def warm():
    """The svtk command starts with its imports done: see warm/server.py."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:  # a socket's path is short
        words = sys.executable, WARM / "server.py", f"{folder}/socket"
        threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | threads) as server:
            assert server.stdout.readline() == b"ready\n"
            patch.setenv("SVTK_WARM", words[2])
            patch.setenv("PYTHONPATH", str(WARM), prepend=os.pathsep)
            yield


@pytest.fixture
def cold(monkeypatch):
    """Every command is a new Python, as it is for users. Tests of signals, limits and start-up need that."""
    monkeypatch.delenv("SVTK_WARM")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    if request.node.get_closest_marker("slurm"):  # its jobs must be processes that Slurm can kill
        request.getfixturevalue("cold")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def toy(rng):
    """ubm.npz, and feats.scp with three utterances of each of six speakers; s0 and s1 are the targets of `trials`."""
    ubm, front_end = random_gmm(rng, 8, 4), {"toy": 1}
    save_ubm("ubm.npz", ubm, front_end)
    voices = [Gmm(ubm.weights, ubm.means + rng.normal(0, 0.6, (8, 4)), ubm.variances) for _ in range(6)]
    feats = {f"s{s}u{u}": draw(rng, voice, 300) for s, voice in enumerate(voices) for u in range(3)}
    save("feats", feats, Record("features", front_end))
    text("spk2utt", *(f"s{s} s{s}u0 s{s}u1" for s in range(2)))
    text("background", *(f"s{s} s{s}u0 s{s}u1" for s in range(2, 6)))
    text("trials", *(f"s{m} s{t}u2 {'target' if m == t else 'nontarget'}" for m in range(2) for t in range(3)))
    return ubm, feats
