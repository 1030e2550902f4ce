"""DER and JER, against pyannote.metrics."""

import json
from itertools import chain

import numpy as np
import pytest
from helpers import text
from in_process import refused, svtk
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate, JaccardErrorRate

from svtk.audio.rttm import Turn, read_rttm, rttm_line


def random_turns(rng, recording):
    """Speakers overlap one another, but never themselves, which pyannote would count twice."""
    turns = []
    for speaker in range(rng.integers(1, 6)):
        edges = np.sort(rng.choice(60000, 2 * rng.integers(1, 8), replace=False)).reshape(-1, 2) / 1000
        turns += [Turn(recording, 0, start, end, f"s{speaker}") for start, end in edges.tolist()]
    return turns


def annotation(turns):
    result = Annotation()
    for number, turn in enumerate(turns):
        result[Segment(turn.start, turn.end), number] = turn.speaker
    return result


def figures(capfd, *words):
    svtk("eval-der", "--json", *words)
    return json.loads(capfd.readouterr().out)


@pytest.mark.parametrize(
    ("collar", "skip", "regions"),
    [(0, False, [(0, 60)]), (0.25, False, [(0, 60)]), (0.25, True, [(0, 60)]), (0.1, False, [(5, 20), (25, 50)])],
)
def test_the_figures_equal_pyannotes(rng, capfd, collar, skip, regions):
    names = [f"r{number}" for number in range(15)]
    truth, found = ({name: random_turns(rng, name) for name in names} for _ in range(2))
    words = [text(f"{n}.rttm", *map(rttm_line, chain(*own.values()))) for n, own in enumerate((truth, found))]
    if len(regions) > 1:
        words += ["--uem", text("uem", *(f"{name} 1 {start} {end}" for name in names for start, end in regions))]
    ours = figures(capfd, f"--collar={collar}", *["--skip-overlap"] * skip, *words)
    uem = Timeline([Segment(*region) for region in regions])
    for key, kind in ("der_percent", DiarizationErrorRate), ("jer_percent", JaccardErrorRate):
        theirs = kind(collar=2 * collar, skip_overlap=skip)
        for name in names:
            expected = 100 * theirs(annotation(truth[name]), annotation(found[name]), uem=uem)
            assert ours["by_recording"][name][key] == pytest.approx(expected)
        assert ours[key] == pytest.approx(100 * abs(theirs))


def test_a_recording_that_was_not_diarized_is_missed_and_an_unknown_one_is_refused(capfd):
    first, second = rttm_line(Turn("a", 0, 0, 3, "x")), rttm_line(Turn("b", 0, 0, 1, "x"))
    both, one = text("both.rttm", first, second), text("one.rttm", first)
    ours = figures(capfd, both, one)
    assert (ours["der_percent"], ours["missed_percent"], ours["counted_rightly_percent"]) == (25, 25, 50)
    assert "'b'" in svtk("eval-der", both, one).stderr and "DER: 25.00%" in capfd.readouterr().out
    refused("eval-der", one, both, says=["no recording 'b'"])
    refused("eval-der", "--uem", text("uem", "a 1 5 2"), one, one, says=["uem:1"])


def test_any_name_stays_one_field():
    (turn,) = read_rttm(text("a.rttm", rttm_line(Turn("my call", 1, 1, 2.5, "Bob\nSmith ;; jr"))))
    assert turn == Turn("my_call", 1, 1, 2.5, "Bob_Smith_;__jr")
