"""Lists whose first line names their columns."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from svtk.corpus.dataset import SEXES
from svtk.corpus.lists.rows import YES_NO, Row, pair_of_recordings, parse_label, split_at, split_cells
from svtk.corpus.sides import CallSide, is_file, parse_side
from svtk.errors import InputError
from svtk.io.columns import LABELS, UNSCORED_LABEL

_COLUMNS = {
    "model": ("modelid", "model"),
    "segment": ("segmentid", "segment", "testsegment", "testsegmentid", "test", "testid"),
    "side": ("side", "channel", "segmentchannel"),
    "label": ("targettype", "trialtype", "label", "target"),
    "sex": ("gender", "sex"),
    "speaker": ("subjectid", "speakerid", "speaker"),  # in the CTS superset, speakerid only counts the subjects
    "scored": ("scored",),
}
# Too common in prose to make a header of a comment.
_PLAIN_COLUMNS = _COLUMNS | {"model": (*_COLUMNS["model"], "enrollid", "enroll", "enrol", "enrollment", "enrolment")}
_MAYBE_LABELS = ("truth", "groundtruth", "answer", "key")  # if they hold target or nontarget


def _roles(cells: list[str], columns: Mapping[str, tuple[str, ...]]) -> list[str]:
    """The columns' roles, or their own names where they have none."""
    names = [re.sub(r"[\W_]", "", cell.lower()) or f"column{number}" for number, cell in enumerate(cells, 1)]
    # Where two columns fit a role, as `side` and `channel` do, the earlier name in _COLUMNS has it.
    roles = [f"{name}2" if name in _COLUMNS else name for name in names]
    for role, known in columns.items():
        if name := next((name for name in known if name in names), None):
            roles[names.index(name)] = role
    uses = Counter(roles)  # `dur<10` and `dur>10` need their punctuation, but = separates a condition from its value
    spelt = ("_".join(cell.split()).replace("=", "\uff1d") for cell in cells)
    return [role if uses[role] == 1 else text for role, text in zip(roles, spelt, strict=True)]


def _conditions(extra: dict[str, str], has_scored: bool) -> tuple[tuple[str, ...], int]:
    """The conditions that the columns with no role give, and how many flags were numbered."""
    flags = {name: value.upper() == "Y" for name, value in extra.items() if value.upper() in ("Y", "N")}
    if len(flags) == 10 and not has_scored:
        raise InputError("ten flags may be SRE10's, whose first says if a trial is scored: name a column `scored`")
    # The flags of SRE08 and SRE10 are numbered, with or without a header.
    numbered = len(flags) == (9 if has_scored else 8)
    conditions = [f"condition{n}" if numbered else name for n, name in enumerate(flags, 1) if flags[name]]
    conditions += [f"{name}={value}" for name, value in extra.items() if name not in flags]
    return tuple(conditions), len(flags) if numbered else 0


@dataclass(frozen=True)
class HeaderRow:
    """The roles of a list's columns."""

    kind: str  # of the list: trn, ndx, key or seg
    roles: list[str]
    tabs: bool

    @classmethod
    def of(cls, line: str, kind: str) -> "HeaderRow | None":
        """None if the line is not a header."""
        cells = line.split("\t") if "\t" in line else split_cells(line.lstrip("# "))
        roles = _roles(cells, _COLUMNS if line.startswith("#") else _PLAIN_COLUMNS)
        found = {"model", "segment", "speaker"}.intersection(roles)
        lists_speakers = kind in ("seg", "trn") and {"segment", "speaker"} <= found
        is_header = lists_speakers or (kind != "seg" and "model" in found and len(found) > 1)
        return cls(kind, roles, "\t" in line) if is_header else None

    def fault(self) -> str | None:
        """Why this header cannot serve its kind of list, if it cannot."""
        if twice := [role for role, count in Counter(self.roles).items() if count > 1]:
            return f"expected a name for each column, found {twice[0]!r} twice"
        if self.kind != "key" and "segment" not in self.roles:
            return "expected a segment column, found a model key's header"
        return None

    def _cells(self, line: str) -> list[str]:
        return split_at(line, "\t") if self.tabs and "\t" in line else split_cells(line)

    def _holds(self, cells: list[str]) -> bool:
        """Metadata may be missing at the end, where its empty cells were stripped."""
        return len(cells) <= len(self.roles) and _COLUMNS.keys().isdisjoint(self.roles[len(cells) :])

    def fits(self, line: str) -> bool:
        """Whether a line has this header's columns."""
        return not self.fault() and self._holds(self._cells(line))

    def parse(self, line: str) -> list[Row]:
        """What a line below this header says."""
        if not self._holds(cells := self._cells(line)):
            raise InputError(f"expected the header's {len(self.roles)} columns, found {len(cells)}")
        named = dict(zip(self.roles, cells, strict=False))
        if empty := [role for role in ("model", "segment", "label", "speaker") if named.get(role) == ""]:
            raise InputError(f"expected a {empty[0]}, found an empty cell")
        sex = SEXES.get(named.get("sex", "").lower())
        if self.kind == "seg" or "model" not in named:
            side = parse_side(named["segment"], named.get("side"))
            side = side._replace(file=named["filename"], or_file=None) if named.get("filename") else side
            return [Row(named["speaker"], (side,), sex, speaker=named["speaker"], continues=True)]
        extra = {name: "_".join(value.split()) for name, value in named.items() if name not in _COLUMNS and value}
        label, marked = named.get("label"), named.get("scored", "Y")
        if label is None and self.kind != "trn":
            label = next((extra.pop(name) for name in _MAYBE_LABELS if extra.get(name, "").lower() in LABELS), None)
        if marked.lower() not in YES_NO:
            raise InputError(f"expected Y or N in the column `scored`, found {marked!r}")
        scored = YES_NO[marked.lower()] and (label or "").lower() != UNSCORED_LABEL
        conditions, flags = _conditions(extra, "scored" in named)
        model, sides, enrolment = self._ids(named)
        target = parse_label(label) if label and scored else None
        fields = model, sides, sex, target, scored, conditions, named.get("speaker")
        return [Row(*fields, continues=True, enrolment=enrolment, flags=flags, model_first=self.roles[0] == "model")]

    def _ids(self, named: dict[str, str]) -> tuple[str, tuple[CallSide, ...], CallSide | None]:
        """The model, the segments, and the recording that stands for the model if there is one."""
        model = named["model"]
        if "segment" not in named:
            return model, (), None
        if self.kind != "trn" and "side" not in named and is_file(model):
            pair = pair_of_recordings(model, named["segment"])
            return pair.model, pair.sides, pair.enrolment
        segments = named["segment"].split(",") if self.kind == "trn" else [named["segment"]]
        return model, tuple(parse_side(segment, named.get("side")) for segment in segments), None
