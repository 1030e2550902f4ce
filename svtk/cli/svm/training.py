"""Stages that train SVMs."""

from typing import Any

import click

from svtk.cli.stage import (
    ANY_NUMBER,
    PATH,
    POSITIVE,
    SHARE,
    CommaList,
    Number,
    arguments,
    options,
    stage,
)
from svtk.stages.svm import training
from svtk.svm.kernels import NAMES
from svtk.svm.membership import CLASSES, FUNCTIONS, Fuzziness
from svtk.svm.training import Settings

_svm_options = options(
    arguments("TARGETS: BACKGROUND: MODELS"),
    click.option("--kernel", type=click.Choice(NAMES), default=Settings.kernel, help="The SVM's kernel."),
    click.option("--cost", "-c", type=POSITIVE, default=Settings.cost, help="C, for inputs scaled as the kernel does."),
    click.option(
        "--degree", type=click.IntRange(1, 10), default=Settings.degree, help="The polynomial kernel's degree."
    ),
    click.option(
        "--width", type=POSITIVE, default=Settings.width, help="The radial kernel's sigma, in median distances."
    ),
    click.option(
        "--standardise/--no-standardise",
        default=None,
        help="Divide each dimension by its deviation in a model's training set. Default: for Taylor orders.",
    ),
    click.option(
        "--variance-floor",
        type=POSITIVE,
        default=Settings.variance_floor,
        help="For --standardise, as a share of the median variance.",
    ),
    click.option(
        "--impostors", type=PATH, help="`model impostor` lines: train these models, each on its own impostors."
    ),
    click.option(
        "--also",
        type=(PATH, PATH),
        multiple=True,
        metavar="IMPOSTORS MODELS",
        help="Train the same models on another list of impostors too, in the same pass over BACKGROUND.",
    ),
    click.option("--only", type=PATH, help="Train only the models in this list's first column."),
)


def fuzziness_of(given: dict[str, Any]) -> Fuzziness:
    """Take train-fsvm's own options out of `given`."""
    function, parameters = given.pop("membership"), given.pop("parameters") or ()
    return Fuzziness(function, parameters, *map(given.pop, ("centres", "exponent", "prune", "classes")))


@stage("train-svm ark:targets.ark ark:background.ark svm.npz")
@_svm_options
def train_svm(**settings: Any) -> None:
    """Train one SVM for each target, with LIBSVM.

    An entry that is a matrix gives one vector for each row. Vectors from taylor-orders get one SVM for each order,
    and BACKGROUND must then have each model's pairs together.
    """
    training.train_svms(**settings)


@stage("train-fsvm --kernel radial --memberships s.txt ark:targets.ark ark:background.ark fsvm.npz")
@_svm_options
@click.option(
    "--membership", type=click.Choice(list(FUNCTIONS)), default=Fuzziness.function, help="Maps distance to membership."
)
@click.option(
    "--parameters",
    type=CommaList(ANY_NUMBER),
    help="Default: "
    + "; ".join(f"{name} {','.join(f'{p:g}' for p in values)}" for name, (_, values) in FUNCTIONS.items()),
)
@click.option(
    "--centres", type=click.IntRange(1, 100), default=Fuzziness.centres, help="Fuzzy c-means centres in a class."
)
@click.option("--exponent", type=Number(1.01, 10), default=Fuzziness.exponent, help="Fuzzy c-means' m.")
@click.option("--prune", type=SHARE, default=Fuzziness.prune, help="Drop vectors with a lower membership.")
@click.option(
    "--classes",
    type=click.Choice(CLASSES),
    default=Fuzziness.classes,
    help="Which classes get memberships; the others have 1.",
)
@click.option("--memberships", type=PATH, help="Write `model class key part membership` lines here.")
def train_fsvm(**settings: Any) -> None:
    """Train one fuzzy SVM for each target: a vector's multiplier is bounded by its membership times C."""
    fuzziness = fuzziness_of(settings)
    training.train_svms(fuzziness=fuzziness, **settings)


@stage("merge-svms part1.npz part2.npz svm.npz")
@arguments("SHARDS... MERGED")
def merge_svms(**given: Any) -> None:
    """Join the SVMs of several jobs into one file."""
    training.merge_svms(**given)
