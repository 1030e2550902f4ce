"""The layouts of enrolment lists, trial lists and keys, told apart by their columns. docs/corpora.md has examples."""

import re
from collections.abc import Callable
from functools import lru_cache, partial

from svtk.corpus.dataset import SEXES
from svtk.corpus.lists.rows import YES_NO, Row, is_sex, pair_of_recordings, parse_label, split_cells
from svtk.corpus.lists.speaker_layouts import parse_model_key, segment_key_parser
from svtk.corpus.sides import SIDES, CallSide, is_file, parse_side
from svtk.errors import InputError
from svtk.io.columns import LABELS, UNSCORED_LABEL

Parser = Callable[[str], list[Row]]
TestFirst = Callable[[list[str]], bool]  # decides the order of two bare columns


def _path_with_blanks(line: str, cells: list[str], before: int, after: int) -> str | None:
    """The line without its first and last few cells, if what remains is the path of one file."""
    words = cells[before : len(cells) - after]
    if len(words) < 2 or not is_file(words[-1]) or any(map(is_file, words[:-1])):
        return None
    return line.split(None, before)[-1].rsplit(None, after)[0] if cells == line.split() else None


def _enrolment(line: str) -> list[Row]:
    """`model [sex] file[:side],...`"""
    model, *rest = cells = split_cells(line)
    sex = SEXES[rest.pop(0).lower()] if len(rest) > 1 and is_sex(rest[0]) else None
    # A blank ends a file's name only after an extension or a side, so that paths may hold spaces.
    files = line.split(None, 2 if sex else 1)[-1] if rest and cells == line.split() else ",".join(rest)
    files = files.replace("\t", " ").strip('"')
    files = re.sub(r",\s*([ABab])\s*(?=,|$)", r":\1", files) if not re.search(r"\.\w+:[ABab]", files) else files
    sides = []
    for item in filter(None, map(str.strip, files.split(","))):
        words = item.split(" ")
        if len(words) == 2 and words[1].lower() in SIDES:
            sides.append(parse_side(*words))
        elif is_file(item) and not any(map(is_file, words[:-1])):
            sides.append(parse_side(item))
        else:
            sides += map(parse_side, item.split())
    if not sides:
        raise InputError(f"expected `model [sex] file[:side],...`, found {line[:80]!r}")
    return [Row(model, tuple(sides), sex)]


def _key_row(cells: list[str], line: str) -> Row:
    if len(cells) >= 16 and cells[15].lower() in (*LABELS, UNSCORED_LABEL) and cells == line.split():  # SRE06
        side = parse_side(re.sub("_([ab])$", r":\1", cells[0]))
        return _labelled(cells[9], side, cells[15], [])._replace(model_first=False)
    if len(cells) in (4, 5) and is_sex(cells[1]):  # a trial list with a label added
        return Row(cells[0], (parse_side(*cells[2:-1]),), SEXES[cells[1].lower()], parse_label(cells[-1]))
    if len(cells) >= 4 and cells[2].lower() in SIDES:  # SRE08, SRE10, SRE12
        return _labelled(cells[0], parse_side(cells[1], cells[2]), cells[3], cells[4:])
    if len(cells) == 3 and is_file(cells[0]):
        return pair_of_recordings(cells[0], cells[1], parse_label(cells[2]))
    if len(cells) == 3 or (len(cells) > 3 and cells[2].lower() in LABELS):  # Kaldi, whose SRE08 trials keep the flags
        return _labelled(cells[0], parse_side(cells[1]), cells[2], cells[3:])
    if test := _path_with_blanks(line, cells, 1, 1):
        return _labelled(cells[0], parse_side(test), cells[-1], [])
    raise InputError(f"expected a key line such as `model,segment,side,target`, found {line[:80]!r}")


def _labelled(model: str, side: CallSide, label: str, flags: list[str]) -> Row:
    scored, conditions = _flags(tuple(flags))
    if label.lower() == UNSCORED_LABEL:
        return Row(model, (side,), scored=False, flags=len(flags))
    return Row(model, (side,), None, parse_label(label), scored, conditions, flags=len(flags))


