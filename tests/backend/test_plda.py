"""PLDA, against SciPy's Gaussian densities and Kaldi's programs."""

import tracemalloc
from itertools import islice, pairwise

import numpy as np
import pytest
from helpers import load, ok, refused, save, scores_of, svtk, text
from scipy.stats import multivariate_normal

from svtk.backend.plda import adapt_plda, diagonalise, em_steps, train_plda
from svtk.backend.whitening import train_whitening
from svtk.errors import InputError
from svtk.models.plda import load_plda
from svtk.stages.vectors import plda as stages


def simulate(rng, speakers=40, dim=5, most=6):
    """Vectors of 1 to `most` sessions for each speaker, their labels, and the true B and W."""
    between, within = rng.normal(size=(2, dim, dim)) + 3 * np.eye(dim)
    labels = np.repeat(np.arange(speakers), rng.integers(1, most + 1, speakers))
    vectors = (rng.normal(size=(speakers, dim)) @ between)[labels] + rng.normal(size=(len(labels), dim)) @ within / 2
    return vectors, [f"s{label}" for label in labels], between.T @ between, within.T @ within / 4


def covariances(plda):
    back = np.linalg.inv(plda.basis)
    return back * plda.psi @ back.T, back @ back.T


def one_speaker(vectors, between, within):
    """The log density of vectors about a mean of zero that share a speaker."""
    count = len(vectors)
    covariance = np.kron(np.ones((count, count)), between) + np.kron(np.eye(count), within)
    return multivariate_normal(cov=covariance).logpdf(np.ravel(vectors))


@pytest.mark.parametrize("sessions", [1, 2, 7])
def test_a_score_is_the_ratio_of_two_gaussian_densities(rng, sessions):
    _, _, between, within = simulate(rng)
    mean, vectors = rng.normal(size=5), rng.normal(0, 3, (sessions + 1, 5))
    plda = diagonalise(mean, between, within)
    moved = plda.transform(vectors + mean)
    score = plda.scores(moved[1:].mean(0)[None], np.array([sessions]), moved[:1], normalise=False)
    together, enrolled, test = (one_speaker(part, between, within) for part in (vectors, vectors[1:], vectors[:1]))
    assert score.item() == pytest.approx(together - enrolled - test)


def test_the_objective_is_the_log_likelihood(rng):
    vectors, labels, _, _ = simulate(rng, 12)
    gaps = [
        sum(one_speaker(vectors[np.equal(labels, s)], *covariances(plda)) for s in set(labels)) - len(labels) * value
        for plda, value in islice(em_steps(vectors, labels, 0), 3)
    ]
    np.testing.assert_allclose(gaps, gaps[0])


@pytest.mark.parametrize(("speakers", "dim", "prior"), [(40, 5, 0), (40, 5, 5), (3, 20, 20), (3, 20, 0.1)])
def test_em_never_lowers_the_objective(rng, speakers, dim, prior):
    vectors, labels, _, _ = simulate(rng, speakers, dim)
    values = [value for _, value in islice(em_steps(vectors, labels, prior), 30)]
    assert all(after > before - 1e-9 for before, after in pairwise(values))
    assert values[-1] > values[0]


def test_em_finds_the_true_covariances(rng):
    vectors, labels, *truth = simulate(rng, 8000)
    for found, expected in zip(
        covariances(next(islice(em_steps(vectors, labels, 5), 20, None))[0]), truth, strict=True
    ):
        assert np.linalg.norm(found - expected) < 0.05 * np.linalg.norm(expected)


def test_whitening_gives_unit_covariance(rng):
    vectors = simulate(rng, 3000)[0] + 7
    whitened = train_whitening(vectors).apply(vectors)
    np.testing.assert_allclose(whitened.T @ whitened / len(vectors), np.eye(5), atol=0.02)


def test_few_speakers_and_a_dead_dimension_give_a_regular_model(rng):
    vectors, labels, _, _ = simulate(rng, 44, 60, 4)
    vectors[:, 3] = 1
    seen = labels.index("s4")
    plda = train_plda(vectors[:seen], labels[:seen])
    assert seen < 60
    assert plda.psi.min() > 0.1
    moved, same = plda.transform(vectors[seen:]), np.equal.outer(labels[seen:], labels[seen:])
    scores = plda.scores(moved, np.ones(len(moved)), moved)
    assert np.median(scores[same & ~np.eye(len(same), dtype=bool)]) > np.percentile(scores[~same], 99)


def test_scores_do_not_depend_on_the_vectors_scale_offset_or_rotation(rng):
    vectors, labels, _, _ = simulate(rng)
    results = []
    for version in (vectors, 1e-4 * (vectors + 50) @ np.linalg.qr(rng.normal(size=(5, 5)))[0]):
        plda = train_plda(version, labels)
        results.append(plda.scores(plda.transform(version[:9]), np.arange(1, 10), plda.transform(version)))
    np.testing.assert_allclose(*results, atol=2e-3)


def test_adaptation_discounts_a_new_channel(rng):
    vectors, labels, _, _ = simulate(rng, 600, 12)
    plda = train_plda(vectors, labels)
    moved = vectors + 20 + rng.normal(0, 12, (len(vectors), 1)) * np.eye(12)[0]
    same = np.equal.outer(labels[:400], labels[:400])

    def missed(model):
        scores = model.scores(model.transform(moved[:400]), np.ones(400), model.transform(moved[:400]))
        return np.mean(scores[same] < np.percentile(scores[~same], 99))

    assert missed(adapt_plda(plda, moved)) < missed(adapt_plda(plda, moved, 0, 0)) < missed(plda)
    with pytest.raises(InputError, match="12 vectors cannot show"):
        adapt_plda(plda, moved[:12])


