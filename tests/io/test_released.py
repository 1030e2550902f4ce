"""Each kind of model, system and store that version 0.2.0 wrote must keep opening, and giving the scores it gave.

That version made the files in 0.2.0/ by running tests/cli/every_command.sh, and then the scores by running USES.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import scores_of
from in_process import svtk

from svtk import Store, load_system

RELEASED = Path(__file__).parent / "0.2.0"
INPUTS = """
make-synthetic-corpus --speakers=6 --seconds=2 corpus
import-corpus corpus data
subset-data --sex=f data/eval women
extract-features --num-ceps=6 --deltas=0 scp:data/train/wav.scp ark:train.ark
extract-features --num-ceps=6 --deltas=0 scp:women/wav.scp ark:feats.ark
map-adapt --spk2utt women/spk2utt ubm.npz ark:feats.ark ark:means.ark
map-adapt ubm.npz ark:feats.ark ark:each.ark
make-supervectors ubm.npz ark:each.ark ark:long.ark
normalise-length ark:long.ark ark:super.ark
extract-ivectors ubm.npz extractor.npz ark:feats.ark ark:i.ark
"""
_COSINE = "score cosine --spk2utt women/spk2utt ark:p.ark ark:p.ark women/trials scores"
USES = {
    "ubm": ["score gmm ubm.npz ark:means.ark ark:feats.ark women/trials scores"],
    **{name: [f"apply-projection {name}.npz ark:super.ark ark:p.ark", _COSINE] for name in ("lda", "nap", "wccn")},
    "whitening": ["apply-projection whitening.npz ark:i.ark ark:p.ark", _COSINE],
    **{name: [f"score svm {name}.npz ark:super.ark women/trials scores"] for name in ("linear", "fuzzy")},
    "plda": ["score plda --spk2utt women/spk2utt plda.npz ark:i.ark ark:i.ark women/trials scores"],
    "calibration": [
        "score gmm ubm.npz ark:means.ark ark:feats.ark women/trials gmm",
        "score svm fuzzy.npz ark:super.ark women/trials svm",
        "apply-calibration --output scores calibration.npz gmm svm",
    ],
    **{
        name: [f"apply-system --nj=1 --min-speech=1 --system {name} women scores"]
        for name in ("system", "with-network", "packed", "taylor", "fsvm")
    },
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root := shutil.copytree(RELEASED, tmp_path_factory.mktemp("released") / "files"))
        for line in INPUTS.strip().splitlines():
            svtk(*line.split())
    return root


@pytest.fixture(autouse=True)
def among_them(scratch, inputs, monkeypatch):
    monkeypatch.chdir(inputs)


@pytest.mark.parametrize("name", USES)
def test_a_model_or_a_system_gives_the_scores_that_it_gave(name):
    for line in USES[name]:
        svtk(*line.split())
    assert list(scores_of("scores").values()) == pytest.approx(expected(name), abs=2e-3, rel=1e-3)


def expected(name):
    return json.loads((RELEASED / "scores.json").read_text())[name]


def test_the_sums_of_an_em_pass_give_the_models_that_they_gave():
    svtk("update-ubm", "start.npz", "ark:train.ark", "stats.npz", "next-ubm.npz")
    svtk("update-ivector-extractor", "first.npz", "ark:train.ark", "sums.npz", "next-extractor.npz")
    for name, array in (("ubm", "means"), ("extractor", "matrix")):
        np.testing.assert_allclose(np.load(f"next-{name}.npz")[array], np.load(f"{name}.npz")[array], atol=1e-4)


def test_a_store_keeps_its_speaker_and_takes_more_audio():
    store, audio = Store("store.db"), sorted(Path("corpus/audio/eval").glob("eval00-*"))
    assert [(each.name, each.recordings) for each in store.speakers()] == [("ann", 3)]
    assert store.verify("ann", audio[3]).llr == pytest.approx(expected("store"), abs=2e-3)
    store.enroll("ann", audio[4])
    together = load_system("system").verify([*audio[:3], audio[4]], audio[3])
    assert store.verify("ann", audio[3]).llr == pytest.approx(together.llr, abs=2e-3)
