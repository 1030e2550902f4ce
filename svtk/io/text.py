"""Text lists, as people save them: UTF-8, any line ends, byte-order marks and blank lines."""

import io
import math
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from svtk.errors import InputError
from svtk.io.files import open_input, open_output

Report = Callable[[str], None]  # takes a fault that a reader can go on after


def refuse(fault: str) -> None:
    raise InputError(fault)


def read_lines(name: str) -> Iterator[tuple[int, str]]:
    """(line number, stripped line) for each line that is not blank."""
    with open_input(name) as raw:
        file = io.TextIOWrapper(raw, encoding="utf-8", errors="surrogateescape")
        try:
            for number, line in enumerate(file, 1):
                if not line.isascii() or "\0" in line:
                    if re.search("[\0\udc80-\udcff]", line):
                        raise InputError(f"{name}:{number}: expected UTF-8 text, found another encoding or binary data")
                    line = line.replace("\ufeff", "")
                if line := line.strip():
                    yield number, line
        finally:
            if not raw.closed:
                file.detach()


def write_lines(name: str, lines: Iterable[str]) -> None:
    lines = iter(lines)
    with open_output(name) as file:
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
    """`spk2utt` lines: a key and its members."""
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
    try:
        value = float(text)
    except ValueError:
        cause = " (a decimal comma? use a point)" if re.fullmatch(r"[-+]?[\d.]*,\d+([eE].*)?", text) else ""
        raise InputError(f"expected a number, found {text[:40]!r}{cause}") from None
    if not math.isfinite(value):
        raise InputError(f"expected a finite number, found {text[:40]!r}")
    return value