@pytest.fixture
def tables(rng):
    """v.scp with its utt2spk and spk2utt, and every speaker against 20 utterances in `trials`."""
    vectors, labels, _, _ = simulate(rng)
    keys = [f"{label}-{number}" for number, label in enumerate(labels)]
    save("v", dict(zip(keys, (vectors + 2).astype(np.float32), strict=True)))
    text("utt2spk", *map("{} {}".format, keys, labels))
    speakers = sorted(set(labels))
    text("spk2utt", *(" ".join([s, *(key for key in keys if key.startswith(f"{s}-"))]) for s in speakers))
    text("trials", *(f"{speaker} {key}" for speaker in speakers for key in keys[:20]))
    return keys


def ours(model, **options):
    stages.score_plda(model, "scp:v.scp", "scp:v.scp", "trials", "ours", spk2utt="spk2utt", **options)
    return scores_of("ours")


def kaldis(model, *options):
    ok("ivector-mean", "ark:spk2utt", "scp:v.scp", "ark:models.ark", "ark,t:counts")
    ok("ivector-plda-scoring", "--num-utts=ark:counts", *options, model, "ark:models.ark", "scp:v.scp", "trials", "k")
    return pytest.approx(scores_of("k"), rel=1e-4, abs=1e-4)


def test_training_sets_that_cannot_give_a_model_are_refused(tables):
    train = "train-plda", "--utt2spk=bad", "scp:v.scp", "plda.npz"
    text("bad", *(f"{key} a" for key in tables))
    refused(*train, says=["at least two speakers"])
    text("bad", *(f"{key} {key}" for key in tables))
    refused(*train, says=["one session for each speaker"])
    with pytest.raises(InputError, match="no speaker for"):
        stages.train_plda(["scp:v.scp"], "plda.npz", utt2spk=[text("bad", f"{tables[0]} a")])


def test_a_round_trip_through_kaldis_form_keeps_the_scores(tables):
    stages.train_plda(["scp:v.scp"], "plda.npz", utt2spk=["utt2spk"])
    svtk("convert-plda", "plda.npz", "plda")
    stages.convert_plda("plda", "back.npz")
    assert ours("plda.npz") == ours("plda") == ours("back.npz")
    with open("plda", "r+b") as file:
        file.truncate(200)
    with pytest.raises(InputError, match="truncated"):
        load_plda("plda")


def test_s_norm_uses_each_sides_best_cohort_scores(tables):
    stages.train_plda(["scp:v.scp"], "plda.npz", utt2spk=["utt2spk"])
    plda, vectors = load_plda("plda.npz").model, load("scp:v.scp")
    cohort = plda.transform(np.array(list(vectors.values())))
    sessions = cohort[[key.startswith("s3-") for key in vectors]]
    model, count, test = sessions.mean(0)[None], np.array([len(sessions)]), cohort[:1]
    sides = plda.scores(model, count, cohort), plda.scores(cohort, np.ones(len(cohort)), test)
    tops = [np.sort(side.ravel())[-30:] for side in sides]
    expected = np.mean([(plda.scores(model, count, test).item() - top.mean()) / top.std() for top in tops])
    assert ours("plda.npz", cohort="scp:v.scp", top=30)["s3", tables[0]] == pytest.approx(expected, abs=1e-4)


@pytest.mark.kaldi
@pytest.mark.parametrize("binary", ["true", "false"])
def test_we_give_kaldis_scores_on_its_model(tables, binary):
    ok("ivector-compute-plda", f"--binary={binary}", "ark:spk2utt", "scp:v.scp", "plda")
    assert ours("plda") == kaldis("plda")
    assert ours("plda", normalise_length=False) == kaldis("plda", "--normalize-length=false")


@pytest.mark.kaldi
def test_kaldi_gives_our_scores_on_our_model(tables):
    stages.train_plda(["scp:v.scp"], "plda.npz", utt2spk=["utt2spk"])
    stages.convert_plda("plda.npz", "plda")
    assert ours("plda.npz") == kaldis("plda")


@pytest.mark.kaldi
def test_adaptation_is_kaldis(tables, rng):
    ok("ivector-compute-plda", "ark:spk2utt", "scp:v.scp", "plda")
    new = save("new", {f"n{n}": rng.normal(1, [9, 1, 5, 2, 7]).astype(np.float32) for n in range(80)})
    scales = "--within-covar-scale=0.75", "--between-covar-scale=0.25", "--mean-diff-scale=0"
    ok("ivector-adapt-plda", *scales, "plda", new, "adapted")
    svtk("adapt-plda", "--no-normalise-length", "plda", new, "adapted.npz")
    assert ours("adapted.npz") == kaldis("adapted")


def test_training_makes_no_copy_of_many_vectors(rng):
    labels = rng.integers(50, size=200_000)
    vectors = rng.standard_normal((len(labels), 100), np.float32)
    vectors[:, 0] += labels % 2 * 4
    tracemalloc.start()
    psi = train_plda(vectors, labels).psi
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.7 * vectors.nbytes
    assert psi[0] > 1 > 5 * psi[1]  # only one direction tells speakers apart
