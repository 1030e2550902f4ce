"""The everyday commands: single trials, and a store of speakers."""

import os
from typing import Any

import click

from svtk.cli.stage import PATH, Stage, arguments, stage
from svtk.cli.system.options import decision_options, json_option, min_speech_option, system_option, weigh_option
from svtk.stages.system import everyday
from svtk.system.folder import MANIFEST
from svtk.system.store.store import Store


class _TakesLists(Stage):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Read `--test a b`, which is what `--test *.wav` becomes, as `--test a --test b`. SYSTEM may follow."""
        words: list[str] = []
        option = ""
        for word in args:
            if word.startswith("-") and word.upper() not in ("-", "-:A", "-:B"):
                option = word.partition("=")[0]
            elif option in ("--enroll", "--test") and words[-1] != option:
                words += [] if os.path.isfile(os.path.join(word, MANIFEST)) else [option]
            words.append(word)
        return super().parse_args(ctx, words)


@click.command("verify", cls=_TakesLists, example="verify --enroll a.wav b.wav --test c.wav")
@click.argument("folder", metavar="[SYSTEM]", type=PATH, required=False)
@click.option("--enroll", type=PATH, multiple=True, metavar="AUDIO...", help="Audio of the known speaker.")
@click.option(
    "--test", "tests", type=PATH, multiple=True, required=True, metavar="AUDIO...", help="Each gets its own result."
)
@click.option("--store", type=PATH, help="A store that svtk enroll made, in place of --enroll.")
@click.option("--speaker", metavar="NAME", help="The known speaker's name in the store.")
@system_option
@weigh_option
@decision_options
def verify(folder: str | None, system: str | None, **given: Any) -> None:
    """Decide whether recordings have the same speaker.

    Audio is a file, FILE:A or FILE:B for a side, - for standard input, or 'COMMAND |'. The exit status is 0 for either
    decision, and 1 if a test has no result. Replayed and synthetic voices are not detected.
    """
    if folder is not None and system is not None:
        raise click.UsageError(f"expected SYSTEM or --system, found both: {folder} and {system}")
    if [given["store"] is None, given["speaker"] is None] != [bool(given["enroll"])] * 2:
        raise click.UsageError("expected either --enroll, or --store with --speaker")
    if given["store"] is not None and not given["weigh"]:
        raise click.UsageError("a stored speaker is already weighed: give --no-weigh to svtk enroll")
    everyday.verify(system if folder is None else folder, **given)


@stage("enroll people.db alice a.wav b.wav")
@arguments("STORE NAME AUDIO...")
@system_option
@weigh_option
@min_speech_option
@json_option
def enroll(**given: Any) -> None:
    """Add a speaker to a store, or more audio of one.

    STORE is made if it is new, and keeps its own copy of the system. If any file is refused, none is added.

    Seconds that sound like someone else are listed, and count for less. Audio that is enrolled with --no-weigh always
    counts in full.
    """
    everyday.enroll(**given)


@stage("identify people.db c.wav d.wav")
@arguments("STORE AUDIO...")
@system_option
@decision_options
def identify(**given: Any) -> None:
    """Name each recording's speaker among those of a store, or call them a stranger.

    With N > 5 speakers enrolled, the threshold is that of the costs plus log(N / 5). The exit status is 1 if a file
    has no result. Replayed and synthetic voices are not detected.
    """
    everyday.identify(**given)


@stage("list-speakers people.db")
@arguments("STORE")
@json_option
def list_speakers(**given: Any) -> None:
    """List a store's speakers, with how much speech each has."""
    everyday.list_speakers(**given)


@stage("remove-speaker people.db alice")
@arguments("STORE")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def remove_speaker(store: str, names: tuple[str, ...]) -> None:
    """Delete speakers from a store, and overwrite all that it held of them."""
    Store(store).remove(*names)


@stage("update-store people.db my-system")
@arguments("STORE SYSTEM")
def update_store(store: str, system: str) -> None:
    """Move a store's speakers to an adapted or recalibrated copy of its system. That needs none of their audio."""
    Store(store).update_system(system)
