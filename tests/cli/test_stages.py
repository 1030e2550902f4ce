"""The stages together, on a toy corpus."""

import json
import re
import shlex
from pathlib import Path

import click
import numpy as np
import pytest
from helpers import ROOT, lines_of, load, peak_megabytes, refused, save, scores_of, shell, svtk, text, wav

from svtk.cli import main
from svtk.cli.stage import Stage
from svtk.gmm.model import Gmm
from svtk.gmm.scoring import AdaptedModels
from svtk.io.provenance import Record
from svtk.models.ubm import load_ubm, save_ubm
from svtk.vectors.taylor import taylor_orders


def all_stages():
    for name in main.svtk.list_commands(None):
        command = main.svtk.get_command(None, name)
        yield from (
            ((f"{name} {key}", sub) for key, sub in command.commands.items()) if name == "score" else [(name, command)]
        )


@pytest.mark.parametrize(
    ("name", "command"), list(all_stages()), ids=lambda value: value if isinstance(value, str) else ""
)
def test_every_stage_is_documented_and_has_an_example_that_parses(name, command, monkeypatch):
    assert isinstance(command, Stage)
    assert command.help  # which is also its entry in the manual
    example = shlex.split(command.epilog.partition("svtk ")[2].partition(" 9>")[0].replace("\\\n", ""))
    monkeypatch.chdir(ROOT)
    with command.make_context(name, example[len(name.split()) :]) as context:
        assert context.params or not example[len(name.split()) :]
        assert all(param.help for param in command.params if isinstance(param, click.Option))


def test_the_help_lists_every_command_but_those_that_only_recipes_call():
    listed = {line.split()[0] for line in svtk("--help").stdout.splitlines() if line.startswith("  ")}
    hidden = {"run-step", "serve-steps", "run-tasks", "lock-folder", "gather-settings", "code-digest", "remove-results"}
    assert hidden <= set(main.svtk.list_commands(None)) - listed and {"verify", "run-slurm", "describe"} <= listed
    assert "Example:" in svtk("run-step", "--help").stdout


def test_the_command_line_wins_over_config_files():
    text("w.scp", "u " + wav("u.wav"))
    text("a.conf", "# comment", "--num-ceps=5  # trailing", "--deltas=2", "--rasta=false")
    svtk("extract-features", "--deltas=0", "--config=a.conf", "--warp=true", "scp:w.scp", "ark:f.ark")
    facts = json.loads(svtk("describe", "--json", "f.ark").stdout)
    assert (facts["columns"], facts["front_end"]["rasta"], facts["front_end"]["warp"]) == ([5], False, True)
    text("lost.scp", "u u.wav", "v absent.wav")
    refused(
        "extract-features", "--config", text("c.conf", "--skip-bad"), "--skip-bad=false", "scp:lost.scp", "ark:g.ark"
    )
    for line, cause in (("--num-cepz=5", "num-cepz"), ("--preemphasis=0,97", "comma"), ("--vad-range=nan", "finite")):
        refused(
            "extract-features", "--config", text("b.conf", "", line), "scp:w.scp", "ark:g.ark", says=["b.conf:2", cause]
        )


def separates(path):
    scores = scores_of(path)
    assert len(scores) == 6
    return min(s for (m, t), s in scores.items() if m in t) > max(s for (m, t), s in scores.items() if m not in t)


def supervectors(name, *options):
    shell(
        f"svtk map-adapt {' '.join(options)} ubm.npz scp:feats.scp ark:- | "
        f"svtk make-supervectors ubm.npz ark:- ark:{name}.ark"
    )
    return f"ark:{name}.ark"


