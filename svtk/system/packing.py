"""A system from models that single stages trained."""

from collections.abc import Sequence

from svtk.errors import InputError, located
from svtk.frontend.settings import FrontEnd
from svtk.gmm.model import Gmm
from svtk.io.model_file import Loaded
from svtk.io.provenance import Recorded, require_same
from svtk.models.calibration import Input, load_calibration, require_inputs
from svtk.models.extractor import load_extractor
from svtk.models.plda import load_plda
from svtk.models.projection import load_projection, transform_name
from svtk.models.ubm import load_ubm
from svtk.settings import from_mapping
from svtk.system.analysers import GmmAnalyser
from svtk.system.branches.cosine import CosineBranch
from svtk.system.branches.plda import PldaBranch
from svtk.system.protocols import Branch
from svtk.system.system import System


def front_end_of(ubm: Loaded[Gmm], trained: Recorded) -> FrontEnd:
    """The front end of a UBM and of what was made with it, which must agree."""
    require_same(ubm, trained, "front_end", "ubm")
    with located(trained.name):
        if not (settings := trained.record.front_end or ubm.record.front_end):
            raise InputError("expected a model that records its front end, as those trained on svtk's features do")
        return from_mapping(FrontEnd, settings)


def _analyser(ubm: Loaded[Gmm], trained: Loaded) -> GmmAnalyser:
    return GmmAnalyser(front_end_of(ubm, trained), ubm.model)


def _cosine_branch(ubm_path: str, projection_path: str) -> tuple[Branch, Input]:
    ubm, projection = load_ubm(ubm_path), load_projection(projection_path)
    analyser, record = _analyser(ubm, projection), projection.record
    root_lengths = record.transforms == ["root-lengths", "unit-length"]
    if not (record.relevance and (root_lengths or record.transforms == ["unit-length"])):
        raise InputError(f"{projection_path}: expected a projection of svtk's unit-length supervectors")
    applied = transform_name(projection.model)
    facts = {"method": "cosine", "ubm": ubm.record.ubm, "transforms": [*(record.transforms or ()), applied]}
    return CosineBranch(analyser, projection.model, record.relevance, root_lengths), Input(projection_path, facts)


def _plda_branch(ubm_path: str, extractor_path: str, plda_path: str) -> tuple[Branch, Input]:
    ubm, extractor, plda = load_ubm(ubm_path), load_extractor(extractor_path), load_plda(plda_path)
    require_same(extractor, plda)
    if extractor.model.matrix.shape != (*ubm.model.means.shape, len(plda.model.mean)):
        raise InputError(f"{extractor_path}: its shape fits neither {ubm_path} nor {plda_path}")
    branch = PldaBranch(_analyser(ubm, extractor), extractor.model, plda.model, pooled=False)
    return branch, Input(plda_path, {"method": "plda", "transforms": extractor.record.transforms})


def assemble(
    cosines: Sequence[tuple[str, str]],
    ivectors: Sequence[tuple[str, str, str]] = (),
    calibration: str | None = None,
    detector: str = "network",
) -> System:
    """From the paths of (UBM, projection) and (UBM, extractor, PLDA) branches, and of their scores' calibration."""
    built = [*(_cosine_branch(*paths) for paths in cosines), *(_plda_branch(*paths) for paths in ivectors)]
    if not built:
        raise InputError("expected at least one branch, found none")
    branches, inputs = zip(*built, strict=True)
    if not calibration:
        return System(branches, (None,) * len(branches), (), detector)
    require_inputs(loaded := load_calibration(calibration), inputs)
    return System(branches, (None,) * len(branches), (loaded.model[0],), detector)
