"""The public speech behind the bundled system, as Kaldi data directories."""

import os
from collections import defaultdict
from copy import deepcopy
from pathlib import Path

from svtk.audio.reading import probe
from svtk.audio.source import Source
from svtk.corpus.checks.copies import originals
from svtk.corpus.dataset import DataSet, write_data_dir
from svtk.corpus.librispeech import read_speaker_sexes
from svtk.corpus.pairing import with_trials
from svtk.errors import InputError
from svtk.io.files import open_input, open_output
from svtk.io.folders import output_folder
from svtk.io.text import read_lines

# Common Voice's languages that are kept for reporting, and those whose speakers of several clips calibrate.
REPORT_LANGUAGES = "br cnh el en fi ga-IE hi hu ka lv pa-IN rw sv-SE ta th vi".split()  # noqa: SIM905
DEV_LANGUAGES = "ar", "cs", "fy-NL", "id", "kab", "mn", "ru", "tr"
DEV_WORDS = range(6, 14)  # of a speaker in Speech Commands; those with fewer train the detector, and with more report
DEV_LEARNERS = 8  # one in so many of speechocean762's speakers calibrates
_CLIENT_DIGITS = 12  # of a Common Voice speaker's id, which tell them apart
_ENROLLED, _TESTED = 8, 6  # utterances of a dev model, and how many of those are tests


def _sessions(folder: Path, pattern: str) -> dict[Path, list[Path]]:
    sessions = defaultdict(list)
    for path in sorted(folder.glob(pattern), key=str):
        sessions[path.parent].append(path)
    if not sessions:
        raise InputError(f"{folder}: expected files like {pattern} in it, found none")
    return sessions


def _enrol(data: DataSet, model: str, speaker: str, paths: list[Path]) -> None:
    # Speech Commands uses one file name in several folders.
    sources = {f"{path.stem}-{path.parent.name}": Source(os.path.abspath(path)) for path in paths}
    data.recordings |= sources
    data.models[model], data.speakers[model] = list(sources), speaker


def _common_voice(speech: Path) -> dict[str, tuple[str, str, list[Path]]]:
    """Speaker -> language, sex if it is given, and clips. A speaker of any reported language is left out."""
    speakers: dict[str, tuple[str, str, list[Path]]] = {}
    reported = set()
    for folder in _sessions(speech / "commonvoice", "*/validated.tsv"):
        for _, line in read_lines(str(folder / "validated.tsv")):
            fields = line.split("\t")
            if folder.name in REPORT_LANGUAGES:
                reported.add(fields[0])
            elif (clip := folder / "clips" / fields[1]).exists():
                speakers.setdefault(fields[0], (folder.name, fields[6], []))[2].append(clip)
    return {f"cv-{name[:_CLIENT_DIGITS]}": about for name, about in speakers.items() if name not in reported}


def _librispeech_train(speech: Path) -> DataSet:
    """dev-other, train-clean-5, and each other reader's first utterance in train-clean-100."""
    data = DataSet("train")
    for subset in ("dev-other", "train-clean-5", "train-clean-100"):
        known = set(data.speakers.values())
        for chapter, paths in _sessions(speech / "LibriSpeech" / subset, "*/*/*.flac").items():
            if (reader := chapter.parent.name) not in known:
                if subset == "train-clean-100":
                    known.add(reader)
                _enrol(data, f"{reader}-{chapter.name}", reader, paths[:1] if reader in known else paths)
    return data


def _librispeech_dev(speech: Path) -> DataSet:
    """dev-clean. A model is a chapter, and its impostors have its sex."""
    data, sexes = DataSet("librispeech"), read_speaker_sexes(speech / "LibriSpeech" / "SPEAKERS.TXT")
    for chapter, paths in _sessions(speech / "LibriSpeech" / "dev-clean", "*/*/*.flac").items():
        model, reader = f"{chapter.parent.name}-{chapter.name}", chapter.parent.name
        _enrol(data, model, reader, sorted(paths, key=lambda path: -probe(str(path)).frames)[:_ENROLLED])
        data.sexes[model] = sexes[reader]
    return with_trials(data, data.sexes, _TESTED)


def _halved_dev(name: str, speakers: dict[str, tuple[str, list[Path]]]) -> DataSet:
    """For a corpus that names no sessions, from speaker -> group and clips. A model is half of a speaker's clips."""
    data, groups = DataSet(name), {}
    for speaker, (group, paths) in speakers.items():
        same = originals(map(str, paths))  # Speech Commands holds a few files twice
        distinct = list({same[str(path)]: path for path in paths}.values())
        for half in (0, 1):
            _enrol(data, model := f"{speaker}-{half}", speaker, distinct[half::2][:_ENROLLED])
            groups[model] = group
    return with_trials(data, groups, _TESTED)


def _with_more(train: DataSet, speech: Path) -> DataSet:
    """`train`, and the speakers of more/CORPUS/SPEAKER, unless Common Voice's sample has them too."""
    data = deepcopy(train)
    lists = speech.glob("commonvoice/*/validated.tsv")
    sampled = {line[:_CLIENT_DIGITS] for path in lists for _, line in read_lines(str(path))}
    for folder, paths in _sessions(speech / "more", "*/*/*.*").items():
        if folder.name[:_CLIENT_DIGITS] not in sampled:
            _enrol(data, speaker := f"{folder.parent.name}-{folder.name}", speaker, paths)
    return data


def _sets(speech: Path) -> dict[str, DataSet]:
    """By their folders in the output."""
    train, learners, voices = _librispeech_train(speech), {}, {}
    for number, (folder, paths) in enumerate(_sessions(speech / "speechocean762", "WAVE/*/*.WAV").items()):
        if number % DEV_LEARNERS:
            _enrol(train, folder.name, folder.name, paths)
        else:
            learners[folder.name] = "", paths
    for speaker, (language, sex, paths) in _common_voice(speech).items():
        if language in DEV_LANGUAGES and len(paths) > 1:
            voices[speaker] = sex, paths
        else:
            _enrol(train, speaker, speaker, paths)
    words = defaultdict(list)
    for paths in _sessions(speech / "commands", "*/*.wav").values():
        for path in paths:
            words[path.name.split("_")[0]].append(path)
    commands = {speaker: ("", paths) for speaker, paths in words.items() if len(paths) in DEV_WORDS}
    single = DataSet("words")
    for speaker, paths in words.items():
        if len(paths) < DEV_WORDS.start:
            _enrol(single, speaker, speaker, paths)
    # AN4's speakers spell and count at length, so its impostors share their words. A name starts with its sex.
    spellers = {folder.name: (folder.name[0], paths) for folder, paths in _sessions(speech / "an4", "*/*.wav").items()}
    halved = {"commonvoice": voices, "speechocean": learners, "commands": commands, "an4": spellers}
    dev = [_librispeech_dev(speech), *(_halved_dev(name, speakers) for name, speakers in halved.items())]
    return {"train": train, "train-more": _with_more(train, speech), "words": single} | {
        f"dev/{data.name}": data for data in dev
    }


def write_sets(speech: str, out: str) -> None:
    """Write OUT/train, OUT/train-more, OUT/words, OUT/dev/CORPUS and OUT/noise. See docs/how-to/rebuild.md."""
    with output_folder(out):
        for paths in _sessions(Path(speech, "esc10"), "*/[123]-*.ogg").values():  # the other two folds are for tests
            for path in paths:
                with open_input(str(path)) as source, open_output(os.path.join(out, "noise", path.name)) as copy:
                    copy.write(source.read())
        for place, data in _sets(Path(speech)).items():
            write_data_dir(os.path.join(out, place), data)
