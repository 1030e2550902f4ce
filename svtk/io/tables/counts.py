"""Kaldi's tables of whole numbers, such as the `num_utts.ark` that ivector-mean writes."""

import re
import struct

from svtk.errors import InputError
from svtk.io.files import open_input

# A key, and then either the binary mark, the number's size and the number, or the number as text.
_ENTRY = re.compile(rb"(\S+)(?: \x00B\x04(.{4})|[ \t]+(\d+)(?!\S))\s*", re.DOTALL)


def read_counts(specifier: str) -> dict[str, int]:
    """A count above 0 for each key of `ark:FILE`, binary or text, or of a plain FILE of `key count` lines."""
    with open_input(re.sub(r"^ark(,\w+)*:", "", specifier)) as file:
        data = file.read().lstrip()
    counts: dict[str, int] = {}
    at = 0
    while at < len(data):
        if not (entry := _ENTRY.match(data, at)):
            raise InputError(f"{specifier}: expected a key and a whole number, found {data[at : at + 40]!r}")
        key, count = entry[1].decode(), struct.unpack("<i", entry[2])[0] if entry[2] else int(entry[3])
        if key in counts or count < 1:
            raise InputError(f"{specifier}: expected one count above 0 for the key {key!r}")
        counts[key], at = count, entry.end()
    return counts
