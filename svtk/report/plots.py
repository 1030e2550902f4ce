"""What all plots share: their look and their files. Also the histograms of scores."""

import io
import re
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from svtk.errors import InputError
from svtk.io.files import all_or_nothing, open_output

FORMATS = ("png", "pdf", "svg")
Pair = tuple[float, float]


def new_axes(title: str, size: Pair, count: int = 1) -> tuple[Figure, list[Axes]]:
    """A figure of (width, height) inches, with `count` gridded axes side by side."""
    figure = Figure(size, layout="constrained")
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    points = 10 if size[0] / count > 4 else 8  # papers set their figures' text at 8 points
    if title:
        (panels[0].set_title if count == 1 else figure.suptitle)(title, size=points + 2, parse_math=False)  # never TeX
    for axes in panels:
        axes.grid(color="0.9")
        axes.set_axisbelow(True)
        axes.tick_params(labelsize=points)
        for label in (axes.xaxis.label, axes.yaxis.label):
            label.set(fontsize=points, parse_math=False)
    return figure, panels


def key_entry(label: str, **style: Any) -> Line2D:
    """A line or a marker for a legend to show; grey unless it is given a colour."""
    return Line2D([], [], label=label, **{"color": "0.4", **style})


def add_legend(axes: Axes, handles: Sequence[Artist], **placing: Any) -> None:
    """A legend whose labels stay text, whatever they hold."""
    labels = [f" {handle.get_label()}" for handle in handles]  # a leading _ would hide one
    points = 0.85 * float(axes.xaxis.label.get_fontsize())
    for text in axes.legend(handles, labels, fontsize=points, handletextpad=0.4, **placing).get_texts():
        text.set_parse_math(False)


def histograms(scores: np.ndarray, targets: np.ndarray, title: str) -> Figure:
    """The densities of the target and the nontarget scores."""
    figure, (axes,) = new_axes(title, (6, 3.6))
    axes.set(xlabel="Score", ylabel="Density")
    edges = np.histogram_bin_edges(scores, 70)
    for name, values in (("nontargets", scores[~targets]), ("targets", scores[targets])):
        axes.stairs(np.histogram(values, edges, density=True)[0], edges, fill=True, alpha=0.6, label=name)
    axes.legend()
    return figure


def render(figure: Figure, form: str) -> bytes:
    """The file of a plot, in one of FORMATS. Equal plots are equal files."""
    data = io.BytesIO()
    undated = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
    # Publishers refuse Type 3 fonts, which are matplotlib's default; 42 embeds TrueType.
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(data, format=form, dpi=max(120, 720 / figure.get_figwidth()), metadata=undated[form])
    if form != "svg":
        return data.getvalue()
    # An SVG's ids are random, unless a global setting of matplotlib's is changed.
    ids: dict[bytes, int] = {}
    return re.sub(
        rb"""(?<=["#])[mp][0-9a-f]{10}(?=[")])""", lambda id: b"id%d" % ids.setdefault(id[0], len(ids)), data.getvalue()
    )


def format_of(path: str) -> str:
    """The one of FORMATS that a file's name ends in."""
    if (form := path.rpartition(".")[2].lower()) not in FORMATS:
        raise InputError(f"{path}: expected a name that ends in .png, .pdf or .svg")
    return form


@all_or_nothing()
def save(figure: Figure, paths: Sequence[str]) -> list[bytes]:
    """Write a plot into each file, in the format of its name, and return the files' contents."""
    contents = [render(figure, form) for form in list(map(format_of, paths))]
    for path, content in zip(paths, contents, strict=True):
        with open_output(path) as file:
            file.write(content)
    return contents
