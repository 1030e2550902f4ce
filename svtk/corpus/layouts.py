"""The layouts of NIST's lists and their relatives, told apart by their columns. docs/corpora.md has examples."""

import re
from collections.abc import Callable
from functools import lru_cache, partial

from svtk.corpus.dataset import SEXES
from svtk.corpus.rows import UNSCORED_LABEL, YES_NO, Row, is_path, is_unscored, pair_of_recordings, split_cells
from svtk.corpus.sides import SIDES, is_file, parse_side
from svtk.errors import InputError
from svtk.io.trials import LABELS, parse_label

Parser = Callable[[str], list[Row]]
TestFirst = Callable[[list[str]], bool]  # decides the order of two bare columns


def _is_sex(text: str) -> bool:
    return text.lower() in SEXES


def _path_with_blanks(line: str, cells: list[str], before: int, after: int) -> str | None:
    """The line without its first and last few cells, if what remains is the path of one file."""
    words = cells[before : len(cells) - after]
    if len(words) < 2 or not is_file(words[-1]) or any(map(is_file, words[:-1])):
        return None
    return line.split(None, before)[-1].rsplit(None, after)[0] if cells == line.split() else None


def _enrolment(line: str) -> list[Row]:
    """`model [sex] file[:side],...`"""
    model, *rest = cells = split_cells(line)
    sex = SEXES[rest.pop(0).lower()] if len(rest) > 1 and _is_sex(rest[0]) else None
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
        model, side, label, flags = cells[9], parse_side(re.sub("_([ab])$", r":\1", cells[0])), cells[15], []
    elif len(cells) in (4, 5) and _is_sex(cells[1]):  # a trial list with a label added
        return Row(cells[0], (parse_side(*cells[2:-1]),), SEXES[cells[1].lower()], parse_label(cells[-1]))
    elif len(cells) >= 4 and cells[2].lower() in SIDES:  # SRE08, SRE10
        model, side, label, flags = cells[0], parse_side(cells[1], cells[2]), cells[3], cells[4:]
    elif len(cells) == 3 and is_path(cells[0]):
        return pair_of_recordings(cells[0], cells[1], parse_label(cells[2]))
    elif test := cells[1] if len(cells) == 3 else _path_with_blanks(line, cells, 1, 1):  # Kaldi
        model, side, label, flags = cells[0], parse_side(test), cells[-1], []
    else:
        raise InputError(f"expected a key line such as `model,segment,side,target`, found {line[:80]!r}")
    scored, conditions = _flags(tuple(flags))
    if label.lower() == UNSCORED_LABEL:
        return Row(model, (side,), scored=False, flags=len(flags))
    return Row(model, (side,), None, parse_label(label), scored, conditions, flags=len(flags))


@lru_cache(maxsize=4096)
def _flags(cells: tuple[str, ...]) -> tuple[bool, tuple[str, ...]]:
    """SRE08 has 8 condition flags. SRE10 has 9, after one that says whether the trial is scored."""
    flags = [cell.upper() for cell in cells]
    if set(flags) - {"Y", "N"}:
        raise InputError(f"expected the flags Y or N after the label, found {','.join(cells)!r}")
    if len(flags) not in (0, 8, 10):
        raise InputError(f"expected SRE08's 8 flags or SRE10's 10, found {len(flags)}: name other flags in a header")
    scored = flags.pop(0) == "Y" if len(flags) == 10 else True
    return scored, tuple(f"condition{number}" for number, flag in enumerate(flags, 1) if flag == "Y")


def _key(line: str) -> list[Row]:
    cells = split_cells(line)
    if len(cells) == 3 and cells[0] in ("0", "1") and cells[2].lower() not in (*LABELS, *YES_NO):
        return [pair_of_recordings(cells[1], cells[2], cells[0] == "1")]
    return [_key_row(cells, line)]


