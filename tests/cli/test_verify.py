"""The command line of verify, on the system of format version 1."""

import json
import os
import shlex
import sys

import click
import in_process
import numpy as np
import pytest
from helpers import ROOT, ok, refused, run, shell, svtk, text, wav
from sounds import pcm, voice

from svtk import load_system
from svtk.stages.system.packing import pack_system

SYSTEM = ROOT / "tests/io/format1/system"


@pytest.fixture(autouse=True)
def files(scratch):
    for take, name in enumerate("abcd"):
        wav(f"{name}.wav", pcm(voice(take)))


@pytest.fixture
def verify(capfd):
    def printed(line, system=(SYSTEM,)):
        in_process.svtk("verify", *system, *line.split())
        return capfd.readouterr().out

    return printed


def test_the_lines_and_keys_of_0_1_0_are_kept(verify):
    verdict = load_system(SYSTEM).verify("a.wav", "b.wav")
    assert verify("--enroll a.wav --test b.wav").splitlines() == [
        "finding: inconclusive (these recordings cannot tell)",
        f"log-likelihood ratio: {verdict.llr:.4f}",
        f"decision: {verdict.decision} (threshold 2.29 for Cmiss 10, Cfa 1, Ptarget 0.01)",
        f"speech: {verdict.enroll_speech_seconds:.1f} s enrolled, {verdict.test_speech_seconds:.1f} s tested",
    ]
    keys = "score", "llr", "threshold", "decision", "enroll_speech_seconds", "test_speech_seconds"
    expected = {"file": "b.wav", "calibrated": True} | {key: getattr(verdict, key) for key in keys}
    assert json.loads(verify("--enroll a.wav --test b.wav --json")).items() >= expected.items()


def test_without_a_calibration_there_is_no_decision_and_a_note_says_why(verify):
    pack_system("raw", [(f"{SYSTEM}/ubm1.npz", f"{SYSTEM}/projection1.npz")])
    lines = verify("--enroll a.wav --test b.wav --threshold -9", ["raw"]).splitlines()
    assert "(uncalibrated" in lines[0] and lines[1] == "decision: none" and "note: this system has no cal" in lines[3]


def test_the_threshold_is_the_lowest_ratio_that_is_accepted(verify):
    ratio = load_system(SYSTEM).verify("a.wav", "b.wav").llr
    assert f"accept (threshold {ratio:.2f})" in verify(f"--enroll a.wav --test b.wav --threshold {ratio}")
    assert "reject" in verify(f"--enroll a.wav --test b.wav --threshold {ratio + 1e-9}")


def test_each_test_has_its_result_however_the_lists_are_typed(verify):
    expected = [json.loads(verify(f"--enroll a.wav --enroll b.wav --test {name}.wav --json")) for name in "cd"]
    assert expected[0]["llr"] != expected[1]["llr"]
    for words in (
        [SYSTEM, *shlex.split("--enroll a.wav --enroll b.wav --test c.wav --test d.wav")],
        ["--system", SYSTEM, *shlex.split("--enroll a.wav b.wav --test c.wav d.wav")],
        [*shlex.split("--test=c.wav d.wav --enroll=a.wav b.wav"), SYSTEM],
    ):
        assert json.loads(verify("--json", words)) == expected
    blocks = verify("--enroll a.wav --test c.wav d.wav").split("\n\n")
    assert blocks[:2] == [f"test: {n}.wav\n" + verify(f"--enroll a.wav --test {n}.wav").strip() for n in "cd"]


@pytest.mark.parametrize("line", ["", "--store=s", "--speaker=a", "--enroll a.wav --store=s --speaker=a"])
def test_the_known_speaker_is_given_in_one_way(verify, line):
    with pytest.raises(click.UsageError, match="either --enroll"):
        verify(f"{line} --test b.wav")


def test_a_test_without_a_result_is_reported_and_the_others_keep_theirs():
    os.rename(wav("silent.wav", np.zeros(8000)), silent := os.fsdecode(b"caf\xe9\n.wav"))
    words = "verify", SYSTEM, "--enroll", "a.wav", "--test", silent, "absent.wav", "b.wav"
    result = run("svtk", *words, "--json")
    first, second, third = json.loads(result.stdout)
    assert result.returncode == 1 and "no speech" in result.stderr and "absent.wav" in result.stderr
    assert (first["file"], first["llr"], first["decision"]) == (silent, None, None) and "no speech" in first["error"]
    assert second.keys() == third.keys() and third["llr"] == load_system(SYSTEM).verify("a.wav", "b.wav").llr
    assert run("svtk", *words).stdout.startswith("test: caf\\udce9\\n.wav\nno result\n")
    in_process.refused("verify", SYSTEM, "--enroll", "a.wav", "c.wav", "absent.wav", "--test", "b.wav", says=["absent"])


def test_verify_takes_pipes_but_runs_no_file_name():
    words = "verify", SYSTEM, "--enroll", "a.wav", "--test"
    wav("stereo.wav", pcm(np.column_stack([np.resize(voice(2), len(voice(1))), voice(1)])))
    start, expected = f"svtk {shlex.join(map(str, words))}", svtk(*words, "b.wav").stdout
    assert shell(f"{start} - <b.wav").stdout == expected
    piped = "'cat b.wav |' <(cat b.wav) -:B 'cat stereo.wav |:B' stereo.wav:B -:A stereo.wav:A --json <stereo.wav"
    ratios = [each["llr"] for each in json.loads(shell(f"{start} {piped}").stdout)]
    assert ratios == [ratios[4]] * 5 + [ratios[6]] * 2 and f"{ratios[0]:.4f}" in expected
    refused(*words, text("touch ran |"), says=["rename"])
    in_process.refused(*words, "touch ran |:A", says=["rename"])


def test_a_cold_verify_imports_no_heavy_library_and_warns_of_nothing():
    code = "import atexit, sys; from svtk.cli.main import main; atexit.register(lambda: print(*sys.modules)); main()"
    result = ok(sys.executable, "-c", code, "verify", SYSTEM, "--enroll", "a.wav", "--test", "b.wav")
    heavy = {"sklearn", "polars", "matplotlib", "av", "jinja2", "scipy.signal", "scipy.stats", "svtk.system.training"}
    assert "svtk.system.system" in result.stdout and not heavy & set(result.stdout.split())
    assert result.stderr == ""
