from pathlib import Path

import matplotlib
import numpy as np
import pytest
from helpers import refused, svtk, text
from llreval.bayes_error_rate import fast_Bayes_error_rate
from llreval.cllr import cross_entropy
from llreval.pav_rocch import PAV, ROCCH
from scipy.special import expit
from scipy.stats import norm

from svtk.io.trials import read_scores, write_scores
from svtk.metrics.detection import Costs, Curve
from svtk.report import plots
from svtk.report.calibration_plots import calibration
from svtk.report.det_plot import det


def test_gaussian_scores_give_a_straight_det_line_with_its_points_on_it():
    quantiles = norm.ppf((np.arange(20000) + 0.5) / 20000)
    curve = Curve.of(np.concatenate([quantiles + 2, quantiles]), np.arange(40000) < 20000)
    line, eer, best = (drawn.get_xydata() for drawn in det({"x": curve}, Costs()).axes[0].lines[:3])
    for points in (line[np.abs(line).max(1) < 2.5], best):
        np.testing.assert_allclose(points.sum(1), -2, atol=0.01)
    np.testing.assert_allclose(eer, [[-1, -1]], atol=0.001)


def test_plot_det_writes_three_formats_and_labels_stay_text():
    inputs = text("key", "a x target", "a y nontarget"), text("one", "a x 1", "a y 0"), text("two", "a x 0", "a y 0")
    svtk("plot-det", *(f"--output=d.{form}" for form in plots.FORMATS), r"--label=$\oops$", "--label=_<b>", *inputs)
    assert [Path(f"d.{form}").read_bytes()[:4] for form in plots.FORMATS] == [b"\x89PNG", b"%PDF", b"<?xm"]
    assert "_&lt;b&gt;" in Path("d.svg").read_text()
    refused("plot-det", "--output=d.jpg", *inputs, says=["d.jpg", ".png"])
    refused("plot-det", "--output=e.png", "--limits=40,1", *inputs, says=["LOW,HIGH"])
    refused("plot-det", "--output=e.png", "--bands", *inputs, says=["no bands", "speakers"])


def test_a_tippett_plot_shows_the_share_of_each_class_above_each_ratio():
    quantiles = norm.ppf((np.arange(20000) + 0.5) / 20000)
    curve = Curve.of(np.concatenate([quantiles + 2, quantiles]), np.arange(40000) < 20000)
    for line, mean in zip(calibration({"x": curve}, ["tippett"], Costs()).axes[0].lines, (2, 0), strict=False):
        x, y = line.get_xydata().T
        np.testing.assert_allclose(y, 100 * norm.sf(x * np.log(10), mean), atol=0.01)


def test_equal_plots_are_equal_files_with_no_global_setting():
    curve = Curve.of(np.arange(4.0), np.array([False, True, False, True]))
    for form in ("svg", "pdf"):
        first, second = (plots.render(det({"x": curve}, Costs(), r"$\oops$"), form) for _ in range(2))
        assert first == second
    assert b"/Type3" not in first and b"/FontFile2" in first and matplotlib.rcParams["pdf.fonttype"] == 3
    assert matplotlib.rcParams["text.parse_math"] and matplotlib.rcParams["svg.hashsalt"] is None


def test_limits_and_size_are_kept_and_no_ticks_collide():
    curve = Curve.of(np.arange(4.0), np.array([False, True, False, True]))
    figure = det({"x": curve}, Costs(), size=(3, 2.5), limits=(0.01, 40), miss_limits=(1, 80))
    figure.draw_without_rendering()
    axes = figure.axes[0]
    assert list(figure.get_size_inches()) == [3, 2.5]
    assert 100 * norm.cdf([*axes.get_xlim(), *axes.get_ylim()]) == pytest.approx([0.01, 40, 1, 80])
    boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
    assert len(boxes) > 4 and all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize("digits", [0, 6])  # few digits make ties
def test_the_ece_and_ape_curves_are_llrevals(rng, digits):
    labels = np.arange(900) < 200
    scores = rng.normal(5 * labels - 2.01, 3).round(digits) + 0.013  # no score is at a threshold
    ece, ape = (axes.lines for axes in calibration({"x": Curve.of(scores, labels)}, ["ece", "ape"], Costs()).axes)
    pav = PAV(scores, labels.astype(int))
    llrs, targets, nontargets = pav.llrs()
    priors = expit(ece[0].get_xdata() * np.log(10))
    classes = (
        (scores[labels], scores[~labels]),
        (np.repeat(llrs, targets), np.repeat(llrs, nontargets)),
        np.zeros((2, 1)),
    )
    for line, sides in zip(ece, classes, strict=True):
        np.testing.assert_allclose(line.get_ydata(), [cross_entropy(*sides, prior) for prior in priors], rtol=1e-9)
    log_odds = ape[0].get_xdata()
    np.testing.assert_allclose(ape[0].get_ydata(), fast_Bayes_error_rate(scores, labels, log_odds), rtol=1e-9)
    np.testing.assert_allclose(ape[1].get_ydata(), ROCCH(pav).Bayes_error_rate(log_odds), rtol=1e-9)


def test_plot_calibration_warns_of_scores_that_are_known_not_to_be_ratios():
    key, plain = text("key", "a x target", "a y nontarget"), text("plain", "a x 1", "a y -1")
    write_scores("cosines", *read_scores(plain)[:2], {"method": "cosine"})
    warnings = svtk("plot-calibration", "--output=c.svg", "--plot=ece", key, plain, "cosines").stderr.splitlines()
    assert len(warnings) == 1 and "cosines" in warnings[0]
    assert f"plain: Cllr {np.log2(1 + np.exp(-1)):.3f}, minCllr 0.000" in Path("c.svg").read_text()
