"""i-vector extractors, and the sums of a shard's E step, as files."""

from dataclasses import replace

from svtk.io.model_file import Arrays, Loaded, load_model, save_model
from svtk.io.provenance import Record, digest
from svtk.ivector.extractor import Extractor
from svtk.ivector.training import Accumulator


def save_extractor(name: str, extractor: Extractor, record: Record) -> None:
    """Write the matrix, with the front end and the UBM that `record` names."""
    save_model(name, "extractor", Record(front_end=record.front_end, ubm=record.ubm), matrix=extractor.matrix)


def load_extractor(name: str) -> Loaded[Extractor]:
    """The extractor. Its record is the one that its i-vectors get, whose first transform is the matrix's digest."""
    loaded = load_model(name, "extractor", lambda arrays: Extractor(arrays["matrix"]))
    transforms = [f"extractor {digest(loaded.model.matrix)}"]
    return replace(loaded, record=replace(loaded.record, kind="vectors", transforms=transforms))


def save_accumulator(name: str, sums: Accumulator, keys: list[str], record: Record) -> None:
    """Write a shard's sums, with the keys of the utterances that they cover."""
    save_model(name, "ivector-sums", record, keys=keys, **vars(sums))


def load_accumulator(name: str) -> Loaded[tuple[Accumulator, list[str]]]:
    """The sums, and the keys of the utterances that they cover."""

    def build(a: Arrays) -> tuple[Accumulator, list[str]]:
        sums = Accumulator(a["weighted"], a["cross"], a["moment"], a["counts"], float(a["gain"]), int(a["utterances"]))
        return sums, a["keys"].tolist()

    return load_model(name, "ivector-sums", build)
