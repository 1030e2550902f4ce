"""The everyday commands: single trials."""

import os
from typing import Any

import click

from svtk.cli.stage import PATH, Stage, options
from svtk.cli.system.options import decision_options, system_option, weigh_option
from svtk.stages.system import everyday
from svtk.system.folder import MANIFEST


class TakesLists(Stage):
    """A command whose options for audio take several words."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Read `--test a b`, which is what `--test *.wav` becomes, as `--test a --test b`. SYSTEM may follow."""
        words: list[str] = []
        option = ""
        for word in args:
            if word.startswith("-") and word.upper() not in ("-", "-:A", "-:B"):
                option = word.partition("=")[0]
            elif option in ("--enroll", "--test", "--in") and words[-1] != option:
                words += [] if os.path.isfile(os.path.join(word, MANIFEST)) else [option]
            words.append(word)
        return super().parse_args(ctx, words)


known_speaker_options = options(
    click.option("--enroll", type=PATH, multiple=True, metavar="AUDIO...", help="Audio of the known speaker."),
    click.option("--store", type=PATH, help="A store that svtk enroll made, in place of --enroll."),
    click.option("--speaker", metavar="NAME", help="The known speaker's name in the store."),
    system_option,
    weigh_option,
)


def check_known_speaker(given: dict[str, Any]) -> None:
    """Refuse `known_speaker_options` that do not go together."""
    if [given["store"] is None, given["speaker"] is None] != [bool(given["enroll"])] * 2:
        raise click.UsageError("expected either --enroll, or --store with --speaker")
    if given["store"] is not None and not given["weigh"]:
        raise click.UsageError("a stored speaker is already weighed: give --no-weigh to svtk enroll")


@click.command("verify", cls=TakesLists, example="verify --enroll a.wav b.wav --test c.wav")
@click.argument("folder", metavar="[SYSTEM]", type=PATH, required=False)
@click.option(
    "--test", "tests", type=PATH, multiple=True, required=True, metavar="AUDIO...", help="Each gets its own result."
)
@known_speaker_options
@decision_options
def verify(folder: str | None, system: str | None, **given: Any) -> None:
    """Decide whether recordings have the same speaker.

    AUDIO is files, a folder, scp:wav.scp, - for standard input, or 'COMMAND |'. FILE:A or FILE:B is a side, FILE:track2
    an audio track, FILE@5-20 those seconds, and FILE@X.rttm:NAME that speaker's turns. A test may hold several voices,
    and the question is then whether any is the known speaker.

    The exit status is 0 for either decision, and 1 if a test has no result. Replayed and synthetic voices are not
    detected.
    """
    if folder is not None and system is not None:
        raise click.UsageError(f"expected SYSTEM or --system, found both: {folder} and {system}")
    check_known_speaker(given)
    everyday.verify(system if folder is None else folder, **given)
