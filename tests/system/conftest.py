"""One small system for all of these tests: two bands, trained and calibrated on synthetic voices at 16 kHz."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import soundfile
from in_process import svtk
from sounds import widened

from svtk import load_system

DESIGN = """
detector = "energy"
[crops]
short = { count = 400 }
cohort = { count = 100 }
[augmentation]
min-seconds = 2
max-seconds = 4
speeds = [1.0]
clean-share = 0.8
[front-end]
crops = "short"
num-ceps = 14
deltas = 0
c0 = "keep"
rasta = false
vad-range = 35
normalise = "mean-variance"
num-gauss = 16
ubm-frames = 15000
[analysers.narrow]
sample-rate = 8000
[analysers.wide]
sample-rate = 16000
high-freq = 7600
[branches]
nap = { analyser = "narrow", crops = "short", kind = "nap", rank = 5 }
plda = { analyser = "narrow", crops = "short", kind = "plda", rank = 16, cohort = 100 }
wide = { analyser = "wide", crops = "short", kind = "wccn", rank = 5, cohort = 100 }
"""


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    root = tmp_path_factory.mktemp("small")
    svtk("make-synthetic-corpus", "--seconds=4", root / "corpus")
    for path in root.glob("corpus/audio/*/*.wav"):
        soundfile.write(path, widened(soundfile.read(path, dtype="int16")[0]), 16000)
    svtk("import-corpus", root / "corpus", root / "data")
    Path(root, "design.toml").write_text(DESIGN)
    svtk("train-system", "--nj=1", "--design", root / "design.toml", root / "data/train", root / "raw")
    svtk(
        "calibrate-system",
        "--nj=1",
        "--channels=4",
        "--inside=100",
        "--system",
        root / "raw",
        root / "data/dev",
        root / "system",
    )

    def files(speaker, session=1):
        """The three recordings of one session of an eval speaker."""
        return [str(root / f"corpus/audio/eval/eval{speaker:02d}-{session}-{take}.wav") for take in range(3)]

    return SimpleNamespace(root=root, folder=root / "system", system=load_system(root / "system"), files=files)