def test_sharded_em_gives_train_ubms_model_and_checks_its_shards(toy):
    index = lines_of("feats.scp")
    svtk("train-ubm", "--num-gauss=4", "--num-iters=0", "scp:feats.scp", "0.npz")
    log = svtk("train-ubm", "--num-gauss=4", "--num-iters=1", "ark:cat feats.ark |", "1.npz").stderr
    assert re.search(r"pass 1: log-likelihood -\d", log)
    for name, part in (("a", index[:5]), ("b", index[5:])):
        svtk("acc-ubm-stats", "0.npz", "scp:" + text(f"{name}.scp", *part), f"{name}.npz")
    svtk("update-ubm", "0.npz", "scp:feats.scp", "b.npz", "a.npz", "sharded.npz")
    np.testing.assert_allclose(load_ubm("sharded.npz").model.means, load_ubm("1.npz").model.means, atol=1e-12)
    refused("update-ubm", "0.npz", "scp:feats.scp", "a.npz", "x.npz", says=["missing", "13 utterances"])
    refused("update-ubm", "0.npz", "scp:feats.scp", "a.npz", "b.npz", "a.npz", "x.npz", says=["twice"])
    refused("update-ubm", "1.npz", "scp:feats.scp", "a.npz", "b.npz", "x.npz", says=["UBM", "1.npz", "a.npz"])


def test_ubm_training_does_not_hold_the_corpus(rng):
    save("f", {"u": rng.normal(size=(20000, 40)).astype(np.float32)})
    place = lines_of("f.scp")[0].split()[1]
    options = "train-ubm", "--num-gauss=2", "--num-iters=1", "--init-frames=10000"
    small, large = (
        peak_megabytes(*options, "scp:" + text("n.scp", *(f"u{i} {place}" for i in range(count))), "ubm.npz")
        for count in (5, 100)
    )
    assert large < small + 30  # the larger corpus is 300 MB more


def test_another_front_end_or_ubm_is_refused_in_files_and_pipes(toy):
    ubm, feats = toy
    save("other", feats, Record("features", {"toy": 2}))
    save_ubm("other.npz", Gmm(ubm.weights, ubm.means + 0.01, ubm.variances), {"toy": 1})
    for table in ("scp:other.scp", "ark:svtk copy-table ark:other.ark ark:- 2>&- |"):
        refused("map-adapt", "ubm.npz", table, "ark:m.ark", says=["ubm.npz has toy=1", "toy=2", table])
    svtk("map-adapt", "--spk2utt=spk2utt", "other.npz", "scp:feats.scp", "ark:m.ark")
    digests = [load_ubm(name).record.ubm for name in ("ubm.npz", "other.npz")]
    refused("score", "gmm", "ubm.npz", "ark:m.ark", "scp:feats.scp", "trials", "s", says=["m.ark", *digests])
    refused("make-supervectors", "ubm.npz", "scp:feats.scp", "ark:v.ark", says=["expected means, found features"])
    refused(
        "map-adapt",
        "ubm.npz",
        save("narrow", {"u": feats["s0u0"][:, :3]}),
        "ark:n.ark",
        says=["'u'", "4 columns", "ubm.npz"],
    )
    vectors = supervectors("vectors")
    svtk("normalise-length", vectors, "ark:unit.ark")
    refused("train-svm", vectors, "ark:unit.ark", "svm.npz", says=["unit-length", "vectors.ark"])
    shell("svtk map-adapt ubm.npz scp:feats.scp ark:- | svtk make-supervectors --root-lengths ubm.npz ark:- ark:r.ark")
    refused("train-svm", vectors, "ark:r.ark", "svm.npz", says=["root-lengths", "vectors.ark"])


def test_a_trials_score_does_not_depend_on_other_trials_or_targets(toy):
    targets, background = supervectors("t", "--spk2utt=spk2utt"), supervectors("b", "--spk2utt=background", "--parts=3")
    tests = supervectors("x")
    svtk("map-adapt", "--spk2utt=spk2utt", "ubm.npz", "scp:feats.scp", "ark:means.ark")
    text("few", "s1 s2u2")
    results = []
    for trials in ("trials", "few"):
        svtk("train-svm", "--kernel=radial", "--only", trials, targets, background, "svm.npz")
        scorers = (
            ("gmm", "ubm.npz", "ark:means.ark", "scp:feats.scp"),
            ("svm", "svm.npz", tests),
            ("cosine", targets, tests),
        )
        for scorer in scorers:
            svtk("score", *scorer, trials, "scores")
            assert trials == "few" or separates("scores")
            results.append(scores_of("scores")["s1", "s2u2"])
    assert results[:3] == pytest.approx(results[3:], abs=1e-6)
    for scorer in scorers:
        for line, name in (("nobody s0u2", "nobody"), ("s1 nothing", "nothing")):
            refused("score", *scorer, text("unknown", line), "out", says=[name])


