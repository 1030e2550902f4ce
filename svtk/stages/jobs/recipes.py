"""Running, copying and cleaning up after the recipes, wherever svtk is installed."""

import fcntl
import logging
import os
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from svtk.errors import InputError
from svtk.io.files import open_output, transaction
from svtk.io.folders import output_folder
from svtk.jobs.cleaning import INTERMEDIATE, remove_results

log = logging.getLogger(__name__)


def _home() -> Path:
    """The folder that holds recipes/ and conf/: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[2]
    return package / "bundled" if (package / "bundled").is_dir() else package.parent


def recipe_command(name: str) -> tuple[list[str], dict[str, str]]:
    """The words that start a recipe, given by its name or its script's path, and the environment for them."""
    scripts = {
        path.parent.name: path
        for pattern in ("*/run.sh", "*/prepare.sh")
        for path in (_home() / "recipes").glob(pattern)
    }
    if name not in scripts and not os.path.isfile(name):
        raise InputError(f"expected a script, or a recipe among {', '.join(sorted(scripts))}, found {name!r}")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    return ["bash", os.path.abspath(scripts.get(name, name))], os.environ | {"PATH": path}


def run_recipe(name: str, words: tuple[str, ...]) -> None:
    """Replace this process with the recipe's script, whose arguments are `words`."""
    command, environment = recipe_command(name)
    os.execvpe(command[0], [*command, *words], environment)


@contextmanager
def sole_use(lock: Path, refusal: str) -> Iterator[None]:
    """Hold a lock file, or refuse if another process does."""
    with open(lock, "ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(refusal) from None
        yield


def copy_recipes(folder: str, replace: bool = False) -> None:
    """Copy recipes/ and conf/ into `folder`. With `replace`, files that svtk did not write are overwritten too."""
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


def clean_exp(exp: str) -> None:
    """Remove the intermediate tables in a recipe's folder, unless a recipe is running there."""
    if not Path(exp, "steps/order").is_file():
        raise InputError(f"{exp}: expected the folder of a recipe, found no steps/order in it")
    with sole_use(Path(exp, ".lock"), f"{exp}: a recipe is running there; nothing was removed"):
        log.info("freed %.1f MB", remove_results(exp, INTERMEDIATE) / 1e6)
