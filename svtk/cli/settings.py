"""The fields of a settings dataclass as a stage's options."""

from dataclasses import fields
from typing import Any

import click
from click.core import ParameterSource

from svtk.cli.stage import PATH, CommaList, Decorator, Number, options


def _type(default: object, allowed: tuple) -> click.ParamType:
    if isinstance(default, str):
        return click.Choice(allowed) if allowed else PATH
    if isinstance(default, tuple):
        return CommaList(Number(*allowed))
    return click.IntRange(*allowed) if isinstance(default, int) else Number(*allowed)


def settings_options(kind: Any) -> Decorator:
    """One option for each field, with the help and the range that `svtk.settings.setting` gave it.

    `kind` is the class, or an instance whose values are the defaults.
    """
    decorators = []
    for field in fields(kind):
        name, default, text = field.name.replace("_", "-"), getattr(kind, field.name), field.metadata["help"]
        if isinstance(default, bool):
            decorators.append(click.option(f"--{name}/--no-{name}", default=default, help=text))
        else:
            shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
            parser = _type(default, field.metadata["allowed"])
            decorators.append(click.option(f"--{name}", type=parser, default=None if shown == "" else shown, help=text))
    return options(*decorators)


def pop_settings(kind: type, given: dict[str, Any]) -> dict[str, Any]:
    """Take the fields of `kind` out of a stage's options, and return those that the user set."""
    source = click.get_current_context().get_parameter_source
    values = {field.name: given.pop(field.name) for field in fields(kind)}
    return {name: value for name, value in values.items() if source(name) is not ParameterSource.DEFAULT}
