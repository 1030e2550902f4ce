"""Gathering the models of single stages into a system folder. The papers' systems train an SVM at each enrolment."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from svtk.corpus.checks.overlap import fingerprints
from svtk.corpus.dataset import load_data_dir, read_sexes
from svtk.corpus.synthetic import is_synthetic
from svtk.errors import InputError, some
from svtk.gmm.adaptation import Partition, map_means, whole_statistics
from svtk.io.provenance import require_same
from svtk.io.tables.reading import Table
from svtk.io.text import read_groups
from svtk.models.projection import load_projection
from svtk.models.ubm import load_ubm
from svtk.progress import progress
from svtk.stages.corpus.lists import draw_partners
from svtk.stages.inputs import open_features, open_vectors
from svtk.stages.svm.training import stack
from svtk.svm.training import Background, Settings
from svtk.system.branches.frames import FrameAnalyser
from svtk.system.branches.partitions import PartitionBranch, Space
from svtk.system.branches.taylor import Impostors, TaylorBranch, voice
from svtk.system.folder import save_system, system_folder
from svtk.system.packing import assemble, front_end_of
from svtk.system.parts import round_to_eight_bits
from svtk.system.system import System

TEST_FRAMES = 3000  # that a Taylor system keeps of a test, even if its corpus has only shorter ones
HARD_MARGIN = Settings(cost=1e4)  # so that every model whose sex is listed is on its own side
ONE_SEX = "the system has impostors of one sex only, so do not enrol speakers of the other"
log = logging.getLogger(__name__)


def pack_system(
    folder: str,
    cosines: Sequence[tuple[str, str]],
    ivectors: Sequence[tuple[str, str, str]] = (),
    calibration: str | None = None,
    detector: str = "network",
    data: str | None = None,
) -> None:
    """Write a system of cosine and PLDA branches. `svtk.system.packing.assemble` explains the arguments.

    `data` is the data directory that the models learnt from. If its voices are synthetic, the system gives no decision.
    """
    system = assemble(cosines, ivectors, calibration, detector)
    if data is not None:
        system = replace(system, synthetic=is_synthetic(train := load_data_dir(data)), trained_on=fingerprints(train))
    save_system(folder, system)


def _models(data: str) -> tuple[dict[str, list[str]], dict[str, str]]:
    """The utterances and the sex of each model of a data directory."""
    groups, sexes = read_groups(os.path.join(data, "spk2utt")), read_sexes(os.path.join(data, "spk2gender"))
    if unknown := [model for model in groups if model not in sexes]:
        raise InputError(f"{data}: no line in spk2gender for the model {some(unknown)}")
    return groups, {model: sexes[model] for model in groups}


def _impostors(table: Table, enrolments: Sequence[Sequence[str]]) -> Impostors:
    frames = [np.concatenate([table[utterance] for utterance in own]) for own in enrolments]
    return Impostors(np.concatenate(frames, dtype=np.float32), np.cumsum(list(map(len, frames))))


def pack_taylor_system(
    ubm: str, data: str, feats: str, folder: str, *, others: Sequence[tuple[str, str]] = (),
    weights: Sequence[float] = (15, 85, 15), svm: Settings = Settings(standardise=True), top_c: int = 10,  # noqa: B008
    model_relevance: float = 16.0, relevance: float = 16.0, sample: int = 0, sample_male: int | None = None,
    seed: int = 0, detector: str = "network",
) -> None:  # fmt: skip
    """Write a system whose impostors are the models of `data`, drawn as `make_pairs` draws them.

    It learns to tell an enrolment's sex from those models, and from the models of the (data, feats) in `others`. It
    keeps as many frames of a test as their longest utterance has.
    """
    if not 0 < len(weights) <= 4 or sum(weights) <= 0:
        raise InputError(f"expected one to four weights with a positive sum, found {weights}")
    if svm.kernel != "linear":
        raise InputError(f"Taylor orders need the linear kernel, found {svm.kernel}")
    with system_folder(folder) as save:
        loaded = load_ubm(ubm)
        gmm, sets = loaded.model, [(*_models(d), open_features(f, loaded)) for d, f in [(data, feats), *others]]
        groups, sexes, table = sets[0]
        analyser = FrameAnalyser(front_end_of(loaded, table), (gmm,))
        drawn = (draw_partners(sexes, sex, sample, sample_male, seed) for sex in sorted(set(sexes.values())))
        impostors = tuple(_impostors(table, [groups[model] for model in own]) for own in drawn)
        longest = max([TEST_FRAMES, *(own.shape(key)[0] for _, _, own in sets[1:] for key in own.keys())])  # noqa: SIM118
        sex_weights = np.zeros(gmm.means.size + 1)
        if len(impostors) == 1:
            log.warning(ONE_SEX)
        else:
            voices: dict[str, list[np.ndarray]] = {"f": [], "m": []}
            for groups, sexes, table in sets:
                for model in progress(groups, "models"):
                    statistics = whole_statistics(gmm, map(table.__getitem__, groups[model]))
                    voices[sexes[model]].append(voice(gmm, map_means(gmm, statistics, model_relevance)))
            men = Background(np.array(voices["f"]), HARD_MARGIN).train(np.array(voices["m"]))
            sex_weights = np.append(men.weights(), men.bias)
        branch = TaylorBranch(
            analyser, impostors, sex_weights, tuple(weights), svm, top_c, model_relevance, relevance, longest
        )
        save(System((branch,), (None,), (), detector))


def pack_fsvm_system(
    folder: str, sexes: Sequence[tuple[str, str, str, str]], class_parts: Partition, target_parts: Partition,
    test_parts: Partition, svm: Settings, *, relevance: float = 16.0, detector: str = "network",
) -> None:  # fmt: skip
    """Write a system from each sex's UBM, FLDA, and the tables of background and target classes that fitted it."""
    if svm.standardise:
        raise InputError("expected an SVM on vectors as they are, found --standardise")
    with system_folder(folder) as save:
        spaces, ubms = [], [load_ubm(paths[0]) for paths in sexes]
        for ubm, (_, flda_path, background_path, classes_path) in zip(ubms, sexes, strict=True):
            flda, background, classes = load_projection(flda_path), *map(open_vectors, (background_path, classes_path))
            require_same(ubms[0], ubm, "front_end")
            front_end, record = front_end_of(ubm, flda), flda.record
            if flda.model.shrink is not None or (record.transforms, record.relevance) != (["unit-length"], relevance):
                raise InputError(f"{flda_path}: expected an LDA of unit-length supervectors of relevance {relevance:g}")
            require_same(flda, background)
            require_same(flda, classes)
            vectors, project = stack(iter(background))[0], flda.model.apply
            means = np.array([project(np.atleast_2d(parts).mean(0)) for _, parts in classes])
            unprojected = round_to_eight_bits((vectors - flda.model.mean).astype(np.float32))
            spaces.append(Space(ubm.model, flda.model, means, project(vectors), unprojected))
        if len(spaces) == 1:
            log.warning(ONE_SEX)
        partitions = class_parts, target_parts, test_parts
        analyser = FrameAnalyser(front_end, tuple(own.ubm for own in spaces), max(own.parts for own in partitions))
        save(System((PartitionBranch(analyser, tuple(spaces), *partitions, relevance, svm),), (None,), (), detector))
