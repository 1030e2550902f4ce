"""The layouts of NIST's lists and their relatives, told apart by their columns. docs/corpora.md has examples."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from svtk.corpus.audio_index import strip_extension
from svtk.corpus.dataset import SEXES
from svtk.corpus.problems import Problems
from svtk.errors import InputError
from svtk.io.text import read_lines
from svtk.io.trials import LABELS, parse_label

_SIDES = {"a": 0, "b": 1}
_UNSCORED = "bad"
_YES_NO = dict.fromkeys(("y", "yes", "true", "1"), True) | dict.fromkeys(("n", "no", "false", "0"), False)
_COLUMNS = {
    "model": ("modelid", "model"),
    "segment": ("segmentid", "segment", "testsegment", "testsegmentid", "test", "testid"),
    "side": ("side", "channel", "segmentchannel"),
    "label": ("targettype", "trialtype", "label", "target"),
    "sex": ("gender", "sex"),
    "speaker": ("speakerid", "speaker", "subjectid"),
    "scored": ("scored",),
}


class Side(NamedTuple):
    """One side of one recording."""

    id: str
    file: str  # as listed
    channel: int | None
    whole_path: bool = False
    or_file: str | None = None  # `x_A` may also be the name of a file


class Row(NamedTuple):
    """What one line says. Each layout fills in the part that it has."""

    model: str
    sides: tuple[Side, ...] = ()  # a model's enrolment, or a trial's test
    sex: str | None = None
    target: bool | None = None
    scored: bool = True
    conditions: tuple[str, ...] = ()
    speaker: str | None = None
    continues: bool = False  # lists with a header give a model one line for each segment
    enrolment: Side | None = None  # of a trial that names a recording in place of a model
    flags: int = 0  # how many flags were known by their position


@lru_cache(maxsize=1 << 18)
def parse_side(text: str, side: str | None = None, whole_path: bool = False) -> Side:
    """`x.sph:A`, `dir/x.sph:A`, `x:a`, `x_A`, and `x` with a side column all give the id `x_A`."""
    if side is not None and side.lower() not in _SIDES:
        raise InputError(f"expected the side A or B, found {side!r}")
    or_file = text if side is None and text.endswith(("_A", "_B")) and not _is_file(text[:-2]) else None
    if match := re.fullmatch(r"(.+):([ABab])", text) or (side is None and re.fullmatch(r"(.+)_([AB])", text)):
        if side and side.lower() != match[2].lower():
            raise InputError(f"{text!r} names another side than its column, {side!r}")
        text, side = match[1], match[2]
    name = strip_extension(text if whole_path else text.replace("\\", "/").rpartition("/")[2])
    if not name:
        raise InputError(f"expected the name of a recording, found {text!r}")
    name = "_".join(name.split())
    if not side:
        return Side(name, text, None, whole_path)
    return Side(f"{name}_{side.upper()}", text, _SIDES[side.lower()], whole_path, or_file)


def split_id(utterance: str) -> tuple[str, str]:
    """`x_B` -> (`x`, `b`). An id with no side is side a."""
    return (utterance[:-2], utterance[-1].lower()) if utterance.endswith(("_A", "_B")) else (utterance, "a")


def _is_sex(text: str) -> bool:
    return text.lower() in SEXES


def _is_file(text: str) -> bool:
    return strip_extension(name := re.sub(":[ABab]$", "", text)) != name


def _header(cells: list[str]) -> list[str] | None:
    """The columns' roles, or their own names where they have none; None if the line is not a header."""
    names = [re.sub(r"[^a-z0-9]", "", cell.lower()) for cell in cells]
    # Where two columns fit a role, as `side` and `channel` do, the earlier name in _COLUMNS has it.
    roles = [f"{name}2" if name in _COLUMNS else name for name in names]
    for role, known in _COLUMNS.items():
        if name := next((name for name in known if name in names), None):
            roles[names.index(name)] = role
    return roles if "model" in roles and ("segment" in roles or "speaker" in roles) else None


def _delimited(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line.rstrip(delimiter)], delimiter=delimiter))]


def _cells(line: str) -> list[str]:
    """Split at commas or semicolons if the first field ends in one, else at tabs or blanks."""
    if match := re.match(r'(?:"[^"]*"|[^\s,;]*) *([,;])', line):
        return _delimited(line, match[1])
    return _delimited(line, "\t") if line.startswith('"') else line.split()


