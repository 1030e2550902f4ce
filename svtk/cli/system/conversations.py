"""Commands for recordings of several people, and for archives of many recordings."""

from typing import Any

import click

from svtk.cli.jobs.options import pool_options
from svtk.cli.stage import ANY_NUMBER, COUNT, PATH, arguments, stage
from svtk.cli.system.everyday import TakesLists, check_known_speaker, known_speaker_options
from svtk.cli.system.options import decision_options, json_option, system_option
from svtk.stages.system import archives, conversations

speakers_option = click.option(
    "--speakers", type=click.IntRange(1), metavar="N", help="The number of speakers, if you know it."
)


@stage("diarize --store people.db meeting.wav > meeting.rttm", reads_audio=True)
@arguments("AUDIO...")
@speakers_option
@click.option("--store", type=PATH, help="A store that svtk enroll made. Voices that it identifies get their names.")
@system_option
@pool_options
def diarize(**given: Any) -> None:
    """Print who speaks when, as RTTM.

    AUDIO is files, a folder, or scp:wav.scp. Each side of a call is diarized on its own. Where two people talk at once,
    only one is found. A file that is refused is named, the others get their results, and the exit status is 1.
    """
    conversations.diarize(**given)


@click.command("search", cls=TakesLists, example="search --enroll ann.wav --in calls/", reads_audio=True)
@click.option(
    "--in", "archive", type=PATH, multiple=True, required=True, metavar="AUDIO...", help="The recordings to search."
)
@known_speaker_options
@click.option("--top", type=COUNT, default=0, help="Print only the best so many; 0 for all.")
@decision_options
@pool_options
def search(**given: Any) -> None:
    """Rank recordings by whether one person speaks in them, with the seconds of the best-matching voice.

    AUDIO is files, a folder, or scp:wav.scp. Each side of a call is searched. A line has the log-likelihood ratio, the
    finding, the recording and the seconds.
    """
    check_known_speaker(given)
    conversations.search(**given)


@stage("cluster recordings/ > utt2spk", reads_audio=True)
@arguments("AUDIO...")
@click.option(
    "--threshold", type=ANY_NUMBER, default=2.0, help="The mean log-likelihood ratio from which two groups are merged."
)
@speakers_option
@system_option
@json_option
@pool_options
def cluster(**given: Any) -> None:
    """Group recordings by speaker, and print `recording speaker` lines.

    AUDIO is files, a folder, or scp:wav.scp. Each recording, or each side of a call, should hold one speaker.
    """
    archives.cluster(**given)


@stage("audit-labels corpus/", reads_audio=True)
@arguments("DATA")
@system_option
@json_option
@pool_options
def audit_labels(**given: Any) -> None:
    """List the recordings that seem to be someone else, and the speakers who seem to be one person.

    DATA is a folder with a subfolder for each speaker, or a Kaldi data directory. The most doubtful come first. The
    numbers in brackets are median log-likelihood ratios against a speaker's recordings.
    """
    archives.audit_labels(**given)