@lru_cache(maxsize=4096)
def _flags(cells: tuple[str, ...]) -> tuple[bool, tuple[str, ...]]:
    """Whether the trial is scored, and its conditions.

    SRE08 has 8 condition flags. SRE10 has 9, after one that says whether the trial is scored. SRE12 has 5, after one
    that its other readers ignore, and which is kept under the number of its column.
    """
    flags = [cell.upper() for cell in cells]
    if set(flags) - {"Y", "N"}:
        raise InputError(f"expected the flags Y or N after the label, found {','.join(cells)!r}")
    if len(flags) not in (0, 6, 8, 10):
        raise InputError(
            f"expected SRE08's 8 flags, SRE10's 10 or SRE12's 6, found {len(flags)}: name other flags in a header"
        )
    scored = flags.pop(0) == "Y" if len(flags) == 10 else True
    names = ["column5"] * (len(flags) == 6) + [f"condition{number}" for number in range(1, 10)]
    return scored, tuple(name for name, flag in zip(names, flags, strict=False) if flag == "Y")


def _key(line: str) -> list[Row]:
    cells = split_cells(line)
    if len(cells) == 3 and cells[0] in ("0", "1"):
        if cells[2] in ("0", "1"):
            raise InputError("the first or the last column could be the label: write target or nontarget, or a header")
        if cells[2].lower() not in (*LABELS, *YES_NO):
            return [pair_of_recordings(cells[1], cells[2], cells[0] == "1")._replace(model_first=False)]
    return [_key_row(cells, line)]


def _trials(line: str, order: TestFirst) -> list[Row]:
    cells = split_cells(line)
    if any(cell.lower() in (*LABELS, UNSCORED_LABEL) for cell in (*cells[2:5], *cells[15:16], *cells[5:][-1:])):
        return _key(line)
    if len(cells) >= 3 and is_sex(cells[1]):  # SRE04 to SRE10
        side = cells[-1] if len(cells) > 3 and cells[-1].lower() in SIDES else None
        name = cells[2] if len(cells) == 3 + bool(side) else _path_with_blanks(line, cells, 2, int(bool(side)))
        if name is None:
            raise InputError(f"expected `model sex segment [side]`, found {line[:80]!r}")
        return [Row(cells[0], (parse_side(name, side),), SEXES[cells[1].lower()])]
    if is_file(cells[-1]) and len(ends := [n for n, cell in enumerate(cells, 1) if is_file(cell)]) == 2:  # VoxCeleb
        target = {"0": False, "1": True}.get(cells[0])
        enrolment, test = cells[0 if target is None else 1 : ends[0]], cells[ends[0] :]
        return [pair_of_recordings(" ".join(enrolment), " ".join(test), target)._replace(model_first=target is None)]
    if name := _path_with_blanks(line, cells, 1, 0):
        return [Row(cells[0], (parse_side(name),))]
    if len(cells) == 3 and cells[2].lower() in SIDES:
        return [Row(cells[0], (parse_side(cells[1], cells[2]),))]
    if len(cells) < 2:
        raise InputError(f"expected a model and a test, found {line[:80]!r}")
    if len(cells) == 3 and cells[2].lower() in YES_NO and (is_file(cells[1]) or not order(cells[:2])):  # CN-Celeb
        return _key(line)
    if len(cells) == 2 and not order(cells):
        return [Row(cells[0], (parse_side(cells[1]),))]
    return [Row(model, (parse_side(cells[0]),), model_first=False) for model in cells[1:]]  # SRE01, ALIZE


def choose_parser(kind: str, first_line: str, test_first: TestFirst) -> Parser:
    """The parser of a `trn`, `ndx`, `key` or `seg` file with no header."""
    if kind == "key":
        cells = split_cells(first_line)
        is_model_key = len(cells) == 2 or (len(cells) in range(3, 16) and is_sex(cells[1]))
        return parse_model_key if is_model_key and cells[-1].lower() not in LABELS else _key
    if kind == "seg":
        return segment_key_parser(first_line)
    return partial(_trials, order=test_first) if kind == "ndx" else _enrolment
