"""The stages on score files, against what a user could write in a few lines of polars."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from measuring import check, measure

from svtk.models.calibration import load_calibration

# The peers trust their input: they look for no duplicate or missing trial, and read one layout.
READ = """
import sys
import numpy as np
import polars as pl
def read(name, column):
    return pl.read_csv(name, separator=" ", has_header=False, new_columns=["model", "test", column])
def write(frame, score):
    frame.select("model", "test", score).write_csv("theirs", separator=" ", include_header=False)
"""
PEERS = {
    "eval-eer-dcf key a >ours": """
joined = read("key", "label").join(read("a", "score"), on=["model", "test"])
targets = joined.select("score", pl.col("label") == "target").sort("score")["label"].to_numpy()
misses, false_alarms = np.cumsum(targets) / targets.sum(), 1 - np.cumsum(~targets) / (~targets).sum()
eer, dcf = misses[np.argmax(misses >= false_alarms)], (0.1 * misses + 0.99 * false_alarms).min()
open("theirs", "w").write(f"{100 * eer} {dcf}")
""",
    "fuse --output ours a b": """
write(read("a", "a").join(read("b", "b"), on=["model", "test"]), (pl.col("a") + pl.col("b")) / 2)
""",
    "apply-calibration --output ours calibration.npz a": """
write(read("a", "a"), pl.col("a") * float(sys.argv[1]) + float(sys.argv[2]))
""",
}


def write_lists(models: int, tests: int) -> None:
    """A key of every model against every test, and two systems' scores in its order."""
    rng, (rows, columns) = np.random.default_rng(0), np.divmod(np.arange(models * tests), tests)
    targets = columns % models == rows
    ids = pl.DataFrame(
        {
            "model": pl.Series([f"model{n:05d}" for n in range(models)]).gather(rows),
            "test": pl.Series([f"segment{n:06d}" for n in range(tests)]).gather(columns),
        }
    )
    thirds = {name: pl.Series(rng.normal(3 * targets).round(6)) for name in "ab"}
    for name, third in {"key": pl.Series(["nontarget", "target"]).gather(targets.astype(int)), **thirds}.items():
        ids.with_columns(third=third).write_csv(name, separator=" ", include_header=False)


def _scores(name: str) -> pl.Series:
    return pl.read_csv(name, separator=" ", has_header=False, columns=[2], infer_schema_length=10000).to_series()


def run(size: float) -> None:
    models, tests = 1000, round(10000 * size)
    write_lists(models, tests)
    measure(
        f"for x in key a; do head -{20 * tests} $x >few.$x; done\n"
        "svtk train-calibration --output calibration.npz few.key few.a"
    )
    calibration = load_calibration("calibration.npz").model[0]
    for words, script in PEERS.items():
        Path("peer.py").write_text(READ + script)
        peer = f"POLARS_MAX_THREADS=1 '{sys.executable}' peer.py {calibration.weights[0]} {calibration.offset}"
        ours, theirs, stage = measure(f"svtk {words}"), measure(peer), words.split()[0]
        print(
            f"{stage}, {models * tests} trials: svtk {ours}, polars {theirs}, ratio {theirs.seconds / ours.seconds:.2f}"
        )
        if stage == "eval-eer-dcf":
            found = Path("ours").read_text().splitlines()[1].split()[1:3]
            eer, dcf = np.abs(np.array(found, float) - np.loadtxt("theirs"))
            check(eer < 0.1 / size and dcf < 1e-4, f"the EERs differ by {eer:.1g} points and the costs by {dcf:.1g}")
        else:  # a join keeps no order
            error = np.abs(_scores("ours").sort().to_numpy() - _scores("theirs").sort().to_numpy()).max()
            check(error < 1e-9, f"the sorted scores differ by at most {error:.1g}")
        measure("rm ours theirs")
    measure("rm key a b")
