"""Running and copying the recipes, wherever svtk is installed."""

import fcntl
import os
import sysconfig
from pathlib import Path

import click

from svtk.cli.stage import PATH, log, stage
from svtk.errors import InputError
from svtk.io.files import open_output, transaction

_PASS_ON = {"ignore_unknown_options": True, "allow_interspersed_args": False}


def _home() -> Path:
    """The folder that holds recipes/ and conf/: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[2]
    return package / "bundled" if (package / "bundled").is_dir() else package.parent


def _run(name: str, words: tuple[str, ...]) -> None:
    scripts = {
        path.parent.name: path
        for pattern in ("*/run.sh", "*/prepare.sh")
        for path in (_home() / "recipes").glob(pattern)
    }
    if name not in scripts:
        raise InputError(f"expected a recipe among {', '.join(sorted(scripts))}, found {name!r}")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    os.execvpe("bash", ["bash", str(scripts[name]), *words], os.environ | {"PATH": path})


@stage("recipe sre --nj 8 librisre exp/sre", context_settings=_PASS_ON)
@click.argument("name")
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[OPTIONS] CORPUS EXP")
def recipe(name: str, words: tuple[str, ...]) -> None:
    """Run the recipe sre, ivector, taylor, fsvm, ablation, bundled or librispeech. `NAME --help` shows its options."""
    _run(name, words)


@stage("demo")
@click.argument("corpus", type=PATH, required=False)
@click.option("--exp", type=PATH, default="exp/demo", help="Where the results go.")
def demo(corpus: str | None, exp: str) -> None:
    """Run recipes/sre on synthetic voices that it generates, or on CORPUS."""
    _run("demo", (exp, corpus) if corpus else (exp,))


@stage("copy-recipes my-experiments")
@click.argument("folder", type=PATH)
@click.option("--replace", is_flag=True, help="Overwrite files that svtk did not write, or that were edited since.")
def copy_recipes(folder: str, replace: bool) -> None:
    """Copy recipes/ and conf/ into a folder, to edit them there."""
    from svtk.io.folders import output_folder

    home = _home()
    sources = [path for pattern in ("recipes/*/*.*", "conf/*.*") for path in home.glob(pattern) if path.is_file()]
    # A transaction of its own, so that the scripts are there to be made executable.
    with transaction(), output_folder(folder, replace=replace):
        for source in sources:
            with open_output(str(folder / source.relative_to(home))) as file:
                file.write(source.read_bytes())
    for source in sources:
        if source.name in ("run.sh", "prepare.sh"):
            (folder / source.relative_to(home)).chmod(0o755)
    log.info("copied; run %s CORPUS EXP", Path(folder, "recipes/sre/run.sh"))


@stage("clean-exp exp/sre")
@click.argument("exp", type=PATH)
def clean_exp(exp: str) -> None:
    """Free a recipe's features, statistics, means and vectors. Scores, models, the system and the report stay.

    A later run in EXP makes them again.
    """
    from svtk.jobs.cleaning import INTERMEDIATE, remove_results

    if not Path(exp, "steps/order").is_file():
        raise InputError(f"{exp}: expected the folder of a recipe, found no steps/order in it")
    with open(Path(exp, ".lock"), "ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{exp}: a recipe is running there; nothing was removed") from None
        log.info("freed %.1f MB", remove_results(exp, INTERMEDIATE) / 1e6)
