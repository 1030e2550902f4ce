"""Stages that make features."""

from collections.abc import Iterator
from dataclasses import asdict, fields
from typing import Any

import click
import numpy as np

from svtk.audio.utterances import read_utterances
from svtk.cli.stage import PATH, SHARE, Decorator, Number, arguments, log, options, seed_option, stage
from svtk.errors import InputError, located
from svtk.frontend.pipeline import extract
from svtk.frontend.settings import FrontEnd
from svtk.io.files import is_command, permit_command
from svtk.io.provenance import Record
from svtk.io.tables.specifiers import parse_specifier
from svtk.io.tables.writing import write_table
from svtk.progress import progress
from svtk.seeding import generator


def _front_end_options() -> Iterator[Decorator]:
    for setting in fields(FrontEnd):
        name, default, allowed = setting.name.replace("_", "-"), setting.default, setting.metadata["allowed"]
        if isinstance(default, bool):
            yield click.option(f"--{name}/--no-{name}", default=default, help=setting.metadata["help"])
        else:
            kinds: dict[type, Any] = {str: lambda *choices: click.Choice(choices), int: click.IntRange, float: Number}
            yield click.option(
                f"--{name}", type=kinds[type(default)](*allowed), default=default, help=setting.metadata["help"]
            )


@stage("extract-features --config conf/wide.conf scp:data/dev/wav.scp ark,scp:dev.ark,dev.scp")
@arguments("WAVS: FEATS:")
@click.option("--segments", type=PATH, help="Kaldi's `utterance recording start end [channel]` lines.")
@click.option(
    "--speed", type=Number(0.5, 2), default=1.0, help="Play the audio this much faster: a new voice to train on."
)
@click.option(
    "--mu-law-share",
    type=SHARE,
    default=0.0,
    help="Pass about this share of the utterances through u-law, so that models trained on them expect its noise.",
)
@seed_option
@click.option(
    "--skip-bad", is_flag=True, help="List and leave out utterances that are unreadable, too short or silent."
)
@options(*_front_end_options())
def extract_features(
    wavs: str, feats: str, segments: str | None, speed: float, mu_law_share: float, seed: int, skip_bad: bool,
    **settings: Any,
) -> None:  # fmt: skip
    """Turn audio into a frames x dimensions matrix for each utterance.

    WAVS is `scp:wav.scp`. The defaults are the Taylor paper's front end.
    """
    front_end = FrontEnd(**settings)
    specifier = parse_specifier(wavs)
    if not specifier.scp:
        raise InputError(f"expected a list of audio such as scp:wav.scp, found {wavs!r}")
    utterances = read_utterances(specifier.scp, segments)
    for key, utterance in utterances.items():
        if is_command(utterance.source.path):
            with located(f"{wavs}: key {key!r}"):
                permit_command(utterance.source.path)

    def extracted() -> Iterator[tuple[str, np.ndarray]]:
        for key, utterance in progress(utterances.items(), "utterances"):
            # The speed is part of the draw, so that the copies of one recording differ in coding too.
            mu_law = mu_law_share > 0 and generator(seed, f"{key} {speed}").random() < mu_law_share
            try:
                samples, rate = utterance.read()
                with located(utterance.source.path):
                    frames = extract(samples, rate, front_end, speed, mu_law)
            except InputError as error:
                if not (skip_bad or specifier.permissive):
                    raise InputError(f"{wavs}: key {key!r}: {error}") from None
                log.warning("skipped %r: %s", key, error)
            else:
                yield key, frames

    done = write_table(feats, Record("features", asdict(front_end)), extracted())
    log.info("%d utterances done, %d skipped", done, len(utterances) - done)


@stage("contaminate data/dev scp:dev.scp ark:mixed.ark")
@arguments("DATA FEATS: MIXED:")
@click.option("--share", type=SHARE, default=0.2, help="How much of each enrolment is replaced.")
@seed_option
def contaminate(data: str, feats: str, mixed: str, share: float, seed: int) -> None:
    """Replace the end of each enrolment with another speaker's frames, as a diarisation error would.

    The intruder is another model of DATA, one that the key shows to be a different speaker of the same sex.
    """
    from svtk.corpus.contamination import choose_intruders, mix
    from svtk.corpus.dataset import load_data_dir
    from svtk.stages.inputs import open_features

    dataset, table = load_data_dir(data), open_features(feats)
    with located(data):
        intruders = choose_intruders(dataset, seed)

    def joined(model: str) -> np.ndarray:
        return np.concatenate([table[utterance] for utterance in dataset.models[model]])

    mixtures = ((model, mix(joined(model), joined(other), share)) for model, other in intruders.items())
    log.info("%d enrolments done", write_table(mixed, table.record, mixtures))
