"""Options that several stages share."""

import click

from svtk.cli.stage import COUNT, PATH, POSITIVE, TABLE, options

relevance_option = click.option("--relevance", type=POSITIVE, default=16.0, help="MAP's relevance factor r.")
spk2utt_option = click.option("--spk2utt", type=PATH, help="`model utterance...` lines: pool each model's utterances.")
cohort_options = options(
    click.option("--cohort", type=TABLE, metavar="VECTORS", help="Other speakers' vectors, for adaptive S-norm."),
    click.option("--top", type=COUNT, help="The highest cohort scores kept for each side; 0 for all. Default: 200."),
)
