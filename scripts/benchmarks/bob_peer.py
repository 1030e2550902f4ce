"""Bob's side of against_bob.py. It runs in a Python that has bob.learn.em, and imports nothing of svtk."""

import sys
import time

import numpy as np
from bob.learn.em import GMMMachine, GMMStats, ISVMachine, JFAMachine

kind, (channel_rank, voice_rank, passes) = sys.argv[1], map(int, sys.argv[2:])
given = dict(np.load("for-bob.npz"))
ubm = GMMMachine(len(given["weights"]))
ubm.means, ubm.variances, ubm.weights = given["means"], given["variances"], given["weights"]
deviations = np.sqrt(ubm.variances)


def as_bobs(whitened: np.ndarray) -> GMMStats:
    statistics = GMMStats(*ubm.means.shape)
    statistics.n = whitened[:, -1].astype(float)
    statistics.sum_px = whitened[:, :-1] * deviations + statistics.n[:, None] * ubm.means
    statistics.t = round(statistics.n.sum())
    return statistics


train, enrolment, tests = (list(map(as_bobs, given[name])) for name in ("train", "enrolment", "tests"))
ranks = (channel_rank,) if kind == "isv" else (channel_rank, voice_rank)
machine = (ISVMachine if kind == "isv" else JFAMachine)(*ranks, em_iterations=passes, ubm=ubm)
start = time.process_time()
machine.fit(train, given["speakers"])
seconds, model = time.process_time() - start, machine.enroll(enrolment)
subspaces = {"channels": machine.U} | ({"voices": machine.V} if kind == "jfa" else {})
np.savez(
    f"from-bob-{kind}.npz",
    seconds=seconds,
    scores=[machine.score(model, [test]) for test in tests],
    diagonal=machine.D.reshape(deviations.shape) / deviations,
    **{name: each.reshape(*deviations.shape, -1) / deviations[..., None] for name, each in subspaces.items()},
)
