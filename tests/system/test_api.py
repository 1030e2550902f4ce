"""The names in svtk.__all__."""

import ast
import inspect
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import ROOT, ok

import svtk


def test_the_names_that_run_are_those_that_a_type_checker_sees_and_are_documented():
    (block,) = (node for node in ast.parse(inspect.getsource(svtk)).body if isinstance(node, ast.If))
    typed = {alias.name: line.module for line in block.body for alias in line.names}
    assert typed == {name: getattr(svtk, name).__module__ for name in svtk.__all__}
    assert set(svtk.__all__) <= set(dir(svtk)) and not hasattr(svtk, "load_sytsem")
    assert not [name for name in svtk.__all__ if not re.match(r"[^(]+ ", getattr(svtk, name).__doc__ or "")]


def test_the_examples_of_the_page_run(small, monkeypatch):
    monkeypatch.setattr("svtk.system.folder.BUNDLED", small.folder)
    Path("alice").mkdir()
    names = "a.wav", "b.wav", "c.wav", "alice/1.wav", "alice/2.wav", "bob.wav"
    for name, path in zip(names, [*small.files(2), *small.files(2, 2)[:2], small.files(3)[0]], strict=True):
        shutil.copy(path, name)
    scope = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/how-to/python.md").read_text(), re.S):
        exec(example, scope)
    assert scope["verdict"] == small.system.verify(["a.wav", "b.wav"], "c.wav")
    assert [each.name for each in svtk.Store("people.db").speakers()] == ["Alice"]
    assert scope["measures"].eer_percent == pytest.approx(25)


def test_threads_share_a_system_and_a_store(small):
    system, numbers = svtk.load_system(small.folder), list(range(8))
    store = svtk.Store("store", system)

    def work(number):
        known, test = small.files(number), small.files(number, 2)[0]
        with pytest.raises(svtk.InputError):
            store.enroll(f"s{number}", [test, "absent.wav"])
        for path in known:
            store.enroll(f"s{number}", path, force=True)
        stored = store.verify(f"s{number}", test)
        assert store.identify(test).llr >= stored.llr - 1e-4
        return system.verify(known, test), stored

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(work, numbers))
    assert results == [(small.system.verify(small.files(n), small.files(n, 2)[0]),) * 2 for n in numbers]


UNCHANGED = """
import logging, os, random, signal, sys, warnings
import svtk
assert "numpy" not in sys.modules
# Importing these adds warning filters, signal handlers or environment variables of their own.
import matplotlib, numpy as np, polars, scipy.fft, scipy.linalg, scipy.optimize, soundfile

def state():
    os.umask(mask := os.umask(0))
    loggers = [(each.level, each.handlers[:], each.propagate) for each in map(logging.getLogger, ("", "svtk"))]
    return dict(
        environment=dict(os.environ), signals=list(map(signal.getsignal, signal.valid_signals())), umask=mask,
        warnings=warnings.filters[:], logging=loggers, random=(random.getstate(), np.random.get_state()),
        errors=np.geterr(), rc=repr(dict.items(matplotlib.rcParams)), cwd=os.getcwd(), path=sys.path[:],
    )

before = state()
folder, known, test, scores, key = sys.argv[1:]
system = svtk.load_system(folder)
system.verify(svtk.read_audio(known), test)
store = svtk.Store("store", system)
store.enroll("a", known), store.verify("a", test), store.identify(test), store.speakers(), store.remove("a")
svtk.measure([1, 2, 3], [0, 1, 1]), svtk.measure(scores, key)
np.testing.assert_equal(state(), before)
"""


def test_the_library_changes_no_global_state_and_prints_nothing(small):
    Path("scores").write_text("a x 1\na y 0\n")
    Path("key").write_text("a x target\na y nontarget\n")
    result = ok(sys.executable, "-c", UNCHANGED, small.folder, *small.files(2)[:2], "scores", "key")
    assert result.stdout == result.stderr == ""
