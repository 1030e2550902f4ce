"""The stages called from Python, and the checks between them."""

import inspect
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from helpers import draw, load, noise, random_gmm, refused, save, scores_of, svtk, text

from svtk.cli import main
from svtk.errors import InputError
from svtk.frontend.pipeline import extract
from svtk.frontend.settings import FrontEnd
from svtk.io.provenance import Record
from svtk.models.ubm import load_ubm, save_ubm
from svtk.stages.features.kaldi_mfcc import read_mfcc_config
from svtk.stages.files import merging, tables
from svtk.stages.files.describe import describe
from svtk.stages.gmm import training as gmm
from svtk.stages.inputs import open_features
from svtk.stages.scores import scoring as score
from svtk.stages.svm import training as svm
from svtk.stages.vectors import projections
from svtk.stages.vectors import supervectors as vectors
from svtk.vectors import axes
from svtk.vectors import projections as numerics


def test_a_stage_has_the_same_defaults_in_python_as_on_the_command_line():
    commands = {name: main.svtk.get_command(None, name) for name in main.svtk.list_commands(None)}
    commands |= {f"score-{name}": command for name, command in commands["score"].commands.items()}
    compared = 0
    for module in (gmm, merging, projections, score, svm, tables, vectors):
        for name, function in vars(module).items():
            if inspect.isfunction(function) and (command := commands.get(name.replace("_", "-"))):
                typed = command.make_context(name, [], resilient_parsing=True).params
                for parameter in inspect.signature(function).parameters.values():
                    if parameter.kind is parameter.KEYWORD_ONLY:
                        assert typed[parameter.name] == parameter.default, (name, parameter.name)
                        compared += 1
    assert compared > 40


def supervectors(name, **settings):
    gmm.map_adapt("ubm.npz", "scp:feats.scp", "ark:means.ark", **settings)
    vectors.make_supervectors("ubm.npz", "ark:means.ark", f"ark:{name}.ark")
    return f"ark:{name}.ark"


def test_vectors_of_another_relevance_are_refused_by_what_was_trained_on_one(toy, caplog):
    targets, background = supervectors("t", spk2utt="spk2utt"), supervectors("b", spk2utt="background")
    same, other = supervectors("same"), supervectors("other", relevance=4)
    svm.train_svms(targets, background, "svm.npz")
    projections.train_nap([same], "nap.npz", rank=2, one_class=True)
    for stage in (
        lambda table: score.score_svm("svm.npz", table, "trials", "scores"),
        lambda table: projections.apply_projection("nap.npz", table, "ark:p.ark"),
        lambda table: svm.train_svms(targets, table, "again.npz"),
        lambda table: projections.train_nap([same, table], "nap-again.npz", rank=2, one_class=True),
    ):
        stage(same)
        with pytest.raises(InputError, match=r"mismatch of relevance: .* 16\.0, but ark:other\.ark has 4\.0"):
            stage(other)
    score.score_cosine(targets, other, "trials", "scores")
    assert "different relevance" in caplog.text


def test_a_ubm_of_version_1_takes_features_whose_later_settings_are_at_their_defaults():
    ubm = load_ubm(str(Path(__file__).parent.parent / "io/format1/system/ubm1.npz"))
    stored, frames = ubm.record.front_end, {"u": np.zeros((3, ubm.model.dim), np.float32)}
    assert "noise_margin" not in stored
    open_features(save("new", frames, Record("features", FrontEnd(**stored).record())), ubm)
    with pytest.raises(InputError, match=r"ubm1\.npz has noise-margin=default, but .* has noise-margin=6"):
        open_features(save("new", frames, Record("features", FrontEnd(**stored, noise_margin=6).record())), ubm)


