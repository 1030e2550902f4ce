"""How long `identify` takes in a large store. Usage: python store.py [SYSTEM] [--speakers N]"""

import argparse
import shlex
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from measuring import check, measure

import svtk
from svtk.corpus.synthetic import Voice
from svtk.system.store.database import open_tables
from svtk.system.store.identification import sketch


def speak(path: Path, take: int, seconds: float) -> Path:
    """A synthetic voice that the speech detector accepts, with sound above 4 kHz so that every branch runs."""
    samples = Voice.draw(np.random.default_rng(0), "f").speak(np.random.default_rng([0, take]), seconds)
    soundfile.write(path, np.repeat(samples, 2), 16000)
    return path


def fill(store: svtk.Store, model: np.ndarray, count: int) -> None:
    """Add copies of a model with random signs, which keep its lengths. They get no recordings: identify reads none."""
    rng, system = np.random.default_rng(0), store.system
    with open_tables(store.path, write=True) as tables:
        for number in range(count):
            other = model.copy()
            for branch in range(len(system.branches)):
                row = other[f"branch{branch}"][0, :-1]  # PLDA's last value is a count
                row *= rng.integers(2, size=len(row), dtype=np.int8) * 2 - 1
            tables.save(f"speaker {number}", [], other, sketch(system, other))


def run(system: str | None = None, speakers: int = 10000) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        known, test = speak(folder / "known.wav", 0, 30), speak(folder / "test.wav", 1, 10)
        store = svtk.Store(folder / "store", svtk.load_system(system))
        store.enroll("known", known)
        fill(store, store.enrolment("known").record, speakers - 1)
        verdict = store.verify("known", test)
        check(store.identify(test).llr == verdict.llr, "identify's best ratio is verify's for the known speaker")
        seconds = []
        for _ in range(5):
            start = time.process_time()
            store.identify(test)
            seconds.append(time.process_time() - start)
        words = sys.executable, "-m", "svtk", "identify", str(store.path), str(test)
        cold, megabytes = measure(shlex.join(words)), store.path.stat().st_size / 1e6
        print(f"  {speakers} speakers in {megabytes:.0f} MB; a 10 s test at {verdict.sample_rate} Hz")
        print(f"  after start-up: {statistics.median(seconds):.2f} CPU s (median of 5)")
        print(f"  the whole command: {cold.seconds:.2f} CPU s, {cold.megabytes:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", nargs="?", help="a system folder; by default the bundled one")
    parser.add_argument("--speakers", type=int, default=10000)
    run(**vars(parser.parse_args()))
