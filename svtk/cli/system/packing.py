"""Commands that gather the models of single stages into a system."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import click

from svtk.cli.corpus.lists import make_pairs
from svtk.cli.gmm.training import map_adapt
from svtk.cli.stage import ANY_NUMBER, PATH, TABLE, CommaList, Decorator, arguments, stage
from svtk.cli.svm.training import fuzziness_of, train_fsvm, train_svm
from svtk.cli.vectors.supervectors import taylor_orders
from svtk.gmm.adaptation import Partition
from svtk.io.files import note_input
from svtk.stages.system import packing as stages
from svtk.svm.kernels import NAMES
from svtk.svm.membership import FUNCTIONS, Fuzziness
from svtk.svm.training import Settings
from svtk.system.recordings import DETECTORS

detector_option = click.option(
    "--detector", type=click.Choice(list(DETECTORS)), default="network", help="What finds the speech."
)


def _config_option(name: str, text: str, required: bool = False) -> Decorator:
    return click.option(f"--{name}-config", type=PATH, multiple=True, required=required, help=text)


def _options(command: click.Command, files: Sequence[str]) -> dict[str, Any]:
    """A stage's options under these --config files. An SVM system repeats its work, so it reads the same files."""
    for path in files:
        note_input(path)
    unused = ["unused" for param in command.params if isinstance(param, click.Argument)]
    return command.make_context(command.name, [*(f"--config={path}" for path in files), *unused]).params


def _svm_settings(given: dict[str, Any], **changes: Any) -> Settings:
    return Settings(**{f.name: given[f.name] for f in fields(Settings) if given.get(f.name) is not None} | changes)


def _partition(files: Sequence[str]) -> Partition:
    given = _options(map_adapt, files)
    return Partition(given["parts"] or 1, given["repeats"], given["whole"], given["shuffle"], given["seed"])


@stage("pack-system --branch ubm.npz nap.npz --calibration fusion.npz system")
@arguments("SYSTEM")
@click.option("--branch", type=(PATH, PATH), multiple=True, metavar="UBM PROJECTION", help="A supervector cosine.")
@click.option("--ivector-branch", type=(PATH,) * 3, multiple=True, metavar="UBM EXTRACTOR PLDA", help="A PLDA score.")
@click.option("--calibration", type=PATH, help="Trained on the branches' scores in the same order, cosines first.")
@click.option("--data", type=PATH, help="The training set. If its voices are synthetic, the system gives no decision.")
@detector_option
def pack_system(system: str, branch: tuple, ivector_branch: tuple, **given: Any) -> None:
    """Gather the models of single stages into a portable system folder."""
    stages.pack_system(system, branch, ivector_branch, **given)


@stage("pack-taylor-system --also data/dev scp:dev.scp ubm.npz data/train scp:train.scp system")
@arguments("UBM DATA FEATS: SYSTEM")
@click.option("--weights", type=CommaList(ANY_NUMBER), default="15,85,15", help="Fusion weights, from order 0 up.")
@click.option(
    "--also", type=(PATH, TABLE), multiple=True, metavar="DATA FEATS",
    help="Another set, whose models teach it the sexes and whose utterances it can score without thinning them.",
)  # fmt: skip
@_config_option("map", "map-adapt's settings, for a speaker's means.")
@_config_option("orders", "taylor-orders' settings.")
@_config_option("impostors", "make-pairs' settings, to draw the impostors of each sex.")
@_config_option("svm", "train-svm's settings.")
@detector_option
def pack_taylor_system(
    ubm: str, data: str, feats: str, system: str, weights: tuple, also: tuple, detector: str, **files: tuple
) -> None:
    """Make a system folder of the Taylor-SVM, with the models of DATA as its impostors.

    The folder holds their frames, from which their words could be recovered.
    """
    orders, draw = _options(taylor_orders, files["orders_config"]), _options(make_pairs, files["impostors_config"])
    svm = _options(train_svm, files["svm_config"])
    stages.pack_taylor_system(
        ubm, data, feats, system, others=also, weights=weights, detector=detector,
        svm=_svm_settings(svm, standardise=svm["standardise"] is not False),
        model_relevance=_options(map_adapt, files["map_config"])["relevance"],
        top_c=orders["top_c"], relevance=orders["relevance"],
        sample=draw["sample"], sample_male=draw["sample_male"], seed=draw["seed"],
    )  # fmt: skip


@stage(
    "pack-fsvm-system --sex ubm.npz flda.npz scp:background.scp scp:classes.scp \\\n"
    "    --class-config class.conf --target-config target.conf --test-config test.conf system"
)
@arguments("SYSTEM")
@click.option(
    "--sex", type=(PATH, PATH, TABLE, TABLE), multiple=True, required=True, metavar="UBM FLDA BACKGROUND CLASSES",
    help="One sex's models, and the two tables of unit supervectors that its FLDA was fitted on.",
)  # fmt: skip
@click.option("--kernel", type=click.Choice(NAMES), default="radial", help="The SVM's kernel.")
@click.option(
    "--membership", type=click.Choice(list(FUNCTIONS)), default=Fuzziness.function, help="The membership function."
)
@_config_option("svm", "train-fsvm's other settings.")
@_config_option("map", "map-adapt's settings for every kind of part.")
@_config_option("class", "map-adapt's settings for the parts in CLASSES.", required=True)
@_config_option("target", "map-adapt's settings for an enrolment.", required=True)
@_config_option("test", "map-adapt's settings for a test.", required=True)
@detector_option
def pack_fsvm_system(system: str, sex: tuple, kernel: str, membership: str, detector: str, **files: tuple) -> None:
    """Make a system folder of the fuzzy SVM, with a UBM, an FLDA and a background for each sex."""
    given, shared = _options(train_fsvm, files["svm_config"]) | {"membership": membership}, files["map_config"]
    classes, targets, tests = (shared + files[f"{role}_config"] for role in ("class", "target", "test"))
    stages.pack_fsvm_system(
        system, sex, _partition(classes), _partition(targets), _partition(tests),
        _svm_settings(given, kernel=kernel, fuzziness=fuzziness_of(given)),
        relevance=_options(map_adapt, targets)["relevance"], detector=detector,
    )  # fmt: skip
