"""recipes/bundled, on synthetic voices laid out as the public corpora are."""

from pathlib import Path

import numpy as np
from helpers import ROOT, lines_of, svtk, text, wav
from sounds import pcm, voice

from svtk import load_system


def test_the_recipe_trains_on_the_speakers_and_noises_that_the_manual_names():
    readers = {"dev-other": [0, 1], "train-clean-5": [2], "train-clean-100": [2, 3], "dev-clean": range(4, 10)}
    for subset, speakers in readers.items():
        for speaker, chapter, take in np.ndindex(max(speakers) + 1, 2, 2):
            if speaker in speakers:
                name = f"{speaker}/{chapter}/{speaker}-{chapter}-{take:04d}.flac"
                wav(f"speech/LibriSpeech/{subset}/{name}", pcm(voice(2 * chapter + take, 4, speaker)))
    text("speech/LibriSpeech/SPEAKERS.TXT", "; readers", *(f"{speaker} | F | x" for speaker in range(10)))
    wav("speech/speechocean762/WAVE/SPEAKER0001/01.WAV", pcm(voice(0, 4, 10)), format="WAV")
    for fold in (3, 4):
        wav(f"speech/esc10/001 - Dog bark/{fold}-1-A.ogg")
    text("conf/final.toml", (ROOT / "conf/demo.toml").read_text())
    svtk("recipe", "bundled", "--nj=1", "--conf=conf", "--set=bundled-calibration.channels=4", "speech", "exp")
    sessions = dict(line.split(None, 1) for line in lines_of("exp/data/train/spk2utt"))
    assert list(sessions) == ["0-0", "0-1", "1-0", "1-1", "2-0", "2-1", "3-0", "SPEAKER0001"]
    assert sessions["3-0"] == "3-0-0000"
    assert [path.name for path in Path("exp/data/noise").iterdir()] == ["3-1-A.ogg"]
    assert sum(line.endswith(" target") for line in lines_of("exp/data/dev/trials")) == 6 * 2 * 2
    assert load_system("exp/system").calibrations
