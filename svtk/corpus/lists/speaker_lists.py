"""Lists of who speaks: enrolment lists, model keys and segment keys. docs/reference/lists.md has examples."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from svtk.corpus.sides import CallSide, parse_side
from svtk.errors import InputError
from svtk.io.columns import LABELS, SEXES, SIDES, Layout, is_comment, speaker_header, split
from svtk.io.ids import is_file
from svtk.io.listing import ListFile
from svtk.io.text import Report


class Row(NamedTuple):
    """What one line says. Each layout fills in the part that it has."""

    model: str
    sides: tuple[CallSide, ...] = ()
    sex: str | None = None
    speaker: str | None = None
    continues: bool = False  # lists with a header give a model one line for each segment


def is_sex(text: str) -> bool:
    """Whether a cell is m, f, male or female, in any letter case."""
    return text.lower() in SEXES


def is_unscored(speaker: str) -> bool:
    """Whether a key's speaker is NOT_SCORED."""
    return speaker.upper() == "NOT_SCORED"


def _enrolment(line: str) -> list[Row]:
    """`model [sex] file[:side],...`"""
    model, *rest = cells = split(line)
    sex = SEXES[rest.pop(0).lower()] if len(rest) > 1 and is_sex(rest[0]) else None
    # A blank ends a file's name only after an extension or a side, so that paths may hold spaces.
    files = line.split(None, 2 if sex else 1)[-1] if rest and cells == line.split() else ",".join(rest)
    files = files.replace("\t", " ").strip('"')
    files = re.sub(r",\s*([ABab])\s*(?=,|$)", r":\1", files) if not re.search(r"\.\w+:[ABab]", files) else files
    sides = []
    for item in filter(None, map(str.strip, files.split(","))):
        words = item.split(" ")
        if len(words) == 2 and words[1].lower() in SIDES:
            sides.append(parse_side(words[0], words[1]))
        elif is_file(item) and not any(map(is_file, words[:-1])):
            sides.append(parse_side(item))
        else:
            sides += map(parse_side, item.split())
    if not sides:
        raise InputError(f"expected `model [sex] file[:side],...`, found {line[:80]!r}")
    return [Row(model, tuple(sides), sex)]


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
    """`model,speaker` or `model,sex,segment:side,...,speaker`."""
    model, *cells = split(line)
    if any(cell.lower() in LABELS for cell in cells[1:3]):
        raise InputError("found a trial, but the first line is no trial: if that is a title, put `# ` before it")
    if len(cells) == 1 and not is_sex(cells[0]):
        return [Row(model, speaker=cells[0])]
    if len(cells) < 2 or not is_sex(cells[0]) or (at := _speaker_column(cells[1:])) is None:
        raise InputError(f"expected `model,speaker`, `model,sex,segment,speaker` or a header, found {line[:80]!r}")
    return [Row(model, tuple(map(parse_side, cells[1 : at + 1])), SEXES[cells[0].lower()], speaker=cells[at + 1])]


def _cells(line: str, counts: range, form: str) -> list[str]:
    cells = [word for cell in split(line) for word in cell.replace(",", " ").split()]
    if len(cells) not in counts:
        raise InputError(f"expected {form}, found {line[:80]!r}")
    return cells


def _plain_segment_key(line: str) -> list[Row]:
    segment, *side, speaker = _cells(line, range(2, 4), "`segment [side] speaker`, a header, or SRE04's or SRE05's key")
    return [Row(speaker, (parse_side(segment, "".join(side) or None),), speaker=speaker)]


def _sre04_key(line: str) -> list[Row]:
    cells = _cells(line, range(6, 100), "SRE04's key, with the segment, side and speaker in columns 1, 4 and 6")
    if cells[3].lower() not in SIDES:  # the sum of both sides has no one speaker
        return []
    sex = SEXES.get(cells[6].lower()) if cells[6:] else None
    return [Row(cells[5], (parse_side(cells[0], cells[3]),), sex, speaker=cells[5])]


