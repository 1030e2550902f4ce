"""The options of the everyday commands."""

import click

from svtk.cli.costs import cost_options
from svtk.cli.stage import ANY_NUMBER, PATH, Number, options

system_option = click.option("--system", type=PATH, help="A system folder. Default: the store's, or the bundled one.")
min_speech_option = click.option(
    "--min-speech", type=Number(0), help="Seconds of speech that each side must have. Default: the system's own limit."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
weigh_option = click.option(
    "--weigh/--no-weigh", default=True, help="Count enrolled speech for less where it sounds like someone else."
)
decision_options = options(
    json_option,
    min_speech_option,
    click.option("--threshold", type=ANY_NUMBER, help="The lowest ratio to accept. Default: from the costs."),
    cost_options,
)
