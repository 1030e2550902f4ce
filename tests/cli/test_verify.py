import shlex

import numpy as np
from helpers import ROOT, noise, refused, shell, svtk, text, wav


def test_verify_takes_pipes_but_runs_no_file_name():
    words = "verify", ROOT / "tests/io/format1/system", "--enroll", wav("a.wav", noise(4, seed=1)), "--test"
    expected = svtk(*words, wav("b.wav", noise(4, seed=2))).stdout
    wav("stereo.wav", np.column_stack([noise(4), noise(4, seed=2)]))
    for audio in ("'cat b.wav |'", "<(cat b.wav)", "- <b.wav", "-:B <stereo.wav"):
        assert shell(f"svtk {shlex.join(map(str, words))} {audio}").stdout == expected
    both = "svtk verify {} --enroll {}:A --enroll a.wav --test {}:B <stereo.wav"
    system = shlex.quote(str(words[1]))
    assert shell(both.format(system, "-", "-")).stdout == shell(both.format(system, *["stereo.wav"] * 2)).stdout
    refused(*words, text("touch ran |"), says=["rename"])
