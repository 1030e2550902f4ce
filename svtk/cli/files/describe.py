"""The stage that describes any file that svtk writes."""

import json
from collections.abc import Iterator

import click

from svtk.cli.stage import arguments, stage
from svtk.io.text import write_lines
from svtk.stages.files import describe as description


@stage("describe exp/sre/ubm/wide/final.npz")
@arguments("FILE:")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def describe(file: str, as_json: bool) -> None:
    """Say what a file, table or folder is, what it holds and what it came from. Reading it through also checks it."""
    facts = description.describe(file)

    def lines() -> Iterator[str]:
        for key, value in facts.items():
            text = " ".join(f"{k}={v}" for k, v in value.items()) if isinstance(value, dict) else value
            yield f"{key}: {text}"

    write_lines("-", [json.dumps(facts, indent=1, default=str)] if as_json else lines())
