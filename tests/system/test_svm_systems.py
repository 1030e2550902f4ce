"""The papers' systems, against the single stages that they repeat. The settings differ from the defaults on purpose."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import lines_of, load, scores_of, text, wav
from in_process import refused, svtk

from svtk import NoSpeech, Store, load_system
from svtk.errors import InputError
from svtk.metrics.measure import measure


def run(*lines):
    for line in lines:
        svtk(*line.split())


def taylor_stages():
    orders = "taylor-orders --config orders.conf"
    text("orders.conf", "--top-c=3", "--relevance=5")
    text("impostors.conf", "--sample=5", "--sample-male=4", "--seed=3")
    run(
        "train-ubm --num-gauss=8 --num-iters=1 scp:train.scp ubm.npz",
        "map-adapt --config map.conf --spk2utt data/eval/spk2utt ubm.npz scp:eval.scp ark:means.ark",
        "make-pairs --same-id data/eval/spk2utt data/eval/spk2utt targets",
        "make-pairs --config impostors.conf --same-sex data/eval/spk2gender data/train/spk2gender impostors",
        f"{orders} --spk2utt data/eval/spk2utt ubm.npz ark:means.ark scp:eval.scp targets ark:plus.ark",
        f"{orders} --spk2utt data/train/spk2utt ubm.npz ark:means.ark scp:train.scp impostors ark:minus.ark",
        "train-svm --config svm.conf ark:plus.ark ark:minus.ark taylor.npz",
        f"{orders} ubm.npz ark:means.ark scp:eval.scp data/eval/trials ark:tests.ark",
        "score svm taylor.npz ark:tests.ark data/eval/trials order{order}",
        "fuse --weights=1,4,2 --output taylor.scores order0 order1 order2",
        "pack-taylor-system --weights=1,4,2 --map-config map.conf --orders-config orders.conf --svm-config svm.conf "
        "--impostors-config impostors.conf --also data/eval scp:eval.scp --detector energy "
        "ubm.npz data/train scp:train.scp taylor",
    )


def fsvm_stages():
    text("class.conf", "--parts=3", "--seed=1")
    text("target.conf", "--parts=4", "--repeats=3", "--whole")
    text("test.conf", "--parts=2", "--whole")
    text("fuzzy.conf", "--prune=0.2", "--width=0.8")
    for sex in "fm":
        run(*(f"subset-data --sex {sex} data/{name} {name}-{sex}" for name in ("train", "eval")))
        run(f"merge-scp --include train-{sex}/wav.scp train.scp {sex}.scp")
        run(f"train-ubm --num-gauss=8 --num-iters=1 scp:{sex}.scp ubm-{sex}.npz")
        tables = ("background", "class", "train"), ("class", "class", "eval"), ("target", "target", "eval")
        for table, parts, name in (*tables, ("test", "test", "eval")):
            models = "" if table == "test" else f"--spk2utt {name}-{sex}/spk2utt"
            run(
                f"map-adapt --config map.conf --config {parts}.conf {models} ubm-{sex}.npz scp:{name}.scp ark:1.ark",
                f"make-supervectors ubm-{sex}.npz ark:1.ark ark:2.ark",
                f"normalise-length ark:2.ark ark:{table}-{sex}.ark",
            )
        run(f"train-lda ark:background-{sex}.ark ark:class-{sex}.ark flda-{sex}.npz")
        for table in ("background", "target", "test"):
            run(f"apply-projection flda-{sex}.npz ark:{table}-{sex}.ark ark:1.ark")
            run(f"normalise-length ark:1.ark ark:{table}.ark")
        run(
            "train-fsvm --config svm.conf --config fuzzy.conf --kernel radial ark:target.ark ark:background.ark f.npz",
            f"score svm f.npz ark:test.ark eval-{sex}/trials {sex}.scores",
        )
    run("merge-scores --output fsvm.scores data/eval/trials f.scores m.scores", f"{PACK_FSVM} fsvm")


PACK_FSVM = (
    "pack-fsvm-system --svm-config svm.conf --svm-config fuzzy.conf --map-config map.conf --detector energy "
    + " ".join(f"--{role}-config {role}.conf" for role in ("class", "target", "test"))
    + "".join(f" --sex ubm-{sex}.npz flda-{sex}.npz ark:background-{sex}.ark ark:class-{sex}.ark" for sex in "fm")
)
both = pytest.mark.parametrize("name", ["taylor", "fsvm"])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root := tmp_path_factory.mktemp("papers"))
        run("make-synthetic-corpus --speakers=10 --seconds=4 corpus", "import-corpus corpus data")
        for name in ("train", "eval"):
            run(f"extract-features scp:data/{name}/wav.scp ark,scp:{root}/{name}.ark,{name}.scp")
        text("map.conf", "--relevance=9")
        text("svm.conf", "--cost=3")
        taylor_stages()
        fsvm_stages()
    return root


def files(root, model):
    return [root / f"corpus/audio/{model.partition('0')[0]}/{model}-{take}.wav" for take in range(3)]


@both
def test_raw_scores_are_those_of_the_stages(root, name):
    svtk("apply-system", "--raw", "--nj=1", "--system", root / name, root / "data/eval", "raw")
    assert scores_of("raw") == pytest.approx(scores_of(root / f"{name}.scores"), abs=1e-4)


@both
def test_a_calibrated_system_gives_ratios_for_new_speakers_and_refuses_silence(root, name):
    svtk("calibrate-system", "--nj=1", "--channels=3", "--system", root / name, root / "data/dev", "system")
    svtk("apply-system", "--nj=1", "--system=system", root / "data/dev", "ratios")
    svtk("apply-system", "--raw", "--nj=1", "--system=system", root / "data/dev", "raw")
    calibrated, raw = (measure(each, str(root / "data/dev/trials")) for each in ("ratios", "raw"))
    assert calibrated.eer_percent < raw.eer_percent + 2 and calibrated.cllr < 0.95
    system, enrolment = load_system("system"), files(root, "dev02-1")
    verdict = system.verify(enrolment[::-1], files(root, "dev02-2")[0])
    assert verdict.decision is None and "synthetic voices" in verdict.notes[0]
    assert verdict.llr == pytest.approx(scores_of("ratios")["dev02-1", "dev02-2-0_A"], abs=1e-3)
    with pytest.raises(NoSpeech):
        system.verify(enrolment, wav("hiss.wav", np.random.default_rng(0).normal(0, 0.1, 40000)))


@both
def test_a_store_keeps_no_frames_and_so_asks_for_the_earlier_recordings_again(root, name):
    store, enrolment, test = Store("store.db", root / name), files(root, "eval02-1"), files(root, "eval02-2")[0]
    store.enroll("ann", enrolment[:2])
    store.enroll("bob", files(root, "eval04-1"))
    with pytest.raises(InputError, match="1 of 2 are missing"):
        store.enroll("ann", enrolment[1:])
    assert store.enroll("ann", enrolment[::-1]).recordings == 3
    for correct in (lambda: store.remove_recording("ann", 1), lambda: store.rename("bob", "ann", merge=True)):
        with pytest.raises(InputError, match="use remove-speaker"):
            correct()
    assert store.rename("bob", "bo").name == "bo" and [each.llr for each in store.recordings("ann")] == [None] * 3
    expected = scores_of(root / f"{name}.scores")["eval02-1", "eval02-2-0_A"]
    assert Store("store.db").verify("ann", test).score == pytest.approx(expected, abs=1e-4)
    content, features = Path("store.db").read_bytes(), load(f"scp:{root}/eval.scp")
    assert not any(frame.tobytes() in content for take in range(3) for frame in features[f"eval02-1-{take}_A"][::40])


def test_a_long_test_is_thinned_evenly(root, rng):
    branch = replace(load_system(root / "taylor").branches[0], test_frames=100)
    frames = rng.normal(size=(300, 32)).astype(np.float32)
    np.testing.assert_array_equal(*branch.prepare([frames, frames[::3]]))


def test_only_an_enrolment_that_the_flda_has_not_seen_gets_a_direction_of_its_own(root):
    (branch,) = load_system(root / "fsvm").branches
    features = load(f"scp:{root}/eval.scp")
    for model, sex in map(str.split, lines_of(root / "data/eval/spk2gender")[:4]):
        recordings = [features[f"{model}-{take}_A"] for take in range(3)]
        number, direction = branch._place(recordings)
        assert number == "fm".index(sex) and not direction.any()
        number, direction = branch._place(recordings[:2])
        assert np.linalg.norm(direction) == pytest.approx(1)
        np.testing.assert_allclose(branch.spaces[number].flda.basis @ direction, 0, atol=1e-3)


def test_models_that_do_not_belong_together_are_refused(root, monkeypatch):
    monkeypatch.chdir(root)
    refused(*PACK_FSVM.replace("flda-f", "flda-m").split(), "bad", says=["mismatch of UBM"])
    refused(*PACK_FSVM.replace("--map-config map.conf", "").split(), "bad", says=["relevance 16"])
    refused("pack-taylor-system", "--weights=1,1,1,1,1", "ubm.npz", "data/train", "scp:train.scp", "bad", says=["four"])
