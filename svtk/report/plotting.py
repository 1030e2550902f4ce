"""Plots of any key and score files."""

import logging
from collections.abc import Sequence

from svtk.errors import InputError
from svtk.io.score_record import holds_llrs
from svtk.io.trials import Scores, read_scored
from svtk.metrics.bootstrap import miss_band
from svtk.metrics.detection import Costs
from svtk.report import plots
from svtk.report.calibration_plots import calibration
from svtk.report.det_plot import BAND_RATES, det
from svtk.report.plots import Pair
from svtk.stages.scores.evaluation import LabelledTrials, read_labelled, system_names

log = logging.getLogger(__name__)


def _read(key: LabelledTrials, scores: Sequence[str], labels: Sequence[str]) -> dict[str, Scores]:
    if len(set(names := system_names(scores, labels))) < len(scores):
        raise InputError(f"expected different score files, found {list(scores)}")
    return {name: read_scored(path, key.trials) for name, path in zip(names, scores, strict=True)}


def plot_det(
    trials: str, scores: Sequence[str], outputs: Sequence[str], costs: Costs, labels: Sequence[str] = (),
    title: str = "", *, size: Pair | None = None, limits: Pair | None = None, miss_limits: Pair | None = None,
    bootstrap: int = 0, seed: int = 0, utt2spk: str | None = None,
) -> None:  # fmt: skip
    """Draw the score files' DET curves into each of `outputs`, with bands from `bootstrap` draws of speakers.

    `labels` are by default the files' names. `size` is in inches, and limits are in percent.
    """
    key = read_labelled(trials, costs, speakers=bootstrap > 0, utt2spk=utt2spk)
    if bootstrap and (cause := key.why_no_intervals()):
        raise InputError(f"no bands: {cause}")
    curves, bands = {}, []
    for name, scored in _read(key, scores, labels).items():
        curves[name] = key.truth.curve(scored.values)
        values, truth = key.truth.counted(scored.values)
        if truth.speakers:
            drawn = BAND_RATES, bootstrap, seed
            bands.append(miss_band(values, truth.targets, truth.speakers, *drawn, weights=truth.weights()))
    plots.save(det(curves, costs, title, size=size, limits=limits, miss_limits=miss_limits, bands=bands), outputs)


def plot_calibration(
    trials: str, scores: Sequence[str], outputs: Sequence[str], costs: Costs, labels: Sequence[str] = (),
    title: str = "", *, size: Pair | None = None, kinds: Sequence[str] = ("tippett", "ece", "ape"),
) -> None:  # fmt: skip
    """Draw the `kinds` of plot of the files' natural-log likelihood ratios, side by side, into each of `outputs`."""
    key, curves = read_labelled(trials, costs), {}
    for name, scored in _read(key, scores, labels).items():
        if scored.system and not holds_llrs(scored.system):
            log.warning("%s: its record shows scores that are not likelihood ratios; see train-calibration", name)
        curves[name] = key.truth.curve(scored.values)
    plots.save(calibration(curves, kinds, costs, title, size), outputs)
