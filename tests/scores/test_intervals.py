"""Thresholds, and whom the bootstrap takes for the speakers."""

import csv
import json

import numpy as np
import pytest
from helpers import lines_of, text
from scipy.stats import norm

from svtk.errors import InputError
from svtk.metrics.bootstrap import holm, miss_band
from svtk.metrics.speakers import Speakers


@pytest.fixture
def pair_lists(rng):
    """One list of pairs in which no recording repeats, with ids that show the speaker and with ids that do not."""
    own, named, opaque, owners = rng.normal(size=12), [], [], []
    for number in range(1200):
        first, same = number // 2 % 12, number % 2
        second = first if same else (first + rng.integers(1, 12)) % 12
        end = f"{same} {rng.normal(same * (2 + own[first]), 0.5)}"
        named.append(f"wav/id{first}/a{number}.wav wav/id{second}/b{number}.wav {end}")
        opaque.append(f"a{number} b{number} {end}")
        owners += f"a{number} id{first}", f"b{number} id{second}"
    return text("named", *named), text("opaque", *opaque), text("utt2spk", *owners)


def test_a_pair_list_has_speakers_from_its_ids_or_a_map_or_no_interval(pair_lists, figures, stage, caplog):
    named, opaque, utt2spk = pair_lists
    by_ids = figures("--bootstrap=200", named, named)
    by_map = figures("--bootstrap=200", "--utt2spk", utt2spk, opaque, opaque)
    assert by_ids["speakers"] == by_map["speakers"] == 12
    assert by_ids["eer_percent_interval"] == by_map["eer_percent_interval"]
    assert "12 speakers from the ids" in stage("eval-eer-dcf", "--bootstrap=20", named, named)
    assert "eer_percent_interval" not in figures("--bootstrap=200", opaque, opaque) and "--utt2spk" in caplog.text
    with pytest.raises(InputError, match="--utt2spk"):
        stage("compare-systems", opaque, opaque, opaque)
    with pytest.raises(InputError, match="short: no speaker for 'a1'"):
        figures("--bootstrap=200", "--utt2spk", text("short", "a0 x"), opaque, opaque)


def test_thresholds_give_the_errors_that_are_printed_beside_them(pair_lists, figures):
    named = pair_lists[0]
    same, scores = np.loadtxt(named, usecols=(2, 3)).T
    targets, nontargets = scores[same == 1], scores[same == 0]
    found = figures("--false-accept-rate=0.05", "--false-accept-rate=0.0001", named, named)
    at_eer = (targets < found["eer_threshold"]).mean(), (nontargets >= found["eer_threshold"]).mean()
    assert at_eer == pytest.approx([found["eer_percent"] / 100] * 2, abs=1 / 600)
    for point, accepted in zip(found["at_false_accept_rates"], (30, 0), strict=True):
        assert (nontargets >= point["threshold"]).sum() == accepted
        assert point["miss_percent"] == pytest.approx(100 * (targets <= np.sort(nontargets)[-accepted - 1]).mean())
        assert point["miss_percent"] == pytest.approx(100 * (targets < point["threshold"]).mean())
        assert point["miss_percent_interval"][0] < point["miss_percent"] < point["miss_percent_interval"][1]
    low, high = found["at_false_accept_rates"][0]["false_accept_percent_interval"]
    assert 1 < low < 5 < high < 10


def test_one_threshold_gives_each_groups_errors(pair_lists, figures, stage):
    named = pair_lists[0]
    same, scores = np.loadtxt(named, usecols=(2, 3)).T
    groups = np.where(np.arange(1200) < 500, "near", np.where((same == 0) & (np.arange(1200) > 1000), "=odd", "far"))
    text("groups", *(f"{line.rsplit(None, 2)[0]} {group}" for line, group in zip(lines_of(named), groups, strict=True)))
    threshold = np.sort(scores[same == 0])[-40]  # a score at the threshold is accepted
    words = f"--threshold={threshold}", "--conditions=groups", "--bootstrap=100", named, named
    found = figures(*words)
    assert found["at_threshold"]["false_accepts"] == 40
    for group in ("near", "far"):
        at, own = found["by_condition"][group]["at_threshold"], groups == group
        assert at["miss_percent"] == pytest.approx(100 * (scores[own & (same == 1)] < threshold).mean())
        assert at["false_accept_percent"] == pytest.approx(100 * (scores[own & (same == 0)] >= threshold).mean())
        assert at["miss_percent_interval"][0] < at["miss_percent"] < at["miss_percent_interval"][1]
    accepted = (scores[groups == "=odd"] >= threshold).sum()
    rows = {row["trials"]: row for row in csv.DictReader(stage("eval-eer-dcf", "--format=csv", *words).splitlines())}
    assert (rows["'=odd"]["missed %"], rows["'=odd"]["false accepts"]) == ("", str(accepted))


def test_holms_correction_by_hand():
    assert holm([0.04, 0.005, 0.03, 0.01, 0.6]) == pytest.approx([0.09, 0.025, 0.09, 0.04, 0.6])
    assert holm([0.7, 0.6]) == [1, 1]


def test_many_systems_against_a_baseline(rng, stage):
    """Ten are as good as the baseline, and one is far better."""
    pairs = {f"m{m} t{t}": m == t // 4 for m in range(20) for t in range(80)}
    key = text("key", *(f"{pair} {int(same)}" for pair, same in pairs.items()))
    gaps = {"better": 4} | {f"same{number}": 1 for number in range(10)} | {"base": 1}
    for name, gap in gaps.items():
        text(name, *(f"{pair} {rng.normal(gap * same)}" for pair, same in pairs.items()))
    found = json.loads(stage("compare-systems", "--json", "--bootstrap=500", key, *gaps))
    assert [each["system"] for each in found["systems"] if each["eer_percent_clear"]] == ["better"]
    assert found["systems"][0]["eer_percent_corrected_p"] == pytest.approx(11 * 2 / 501)
    alone = json.loads(stage("compare-systems", "--json", "--bootstrap=500", key, "same3", "base"))
    assert alone["eer_percent_corrected_p"] == found["systems"][4]["eer_percent_p"]
    with pytest.raises(InputError, match="440 draws"):
        stage("compare-systems", "--bootstrap=100", key, *gaps)


def test_a_det_band_covers_the_true_curve_at_about_its_stated_rate(rng):
    models, tests = np.indices((40, 160)).reshape(2, -1)
    speakers, targets, rates = Speakers(models, tests // 4, 40), models == tests // 4, np.array([0.02, 0.1, 0.3])
    truth, covered = norm.cdf(norm.isf(rates) - 1.5), []
    for _ in range(60):
        own = 1.5 + 0.7 * rng.normal(size=40)[models] + rng.normal(0, np.sqrt(0.51), len(models))
        low, high = miss_band(np.where(targets, own, rng.normal(size=len(models))), targets, speakers, rates, 100)
        covered.append((low <= truth) & (truth <= high))
    assert 0.88 <= np.mean(covered) <= 0.995
