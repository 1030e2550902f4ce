"""Runs the benchmarks that are named, or all that need no further argument. See docs/explanation/speed.md."""

import argparse
import os
import shutil
import tempfile
from contextlib import nullcontext
from pathlib import Path

import against_bob
import against_kaldi
import conversations
import cores
import ivectors
import lists
import stages
import systems
import taylor_cost
import training
import whole_recipes
from measuring import prepare

BENCHMARKS = {
    "kaldi": lambda given: against_kaldi.run(),
    "ivector": lambda given: ivectors.extractor(),
    "plda": lambda given: ivectors.plda(),
    "bob": lambda given: against_bob.run(given.bob),
    "taylor": lambda given: taylor_cost.run(),
    "lists": lambda given: lists.run(given.size),
    "trials": lambda given: lists.fifty_million(given.size),
    "network": lambda given: systems.against_network(given.network, given.speech or Path("data/dev")),
    "verify": lambda given: systems.verify(),
    "diarize": lambda given: conversations.diarize(given.network, given.size),
    "cluster": lambda given: conversations.cluster(given.size),
    "cores": lambda given: cores.run(),
    "stages": lambda given: stages.run(given.size),
    "jobs": lambda given: whole_recipes.two_jobs(),
    "sweep": lambda given: whole_recipes.sweep(),
    "recipe": lambda given: whole_recipes.against_earlier(given.earlier, given.recipe),
    "calibrate": lambda given: training.calibrate(given.earlier),
    "train-network": lambda given: training.network_share(given.speech or Path("data/dev"), given.noise),
    "voxceleb": lambda given: whole_recipes.voxceleb(given.size, given.recipe),
}
NEEDS = {"bob": "bob", "network": "network", "recipe": "earlier", "calibrate": "earlier", "train-network": "noise"}


def existing(name: str) -> Path:
    if not Path(name).exists():
        raise argparse.ArgumentTypeError(f"{name} does not exist")
    return Path(name).resolve()


parser = argparse.ArgumentParser("benchmark.sh")
parser.add_argument("librisre", type=existing)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}; voxceleb runs only if named")
parser.add_argument("--network", type=existing, help="3D-Speaker's CAM++ as ONNX, for `network` and `diarize`")
parser.add_argument("--bob", type=os.path.abspath, help="a Python with bob.learn.em and scikit-learn 1.5.2, for `bob`")
parser.add_argument(
    "--speech", type=existing, help="a data directory with a key, for `network` and `train-network` (default: dev)"
)
parser.add_argument("--noise", type=existing, help="a folder of noises such as ESC-10, for `train-network`")
parser.add_argument(
    "--earlier", type=existing, help="a checkout of commit 9bed8ec with its own .venv, for `recipe` and `calibrate`"
)
parser.add_argument("--size", type=float, default=1.0, help="scales the inputs of the benchmarks on large data")
parser.add_argument(
    "--recipe",
    action="append",
    help="a recipe and its options, for `recipe` (default: taylor, fsvm) and `voxceleb` (default: ivector, sre)",
)
parser.add_argument("--work", type=Path, help="keep the inputs and outputs here, in place of a temporary folder")
given = parser.parse_intermixed_args()
possible = [name for name in BENCHMARKS if name not in NEEDS or getattr(given, NEEDS[name])]
names = given.names or [name for name in possible if name != "voxceleb"]
for name in set(names).difference(possible):
    parser.error(f"{name} needs --{NEEDS[name]}" if name in NEEDS else f"no benchmark is named {name}")
if {"kaldi", "ivector", "plda"} & set(names) and not shutil.which("gmm-global-acc-stats"):
    parser.error("Kaldi's programs are not on PATH: install conda-forge's kaldi (a CPU build) and add its bin/")
with nullcontext(given.work) if given.work else tempfile.TemporaryDirectory() as folder:
    os.makedirs(folder, exist_ok=True)
    os.chdir(folder)
    if set(names) - {"plda", "lists", "trials"}:  # which make their own input
        prepare(given.librisre)
    for name in names:
        print(f"\n== {name}", flush=True)
        BENCHMARKS[name](given)
