"""Trials by hand."""

import json
from dataclasses import asdict

import click

from svtk.audio.reading import sharing_pipes
from svtk.audio.source import Source
from svtk.cli.costs import cost_options
from svtk.cli.stage import PATH, Number, stage
from svtk.io.text import write_lines
from svtk.metrics.detection import Costs
from svtk.system.folder import load_system


@stage("verify --enroll a.wav --enroll b.wav --test c.wav")
@click.argument("system", type=PATH, required=False)
@click.option("--enroll", type=PATH, multiple=True, required=True, help="Audio of the known speaker.")
@click.option("--test", type=PATH, required=True, help="Audio of the unknown speaker.")
@click.option("--min-speech", type=Number(0), help="Seconds of speech that each side must have.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@cost_options
def verify(system: str, enroll: tuple[str, ...], test: str, min_speech: float, as_json: bool, costs: Costs) -> None:
    """Decide whether two recordings have the same speaker."""
    *known, unknown = (Source(s.path, s.channel, typed=True) for s in map(Source.parse, (*enroll, test)))
    with sharing_pipes():
        verdict = load_system(system).verify(known, unknown, costs=costs, min_speech=min_speech)
    write_lines("-", [json.dumps(asdict(verdict), indent=1) if as_json else str(verdict)])
