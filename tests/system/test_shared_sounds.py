"""One sound in both recordings must not get an impostor accepted."""

import numpy as np
import pytest
import soundfile
from helpers import shared

from svtk import load_system
from svtk.system.calibration import shared_sounds


def test_the_concentration_is_the_best_components_share(rng):
    models, tests = (rng.normal(size=(count, 64, 5)).astype(np.float32) for count in (3, 4))
    pairs = tuple(np.tile(np.indices((3, 4)).reshape(2, -1), 7))
    for model, test, found in zip(*pairs, shared_sounds.concentration([(models, tests)], pairs), strict=True):
        blocks = zip(models[model], tests[test], strict=True)
        agreement = sorted((a @ b) * (a @ b / np.linalg.norm(a) / np.linalg.norm(b)) ** 2 for a, b in blocks)
        assert found == pytest.approx(sum(agreement[-2:]) / np.abs(agreement).sum(), rel=1e-4)


def with_sound(samples, rate, kind, start):
    """A sound every 1.3 s, 12 dB under the speech."""
    time = np.arange(len(samples)) / rate
    since = (time + start) % 1.3
    if kind == "chime":
        sound = sum(np.sin(2 * np.pi * pitch * since) for pitch in (830, 1710, 2940)) * np.exp(-12 * since)
    else:
        sound = sum(np.sin(2 * np.pi * k * (520 * since - 150 * since**2)) for k in range(1, 6)) * (since < 0.3)
    return samples + sound * samples.std() / sound.std() / 4, rate


def judged(first, second, monkeypatch):
    """The verdict, and what it is without the guard."""
    system = load_system()
    guarded = system.verify(first, second)
    monkeypatch.setattr(shared_sounds, "WIDTH", np.inf)
    return guarded, system.verify(first, second)


@pytest.mark.parametrize("kind", ["chime", "whine"])
def test_two_men_beside_one_sound_are_not_one_man(kind, monkeypatch):
    first, second = (soundfile.read(shared("faults/audio") / f"clean-{who}.wav") for who in "xy")
    guarded, unguarded = judged(with_sound(*first, kind, 0), with_sound(*second, kind, 0.3), monkeypatch)
    assert unguarded and not guarded and "in both recordings" in guarded.notes[0]


def test_a_cosine_is_doubted_if_it_comes_from_a_few_components_and_only_then(rng):
    system = load_system()
    sides = np.zeros(3, system.side_type)
    sides["seconds"] = 10
    for number in system.used(wide=False):
        model, spread, few = rows = rng.normal(size=(3, system.branches[number].size))
        spread += 0.15 * model
        few[: len(few) // 20] = 3 * model[: len(few) // 20]
        sides[f"branch{number}"] = rows
    of_spread, of_few = shared_sounds.trust(system, sides, sides, (np.array([0, 0]), np.array([1, 2])))
    assert of_spread == 1 and of_few < 0.05


def test_a_true_speaker_loses_nothing(monkeypatch):
    files = sorted(min(shared("librispeech-slice").glob("dev-clean/*/*")).glob("*.flac"))
    guarded, unguarded = judged(files[:-1], files[-1], monkeypatch)
    assert guarded and guarded.llr == pytest.approx(unguarded.llr, rel=0.02) and not guarded.notes
