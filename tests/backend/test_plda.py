"""PLDA, against SciPy's Gaussian densities and Kaldi's programs."""

import struct
import tracemalloc
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pytest
from helpers import lines_of, load, ok, refused, save, scores_of, shell, svtk, text
from scipy.stats import multivariate_normal

from svtk.backend.plda import Adaptation, adapt_plda, diagonalise, em_steps, train_plda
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

    assert missed(adapt_plda(plda, moved)) < missed(adapt_plda(plda, moved, Adaptation(0, 0, 0, True))) < missed(plda)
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
@pytest.mark.parametrize(
    "options", [[], ["--within-covar-scale=0.75", "--between-covar-scale=0.25"], ["--mean-diff-scale=0.4"]]
)
def test_adaptation_is_kaldis_under_the_same_options(tables, rng, options):
    ok("ivector-compute-plda", "ark:spk2utt", "scp:v.scp", "plda")
    new = save("new", {f"n{n}": rng.normal(8, [9, 1, 5, 2, 7]).astype(np.float32) for n in range(80)})
    ok("ivector-adapt-plda", *options, "plda", new, "adapted")
    svtk("adapt-plda", *options, "plda", new, "adapted.npz")
    assert ours("adapted.npz") == kaldis("adapted") != ours("plda")


@pytest.mark.kaldi
@pytest.mark.parametrize("form", ["ark", "ark,t"])
@pytest.mark.parametrize("options", [[], ["--within-covar-scale=0.75", "--between-covar-scale=0.25"]])
def test_kaldis_sre16_sequence_gives_kaldis_scores(tables, rng, options, form):
    """PLDA is trained in one domain, and adapted to the shifted and stretched one of the enrolments and tests."""
    stretch = rng.uniform(0.3, 3, 5)
    save("eval", {key: (vector * stretch + 4).astype(np.float32) for key, vector in load("scp:v.scp").items()})
    save("major", {f"n{n}": (row * stretch + 5).astype(np.float32) for n, row in enumerate(simulate(rng)[0])})
    shell("ivector-subtract-global-mean scp:v.scp ark:- | ivector-compute-lda --dim=4 ark:- ark:utt2spk lda.mat")
    ok("ivector-mean", "scp:major.scp", "mean.vec")
    ok("ivector-mean", "ark:spk2utt", "scp:eval.scp", "ark:means.ark", f"{form}:num_utts.ark")

    def prepared(words):
        steps = "transform-vec lda.mat ark:- ark:- | ivector-normalize-length ark:- ark:- |"
        return f"ark:ivector-subtract-global-mean {words} ark:- | {steps}"

    ok("ivector-compute-plda", "ark:spk2utt", prepared("scp:v.scp"), "plda")
    scoring = prepared("mean.vec ark:means.ark"), prepared("mean.vec scp:eval.scp"), "trials"
    ok("ivector-adapt-plda", *options, "plda", prepared("scp:major.scp"), "adapted")
    ok("ivector-plda-scoring", "--num-utts=ark:num_utts.ark", "adapted", *scoring, "kaldis")
    svtk("adapt-plda", *options, "plda", prepared("scp:major.scp"), "adapted.npz")
    svtk("score", "plda", "--num-utts=ark:num_utts.ark", "adapted.npz", *scoring, "ours")
    assert scores_of("ours") == pytest.approx(scores_of("kaldis"), abs=1e-4)


def test_the_move_of_the_mean_counts_as_variance_along_it():
    plda, signs = diagonalise(np.zeros(2), np.diag([3.0, 1.0]), np.eye(2)), [[1, 1], [1, -1], [-1, 1], [-1, -1]]
    vectors = np.multiply(signs, [2, 1]) + np.array([3, 0])  # the variances 4 and 1, where the model allows 4 and 2
    between, within = covariances(adapt_plda(plda, vectors, Adaptation(0.3, 0.7, 0.5, False)))
    np.testing.assert_allclose(between, np.diag([3 + 0.7 * 4.5, 1]), atol=1e-9)
    np.testing.assert_allclose(within, np.diag([1 + 0.3 * 4.5, 1]), atol=1e-9)


def test_each_form_of_a_model_is_adapted_with_its_own_defaults(tables):
    stages.train_plda(["scp:v.scp"], "plda.npz", utt2spk=["utt2spk"])
    stages.convert_plda("plda.npz", "plda")
    vectors = {key: vector * np.float32([3, 1, 1, 2, 1]) + 5 for key, vector in load("scp:v.scp").items()}
    for name, settings in (("plda", Adaptation(0.3, 0.7, 1, False)), ("plda.npz", Adaptation(0.75, 0.25, 0, True))):
        log = svtk("adapt-plda", name, save("new", vectors), "adapted.npz").stderr
        expected = adapt_plda(load_plda(name).model, np.array(list(vectors.values())), settings)
        np.testing.assert_allclose(load_plda("adapted.npz").model.psi, expected.psi, rtol=1e-5)
        assert f"--within-covar-scale={settings.within_covar_scale}" in log


def test_means_with_their_counts_score_as_their_sessions_do(tables):
    stages.train_plda(["scp:v.scp"], "plda.npz", utt2spk=["utt2spk"])
    vectors, groups = load("scp:v.scp"), {model: keys for model, *keys in map(str.split, lines_of("spk2utt"))}
    means = save("means", {model: np.mean([vectors[key] for key in keys], 0) for model, keys in groups.items()})
    text("counts", *(f"{model} {len(keys)} " for model, keys in groups.items()))
    entries = (f"{model} \0B\4".encode() + struct.pack("<i", len(keys)) for model, keys in groups.items())
    Path("counts.ark").write_bytes(b"".join(entries))
    words = "plda.npz", means, "scp:v.scp", "trials", "scores"
    for counts in ("counts", "ark,t:counts", "ark:counts.ark"):
        svtk("score", "plda", "--num-utts", counts, *words)
        assert scores_of("scores") == pytest.approx(ours("plda.npz"), abs=1e-4)
    refused("score", "plda", "--num-utts=counts", "--spk2utt=spk2utt", *words, says=["not both"])
    for line, cause in (("s0 2", "no line for the model"), ("s0 0", "above 0"), ("s0 2.5", "whole number")):
        refused("score", "plda", "--num-utts", text("bad", line), *words, says=["bad", cause])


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
