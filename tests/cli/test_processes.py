"""Most tests run commands in a Python that has already imported everything, which would hide a missing import."""

import re
from pathlib import Path

from helpers import ok, scores_of
from networks import network_options

from svtk.cli.main import svtk

SCRIPT = Path(__file__).with_name("every_command.sh")


def test_the_script_has_every_command():
    used = set(re.findall(r"\bsvtk ([a-z-]+)", SCRIPT.read_text()))
    assert used == set(svtk.list_commands(None))


def test_every_command_runs_as_a_process_of_its_own(cold):
    network_options()
    assert ok("bash", SCRIPT).stdout.count("ann: ") == 2
    assert scores_of("returned") == scores_of("llr") and scores_of("applied").keys() == scores_of("llr").keys()
    assert Path("exp/report.html").exists() and not Path("feats").exists()