@pytest.mark.parametrize("form", ["scp:{}.scp", "ark:{}.ark", "ark:cat {}.ark |"])
def test_features_without_a_record_must_fit_the_ubm(form):
    def features(name, front_end, channel=lambda samples: samples):
        audio = [channel(noise(3, seed=seed).astype(np.float32)) for seed in range(7)]
        found = {f"u{n}": extract(samples, 8000, front_end) for n, samples in enumerate(audio)}
        save(name, found, Record("features", front_end.record()) if name == "train" else None)
        return form.format(name)

    front_end = FrontEnd(rasta=False, c0="keep", vad="none")
    features("train", front_end)
    gmm.train_ubm("scp:train.scp", "ubm.npz", num_gauss=4, num_iters=1)
    for channel in (lambda x: np.convolve(x, [1, 2, 1]), lambda x: x.clip(-1500, 1500), lambda x: x / 30):
        gmm.map_adapt("ubm.npz", features("hard", front_end, channel), "ark:means.ark")
        assert len(load("ark:means.ark")) == 7
    for change in ({"normalise": "mean-variance"}, {"normalise": "none"}, {"lifter": 22.0}):
        with pytest.raises(InputError, match=r"no record of its front end, and fits ubm\.npz too badly"):
            gmm.map_adapt("ubm.npz", features("other", FrontEnd(**vars(front_end) | change)), "ark:means.ark")


def test_a_front_end_that_keeps_the_channel_may_move_the_mean(rng):
    save_ubm("ubm.npz", ubm := random_gmm(rng), {"normalise": "none"})
    open_features(save("moved", {"u": draw(rng, ubm, 300) + 9}), load_ubm("ubm.npz"))
    with pytest.raises(InputError, match="too badly"):
        open_features(save("scaled", {"u": draw(rng, ubm, 300) * 9}), load_ubm("ubm.npz"))


@pytest.mark.parametrize(("top", "options"), [(4, ["--method=as", "--top=4"]), (0, ["--method=s"])])
def test_a_cohort_of_vectors_gives_the_scores_of_normalise_scores(rng, top, options):
    for name, count in (("x", 6), ("c", 9)):
        np.savez(name, **{f"{name}{n}": rng.normal(1, 1, 8) for n in range(count)})
    cohort, pooled = [f"c{n}" for n in range(9)], text("spk2utt", "m0 x0 x1", "m1 x2")
    text("trials", "m0 x3", "m1 x3", "m1 x5", "m0 x4")
    text("z", *(f"m{m} {c}" for m in range(2) for c in cohort))
    text("t", *(f"{c} x{t}" for t in range(3, 6) for c in cohort))
    score.score_cosine("npz:x.npz", "npz:x.npz", "trials", "raw", spk2utt=pooled)
    score.score_cosine("npz:x.npz", "npz:c.npz", "z", "z.scores", spk2utt=pooled)
    score.score_cosine("npz:c.npz", "npz:x.npz", "t", "t.scores")
    svtk("normalise-scores", *options, "--model-cohort=z.scores", "--test-cohort=t.scores", "raw", "expected")
    score.score_cosine("npz:x.npz", "npz:x.npz", "trials", "found", spk2utt=pooled, cohort="npz:c.npz", top=top)
    assert scores_of("found") == pytest.approx(scores_of("expected"), abs=1e-9)
    np.savez("wide", a=np.ones(9))
    for settings, cause in (({"top": 3}, "needs --cohort"), ({"cohort": "npz:wide.npz"}, "8 columns")):
        with pytest.raises(InputError, match=cause):
            score.score_cosine("npz:x.npz", "npz:x.npz", "trials", "bad", spk2utt=pooled, **settings)


