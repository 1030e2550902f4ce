"""ISV and JFA: against Bob's scores, against the model that made the data, and through the stages."""

import numpy as np
import pytest
from helpers import lines_of, random_gmm, save, scores_of, shell, text
from in_process import refused, svtk
from scipy.linalg import subspace_angles

from svtk.gmm.model import Gmm
from svtk.io.provenance import Record
from svtk.ivector.extractor import Extractor
from svtk.ivector.factor_training import train_isv, train_jfa
from svtk.ivector.factors import FactorModel
from svtk.models.factors import save_factor_model
from svtk.models.ubm import save_ubm

# From bob.learn.em 3.3.1 on `fixed_problem`: ISVMachine and JFAMachine with its U, V and D, `enroll` on the statistics
# of the recordings 0 to 2 and of recording 3, and `score` on each of the recordings 4 to 6.
BOB = {
    "isv": [0.0682949, 0.247867, -0.0703655, 0.4017562, -0.0328773, 0.2055606],
    "jfa": [0.0789232, 0.2543761, -0.0571149, 0.4017634, -0.0284131, 0.2060952],
}


def fixed_problem():
    """The UBM's three arrays, U, V and D in the features' own units, and seven recordings."""
    rng = np.random.RandomState(0)  # whose stream never changes
    ubm = rng.dirichlet(np.full(4, 5.0)), rng.normal(0, 1.5, (4, 3)), rng.uniform(0.5, 2, (4, 3))
    factors = rng.normal(0, 0.3, (4, 3, 2)), rng.normal(0, 0.3, (4, 3, 3)), rng.uniform(0.2, 0.6, (4, 3))
    return ubm, factors, [rng.normal(rng.normal(size=3), 1.5, (40 + 10 * n, 3)).astype(np.float32) for n in range(7)]


@pytest.mark.parametrize("kind", ["isv", "jfa"])
def test_given_the_same_subspaces_the_scores_are_bobs(kind):
    ubm, (u, v, d), recordings = fixed_problem()
    scale = np.sqrt(ubm[2])
    voices = Extractor(v / scale[..., None]) if kind == "jfa" else None
    save_ubm("ubm.npz", Gmm(*ubm), None)
    save_factor_model("model.npz", FactorModel(Extractor(u / scale[..., None]), d / scale, voices), Record())
    feats = save("feats", {str(number): frames for number, frames in enumerate(recordings)})
    text("spk2utt", "a 0 1 2", "b 3"), text("trials", *(f"{model} {test}" for model in "ab" for test in "456"))
    svtk("score", kind, "--spk2utt=spk2utt", "ubm.npz", "model.npz", feats, feats, "trials", "scores")
    assert list(scores_of("scores").values()) == pytest.approx(BOB[kind], abs=1e-5)


def simulate(rng, voices, channels, diagonal, speakers=300, sessions=6):
    """Statistics that follow the model, and their speakers."""
    labels, (size, dim) = np.repeat(np.arange(speakers), sessions), diagonal.shape
    own = np.einsum("mdr,sr->smd", voices, rng.normal(size=(speakers, voices.shape[2])))
    own += diagonal * rng.normal(size=own.shape)
    offsets = own[labels] + np.einsum("mdr,hr->hmd", channels, rng.normal(size=(len(labels), channels.shape[2])))
    counts = rng.uniform(5, 40, (len(labels), size, 1))
    first = counts * offsets + np.sqrt(counts) * rng.normal(size=(len(labels), size, dim))
    return np.concatenate([first, counts], axis=2).astype(np.float32), labels


def degrees_between(found, true):
    return np.degrees(subspace_angles(*(each.reshape(-1, each.shape[2]) for each in (found.matrix, true))).max())


def test_training_finds_the_model_that_made_the_data(rng):
    voices, channels = rng.normal(0, 0.5, (16, 6, 3)), rng.normal(0, 0.2, (16, 6, 2))
    diagonal = np.tile([0.1, 0.1, 0.1, 0.2, 0.2, 0.2], (16, 1))
    sessions, labels = simulate(rng, voices, channels, diagonal)
    isv, jfa = train_isv(sessions, labels, 2, 4.0, 10), train_jfa(sessions, labels, 3, 2, 4.0, 20, train_diagonal=True)
    assert degrees_between(isv.channels, channels) < 10  # although speakers differ far more than sessions do
    assert degrees_between(jfa.channels, channels) < 15 and degrees_between(jfa.voices, voices) < 10
    assert np.linalg.norm(isv.channels.matrix) == pytest.approx(np.linalg.norm(channels), rel=0.25)
    np.testing.assert_allclose(jfa.diagonal.mean(0), diagonal[0], rtol=0.15)


