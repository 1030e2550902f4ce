"""recipes/xvector, on a small synthetic corpus with a tiny network."""

from pathlib import Path

from helpers import svtk, text, wav
from sounds import distinct_voice, pcm

from svtk import load_system, measure
from svtk.seeding import generator

TINY = "steps=120 batch=24 learning-rate=0.01 planes=4 width=32 blocks=1 size=16 min-seconds=0.8 max-seconds=0.8"


def test_both_systems_beat_chance_and_the_system_folder_holds_the_network():
    svtk("make-synthetic-corpus", "--speakers=10", "--seconds=3", "corpus")
    for path in Path().glob("corpus/audio/*/*.wav"):
        talker = distinct_voice(generator(0, path.name.partition("-")[0]))
        wav(path, pcm(talker.speak(generator(0, path.name), 3)))
    text("conf/xvector.conf", *(f"--{each}" for each in TINY.split()), "--clean-share=0.8", "--codec-share=0")
    small = "--set=calibrate-system.channels=3", "--set=report.bootstrap=20"
    svtk("recipe", "xvector", "--nj=1", "--conf=conf", *small, "corpus", "exp")
    for system in ("xvector-cosine", "xvector-plda"):
        assert measure(f"exp/scores/eval/{system}", "exp/data/eval/trials").eer_percent < 30
        assert system in Path("exp/report.html").read_text()
    system = load_system("exp/system")
    assert system.calibrations and system.analysers[0].content.tobytes() == Path("exp/xvector/final.onnx").read_bytes()
