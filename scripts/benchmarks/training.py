"""Calibrating a system, against an earlier release; and the share of a network's training that is not the network."""

import shlex
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import check, measure

from svtk.metrics.measure import measure as measure_scores
from svtk.network.settings import POLICY, Schedule
from svtk.stages.network.training import train_network

STEPS = 250  # in ten rounds, so checkpoints are four times as frequent as in a real run
WARM = 75  # steps that are left out. By then nearly every file has been decoded, which a real run also does once


def calibrate(checkout: Path) -> None:
    """Each release calibrates its own bundled system on dev, with the default options, and scores eval with it.

    The two systems differ. So ours must tell speakers apart as well, and be as well calibrated as accuracy.py demands.
    """
    seconds, found = {}, {}
    for name, svtk in (("earlier", f"env -u PYTHONPATH {shlex.quote(f'{checkout}/.venv/bin/svtk')}"), ("now", "svtk")):
        measure(f"rm -rf system-{name}")
        seconds[name] = measure(f"{svtk} calibrate-system --nj 1 data/dev system-{name}").seconds
        measure(f"{svtk} apply-system --nj 1 --system system-{name} data/eval ratios-{name}")
        found[name] = measure_scores(f"ratios-{name}", "data/eval/trials")
    now, earlier = seconds["now"], seconds["earlier"]
    print(f"calibrate-system: now {now:.1f} s, earlier {earlier:.1f} s, ratio {earlier / now:.2f}")
    ours, theirs = found["now"], found["earlier"]
    check(
        ours.min_cllr < theirs.min_cllr + 0.01 and ours.cllr < ours.min_cllr + 0.05,
        f"Cllr on eval is {ours.cllr:.3f} (minimum {ours.min_cllr:.3f}), "
        f"and was {theirs.cllr:.3f} (minimum {theirs.min_cllr:.3f})",
    )


def network_share(speech: Path, noise: Path) -> None:
    """The network's time is that from the start of a forward pass to the end of the optimisers' steps."""
    from torch.nn.modules.module import register_module_forward_pre_hook
    from torch.optim.optimizer import register_optimizer_step_post_hook

    from svtk.network.training.speaker_model import MarginClassifier

    steps: list[list[float]] = []  # when each began and ended

    def begin(module: object, *_: object) -> None:
        if isinstance(module, MarginClassifier):
            steps.append([time.process_time()] * 2)

    def end(*_: object) -> None:
        steps[-1][1] = time.process_time()

    measure("rm -f network.onnx*")
    policy = replace(POLICY, noise_folder=str(noise))
    with register_module_forward_pre_hook(begin), register_optimizer_step_post_hook(end):
        train_network(str(speech), "network.onnx", policy=policy, schedule=Schedule(steps=STEPS))
    starts, ends = np.array(steps[:STEPS]).T
    network, whole = (ends - starts)[WARM:].mean(), (ends[-1] - ends[WARM - 1]) / (STEPS - WARM)
    print(f"A step takes {1000 * whole:.0f} ms, and its network {1000 * network:.0f} ms")
    print(f"The share that is not the network: {1 - network / whole:.1%}")
