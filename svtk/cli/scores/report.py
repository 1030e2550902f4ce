"""Stages that draw and report."""

from functools import partial
from typing import Any

import click

from svtk.cli.costs import cost_options
from svtk.cli.scores.evaluation import label_option, utt2spk_option
from svtk.cli.stage import COUNT, PATH, CommaList, Number, arguments, options, seed_option, stage
from svtk.metrics.detection import Costs


def _two(ctx: click.Context, param: click.Parameter, values: tuple[float, ...] | None) -> tuple[float, ...] | None:
    if values and (len(values) != 2 or (param.metavar == "LOW,HIGH" and values[0] >= values[1])):
        raise click.BadParameter(f"expected {param.metavar}, found {','.join(f'{value:g}' for value in values)}")
    return values


_limits_option = partial(click.option, type=CommaList(Number(0.0001, 99.9)), callback=_two, metavar="LOW,HIGH")
_plot_options = options(
    arguments("TRIALS SCORES..."),
    click.option("--output", "outputs", type=PATH, multiple=True, required=True, help="A .png, .pdf or .svg file."),
    label_option,
    click.option("--title", default="", help="Above the plot."),
    click.option(
        "--size",
        type=CommaList(Number(2, 40)),
        callback=_two,
        metavar="WIDTH,HEIGHT",
        help="Of the whole figure, in inches. A column of a paper is about 3.3 wide.",
    ),
    cost_options,
)


@stage("plot-det --output det.pdf --size 3.3,3.3 --limits 0.1,40 --bands data/dev/trials scores/dev/{gmm-ubm,final}")
@_plot_options
@_limits_option("--limits", help="Of both axes, in percent. Default: wide enough for each EER and minDCF.")
@_limits_option("--miss-limits", help="Of the misses' axis alone, in percent.")
@click.option("--bands", is_flag=True, help="Shade the 95% interval of the miss rate at each false-alarm rate.")
@click.option("--bootstrap", type=click.IntRange(100), default=1000, help="Draws of speakers for --bands.")
@utt2spk_option
@seed_option
def plot_det(bands: bool, bootstrap: int, **given: Any) -> None:
    """Draw DET curves on probit axes, with each system's EER and minDCF points."""
    from svtk.report import plotting  # matplotlib is slow to load, and `svtk --help` loads this module

    plotting.plot_det(**given, bootstrap=bootstrap if bands else 0)


@stage("plot-calibration --output calibration.pdf data/eval/trials scores/eval/final")
@_plot_options
@click.option(
    "--plot",
    "kinds",
    type=click.Choice(["tippett", "ece", "ape", "nbe"]),
    multiple=True,
    default=["tippett", "ece", "ape"],
    help="The plots to draw, side by side.",
)
def plot_calibration(**given: Any) -> None:
    """Draw Tippett, ECE and APE plots of natural-log likelihood ratios.

    A Tippett plot shows the share of each class with at least each ratio. For each prior, an ECE plot shows the
    empirical cross-entropy, and an APE plot the error rate of the decisions that the ratios lead to. The plot nbe is
    that error rate divided by the rate from the prior alone. A dashed line shows the same scores after the best
    calibration, so the gap above it is what miscalibration costs.
    """
    from svtk.report import plotting

    plotting.plot_calibration(**given)


@stage("report recipes/sre/report.toml exp/sre")
@arguments("LAYOUT EXP")
@click.option("--bootstrap", type=COUNT, default=1000, help="Draws of speakers for the intervals.")
@click.option("--note", multiple=True, help="A sentence for the top of the report.")
@cost_options
def report(layout: str, exp: str, bootstrap: int, note: tuple[str, ...], costs: Costs) -> None:
    """Write a recipe's results.txt, results.json, tables/, plots/ and report.html into EXP.

    LAYOUT lists the tables and figures by the names of the systems in EXP/scores/SET.
    """
    from svtk.report import writing

    writing.write_report(layout, exp, costs, bootstrap, note)
