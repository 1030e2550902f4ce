"""Stages that draw and report."""

import click

from svtk.cli.costs import cost_options
from svtk.cli.stage import COUNT, PATH, arguments, stage
from svtk.metrics.detection import Costs


@stage("plot-det --output det.png data/dev/trials scores/dev/gmm-ubm scores/dev/final")
@arguments("TRIALS SCORES...")
@click.option("--output", type=PATH, multiple=True, required=True, help="A .png, .pdf or .svg file.")
@click.option("--label", multiple=True, help="One for each system. Default: the files' names.")
@click.option("--title", default="", help="Above the plot.")
@cost_options
def plot_det(
    trials: str, scores: tuple[str, ...], output: tuple[str, ...], label: tuple[str, ...], title: str, costs: Costs
) -> None:
    """Draw DET curves on probit axes, with each system's EER and minDCF points."""
    from svtk.report import writing  # matplotlib is slow to load, and `svtk --help` loads this module

    writing.plot_det(trials, scores, output, costs, label, title)


@stage("report recipes/sre/report.toml exp/sre")
@arguments("LAYOUT EXP")
@click.option("--bootstrap", type=COUNT, default=1000, help="Draws of speakers for the intervals.")
@click.option("--note", multiple=True, help="A sentence for the top of the report.")
@cost_options
def report(layout: str, exp: str, bootstrap: int, note: tuple[str, ...], costs: Costs) -> None:
    """Write a recipe's results.txt, results.json, plots/ and report.html into EXP.

    LAYOUT lists the tables and figures by the names of the systems in EXP/scores/SET.
    """
    from svtk.report import writing

    writing.write_report(layout, exp, costs, bootstrap, note)
