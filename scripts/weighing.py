"""What weighing gains and costs on a set of LibriSRE. Usage: weighing.py SYSTEM DATA [CONDITION...].

DATA is a recipe's data/dev or data/eval. Each condition alters the enrolments alone, and is a function below.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.signal import fftconvolve, firwin2, welch

import svtk
from svtk import Audio
from svtk.augment.policy import Policy
from svtk.corpus.contamination import choose_intruders, mix
from svtk.corpus.dataset import load_data_dir
from svtk.metrics.speakers import Speakers
from svtk.seeding import generator
from svtk.system.weighing import weigh

SHARE = 0.2
Files = list[np.ndarray]


@dataclass
class Material:
    """What one model's enrolment can be made from."""

    own: Files
    intruder: np.ndarray  # another speaker of the same sex, at the same level
    session: np.ndarray | None  # a file from another session of the same speaker
    rate: int
    rng: np.random.Generator


@dataclass
class Altered:
    """An enrolment, and for each file the mask of the intruder's samples."""

    files: Files
    foreign: Files = field(default_factory=list)
    has_session: bool = False


def clean(given: Material) -> Altered:
    """As it is."""
    return Altered(given.own)


def end(given: Material) -> Altered:
    """The last fifth is the intruder's, as in recipes/fsvm. That is the last file and mostly some of the one before."""
    own, borders = np.concatenate(given.own), np.cumsum([len(each) for each in given.own[:-1]])
    foreign = mix(np.zeros(len(own), bool), np.ones(1, bool), SHARE)
    return Altered(np.split(mix(own, given.intruder, SHARE), borders), np.split(foreign, borders))


def turns(given: Material) -> Altered:
    """One file, in which the intruder has turns of 2 to 6 s at random places, for a fifth of it."""
    own = np.concatenate(given.own)
    lengths = given.rng.uniform(2, 6, max(1, round(SHARE * len(own) / given.rate / 4)))
    lengths = (lengths / lengths.sum() * SHARE * len(own)).astype(int)
    starts = np.sort(given.rng.integers(len(own) - lengths.sum(), size=len(lengths))) + lengths.cumsum() - lengths
    foreign = np.zeros(len(own), bool)
    for start, length in zip(starts, lengths, strict=True):
        foreign[start : start + length] = True
    own[foreign] = np.resize(given.intruder, lengths.sum())
    return Altered([own], [foreign])


def matched(given: Material) -> Altered:
    """Turns of an intruder with the speaker's long-term spectrum: the same microphone, and less of their own voice."""
    (bins, wanted), (_, found) = (welch(each, 2, nperseg=128) for each in (np.concatenate(given.own), given.intruder))
    given.intruder = fftconvolve(given.intruder, firwin2(129, bins, np.sqrt(wanted / found)), "same")
    return turns(given)


def sessions(given: Material) -> Altered:
    """No intruder: the last file is from another session, where the speaker has one."""
    return Altered([] if given.session is None else [*given.own[:-1], given.session], has_session=True)


def microphones(given: Material) -> Altered:
    """The same, and that file goes through a random equaliser, and by chance a room, noise and the like."""
    if given.session is not None:
        policy = Policy(max_seconds=0, speeds=(1.0,), clean_share=0, equaliser_share=1)
        given.session = policy.draw(given.rng).apply(Audio(given.session, given.rate)).at(given.rate).samples
    return sessions(given)


CONDITIONS: dict[str, Callable[[Material], Altered]] = {
    each.__name__: each for each in (clean, sessions, microphones, end, turns, matched)
}


def main(folder: str, data_dir: str, *conditions: str) -> None:
    """Print a row for each condition."""
    system, data = svtk.load_system(folder), load_data_dir(data_dir)
    trials, targets, intruders = data.trials, data.targets, choose_intruders(data, seed=0)
    speakers = Speakers.from_key(trials, targets).of_model
    speaker = {model: speakers[rows[0]] for model, rows in trials.rows_by_model.items()}

    def read(utterance: str) -> Audio:
        return Audio(*data.utterance(utterance).read())

    def enrolled(model: str) -> Files:
        return [read(utterance).samples for utterance in data.models[model]]

    tests, rate = system.tests([system.analyse(read(test)) for test in trials.tests]), read(trials.tests[0]).rate
    print("condition    models  minDCF  weighed  change %  reported %  intruder listed %  speaker listed %")
    for condition in conditions or CONDITIONS:
        scores, reported, samples = np.full((2, len(trials)), np.nan), [], np.zeros((2, 2))
        for model, rows in trials.rows_by_model.items():
            rng, own, intruder = generator(0, model), enrolled(model), np.concatenate(enrolled(intruders[model]))
            others = [other for other in speaker if speaker[other] == speaker[model] and other != model]
            second = others[rng.integers(len(others))] if others else None
            intruder = intruder * np.concatenate(own).std() / intruder.std()
            altered = CONDITIONS[condition](Material(own, intruder, second and enrolled(second)[0], rate, rng))
            if not altered.files:
                continue
            if altered.has_session:  # LibriSRE's utterances are named after their session
                rows = rows[[not trials.tests[test].startswith(f"{second}-") for test in trials.test_index[rows]]]
            try:
                analysed = [system.analyse(Audio(each.astype(np.float32), rate), weigh=True) for each in altered.files]
            except svtk.NoSpeech:  # a channel has drowned one file, so enroll would refuse it
                continue
            kept, stretches = weigh(system, analysed)
            for row, recordings in enumerate((analysed, kept)):
                pairs = np.zeros_like(rows), trials.test_index[rows]
                scores[row, rows] = system.compare(system.models([recordings]), tests, pairs).values
            reported.append(bool(stretches))
            listed = [np.zeros(len(each), bool) for each in altered.files]
            for each in stretches:
                listed[each.recording - 1][round(each.start * rate) : round(each.end * rate)] = True
            foreign = np.concatenate(altered.foreign or [np.zeros_like(each) for each in listed])
            samples += np.bincount(2 * foreign + np.concatenate(listed), minlength=4).reshape(2, 2)
        used = ~np.isnan(scores[0])
        plain, weighed = (svtk.measure(each[used], targets[used]).min_dcf for each in scores)
        own_share, foreign_share = 100 * samples[:, 1] / np.maximum(samples.sum(1), 1)
        print(
            f"{condition:12} {len(reported):6} {plain:7.4f} {weighed:8.4f} {100 * (weighed / plain - 1):+9.1f}"
            f" {100 * np.mean(reported):11.1f} {foreign_share:18.1f} {own_share:17.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
