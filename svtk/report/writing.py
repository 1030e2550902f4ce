"""Writing a recipe's report."""

import json
import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from svtk.corpus.dataset import has_only_features
from svtk.errors import InputError
from svtk.io.files import all_or_nothing, note_input, open_output, remove_output
from svtk.io.folders import output_folder
from svtk.io.text import read_lines, write_lines
from svtk.io.trials import read_trials
from svtk.metrics.detection import Costs
from svtk.report import plots
from svtk.report.calibration_plots import calibration
from svtk.report.conditions import condition_grids, condition_rows, read_condition_trials
from svtk.report.det_plot import det
from svtk.report.export import write_table_files
from svtk.report.page import Images, render_page
from svtk.report.results import LabelledSet
from svtk.report.text import Grid, grid_lines

_METHOD = (
    "Costs are for {costs}. The raw minDCF is the cost itself, as papers on SRE08 print it; minDCF and actDCF are "
    "divided by the cost of the better fixed decision. Brackets are 95% intervals from a bootstrap over speakers "
    "(given five or more). A difference below zero is better than the baseline, and * marks one whose paired interval "
    "leaves out zero. Without it, the systems may still differ by as much as the interval allows."
)
_KEYS = {
    None: ("title", "main", "calibrated_on_dev", "conditions", "table", "figure"),
    "table": ("title", "rows", "note", "baseline", "support_vectors", "needs_audio"),
    "figure": ("title", "rows", "file", "needs_audio"),
}


def _read_layout(path: str) -> dict[str, Any]:
    try:
        layout = tomllib.loads("\n".join(line for _, line in read_lines(path)))
        parts = [*layout.setdefault("table", []), *layout.setdefault("figure", [])]
        texts = [layout["title"], layout["main"], layout.get("conditions", ""), *(part["title"] for part in parts)]
        texts += [text for part in parts for row in dict(part["rows"]).items() for text in row]
        texts += [part.get(name, "") for part in parts for name in ("note", "baseline", "file")]
        if not all(isinstance(text, str) for text in texts):
            raise TypeError("found a value that is not text")
    except (ValueError, KeyError, TypeError) as error:
        expected = "a title, a main system, and tables and figures with a title and [system, label] rows"
        raise InputError(f"{path}: expected {expected}: {error}") from None
    for kind, known in _KEYS.items():
        if unknown := [key for part in (layout[kind] if kind else [layout]) for key in part if key not in known]:
            raise InputError(f"{path}: expected the keys {', '.join(known)}, found {unknown[0]!r}")
    return layout


def _have_keys(exp: str) -> dict[str, bool]:
    """For each of dev and eval that the experiment has, whether its trials are labelled."""
    paths = {name: os.path.join(exp, "data", name, "trials") for name in ("dev", "eval")}
    found = {name: read_trials(path)[1] is not None for name, path in paths.items() if os.path.exists(note_input(path))}
    if not found:
        raise InputError(f"{exp}: expected a key as data/dev/trials or data/eval/trials, found neither")
    return found


def _draw(folder: str, plan: dict[str, Any], sets: list[LabelledSet], calibrated: bool) -> tuple[Images, Images]:
    """Write the DET plots into the folder. Returns the page's plots: those that it opens with, and the rest.

    It opens with the first figure that shows the main system, or else with that system's own curve.
    """
    opening: Images = defaultdict(list)
    images: Images = defaultdict(list)
    main = plan["main"]
    first = next((spec for spec in plan["figure"] if main in dict(spec["rows"])), None)
    for data in reversed(sets):  # eval first
        for number, spec in enumerate(plan["figure"], 1):
            figure = det({label: data.curve(system) for system, label in spec["rows"]}, data.costs, data.name)
            name = os.path.join(folder, f"{spec.get('file', f'det{number}')}-{data.name}")
            png = plots.save(figure, [f"{name}.png", f"{name}.pdf"])[0]
            (opening if spec is first else images)[spec["title"]].append((f"DET curves on {data.name}", png))
        curves, title = {main: data.curve(main)}, f"{main}: {data.name}"
        if first is None:
            opening["DET curve"].append((title, plots.render(det(curves, data.costs, data.name), "png")))
        figures = {
            "Scores": plots.histograms(data.scores(main), data.targets, title),
            "Calibration": calibration(curves, ["nbe"], data.costs, title, (6, 4)),
        }
        if calibrated:
            figures["Tippett plot"] = calibration(curves, ["tippett"], data.costs, title, (6, 4))
        for heading, figure in figures.items():
            images[heading].append((title, plots.render(figure, "png")))
    ours = tuple(spec.get("file", "det") for spec in plan["figure"])
    for name in os.listdir(folder) if os.path.isdir(folder) else []:
        if name.startswith(ours) and name.endswith(("-dev.png", "-dev.pdf", "-eval.png", "-eval.pdf")):
            remove_output(os.path.join(folder, name))  # of a set that has since lost its key
    return opening, images