@pytest.mark.parametrize("kind", ["isv", "jfa"])
def test_features_and_statistics_give_the_same_scores(toy, kind):
    text("utt2spk", *(f"{key} {key[:2]}" for key in toy[1]))
    shell(f"svtk copy-table scp:feats.scp ark:- | svtk train-{kind} --utt2spk utt2spk ubm.npz ark:- a.npz")
    svtk("compute-ivector-stats", "ubm.npz", "scp:feats.scp", "ark:stats.ark")
    svtk(f"train-{kind}", "--utt2spk=utt2spk", "ubm.npz", "ark:stats.ark", "b.npz")
    svtk("score", kind, "--spk2utt=spk2utt", "ubm.npz", "a.npz", "scp:feats.scp", "ark:stats.ark", "trials", "a")
    svtk("score", kind, "--spk2utt=spk2utt", "ubm.npz", "b.npz", "ark:stats.ark", "scp:feats.scp", "trials", "b")
    assert lines_of("a") == lines_of("b")
    for model in ("s0", "s1"):
        assert max((score, test) for (own, test), score in scores_of("a").items() if own == model)[1] == f"{model}u2"


def test_bad_input_is_refused(toy, rng):
    speakers = "--utt2spk=" + text("utt2spk", *(f"{key} {key[:2]}" for key in toy[1]))
    files = "ubm.npz", "scp:feats.scp", "isv.npz"
    alone = text("alone", *(f"{key} {key}" for key in toy[1]))
    refused("train-isv", "--utt2spk", alone, *files, says=["beyond each speaker's first, found 0"])
    refused("train-isv", "--utt2spk", text("few", "s0u0 s0"), *files, says=["no speaker for 's0u1'"])
    refused("train-jfa", speakers, "--voice-rank=7", *files, says=["speakers, found 6"])
    svtk("train-isv", speakers, *files)
    save_ubm("other.npz", random_gmm(rng, 8, 4), {"toy": 1})
    other = save("other", toy[1], Record("features", {"toy": 2}))
    for kind, ubm, tests, says in (
        ("jfa", "ubm.npz", "scp:feats.scp", "the kind jfa, found isv"),
        ("isv", "other.npz", "scp:feats.scp", "mismatch of UBM"),
        ("isv", "ubm.npz", other, "mismatch of front end"),
    ):
        refused("score", kind, "--spk2utt=spk2utt", ubm, "isv.npz", "scp:feats.scp", tests, "trials", "x", says=[says])


def test_zt_norm_is_t_norm_of_z_normalised_scores_with_no_speaker_against_themselves(rng):
    scores = rng.normal(size=(5, 6)) * rng.uniform(1, 3, (5, 1))
    models, tests = ["m0", "m1", "a1", "a2", "b1"], ["t0", "t1", "ua1", "ub1", "uc", "ud"]
    text("utt2spk", "ua1 a1", "ub1 b1", "uc c", "ud d"), text("model2spk", "a1 a", "a2 a", "b1 b")
    options = "--different-speakers=utt2spk", "--different-speakers=model2spk"
    svtk("make-pairs", *options, "model2spk", "utt2spk", "pairs")
    svtk("make-pairs", "--sample-first=2", "model2spk", "utt2spk", "some")
    assert len(lines_of("some")) == 8 and len({line.split()[0] for line in lines_of("some")}) == 2

    def written(name, pairs):
        return text(name, *(f"{m} {t} {scores[models.index(m), tests.index(t)]}" for m, t in pairs))

    real, cohort = slice(2), slice(2, None)
    z, t, raw = (
        written(name, [(model, test) for model in models[rows] for test in tests[columns]])
        for name, rows, columns in (("z", real, cohort), ("t", cohort, real), ("raw", real, real))
    )
    options = "normalise-scores", "--method=zt", "--model-cohort", z, "--test-cohort", t
    svtk(*options, "--cohort-pairs", written("c", map(str.split, lines_of("pairs"))), raw, "zt")
    refused(*options, raw, "x", says=["--cohort-pairs"])
    scores[[2, 3, 4], [2, 2, 3]] = np.nan
    normal = (scores[:, real].T - np.nanmean(scores[:, cohort], 1)) / np.nanstd(scores[:, cohort], 1)
    expected = (normal.T[real] - normal.T[cohort].mean(0)) / normal.T[cohort].std(0)
    np.testing.assert_allclose(list(scores_of("zt").values()), expected.ravel(), rtol=1e-5)
