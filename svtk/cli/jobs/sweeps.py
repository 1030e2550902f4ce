"""Running a recipe over a grid of settings."""

from typing import Any

import click

from svtk.cli.costs import cost_options
from svtk.cli.jobs.options import job_options
from svtk.cli.stage import COUNT, arguments, stage
from svtk.io.text import write_lines

_MEASURES = {"eer": "eer_percent", "min-dcf": "min_dcf_raw"}


@stage(
    "sweep taylor --set taylor-svm.cost=0.01,0.1,1,10,100 librisre sweeps/cost",
    context_settings={"ignore_unknown_options": True},
)
@click.argument("recipe")
@click.argument("options", nargs=-1, type=click.UNPROCESSED, metavar="[RECIPE'S OPTIONS]")
@arguments("CORPUS FOLDER")
@click.option(
    "--set",
    "settings",
    multiple=True,
    required=True,
    metavar="FILE.KEY=A,B,...",
    help="The values to try; a single one holds for all points. Put a value that is a list in brackets: [1,2],[1,3].",
)
@click.option("--system", help="The scores to measure, by their name in scores/dev. Default: the recipe's main system.")
@click.option(
    "--choose-by", type=click.Choice(list(_MEASURES)), default="eer", help="What the best point has least of."
)
@click.option(
    "--bootstrap", type=COUNT, help="Draws of speakers. Default: 1000, or 200 for each point but the best if more."
)
@job_options
@cost_options
def sweep(corpus: str, folder: str, choose_by: str, **given: Any) -> None:
    """Run a recipe over a grid of settings, choose the best point on dev, and report it on eval.

    RECIPE is a name, as for `svtk recipe`, or the path of a run.sh. Points share the steps that they have in common,
    and a second run keeps the finished ones. FOLDER gets the table and the plot as sweep.*, each point's scores in
    points/, and the recipe's own files in exp/.
    """
    from svtk.report.sweeps import write_sweep
    from svtk.stages.jobs import sweeps

    if corpus.startswith("-") or folder.startswith("-"):
        raise click.UsageError("expected the recipe's own options before CORPUS and FOLDER")
    result = sweeps.sweep(corpus=corpus, folder=folder, measure=_MEASURES[choose_by], **given)
    write_lines("-", write_sweep(result, folder))
