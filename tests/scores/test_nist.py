"""NIST's costs and submissions. The expected figures are from NIST's own SRE18 scorer (4.3), run on these files."""

from pathlib import Path

import numpy as np
import pytest
from helpers import lines_of, text

from svtk.metrics.measure import measure

COLUMNS = "modelid segmentid side targettype num_enroll_segs phone_num_match gender source_type data_source"


def sre18_files(vast=True):
    """key.tsv, trials.tsv and `scores`, in svtk's ids. The partitions differ in size and in difficulty."""
    rng, key, scores = np.random.RandomState(18), [COLUMNS.split()], []
    for number in range(6000):
        target, three, same, male, voip, video = rng.random_sample(6) < [0.2, 0.3, 0.25, 0.35, 0.2, 0.1 * vast]
        facts = ["13"[int(three)], "NY"[int(same)], "male" if male else "female", "voip" if voip else "pstn", "cmn2"]
        facts = ["n/a", "n/a", facts[2], "afv", "vast"] if video else facts
        model, segment, side = f"{1000 + number % 97}{facts[2][0]}_sre18", f"s{number // 7}_sre18", "ab"[number % 2]
        label = "target" if target else "nontarget"
        key.append([model, segment + (".flac" if video else ".sph"), side, label, *facts])
        score = rng.normal(target * (7 + 2 * three - 3 * voip) + 3 * same + male - 2, 2.5)
        scores.append(f"{model} {segment}_{side.upper()} {score:.9f}")
    text("trials.tsv", *("\t".join(row[:3]) for row in key))
    return text("key.tsv", *map("\t".join, key)), text("scores", *scores[::-1])


def three(found):
    return pytest.approx([found[name] for name in ("eer_percent", "min_dcf", "act_dcf")], abs=1e-5)


def test_sre18_equals_nists_scorer(figures, stage):
    found = figures("--costs=sre18", *sre18_files())
    assert three(found) == [8.852504, 0.561433, 1.098]
    assert three(found["vast"]) == [11.583012, 0.53548, 2.058851]
    assert found["primary_cost"] == pytest.approx(1.578425, abs=1e-5)
    assert "Primary cost" in stage("eval-eer-dcf", "--costs=sre18", "key.tsv", "scores")
    assert three(vars(measure("scores", Path("key.tsv"), costs="sre18"))) == three(found).expected


def test_sre16_equals_nists_scorer_from_the_key_or_from_its_import(figures, stage):
    found = figures("--costs=sre16", *sre18_files(vast=False))
    assert three(found) == [8.696788, 0.566972, 1.078259]
    stage("import-lists", "--key=key.tsv", "data")
    lists = "--conditions=data/conditions", "--spk2gender=data/spk2gender"
    assert three(figures("--costs=sre16", *lists, "data/trials", "scores")) == three(found).expected


def test_the_sexes_count_equally_under_sre16_alone(figures, caplog):
    both = text("both", *(f"m t{n} 9 target" for n in range(3)), "f t -10 target", "m n -9 imp", "f n -9 imp")
    sexes = "--spk2gender", text("sexes", "m m", "f f")
    found = figures("--costs=sre16", *sexes, both, both)
    assert (found["min_dcf"], found["act_dcf"], found["partitioned_by"]) == (0.5, 0.5, ["gender"])
    assert figures("--costs=voxsrc", *sexes, both, both)["threshold"] == pytest.approx(np.log(19))
    assert figures("--costs=voxsrc", *sexes, both, both)["min_dcf"] == 0.25
    assert not caplog.text
    assert figures("--costs=sre16", both, both)["min_dcf"] == 0.25
    assert "none of NIST's partitions" in caplog.text


@pytest.mark.parametrize(
    "listed",
    [
        ["modelid\tsegmentid\tside", "1\tx.sph\tb", "1\ty.flac\ta"],
        ["modelid\tsegment\tside", "1\tx\tb", "1\ty\ta"],
        ["modelid\tsegmentid", "1\tz.sph", "1\ty.flac"],
    ],
)
def test_a_submission_is_nists_own_lines_with_a_ratio_added(stage, listed):
    scores = text("scores", "1 y_A 2.5", "1 x_B -1", "1 z -1")
    written = stage("write-submission", text("trials.tsv", *listed), scores, "-").splitlines()
    assert written == [f"{line}\t{end}" for line, end in zip(listed, ["LLR", "-1", "2.5"], strict=True)]


def test_a_submission_from_a_key_has_no_labels(stage):
    written = stage("write-submission", *sre18_files(), "-").splitlines()
    assert [line.rpartition("\t")[0] for line in written] == lines_of("trials.tsv")
