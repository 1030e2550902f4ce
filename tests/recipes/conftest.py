import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

WARM = Path(__file__).parent / "warm"
LAZY_IMPORTS = "polars psutil scipy.optimize scipy.signal sklearn.svm libsvm.svmutil matplotlib.backends.backend_pdf"


@pytest.fixture(scope="session")
def warm_server():
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        words = sys.executable, WARM / "server.py", f"{folder}/socket", *LAZY_IMPORTS.split()
        threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | threads) as server:
            assert server.stdout.readline() == b"ready\n"
            yield words[2]


@pytest.fixture(scope="module", autouse=True)
def warm(warm_server):
    """Here svtk starts with its imports done: see warm/server.py."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SVTK_WARM", warm_server)
        patch.setenv("PYTHONPATH", str(WARM), prepend=os.pathsep)
        yield


@pytest.fixture
def cold(monkeypatch):
    """Every command is a new Python, as it is for users."""
    monkeypatch.delenv("SVTK_WARM")
