"""The i-vector stages, on tables."""

import numpy as np
import pytest
from helpers import lines_of, load, peak_megabytes, random_gmm, refused, save, scores_of, shell, svtk, text

from svtk.errors import InputError
from svtk.io.provenance import Record
from svtk.models.extractor import load_extractor
from svtk.models.ubm import save_ubm
from svtk.stages.ivector import statistics
from svtk.stages.ivector.extractor import (
    acc_ivector_stats,
    extract_ivectors,
    train_ivector_extractor,
    update_ivector_extractor,
)
from svtk.stages.vectors.plda import score_plda, train_plda


def test_from_features_to_scores_on_the_command_line(toy):
    text("utt2spk", *(f"{key} {key[:2]}" for key in toy[1]))
    shell("svtk copy-table scp:feats.scp ark:- | svtk train-ivector-extractor --rank 5 ubm.npz ark:- t.npz")
    svtk("extract-ivectors", "ubm.npz", "t.npz", "scp:feats.scp", "ark:v.ark")
    svtk("train-plda", "--utt2spk=utt2spk", "ark:v.ark", "plda.npz")
    svtk("score", "plda", "--spk2utt=spk2utt", "plda.npz", "ark:v.ark", "ark:v.ark", "trials", "scores")
    assert all((score > 0) == test.startswith(model) for (model, test), score in scores_of("scores").items())
    refused("train-ivector-extractor", "ubm.npz", "scp:feats.scp", "x.npz", says=["rank 200", "18 utterances"])


def test_statistics_are_computed_once_and_stand_in_for_features(toy, monkeypatch):
    calls, original = [], statistics.whole_statistics
    monkeypatch.setattr(statistics, "whole_statistics", lambda *given: calls.append(1) or original(*given))
    train_ivector_extractor("ubm.npz", "scp:feats.scp", "a.npz", rank=4)
    assert len(calls) == 18
    statistics.compute_ivector_stats("ubm.npz", "scp:feats.scp", "ark:stats.ark")
    train_ivector_extractor("ubm.npz", "ark:stats.ark", "b.npz", rank=4)
    np.testing.assert_array_equal(load_extractor("a.npz").model.matrix, load_extractor("b.npz").model.matrix)


def test_a_models_ivector_is_that_of_its_joined_frames(toy):
    train_ivector_extractor("ubm.npz", "scp:feats.scp", "t.npz", rank=4)
    extract_ivectors("ubm.npz", "t.npz", "scp:feats.scp", "ark:m.ark", spk2utt="spk2utt")
    joined = save("joined", {"s1": np.vstack([toy[1]["s1u0"], toy[1]["s1u1"]])})
    extract_ivectors("ubm.npz", "t.npz", joined, "ark:j.ark")
    np.testing.assert_allclose(load("ark:m.ark")["s1"], load("ark:j.ark")["s1"], atol=1e-4)


def test_a_pass_in_shards_equals_the_whole_and_needs_each_shard_once(toy):
    for passes in (0, 1):
        train_ivector_extractor("ubm.npz", "scp:feats.scp", f"{passes}.npz", rank=4, num_iters=passes)
    index = lines_of("feats.scp")
    svtk("acc-ivector-stats", "ubm.npz", "0.npz", "scp:" + text("a.scp", *index[:5]), "a.npz")
    acc_ivector_stats("ubm.npz", "0.npz", "scp:" + text("b.scp", *index[5:]), "b.npz")
    svtk("update-ivector-extractor", "0.npz", "scp:feats.scp", "b.npz", "a.npz", "next.npz")
    np.testing.assert_allclose(*(load_extractor(name).model.matrix for name in ("next.npz", "1.npz")), atol=1e-5)
    for model, shards, says in (
        ("0.npz", ["a.npz"], "a shard is missing"),
        ("0.npz", ["a.npz", "b.npz", "a.npz"], "given twice"),
        ("1.npz", ["a.npz", "b.npz"], "mismatch.*extractor"),
    ):
        with pytest.raises(InputError, match=says):
            update_ivector_extractor(model, "scp:feats.scp", shards, "x.npz")


def test_another_ubm_front_end_or_extractor_is_refused(toy, rng):
    for passes, name in ((0, "a"), (1, "b")):
        train_ivector_extractor("ubm.npz", "scp:feats.scp", f"{name}.npz", rank=4, num_iters=passes)
        extract_ivectors("ubm.npz", f"{name}.npz", "scp:feats.scp", f"ark:{name}.ark")
    save_ubm("other.npz", random_gmm(rng, 8, 4), {"toy": 1})
    statistics.compute_ivector_stats("other.npz", "scp:feats.scp", "ark:stats.ark")
    for ubm, feats, says in (
        ("other.npz", "scp:feats.scp", "mismatch of UBM"),
        ("ubm.npz", "ark:stats.ark", "mismatch of UBM"),
        ("ubm.npz", save("f", toy[1], Record("features", {"toy": 2})), "mismatch of front end"),
        ("ubm.npz", "ark:a.ark", "expected features or statistics"),
    ):
        with pytest.raises(InputError, match=says):
            extract_ivectors(ubm, "a.npz", feats, "ark:x.ark")
    train_plda(["ark:a.ark"], "plda.npz", utt2spk=[text("utt2spk", *(f"{key} {key[:2]}" for key in toy[1]))])
    with pytest.raises(InputError, match=r"mismatch.*extractor"):
        score_plda("plda.npz", "ark:b.ark", "ark:b.ark", "trials", "scores", spk2utt="spk2utt")


def test_extraction_takes_no_more_memory_for_more_utterances(rng):
    save_ubm("ubm.npz", random_gmm(rng, 256, 40), None)
    tables = [save(f"f{n}", {f"u{i}": rng.normal(size=(2, 40)) for i in range(n)}) for n in (8, 600, 2400)]
    train_ivector_extractor("ubm.npz", tables[0], "t.npz", rank=4, num_iters=0)
    few, many = (peak_megabytes("extract-ivectors", "ubm.npz", "t.npz", table, "ark:v.ark") for table in tables[1:])
    assert many < few + 25  # the statistics of the further utterances take 75 MB
