"""Missing and unusable parts of a corpus, found before any training."""

from collections.abc import Container

import numpy as np

from svtk.audio.channels import choose_channel
from svtk.audio.decoder import Shape
from svtk.audio.reading import check_length, read_audio, read_start, require_side
from svtk.audio.sound import FULL_SCALE
from svtk.audio.source import Source
from svtk.corpus.dataset import DataSet
from svtk.corpus.problems import Problems
from svtk.errors import InputError, located
from svtk.frontend.speech import SILENCE_DBFS
from svtk.io.files import is_command, permit_command
from svtk.metrics.detection import require_both_classes

MIN_SECONDS = 0.02  # the shortest frame in conf/


def _is_faint(samples: np.ndarray) -> bool:
    """Samples that span 2 L have a standard deviation of at most L, so none of their frames can pass for speech."""
    span = float(samples.max()) - float(samples.min()) if len(samples) else 0  # a damaged stream may give none
    return span < 2 * FULL_SCALE * 10 ** (SILENCE_DBFS / 20)


def _refuse_dead_side(source: Source) -> None:
    """The first second clears nearly every recording, so that few are decoded whole."""
    if _is_faint(read_start(source.path, source.track)[:, source.channel or 0]) and _is_faint(read_audio(source)[0]):
        raise InputError(f"{source.path}: no speech: nothing is above {SILENCE_DBFS:g} dBFS")


def check_audio(data: DataSet, used: Container[str], problems: Problems, sample_rate: int = 0) -> None:
    """All audio must be whole, and the `used` utterances must be able to hold speech.

    A silent segment of a live recording, and a stream that is damaged inside, are found later, by the front end.
    """
    shapes: dict[tuple[str, int | None], Shape] = {}
    probed: set[Source] = set()
    sideless: set[Source] = set()  # files whose channels must hold one source
    for key in data.utterance_ids():
        with problems.collecting("missing or unreadable audio", f"{data.name}: {key!r}"):
            utterance = data.utterance(key)
            path, track = utterance.source.path, utterance.source.track
            if is_command(path):
                permit_command(path)
                continue
            shape = shapes[path, track] = shapes.get((path, track)) or check_length(path, track)
            with located(path):
                choose_channel(utterance.source.channel or 0, shape.channels)
                seconds = len(range(shape.frames)[utterance.span(shape.frames, shape.rate)]) / shape.rate
                if shape.rate < sample_rate:
                    raise InputError(f"expected a sample rate of {sample_rate} Hz or more, found {shape.rate} Hz")
                if key in used and seconds < MIN_SECONDS:
                    raise InputError(f"expected at least a frame of {MIN_SECONDS:g} s, found {seconds:g} s")
            if utterance.source.channel is None and shape.channels > 1 and utterance.source not in sideless:
                sideless.add(utterance.source)
                require_side(utterance.source)
            if key in used and utterance.source not in probed:
                probed.add(utterance.source)
                _refuse_dead_side(utterance.source)


def check_models_known(data: DataSet, problems: Problems) -> None:
    """Every model of the trials must be enrolled, if any is."""
    if data.trials and data.models:
        unknown = [model for model in data.trials.models if model not in data.models]
        problems.add_ids(data.name, unknown, "model(s) of the trials not in the enrolment list", data.models)


def check_classes(data: DataSet, problems: Problems) -> None:
    """A key must have both targets and nontargets."""
    if data.targets is not None:
        with problems.collecting("one class", f"{data.name}: the key"):
            require_both_classes(data.targets)


def check_ids(data: DataSet, problems: Problems) -> None:
    """For a Kaldi directory, whose lists were not joined by us."""
    known = dict.fromkeys(data.utterance_ids())
    source = "features in feats.scp" if data.features else f"audio in {'segments' if data.segments else 'wav.scp'}"
    enrolled = [utterance for utterances in data.models.values() for utterance in utterances]
    for what, names in (("enrolment", enrolled), ("trial", data.trials.tests if data.trials else [])):
        missing = list(dict.fromkeys(name for name in names if name not in known))
        problems.add_ids(data.name, missing, f"{what} id(s) with no {source}", known)
