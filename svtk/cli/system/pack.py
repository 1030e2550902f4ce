"""The command that gathers the models of single stages into a system."""

import click

from svtk.cli.stage import PATH, arguments, stage
from svtk.stages import packing as stages


@stage("pack-system --branch ubm.npz nap.npz --calibration fusion.npz system")
@arguments("SYSTEM")
@click.option("--branch", type=(PATH, PATH), multiple=True, metavar="UBM PROJECTION", help="A supervector cosine.")
@click.option("--ivector-branch", type=(PATH,) * 3, multiple=True, metavar="UBM EXTRACTOR PLDA", help="A PLDA score.")
@click.option("--calibration", type=PATH, help="Trained on the branches' scores in the same order, cosines first.")
@click.option("--detector", type=click.Choice(["silero", "energy"]), default="silero", help="What finds the speech.")
def pack_system(system: str, branch: tuple, ivector_branch: tuple, calibration: str | None, detector: str) -> None:
    """Gather the models of single stages into a portable system folder."""
    stages.pack_system(system, branch, ivector_branch, calibration, detector)
