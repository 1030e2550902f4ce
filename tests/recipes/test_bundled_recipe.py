"""recipes/bundled, on synthetic voices laid out as the public corpora are."""

from pathlib import Path

import numpy as np
from helpers import ROOT, lines_of, svtk, text, wav
from sounds import pcm, voice

from svtk import load_system


def said(speaker, take, seconds=3):
    return pcm(voice(take, seconds, speaker))


def test_the_recipe_trains_on_the_speakers_and_noises_that_the_manual_names():
    readers = {"dev-other": [0, 1], "train-clean-5": [2], "train-clean-100": [2, 3], "dev-clean": range(4, 10)}
    for subset, speakers in readers.items():
        for speaker, chapter, take in np.ndindex(max(speakers) + 1, 2, 2):
            if speaker in speakers:
                name = f"{speaker}/{chapter}/{speaker}-{chapter}-{take:04d}.flac"
                wav(f"speech/LibriSpeech/{subset}/{name}", pcm(voice(2 * chapter + take, 4, speaker)))
    text("speech/LibriSpeech/SPEAKERS.TXT", "; readers", *(f"{speaker} | F | x" for speaker in range(10)))
    for number, take in np.ndindex(9, 2):
        wav(f"speech/speechocean762/WAVE/SPEAKER{number}/{number}{take}.WAV", said(40 + number, take), format="WAV")
    for language, people in ("de", [20, 21]), ("ru", [22, 23]), ("en", [21]):
        folder, clips = f"speech/commonvoice/{language}", [(who, take) for who in people for take in range(2)]
        text(f"{folder}/validated.tsv", *(f"{who}\t{who}-{take}.mp3\t\t\t\t\tmale\tx" for who, take in clips))
        for who, take in clips:
            wav(f"{folder}/clips/{who}-{take}.mp3", said(who, take))
    for who, count in (30, 2), (31, 2), (32, 6), (33, 6), (34, 14):
        for take in range(count):
            wav(f"speech/commands/word{take}/{who}_nohash_0.wav", said(who, take, 1))
    for who, take in np.ndindex(2, 2):
        wav(f"speech/an4/f{who}/{take}.wav", said(50 + who, take))
        wav(f"speech/more/voices/00000000000{who}/{take}.wav", said(60 + who, take))
    text("speech/commonvoice/fi/validated.tsv", "000000000001ab\tnone.mp3\t\t\t\t\tmale\tx")
    for path in "esc10/001 - Dog bark/3-1-A.ogg", "esc10/001 - Dog bark/4-1-A.ogg", "music/tune.wav":
        wav(f"speech/{path}")
    text("conf/bundled.toml", (ROOT / "conf/demo.toml").read_text())
    for name in "bundled-network", "bundled-network-more":
        text(f"conf/{name}.conf", "--steps=2", "--batch=4", "--planes=2", "--width=8", "--blocks=0", "--size=8")
    small = "--set=bundled-calibration.channels=12", "--set=bundled-detector.steps=1"
    svtk(
        "recipe", "bundled", "--nj=1", "--conf=conf", *small, "--set=bundled-calibration.wrong-rates=5", "speech", "exp"
    )
    assert any(line.startswith("shared: wrong rate") for line in lines_of("exp/conditions.tsv"))

    def speakers(name):
        return {line.split()[1] for line in lines_of(f"exp/data/{name}/model2spk")}

    assert speakers("train") == {*"0123", *(f"SPEAKER{number}" for number in range(1, 8)), "cv-20"}
    assert speakers("train-more") == speakers("train") | {"voices-000000000000"}
    assert speakers("dev/an4") == {"f0", "f1"}
    assert "3-0 3-0-0000-0" in lines_of("exp/data/train/spk2utt")
    assert (speakers("words"), speakers("dev/commands")) == ({"30", "31"}, {"32", "33"})
    assert (speakers("dev/commonvoice"), speakers("dev/speechocean")) == ({"cv-22", "cv-23"}, {"SPEAKER0", "SPEAKER8"})
    assert [path.name for path in Path("exp/data/noise").iterdir()] == ["3-1-A.ogg"]
    assert sum(line.endswith(" target") for line in lines_of("exp/data/dev/librispeech/trials")) == 6 * 2 * 2
    system = load_system("exp/system")
    assert system.calibrations and system.analysers[-1].content.tobytes() == Path("exp/speaker.onnx").read_bytes()
