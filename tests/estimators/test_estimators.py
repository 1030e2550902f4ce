"""The estimators against scikit-learn's conventions, against SVC, and against the stages."""

import pickle

import numpy as np
import polars as pl
import pytest
from helpers import load, noise, save, scores_of, text, wav
from in_process import svtk
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from svtk import InputError
from svtk.estimators import FLDA, NAP, PLDA, WCCN, Cepstra, FuzzySVC, MapSupervectors, TaylorFeatures
from svtk.models.ubm import load_ubm
from svtk.svm.kernels import NAMES


@pytest.mark.parametrize("estimator", [FuzzySVC(), NAP(1), WCCN(), FLDA(), PLDA()], ids=repr)
def test_scikit_learns_own_checks(estimator):
    # Memberships and gamma depend on all the rows, so a repeated row is not a doubled weight. SVC fails this too.
    unlike = {"check_sample_weight_equivalence_on_dense_data": "weights are not repeats"}
    results = check_estimator(estimator, expected_failed_checks=unlike, on_fail=None, on_skip=None)
    assert len(results) > 40
    assert not [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"]


@pytest.fixture
def speakers(rng):
    """(120, 6) vectors of 12 speakers, and their (120,) speakers."""
    labels = np.repeat(np.arange(12), 10)
    return (rng.normal(size=(12, 6))[labels] + rng.normal(1, 0.7, (120, 6))).astype(np.float32), labels


def triangular(left, right):
    return -np.linalg.norm(left[:, None] - right, axis=2)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"gamma": 0.3}, {"gamma": 0.3}),
        ({"kernel": "linear"}, {"kernel": "linear"}),
        ({"kernel": "polynomial"}, {"kernel": "poly", "coef0": 1}),
        ({"kernel": triangular}, {"kernel": triangular}),
    ],
)
def test_with_equal_memberships_it_is_svc(speakers, ours, theirs):
    vectors, target = speakers[0].astype(float), speakers[1] < 4
    expected = SVC(C=3, tol=1e-6, **theirs).fit(vectors[::2], target[::2]).decision_function(vectors)
    plain = FuzzySVC(C=3, membership=None, **ours).fit(vectors[::2], target[::2])
    halved = FuzzySVC(C=6, membership=None, **ours).fit(vectors[::2], target[::2], sample_weight=np.full(60, 0.5))
    for machine in (plain, halved):
        np.testing.assert_allclose(machine.decision_function(vectors), expected, atol=1e-4)
    fuzzy = FuzzySVC(C=3, **ours).fit(vectors[::2], target[::2])
    assert np.abs(fuzzy.decision_function(vectors) - expected).max() > 0.1


@pytest.mark.parametrize("kernel", NAMES)
def test_the_fuzzy_svm_gives_the_stages_scores(speakers, kernel):
    vectors, labels = speakers
    tests = save("tests", {f"t{n}": row for n, row in enumerate(vectors[::7])})
    sets = save("target", {"m": vectors[labels == 3]}), save("background", {"b": vectors[labels != 3]})
    svtk("train-fsvm", f"--kernel={kernel}", "--cost=4", "--classes=both", "--centres=2", *sets, "svm.npz")
    svtk("score", "svm", "svm.npz", tests, text("trials", *(f"m t{n}" for n in range(18))), "scores")
    machine = FuzzySVC(C=4, kernel=kernel, gamma="background", classes="both", centres=2)
    one, each = (clone(machine).fit(vectors, y).decision_function(vectors[::7]) for y in (labels == 3, labels))
    np.testing.assert_allclose([one, each[:, 3]], [list(scores_of("scores").values())] * 2, atol=2e-4)


def test_projections_and_plda_give_the_stages_results(speakers):
    vectors, labels = speakers
    table = save("v", {f"u{n:03}": row for n, row in enumerate(vectors)})
    option = "--utt2spk=" + text("utt2spk", *(f"u{n:03} s{label}" for n, label in enumerate(labels)))
    for estimator, y, words in (
        (NAP(2), labels, ["train-nap", "--rank=2", option]),
        (NAP(2), None, ["train-nap", "--rank=2", "--one-class"]),
        (WCCN(regularisation=0.2), labels, ["train-wccn", "--regularisation=0.2", option]),
        (FLDA(3), labels, ["train-lda", "--rank=3", option]),
    ):
        svtk(*words, table, "p.npz")
        svtk("apply-projection", "p.npz", table, "ark:p.ark")
        ours, theirs = estimator.fit_transform(vectors, y), np.array(list(load("ark:p.ark").values()))
        np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-3)  # an axis has no sign
    svtk("train-plda", "--smoothing=2", option, table, "plda.npz")
    trials = text("trials", *(f"m u{n:03}" for n in range(120)))
    svtk("score", "plda", "--spk2utt", text("spk2utt", "m u000 u001"), "plda.npz", table, table, trials, "scores")
    ratios = PLDA(smoothing=2).fit(vectors, labels).ratios([vectors[:2].mean(0)], vectors, counts=2)
    np.testing.assert_allclose(ratios[0], list(scores_of("scores").values()), atol=1e-3)


