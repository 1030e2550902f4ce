from pathlib import Path

import matplotlib
import numpy as np
from helpers import refused, svtk, text
from scipy.stats import norm

from svtk.metrics.detection import Costs, Curve
from svtk.report import plots


def test_gaussian_scores_give_a_straight_det_line_with_its_points_on_it():
    quantiles = norm.ppf((np.arange(20000) + 0.5) / 20000)
    curve = Curve.of(np.concatenate([quantiles + 2, quantiles]), np.arange(40000) < 20000)
    line, eer, best = (drawn.get_xydata() for drawn in plots.det({"x": curve}, Costs()).axes[0].lines[:3])
    for points in (line[np.abs(line).max(1) < 2.5], best):
        np.testing.assert_allclose(points.sum(1), -2, atol=0.01)
    np.testing.assert_allclose(eer, [[-1, -1]], atol=0.001)


def test_plot_det_writes_three_formats_and_labels_stay_text():
    inputs = text("key", "a x target", "a y nontarget"), text("one", "a x 1", "a y 0"), text("two", "a x 0", "a y 0")
    svtk("plot-det", *(f"--output=d.{form}" for form in plots.FORMATS), r"--label=$\oops$", "--label=_<b>", *inputs)
    assert [Path(f"d.{form}").read_bytes()[:4] for form in plots.FORMATS] == [b"\x89PNG", b"%PDF", b"<?xm"]
    assert "_&lt;b&gt;" in Path("d.svg").read_text()
    refused("plot-det", "--output=d.jpg", *inputs, says=["d.jpg", ".png"])


def test_a_tippett_plot_shows_the_share_of_each_class_above_each_ratio():
    quantiles = norm.ppf((np.arange(20000) + 0.5) / 20000)
    curve = Curve.of(np.concatenate([quantiles + 2, quantiles]), np.arange(40000) < 20000)
    for line, mean in zip(plots.tippett(curve, Costs(), "").axes[0].lines, (0, 2), strict=False):
        x, y = line.get_xydata().T
        np.testing.assert_allclose(y, 100 * norm.sf(x * np.log(10), mean), atol=0.01)


def test_equal_plots_are_equal_files_with_no_global_setting():
    curve = Curve.of(np.arange(4.0), np.array([False, True, False, True]))
    first, second = (plots.render(plots.det({"x": curve}, Costs(), r"$\oops$"), "svg") for _ in range(2))
    assert first == second
    assert matplotlib.rcParams["text.parse_math"] and matplotlib.rcParams["svg.hashsalt"] is None
