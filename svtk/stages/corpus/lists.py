"""Making one data directory or list from others."""

import logging
from collections.abc import Sequence

import numpy as np

from svtk.corpus.audio_index import AudioIndex
from svtk.corpus.checks.completeness import check_ids, check_models_known
from svtk.corpus.dataset import LISTS, DataSet, load_data_dir, read_sexes, write_data_dir
from svtk.corpus.kaldi_export import for_kaldi
from svtk.corpus.lists import importing
from svtk.corpus.lists.finding import Lists
from svtk.corpus.problems import Problems
from svtk.errors import InputError, located, some
from svtk.io.folders import output_folder
from svtk.io.text import read_keys, read_map, write_lines
from svtk.io.trials import read_pairs
from svtk.seeding import generator

log = logging.getLogger(__name__)


def _write(folder: str, data: DataSet) -> None:
    write_data_dir(folder, data)
    log.info("%s: %s", folder, data.summary())


def import_lists(folder: str, audio: str | None, lists: Lists, replace: bool = False) -> None:
    """Write NIST-style lists as the data directory `folder`. With no `audio` folder, only a key is of use."""
    with output_folder(folder, LISTS, replace):
        problems = Problems()
        data = importing.import_lists(folder, None if audio is None else AudioIndex(audio), lists, problems)
        check_models_known(data, problems)
        problems.check()
        if not data.models and not data.trials:
            raise InputError("expected --trn, --ndx or --key to name some audio, found none")
        if audio is None and data.targets is None:
            raise InputError("expected --audio, or a key to measure scores against; found neither")
        if audio is not None and data.trials and not data.models:
            log.warning(
                "no list enrols %s: give --trn, or name recordings with their endings", some(data.trials.models)
            )
        _write(folder, data)


def subset_data(source: str, folder: str, sex: str, replace: bool = False) -> None:
    """Write the models of one sex (m or f) of the data directory `source`, with their trials and audio."""
    with output_folder(folder, LISTS, replace):
        data, problems = load_data_dir(source, need_audio=False), Problems()
        check_models_known(data, problems)
        problems.check()
        models = [model for model in data.models if data.sexes.get(model) == sex]
        if not models or not data.models.keys() <= data.sexes.keys():
            raise InputError(f"{source}: expected a sex for every model in spk2gender, and some of them {sex}")
        rows = None
        if data.trials:
            rows = np.array([data.sexes[model] == sex for model in data.trials.models])[data.trials.model_index]
        _write(folder, data.keep(models, rows))


def export_data(source: str, folder: str, replace: bool = False) -> None:
    """Write the data directory `source` again, so that Kaldi's utils/validate_data_dir.sh accepts it."""
    with output_folder(folder, LISTS, replace):
        data, problems = load_data_dir(source), Problems()
        check_ids(data, problems)
        check_models_known(data, problems)
        problems.check()
        with located(source):
            _write(folder, for_kaldi(data))


def draw_partners(sexes: dict[str, str], sex: str, sample: int, sample_male: int | None, seed: int) -> list[str]:
    """`sample` ids of one sex, or `sample_male` of the men, in sorted order. 0 takes all."""
    count = (sample_male if sex == "m" and sample_male is not None else sample) or None
    candidates = [key for key in sexes if sexes[key] == sex]
    return sorted(sorted(candidates, key=lambda key: generator(seed, key).random())[:count])


def make_pairs(
    first: str, second: str, pairs: str, *, same_sex: bool = False, same_id: bool = False, sample: int = 0,
    sample_male: int | None = None, sample_first: int = 0, different_speakers: Sequence[str] = (), seed: int = 0,
    include: str | None = None,
) -> None:  # fmt: skip
    """Pair each id of the list `first` with `sample` ids of `second` (0 for all), which are the same for all of a sex.

    With `same_sex` both lists are spk2gender files. With `same_id` each id is paired only with itself.
    `sample_first` draws from `first` in the same way. `different_speakers` are lists such as utt2spk and model2spk.
    Each in turn replaces the ids that it holds, and a pair whose ids end as the same speaker is left out.
    The pairs of the list `include` are added to those.
    """
    left, right = (read_sexes(name) if same_sex else dict.fromkeys(read_keys(name), "") for name in (first, second))
    if sample_first:
        left = {key: sex for sex in set(left.values()) for key in draw_partners(left, sex, sample_first, None, seed)}
    partners = {sex: draw_partners(right, sex, sample, sample_male, seed) for sex in set(left.values())}
    speakers = {key: key for key in (*left, *right)}
    for step in map(read_map, different_speakers):
        speakers = {key: step.get(speaker, speaker) for key, speaker in speakers.items()}

    included: dict[str, list[str]] = {key: [] for key in left}
    for key, other in read_pairs(include) if include else ():
        if key not in left:
            raise InputError(f"{include}: expected ids of {first} in the first column, found {key!r}")
        included[key].append(other)

    def others(key: str) -> list[str]:
        found = [key] * (key in right) if same_id else partners[left[key]]
        found = [other for other in found if speakers[other] != speakers[key]] if different_speakers else found
        return list(dict.fromkeys(found + included[key]))

    unpaired = [key for key in left if not others(key)]
    if unpaired or not left:
        raise InputError(f"{second}: expected a partner for each id of {first}, found none for {some(unpaired)}")
    # Models with the same partners stand together, so that taylor-orders shares its work on those partners.
    ordered = sorted(left, key=lambda key: (left[key], included[key]))
    write_lines(pairs, (f"{key} {other}" for key in ordered for other in others(key)))
