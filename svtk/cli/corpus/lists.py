"""Stages that read and arrange corpora and lists."""

import os

import click
import numpy as np

from svtk.cli.stage import COUNT, PATH, SHARE, arguments, log, seed_option, stage
from svtk.corpus import corpus as corpora
from svtk.corpus import folders, lists, validation
from svtk.corpus.audio_index import AudioIndex
from svtk.corpus.dataset import DataSet, load_data_dir, read_sexes, write_data_dir
from svtk.corpus.problems import Problems
from svtk.errors import InputError, some
from svtk.io.folders import output_folder
from svtk.io.text import read_keys, write_lines
from svtk.seeding import generator

_base_option = click.option(
    "--base", type=PATH, help="Where wav.scp's relative paths and commands start. Default: here."
)
_replace_option = click.option(
    "--replace", is_flag=True, help="Overwrite or remove lists that svtk did not write, or that changed since."
)


def _log_set(name: str, data: DataSet) -> None:
    trials = f", {len(data.trials)} trials" if data.trials else ""
    targets = "" if data.targets is None else f" ({data.targets.sum()} targets)"
    log.info("%s: %d utterances, %d models%s%s", name, len(data.utterance_ids()), len(data.models), trials, targets)


def _write(folder: str, data: DataSet, replace: bool = False) -> None:
    write_data_dir(folder, data, replace)
    _log_set(folder, data)


@stage("import-lists --audio audio --trn lists/dev.trn --ndx lists/dev.ndx --key lists/dev.key data/dev")
@arguments("DATA")
@click.option("--audio", type=PATH, help="The folder that holds the audio, at any depth. Not needed to measure scores.")
@click.option("--trn", type=PATH, multiple=True, help="An enrolment list, or a folder in which each file is a model.")
@click.option("--ndx", type=PATH, multiple=True, help="A trial list.")
@click.option("--key", type=PATH, multiple=True, help="A trial key or a model key.")
@click.option(
    "--segment-key", type=PATH, multiple=True, help="`segment [side] speaker` lines, where trials have no labels."
)
@click.option(
    "--trial-order", type=click.Choice(["model-first", "test-first"]), help="Where two bare columns fit both."
)
@_replace_option
def import_lists(
    data: str, audio: str | None, trn: tuple[str, ...], ndx: tuple[str, ...], key: tuple[str, ...],
    segment_key: tuple[str, ...], trial_order: str | None, replace: bool,
) -> None:  # fmt: skip
    """Turn NIST-style lists into a Kaldi data directory.

    Layouts are told by their columns. Repeat an option for several lists, such as male and female.
    """
    problems = Problems()
    index = None if audio is None else AudioIndex(audio)
    dataset = lists.import_lists(data, index, lists.Lists(trn, ndx, key, segment_key, trial_order), problems)
    validation.check_models_known(dataset, problems)
    problems.check()
    if not dataset.models and not dataset.trials:
        raise InputError("expected --trn, --ndx or --key to name some audio, found none")
    if index is None and dataset.targets is None:
        raise InputError("expected --audio, or a key to measure scores against; found neither")
    _write(data, dataset, replace)


@stage("validate-corpus librisre", reads_audio=True)
@arguments("CORPUS")
@click.option("--sample-rate", type=COUNT, default=8000, help="The lowest rate that the front end takes.")
@click.option("--need-sexes", is_flag=True, help="Every model must have a sex, as in the papers' recipes.")
@_base_option
def validate_corpus(corpus: str, sample_rate: int, need_sexes: bool, base: str | None) -> None:
    """Report all of a corpus's problems at once."""
    for name, data in corpora.validate_corpus(corpus, sample_rate, need_sexes, base).items():
        _log_set(name, data)


@stage("import-corpus librisre exp/data")
@arguments("CORPUS DATA")
@_base_option
@_replace_option
def import_corpus(corpus: str, data: str, base: str | None, replace: bool) -> None:
    """Write each set of a corpus as the data directory DATA/SET, and list the sets in DATA/sets."""
    problems = Problems()
    sets = corpora.read_corpus(corpus, problems, base)
    problems.check()
    for name, whole in sets.items():
        dataset = corpora.used_part(name, whole)
        if unused := sorted(set(whole.utterance_ids()).difference(dataset.utterance_ids())):
            log.warning("%s: no model or trial uses %d utterances: %s", name, len(unused), some(unused, 10))
        dataset.speakers = {model: dataset.speaker_of(model) for model in dataset.models}
        _write(os.path.join(data, name), dataset, replace)
    for name in set(corpora.SETS).difference(sets):
        write_data_dir(os.path.join(data, name), DataSet(name), replace)
    states = {name: "unlabelled" if dataset.targets is None else "labelled" for name, dataset in sets.items()}
    with output_folder(data, replace=replace):
        write_lines(os.path.join(data, "sets"), (f"{name} {state}" for name, state in states.items()))


