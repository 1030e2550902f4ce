"""Audio to features, with speech labels and augmentation on the way."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from svtk.audio.sound import Audio
from svtk.augment.transforms import Augmentation
from svtk.errors import InputError, NoSpeech, located
from svtk.frontend.pipeline import extract
from svtk.frontend.settings import FrontEnd
from svtk.io.files import all_or_nothing
from svtk.io.provenance import Record
from svtk.io.tables.writing import write_table
from svtk.io.text import write_lines
from svtk.seeding import generator
from svtk.stages.audio.augmentation import Copies, Copy, speakers_of, write_records
from svtk.stages.audio.recordings import Recordings
from svtk.stages.audio.speech import frame_times, open_labels, write_seconds
from svtk.stages.inputs import open_features
from svtk.stages.speakers import read_speakers

log = logging.getLogger(__name__)


@all_or_nothing()
def extract_features(
    wavs: str, feats: str, front_end: FrontEnd, *,
    segments: str | None = None, speech: str | None = None, skip_bad: bool = False,
    speed: float = 1.0, mu_law_share: float = 0.0, seed: int = 0,
    copies: Copies | None = None, utt2spk: Sequence[str] = (),
    write_utt2spk: str | None = None, write_augmentations: str | None = None,
    write_utt2dur: str | None = None, write_utt2speech: str | None = None,
) -> None:  # fmt: skip
    """Write the table `feats`: (speech frames, D) for each utterance of `wavs`, or else for each of its `copies`.

    `speech` is labels to use in place of the detector: a table such as Kaldi's vad.scp, or an RTTM file. A copy
    with no speech, such as a crop of a pause, is left out.
    """
    if copies and speed != 1:
        raise InputError("--speed cannot go with --copies; give the copies' speeds with --speeds")
    if bool(utt2spk) != bool(write_utt2spk) or (not copies and (utt2spk or write_augmentations)):
        raise InputError("--utt2spk and --write-utt2spk go together; they and --write-augmentations need --copies")
    recordings, speakers = Recordings.open(wavs, segments, skip_bad), read_speakers(utt2spk)
    labels = open_labels(speech, recordings, segments, front_end)
    done: list[Copy] = []
    durations, spoken = {}, {}

    def features(copy: Copy, original: Audio, audio: Audio) -> np.ndarray:
        # The speed is part of the draw, so that the copies of one recording differ in coding too.
        mu_law = mu_law_share > 0 and generator(seed, f"{copy.key} {speed}").random() < mu_law_share
        mask = None
        if labels and len(audio.samples):
            times = copy.start(original) + frame_times(audio, front_end, speed) * copy.augmentation.speed
            mask = labels.at(copy.source, original, times)
        return extract(audio.samples, audio.rate, front_end, speed, mu_law, mask)

    def versions(key: str, original: Audio) -> list[tuple[Copy, float, np.ndarray]]:
        # Before any copy too: added noise would make a silent utterance pass for speech.
        whole = Copy(key, key, Augmentation())
        frames = features(whole, original, original)
        if not copies:
            return [(whole, original.seconds / speed, frames)]
        results = []
        for copy in copies.of(key, original.seconds):
            audio = copy.apply(original)
            try:
                results.append((copy, audio.seconds, features(copy, original, audio)))
            except NoSpeech as error:
                log.info("left out %r: %s", copy.key, error)
        return results

    def extracted() -> Iterator[tuple[str, np.ndarray]]:
        for copy, seconds, frames in recordings.map(versions):
            if write_utt2spk or write_augmentations:
                done.append(copy)
            durations[copy.key] = seconds
            spoken[copy.key] = len(frames) * front_end.shift_samples / front_end.sample_rate
            yield copy.key, frames

    write_table(feats, Record("features", front_end.record()), extracted())
    write_seconds(write_utt2dur, durations)
    write_seconds(write_utt2speech, spoken)
    if write_utt2spk:
        write_lines(write_utt2spk, map(" ".join, speakers_of(done, speakers).items()))
    if write_augmentations:
        write_records(write_augmentations, done)


@all_or_nothing()
def contaminate(data: str, feats: str, mixed: str, *, share: float = 0.2, seed: int = 0) -> None:
    """Write the table `mixed`: each model's frames, with the last `share` of them replaced by another speaker's."""
    from svtk.corpus.contamination import choose_intruders, mix
    from svtk.corpus.dataset import load_data_dir

    dataset, table = load_data_dir(data, need_audio=False), open_features(feats)
    with located(data):
        intruders = choose_intruders(dataset, seed)

    def joined(model: str) -> np.ndarray:
        return np.concatenate([table[utterance] for utterance in dataset.models[model]])

    mixtures = ((model, mix(joined(model), joined(other), share)) for model, other in intruders.items())
    log.info("%d enrolments done", write_table(mixed, table.record, mixtures))
