import csv
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import lines_of, text

from svtk.errors import InputError
from svtk.io.trials import read_scores, write_scores
from svtk.metrics.detection import Costs
from svtk.metrics.measure import measure
from svtk.report.conditions import condition_rows
from svtk.report.text import with_interval
from svtk.report.writing import write_report


def test_errors_by_condition_and_duration_by_hand():
    columns = ["far"] * 4 + ["clean"] * 2 + ["one channel"], [20] * 7, [1, 1, 1, 4, 4, 4, 4], [1, 1, 0, 0, 1, 0, 0]
    tables = condition_rows(*map(np.array, columns), np.array([3, 2, 2.5, -1, 9, -9, 5]), Costs())
    errors = {
        name: (row.get("miss_percent"), row["false_accept_percent"])
        for table in tables.values()
        for name, row in table.items()
    }
    assert list(errors) == ["far", "clean", "one channel", "under 2", "4 to 8", "16 to 32"]
    assert list(errors.values())[:5] == [(50, 50), (0, 0), (None, 100), (50, 100), (0, pytest.approx(100 / 3))]
    assert tables["Condition"]["clean"]["cllr"] == pytest.approx(np.log2(1 + np.exp(-9)))


def test_conditions_of_one_family_stand_together():
    names = np.array(["plain", "shared: room", "two channels", "shared: hum"])
    tables = condition_rows(names, *np.ones((4, 4)), Costs())
    assert list(tables["Condition"]) == ["plain", "shared: hum", "shared: room", "two channels"]


def test_a_figure_that_rounds_to_zero_has_no_sign():
    figures = {"min_dcf_raw": -1e-6, "min_dcf_raw_interval": [-0.001, -1e-7]}
    assert with_interval(figures, "min_dcf_raw") == "0.0000 [-0.0010, 0.0000]"


def test_the_library_writes_a_report_with_conditions_and_one_name_for_each_cost(rng):
    rows = [(f"m{m} t{t}", m == t // 3, rng.normal(4 * (m == t // 3) - 2, 2)) for m in range(6) for t in range(18)]
    key = text("exp/data/dev/trials", *(f"{pair} {int(same)}" for pair, same, _ in rows))
    scores = text("exp/scores/dev/final", *(f"{pair} {score}" for pair, _, score in rows))
    header = "condition\tenroll_seconds\ttest_seconds\ttarget\tllr"
    text("exp/by.tsv", header, *(f"<echo>\t30\t2.5\t{int(same)}\t{score}" for _, same, score in rows))
    top = 'title = "T"', 'main = "final"', "calibrated_on_dev = true", 'conditions = "by.tsv"'
    write_report(text("toml", *top, "[[table]]", 'title = "S"', 'rows = [["final", "final"]]'), "exp", Costs(), 20)

    expected, lines = measure(scores, key), lines_of("exp/results.txt")
    assert lines[0].startswith(f"On dev, final has an EER of {expected.eer_percent:.2f}% [")
    assert "raw minDCF" in lines[3] and f"{expected.min_dcf / 10:.4f} [" in lines[4]
    (row,) = csv.DictReader(lines_of("exp/tables/s-dev.csv"))
    assert float(row["EER % low"]) < float(row["EER %"]) == expected.eer_percent < float(row["EER % high"])
    assert len(list(Path("exp/tables").glob("*.tex"))) == len(list(Path("exp/tables").glob("*.csv"))) == 5
    at = lines.index("Calibration: dev")
    assert (lines[at + 2].split()[1], lines[at + 3].split()[1]) == ("minDCF", f"{expected.min_dcf:.4f}")
    final = json.loads(Path("exp/results.json").read_text())["dev"]["final"]
    assert final["by_condition"]["<echo>"]["cllr"] == final["by_test_seconds"]["2 to 4"]["cllr"] == expected.cllr
    page = Path("exp/report.html").read_text()
    assert "dev has 18 target trials, from 6 speakers, and 90 nontarget trials." in page
    assert "Tippett" in page and "&lt;echo&gt;" in page and "<echo>" not in page
    assert page.index("On dev, final") < page.index("<img") < page.index("<table")


@pytest.mark.parametrize("lines", [["calibrated = true"], ["[[table]]", 'title = "S"', "rows = []", 'basline = "a"']])
def test_a_misspelt_key_of_the_layout_is_refused(lines):
    with pytest.raises(InputError, match=f"found '{lines[-1].split()[0]}'"):
        write_report(text("toml", 'title = "T"', 'main = "final"', *lines), "exp", Costs())


@pytest.mark.parametrize(("method", "are_ratios"), [("calibration", True), ("cosine", False)])
def test_a_key_and_scores_are_enough_and_their_record_says_whether_they_are_ratios(rng, method, are_ratios):
    layout = text("toml", 'title = "T"', 'main = "mine"')
    with pytest.raises(InputError, match="data/eval/trials"):
        write_report(layout, "exp", Costs())
    pairs = {f"m{m} t{t}": m == t for m in range(4) for t in range(4)}
    text("exp/data/eval/trials", *(f"{pair} {'target' if same else 'nontarget'}" for pair, same in pairs.items()))
    text("exp/data/dev/trials", "a b", "a c")
    scores = read_scores(text("plain", *(f"{pair} {rng.normal(3 * same)}" for pair, same in pairs.items())))
    write_scores("exp/scores/eval/mine", *scores, {"method": method})
    write_report(layout, "exp", Costs(), 0)
    report = Path("exp/results.txt").read_text()
    assert ("Calibration: eval" in report, "uncalibrated" in report) == (are_ratios, not are_ratios)
    assert "dev has no key" in report


@pytest.mark.parametrize(("rival", "finding"), [("poor", "clearly lower"), ("good", "clearly higher"), ("twin", "not")])
def test_the_verdict_says_how_the_main_system_stands_to_its_baseline(rng, rival, finding):
    pairs = {f"m{m} t{t}": m == t // 8 for m in range(10) for t in range(80)}
    text("exp/data/eval/trials", *(f"{pair} {int(same)}" for pair, same in pairs.items()))
    noise = rng.normal(size=len(pairs))
    for name, gap in (("poor", 0), ("mine", 2), ("twin", 2), ("good", 9)):
        text(f"exp/scores/eval/{name}", *map("{} {}".format, pairs, noise + gap * np.array([*pairs.values()])))
    table = "[[table]]", 'title = "../S"', f'baseline = "{rival}"', 'rows = [["mine", "ours"]]'
    write_report(text("toml", 'title = "T"', 'main = "mine"', *table, *table), "exp", Costs(), 100)
    assert f"Against {rival}, its EER is {finding}" in lines_of("exp/results.txt")[0]
    assert sorted(path.name for path in Path("exp").rglob("*.csv")) == ["s-eval-2.csv", "s-eval.csv"]
