"""The options that set detection costs."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from svtk.cli.stage import POSITIVE, PRIOR, options
from svtk.metrics.detection import PRESETS, Costs


def cost_options(function: Callable[..., Any]) -> Any:
    """Adds the options, and passes the stage one argument, `costs`."""

    @wraps(function)
    def with_costs(
        preset: str, c_miss: float | None, c_fa: float | None, p_target: tuple[float, ...], **rest: Any
    ) -> Any:
        base = PRESETS[preset]
        costs = Costs(c_miss or base.miss, c_fa or base.false_alarm, p_target or base.priors, base.partitioned)
        return function(costs=costs, **rest)

    presets = " ".join(f"{name}: {costs}." for name, costs in PRESETS.items()) + " SRE01 to SRE06 are as sre08."
    return options(
        click.option("--costs", "preset", type=click.Choice(list(PRESETS)), default="sre08", help=presets),
        click.option("--c-miss", type=POSITIVE, help="The cost of a miss, in place of the preset's."),
        click.option("--c-fa", type=POSITIVE, help="The cost of a false alarm, in place of the preset's."),
        click.option("--p-target", type=PRIOR, multiple=True, help="The prior of a target, in place of the preset's."),
    )(with_costs)
