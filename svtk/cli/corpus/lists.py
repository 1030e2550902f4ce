"""Commands that read and arrange corpora and lists."""

from typing import Any

import click

from svtk.cli.stage import COUNT, PATH, SHARE, arguments, seed_option, stage
from svtk.corpus.lists.finding import Lists
from svtk.corpus.splitting.protocol import Protocol
from svtk.corpus.splitting.recordings import Naming
from svtk.stages.corpus import lists, sets

_base_option = click.option(
    "--base", type=PATH, help="Where wav.scp's relative paths and commands start. Default: here."
)
_features_option = click.option(
    "--own-features", is_flag=True, help="Take each set's feats.scp in place of its audio, even if it has a wav.scp."
)
_replace_option = click.option(
    "--replace", is_flag=True, help="Overwrite or remove lists that svtk did not write, or that changed since."
)


@stage("import-lists --audio audio --trn lists/dev.trn --ndx lists/dev.ndx --key lists/dev.key data/dev")
@arguments("DATA")
@click.option("--audio", type=PATH, help="The folder that holds the audio, at any depth. Not needed to measure scores.")
@click.option("--trn", type=PATH, multiple=True, help="An enrolment list, or a folder in which each file is a model.")
@click.option("--ndx", type=PATH, multiple=True, help="A trial list.")
@click.option("--key", type=PATH, multiple=True, help="A trial key or a model key.")
@click.option(
    "--segment-key", type=PATH, multiple=True, help="The speakers of segments, for trials with no labels or to train."
)
@click.option(
    "--trial-order", "order", type=click.Choice(["model-first", "test-first"]), help="For a list that fits both orders."
)
@_replace_option
def import_lists(data: str, audio: str | None, replace: bool, **roles: Any) -> None:
    """Turn NIST-style lists into a Kaldi data directory.

    Layouts are told by their columns. Repeat an option for several lists, such as male and female.
    """
    lists.import_lists(data, audio, Lists(**roles), replace)


@stage("validate-corpus librisre", reads_audio=True)
@arguments("CORPUS")
@click.option("--sample-rate", type=COUNT, default=8000, help="The lowest rate that the front end takes.")
@click.option("--need-sexes", is_flag=True, help="Every model must have a sex, as in the papers' recipes.")
@_base_option
@_features_option
def validate_corpus(corpus: str, sample_rate: int, need_sexes: bool, base: str | None, own_features: bool) -> None:
    """Report all of a corpus's problems at once."""
    sets.validate_corpus(corpus, sample_rate, need_sexes, base, own_features)


@stage("import-corpus librisre exp/data")
@arguments("CORPUS DATA")
@_base_option
@_replace_option
@_features_option
def import_corpus(corpus: str, data: str, base: str | None, replace: bool, own_features: bool) -> None:
    """Write each set of a corpus as the data directory DATA/SET, and list the sets in DATA/sets."""
    sets.import_corpus(corpus, data, base, replace, own_features)


@stage("split-speakers recordings corpus")
@arguments("FOLDER CORPUS")
@click.option("--eval-share", type=SHARE, default=Protocol.eval_share, help="Share of the speakers that go to eval.")
@click.option("--dev-share", type=SHARE, default=Protocol.dev_share, help="Share that go to dev, for calibration.")
@click.option("--enroll", type=click.IntRange(1), default=Protocol.enroll, help="Recordings to enrol each speaker on.")
@click.option(
    "--impostors", type=click.IntRange(1), default=Protocol.impostors, help="The most nontarget trials for a test."
)
@click.option(
    "--pattern", help="A regular expression that finds (?P<speaker>...), (?P<session>...) or both in each path."
)
@click.option(
    "--map", "map_path", type=PATH, help="`name speaker [session]` lines, where a name is a file, folder or speaker."
)
@click.option("--ignore-sessions", is_flag=True, help="Take each file for a session of its own.")
@click.option("--side", type=click.Choice(["A", "B"]), help="The channel of stereo files; A is the left.")
@seed_option
@_replace_option
def split_speakers(
    folder: str, corpus: str, pattern: str | None, map_path: str | None, side: str | None, replace: bool, **how: Any
) -> None:
    """Make a corpus with speaker-disjoint sets and trials from a folder of speaker/session/recording.wav.

    A speaker is tested only on sessions other than those of its enrolment.
    """
    channel = "AB".index(side) if side else None
    sets.split_speakers(folder, corpus, Protocol(**how), Naming(pattern, map_path), channel, replace)


@stage("subset-data --sex f data/dev data/dev-f")
@arguments("DATA SUBSET")
@click.option("--sex", type=click.Choice(["m", "f"]), required=True, help="The sex of the models to keep.")
@_replace_option
def subset_data(data: str, subset: str, sex: str, replace: bool) -> None:
    """Keep the models of one sex, with their trials and audio."""
    lists.subset_data(data, subset, sex, replace)


@stage("export-data data/eval kaldi/data/eval")
@arguments("DATA KALDI")
@_replace_option
def export_data(data: str, kaldi: str, replace: bool) -> None:
    """Write a data directory again, so that Kaldi's validate_data_dir.sh accepts it.

    Enrolment utterances get their model's id as a prefix, and each test is a speaker. The trials do not change.
    """
    lists.export_data(data, kaldi, replace)


@stage("make-pairs --same-sex data/dev/spk2gender data/train/spk2gender impostors")
@arguments("FIRST SECOND PAIRS")
@click.option("--same-sex", is_flag=True, help="Both lists are spk2gender files; pair ids of one sex only.")
@click.option("--same-id", is_flag=True, help="Pair each id only with itself, as a target with its own enrolment.")
@click.option(
    "--sample", type=COUNT, default=0, help="Draw this many ids of SECOND (of each sex), for all alike; 0 for all."
)
@click.option("--sample-male", type=COUNT, help="With --same-sex, another number for men.")
@click.option("--sample-first", type=COUNT, default=0, help="Draw this many ids of FIRST (of each sex); 0 for all.")
@click.option(
    "--different-speakers",
    type=PATH,
    multiple=True,
    help="An utt2spk: leave out pairs of one speaker. Give it again for a model2spk.",
)
@click.option("--include", type=PATH, help="A list of pairs to add to these, each once.")
@seed_option
def make_pairs(first: str, second: str, pairs: str, **how: Any) -> None:
    """Pair the ids in the first columns of two lists: models with impostors, or either side with a cohort."""
    lists.make_pairs(first, second, pairs, **how)
