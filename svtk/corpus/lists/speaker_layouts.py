"""The layouts of keys that name speakers, of models or of segments. docs/corpora.md has examples."""

import re
from collections.abc import Callable

from svtk.corpus.dataset import SEXES
from svtk.corpus.lists.rows import Row, is_sex, is_unscored, split_cells
from svtk.corpus.sides import SIDES, is_file, parse_side
from svtk.errors import InputError
from svtk.io.columns import LABELS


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


def parse_model_key(line: str) -> list[Row]:
    """`model,speaker` or `model,sex,segment:side,...,speaker`."""
    model, *cells = split_cells(line)
    if any(cell.lower() in LABELS for cell in cells[1:3]):
        raise InputError("found a trial, but the first line is no trial: if that is a title, put `# ` before it")
    if len(cells) == 1 and not is_sex(cells[0]):
        return [Row(model, speaker=cells[0])]
    if len(cells) < 2 or not is_sex(cells[0]) or (at := _speaker_column(cells[1:])) is None:
        raise InputError(f"expected `model,speaker`, `model,sex,segment,speaker` or a header, found {line[:80]!r}")
    return [Row(model, tuple(map(parse_side, cells[1 : at + 1])), SEXES[cells[0].lower()], speaker=cells[at + 1])]


def _cells(line: str, counts: range, form: str) -> list[str]:
    cells = [word for cell in split_cells(line) for word in cell.replace(",", " ").split()]
    if len(cells) not in counts:
        raise InputError(f"expected {form}, found {line[:80]!r}")
    return cells


def _plain_segment_key(line: str) -> list[Row]:
    *segment, speaker = _cells(line, range(2, 4), "`segment [side] speaker`, a header, or SRE04's or SRE05's key")
    return [Row(speaker, (parse_side(*segment),), speaker=speaker)]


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


def segment_key_parser(first_line: str) -> Callable[[str], list[Row]]:
    """The parser of a segment key with no header. Each row's `model` is the speaker of its segment."""
    cells = [cell.lower() for cell in split_cells(first_line)]
    if len(cells) >= 5 and (re.fullmatch(r"[mf]\d+", cells[0]) or (cells[4] in SIDES and cells[3] not in SIDES)):
        return _sre05_key
    if len(cells) >= 6 and (cells[3] in SIDES or any(map(is_sex, cells[6:7]))):
        return _sre04_key
    return _plain_segment_key
