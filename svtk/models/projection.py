"""Projections as files."""

from svtk.io.model_file import Loaded, load_model, save_model
from svtk.io.provenance import Record, digest
from svtk.vectors.projections import Projection


def save_projection(name: str, projection: Projection, record: Record) -> None:
    """Write the projection, with the record of the vectors that it was trained on."""
    save_model(
        name, "projection", record, **{key: value for key, value in vars(projection).items() if value is not None}
    )


def load_projection(name: str) -> Loaded[Projection]:
    """Read an LDA, NAP, WCCN or whitening, with the record of the vectors that it was trained on."""
    return load_model(name, "projection", lambda a: Projection(a["mean"], a["basis"], a.get("shrink")))


def transform_name(projection: Projection) -> str:
    """How the record of projected vectors names it."""
    return "projection " + digest(*(array for array in vars(projection).values() if array is not None))
