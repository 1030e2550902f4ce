"""A system's design: what to train, as conf/final.toml describes it."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from svtk.augment.policy import Policy
from svtk.errors import InputError, located
from svtk.frontend.settings import FrontEnd
from svtk.io.files import open_input
from svtk.settings import check_settings, from_mapping, setting


@dataclass(frozen=True)
class General:
    """The settings at the top of the file."""

    detector: str = setting("silero", "What finds the speech.", "silero", "energy")
    synthetic: bool = setting(False, "The voices are synthetic, so the system gives no decision.")
    crops: int = setting(18000, "Altered crops to train on, however large the corpus.", 50, 200000)
    reuse: float = setting(5.0, "At most this many seconds of crops for a second of the corpus.", 0.01, 1000)
    seed: int = setting(0, "Seed of the random choices.", 0, 1 << 31)

    def __post_init__(self) -> None:
        check_settings(self)


@dataclass(frozen=True)
class UbmDesign:
    """The settings in a table [analysers.NAME], beside those of its front end."""

    num_gauss: int = setting(256, "Components.", 1, 16384)
    ubm_frames: int = setting(600000, "Frames that the UBM is trained on.", 100, 1 << 26)
    ubm_passes: int = setting(4, "Passes of EM over them, after the start.", 0, 100)

    def __post_init__(self) -> None:
        check_settings(self)


@dataclass(frozen=True)
class BranchDesign:
    """The settings in a table [branches.NAME]."""

    analyser: str = setting("", "The NAME of its analyser.")
    kind: str = setting("nap", "One-class NAP or WCCN with a cosine, or i-vectors with PLDA.", "nap", "wccn", "plda")
    rank: int = setting(200, "Directions removed, whitened or kept; lowered for a small corpus.", 1, 4096)
    cohort: int = setting(0, "Crops in the cohort of adaptive S-norm; 0 for none.", 0, 100000)
    top: int = setting(60, "The highest cohort scores that it keeps.", 2, 100000)
    relevance: float = setting(4.0, "MAP's relevance factor, for nap and wccn.", 1e-3, 1e6)
    passes: int = setting(2, "Passes of EM for the i-vector extractor.", 0, 100)

    def __post_init__(self) -> None:
        check_settings(self)


@dataclass(frozen=True)
class Design:
    """The whole file."""

    general: General
    augmentation: Policy
    analysers: dict[str, tuple[FrontEnd, UbmDesign]]
    branches: dict[str, BranchDesign]


def _override(tables: dict[str, Any], assignment: str) -> None:
    path, equals, text = assignment.partition("=")
    *parents, name = path.strip().replace("_", "-").split(".")
    for parent in parents:
        tables = tables.get(parent, tables.get(parent.replace("-", "_")))  # type: ignore[assignment]
        if not isinstance(tables, dict):
            raise InputError(f"--set {assignment}: there is no table {parent!r}")
    if not equals:
        raise InputError(f"--set {assignment}: expected KEY=VALUE")
    try:
        tables[name] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        tables[name] = text  # a word or a path needs no quotes


def _analyser(settings: dict[str, Any]) -> tuple[FrontEnd, UbmDesign]:
    own = {each.name for each in fields(UbmDesign)}
    ubm = {name: value for name, value in settings.items() if name.replace("-", "_") in own}
    front_end = {name: value for name, value in settings.items() if name not in ubm}
    return from_mapping(FrontEnd, front_end), from_mapping(UbmDesign, ubm)


def read_design(path: str, overrides: Sequence[str] = ()) -> Design:
    """Read a TOML file. An override is `dotted.key=value`. The table [front-end] holds what all analysers share."""
    with open_input(path) as file, located(path):
        try:
            tables: dict[str, Any] = {"augmentation": {}, "front-end": {}} | tomllib.loads(
                file.read().decode("utf-8-sig")
            )
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"expected TOML: {error}") from None
        for assignment in overrides:
            _override(tables, assignment)
        named = [tables.pop(name, {}) for name in ("analysers", "branches")]
        if not all(isinstance(each, dict) and each and {type(v) for v in each.values()} == {dict} for each in named):
            raise InputError("expected at least one table [analysers.NAME] and one [branches.NAME]")
        shared, policy = tables.pop("front-end"), from_mapping(Policy, tables.pop("augmentation"))
        analysers, branches = {}, {}
        for name, settings in named[0].items():
            with located(f"[analysers.{name}]"):
                analysers[name] = _analyser(shared | settings)
        for name, settings in named[1].items():
            with located(f"[branches.{name}]"):
                branches[name] = from_mapping(BranchDesign, settings)
                if branches[name].analyser not in analysers:
                    raise InputError(f"expected an analyser among {', '.join(analysers)}")
        used = {name: each for name, each in analysers.items() if any(b.analyser == name for b in branches.values())}
        return Design(from_mapping(General, tables), policy, used, branches)
