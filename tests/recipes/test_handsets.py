"""scripts/rewrite_librisre.py handsets."""

import json
import runpy
from pathlib import Path

import numpy as np
import soundfile
from helpers import ROOT, lines_of, noise, text, wav
from scipy.signal import welch

from svtk.corpus.dataset import load_data_dir


def test_a_sessions_segments_share_a_seeded_channel_and_other_sessions_have_another():
    script, samples = runpy.run_path(ROOT / "scripts/rewrite_librisre.py"), noise(8)
    for name in ("7-1-00", "7-1-01", "7-2-00"):
        wav(f"in/audio/dev/{name}.wav", samples)
    text("in/lists/dev.trn", "7-1 f dev/7-1-00.wav:A,dev/7-1-01.wav:A")
    text("in/lists/dev.key", "7-1,7-2-00,a,target")
    for out in ("a", "b"):
        script["as_kaldi"](script["Lists"].read(Path("in"), "dev"), "dev", Path(out).resolve(), joined=True)
        script["through_handsets"](Path(out, "dev").resolve())

    assert sorted(load_data_dir("a/dev").utterance_ids()) == ["7-1-00_A", "7-1-01_A", "7-2-00_A"]
    one, two, again = (soundfile.read(f"{name}.flac")[0] for name in ("a/dev/7-1", "a/dev/7-2", "b/dev/7-1"))
    assert np.array_equal(one, again) and len(one) == 2 * len(two) == 2 * len(samples)
    first, second, other = (10 * np.log10(welch(x, nperseg=32)[1][2:-2]) for x in (*np.split(one, 2), two))
    assert np.abs(first - second).max() < 0.5 and (first - other).std() > 1
    assert abs(20 * np.log10(one.std() / two.std())) > 1
    for line in lines_of("a/dev/augmentations"):
        met = {each["transform"] for each in json.loads(line.split(" ", 1)[1])["transforms"]}
        assert {"Noise", "Equaliser", "BandLimit"} <= met <= {"Noise", "Equaliser", "BandLimit", "Hum", "Clipping"}
