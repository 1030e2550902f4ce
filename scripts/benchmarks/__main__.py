"""Runs the benchmarks that are named, or all of them, in a temporary folder."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import against_kaldi
import ivectors
import scaling
import taylor_cost
from measuring import prepare

BENCHMARKS = {
    "kaldi": against_kaldi.run,
    "ivector": ivectors.extractor,
    "plda": ivectors.plda,
    "taylor": taylor_cost.run,
    "jobs": scaling.two_jobs,
    "scale": scaling.tenfold,
}

names = sys.argv[2:] or list(BENCHMARKS)
if len(sys.argv) < 2 or not Path(sys.argv[1], "lists").is_dir() or not set(names) <= set(BENCHMARKS):
    sys.exit(f"usage: benchmark.sh LIBRISRE [{'] ['.join(BENCHMARKS)}]")
if {"kaldi", "ivector", "plda"} & set(names) and not shutil.which("gmm-global-acc-stats"):
    sys.exit("Kaldi's programs are not on PATH: install conda-forge's kaldi (a CPU build) and add its bin/")
corpus = Path(sys.argv[1]).resolve()
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    if names != ["plda"]:  # which makes its own input
        prepare(corpus)
    for name in names:
        print(f"\n== {name}", flush=True)
        BENCHMARKS[name]()
