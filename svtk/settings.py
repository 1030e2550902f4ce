"""Settings as frozen dataclasses whose fields carry their help and their range, so that each is declared once."""

from collections.abc import Mapping
from dataclasses import field, fields
from typing import Any, TypeVar

from svtk.errors import InputError, some

T = TypeVar("T")


def setting(default: Any, doc: str, *allowed: Any) -> Any:
    """A field. `allowed` is the choices of a string, or the range of a number or of each number in a tuple."""
    return field(default=default, metadata={"help": doc, "allowed": allowed})


def check_settings(settings: Any) -> None:
    """Refuse a field of a dataclass that is outside what `setting` allowed."""
    for each in fields(settings):
        value, allowed = getattr(settings, each.name), each.metadata.get("allowed")
        if allowed and isinstance(each.default, str):
            if value not in allowed:
                raise InputError(f"expected {each.name} to be one of {allowed}, found {value!r}")
        elif allowed and not all(allowed[0] <= v <= allowed[1] for v in (value if type(value) is tuple else [value])):
            raise InputError(f"expected {each.name} from {allowed[0]} to {allowed[1]}, found {value}")


def from_mapping(kind: type[T], values: Mapping[str, Any]) -> T:
    """Settings from a table of TOML or JSON, in which names may have hyphens."""
    defaults = {each.name: each.default for each in fields(kind)}  # type: ignore[arg-type]
    given = {name.replace("-", "_"): value for name, value in values.items()}
    if unknown := [name for name in values if name.replace("-", "_") not in defaults]:
        raise InputError(f"unknown setting {some(unknown)}; expected {', '.join(defaults).replace('_', '-')}")
    for name, value in given.items():
        wanted = type(defaults[name])
        if wanted is tuple and isinstance(value, list | tuple) and all(type(v) in (int, float) for v in value):
            given[name] = tuple(map(float, value))
        elif wanted is float and type(value) is int:
            given[name] = float(value)
        elif type(value) is not wanted:
            raise InputError(f"expected {name.replace('_', '-')} to be like {defaults[name]!r}, found {value!r}")
    return kind(**given)
