import numpy as np
import pytest
from helpers import draw, random_gmm, save, text
from hypothesis import HealthCheck, settings

from svtk.gmm.model import Gmm
from svtk.io.provenance import Record
from svtk.models.ubm import save_ubm

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
