"""The many spellings of one side of one recording, and the id that they share."""

import re
from typing import NamedTuple

from svtk.errors import InputError
from svtk.io.columns import SIDES
from svtk.io.ids import is_file, strip_extension


class CallSide(NamedTuple):
    """One side of one recording."""

    id: str
    file: str  # as listed
    channel: int | None
    whole_path: bool = False
    or_file: str | None = None  # `x_A` may also be the name of a file


def parse_side(text: str, side: str | None = None, whole_path: bool = False) -> CallSide:
    """`x.sph:A`, `dir/x.sph:A`, `x:a`, `x_A`, and `x` with a side column all give the id `x_A`."""
    if side is not None and side.lower() not in SIDES:
        raise InputError(f"expected the side A or B, found {side!r}")
    or_file = text if side is None and text.endswith(("_A", "_B")) and not is_file(text[:-2]) else None
    if match := re.fullmatch(r"(.+):([ABab])", text) or (side is None and re.fullmatch(r"(.+)_([AB])", text)):
        if side and side.lower() != match[2].lower():
            raise InputError(f"{text!r} names another side than its column, {side!r}")
        text, side = match[1], match[2]
    name = strip_extension(text if whole_path else text.replace("\\", "/").rpartition("/")[2])
    if not name:
        raise InputError(f"expected the name of a recording, found {text!r}")
    name = "_".join(name.split())
    if not side:
        return CallSide(name, text, None, whole_path)
    return CallSide(f"{name}_{side.upper()}", text, SIDES[side.lower()], whole_path, or_file)


def split_id(utterance: str) -> tuple[str, str]:
    """`x_B` -> (`x`, `b`). An id with no side is side a."""
    return (utterance[:-2], utterance[-1].lower()) if utterance.endswith(("_A", "_B")) else (utterance, "a")