def _sre05_key(line: str) -> list[Row]:
    """The first column is a model's id, so these rows have no `speaker`."""
    cells = _cells(line, range(5, 100), "SRE05's key, with the model, segment and side in columns 1, 2 and 5")
    sided = cells[4].lower() in SIDES and cells[1].lower() != "xxxx"  # xxxx stands for no segment
    sex = SEXES.get(cells[8].lower()) if cells[8:] else None
    return [Row(cells[0], (parse_side(cells[1], cells[4]),) if sided else (), sex)]


def _segment_key_parser(first_line: str) -> Callable[[str], list[Row]]:
    """The parser of a segment key with no header. Each row's `model` is the speaker of its segment."""
    cells = [cell.lower() for cell in split(first_line)]
    if len(cells) >= 5 and (re.fullmatch(r"[mf]\d+", cells[0]) or (cells[4] in SIDES and cells[3] not in SIDES)):
        return _sre05_key
    if len(cells) >= 6 and (cells[3] in SIDES or any(map(is_sex, cells[6:7]))):
        return _sre04_key
    return _plain_segment_key


def _under_header(layout: Layout, kind: str, line: str) -> list[Row]:
    named = dict(zip(layout.columns, cells := split(line, layout.separator), strict=False))
    needed = [role for role in ("model", "test", "side", "speaker") if role in layout.columns]
    if len(cells) > len(layout.columns) or not all(map(named.get, needed)):
        raise InputError(f"expected `{layout}`, found {line[:80]!r}")
    sex, speaker = SEXES.get(named.get("sex", "").lower()), named.get("speaker")
    if speaker and (kind == "seg" or "model" not in named):
        side = parse_side(named["test"], named.get("side"))
        side = side._replace(file=named["filename"], or_file=None) if named.get("filename") else side
        return [Row(speaker, (side,), sex, speaker, continues=True)]
    sides = tuple(parse_side(segment, named.get("side")) for segment in named.get("test", "").split(",") if segment)
    return [Row(named["model"], sides, sex, speaker, continues=True)]


def first_line(file: ListFile) -> str:
    """The first line that is no comment, or "" if there is none."""
    return next((line.strip() for line in file.sample if not is_comment(line)), "")


def is_model_key(file: ListFile) -> bool:
    """Whether a key names speakers, where a trial key has labels."""
    if layout := speaker_header(file.sample):
        return "speaker" in layout.columns and "label" not in layout.columns
    cells = split(first_line(file))
    return (len(cells) == 2 or (len(cells) in range(3, 16) and is_sex(cells[1]))) and cells[-1].lower() not in LABELS


def read_rows(file: ListFile, kind: str, report: Report) -> Iterator[tuple[str, Row]]:
    """Each row of a `trn`, `key` (a model key) or `seg` file, after its `file:line`. Bad lines go to `report`."""
    parse: Callable[[str], list[Row]]
    if layout := speaker_header(file.sample):
        parse = partial(_under_header, layout, kind)
        if missing := {"trn": {"test"}, "seg": {"test", "speaker"}}.get(kind, set()).difference(layout.columns):
            raise InputError(f"{file.name}: expected a {'segment' if 'test' in missing else 'speaker'} column")
    else:
        layout = Layout(())
        parse = {"trn": _enrolment, "key": _model_key}.get(kind) or _segment_key_parser(first_line(file))
    usable = False
    for number, line in enumerate(file.lines(), 1):
        if number < 10 and not layout.header and layout.holds_row(line) and speaker_header([line]):
            raise InputError(f"{file.name}:{number}: found a header below other lines: put `# ` before a title")
        try:
            for row in parse(line.strip()) if layout.holds_row(line) else ():
                if row.model.startswith("#"):
                    raise InputError("could be a comment or an id: put a blank after the # of a comment")
                if row.model.split() != [row.model]:
                    raise InputError(f"expected a model id with no blank in it, found {row.model!r}")
                usable = True
                yield f"{file.name}:{number}", row
        except InputError as error:
            report(f"{file.name}:{number}: {error}")
    if not usable:
        raise InputError(f"{file.name}: expected at least one usable line, found none")