def _by_header(roles: list[str], kind: str, tabs: bool, line: str) -> list[Row]:
    cells = _delimited(line, "\t") if tabs and "\t" in line else _cells(line)
    if len(cells) > len(roles) or set(roles[len(cells) :]) & set(_COLUMNS):
        raise InputError(f"expected the header's {len(roles)} columns, found {len(cells)}")
    named = dict(zip(roles, cells, strict=False))
    if empty := [role for role in ("model", "segment", "label", "speaker") if named.get(role) == ""]:
        raise InputError(f"expected a {empty[0]}, found an empty cell")
    segments = [] if "segment" not in named else named["segment"].split(",") if kind == "trn" else [named["segment"]]
    label, marked = named.get("label"), named.get("scored", "Y")
    if marked.lower() not in _YES_NO:
        raise InputError(f"expected Y or N in the column `scored`, found {marked!r}")
    scored = _YES_NO[marked.lower()] and (label or "").lower() != _UNSCORED
    extra = {name: "_".join(value.split()) for name, value in named.items() if name not in _COLUMNS and value}
    flags = {name: value.upper() == "Y" for name, value in extra.items() if value.upper() in ("Y", "N")}
    if len(flags) == 10 and "scored" not in named:
        raise InputError("ten flags may be SRE10's, whose first says if a trial is scored: name a column `scored`")
    # The flags of SRE08 and SRE10 are numbered, with or without a header.
    numbered = len(flags) == (9 if "scored" in named else 8)
    conditions = [f"condition{n}" if numbered else name for n, name in enumerate(flags, 1) if flags[name]]
    conditions += [f"{name}={value}" for name, value in extra.items() if name not in flags]
    return [
        Row(
            named["model"],
            tuple(parse_side(segment, named.get("side")) for segment in segments),
            SEXES.get(named.get("sex", "").lower()),
            parse_label(label) if label and scored else None,
            scored,
            tuple(conditions),
            named.get("speaker"),
            continues=True,
            flags=len(flags) if numbered else 0,
        )
    ]


def _enrolment(line: str) -> list[Row]:
    """`model [sex] file[:side],...`"""
    model, *rest = line.split()
    sex = SEXES[rest.pop(0).lower()] if len(rest) > 1 and _is_sex(rest[0]) else None
    # A blank ends a file's name only after an extension or a side, so that paths may hold spaces.
    files = line.split(None, 2 if sex else 1)[-1].replace("\t", " ") if rest else ""
    files = re.sub(r",\s*([ABab])\s*(?=,|$)", r":\1", files) if not re.search(r"\.\w+:[ABab]", files) else files
    sides = []
    for item in filter(None, map(str.strip, files.split(","))):
        words = item.split(" ")
        if len(words) == 2 and words[1].lower() in _SIDES:
            sides.append(parse_side(*words))
        elif _is_file(item) and not any(map(_is_file, words[:-1])):
            sides.append(parse_side(item))
        else:
            sides += map(parse_side, item.split())
    if not sides:
        raise InputError(f"expected `model [sex] file[:side],...`, found {line[:80]!r}")
    return [Row(model, tuple(sides), sex)]


def _pair_of_recordings(cells: list[str]) -> list[Row]:
    enrolment, test = (parse_side(cell, None, True) for cell in cells[-2:])
    return [Row(enrolment.id, (test,), target=cells[0] == "1" if cells[2:] else None, enrolment=enrolment)]


def _key_row(cells: list[str], line: str) -> Row:
    if len(cells) >= 16 and cells[15].lower() in (*LABELS, _UNSCORED) and cells == line.split():  # SRE06
        model, side, label, flags = cells[9], parse_side(re.sub("_([ab])$", r":\1", cells[0])), cells[15], []
    elif len(cells) in (4, 5) and _is_sex(cells[1]):  # a trial list with a label added
        return Row(cells[0], (parse_side(*cells[2:-1]),), SEXES[cells[1].lower()], parse_label(cells[-1]))
    elif len(cells) >= 4 and cells[2].lower() in _SIDES:  # SRE08, SRE10
        model, side, label, flags = cells[0], parse_side(cells[1], cells[2]), cells[3], cells[4:]
    elif len(cells) == 3:  # Kaldi
        model, side, label, flags = cells[0], parse_side(cells[1]), cells[2], []
    else:
        raise InputError(f"expected a key line such as `model,segment,side,target`, found {line[:80]!r}")
    scored, conditions = _flags(tuple(flags))
    if label.lower() == _UNSCORED:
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
    cells = _cells(line)
    if len(cells) == 3 and cells[0] in ("0", "1") and cells[2].lower() not in LABELS:
        return _pair_of_recordings(cells)
    return [_key_row(cells, line)]


