"""Training ISV and JFA on train's statistics, against bob.learn.em."""

import shlex
from pathlib import Path

import numpy as np
from measuring import check, in_turn, measure

from svtk.io.provenance import Record
from svtk.io.tables.reading import Table
from svtk.io.text import read_groups
from svtk.io.trials import read_scores
from svtk.ivector.extractor import Extractor
from svtk.ivector.factors import FactorModel
from svtk.metrics.measure import measure as measure_scores
from svtk.models.factors import save_factor_model
from svtk.models.ubm import load_ubm
from svtk.stages.speakers import label_keys

CHANNEL_RANK, VOICE_RANK, PASSES = 50, 12, 10
SPEAKERS = "data/train/utt2spk", "data/train/model2spk"
OPTIONS = {"isv": "", "jfa": f"--voice-rank {VOICE_RANK} --train-diagonal"}  # Bob always trains JFA's diagonal
# As svtk's commands do for themselves. Bob would otherwise spend half its time on page faults.
KEEP_FREED_MEMORY = f"MALLOC_TRIM_THRESHOLD_={1 << 30} MALLOC_MMAP_THRESHOLD_={32 << 20}"


def scored(kind: str, model: str, trials: str) -> str:
    """The file of our scores with this model."""
    tables = "ark:dev.stats ark:dev.stats"
    measure(f"svtk score {kind} --spk2utt data/dev/spk2utt fa.npz {model} {tables} {trials} fa.scores")
    return "fa.scores"


def write_inputs() -> None:
    """The UBM and the statistics, for both sides, and `few.trials`: one model against 20 tests."""
    measure("""
    svtk extract-features scp:data/train/wav.scp ark:fa.ark; svtk train-ubm --num-iters 1 ark:fa.ark fa.npz
    svtk compute-ivector-stats fa.npz ark:fa.ark ark:train.stats
    svtk extract-features scp:pcm.scp ark:- | svtk compute-ivector-stats fa.npz ark:- ark:dev.stats
    """)
    train, dev = (dict(iter(Table(f"ark:{name}.stats"))) for name in ("train", "dev"))
    (model, sessions), tests = next(iter(read_groups("data/dev/spk2utt").items())), list(dev)[-20:]
    Path("few.trials").write_text("".join(f"{model} {test}\n" for test in tests))
    speakers, ubm = np.unique(label_keys(list(train), SPEAKERS), return_inverse=True)[1], load_ubm("fa.npz").model
    sides = {"train": list(train.values()), "enrolment": [dev[k] for k in sessions], "tests": [dev[k] for k in tests]}
    np.savez("for-bob.npz", speakers=speakers, weights=ubm.weights, means=ubm.means, variances=ubm.variances, **sides)
    print(f"{len(train)} sessions of {speakers.max() + 1} speakers; {ubm.size} components of {ubm.dim} dimensions")


def run(python: str) -> None:
    """Our time is the whole command's, and Bob's is that of its `fit` alone."""
    write_inputs()
    for kind, options in OPTIONS.items():
        peer = python, str(Path(__file__).with_name("bob_peer.py")), kind, CHANNEL_RANK, VOICE_RANK, PASSES
        measure(f"{KEEP_FREED_MEMORY} {shlex.join(map(str, peer))}")
        bob, trained, bobs = np.load(f"from-bob-{kind}.npz"), f"our-{kind}.npz", f"bobs-{kind}.npz"
        options += f" --channel-rank {CHANNEL_RANK} --num-iters {PASSES} --utt2spk " + " --utt2spk ".join(SPEAKERS)
        (ours,) = in_turn(f"svtk train-{kind} {options} fa.npz ark:train.stats {trained}")
        print(
            f"Training {kind.upper()}: svtk {ours:.2f} s, Bob {bob['seconds']:.1f} s; ratio {bob['seconds'] / ours:.1f}"
        )
        voices = Extractor(bob["voices"]) if kind == "jfa" else None
        save_factor_model(bobs, FactorModel(Extractor(bob["channels"]), bob["diagonal"], voices), Record())
        error = np.abs(read_scores(scored(kind, bobs, "few.trials"))[1] - bob["scores"]).max()
        check(error < 1e-4 * np.abs(bob["scores"]).max(), f"with Bob's model, the scores differ by at most {error:.1g}")
        key = "data/dev/trials"
        eer, peers = (measure_scores(scored(kind, model, key), key).eer_percent for model in (trained, bobs))
        check(eer < peers + 1, f"the two trained models give EERs of {eer:.2f}% (svtk) and {peers:.2f}% (Bob)")
