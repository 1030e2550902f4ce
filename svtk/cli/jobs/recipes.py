"""Running and copying the recipes, wherever svtk is installed."""

import click

from svtk.cli.stage import PATH, stage
from svtk.stages.jobs import recipes

_PASS_ON = {"ignore_unknown_options": True, "allow_interspersed_args": False}


@stage("recipe sre --nj 8 librisre exp/sre", context_settings=_PASS_ON)
@click.argument("name")
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[OPTIONS] CORPUS EXP")
def recipe(name: str, words: tuple[str, ...]) -> None:
    """Run the recipe sre, ivector, xvector, taylor, fsvm, ablation, bundled or librispeech. See `NAME --help`."""
    recipes.run_recipe(name, words)


@stage("demo")
@click.argument("corpus", type=PATH, required=False)
@click.option("--exp", type=PATH, default="exp/demo", help="Where the results go.")
def demo(corpus: str | None, exp: str) -> None:
    """Run recipes/sre on synthetic voices that it generates, or on CORPUS."""
    recipes.run_recipe("demo", (exp, corpus) if corpus else (exp,))


@stage("copy-recipes my-experiments")
@click.argument("folder", type=PATH)
@click.option("--replace", is_flag=True, help="Overwrite files that svtk did not write, or that were edited since.")
def copy_recipes(folder: str, replace: bool) -> None:
    """Copy recipes/ and conf/ into a folder, to edit them there."""
    recipes.copy_recipes(folder, replace)


@stage("clean-exp exp/sre")
@click.argument("exp", type=PATH)
def clean_exp(exp: str) -> None:
    """Free a recipe's features, statistics, means and vectors. Scores, models, the system and the report stay.

    A later run in EXP makes them again.
    """
    recipes.clean_exp(exp)