def _trials(line: str, order: Callable[[list[str]], bool]) -> list[Row]:
    cells = _cells(line)
    if any(cell.lower() in (*LABELS, _UNSCORED) for cell in (*cells[2:5], *cells[15:16])):
        return _key(line)
    if len(cells) >= 3 and _is_sex(cells[1]):  # SRE04 to SRE10
        side = cells[-1] if len(cells) > 3 and cells[-1].lower() in _SIDES else None
        words = cells[2 : -1 if side else None]
        if len(words) > 1 and not _is_file(words[-1]):
            raise InputError(f"expected `model sex segment [side]`, found {line[:80]!r}")
        name = (
            words[0]
            if len(words) == 1
            else line[line.index(words[0], len(cells[0]) + 2) : line.rindex(words[-1])] + words[-1]
        )
        return [Row(cells[0], (parse_side(name, side),), SEXES[cells[1].lower()])]
    if _is_file(cells[-1]) and len(ends := [n for n, cell in enumerate(cells, 1) if _is_file(cell)]) == 2:  # VoxCeleb
        label = cells[:1] if cells[0] in ("0", "1") else []
        return _pair_of_recordings([*label, " ".join(cells[len(label) : ends[0]]), " ".join(cells[ends[0] :])])
    if len(cells) == 3 and cells[2].lower() in _SIDES:
        return [Row(cells[0], (parse_side(cells[1], cells[2]),))]
    if len(cells) < 2:
        raise InputError(f"expected a model and a test, found {line[:80]!r}")
    if len(cells) == 3 and cells[2].lower() in _YES_NO and not order(cells[:2]):
        raise InputError(f"expected the label target or nontarget, found {cells[2]!r}")
    if len(cells) == 2 and not order(cells):
        return [Row(cells[0], (parse_side(cells[1]),))]
    return [Row(model, (parse_side(cells[0]),)) for model in cells[1:]]  # SRE01, ALIZE


def _is_speaker_number(text: str) -> bool:
    return text.isdigit() or text == "NOT_SCORED"


def _speaker_column(cells: list[str]) -> int | None:
    """Among segments, the speaker and perhaps metadata; None where it is absent or could be another column."""
    segments = [_is_file(cell) or bool(re.search(":[ABab]$", cell)) for cell in cells]
    if any(segments):
        at = sum(segments)
        sure = all(segments[:at]) and at < len(cells) and (at == len(cells) - 1 or _is_speaker_number(cells[at]))
    else:  # a segment with no side or extension looks like any other column, so nothing may follow the speaker
        at = len(cells) - 1
        sure = not any(map(_is_speaker_number, cells[:at])) and (at < 2 or _is_speaker_number(cells[at]))
    return at if sure else None


def _model_key(line: str) -> list[Row]:
    """`model,speaker` or `model,sex,segment:side,...,speaker`"""
    model, *cells = _cells(line)
    if len(cells) == 1 and not _is_sex(cells[0]):
        return [Row(model, speaker=cells[0])]
    if len(cells) < 2 or not _is_sex(cells[0]) or (at := _speaker_column(cells[1:])) is None:
        raise InputError(f"expected `model,speaker`, `model,sex,segment,speaker` or a header, found {line[:80]!r}")
    return [Row(model, tuple(map(parse_side, cells[1 : at + 1])), SEXES[cells[0].lower()], speaker=cells[at + 1])]


def read_rows(
    path: str, kind: str, problems: Problems, test_first: Callable[[list[str]], bool]
) -> Iterator[tuple[int, Row]]:
    """(line number, row) of a `trn`, `ndx` or `key` file. `test_first` decides the order of two bare columns."""
    parse: Callable[[str], list[Row]] | None = None
    flags = None
    for number, line in read_lines(path):
        try:
            if parse is None and (roles := _header(line.split("\t") if "\t" in line else _cells(line.lstrip("# ")))):
                if kind != "key" and "segment" not in roles:
                    problems.add(path, f"{path}:{number}: expected a segment column, found a model key's header")
                    return
                parse = partial(_by_header, roles, kind, "\t" in line)
                continue
            if line.startswith("#") and line.split(None, 1)[0].strip("#"):
                raise InputError("could be a comment or an id: put a blank after the # of a comment")
            if line.startswith("#") or not line.strip(",;"):  # a comment, or a spreadsheet's empty row
                continue
            if parse is None:
                cells = _cells(line)
                is_model_key = len(cells) == 2 or (len(cells) in range(3, 16) and _is_sex(cells[1]))
                key = _model_key if is_model_key and cells[-1].lower() not in LABELS else _key
                parse = {"trn": _enrolment, "ndx": lambda text: _trials(text, test_first), "key": key}[kind]
            for row in parse(line):
                if row.model.split() != [row.model]:
                    raise InputError(f"expected a model id with no blank in it, found {row.model!r}")
                if row.flags != (flags := row.flags if flags is None else flags):
                    raise InputError("expected as many Y or N flags as on the lines above: is one cut off or empty?")
                yield number, row
        except (InputError, csv.Error) as error:
            problems.add(f"a bad line in {path}", f"{path}:{number}: {error}")
