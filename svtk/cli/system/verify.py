"""One trial, by hand."""

import json
import os

import click
import numpy as np

from svtk.audio.reading import Source, read_audio
from svtk.cli.costs import cost_options
from svtk.cli.stage import PATH, Number, arguments, stage
from svtk.errors import InputError, located
from svtk.frontend.pipeline import extract
from svtk.frontend.speech import require_modulation
from svtk.io.files import is_command
from svtk.io.text import write_lines
from svtk.metrics.detection import Costs
from svtk.system import folder as system_folder
from svtk.system.system import System


def _features(system: System, name: str) -> list[np.ndarray]:
    """The recording's features for each branch."""
    sided = name[-2:].upper() in (":A", ":B") and not os.path.exists(name)
    path, side = (name[:-2], "AB".index(name[-1].upper())) if sided else (name, None)
    if is_command(path) and os.path.lexists(path):
        raise InputError(f"{path!r} is a file with the name of a command: rename it")
    samples, rate = read_audio(Source(path, side, typed=True))
    samples = samples.astype(np.float32)
    with located(name):
        features = [extract(samples, rate, branch.front_end) for branch in system.branches]
        require_modulation(samples, rate)
    return features


@stage("verify exp/sre/system --enroll a.wav --enroll b.wav --test c.wav")
@arguments("SYSTEM")
@click.option(
    "--enroll", type=PATH, multiple=True, required=True, help="Audio of the known speaker; FILE:A or :B for a side."
)
@click.option("--test", type=PATH, required=True, help="Audio of the unknown speaker.")
@click.option("--min-speech", type=Number(0), default=3.0, help="Seconds of speech that each side must have.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@cost_options
def verify(system: str, enroll: tuple[str, ...], test: str, min_speech: float, as_json: bool, costs: Costs) -> None:
    """Decide whether two recordings have the same speaker, with the folder that recipes/sre leaves.

    Audio may also be - for standard input, or 'COMMAND |'. The exit status is 0 for either decision.
    Replayed and synthetic voices are not detected.
    """
    if len(costs.priors) > 1 or len(set(enroll)) < len(enroll):
        raise InputError("expected one prior for a decision, and each enrolment file once")
    loaded = system_folder.load_system(system)
    known, unknown = [_features(loaded, name) for name in enroll], _features(loaded, test)
    shift = loaded.branches[0].front_end.frame_shift / 1000
    seconds = {"enroll": sum(len(each[0]) for each in known) * shift, "test": len(unknown[0]) * shift}
    for side, names in (("enroll", ", ".join(enroll)), ("test", test)):
        if seconds[side] < min_speech:
            raise InputError(f"{names}: too little speech: expected {min_speech:g} s, found {seconds[side]:.2f} s")
    score = loaded.score([list(branch) for branch in zip(*known, strict=True)], unknown)
    threshold = costs.thresholds()[0]
    result: dict[str, object] = {"score": score, "calibrated": False, "llr": None, "threshold": None, "decision": None}
    lines = [f"score: {score:.4f} (uncalibrated: the system had no dev set)", "decision: none"]
    if loaded.calibration:
        decision = "accept" if score >= threshold else "reject"
        result |= {"calibrated": True, "llr": score, "threshold": threshold, "decision": decision}
        lines = [f"log-likelihood ratio: {score:.4f}", f"decision: {decision} (threshold {threshold:.2f} for {costs})"]
    result |= {f"{side}_speech_seconds": round(value, 2) for side, value in seconds.items()}
    lines.append(f"speech: {seconds['enroll']:.1f} s enrolled, {seconds['test']:.1f} s tested")
    write_lines("-", [json.dumps(result, indent=1)] if as_json else lines)


@stage("pack-system --branch ubm.npz nap.npz --calibration fusion.npz system")
@arguments("SYSTEM")
@click.option("--branch", type=(PATH, PATH), multiple=True, required=True, metavar="UBM PROJECTION", help="One cosine.")
@click.option("--calibration", type=PATH, help="Trained on the branches' cosines, in the same order.")
def pack_system(system: str, branch: tuple[tuple[str, str], ...], calibration: str | None) -> None:
    """Gather trained models into a portable folder for svtk verify."""
    system_folder.pack_system(system, list(branch), calibration)
