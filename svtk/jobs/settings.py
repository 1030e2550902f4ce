"""A recipe's settings: the default conf/, overlaid with the user's folder and then with single overrides."""

import logging
import os
import re
from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from pathlib import Path

from svtk.errors import InputError
from svtk.io.files import note_input, open_output, transaction
from svtk.io.folders import output_folder
from svtk.io.text import read_lines

log = logging.getLogger("svtk")
OptionsOf = Callable[[str], Collection[str]]  # a stage's options, without their dashes, from its name
CheckToml = Callable[[str, list[str]], object]  # refuses KEY=VALUE overrides that do not fit the file


def _files(folder: str) -> dict[str, Path]:
    paths = (
        path for path in Path(note_input(folder)).iterdir() if path.suffix in (".conf", ".toml") and path.is_file()
    )
    return {path.name: Path(note_input(str(path))) for path in paths if not path.name.startswith(".")}


def _lines(path: Path) -> list[str]:
    return [line for _, line in read_lines(str(path))]


def _key(line: str) -> str:
    """The option that a line of a .conf file sets, or nothing."""
    match = re.match(r"--([\w-]+)", line)
    return match[1].replace("_", "-") if match else ""


def _keys(path: Path, options_of: OptionsOf) -> set[str]:
    """What the file sets, and the other options of the stage that its first line names: `# train-ubm: ...`."""
    lines = _lines(path)
    header = re.match(r"# *([a-z][a-z -]*)", lines[0]) if lines else None
    stages = [set(options_of(name.strip())) for name in header[1].split(" and ")] if header else [set()]
    return set(filter(None, map(_key, lines))) | set.intersection(*stages)


def _unknown(override: str, what: str, name: str, known: Collection[str]) -> InputError:
    close = get_close_matches(name, known, 1)
    hint = f"did you mean {close[0]!r}?" if close else f"expected one of {', '.join(sorted(known))}"
    return InputError(f"--set {override}: there is no {what} {name!r}; {hint}")


def gather(
    default: str, chosen: str, overrides: Sequence[str], output: str, options_of: OptionsOf, check_toml: CheckToml
) -> None:
    """Write the settings in force into `output`. A file that comes out the same keeps its time, so it redoes nothing.

    An override is FILE.KEY=VALUE. One for FILE.toml is only checked here: the command that reads that file gets it.
    A list may stand in brackets, as it does in TOML and in a sweep.
    """
    defaults, own = _files(default), _files(chosen)
    if not own:
        raise InputError(f"{chosen}: expected .conf or .toml files of settings, found none")
    for name in own.keys() - defaults.keys():
        if close := get_close_matches(name, defaults.keys() - own.keys(), 1, 0.8):
            log.warning("%s: no recipe reads this file; did you mean %s?", own[name], close[0])
    files = defaults | own
    edited: dict[str, list[str]] = {}
    for_toml: dict[str, list[str]] = {}
    for override in overrides:
        if not (match := re.fullmatch(r"([^.=]+)\.([^=]+)=(.*)", override)):
            raise InputError(f"--set {override!r}: expected FILE.KEY=VALUE, such as ubm.num-gauss=512")
        stem, key, value = match[1], match[2].replace("_", "-"), match[3]
        if f"{stem}.toml" in files:
            for_toml.setdefault(str(files[f"{stem}.toml"]), []).append(override.partition(".")[2])
            continue
        if (name := f"{stem}.conf") not in files:
            raise _unknown(override, "file of settings", stem, {path.stem for path in files.values()})
        if key not in (known := _keys(defaults.get(name, files[name]), options_of)):
            raise _unknown(override, f"setting in {name} named", key, known)
        value = re.sub(r"^\[(.*)\]$", r"\1", value)
        lines, new = edited.get(name) or _lines(files[name]), f"--{key}={value}"
        lines = [new if _key(line) == key else line for line in lines]
        edited[name] = lines if new in lines else [*lines, new]
    for toml, changes in for_toml.items():
        check_toml(toml, changes)
    with transaction(ledger_path=os.devnull), output_folder(output):
        for name, path in files.items():
            with open_output(os.path.join(output, name)) as file:
                file.write("\n".join([*edited[name], ""]).encode() if name in edited else path.read_bytes())
