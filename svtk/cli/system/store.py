"""The commands of a speaker store."""

from typing import Any

import click

from svtk.cli.stage import arguments, stage
from svtk.cli.system.options import decision_options, json_option, min_speech_option, system_option, weigh_option
from svtk.stages.system import store as stages
from svtk.system.store.store import Store


@stage("enroll people.db alice a.wav b.wav")
@arguments("STORE NAME AUDIO...")
@system_option
@click.option("--force", is_flag=True, help="Add audio that would be refused as someone else's.")
@weigh_option
@min_speech_option
@json_option
def enroll(**given: Any) -> None:
    """Add a speaker to a store, or more audio of one.

    STORE is made if it is new, and keeps its own copy of the system. AUDIO is files, a folder, or scp:wav.scp. If any
    file is refused, none is added.

    Audio is refused if it sounds like another enrolled speaker, or unlike the one whom it is added to.

    Seconds that sound like someone else are listed, and count for less. Audio that is enrolled with --no-weigh always
    counts in full.
    """
    stages.enroll(**given)


@stage("identify people.db c.wav d.wav")
@arguments("STORE AUDIO...")
@system_option
@decision_options
def identify(**given: Any) -> None:
    """Name each recording's speaker among those of a store, or call them a stranger.

    AUDIO is files, a folder, or scp:wav.scp. Where nobody is named, the three closest speakers are listed.

    With N > 5 speakers enrolled, the threshold is that of the costs plus log(N / 5). The exit status is 1 if a file
    has no result. Replayed and synthetic voices are not detected.
    """
    stages.identify(**given)


@stage("list-speakers people.db")
@arguments("STORE")
@json_option
def list_speakers(**given: Any) -> None:
    """List a store's speakers, with how much speech each has."""
    stages.list_speakers(**given)


@stage("list-recordings people.db alice")
@arguments("STORE NAME")
@json_option
def list_recordings(**given: Any) -> None:
    """List a speaker's recordings by number, with how well each matches the others."""
    stages.list_recordings(**given)


@stage("rename-speaker people.db alcie alice")
@arguments("STORE OLD NEW")
@click.option("--merge", is_flag=True, help="NEW is already enrolled and is the same person: join the two.")
@click.option("--force", is_flag=True, help="Merge them even if their voices seem to differ.")
@json_option
def rename_speaker(**given: Any) -> None:
    """Give a store's speaker another name, or merge two names of one person."""
    stages.rename_speaker(**given)


@stage("remove-recording people.db alice 2")
@arguments("STORE NAME")
@click.argument("numbers", metavar="NUMBER...", type=int, nargs=-1, required=True)
@json_option
def remove_recording(**given: Any) -> None:
    """Delete some of a speaker's recordings, and overwrite all that came from them.

    list-recordings shows the numbers. Later recordings move up to close the gap.
    """
    stages.remove_recording(**given)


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
