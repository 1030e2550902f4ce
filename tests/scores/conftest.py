import json

import pytest

from svtk.cli.main import svtk


@pytest.fixture
def stage(capfd):
    """Runs a stage in this process, and returns what it printed. Bad input raises InputError."""

    def run(*words):
        svtk.main(list(map(str, words)), standalone_mode=False)
        return capfd.readouterr().out

    return run


@pytest.fixture
def figures(stage):
    return lambda *words: json.loads(stage("eval-eer-dcf", "--json", *words))