def _trials(line: str, order: TestFirst) -> list[Row]:
    cells = split_cells(line)
    if any(cell.lower() in (*LABELS, UNSCORED_LABEL) for cell in (*cells[2:5], *cells[15:16], *cells[5:][-1:])):
        return _key(line)
    if len(cells) >= 3 and _is_sex(cells[1]):  # SRE04 to SRE10
        side = cells[-1] if len(cells) > 3 and cells[-1].lower() in SIDES else None
        name = cells[2] if len(cells) == 3 + bool(side) else _path_with_blanks(line, cells, 2, int(bool(side)))
        if name is None:
            raise InputError(f"expected `model sex segment [side]`, found {line[:80]!r}")
        return [Row(cells[0], (parse_side(name, side),), SEXES[cells[1].lower()])]
    if is_file(cells[-1]) and len(ends := [n for n, cell in enumerate(cells, 1) if is_file(cell)]) == 2:  # VoxCeleb
        target = {"0": False, "1": True}.get(cells[0])
        enrolment, test = cells[0 if target is None else 1 : ends[0]], cells[ends[0] :]
        return [pair_of_recordings(" ".join(enrolment), " ".join(test), target)]
    if name := _path_with_blanks(line, cells, 1, 0):
        return [Row(cells[0], (parse_side(name),))]
    if len(cells) == 3 and cells[2].lower() in SIDES:
        return [Row(cells[0], (parse_side(cells[1], cells[2]),))]
    if len(cells) < 2:
        raise InputError(f"expected a model and a test, found {line[:80]!r}")
    if len(cells) == 3 and cells[2].lower() in YES_NO and not order(cells[:2]):
        raise InputError(f"expected the label target or nontarget, found {cells[2]!r}")
    if len(cells) == 2 and not order(cells):
        return [Row(cells[0], (parse_side(cells[1]),))]
    return [Row(model, (parse_side(cells[0]),)) for model in cells[1:]]  # SRE01, ALIZE


def _is_speaker_number(text: str) -> bool:
    return text.isdigit() or is_unscored(text)


def _speaker_column(cells: list[str]) -> int | None:
    """Among segments, the speaker and perhaps metadata; None where it is absent or could be another column."""
    segments = [is_file(cell) or bool(re.search(":[ABab]$", cell)) for cell in cells]
    if any(segments):
        at = sum(segments)
        sure = all(segments[:at]) and at < len(cells) and (at == len(cells) - 1 or _is_speaker_number(cells[at]))
    else:  # a segment with no side or extension looks like any other column, so nothing may follow the speaker
        at = len(cells) - 1
        sure = not any(map(_is_speaker_number, cells[:at])) and (at < 2 or _is_speaker_number(cells[at]))
    return at if sure else None


def _model_key(line: str) -> list[Row]:
    """`model,speaker` or `model,sex,segment:side,...,speaker`"""
    model, *cells = split_cells(line)
    if any(cell.lower() in LABELS for cell in cells[1:3]):
        raise InputError("found a trial, but the first line is no trial: if that is a title, put `# ` before it")
    if len(cells) == 1 and not _is_sex(cells[0]):
        return [Row(model, speaker=cells[0])]
    if len(cells) < 2 or not _is_sex(cells[0]) or (at := _speaker_column(cells[1:])) is None:
        raise InputError(f"expected `model,speaker`, `model,sex,segment,speaker` or a header, found {line[:80]!r}")
    return [Row(model, tuple(map(parse_side, cells[1 : at + 1])), SEXES[cells[0].lower()], speaker=cells[at + 1])]


def _segment_key(line: str) -> list[Row]:
    """`segment [side] speaker`. The row's model is the segment."""
    cells = [word for cell in split_cells(line) for word in cell.replace(",", " ").split()]
    if len(cells) not in (2, 3):
        raise InputError(f"expected `segment [side] speaker`, found {line[:80]!r}")
    return [Row(parse_side(*cells[:-1]).id, speaker=cells[-1])]


def choose_parser(kind: str, first_line: str, test_first: TestFirst) -> Parser:
    """For a `trn`, `ndx`, `key` or `seg` file with no header."""
    if kind == "key":
        cells = split_cells(first_line)
        is_model_key = len(cells) == 2 or (len(cells) in range(3, 16) and _is_sex(cells[1]))
        return _model_key if is_model_key and cells[-1].lower() not in LABELS else _key
    return partial(_trials, order=test_first) if kind == "ndx" else _enrolment if kind == "trn" else _segment_key
