"""recipes/sre with a network."""

import json

from helpers import ROOT, lines_of, ok, run, scores_of, svtk, text
from networks import network_options

RECIPE = ROOT / "recipes/sre/run.sh"


def test_the_report_has_the_network_the_classical_system_and_their_fusion(tmp_path):
    svtk("make-synthetic-corpus", "--speakers=10", "--seconds=4", "corpus")
    small = ["demo.crops.short.count=200", "calibrate-system.channels=3", "add-network.crops=60", "report.bootstrap=20"]
    words = RECIPE, "--nj=1", "--no-baselines", "--design=demo", *(f"--set={each}" for each in small)

    assert "needs --model" in run(*words, "--model-kind=wespeaker", "corpus", "exp").stderr
    wrong = run(*words, "--model", text("page.onnx", "<html>"), "--model-kind=wespeaker", "corpus", "exp")
    assert wrong.returncode and "expected an ONNX model" in wrong.stderr and not (tmp_path / "exp/data").exists()

    result = ok(*words, *network_options("my net.onnx"), "corpus", "exp")
    assert "network alone" in result.stdout and "warning: no step" not in result.stderr
    results = json.loads((tmp_path / "exp/results.json").read_text())["eval"]
    assert set(results) == {"classical", "network", "final"} and results["final"]["pooled"]["eer_percent"] < 30
    assert all(0 < cosine <= 1 for cosine in scores_of("exp/scores/eval/network").values())
    assert "network=" in svtk("describe", "exp/system").stdout
    assert "network=" not in svtk("describe", "exp/classical-system").stdout


def test_a_dev_set_of_too_few_speakers_is_refused_before_any_training(tmp_path):
    svtk("make-synthetic-corpus", "--speakers=4", "--seconds=1", "corpus")
    for path in tmp_path.glob("corpus/lists/dev.*"):  # one model for each speaker
        text(path, *(line for line in lines_of(path) if line[5:7] != "-2"))
    result = run(RECIPE, "--nj=1", "--no-baselines", "--design=demo", "corpus", "exp")
    assert result.returncode and "a calibration needs target trials" in result.stderr and "Stage 2" not in result.stderr
