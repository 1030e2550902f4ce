"""The self-contained HTML report."""

import base64
import json
import os
from pathlib import Path
from typing import Any

import jinja2

from svtk import __version__
from svtk.io.files import note_input
from svtk.jobs.lineage import stamps_in_order
from svtk.report.text import Grid

Images = dict[str, list[tuple[str, bytes]]]  # each section's (description, PNG)


def _steps(exp: str) -> Grid:
    stamps = stamps_in_order(exp)
    rows = [["Step", "Jobs", "Seconds", "Command"]]
    rows += ([name, str(stamp["jobs"]), f"{stamp['seconds']:.1f}", stamp["command"]] for name, stamp in stamps.items())
    total = sum(stamp["seconds"] for stamp in stamps.values())
    return Grid(
        "Time per step", f"{total:.0f} seconds of wall time in all, each step as it last ran.", rows, folded=True
    )


def _settings(exp: str) -> dict[str, str]:
    """The conf files that the steps read."""
    stamps = (json.loads(path.read_bytes()) for path in Path(exp, "steps").rglob("*.json"))
    read = {Path(path) for stamp in stamps for path, _ in stamp["files"]}
    paths = sorted(str(path) for path in read if path.parent.name == "settings" and path.suffix in (".conf", ".toml"))
    return {os.path.basename(path): Path(note_input(path)).read_text("utf-8-sig") for path in paths}


def render_page(exp: str, **content: Any) -> str:
    """The page's HTML. Every value is escaped, so an id cannot become markup."""
    environment = jinja2.Environment(loader=jinja2.PackageLoader("svtk", "report"), autoescape=True, trim_blocks=True)
    environment.filters["base64"] = lambda png: base64.b64encode(png).decode()
    template = environment.get_template("report.html.jinja")
    return template.render(steps=_steps(exp), settings=_settings(exp), version=__version__, **content)
