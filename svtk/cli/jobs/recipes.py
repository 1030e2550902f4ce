"""Running and copying the recipes, wherever svtk is installed."""

import os
import shutil
import sysconfig
from pathlib import Path

import click

from svtk.cli.stage import PATH, log, stage
from svtk.errors import InputError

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
    """Run the recipe sre, taylor, fsvm or librispeech. `svtk recipe NAME --help` shows its options."""
    _run(name, words)


@stage("demo")
@click.argument("corpus", type=PATH, required=False)
@click.option("--exp", type=PATH, default="exp/demo", help="Where the results go.")
def demo(corpus: str | None, exp: str) -> None:
    """Run recipes/sre on synthetic voices that it generates, or on CORPUS."""
    _run("demo", (exp, corpus) if corpus else (exp,))


@stage("copy-recipes my-experiments")
@click.argument("folder", type=PATH)
def copy_recipes(folder: str) -> None:
    """Copy recipes/ and conf/ into a folder, to edit them there."""
    if taken := [str(Path(folder, name)) for name in ("recipes", "conf") if Path(folder, name).exists()]:
        raise InputError(f"{taken[0]} exists: choose another folder, so that no edits are lost")
    for name in ("recipes", "conf"):
        shutil.copytree(_home() / name, Path(folder, name), copy_function=shutil.copyfile)
    for script in (*Path(folder).glob("recipes/*/run.sh"), *Path(folder).glob("recipes/*/prepare.sh")):
        script.chmod(0o755)
    log.info("copied; run %s CORPUS EXP", Path(folder, "recipes/sre/run.sh"))
