"""Opening files and pipes. A stage's outputs appear together, and only when it has succeeded."""

import fcntl
import filecmp
import os
import re
import shlex
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import IO

from svtk.errors import InputError
from svtk.io import ledger
from svtk.io.signatures import protected_contents

PARTIAL = ".svtk-partial"
PIPE_BYTES = 1 << 20  # the most that Linux gives any user


@dataclass
class Transaction:
    """What one stage has read and is writing."""

    allow_commands: bool = False
    seen: dict[str, list[int] | None] = field(default_factory=dict)
    inputs: set[tuple[int, int]] = field(default_factory=set)
    outputs: dict[str, str | None] = field(default_factory=dict)  # final path -> partial file, or None to remove it


# Each thread has its own, so that one thread's failure cannot discard another's files.
_current: ContextVar[Transaction | None] = ContextVar("transaction", default=None)


def _identity(path: str | int) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def _refuse_overwriting_input(current: Transaction, path: str) -> None:
    if _identity(path) in current.inputs:
        raise InputError(f"{path}: is both an input and an output; write to another path")


def _refuse_loss(path: str, partial: str) -> None:
    """Audio, a model or a store gives way only to its like, as when a model is trained again."""
    if (contents := protected_contents(path)) and contents != protected_contents(partial):
        raise InputError(
            f"{path}: holds {contents}, which this output would replace. "
            "Nothing was written: choose another path, or remove that file first"
        )


@contextmanager
def transaction(allow_commands: bool = False, ledger_path: str | None = None) -> Iterator[None]:
    """Hold back every output until the block ends without an error; then add the files touched to the ledger."""
    current = Transaction(allow_commands)
    token = _current.set(current)
    try:
        yield
        for path, partial in current.outputs.items():
            _refuse_overwriting_input(current, path)
            if partial is not None:
                _refuse_loss(path, partial)
        for path, partial in current.outputs.items():
            if partial is None:
                with suppress(FileNotFoundError):
                    os.unlink(path)
            # In a recipe an unchanged file keeps its time, so that the steps after it need not run again.
            elif not (ledger_path and os.path.exists(path) and filecmp.cmp(partial, path, shallow=False)):
                os.replace(partial, path)
            current.seen[path] = ledger.state_of(path)
        if ledger_path:
            entries = (ledger.FileState(path, state, path in current.outputs) for path, state in current.seen.items())
            ledger.append(ledger_path, entries)
    finally:
        _current.reset(token)
        for partial in filter(None, current.outputs.values()):
            with suppress(FileNotFoundError):
                os.unlink(partial)


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """For a function with several outputs: join the caller's transaction, or be one."""
    with nullcontext() if _current.get() else transaction():
        yield


def pending_outputs() -> dict[str, str | None]:
    """The transaction's outputs so far: final path -> partial file, or None for a file to remove."""
    return dict(current.outputs) if (current := _current.get()) else {}


def note_input(path: str) -> str:
    """Record that the result depends on this file or folder, or on its absence."""
    if "\0" in path:
        raise InputError(f"expected a path, found a NUL character in {path!r}")
    if (current := _current.get()) and (absolute := os.path.abspath(path)) not in current.seen:
        current.seen[absolute] = ledger.state_of(path)
        if identity := _identity(path):
            current.inputs.add(identity)
    return path


def is_command(name: str) -> bool:
    """True for `command |`."""
    return name.rstrip().endswith("|")


def permit_command(command: str) -> None:
    """Guard a command that was found inside a data file rather than typed by the user."""
    if not ((current := _current.get()) and current.allow_commands):
        raise InputError(f"refusing to run {command!r} from a data file; if you trust the file, add --allow-commands")


def _check_exit(process: "subprocess.Popen[bytes]", command: str) -> None:
    if process.wait():
        raise InputError(f"the command {command.strip()!r} failed with status {process.returncode}")


def _shell(command: str) -> list[str]:
    if "\0" in command:
        raise InputError(f"expected a command, found a NUL character in {command!r}")
    return ["bash", "-o", "pipefail", "-c", command]


@contextmanager
def open_input(name: str) -> Iterator[IO[bytes]]:
    """A path, `-` for standard input, or `command |`."""
    if name == "-":
        if (current := _current.get()) and (identity := _identity(0)):  # a file that the shell opened
            current.inputs.add(identity)
        yield sys.stdin.buffer
    elif is_command(name):
        command = name.rstrip()[:-1]
        with suppress(ValueError):  # the files that the command names are inputs too
            words = [re.sub(r"^(ark|scp)[,a-z]*:", "", word) for word in shlex.split(command)]
            folder = words[1] if words[:1] == ["cd"] and words[2:] else ""
            for path in filter(os.path.isfile, (os.path.join(folder, os.path.expanduser(word)) for word in words)):
                note_input(path)
        with subprocess.Popen(_shell(command), stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as process:
            assert process.stdout
            try:
                yield process.stdout
            except BaseException:
                process.terminate()
                raise
            while process.stdout.read(1 << 20):
                pass
            _check_exit(process, command)
    else:
        with open(note_input(name), "rb") as file:
            yield file


def is_stream(name: str) -> bool:
    """True for anything but a plain file: `-`, a command, a named pipe or a device."""
    if name in ("-", "/dev/stdin", "/dev/stdout") or name.startswith(("|", "/dev/fd/")) or is_command(name):
        return True
    return os.path.exists(name) and not os.path.isfile(name) and not os.path.isdir(name)


@contextmanager
def open_output(name: str, bulk: bool = False) -> Iterator[IO[bytes]]:
    """A path, `-` for standard output, or `| command`. Missing folders are made.

    With `bulk`, standard output is written half a pipe at a time: waking its reader costs more than a vector does.
    """
    if name in ("-", "/dev/stdout"):
        with suppress(OSError, AttributeError):  # a pipe's usual 64 kB is less than one Taylor vector
            fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        # Not sys.stdout.buffer: under PYTHONUNBUFFERED that is a raw file, which may write only a part and not fail.
        with open(1, "wb", PIPE_BYTES // 2 if bulk else -1, closefd=False) as file:
            yield file
    elif name.startswith("|"):
        with subprocess.Popen(_shell(name[1:]), stdin=subprocess.PIPE) as process:
            assert process.stdin
            yield process.stdin
            process.stdin.close()
            _check_exit(process, name[1:])
    elif is_command(name):
        raise InputError(f"expected an output such as FILE or '| command', found the input {name!r}")
    elif is_stream(name):
        with open(name, "wb") as file:
            yield file
    elif not (current := _current.get()):
        with transaction(), open_output(name) as output:
            yield output
    else:
        path = os.path.realpath(name)
        if path in current.outputs or os.path.isdir(path):
            raise InputError(f"{name}: expected a file to write, found a folder or another output of this stage")
        _refuse_overwriting_input(current, path)
        partial = os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}{PARTIAL}")
        current.outputs[path] = partial
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(partial, "xb") as file:
                if os.path.exists(path):  # a file that its owner made private stays private
                    os.chmod(partial, stat.S_IMODE(os.stat(path).st_mode))
                yield file
        except OSError as error:
            if error.filename in (None, partial):
                error.filename = name
            raise


def remove_output(name: str) -> None:
    """When the stage succeeds, remove what an earlier run wrote here, unless this run wrote it too."""
    if not (current := _current.get()):
        with transaction():
            remove_output(name)
    elif os.path.realpath(name) not in current.outputs:
        current.outputs[os.path.abspath(name)] = None
