"""The stage that gathers the models of single stages into a system folder."""

from collections.abc import Sequence

from svtk.system.folder import save_system
from svtk.system.packing import assemble


def pack_system(
    folder: str,
    cosines: Sequence[tuple[str, str]],
    ivectors: Sequence[tuple[str, str, str]] = (),
    calibration: str | None = None,
    detector: str = "silero",
) -> None:
    """Gather the models of single stages into a system folder. See `svtk.system.packing.assemble`."""
    save_system(folder, assemble(cosines, ivectors, calibration, detector))