def _write_tables(folder: str, grids: list[Grid]) -> None:
    """Each table as CSV and LaTeX, named by the letters and digits of its title."""
    names: set[str] = set()
    with output_folder(folder):
        for grid in grids:
            words = re.findall(r"[a-z0-9]+", grid.title.lower())
            name = "-".join(words)[-100:].strip("-") or "table"
            while name in names:
                name += "-2"
            names.add(name)
            write_table_files(os.path.join(folder, name), grid)


def write_report(layout: str, exp: str, costs: Costs, bootstrap: int = 1000, notes: Sequence[str] = ()) -> None:
    """Write results.txt, results.json, tables/, plots/ and report.html into `exp`, as the TOML file `layout` says."""
    plan, have_keys = _read_layout(layout), _have_keys(exp)
    if has_only_features(os.path.join(exp, "data", "train")):
        plan |= {kind: [part for part in plan[kind] if not part.get("needs_audio")] for kind in ("table", "figure")}
        notes = [*notes, "The features are the corpus's own."]
    names = [name for name, has_key in have_keys.items() if has_key]
    main, sets = plan["main"], [LabelledSet(exp, name, costs, bootstrap) for name in names]
    own_notes = notes
    notes = [*notes, *filter(None, [" ".join(data.size() for data in sets)]), _METHOD.format(costs=costs)]
    notes += [f"{name} has no key: its scores are written but not measured." for name in have_keys if name not in names]
    for data in sets:
        if bootstrap and data.key.truth.speakers is None:
            notes.append(f"{data.name} has no intervals: neither its ids nor its key show who the speakers are.")
    on_dev = bool(plan.get("calibrated_on_dev")) and "dev" in names
    if not (calibrated := on_dev or (bool(sets) and all(data.gives_llrs(main) for data in sets))):
        cause = "There is no dev set with a key, so the" if plan.get("calibrated_on_dev") else "The"
        notes.append(f"{cause} scores are uncalibrated: they are not likelihood ratios.")

    grids = [grid for table in plan["table"] for data in sets for grid in data.grids(table)]
    if calibrated:
        grids += [
            data.decisions(main, "Trained on this set." if on_dev and data.name == "dev" else "") for data in sets
        ]
    results: dict[str, Any] = {data.name: data.figures for data in sets}
    if "conditions" in plan and os.path.exists(path := note_input(os.path.join(exp, plan["conditions"]))):
        tables = condition_rows(*read_condition_trials(path), costs)
        grids += condition_grids(tables, costs)
        write_to = results.setdefault("dev", {}).setdefault(main, {})
        write_to |= {f"by_{heading.lower().replace(' ', '_')}": table for heading, table in tables.items()}

    verdict = [data.verdict(main, plan["table"]) for data in sets[-1:]]  # on eval, if it has a key
    text = [line for lines in (verdict, *map(grid_lines, grids)) if lines for line in (*lines, "")]
    with all_or_nothing():
        opening, images = _draw(os.path.join(exp, "plots"), plan, sets, calibrated)
        _write_tables(os.path.join(exp, "tables"), grids)
        write_lines(os.path.join(exp, "results.txt"), [*text, *notes])
        write_lines(os.path.join(exp, "results.json"), [json.dumps(results, indent=1)])
        worst = [data.worst_trials(main) for data in sets]
        page = render_page(
            exp, title=plan["title"], verdict=[*verdict, *own_notes], opening=opening, notes=notes[len(own_notes) :],
            grids=grids, images=images, worst=worst,
        )  # fmt: skip
        with open_output(os.path.join(exp, "report.html")) as file:
            file.write(page.encode(errors="replace"))
