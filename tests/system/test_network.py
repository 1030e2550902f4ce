"""A network as part of a system."""

import json
import os
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from helpers import scores_of, text, wav
from in_process import refused, svtk
from networks import network_options

from svtk import Store, load_system
from svtk.audio.sound import Audio
from svtk.network.embedder import shipped_network
from svtk.stages.system.batch import plain_branches
from svtk.system.branches.network import EmbeddingBranch


@pytest.fixture(scope="module")
def fused(small, tmp_path_factory):
    """The small system with a tiny network, whose file is then gone."""
    root = tmp_path_factory.mktemp("fused")
    options = *network_options(root / "tiny.onnx"), "--nj=1", "--crops=80", "--system", small.folder
    svtk("add-network", *options, small.root / "data/train", root / "raw")
    svtk(
        "calibrate-system", "--nj=1", "--channels=4", "--system", root / "raw", small.root / "data/dev", root / "system"
    )
    os.remove(root / "tiny.onnx")
    return SimpleNamespace(raw=load_system(root / "raw"), folder=root / "system", system=load_system(root / "system"))


def test_each_band_gets_its_own_branches_and_the_old_calibration_goes(small, fused):
    old = len(small.system.branches)
    added = zip(fused.raw.branches[old:], fused.raw.cohorts[old:], strict=True)
    found = [(branch.analyser.rate, bool(branch.projection), bool(cohort)) for branch, cohort in added]
    assert found == [(rate, *own) for rate in (8000, 16000) for own in ((False, False), (True, False), (True, True))]
    assert plain_branches(fused.system) == {False: old, True: old + 3} and not fused.raw.calibrations
    assert fused.raw.analysers[-1].content is fused.raw.analysers[-2].content


def test_verify_a_store_apply_system_and_python_agree(small, fused, capfd):
    enrolment, test = small.files(2), small.files(2, 2)[0]
    result = fused.system.verify(enrolment, test)
    assert result.llr > fused.system.verify(enrolment, small.files(3, 2)[0]).llr
    svtk("verify", "--json", fused.folder, "--enroll", *enrolment, "--test", test)
    assert json.loads(capfd.readouterr().out)["llr"] == pytest.approx(result.llr, abs=1e-3)
    Store("store", fused.system).enroll("a", enrolment)
    assert Store("store").verify("a", test) == result
    text("data/wav.scp", *(f"e{n} {path}" for n, path in enumerate(enrolment)), f"t {test}")
    text("data/spk2utt", "a e0 e1 e2")
    text("data/trials", "a t")
    svtk("apply-system", "--system", fused.folder, "data", "scores")
    assert scores_of("scores")["a", "t"] == pytest.approx(result.llr, abs=1e-3)
    assert pickle.loads(pickle.dumps(fused.system)).verify(enrolment, test) == result  # as it goes to a job


def test_network_scores_are_the_embeddings_cosines_in_the_pairs_band(small, fused):
    paths = {"a": small.files(2)[0], "b": small.files(3)[0]}
    for key, path in list(paths.items()):
        narrow = Audio(*soundfile.read(path, dtype="float32")).at(8000)
        paths[f"narrow-{key}"] = wav(f"{key}.wav", narrow.samples, 8000, subtype="FLOAT")
    text("data/wav.scp", *map(" ".join, paths.items()))
    text("data/spk2utt", "a a")
    text("data/trials", "a b", "a narrow-b")
    svtk("apply-system", "--system", fused.folder, "--network-scores", "network", "data", "scores")
    sound = {
        key: Audio(soundfile.read(path)[0].astype(np.float32) * 32768, soundfile.info(path).samplerate)
        for key, path in paths.items()
    }
    vectors = {}
    for key, audio in sound.items():
        summary = fused.system.analyse(audio).summaries[-2 if "narrow" in key else -1]
        vectors[key] = summary[1:] / np.linalg.norm(summary[1:])
    wanted = [vectors["a"] @ vectors["b"], vectors["narrow-a"] @ vectors["narrow-b"]]
    assert list(scores_of("network").values()) == pytest.approx(wanted, abs=2e-5)
    refused("apply-system", "--system", small.folder, "--network-scores=n", "data", "s", says=["make-system"])


def test_an_enrolments_recordings_count_by_their_seconds(fused):
    branch = EmbeddingBranch(fused.system.analysers[-1])
    long, short = np.array([3, 10, 0], np.float32), np.array([1, 0, 500], np.float32)
    np.testing.assert_allclose(branch.enroll([[long, short]])[0], np.array([3, 1]) / np.sqrt(10), rtol=1e-6)
    np.testing.assert_allclose(branch.enroll([[long, branch.analyser.scaled(short, 0)]])[0], [1, 0])


def test_describe_names_the_network(fused, capfd):
    svtk("describe", fused.folder)
    assert f"network={fused.system.analysers[-1].network.digest} model_kind=3d-speaker" in capfd.readouterr().out


def test_a_design_may_name_the_shipped_network_and_nothing_else(small):
    design = text("design.toml", 'network = "shipped"', 'detector = "energy"')
    svtk("train-system", "--nj=1", "--design", design, small.root / "data/train", "system")
    system = load_system("system")
    assert system.two_bands and [each.network.digest for each in system.analysers] == [shipped_network().digest] * 2
    assert (
        system.verify(small.files(2), small.files(2, 2)[0]).score
        > system.verify(small.files(2), small.files(3)[0]).score
    )


def test_the_network_hears_the_wide_band_beside_a_narrow_band_gmm(small):
    tables = "[crops.all]", "count = 40", "[analysers]", 'gmm = { crops = "all", num-gauss = 4, ubm-frames = 2000 }'
    branches = "[branches]", 'nap = { analyser = "gmm", crops = "all" }'
    design = text("design.toml", 'network = "shipped"', 'detector = "energy"', *tables, *branches)
    svtk("train-system", "--nj=1", "--design", design, small.root / "data/train", "system")
    system = load_system("system")
    assert [each.rate for each in system.analysers] == [8000, 8000, 16000]
    assert system.verify(small.files(2), small.files(3)[0]).sample_rate == 16000
