"""What all stages share: --config, an example in the help, atomic outputs and progress."""

import logging
import math
import os
import re
from collections.abc import Callable
from typing import Any

import click

from svtk.errors import InputError
from svtk.io import ledger
from svtk.io.files import note_input, transaction
from svtk.io.text import read_lines

Decorator = Callable[[Callable[..., Any]], Any]
log = logging.getLogger("svtk")


class Number(click.FloatRange):
    """Unlike click's own range, refuses NaN and infinity."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        """The value as a finite float within the range."""
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value!r} is not a finite number.", param, ctx)
        return number


class CommaList(click.ParamType):
    """Values of one type, written with commas between them."""

    name = "list"

    def __init__(self, item: click.ParamType) -> None:
        self.item = item

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple:
        """A tuple of the converted values."""
        return tuple(self.item.convert(word.strip(), param, ctx) for word in value.split(","))


ANY_NUMBER = Number(-1e300, 1e300)
POSITIVE = Number(0, min_open=True)
SHARE = Number(0, 1)
PRIOR = Number(0, 1, min_open=True, max_open=True)
COUNT = click.IntRange(0)
TABLE = click.types.StringParamType()  # a stage with such an argument gets --allow-commands
PATH = click.Path(readable=False, allow_dash=True)  # for shell completion; opening it gives the better message

seed_option = click.option("--seed", type=COUNT, default=0, help="Seed of the random choices.")


def options(*decorators: Decorator) -> Decorator:
    """Several options or arguments as one decorator, in the order given."""

    def apply(function: Callable[..., Any]) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def arguments(usage: str) -> Decorator:
    """Positional arguments, as in the usage line. `:` marks a table specifier, and `...` one or more."""
    return options(
        *(
            click.argument(
                word.strip(":.").lower(),
                type=TABLE if ":" in word else PATH,
                nargs=-1 if "..." in word else 1,
                required=True,
            )
            for word in usage.split()
        )
    )


def _read_config(ctx: click.Context, param: click.Parameter, paths: tuple[str, ...]) -> None:
    known = {name: option for option in ctx.command.params if option.expose_value for name in option.opts}
    # Kaldi's file shares some names with ours, but not their defaults, so it cannot be read as one of ours.
    hint = "; if this is Kaldi's mfcc.conf, give it to --mfcc-config" if "--mfcc-config" in known else ""
    defaults: dict[str, Any] = {}
    for path in paths:
        values: dict[str, Any] = {}
        for number, line in read_lines(path):
            if not (line := re.sub(r"(^|\s)#.*", "", line).strip()):
                continue
            name, equals, value = (part.strip() for part in line.partition("="))
            option = known.get(name.replace("_", "-"))
            if not isinstance(option, click.Option) or not option.name or not (equals or option.is_flag):
                raise InputError(
                    f"{path}:{number}: expected --option=value with an option of this stage, found {line!r}{hint}"
                )
            value = value.strip("\"'") if equals else "true"
            if option.name in values and not option.multiple:
                raise InputError(f"{path}:{number}: {name} is given twice")
            try:
                option.type.convert(value, option, ctx)
            except click.BadParameter as error:
                comma = "; use a decimal point, not a comma" if re.fullmatch(r"-?\d+,\d+", value) else ""
                raise InputError(f"{path}:{number}: {name}: {error.message.rstrip('.')}{comma or hint}") from None
            values[option.name] = [*values.get(option.name, ()), value] if option.multiple else value
        defaults |= values
    defaults |= {str(known[name].name): False for name in ctx.meta["switched_off"]}
    ctx.default_map, ctx.meta["configs"] = defaults, paths


class Stage(click.Command):
    """A command with --config, an example in its help, and outputs that appear only when it has succeeded."""

    def __init__(self, *args: Any, example: str, reads_audio: bool = False, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.epilog = f"\b\nExample:\n  svtk {example}"
        self.context_settings = {"show_default": True, **self.context_settings}
        if reads_audio or any(param.type is TABLE for param in self.params):
            text = "Run commands (lines that end in |) found inside wav.scp and scp files."
            self.params.append(click.Option(["--allow-commands"], is_flag=True, help=text))
        text = "A file of --option=value lines. A later file wins, and the command line over all."
        self.params.append(
            click.Option(
                ["--config"],
                type=PATH,
                multiple=True,
                is_eager=True,
                expose_value=False,
                callback=_read_config,
                help=text,
            )
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Take Kaldi's `--flag=true` and `--flag=false` too."""
        spellings = {
            f"{param.opts[0]}={value}": names[:1]
            for param in self.params
            if isinstance(param, click.Option) and param.is_flag
            for value, names in (("true", param.opts), ("false", param.secondary_opts))
        }
        ctx.meta["switched_off"] = [arg.partition("=")[0] for arg in args if spellings.get(arg) == []]
        return super().parse_args(ctx, [word for arg in args for word in spellings.get(arg, [arg])])

    def make_context(self, *args: Any, **settings: Any) -> click.Context:
        """Parse the command line and the config files."""
        with transaction(False, os.environ.get(ledger.VARIABLE)):  # a config file is an input too
            return super().make_context(*args, **settings)

    def invoke(self, ctx: click.Context) -> Any:
        """Run the stage in one transaction."""
        try:
            with transaction(ctx.params.pop("allow_commands", False), os.environ.get(ledger.VARIABLE)):
                for path in ctx.meta["configs"]:
                    note_input(path)
                return super().invoke(ctx)
        except BrokenPipeError:
            raise InputError("the reader of the output closed its pipe") from None


def stage(example: str, **settings: Any) -> Callable[[Callable[..., Any]], click.Command]:
    """Make a function a stage, named after it. `example` is a command line without the leading `svtk`."""

    def make(function: Callable[..., Any]) -> click.Command:
        name = function.__name__.replace("_", "-")
        return click.command(name, cls=Stage, example=example, **settings)(function)

    return make
