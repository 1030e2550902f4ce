import os
import shlex
from importlib import metadata
from pathlib import Path

import psutil
import pytest
from helpers import ROOT, lines_of, load, noise, ok, run, svtk, text, wav

from svtk.jobs.forking import pipeline_of
from svtk.jobs.steps import code_digest

SPLIT = "run-step", "--split", "wavs", "wav.scp", "--nj", "2"
EXTRACT = "feats", "svtk", "extract-features", "--config=f.conf", "scp:{part}", "ark,scp:f{job}.ark,{out}.scp"
MERGE = ":::", "svtk", "merge-scp", "{out}.scp", "f.scp"


def redone(*extra):
    """The steps that ran, of two in a chain."""
    log = svtk(*SPLIT, *EXTRACT, *MERGE).stderr
    log += svtk("run-step", "ubm", "svtk", "train-ubm", "--num-gauss=2", *extra, "scp:f.scp", "ubm.npz").stderr
    return [line.split(": ")[1] for line in log.splitlines() if "done in" in line]


def test_exactly_the_steps_that_depend_on_a_change_are_redone():
    text("wav.scp", *(f"{name} {wav(f'{name}.wav')}" for name in "abcd"))
    text("f.conf", "--deltas=1")
    assert (redone(), redone()) == (["feats", "ubm"], [])
    text("f.conf", "--deltas=1  # the same settings")
    assert redone() == ["feats"]
    text("f.conf", "--deltas=2")
    assert redone() == ["feats", "ubm"]
    assert redone("--seed=1") == ["ubm"]
    before, content = os.stat("c.wav"), Path("c.wav").read_bytes()
    Path("c.wav").write_bytes(content[:-400] + content[44:444])
    os.utime("c.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert redone("--seed=1") == ["feats", "ubm"]
    Path("ubm.npz").unlink()
    assert run(
        "svtk", "run-step", "--check", "ubm", "svtk", "train-ubm", "--num-gauss=2", "scp:f.scp", "ubm.npz"
    ).returncode
    assert redone("--seed=1") == ["ubm"]


def test_only_the_failed_job_runs_again_under_a_sites_launcher():
    """The stand-in pastes its words into a shell line, as Kaldi's run.pl does, and hides the exit status."""
    text(
        "run.sh",
        "#!/bin/bash",
        'for n in $(seq "${1#*:}"); do line="${*:3} >$2 2>&1"; bash -c "${line//JOB/$n}"; done; true',
    )
    Path("run.sh").chmod(0o755)
    text("wav.scp", f"a {wav('a.wav')}", "b b.wav")
    text("f.conf")
    failed = run("svtk", *SPLIT, "--cmd=./run.sh", *EXTRACT, *MERGE)
    assert failed.returncode and "job 2 failed" in failed.stderr and "b.wav" in failed.stderr
    wav("b.wav")
    svtk(*SPLIT, "--cmd=./run.sh", *EXTRACT, *MERGE)
    assert list(load("scp:f.scp")) == ["a", "b"]
    assert ["utterances done" in Path(f"log/feats.{job}.log").read_text() for job in (1, 2)] == [False, True]


def test_a_file_that_a_command_reads_is_an_input_too():
    text("wav.scp", f"a cd audio && cat {Path(wav('audio/a.wav')).name} |")
    text("f.conf", "--allow-commands")
    assert (redone(), redone()) == (["feats", "ubm"], [])
    wav("audio/a.wav", noise(seed=1))
    assert redone() == ["feats", "ubm"]


def test_a_folder_with_blanks_is_kept_from_a_launcher_that_pastes_its_directory():
    """Like queue.pl and slurm.pl, the stand-in starts its jobs with an unquoted `cd`, and needs its own path.sh."""
    text("q.sh", 'line="cd $(pwd -P) && . ./path.sh && ${*:3} >$2 2>&1"; cd /; bash -c "${line//JOB/1}"')
    text("path.sh", "export FROM_SITE=yes")
    Path("my JOB's exp").mkdir()
    words = "--cmd=bash q.sh", f"--cmd-directory={os.getcwd()}", "x", "printenv", "FROM_SITE"
    svtk("run-step", *words, cwd="my JOB's exp")
    assert lines_of("my JOB's exp/log/x.1.log")[-1] == "yes"
    assert sorted(os.listdir()) == ["my JOB's exp", "path.sh", "q.sh"]


@pytest.mark.parametrize("library", ["numpy", "BLAS"])
def test_a_new_numeric_library_makes_steps_out_of_date(monkeypatch, library):
    before = code_digest()
    assert code_digest() == before
    if library == "BLAS":
        blas = {"user_api": "blas", "internal_api": "openblas", "version": "99"}
        monkeypatch.setattr("threadpoolctl.threadpool_info", lambda: [blas])
    else:
        version = metadata.version
        monkeypatch.setattr(metadata, "version", lambda name: "99" if name == library else version(name))
    assert code_digest() != before


@pytest.mark.parametrize("cmd", ["", "svtk run-local"], ids=["forks", "shell"])
def test_a_pipeline_fails_if_any_of_its_stages_does(cmd):
    text("wav.scp", f"a {wav('a.wav')}", "b b.wav")
    first, second = ("svtk", "extract-features", "scp:wav.scp", "ark:-"), ("svtk", "copy-table", "ark:-", "ark:f.ark")
    words = "run-step", f"--cmd={cmd}", "x", *first, "|", *second
    failed = run("svtk", *words)
    assert failed.returncode and "b.wav" in failed.stderr and "# Ended (code 1)" in lines_of("log/x.1.log")[-1]
    assert not Path("f.ark").exists() and not Path("steps/x.json").exists()
    wav("b.wav")
    svtk(*words)
    assert list(load("ark:f.ark")) == ["a", "b"] and "up to date" in svtk(*words).stderr
    Path("f.ark").unlink()
    assert "done in" in svtk(*words).stderr


@pytest.mark.parametrize("line", ["cat x | svtk a", "svtk a > x", "svtk a && svtk b", "svtk a |", "svtk a | | svtk b"])
def test_only_a_plain_pipeline_of_stages_does_without_a_shell(line):
    assert pipeline_of(line.split()) is None


def test_a_recipes_steps_have_its_environment_and_may_run_side_by_side(cold):
    script = text(
        "run.sh",
        f"set -eu; source {shlex.quote(str(ROOT))}/recipes/steps/common.sh",
        "begin \"$@\"; export LATE=$'two\\nlines='; step set printenv LATE; unset LATE",
        'step unset printenv LATE || echo "failed with $?"',
        'step empty printf "[%s]\\n" ""; step input cat',
        "step a echo a & step b echo b & wait; echo $server",
    )
    Path("corpus").mkdir()
    failure, server = ok("bash", script, "corpus", "exp").stdout.splitlines()
    assert failure == "failed with 1" and not psutil.pid_exists(int(server))
    assert lines_of("exp/log/set.1.log")[-3:-1] == ["two", "lines="]
    assert [lines_of(f"exp/log/{name}.1.log")[-2] for name in ("empty", "a", "b")] == ["[]", "a", "b"]
