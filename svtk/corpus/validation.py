"""Missing and unusable parts of a corpus, found before any training."""

from svtk.corpus.dataset import DataSet
from svtk.corpus.problems import Problems
from svtk.errors import InputError, located
from svtk.io.audio import Shape, check_length, choose_channel
from svtk.io.files import is_command, permit_command
from svtk.metrics.detection import require_both_classes


def check_audio(data: DataSet, problems: Problems, sample_rate: int = 0) -> None:
    """Silence and a damaged stream are found later, by the front end."""
    shapes: dict[str, Shape] = {}
    for key in data.utterance_ids():
        with problems.collecting("missing or unreadable audio", f"{data.name}: {key!r}"):
            utterance = data.utterance(key)
            path = utterance.source.path
            if is_command(path):
                permit_command(path)
                continue
            shape = shapes[path] = shapes.get(path) or check_length(path)
            with located(path):
                choose_channel(utterance.source.channel, shape.channels)
                utterance.span(shape.frames, shape.rate)
                if shape.rate < sample_rate:
                    raise InputError(f"expected a sample rate of {sample_rate} Hz or more, found {shape.rate} Hz")
                if not shape.frames:
                    raise InputError("expected samples, found none")


def check_models_known(data: DataSet, problems: Problems) -> None:
    if data.trials and data.models:
        unknown = [model for model in data.trials.models if model not in data.models]
        problems.add_ids(data.name, unknown, "model(s) of the trials not in the enrolment list", data.models)


def check_classes(data: DataSet, problems: Problems) -> None:
    if data.targets is not None:
        with problems.collecting("one class", f"{data.name}: the key"):
            require_both_classes(data.targets)


def check_ids(data: DataSet, problems: Problems) -> None:
    """For a Kaldi directory, whose lists were not joined by us."""
    known = dict.fromkeys(data.utterance_ids())
    source = "segments" if data.segments else "wav.scp"
    enrolled = [utterance for utterances in data.models.values() for utterance in utterances]
    for what, names in (("enrolment", enrolled), ("trial", data.trials.tests if data.trials else [])):
        missing = list(dict.fromkeys(name for name in names if name not in known))
        problems.add_ids(data.name, missing, f"{what} id(s) with no audio in {source}", known)
