"""Thresholds, and whom the bootstrap takes for the speakers."""

import numpy as np
import pytest
from helpers import text

from svtk.errors import InputError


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
