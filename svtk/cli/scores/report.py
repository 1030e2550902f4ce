"""Stages that draw and report."""

import json
import os
import tomllib
from collections import defaultdict
from typing import Any

import click

from svtk.cli.costs import cost_options
from svtk.cli.stage import COUNT, PATH, arguments, stage
from svtk.errors import InputError, located
from svtk.io.files import open_output, remove_output
from svtk.io.text import read_lines, read_map, write_lines
from svtk.io.trials import read_key, read_scores_of
from svtk.metrics.detection import Costs, Curve
from svtk.report.text import align

_METHOD = (
    "minDCF is the raw cost for {costs}. Brackets are 95% intervals from a bootstrap over speakers (given five or "
    "more), and * marks a paired difference whose interval leaves out zero."
)


def _write(path: str, content: bytes) -> None:
    with open_output(path) as file:
        file.write(content)


@stage("plot-det --output det.png data/dev/trials scores/dev/gmm-ubm scores/dev/final")
@arguments("TRIALS SCORES...")
@click.option("--output", type=PATH, multiple=True, required=True, help="A .png, .pdf or .svg file.")
@click.option("--label", multiple=True, help="One for each system. Default: the files' names.")
@click.option("--title", default="", help="Above the plot.")
@cost_options
def plot_det(
    trials: str, scores: tuple[str, ...], output: tuple[str, ...], label: tuple[str, ...], title: str, costs: Costs
) -> None:
    """Draw DET curves on probit axes, with each system's EER and minDCF points."""
    from svtk.report import plots

    names = [os.path.basename(path) for path in scores]
    labels = label or (names if len(set(names)) == len(names) else scores)
    if len(set(labels)) != len(scores) or len(labels) != len(scores):
        raise InputError(f"expected {len(scores)} different labels, found {list(labels)}")
    forms = {path: path.rpartition(".")[2].lower() for path in output}
    if odd := [path for path, form in forms.items() if form not in plots.FORMATS]:
        raise InputError(f"{odd[0]}: expected a name that ends in .png, .pdf or .svg")
    key, targets = read_key(trials)
    systems = {name: read_scores_of(path, key) for name, path in zip(labels, scores, strict=True)}
    with located(trials):
        figure = plots.det({name: Curve.of(values, targets) for name, values in systems.items()}, costs, title)
    for path, form in forms.items():
        _write(path, plots.render(figure, form))


def _read_layout(path: str) -> dict[str, Any]:
    try:
        layout = tomllib.loads("\n".join(line for _, line in read_lines(path)))
        parts = [*layout.setdefault("table", []), *layout.setdefault("figure", [])]
        texts = [layout["title"], layout["main"], *(part["title"] for part in parts)]
        texts += [text for part in parts for row in dict(part["rows"]).items() for text in row]
        if not all(isinstance(text, str) for text in texts):
            raise TypeError("found a value that is not text")
    except (ValueError, KeyError, TypeError) as error:
        expected = "a title, a main system, and tables and figures with a title and [system, label] rows"
        raise InputError(f"{path}: expected {expected}: {error}") from None
    return layout


@stage("report recipes/sre/report.toml exp/sre")
@arguments("LAYOUT EXP")
@click.option("--bootstrap", type=COUNT, default=1000, help="Draws of speakers for the intervals.")
@click.option("--note", multiple=True, help="A sentence for the top of the report.")
@cost_options
def report(layout: str, exp: str, bootstrap: int, note: tuple[str, ...], costs: Costs) -> None:
    """Write a recipe's results.txt, results.json, plots/ and report.html into EXP.

    LAYOUT lists the tables and figures by the names of the systems in EXP/scores/SET.
    """
    from svtk.report import plots
    from svtk.report.page import render_page
    from svtk.report.results import labelled_sets

    plan, sets = _read_layout(layout), labelled_sets(exp, costs, bootstrap)
    main, states = plan["main"], read_map(os.path.join(exp, "data", "sets"))
    notes = [*note, _METHOD.format(costs=costs)]
    notes += [
        f"{name} has no key: its scores are written but not measured."
        for name in ("dev", "eval")
        if states.get(name) == "unlabelled"
    ]
    calibrated = plan.get("calibrated_on_dev") and "dev" in states
    if not calibrated:
        cause = "There is no dev set, so the" if plan.get("calibrated_on_dev") else "The"
        notes.append(f"{cause} scores are uncalibrated: they are not likelihood ratios.")
    grids = [grid for table in plan["table"] for data in sets for grid in data.grids(table)]
    if calibrated:
        grids += [data.decisions(main, "Trained on this set." if data.name == "dev" else "") for data in sets]

    images = defaultdict(list)
    for data in sets:
        for number, spec in enumerate(plan["figure"], 1):
            curves = {label: Curve.of(data.scores(system), data.targets) for system, label in spec["rows"]}
            figure = plots.det(curves, costs, data.name)
            files = {form: plots.render(figure, form) for form in ("png", "pdf")}
            for form, content in files.items():
                _write(os.path.join(exp, "plots", f"{spec.get('file', f'det{number}')}-{data.name}.{form}"), content)
            images[spec["title"]].append((f"DET curves on {data.name}", files["png"]))
        scores, title = data.scores(main), f"{main}: {data.name}"
        images["Scores"].append((title, plots.render(plots.histograms(scores, data.targets, title), "png")))
        images["Calibration"].append(
            (title, plots.render(plots.calibration(Curve.of(scores, data.targets), title), "png"))
        )
    if os.path.isdir(folder := os.path.join(exp, "plots")):
        for name in filter(
            lambda name: name.endswith(("-dev.png", "-dev.pdf", "-eval.png", "-eval.pdf")), os.listdir(folder)
        ):
            if name.startswith(tuple(spec.get("file", "det") for spec in plan["figure"])):
                remove_output(os.path.join(folder, name))  # of a set that has since lost its key

    text = [line for grid in grids for line in (grid.title, *filter(None, [grid.note]), *align(grid.rows), "")]
    write_lines(os.path.join(exp, "results.txt"), [*text, *notes])
    write_lines(os.path.join(exp, "results.json"), [json.dumps({data.name: data.figures for data in sets}, indent=1)])
    worst = [data.worst_trials(main) for data in sets]
    page = render_page(exp, images, title=plan["title"], notes=notes, grids=grids, worst=worst)
    _write(os.path.join(exp, "report.html"), page.encode(errors="replace"))
