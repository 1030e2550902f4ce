"""What many tests share: running svtk, and making small inputs."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
import soundfile

from svtk.gmm.model import Gmm
from svtk.io.provenance import Record
from svtk.io.tables.reading import Table
from svtk.io.tables.writing import write_table

ROOT = Path(__file__).parent.parent
os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]


def shared(name):
    """A folder of real data that developers may keep beside the checkout."""
    path = ROOT.parent / "shared" / name
    if not path.is_dir():
        pytest.skip(f"needs the real data {name}")
    return path


def run(*words, **settings):
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=900, **settings)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def ok(*words, **settings):
    result = run(*words, **settings)
    assert result.returncode == 0, result.stderr
    return result


def svtk(*words, **settings):
    return ok("svtk", *words, **settings)


def shell(line):
    return ok("bash", "-o", "pipefail", "-c", line)


def refused(*words, says=(), lines=1, **settings):
    """The stage must fail with a message that holds each of `says`, and leave no new file."""
    before = {path for path in Path().rglob("*") if path.is_file()}
    result = run("svtk", *words, **settings)
    assert result.returncode != 0, result.stdout
    assert all(str(text) in result.stderr for text in says), result.stderr
    assert lines is None or len(result.stderr.splitlines()) == lines, result.stderr
    assert {path for path in Path().rglob("*") if path.is_file()} == before
    return result.stderr


def peak_megabytes(*words):
    code = "import resource,subprocess,sys; subprocess.run(sys.argv[1:], check=True, stdout=2); "
    code += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    cold = {name: value for name, value in os.environ.items() if name != "SVTK_WARM"}
    peak = int(ok(sys.executable, "-c", code, "svtk", *words, env=cold).stdout)
    return peak / (1 << 20 if sys.platform == "darwin" else 1024)


def text(path, *lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f"{line}\n" for line in lines))
    return str(path)


def lines_of(path):
    return Path(path).read_text().splitlines()


def scores_of(path):
    return {(model, test): float(score) for model, test, score in map(str.split, lines_of(path))}


def save(name, entries, record=None):
    write_table(f"ark,scp:{name}.ark,{name}.scp", record or Record(), entries.items())
    return f"scp:{name}.scp"


def load(specifier):
    return dict(iter(Table(specifier, ragged=True)))


def random_gmm(rng, size=5, dim=3):
    return Gmm(rng.dirichlet(np.full(size, 5.0)), rng.normal(0, 1.5, (size, dim)), rng.uniform(0.5, 2, (size, dim)))


def draw(rng, gmm, count):
    which = rng.choice(gmm.size, count, p=gmm.weights)
    return rng.normal(gmm.means[which], np.sqrt(gmm.variances[which])).astype(np.float32)


def log_densities(weights, means, variances, frames):
    """(T, M) log(w N(x)), by the plain formula in float64."""
    squares = (frames[:, None].astype(float) - means) ** 2 / variances
    return np.log(weights) - 0.5 * (squares + np.log(2 * np.pi * variances)).sum(2)


def noise(seconds=1.0, rate=8000, seed=0):
    """Noise whose level swings as speech does, as int16."""
    count = int(seconds * rate)
    level = 1.1 + np.sin(2 * np.pi * 3 * np.arange(count) / rate)
    return (np.random.default_rng(seed).normal(0, 2000, count) * level).astype(np.int16)


def wav(path, samples=None, rate=8000, **settings):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, noise(0.3) if samples is None else samples, rate, **settings)
    return str(path)


def sphere_bytes(data, frames, channels=1, width=2, order="01", coding="pcm", rate=8000):
    header = (
        f"NIST_1A\n   1024\nsample_count -i {frames}\nchannel_count -i {channels}\nsample_rate -i {rate}\n"
        f"sample_n_bytes -i {width}\nsample_byte_format -s{len(order)} {order}\n"
        f"sample_coding -s{len(coding)} {coding}\nend_head\n"
    )
    return header.encode().ljust(1024) + data
