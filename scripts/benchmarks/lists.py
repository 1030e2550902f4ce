"""The stages on score files, against what a user could write in a few lines of polars."""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
from limits import moving_the_bytes
from measuring import check, measure

from svtk.io.provenance import Record
from svtk.io.tables.writing import write_table
from svtk.io.trials import write_trials
from svtk.models.calibration import load_calibration
from svtk.trials import Trials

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
        inputs = " ".join({"key", "a", "b"}.intersection(words.split()))
        limit = measure(moving_the_bytes(f"cat {inputs}", "ours")).seconds
        print(f"  limit of start-up and files {limit:.2f} s, {limit / ours.seconds:.0%} of ours")
        if stage == "eval-eer-dcf":
            found = Path("ours").read_text().splitlines()[1].split()[1:3]
            eer, dcf = np.abs(np.array(found, float) - np.loadtxt("theirs"))
            check(eer < 0.1 / size and dcf < 1e-4, f"the EERs differ by {eer:.1g} points and the costs by {dcf:.1g}")
        else:  # a join keeps no order
            error = np.abs(_scores("ours").sort().to_numpy() - _scores("theirs").sort().to_numpy()).max()
            check(error < 1e-9, f"the sorted scores differ by at most {error:.1g}")
        measure("rm ours theirs zeros")
    measure("rm key a b")


def fifty_million(size: float) -> None:
    """5,000 models against 10,000 tests, of 1,000 speakers: scored by the cosine, and measured with intervals."""
    rng, speakers, models, tests = np.random.default_rng(0), 1000, 5000, round(10000 * size)
    owners = np.arange(models + tests) % speakers
    keys = [f"spk{owner:04d}-utt{number}" for number, owner in enumerate(owners)]
    vectors = rng.normal(rng.normal(0, 0.6, (speakers, 200))[owners]).astype(np.float32)
    write_table("ark:many.ark", Record(), zip(keys, vectors, strict=True))
    rows, columns = np.divmod(np.arange(models * tests, dtype=np.int32), tests)
    write_trials("key", Trials(keys[:models], keys[models:], rows, columns), owners[rows] == owners[models + columns])
    print(f"score cosine, {len(rows)} trials: {measure('svtk score cosine ark:many.ark ark:many.ark key a')}")
    print(f"eval-eer-dcf, 1000 draws: {measure('svtk eval-eer-dcf --json --bootstrap 1000 key a >ours')}")
    unit, found = vectors / np.linalg.norm(vectors, axis=1, keepdims=True), json.loads(Path("ours").read_text())
    cosines, targets = unit[:models] @ unit[models:].T, owners[:models, None] == owners[models:]
    accepted = 100 * np.mean(cosines[~targets] > np.percentile(cosines[targets], found["eer_percent"]))
    lowest, highest = found["eer_percent_interval"]
    same = abs(accepted - found["eer_percent"]) < 0.05 and lowest < accepted < highest
    check(same, f"the EER is {found['eer_percent']:.2f}% [{lowest:.2f}, {highest:.2f}], and {accepted:.2f}% by NumPy")
    measure("rm key a ours")
