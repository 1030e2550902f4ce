"""Files that version 0.1.0 wrote must keep opening, and keep giving the scores stored beside them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import noise, refused, scores_of, svtk, wav
from sounds import pcm, voice

from svtk.errors import InputError
from svtk.io.tables.reading import Table

UBM = "system/ubm1.npz"


def test_files_of_format_version_1():
    shutil.copytree(Path(__file__).parent / "format1", ".", dirs_exist_ok=True)
    svtk("describe", "system")
    svtk("update-ubm", UBM, "ark:feats.ark", "stats.npz", "next.npz")
    svtk("apply-projection", "system/projection1.npz", "ark:vectors.ark", "ark:p.ark")
    svtk("score", "gmm", UBM, "ark:means.ark", "ark:feats.ark", "trials", "gmm")
    svtk("score", "cosine", "ark:p.ark", "ark:p.ark", "trials", "cosine")
    svtk("apply-calibration", "--output=llr", "system/calibration.npz", "cosine")
    for kernel in ("linear", "radial"):
        svtk("score", "svm", f"{kernel}.npz", "ark:vectors.ark", "trials", kernel)
    for name in ("gmm", "cosine", "llr", "linear", "radial"):
        assert scores_of(name) == pytest.approx(scores_of(f"{name}.scores"), abs=1e-4)


def test_a_system_folder_of_0_1_0_gives_the_ratio_that_it_gave():
    """The ratio is that of 0.1.0's `verify` on the same samples. It scored noise too, which is now refused."""
    words = "verify", Path(__file__).parent / "format1/system", "--enroll", wav("a.wav", pcm(voice(0))), "--test"
    result = json.loads(svtk(*words, wav("b.wav", pcm(voice(1))), "--json").stdout)
    assert result["llr"] == pytest.approx(0.20961, abs=1e-3)
    refused(*words, wav("noise.wav", noise(4, seed=2)), says=["noise.wav: no speech"])


def test_a_pipe_that_0_1_0_wrote_to_a_file_keeps_its_record_and_its_end():
    shutil.copytree(Path(__file__).parent / "format1", ".", dirs_exist_ok=True)
    piped, stored = Table("ark:cat piped.ark |"), Table("ark:vectors.ark")
    assert piped.record == Table("ark:piped.ark").record == stored.record
    np.testing.assert_equal(dict(iter(piped)), dict(iter(stored)))
    with pytest.raises(InputError, match="truncated"):
        list(Table(f"ark:head -c {Path('piped.ark').stat().st_size - 2} piped.ark |"))
