"""Sweeps of a small recipe, in which `gmm` comes after a system that it does not need."""

import csv
import json
import shlex
from collections import Counter
from pathlib import Path

import pytest
from helpers import ROOT, lines_of, ok, run, scores_of, svtk, text

from svtk.errors import InputError
from svtk.metrics.measure import measure
from svtk.stages.jobs.sweeps import parse_grid

RECIPE = f"""set -euo pipefail; source {shlex.quote(str(ROOT))}/recipes/steps/common.sh
begin "$@"; prepare_data
extract_features mine --config $conf/taylor.conf
job ubm svtk train-ubm --config $conf/ubm.conf scp:feats/mine/train.scp ubm.npz
job other svtk map-adapt --config $conf/final-map.conf ubm.npz scp:feats/mine/train.scp ark:other.ark
for set in "${{test_sets[@]}}"; do gmm_ubm gmm $set ubm.npz feats/mine/$set.scp; done
job never false"""
GRID = "--set=score-gmm.top-c=1,2", "--set=ubm.num-gauss=2,8", "--set=ubm.num-iters=1"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    svtk("make-synthetic-corpus", "--speakers=6", "--seconds=2", path := tmp_path_factory.mktemp("sweep") / "corpus")
    return path


def sweep(corpus, *words, system="gmm"):
    options = f"--system={system}", "--nj=1", "--bootstrap=200", "--allow-commands"
    result = run("svtk", "sweep", "run.sh", *options, *words, corpus, "my sweep")
    return result, Counter(line.split(": ")[1] for line in result.stderr.splitlines() if "done in" in line)


def test_a_sweep_shares_steps_resumes_and_gives_the_scores_of_a_plain_run(corpus):
    text("run.sh", RECIPE)
    failed, steps = sweep(corpus, "--set=score-gmm.top-c=1,2,x", *GRID[1:])
    assert failed.returncode and "top-c=x" in failed.stderr and steps["scores/dev/gmm"] == 2
    result, later = sweep(corpus, *GRID, "--cmd=svtk run-local")
    assert result.returncode == 0, result.stderr
    assert later["scores/dev/gmm"] in (2, 3) and later["scores/eval/gmm"] == 1
    assert (steps + later)["feats/mine/train"] == steps["ubm"] == steps["means/dev/gmm"] == 1

    found = json.loads(Path("my sweep/sweep.json").read_text())
    eers = [measure(point["scores"], "my sweep/exp/data/dev/trials").eer_percent for point in found["points"]]
    assert [point["dev"]["eer_percent"] for point in found["points"]] == eers and len(set(eers)) > 1
    best = found["best"]
    assert best["settings"] in [
        each["settings"] for each, eer in zip(found["points"], eers, strict=True) if eer == min(eers)
    ]
    settings = (f"--set={name}={value}" for name, value in best["settings"].items())
    ok("bash", "run.sh", "--nj=1", *settings, "--stop-after=scores/eval/gmm", corpus, "plain")
    assert scores_of("plain/scores/eval/gmm") == scores_of(best["scores"])
    assert scores_of("plain/scores/dev/gmm") == scores_of(Path(best["scores"]).with_name("dev"))
    *dev, on_eval = csv.DictReader(lines_of("my sweep/sweep.csv"))
    assert len(dev) == 4 and float(on_eval["EER %"]) == measure(best["scores"], "plain/data/eval/trials").eer_percent

    assert not sweep(corpus, *GRID)[1]
    text("run.sh", RECIPE.replace("map-adapt --config", "map-adapt  --config"))  # kept points no longer hold
    steps = sweep(corpus, "--set=ubm.num-gauss=4,2,8", GRID[2], "--set=score-gmm.top-c=1")[1]
    assert steps["scores/dev/gmm"] >= 3 and steps["other"] <= 2 and not steps["feats/mine/train"]


def test_a_system_that_is_not_there_or_does_not_depend_on_the_setting(corpus):
    text("run.sh", RECIPE)
    result, steps = sweep(corpus, *GRID, system="gnm")
    assert result.returncode and "scores/dev/gmm" in result.stderr and "feats/mine/train" not in steps
    result, _ = sweep(corpus, "--set=final-map.relevance=1,2", "--set=ubm.num-gauss=2")
    assert result.returncode and "gmm does not depend on final-map.relevance" in result.stderr


def test_a_large_grid_needs_enough_draws_for_any_point_to_be_clearly_worse(corpus):
    text("run.sh", RECIPE)
    result, steps = sweep(corpus, "--set=ubm.num-gauss=2,4,8", "--set=score-gmm.top-c=1,2,3")
    assert result.returncode and "under 320 draws" in result.stderr and not steps


def test_values_are_split_at_commas_outside_brackets():
    grid = parse_grid(["a.b_c=[1,2],[3, 4]", "d.e=1, 2", "d.e=2,3", "f.g="])
    assert grid == {"a.b_c": ["[1,2]", "[3, 4]"], "d.e": ["1", "2", "3"], "f.g": [""]}
    for bad in ("a.b=1", "a=1,2", "a.b=1,,2"):
        with pytest.raises(InputError, match="--set"):
            parse_grid([bad])