def test_parts_do_not_depend_on_the_tables_order_and_a_tests_parts_are_averaged(toy):
    options = "--parts=3", "--repeats=2", "--whole"
    parts = load(supervectors("parts", *options))
    assert parts["s0u0"].shape == (7, 32)
    np.testing.assert_allclose(parts["s0u0"][-1], load(supervectors("whole"))["s0u0"], atol=1e-5)
    text("feats.scp", *lines_of("feats.scp")[::-2])
    for key, rows in load(supervectors("again", *options)).items():
        np.testing.assert_array_equal(rows, parts[key])
    svtk(
        "train-fsvm",
        "--kernel=radial",
        "--memberships=m",
        "--only",
        text("one", "s0u0"),
        "ark:parts.ark",
        "ark:whole.ark",
        "f.npz",
    )
    assert [line.split()[:4] for line in lines_of("m")[:7]] == [["s0u0", "target", "s0u0", str(n)] for n in range(1, 8)]
    tests = {"all": parts["s1u0"]} | {f"p{n}": row for n, row in enumerate(parts["s1u0"])}
    svtk("score", "svm", "f.npz", save("tests", tests), text("pairs", *(f"s0u0 {key}" for key in tests)), "scores")
    mean, *each = scores_of("scores").values()
    assert mean == pytest.approx(np.mean(each), abs=1e-6)


def test_svms_trained_in_shards_or_with_memberships_of_1_score_alike(toy):
    targets, background = (
        supervectors("t", "--spk2utt=spk2utt", "--parts=4"),
        supervectors("b", "--spk2utt=background", "--parts=3"),
    )
    assert "support vectors: mean" in svtk("train-svm", "--kernel=rbf", targets, background, "whole.npz").stderr
    for model in ("s0", "s1"):
        svtk(
            "train-fsvm",
            "--kernel=rbf",
            "--classes=none",
            "--only",
            text("one", model),
            targets,
            background,
            f"{model}.npz",
        )
    svtk("merge-svms", "s1.npz", "s0.npz", "merged.npz")
    for name in ("whole", "merged"):
        svtk("score", "svm", f"{name}.npz", supervectors("x"), "trials", name)
    assert scores_of("merged") == pytest.approx(scores_of("whole"), abs=1e-5)
    refused("merge-svms", "s0.npz", "s1.npz", says=["s1.npz", "one more shard"])
    refused("merge-svms", "s0.npz", "whole.npz", "x.npz", says=["duplicate", "s0"])


def taylor_system(order, scores):
    text("self", "s0 s0", "s1 s1")
    text("impostors", *(f"s{m} s{i}" for m in range(2) for i in range(2, 6)))
    orders = f"svtk taylor-orders --order {order} --top-c 0 ubm.npz ark:means.ark scp:feats.scp"
    svtk(
        "train-svm",
        f"ark:{orders} --spk2utt spk2utt self ark:- |",
        f"ark:{orders} --spk2utt background impostors ark:- |",
        "t.npz",
    )
    svtk("score", "svm", "t.npz", f"ark:{orders} trials ark:- |", "trials", scores)


def test_taylor_orders_together_score_as_each_does_alone(toy):
    ubm, feats = toy
    svtk("map-adapt", "--spk2utt=spk2utt", "ubm.npz", "scp:feats.scp", "ark:means.ark")
    taylor_system("0,1,2,3", "t{order}")
    assert separates("t1")
    for order in (0, 3):
        taylor_system(order, "alone")
        assert scores_of("alone") == pytest.approx(scores_of(f"t{order}"), abs=1e-5)
    inputs = "--order=2", "--top-c=0", "ubm.npz", "ark:means.ark", "scp:feats.scp"
    for at, key, means in (("model", "s1,s2u2", load("ark:means.ark")["s1"]), ("ubm", "s2u2", ubm.means)):
        svtk("taylor-orders", f"--at={at}", *inputs, "trials", "ark:v.ark")
        expected = taylor_orders(AdaptedModels(ubm, means[None], 0), feats["s2u2"], np.array([0]), [2])[0]
        assert list(load("ark:v.ark"))[-1] == key
        np.testing.assert_allclose(load("ark:v.ark")[key], expected, atol=1e-6)
    for line, name in (("nobody s0u2", "model 'nobody'"), ("s0 nothing", "utterance 'nothing'")):
        refused("taylor-orders", *inputs, text("unknown", line), "ark:w.ark", says=[name])


