"""Text lists, as people save them: UTF-8, any line ends, byte-order marks, blank lines and gzip."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice
from typing import IO, Any

from svtk.errors import InputError
from svtk.io.files import open_input, open_output

Report = Callable[[str], None]  # takes a fault that a reader can go on after


def refuse(fault: str) -> None:
    """The Report that stops at the first fault."""
    raise InputError(fault)


@contextmanager
def decompressed(file: Any, name: str) -> Iterator[Any]:
    """An open binary file's content, unpacked if it is gzip."""
    try:
        yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{name}: truncated or damaged gzip: {error}") from None


def compressed(file: IO[bytes], name: str) -> AbstractContextManager[Any]:
    """What to write text to: gzip, with no date in it, if `name` is a file's and ends in .gz."""
    packed = name.endswith(".gz") and not name.startswith("|")
    return gzip.GzipFile("", "wb", 4, file, mtime=0) if packed else nullcontext(file)


def checked_line(line: str, name: str, number: int) -> str:
    """A line that was decoded with surrogateescape, without byte-order marks. It must have been UTF-8."""
    if line.isascii() and "\0" not in line:
        return line
    if re.search("[\0\udc80-\udcff]", line):
        raise InputError(f"{name}:{number}: expected UTF-8 text, found another encoding or binary data")
    return line.replace("\ufeff", "")


def read_lines(name: str) -> Iterator[tuple[int, str]]:
    """(line number, stripped line) for each line that is not blank."""
    with open_input(name) as raw, decompressed(raw, name) as content:
        file = io.TextIOWrapper(content, encoding="utf-8", errors="surrogateescape")
        try:
            for number, line in enumerate(file, 1):
                if line := checked_line(line, name, number).strip():
                    yield number, line
        finally:
            if not raw.closed:
                file.detach()


def write_lines(name: str, lines: Iterable[str]) -> None:
    """Write each line and a line feed."""
    lines = iter(lines)
    with open_output(name) as raw, compressed(raw, name) as file:
        while chunk := list(islice(lines, 10000)):
            file.write(("\n".join(chunk) + "\n").encode())


def read_map(name: str, report: Report = refuse) -> dict[str, str]:
    """`key value` lines, where the value is the rest of the line."""
    result: dict[str, str] = {}
    for number, line in read_lines(name):
        key, *value = line.split(None, 1)
        if not value:
            report(f"{name}:{number}: expected a key and a value, found {line[:80]!r}")
        elif key in result:
            report(f"{name}:{number}: duplicate id {key!r}")
        else:
            result[key] = value[0]
    return result


def read_groups(name: str, report: Report = refuse) -> dict[str, list[str]]:
    """Read lines such as spk2utt's, as a mapping from each line's first word to the others."""
    groups = {key: value.split() for key, value in read_map(name, report).items()}
    for key, members in groups.items():
        if len(set(members)) < len(members):
            twice = next(member for member in members if members.count(member) > 1)
            report(f"{name}: duplicate id {twice!r} in the line of {key!r}")
    return groups


def read_keys(name: str) -> list[str]:
    """The distinct ids of a list's first column, in order."""
    return list(dict.fromkeys(line.split(None, 1)[0] for _, line in read_lines(name)))


def parse_number(text: str) -> float:
    """The finite number that the text spells. Anything else raises `InputError`."""
    try:
        value = float(text)
    except ValueError:
        cause = " (a decimal comma? use a point)" if re.fullmatch(r"[-+]?[\d.]*,\d+([eE].*)?", text) else ""
        raise InputError(f"expected a number, found {text[:40]!r}{cause}") from None
    if not math.isfinite(value):
        raise InputError(f"expected a finite number, found {text[:40]!r}")
    return value