def test_a_projection_never_holds_its_vectors(rng, monkeypatch):
    data = rng.normal(size=(200, 20000)).astype(np.float32)
    table = save("x", {f"u{n}": row for n, row in enumerate(data)})
    expected = numerics.train_nap(data, [""] * len(data), 3)
    monkeypatch.setattr(axes, "BLOCK_VALUES", data.size // 20)
    tracemalloc.start()
    projections.train_nap([table], "nap.npz", rank=3, one_class=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.4 * data.nbytes
    np.testing.assert_allclose(np.abs(np.load("nap.npz")["basis"] @ expected.basis.T), np.eye(3), atol=1e-2)


def test_a_projection_refuses_too_many_vectors_before_it_holds_them(rng, monkeypatch):
    monkeypatch.setattr(numerics, "MAX_SIDE", 10)
    save("x", {f"u{n}": row for n, row in enumerate(rng.normal(size=(200, 20000)).astype(np.float32))})
    for table in ("scp:x.scp", "ark:cat x.ark |"):
        tracemalloc.start()
        with pytest.raises(InputError, match="at most 10"):
            projections.train_nap([table], "nap.npz", rank=3, one_class=True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < Path("x.ark").stat().st_size / 5
    for table, name in (("scp:x.scp", "file.npz"), ("ark:cat x.ark |", "pipe.npz")):
        projections.train_nap([table], name, rank=3, one_class=True, sample=10)
    np.testing.assert_array_equal(np.load("file.npz")["basis"], np.load("pipe.npz")["basis"])


def test_describe_gives_an_svms_settings_and_a_merge_keeps_those_that_its_shards_share(toy):
    tables = supervectors("t", spk2utt="spk2utt"), supervectors("b", spk2utt="background")
    for model, floor in (("s0", 0.1), ("s1", 0.2)):
        options = "--kernel=rbf", "--cost=3", f"--variance-floor={floor}", "--only", text("only", model)
        svtk("train-svm", *options, *tables, f"{model}.npz")
    assert "cost=3.0" in svtk("describe", "s0.npz").stdout
    svm.merge_svms(["s0.npz", "s1.npz"], "all.npz")
    own, merged = (describe(name)["settings"] for name in ("s0.npz", "all.npz"))
    assert (own["kernel"], own["cost"], own.pop("variance_floor")) == ("rbf", 3, 0.1)
    assert merged == own


def test_describe_tells_a_table_of_arrays_from_a_model(rng):
    np.savez("emb", a=np.ones(3), b=np.ones(3))
    np.savez("bare", **vars(random_gmm(rng)))
    np.save("a", np.ones(3))
    text("plda", "<Plda> [ 0 0 ]", "[", "1 0", "0 1 ]", "[ 2 1 ]", "</Plda>")
    assert [describe(name)["entries"] for name in ("emb.npz", "npz:emb.npz", text("e.scp", "a a.npy"))] == [2, 2, 1]
    assert [describe(name)["kind"] for name in ("bare.npz", "plda")] == ["ubm", "plda"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--htk-compat=true", "cannot reproduce --htk-compat=true"),
        ("--window-type=blackman", "cannot reproduce --window-type"),
        ("--dither=40", "cannot reproduce --dither"),
        ("--num-bands=30", "mfcc.conf:1: expected an option of compute-mfcc-feats"),
        ("--preemphasis-coefficient=0,9", "comma"),
        ("--num-ceps=30", "23 bands"),
    ],
)
def test_an_mfcc_conf_that_we_cannot_follow_is_refused(line, cause):
    with pytest.raises(InputError, match=cause):
        read_mfcc_config(text("mfcc.conf", line))


def test_an_mfcc_conf_given_as_ours_names_its_option():
    config = text("mfcc.conf", "--sample-frequency=8000")
    refused("extract-features", "--config", config, "scp:wav.scp", "ark:f.ark", says=["--mfcc-config"])


def test_cosines_of_supervectors_hold_their_models_once(rng):
    data = rng.normal(size=(100, 20000)).astype(np.float32)
    table, unit = save("x", {f"u{n}": row for n, row in enumerate(data)}), data / np.linalg.norm(data, axis=1)[:, None]
    text("trials", *(f"u{n} u{n % 3}" for n in range(100)))
    score.score_cosine(table, table, "trials", "cosines")  # its imports are not what is measured
    np.testing.assert_allclose(list(scores_of("cosines").values()), (unit * unit[np.arange(100) % 3]).sum(1), atol=1e-6)
    tracemalloc.start()
    score.score_cosine(table, table, "trials", "cosines")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.6 * data.nbytes
