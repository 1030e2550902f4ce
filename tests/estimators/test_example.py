"""The examples of docs/how-to/estimators.md."""

import re
from pathlib import Path

from helpers import ROOT
from in_process import svtk


def test_the_new_kernel_tells_speakers_apart_and_a_system_gives_matrices():
    svtk("make-synthetic-corpus", "--speakers=4", "--seconds=3", "corpus")
    for path in Path("corpus/audio/eval").glob("*.wav"):
        (moved := Path("audio", *path.name.split("-"))).parent.mkdir(parents=True, exist_ok=True)
        path.rename(moved)
    scope = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/how-to/estimators.md").read_text(), re.S):
        exec(example, scope)
    assert scope["search"].cv_results_["mean_test_score"][-1] > 0.6  # the new kernel; chance is 0.25
    assert scope["llrs"].shape == (2, 3) and len(scope["embeddings"]) == len(scope["paths"])