def test_frames_a_ubm_and_supervectors_are_the_stages():
    paths = [wav(f"{n}.wav", noise(2, seed=n)) for n in range(3)]
    wavs = "scp:" + text("wav.scp", *(f"{n} {path}" for n, path in enumerate(paths)))
    svtk("extract-features", "--num-ceps=4", "--warp", wavs, "ark:f.ark")
    svtk("train-ubm", "--num-gauss=4", "ark:f.ark", "ubm.npz")
    svtk("map-adapt", "--relevance=4", "ubm.npz", "ark:f.ark", "ark:m.ark")
    svtk("make-supervectors", "--root-lengths", "ubm.npz", "ark:m.ark", "ark:v.ark")
    front_end = Cepstra({"num_ceps": 4, "warp": True})
    for ubm in (None, "ubm.npz", load_ubm("ubm.npz").model):
        steps = clone(make_pipeline(front_end, MapSupervectors(ubm, num_gauss=4, relevance=4, root_lengths=True)))
        fitted = pickle.loads(pickle.dumps(steps.fit(np.array(paths))))
        np.testing.assert_allclose(fitted.transform(paths), list(load("ark:v.ark").values()), atol=1e-5)
    np.testing.assert_array_equal(fitted.transform(pl.Series(map(str, paths))), fitted.transform(paths))


@pytest.mark.parametrize("at", ["ubm", "model"])
def test_taylor_features_are_the_stages(toy, at):
    feats = toy[1]
    svtk("map-adapt", "--spk2utt=spk2utt", "ubm.npz", "scp:feats.scp", "ark:m.ark")
    pairs = text("pairs", *(f"s1 {key}" for key in feats))
    svtk("taylor-orders", f"--at={at}", "--top-c=3", "ubm.npz", "ark:m.ark", "scp:feats.scp", pairs, "ark:t.ark")
    target = [key in ("s1u0", "s1u1") for key in feats]
    ours = TaylorFeatures("ubm.npz", at=at, top_c=3).fit_transform(list(feats.values()), target)
    np.testing.assert_allclose(ours, list(load("ark:t.ark").values()), atol=1e-5)


def test_grid_searches_over_pipelines_find_the_speakers(toy, speakers):
    recordings, names = list(toy[1].values()), [key[:2] for key in toy[1]]
    for steps, grid in (
        ([MapSupervectors(num_gauss=4), NAP(1)], {"mapsupervectors__relevance": [4, 16], "nap__rank": [1, 2]}),
        ([TaylorFeatures("ubm.npz"), StandardScaler()], {"taylorfeatures__orders": [(1,), (0, 1)]}),
    ):
        search = GridSearchCV(make_pipeline(*steps, FuzzySVC(kernel="linear")), grid, cv=3, error_score="raise")
        assert search.fit(recordings, names).best_score_ > 0.9
    search = GridSearchCV(make_pipeline(FLDA(), PLDA()), {"flda__rank": [1, 5]}, cv=GroupKFold(3), error_score="raise")
    search.fit(*speakers, groups=speakers[1])
    assert search.best_params_ == {"flda__rank": 5} and search.best_score_ > 0.75


@pytest.mark.parametrize(
    ("estimator", "says"),
    [
        (FuzzySVC(kernel="poly"), "polynomial"),
        (FuzzySVC(kernel=lambda left, right: left), "the shape"),
        (FuzzySVC(membership="sigmoid"), "sigmf"),
        (FuzzySVC(classes="targets"), "background"),
        (FuzzySVC(gamma=-1), "gamma"),
        (WCCN(regularisation=0), "regularisation"),
        (NAP(0), "rank"),
        (MapSupervectors(), "a .frames, D. matrix for each"),
        (TaylorFeatures(orders=[4]), "orders from 0 to 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_settings_are_named(speakers, estimator, says):
    with pytest.raises(ValueError, match=says):
        estimator.fit(*speakers)


def test_orders_at_a_model_need_one_target(toy):
    with pytest.raises(InputError, match="two classes"):
        TaylorFeatures("ubm.npz", at="model").fit(toy[1].values(), [key[:2] for key in toy[1]])
