"""Whole recipes, on a small synthetic corpus with small models."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile
from helpers import ROOT, lines_of, load, ok, refused, run, scores_of, svtk, text, wav

ODD = "<script>$(touch${IFS}ran)/../é"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """An edited copy of the recipes, and a corpus with odd ids, under a path with spaces."""
    home = tmp_path_factory.mktemp("recipes") / "my work, JOB $(x)"
    svtk("copy-recipes", home)
    text(home / "conf/ubm.conf", "--num-gauss=8", "--num-iters=1")
    text(home / "conf/fsvm-ubm-small.conf", "--num-gauss=4")
    text(home / "conf/fsvm-ubm-large.conf", "--num-gauss=16")
    text(home / "conf/fsvm-parts-target.conf", "--parts=10", "--repeats=2", "--whole=true")
    text(home / "conf/report.conf", "--bootstrap=50")
    text(home / "conf/calibrate-system.conf", "--channels=6")
    (home / "conf/final.toml").write_text((home / "conf/demo.toml").read_text().replace("count = 500", "count = 200"))
    svtk("make-synthetic-corpus", "--speakers=10", "--seconds=4", home / "corpus")
    for path in (home / "corpus/lists").glob("eval.*"):
        text(
            path,
            *(re.sub(r"^eval(0[06-8]-\d)\b", lambda model: ODD + model[1], line) for line in lines_of(path)),
        )
    return home


def recipe(home, name, exp, *options, corpus=None):
    return [home / f"recipes/{name}/run.sh", *options, corpus or home / "corpus", exp]


@pytest.fixture(scope="module")
def finished(home):
    result = ok(*recipe(home, "sre", home / "exp", "--nj", "1"), cwd=home)
    assert "Systems: eval, by sex" in result.stdout
    total = len(lines_of(home / "exp/steps/order"))
    assert f"(step 3 of {total})" in result.stderr and f"(step {total} of {total})" in result.stderr
    return home / "exp"


def redone(*words, **settings):
    return [line.split(": ")[1] for line in ok(*words, **settings).stderr.splitlines() if "done in" in line]


def assert_same_results(exp, finished):
    ours, theirs = (load(f"scp:{folder}/feats/taylor/eval.scp") for folder in (exp, finished))
    assert list(ours) == list(theirs) and all(np.array_equal(ours[key], theirs[key]) for key in ours)
    for system in ("gmm-ubm", "kl-svm", "final"):
        assert scores_of(f"{exp}/scores/eval/{system}") == pytest.approx(
            scores_of(finished / "scores/eval" / system), abs=1e-3
        )


def test_systems_beat_chance_and_the_report_keeps_ids_as_text(home, finished):
    results = json.loads((finished / "results.json").read_text())
    assert all(
        results[name][system]["pooled"]["eer_percent"] < 30 for name in ("dev", "eval") for system in results[name]
    )
    assert len(results["eval"]["final"]["pooled"]["eer_percent_interval"]) == 2
    page = (finished / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page
    assert page.count('src="data:image/png') == page.count("src=") >= 6
    assert not list(home.rglob("ran")) and (finished / "conditions.tsv").exists()


def test_describe_knows_what_a_recipe_writes(finished):
    kinds = {
        "ubm/taylor/final.npz": "ubm", "feats/taylor/dev.scp": "features", "means/dev/gmm-ubm/1.ark": "means",
        "svm/dev/kl-svm.npz": "svms",
        "scores/dev/final": "scores", "data/dev/trials": "trials", "data/dev": "data directory", "system": "system",
        "plots/det-dev.png": "PNG plot", "report.html": "report", "results.json": "JSON", "data/dev/wav.scp": "text",
    }  # fmt: skip
    assert {name: json.loads(svtk("describe", "--json", finished / name).stdout)["kind"] for name in kinds} == kinds


def test_a_second_run_does_nothing_and_a_changed_setting_redoes_what_follows_it(home, finished):
    copy = shutil.copytree(home / "conf", Path("copy").resolve())
    (copy / "taylor.conf").unlink()  # it comes from the default folder
    assert redone(*recipe(home, "sre", finished, "--nj", "3", "--conf", copy), cwd=home) == []
    change = "--set", "score-gmm.top_c=2"
    stale = run(*recipe(home, "sre", finished, "--stage", "3", *change), cwd=home)
    assert "scores/dev/gmm-ubm: is missing or out of date" in stale.stderr
    before = scores_of(finished / "scores/eval/gmm-ubm")
    affected = ["scores/dev/gmm-ubm", "scores/eval/gmm-ubm"]
    assert redone(*recipe(home, "sre", finished, "--stop-stage=2", *change), cwd=home) == affected
    assert scores_of(finished / "scores/eval/gmm-ubm") != before
    assert redone(*recipe(home, "sre", finished), cwd=home) == [*affected, "report"]
    assert scores_of(finished / "scores/eval/gmm-ubm") == before


def test_killed_and_doubled_runs_with_three_jobs_end_with_the_same_results(home, finished, rng):
    words = recipe(home, "sre", "exp", "--nj", "3", "--stop-stage", "3")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    for steps in (1, 2, 3, 6, 9, 14):
        with subprocess.Popen(words, process_group=0, **quiet) as process:
            while len(list(Path("exp/steps").rglob("*.json"))) < steps - 1 and process.poll() is None:
                time.sleep(0.02)
            time.sleep(rng.uniform(0.05, 0.5))
            os.killpg(process.pid, signal.SIGKILL)
    with subprocess.Popen(words, **quiet) as other:
        ok(*words)
        assert other.wait() == 0
    assert_same_results("exp", finished)
    assert not list(Path("exp").rglob("*.svtk-partial"))


def test_an_interrupted_recipe_leaves_no_process(home, cold):
    with subprocess.Popen(recipe(home, "sre", "exp"), start_new_session=True, stderr=subprocess.DEVNULL) as process:
        while not Path("exp/log/feats/taylor/train.1.log").exists() and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
        assert process.wait() == 143
    left = [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(Path("exp").resolve())]
    assert not left


@pytest.mark.slurm
def test_slurm_gives_the_same_results(home, finished, cold):
    ok(*recipe(home, "sre", "exp", "--nj", "2", "--cmd", "svtk run-slurm --time 5 --partition main"))
    assert_same_results("exp", finished)


@pytest.mark.parametrize("cmd", ["", pytest.param("svtk run-slurm", marks=pytest.mark.slurm)])
def test_a_failed_job_stops_the_recipe_and_shows_its_log(home, cmd, cold):
    shutil.copytree(home / "corpus", "corpus")
    # A steady slope passes validation, but each frame of it is too faint.
    wav("corpus/audio/train/train05-2-2.wav", np.linspace(0, 40, 8000).astype(np.int16))
    result = run(*recipe(home, "sre", "exp", "--nj", "2", "--cmd", cmd, corpus="corpus"))
    assert result.returncode and all(part in result.stderr for part in ("job 2 failed", "train05-2-2", "no speech"))
    assert not Path("exp/ubm").exists()


def test_verify_gives_the_recipes_score_after_the_folder_has_moved(home, finished):
    shutil.copytree(finished / "system", "moved")
    audio = home / "corpus/audio/eval"
    enrol = [f"--enroll={audio}/eval02-1-{take}.wav" for take in range(3)]
    for test in ("eval02-2-0", "eval04-1-1"):
        result = json.loads(svtk("verify", "moved", *enrol, f"--test={audio}/{test}.wav", "--json").stdout)
        assert result["llr"] == pytest.approx(
            scores_of(finished / "scores/eval/final")["eval02-1", f"{test}_A"], abs=1e-4
        )
        assert result["decision"] is None  # the design is marked as synthetic
        assert 3 < result["test_speech_seconds"] < 4.3
    short = wav("short.wav", soundfile.read(audio / "eval02-2-0.wav")[0][:8000])
    hiss = wav("hiss.wav", np.random.default_rng(0).normal(0, 0.1, 80000))
    refused("verify", "moved", *enrol, "--test", short, "--min-speech=3", says=["short.wav", "too little speech"])
    refused("verify", "moved", *enrol, "--test", hiss, says=["hiss.wav", "no speech"])
    shutil.copy(finished / "uncalibrated-system/arrays.npz", "moved")
    refused("verify", "moved", *enrol, "--test", short, says=["arrays.npz"])


def test_summed_tests_are_scored_by_their_voices_in_eval_alone(home):
    shutil.copytree(home / "corpus", "corpus")
    call, other = "corpus/audio/eval/eval02-2-0.wav", "corpus/audio/eval/eval09-2-0.wav"
    wav(call, np.concatenate([soundfile.read(each, dtype="int16")[0] for each in (other, call)]))
    options = "--nj=1", "--summed", "--no-baselines", "--no-network"
    assert "eval" in ok(*recipe(home, "sre", "exp", *options, corpus="corpus")).stdout
    svtk("apply-system", "--nj=1", "--summed", "--system=exp/system", "exp/data/eval", "summed")
    assert scores_of("exp/scores/eval/final") == pytest.approx(scores_of("summed"), abs=1e-4)
    svtk("apply-system", "--nj=1", "--system=exp/system", "exp/data/eval", "whole")
    assert scores_of("summed")["eval02-1", "eval02-2-0_A"] > scores_of("whole")["eval02-1", "eval02-2-0_A"]
    given = {name: "--summed" in Path(f"exp/steps/scores/{name}/final.json").read_text() for name in ("dev", "eval")}
    assert given == {"dev": False, "eval": True}


def test_kaldi_directories_with_commands_that_lose_dev_and_most_trials_and_their_labels(home, finished):
    for name in ("train", "dev", "eval"):
        shutil.copytree(finished / "data" / name, f"kaldi/{name}")
    trials = [line.rsplit(None, 1)[0] for line in lines_of("kaldi/eval/trials")][5::7]
    text("kaldi/eval/trials", *trials)
    first, *rest = lines_of("kaldi/train/wav.scp")
    shutil.copy(first.split(None, 1)[1], "relative.wav")
    text("kaldi/train/wav.scp", f"{first.split()[0]} cat relative.wav |", *rest)
    assert "--allow-commands" in run(*recipe(home, "sre", "exp", corpus="kaldi")).stderr
    ok(*recipe(home, "sre", "exp", "--allow-commands", "--stop-stage=3", corpus="kaldi"))
    assert Path("exp/scores/dev/final").exists()
    shutil.rmtree("kaldi/dev")
    text("exp/scores/dev/mine", "not the recipe's")
    assert "uncalibrated" in ok(*recipe(home, "sre", "exp", "--allow-commands", corpus="kaldi")).stdout
    left = (
        str(path)
        for path in Path("exp").rglob("*")
        if path.is_file() and path.parts[1] not in ("log", "steps", "settings")
    )
    assert [name for name in left if re.search("dev|calibrat|conditions", name)] == ["exp/scores/dev/mine"]
    assert len(scores_of("exp/scores/eval/final")) == len(trials)
    for system in ("gmm-ubm", "kl-svm"):
        full = scores_of(finished / "scores/eval" / system)
        assert scores_of(f"exp/scores/eval/{system}") == pytest.approx(
            {tuple(t.split()): full[tuple(t.split())] for t in trials}, abs=1e-4
        )
    (model, test), score = list(scores_of("exp/scores/eval/final").items())[-1]
    audio = home / "corpus/audio/eval"
    words = *(f"--enroll={audio}/{model}-{take}.wav" for take in range(3)), f"--test={audio}/{test[:-2]}.wav"
    result = json.loads(svtk("verify", "exp/system", *words, "--json").stdout)
    assert (result["score"], result["llr"]) == (pytest.approx(score, abs=1e-4), None)


@pytest.mark.parametrize(
    ("name", "systems", "tables"),
    [
        ("taylor", ["taylor-1", "taylor-012", "taylor-0123"], 4),
        ("fsvm", ["svm", "fsvm"], 7),
        ("ablation", ["wide-nap-asnorm", "branch1", "gmm-ubm-zt", "isv-zt", "jfa-zt"], 2),
    ],
)
def test_the_other_recipes(home, name, systems, tables):
    shutil.copytree(home / "corpus", "corpus", ignore=shutil.ignore_patterns("dev*"))
    if name == "fsvm":  # men only: half the work, and a sex that is absent
        for path in Path("corpus/lists").glob("eval.*"):
            text(path, *(line for line in lines_of(path) if line.startswith(("eval01", "eval03", "eval05"))))
    options = "--nj", "2" if name == "taylor" else "1", "--set=pack-system.detector=energy"
    output = ok(*recipe(home, name, "exp", *options, corpus="corpus")).stdout
    assert output.count(": eval\n") == tables
    results = json.loads(Path("exp/results.json").read_text())["eval"]
    assert all(results[system]["pooled"]["eer_percent"] < 35 for system in systems)
    if name != "ablation":
        main = scores_of(f"exp/scores/eval/{systems[1]}")
        svtk("apply-system", "--raw", "--nj=1", "--min-speech=1", "--system=exp/system", "exp/data/eval", "raw")
        assert scores_of("raw") == pytest.approx(main, abs=1e-4)


def test_a_dev_set_that_is_too_small_to_calibrate_on_leaves_a_papers_system_uncalibrated():
    svtk("make-synthetic-corpus", "--speakers=4", "--seconds=2", "corpus")
    for path in Path("corpus/lists").glob("dev.*"):
        text(path, *(line for line in lines_of(path) if line.startswith(("dev00", "dev02"))))
    script = text(
        "run.sh",
        f"set -eu; source {shlex.quote(str(ROOT))}/recipes/steps/common.sh",
        'channels=3; begin "$@"; prepare_data',
        "step feats svtk extract-features scp:data/train/wav.scp ark:feats.ark",
        "step ubm svtk train-ubm --num-gauss=2 --num-iters=0 ark:feats.ark ubm.npz",
        "packed_system svtk pack-taylor-system --svm-config $conf/taylor-svm.conf ubm.npz data/train ark:feats.ark",
    )
    assert "cannot bear a calibration" in ok("bash", script, "--nj=1", "corpus", "exp").stderr
    assert json.loads(Path("exp/system/system.json").read_text())["system"]["calibrations"] == []


@pytest.mark.parametrize("own", ["data/dev/segments", "results.txt", "steps/make_mfcc.sh"])
def test_a_recipe_does_not_move_into_a_folder_of_the_users_own_work(home, own):
    text(f"egs/{own}", "mine")
    refused("recipe", "sre", "--stop-stage=1", home / "corpus", "egs", says=["another EXP"])
    assert Path("egs", own).read_text() == "mine\n"
    Path("egs", own).rename("egs/notes.txt")
    svtk("recipe", "sre", "--stop-stage=1", home / "corpus", "egs")


def test_the_demo_keeps_a_users_own_corpus():
    text("egs/corpus/lists/train.trn", "mine")
    refused("demo", "--exp=egs", says=["egs/corpus", "another EXP"])
    assert lines_of("egs/corpus/lists/train.trn") == ["mine"]


def test_a_recipe_refuses_bad_arguments():
    script = ROOT / "recipes/sre/run.sh"
    for words, cause in (
        (["--nj", "x", ".", "e"], "whole number"),
        (["absent", "e"], "absent"),
        ([".", "."], "CORPUS"),
        (["--what"], "--what"),
        (["--no-baselines=x", ".", "e"], "--no-baselines"),
        (["--set"], "needs a value"),
    ):
        result = run(script, *words)
        assert result.returncode == 2 and cause in result.stderr
    assert "--stop-stage" in svtk("recipe", "sre", "--help").stdout
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("ubm.num-gaus=4", "'num-gauss'"),
        ("umb.seed=4", "'umb'"),
        ("final.corps=4", "corps"),
        ("ubm=4", "FILE.KEY=VALUE"),
        ("ubm-update.seed=1", "'seed'"),
    ],
)
def test_a_misspelt_setting_is_refused_before_any_work(home, setting, cause):
    result = run(*recipe(home, "sre", "exp", "--set", setting))
    assert result.returncode and cause in result.stderr and os.listdir("exp") == [".lock"]


def test_settings_that_the_recipe_reads_itself_and_older_folders_of_settings(home):
    """A folder that lacks a file or a key, saved by a Windows editor."""
    Path("old").mkdir()
    Path("old/ubm.conf").write_bytes(b"\xef\xbb\xbf--num_gauss=4\r\n")
    Path("old/supervectors-speeds.conf").write_bytes(b"\xef\xbb\xbf--speeds = '0.9, 1.1'  # --speeds=2\r\n")
    script = text(
        "run.sh",
        f"source {shlex.quote(str(ROOT))}/recipes/steps/common.sh",
        'begin "$@"; setting passes ubm.num-iters; setting speeds supervectors-speeds.speeds; echo "$passes $speeds"',
        "step toml echo $conf/demo.toml",
    )
    assert ok("bash", script, "--conf=old", "old", "exp").stdout == "6 0.9,1.1\n"
    changes = (
        "--set=ubm.num-iters=2",
        "--set=supervectors-speeds.speeds=",
        "--set=demo.augmentation.speeds=[0.9, 1.0]",
        "--set=svm.width=2",
    )
    assert ok("bash", script, "--conf=old", *changes, "old", "exp").stdout == "2 \n"
    assert lines_of("exp/settings/ubm.conf") == ["--num_gauss=4", "--num-iters=2"]
    assert "settings/demo.toml --set augmentation.speeds=[0.9, 1.0]" in lines_of("exp/log/toml.1.log")


def test_counting_the_steps_runs_none_of_a_users_own_commands(home):
    script = text(
        "run.sh",
        f"source {shlex.quote(str(ROOT))}/recipes/steps/common.sh",
        'begin "$@"; prepare_data; echo once >>count; /bin/sh -c "echo once >>count"; sh -c "echo once >>count"',
        "step light printenv SVTK_NJ SVTK_CMD; job heavy printenv SVTK_NJ",
    )
    log = ok("bash", script, "--nj=5", "--cmd=svtk run-local", "--set=map.relevance=1", home / "corpus", "exp").stderr
    assert lines_of("exp/count") == ["once"] * 3 and "(step 4 of 4)" in log and "no step of this run reads" in log
    assert (
        lines_of("exp/log/light.1.log")[-3:-1] == ["5", "svtk run-local"] and lines_of("exp/log/heavy.1.log")[-2] == "1"
    )


def test_without_baselines_and_then_without_intermediate_files(home, finished):
    shutil.copytree(home / "corpus", "corpus", ignore=shutil.ignore_patterns("dev*"))
    output = ok(*recipe(home, "sre", "exp", "--nj=1", "--no-baselines", corpus="corpus")).stdout
    assert "final" in output and "kl-svm" not in output and not Path("exp/feats/taylor").exists()
    ok(*recipe(home, "sre", "exp", "--nj=1", "--stop-stage=2", corpus="corpus"))
    text("exp/feats/mine.ark", "not the recipe's")
    before = {path for path in Path("exp").rglob("*") if path.is_file()}
    svtk("clean-exp", "exp")
    assert list(Path("exp").rglob("*.ark")) == [Path("exp/feats/mine.ark")]
    assert {path.parts[1] for path in before if not path.exists()} == {"feats", "means", "vectors"}
    refused("clean-exp", "corpus", says=["folder of a recipe"])


def test_edited_copies_and_lists_are_not_overwritten(home):
    text("egs/conf/mfcc.conf", "mine")
    svtk("copy-recipes", "egs")
    svtk("copy-recipes", "egs")
    text("egs/conf/ubm.conf", "--num-gauss=2")
    refused("copy-recipes", "egs", says=["conf/ubm.conf"])
    words = "egs/recipes/sre/run.sh", "--stop-stage=1", home / "corpus", "exp"
    ok(*words)
    text("exp/data/eval/trials", "mine")
    assert "--replace" in run(*words).stderr and lines_of("exp/data/eval/trials") == lines_of("egs/conf/mfcc.conf")
    ok(*words, "--replace")
