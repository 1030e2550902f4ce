"""Score files through the command line: measuring, fusing, normalising, calibrating and submitting."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import lines_of, peak_megabytes, refused, scores_of, svtk, text

from svtk.trials import pair_key, split_pair_key

KEY = ["a t1 target", "a t2 nontarget", "é t2 target", "é t1 nontarget"]
SCORES = ["a t1 2", "a t2 1", "é t2 4", "é t1 3"]


def measure(*words):
    return json.loads(svtk("eval-eer-dcf", "--json", *words).stdout)


def test_order_and_the_way_a_file_was_saved_change_nothing():
    clean = measure(text("key", *KEY), text("scores", *SCORES))
    assert [clean[name] for name in ("eer_percent", "min_dcf", "min_dcf_raw", "targets", "nontargets")] == [
        50,
        0.5,
        0.05,
        2,
        2,
    ]
    Path("key").write_text("\ufeff" + " \r\n\r\n".join(KEY).replace(" target", "\tTarget"))
    assert measure("key", text("scores", *SCORES[::-1])) == clean


@pytest.mark.parametrize(
    ("key", "scores", "says"),
    [
        (KEY, [], ["expected 4 trials, found 0"]),
        (KEY, SCORES[:3], ["expected 4 trials, found 3", "é t1"]),
        (KEY, [*SCORES, "a t1 2"], ["scores:5", "duplicate", "a t1"]),
        ([*KEY, KEY[1]], SCORES, ["key:5", "duplicate"]),
        (KEY[::2], SCORES, ["no nontarget"]),
        (KEY[1::2], SCORES, ["no target"]),
        ([*KEY[:3], "é t1 perhaps"], SCORES, ["key:4", "perhaps"]),
        (KEY, ["a t1 2,5", *SCORES[1:]], ["scores:1", "decimal comma"]),
        (KEY, ["a t1 nan", *SCORES[1:]], ["scores:1", "finite"]),
        (KEY, ["a t1", *SCORES[1:]], ["scores:1", "model test score"]),
    ],
)
def test_no_figure_comes_from_a_faulty_file(key, scores, says):
    refused("eval-eer-dcf", text("key", *key), text("scores", *scores), says=says)


def test_a_producer_that_dies_half_way():
    text("key", *KEY)
    refused("eval-eer-dcf", "key", "-", input="a t1 2\na t2 1\n", says=["expected 4 trials, found 2"])
    refused(
        "eval-eer-dcf",
        "key",
        f"head -n 2 {text('scores', *SCORES)}; false |",
        says=["expected 4 trials, found 2", "status 1"],
    )


def test_breakdowns_and_costs():
    text("key", *KEY), text("scores", *SCORES)
    text("conditions", "a t1 tel", "a t2 tel", "é t2 mic", "é t1 tel")
    result = measure(
        "--spk2gender",
        text("sexes", "a M", "é f"),
        "--conditions=conditions",
        "--costs=sre10",
        "--c-miss=5",
        "key",
        "scores",
    )
    assert [result["by_sex"][sex]["eer_percent"] for sex in ("male", "female")] == [0, 0]
    assert (result["by_condition"]["tel"]["eer_percent"], result["by_condition"]["mic"]) == (
        50,
        {"targets": 1, "nontargets": 0},
    )
    assert result["min_dcf_raw"] == pytest.approx(5 * 0.001 / 2)
    assert "female" in svtk("eval-eer-dcf", "--spk2gender=sexes", "--conditions=conditions", "key", "scores").stdout


def test_four_million_scores_fit_in_a_gigabyte():
    with open("key", "w") as key, open("scores", "w") as scores:
        for m in range(2000):
            key.write("".join(f"model{m} test{t} {'non' * (m != t)}target\n" for t in range(2000)))
            scores.write(
                "".join(f"model{t} test{m} {(m == t) * 9e5 + (t * 7919 + m * 104729) % 999983}\n" for t in range(2000))
            )
    assert peak_megabytes("eval-eer-dcf", "key", "scores") < 1000


def test_fusion_joins_by_trial():
    text("one", *SCORES)
    text("two", "é t1 1000", "a t1 2000", "é t2 3000", "a t2 9000")
    assert "200 times" in svtk("fuse", "--weights=3,1", "--output=out", "one", "two").stderr
    assert list(scores_of("out").values()) == [501.5, 2250.75, 753, 252.25]
    text("short", *SCORES[1:])
    for files in (("one", "short"), ("short", "one")):
        refused("fuse", "--output=x", *files, says=["short: expected 4 trials, found 3", "a t1"])
    refused("fuse", "--weights=1", "--output=x", "one", "two", says=["expected 2 weights"])
    refused("merge-scores", "--output=x", text("key", *KEY), "one", "short", says=["short:1", "duplicate"])


@pytest.mark.parametrize(
    ("method", "expected"), [("z", 3 / np.sqrt(8 / 3)), ("t", 1 / np.sqrt(6)), ("s", None), ("as", (2 - 1 / 3) / 2)]
)
def test_score_normalisation_by_hand(method, expected):
    model = ["--model-cohort", text("z", "m c1 0", "m c2 2", "m c3 4", "other c1 99")] * (method != "t")
    test = ["--test-cohort", text("t", "c1 t 1", "c2 t 4", "c3 t 7", "c1 other 99")] * (method != "z")
    svtk("normalise-scores", f"--method={method}", "--top=2", *model, *test, text("raw", "m t 5"), "out")
    assert scores_of("out")["m", "t"] == pytest.approx(expected or (3 / np.sqrt(8 / 3) + 1 / np.sqrt(6)) / 2)


def test_a_paired_comparison_tells_a_real_gap_from_none(rng):
    pairs = [(f"m{m} t{t}", m == t // 4) for m in range(20) for t in range(80)]
    text("key", *(f"{pair} {'target' if same else 'nontarget'}" for pair, same in pairs))
    for name, gap in (("good", 4), ("poor", 1)):
        text(name, *(f"{pair} {rng.normal(gap * same)}" for pair, same in pairs))
    real, none = (
        json.loads(svtk("compare-systems", "--json", "key", "good", other).stdout) for other in ("poor", "good")
    )
    assert real["eer_percent_clear"] and real["eer_percent_interval"][1] < 0
    assert not none["eer_percent_clear"] and none["eer_percent_interval"] == [0, 0]
    figures = measure("--bootstrap=200", "key", "poor")
    assert figures["eer_percent_interval"][0] < figures["eer_percent"] < figures["eer_percent_interval"][1]
    assert measure("--bootstrap=200", text("key", *lines_of("key")[::-1]), "poor") == figures


def test_nist_submissions():
    inputs = text("trials", "4321 kqqc_B", "4321 kqqa"), text("scores", "4321 kqqa 3", "4321 kqqc_B -0.4"), "-"
    assert (
        svtk("write-submission", *inputs).stdout
        == "modelid\tsegmentid\tside\tLLR\n4321\tkqqc\tb\t-0.4\n4321\tkqqa\ta\t3\n"
    )
    old = svtk("write-submission", "--format=sre06", "--spk2gender", text("sexes", "4321 m"), *inputs).stdout
    assert old == "1conv4w n 1conv4w m 4321 kqqc b f -0.4\n1conv4w n 1conv4w m 4321 kqqa a t 3\n"
    for submission in (old, svtk("write-submission", *inputs).stdout):
        svtk("read-submission", "trials", "-", "back", input=submission)
        assert scores_of("back") == scores_of("scores")
    refused("read-submission", "trials", text("empty"), "none", says=["empty", "found none"])


def test_a_submission_comes_back_in_the_ids_that_it_left_with():
    tests = ["s1/1", "s2/1", "s2/1_B", "take.wav", "take_B.wav", "a:b", "../x"]
    text("scores", *(f"m/1.wav {test} {score}" for score, test in enumerate(tests)))
    svtk("read-submission", "scores", "-", "back", input=svtk("write-submission", "scores", "scores", "-").stdout)
    assert scores_of("back") == scores_of("scores")


def test_pair_keys_keep_any_two_ids_apart():
    pairs = [("a,b", "c"), ("a", "b,c"), ("a%2Cb", "c"), ("%", ",")]
    assert [split_pair_key(pair_key(*pair)) for pair in pairs] == pairs
