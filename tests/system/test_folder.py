"""System folders, and packing one from the models of single stages."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT
from in_process import refused, svtk

from svtk import InputError, load_system
from svtk.stages.system.packing import pack_system
from svtk.system.folder import save_system
from svtk.system.parts import take_apart

OLD = ROOT / "tests/io/format1"


def test_a_folder_round_trips_exactly(small):
    save_system("copy", small.system)
    for name in ("system.json", "arrays.npz"):
        assert Path("copy", name).read_bytes() == (small.folder / name).read_bytes()
    copy, trial = load_system("copy"), (small.files(2), small.files(3)[0])
    assert copy.verify(*trial) == small.system.verify(*trial)
    assert len(copy.analysers) == 2  # branches still share theirs


def test_a_folder_of_version_1_saved_as_version_2_is_the_same_system():
    save_system("new", old := load_system(OLD / "system"))
    np.testing.assert_equal(take_apart(load_system("new")), take_apart(old))


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("arrays.npz", lambda data: data[:-100], "not the file that the manifest lists"),
        ("arrays.npz", lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:], "not the file"),
        ("system.json", lambda data: data[:-100], "damaged manifest"),
        ("system.json", lambda data: b"[]", "damaged manifest"),
        ("system.json", lambda data: data.replace(b'"format_version": 3', b'"format_version": 4'), "newer svtk"),
        ("system.json", lambda data: data.replace(b'"plda-branch"', b'"os.system"'), "newer svtk"),
        ("system.json", lambda data: data.replace(b'"relevance"', b'"a_later_field"'), "newer svtk"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused(small, name, damage, cause):
    path = Path(shutil.copytree(small.folder, "system"), name)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"system.json: .*{cause}"):
        load_system("system")


def test_pack_system_from_python_keeps_its_calibration():
    branch, calibration = (f"{OLD}/system/ubm1.npz", f"{OLD}/system/projection1.npz"), f"{OLD}/system/calibration.npz"
    for _ in range(2):  # into a new folder, then over itself
        pack_system("system", [branch], calibration=calibration)
        (packed,), (expected,) = load_system("system").calibrations, load_system(OLD / "system").calibrations
        np.testing.assert_equal(vars(packed), vars(expected))
    pack_system("system", [branch])
    assert not load_system("system").calibrations


def test_branches_packed_in_another_order_are_refused(small):
    data = small.root / "data/dev"
    svtk("extract-features", "--deltas=0", f"scp:{data}/wav.scp", "ark:feats.ark")
    svtk("train-ubm", "--num-gauss=4", "--num-iters=1", "ark:feats.ark", "ubm.npz")
    for name, words in (("models", ["--spk2utt", data / "spk2utt"]), ("tests", [])):
        svtk("map-adapt", *words, "ubm.npz", "ark:feats.ark", "ark:means.ark")
        svtk("make-supervectors", "ubm.npz", "ark:means.ark", "ark:vectors.ark")
        svtk("normalise-length", "ark:vectors.ark", f"ark:{name}.ark")
    for rank in (1, 3):
        svtk("train-nap", "--one-class", f"--rank={rank}", "ark:tests.ark", f"nap{rank}.npz")
        for name in ("models", "tests"):
            svtk("apply-projection", f"nap{rank}.npz", f"ark:{name}.ark", f"ark:p-{name}.ark")
        svtk("score", "cosine", "ark:p-models.ark", "ark:p-tests.ark", data / "trials", f"cosine{rank}")
    svtk("train-calibration", "--output=fusion.npz", data / "trials", "cosine1", "cosine3")
    first, second = (["--branch", "ubm.npz", f"nap{rank}.npz"] for rank in (1, 3))
    refused("pack-system", *second, *first, "--calibration=fusion.npz", "system", says=["same order"])
    svtk("pack-system", *first, *second, "--calibration=fusion.npz", "--detector=energy", "system")
    assert len(json.loads(Path("system/system.json").read_text())["system"]["branches"]) == 2
