"""The entry point: finds a stage, runs it, and turns its failure into one line."""

import atexit
import ctypes
import gc
import importlib
import logging
import os
import signal
import sys
import warnings
from types import FrameType
from typing import NoReturn

import click

from svtk import __version__
from svtk.cli import audio, corpus, features, files, gmm, ivector, jobs, network, scores, svm, system, vectors
from svtk.errors import InputError

# Each group lists its modules and their stages. Only one module is imported, so that a command starts quickly.
GROUPS = system, network, jobs, corpus, audio, features, gmm, ivector, vectors, svm, scores, files
_MODULES = {
    name: f"{group.__name__}.{module}"
    for group in GROUPS
    for module, names in group.STAGES.items()
    for name in names.split()
}
log = logging.getLogger("svtk")


class _Stages(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        return getattr(importlib.import_module(_MODULES[cmd_name]), cmd_name.replace("-", "_"))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for group in GROUPS:
            commands = {name: self.get_command(ctx, name) for names in group.STAGES.values() for name in names.split()}
            with formatter.section(group.HEADING):
                shown = {name: stage for name, stage in commands.items() if stage and not stage.hidden}
                formatter.write_dl([(name, stage.get_short_help_str(90)) for name, stage in shown.items()])


@click.group(cls=_Stages, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="svtk")
def svtk() -> None:
    """Speaker verification in small stages. `svtk STAGE --help` shows a stage's defaults and an example."""


class _Format(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        stage = "".join(f" {word}" for word in sys.argv[1:2] if word in _MODULES)
        level = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
        # A file's name may hold terminal escapes.
        message = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in record.getMessage())
        return f"svtk{stage}: {level}{message}"


def _in_callback(frame: FrameType | None) -> bool:
    """Whether libsndfile is reading or writing through Python, where an exception would be printed and dropped."""
    return frame is not None and (frame.f_code.co_name.startswith("vio_") or _in_callback(frame.f_back))


def _stop(number: int, frame: FrameType | None) -> None:
    """Unwind, so that partial outputs are removed and jobs are stopped, and let no second signal cut that short."""
    if _in_callback(frame):
        signal.signal(signal.SIGALRM, lambda _, later: _stop(number, later))
        signal.setitimer(signal.ITIMER_REAL, 0.001)
        return
    for other in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(other, lambda *_: None)
    raise SystemExit(128 + number)


def keep_freed_memory() -> None:
    """glibc gives each freed block of frames back to the kernel, and faulting it in again costs a tenth of the time."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(trim_threshold, 512 << 20)  # one step of training a network frees 300 MB
        mallopt(mmap_threshold, 32 << 20)


def main() -> None:
    """Run the command line. Only here does svtk set a process's threads, signals and log."""
    # Stages work in small blocks and run side by side: BLAS threads would only fight.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    keep_freed_memory()
    # Searching the modules for cycles, as they load and again at exit, costs a tenth of a short stage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGINT, _stop)
    signal.signal(signal.SIGTERM, _stop)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _stop)
    # Overflow is reported where it matters: no writer accepts a value that is not finite.
    warnings.filterwarnings("ignore", ".* encountered in ", RuntimeWarning)
    handler = logging.StreamHandler()
    handler.setFormatter(_Format())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    run(sys.argv[1:])


def run(words: list[str]) -> NoReturn:
    """Run the command with these arguments, in a process that `main` has set up or a fork of it, and exit."""
    sys.argv[1:] = words
    try:
        sys.exit(svtk.main(prog_name="svtk", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        log.error("%s (see --help)", " ".join(error.format_message().split()))
        sys.exit(2)
    except (InputError, UnicodeError) as error:
        log.error("%s", error)
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError:
        log.error("out of memory")
    sys.exit(1)