def test_few_frames_an_unreached_component_and_a_constant_dimension_give_finite_taylor_scores(toy):
    ubm, feats = toy
    means, variances = ubm.means.copy(), ubm.variances.copy()
    means[0], means[:, 3], variances[:, 3] = 60, 0, 1e-6
    save_ubm("ubm.npz", Gmm(ubm.weights, means, variances), None)
    save(
        "feats",
        {key: (frames * np.float32([1, 1, 1, 0]))[: 2 if key == "s0u2" else None] for key, frames in feats.items()},
    )
    svtk("map-adapt", "--spk2utt=spk2utt", "ubm.npz", "scp:feats.scp", "ark:means.ark")
    taylor_system("0,1,2,3", "t{order}")
    assert np.isfinite([list(scores_of(f"t{order}").values()) for order in range(4)]).all()
    assert scores_of("t1")["s1", "s1u2"] > scores_of("t1")["s1", "s2u2"]


@pytest.mark.parametrize("stage", [("train-lda",), ("train-nap", "--rank=3"), ("train-wccn",)])
def test_other_toolkits_vectors_are_projected_and_scored(rng, stage):
    centres = rng.normal(size=(12, 10))
    vectors = {
        f"s{s}u{u}": (centres[s] + rng.normal(0, 0.1, 10)).astype(np.float32) for s in range(12) for u in range(3)
    }
    text("utt2spk", *(f"{key} {key.partition('u')[0]}" for key in vectors))
    text("trials", *(f"s{m} s{t}u2" for m in range(2) for t in range(3)))
    svtk(*stage, "--utt2spk=utt2spk", save("x", vectors), "p.npz")
    svtk("apply-projection", "p.npz", "scp:x.scp", "ark:y.ark")
    svtk(
        "score",
        "cosine",
        "--spk2utt",
        text("spk2utt", "s0 s0u0 s0u1", "s1 s1u0"),
        "ark:y.ark",
        "ark:y.ark",
        "trials",
        "s",
    )
    y = load("ark:y.ark")
    assert separates("s")
    assert scores_of("s")["s1", "s0u2"] == pytest.approx(
        y["s1u0"] @ y["s0u2"] / np.linalg.norm([y["s1u0"], y["s0u2"]], axis=1).prod(), abs=1e-6
    )


def test_ubms_pass_to_and_from_kaldis_form(toy):
    svtk("convert-ubm", "ubm.npz", "final.dubm")
    svtk("convert-ubm", "final.dubm", "back.npz")
    assert Path("final.dubm").read_bytes().startswith(b"\0B<DiagGMM> <GCONSTS> FV ")
    for name in ("weights", "means", "variances"):
        np.testing.assert_allclose(np.load("back.npz")[name], getattr(toy[0], name), rtol=1e-6)
    text(
        "text.dubm",
        "<DiagGMM> ",
        "<WEIGHTS>  [ 1 ]",
        "<MEANS_INVVARS>  [",
        " 2 3 ]",
        "<INV_VARS>  [",
        " 4 0.5 ]",
        "</DiagGMM> ",
    )
    assert load_ubm("text.dubm").model.means.tolist() == [[0.5, 6]]


def test_unit_supervectors_are_those_of_normalise_length(toy):
    svtk("map-adapt", "--parts=2", "ubm.npz", "scp:feats.scp", "ark:m.ark")
    make = "svtk make-supervectors --root-lengths ubm.npz ark:m.ark"
    shell(f"{make} --unit-length ark:one.ark; {make} ark:- | svtk normalise-length ark:- ark:two.ark")
    for ending in ("ark", "ark.meta"):
        assert Path(f"one.{ending}").read_bytes() == Path(f"two.{ending}").read_bytes()
