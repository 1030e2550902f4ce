"""Put what recipes/bundled built into the package, or check that the code would still build it.

Usage: package_bundled.py EXP | --check

Building takes hours and 3 GB of speech, so no test can do it. This records a witness in its place: the packaged files'
checksums, the recipe's settings, and figures from each of its steps in miniature, on synthetic voices. A change that
moves the witness would also change what the recipe builds, and the recipe must then be run again.
"""

import hashlib
import json
import re
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import soundfile
import torch

from svtk.corpus.dataset import load_data_dir
from svtk.corpus.sessions import list_sessions
from svtk.corpus.synthetic import write_corpus
from svtk.frontend.detector import WEIGHTS
from svtk.jobs.pool import Pool
from svtk.network.embedder import SHIPPED
from svtk.network.settings import DETECTOR_SCHEDULE, POLICY, Schedule, SpeakerTask
from svtk.network.training.crops import SpeakerBatches
from svtk.network.training.detector import Detector, Scenes
from svtk.network.training.speaker_model import MarginClassifier, SpeakerNetwork
from svtk.network.training.speech import SpeechCorpus
from svtk.stages.corpus.sets import import_corpus
from svtk.stages.system.batch import CALIBRATION_POLICY
from svtk.system.calibration.fusion import FitSettings
from svtk.system.folder import ARRAYS, BUNDLED, MANIFEST
from svtk.system.training import calibrate, network, train
from svtk.system.training.design import read_design

ROOT = Path(__file__).resolve().parent.parent
WITNESS = ROOT / "scripts/bundled_witness.json"
PACKAGED = {"detector.onnx": WEIGHTS, "speaker.onnx": SHIPPED} | {
    f"system/{n}": BUNDLED / n for n in (MANIFEST, ARRAYS)
}
TOLERANCE = 0.02  # processors round differently


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def settings() -> dict[str, str]:
    """Digests of the packaged files, and of all that the recipe sets or leaves to a default."""
    found = {name: digest(path.read_bytes()) for name, path in PACKAGED.items()}
    for path in ROOT / "recipes/bundled/run.sh", *sorted(ROOT.glob("conf/bundled-*.conf")):
        found[path.name] = digest(" ".join(re.sub(r"(?m)^(#|stage ).*", "", path.read_text()).split()).encode())
    defaults = POLICY, Schedule(), DETECTOR_SCHEDULE, SpeakerTask(), network.POLICY, network.NetworkDesign()
    design = read_design(str(ROOT / "conf/bundled.toml"))
    return found | {
        "design": digest(repr(design).encode()),
        "defaults": digest(repr((defaults, CALIBRATION_POLICY)).encode()),
    }


def miniature(folder: Path) -> dict[str, list[float]]:
    """Figures from the networks' first batches, and from a small system of the same design."""
    write_corpus(str(folder / "corpus"), 10, 3.0, 0)
    for path in folder.glob("corpus/audio/*/*.wav"):  # with a mirror image above 4 kHz, so that both bands are trained
        soundfile.write(path, np.repeat(soundfile.read(path, dtype="int16")[0], 2), 16000)
    import_corpus(str(folder / "corpus"), str(folder / "data"))
    data, dev = (load_data_dir(str(folder / "data" / name)) for name in ("train", "dev"))
    corpus, rng = SpeechCorpus(list_sessions(data, 0), 1), np.random.default_rng(0)
    crops, classes = map(torch.from_numpy, (batches := SpeakerBatches(corpus, POLICY))(rng, 1, 48)[0])
    scenes, labels = map(
        torch.from_numpy, Scenes(corpus, corpus, [[rng.normal(0, 99, 80000).astype("f4")]])(rng, 1, 48)[0]
    )
    torch.manual_seed(0)
    with torch.no_grad():
        loss = MarginClassifier(SpeakerNetwork(64, SpeakerTask()), batches.classes, SpeakerTask())(crops, classes, 1)
        figures = {"speaker": [*crops.std((1, 2))[:8], loss], "detector": [*scenes.mean((1, 2))[:8], labels.mean()]}
        figures["detector"].append(Detector()(scenes).std())
    tables = tomllib.loads((ROOT / "conf/bundled.toml").read_text())
    small = [f"crops.{name}.count=80" for name in tables["crops"]] + [
        "front-end.num-gauss=4",
        "front-end.ubm-frames=4000",
    ]
    system = train.train_system(data, read_design(str(ROOT / "conf/bundled.toml"), small), Pool())
    calibrated = calibrate.calibrate_system(system, [dev], CALIBRATION_POLICY, 4, 0, FitSettings(), Pool())
    for band, (own, fusion) in enumerate(zip(calibrated.trials, calibrated.system.calibrations, strict=True)):
        ratios = fusion.ratios(own.evidence)[0]
        figures[f"calibration {band}"] = [ratios[own.targets].mean(), ratios[~own.targets].mean(), ratios.std()]
    return {name: [round(float(value), 3) for value in values] for name, values in figures.items()}


def main(argument: str) -> None:
    if argument != "--check":
        for name, path in PACKAGED.items():
            shutil.copyfile(Path(argument, name), path)
    with tempfile.TemporaryDirectory() as folder:
        digests, figures = settings(), miniature(Path(folder))
    if argument != "--check":
        WITNESS.write_text(json.dumps(digests | figures, indent=1) + "\n")
        return
    recorded = json.loads(WITNESS.read_text())
    moved = [name for name, found in digests.items() if found != recorded.get(name)]
    moved += [
        f"{name} {own}" for name, own in figures.items() if not np.allclose(own, recorded[name], TOLERANCE, TOLERANCE)
    ]
    if moved:
        sys.exit(f"the package no longer holds what recipes/bundled builds; these have changed: {', '.join(moved)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