@stage("split-speakers recordings corpus")
@arguments("FOLDER CORPUS")
@click.option("--eval-share", type=SHARE, default=0.3, help="Share of the speakers that go to eval.")
@click.option("--dev-share", type=SHARE, default=0.0, help="Share that go to dev, which calibration needs.")
@click.option(
    "--enroll", type=click.IntRange(1), default=1, help="A speaker's first recordings that enrol; the rest test."
)
@click.option("--side", type=click.Choice(["A", "B"]), help="Of stereo recordings; A is the left channel.")
@seed_option
@_replace_option
def split_speakers(
    folder: str,
    corpus: str,
    eval_share: float,
    dev_share: float,
    enroll: int,
    side: str | None,
    seed: int,
    replace: bool,
) -> None:
    """Make a corpus with speaker-disjoint sets and trials from a folder of speaker/recording.wav."""
    shares, channel = {"eval": eval_share, "dev": dev_share}, "AB".index(side) if side else None
    with output_folder(corpus, replace=replace):
        if not dev_share:
            write_data_dir(os.path.join(corpus, "dev"), DataSet("dev"), replace)
        for name, data in folders.split_speakers(folder, shares, enroll, channel, seed).items():
            _write(os.path.join(corpus, name), data, replace)


@stage("subset-data --sex f data/dev data/dev-f")
@arguments("DATA SUBSET")
@click.option("--sex", type=click.Choice(["m", "f"]), required=True, help="Of the models to keep.")
@_replace_option
def subset_data(data: str, subset: str, sex: str, replace: bool) -> None:
    """Keep the models of one sex, with their trials and audio."""
    dataset, problems = load_data_dir(data), Problems()
    validation.check_models_known(dataset, problems)
    problems.check()
    models = [model for model in dataset.models if dataset.sexes.get(model) == sex]
    if not models or not dataset.models.keys() <= dataset.sexes.keys():
        raise InputError(f"{data}: expected a sex for every model in spk2gender, and some of them {sex}")
    trials = dataset.trials
    rows = (
        np.array([dataset.sexes.get(model) == sex for model in trials.models])[trials.model_index] if trials else None
    )
    _write(subset, dataset.keep(models, rows), replace)


@stage("make-pairs --same-sex data/dev/spk2gender data/train/spk2gender impostors")
@arguments("FIRST SECOND PAIRS")
@click.option("--same-sex", is_flag=True, help="Both lists are spk2gender files; pair ids of one sex only.")
@click.option("--same-id", is_flag=True, help="Pair each id only with itself, as a target with its own enrolment.")
@click.option(
    "--sample", type=COUNT, default=0, help="Draw this many ids of SECOND (of each sex), for all alike; 0 for all."
)
@click.option("--sample-male", type=COUNT, help="With --same-sex, another number for men.")
@seed_option
def make_pairs(
    first: str, second: str, pairs: str, same_sex: bool, same_id: bool, sample: int, sample_male: int | None, seed: int
) -> None:
    """Pair the ids in the first columns of two lists: models with impostors, or either side with a cohort."""
    left, right = (read_sexes(name) if same_sex else dict.fromkeys(read_keys(name), "") for name in (first, second))
    partners = {}
    for sex in set(left.values()):
        count = (sample_male if sex == "m" and sample_male is not None else sample) or None
        candidates = [key for key in right if right[key] == sex]
        partners[sex] = sorted(sorted(candidates, key=lambda key: generator(seed, key).random())[:count])
    lonely = [key for key, sex in left.items() if not (key in right if same_id else partners[sex])]
    if lonely or not left:
        raise InputError(f"{second}: expected a partner for each id of {first}, found none for {some(lonely)}")
    # Models with the same partners stand together, so that taylor-orders shares its work on those partners.
    by_sex = sorted(left.items(), key=lambda item: item[1])
    write_lines(pairs, (f"{key} {other}" for key, sex in by_sex for other in ([key] if same_id else partners[sex])))
