"""A system's design: what to train, as conf/final.toml describes it."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from svtk.augment.policy import Policy
from svtk.errors import InputError, located
from svtk.frontend.settings import NETWORK_DETECTOR, FrontEnd
from svtk.io.files import open_input
from svtk.settings import check_settings, from_mapping, setting


@dataclass(frozen=True)
class General:
    """The settings at the top of the file."""

    detector: str = setting("network", "What finds the speech.", *NETWORK_DETECTOR, "energy")
    network: str = setting("", "A speaker network to add: `shipped`, or an ONNX file of ours. Default: none.")
    synthetic: bool = setting(False, "The voices are synthetic, so the system gives no decision.")
    seed: int = setting(0, "Seed of the random choices.", 0, 1 << 31)

    def __post_init__(self) -> None:
        check_settings(self)


@dataclass(frozen=True)
class CropsDesign:
    """The settings in a table [crops.NAME], beside those of its augmentation."""

    count: int = setting(10000, "The number of crops, however large the corpus.", 1, 200000)
    reuse: float = setting(4.0, "The crops may total at most this many times the corpus's length.", 0.01, 1000)
    balance: float = setting(1.0, "A speaker's crops grow as this power of their audio.", 0, 1)

    def __post_init__(self) -> None:
        check_settings(self)


@dataclass(frozen=True)
class UbmDesign:
    """The settings in a table [analysers.NAME], beside those of its front end."""

    crops: str = setting("", "The NAME of the crops that the UBM is trained on.")
    statistics: str = setting("gmm", "A UBM's Baum-Welch statistics, or the frames' covariance.", "gmm", "covariance")
    num_gauss: int = setting(256, "Components.", 1, 16384)
    ubm_frames: int = setting(400000, "Frames that the UBM is trained on.", 100, 1 << 26)
    ubm_passes: int = setting(4, "Passes of EM, after the UBM has grown to its size.", 0, 100)

    def __post_init__(self) -> None:
        check_settings(self)


@dataclass(frozen=True)
class BranchDesign:
    """The settings in a table [branches.NAME]."""

    analyser: str = setting("", "The NAME of its analyser.")
    crops: str = setting("", "The NAME of the crops that it is trained on.")
    kind: str = setting("nap", "One-class NAP or WCCN with a cosine, or i-vectors with PLDA.", "nap", "wccn", "plda")
    rank: int = setting(200, "Directions removed, whitened or kept; lowered for a small corpus.", 1, 4096)
    channel_crops: str = setting("", "For nap: the NAME of degraded crops, whose leading directions it removes too.")
    channel_rank: int = setting(16, "How many of those directions.", 1, 4096)
    cohort: int = setting(0, "How many of [crops.cohort] serve for adaptive S-norm; 0 for none.", 0, 100000)
    top: int = setting(40, "How many of the highest cohort scores S-norm keeps.", 2, 100000)
    relevance: float = setting(4.0, "MAP's relevance factor, for nap and wccn.", 1e-3, 1e6)
    passes: int = setting(2, "Passes of EM for the i-vector extractor.", 0, 100)

    def __post_init__(self) -> None:
        check_settings(self)
        if self.channel_crops and self.kind != "nap":
            raise InputError(f"channel-crops is a setting of the kind nap, not {self.kind}")

    def needs(self) -> list[str]:
        """The names of the crops whose statistics it is made from."""
        return [self.crops, *filter(None, [self.channel_crops, "cohort" if self.cohort else ""])]


@dataclass(frozen=True)
class Design:
    """The whole file."""

    general: General
    crops: dict[str, tuple[Policy, CropsDesign]]
    analysers: dict[str, tuple[FrontEnd, UbmDesign]]
    branches: dict[str, BranchDesign]
    augmentation: Policy  # what all crops share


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


def _named(tables: dict[str, Any], group: str, shared: dict[str, Any], *kinds: type) -> dict[str, Any]:
    """Each table [group.NAME], over the shared settings, as one object of each kind. The first kind takes the rest."""
    members = tables.pop(group, None)
    result: dict[str, Any] = {}
    if members is None and tables.get("network"):  # a network can be a whole system
        return result
    if not (isinstance(members, dict) and members and all(isinstance(each, dict) for each in members.values())):
        raise InputError(f"expected at least one table [{group}.NAME]")
    own = {each.name.replace("_", "-") for kind in kinds[1:] for each in fields(kind)}
    for name, given in members.items():
        settings = {key.replace("_", "-"): value for key, value in (shared | given).items()}
        with located(f"[{group}.{name}]"):
            first: Any = from_mapping(kinds[0], {key: value for key, value in settings.items() if key not in own})
            rest = {key: value for key, value in settings.items() if key in own}
            result[name] = (first, from_mapping(kinds[1], rest)) if own else first
    return result


def _require(table: str, what: str, name: str, among: dict[str, Any]) -> None:
    if name not in among:
        raise InputError(f"[{table}]: expected {what} among {', '.join(among)}, found {name!r}")


def read_design(path: str, overrides: Sequence[str] = ()) -> Design:
    """Read a TOML file. An override is `dotted.key=value`.

    The table [augmentation] holds what all crops share, and [front-end] what all analysers share.
    """
    with open_input(path) as file, located(path):
        try:
            tables: dict[str, Any] = {"augmentation": {}, "front-end": {}} | tomllib.loads(
                file.read().decode("utf-8-sig")
            )
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"expected TOML: {error}") from None
        for assignment in overrides:
            _override(tables, assignment)
        shared = tables.pop("augmentation")
        crops = _named(tables, "crops", shared, Policy, CropsDesign)
        analysers = _named(tables, "analysers", tables.pop("front-end"), FrontEnd, UbmDesign)
        branches = _named(tables, "branches", {}, BranchDesign)
        for name, (front_end, ubm) in analysers.items():
            _require(f"analysers.{name}", "crops", ubm.crops, crops)
            if ubm.statistics == "covariance" and front_end.normalise != "mean":
                raise InputError(f"[analysers.{name}]: a covariance needs normalise=mean, found {front_end.normalise}")
        for name, branch in branches.items():
            _require(f"branches.{name}", "an analyser", branch.analyser, analysers)
            if analysers[branch.analyser][1].statistics == "covariance" and branch.kind != "plda":
                raise InputError(f"[branches.{name}]: expected the kind plda for a covariance, found {branch.kind}")
            for wanted in branch.needs():
                _require(f"branches.{name}", "crops", wanted, crops)
        used = {name: each for name, each in analysers.items() if any(b.analyser == name for b in branches.values())}
        return Design(from_mapping(General, tables), crops, used, branches, from_mapping(Policy, shared))
