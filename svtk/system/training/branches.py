"""Training each kind of branch, from the whitened statistics of crops."""

from dataclasses import replace

import numpy as np

from svtk.backend.plda import train_plda
from svtk.errors import InputError
from svtk.ivector.extractor import Extractor
from svtk.ivector.training import train_extractor
from svtk.system.analysers import CovarianceAnalyser, GmmAnalyser
from svtk.system.branches.cohort import Cohort
from svtk.system.branches.cosine import CosineBranch
from svtk.system.branches.plda import PldaBranch
from svtk.system.parts import round_to_eight_bits
from svtk.system.protocols import Branch
from svtk.system.training.design import BranchDesign
from svtk.vectors.axes import SPARE_AXES, principal_axes
from svtk.vectors.covariances import CovarianceExtractor, train_covariance_extractor
from svtk.vectors.projections import Projection, wccn_shrink
from svtk.vectors.supervectors import unit_supervectors

CROPS_PER_DIRECTION = 20
Trainable = GmmAnalyser | CovarianceAnalyser


def _summaries(statistics: np.ndarray) -> list[np.ndarray]:
    """The analyser's summaries, with 0 for the log-likelihood, which no branch reads."""
    return list(np.pad(statistics.reshape(len(statistics), -1).astype(np.float32), ((0, 0), (1, 0))))


def _cosine(design: BranchDesign, analyser: GmmAnalyser, statistics: np.ndarray, classes: np.ndarray) -> Branch:
    """NAP removes the directions in which all crops vary most; WCCN levels those in which one class's crops do."""
    vectors = np.empty((len(statistics), analyser.ubm.means.size), np.float32)
    for start in range(0, len(vectors), 64):
        block = statistics[start : start + 64]
        vectors[start : start + 64] = unit_supervectors(analyser.ubm.weights, block, design.relevance, True)
    mean = vectors.mean(0, dtype=np.float64).astype(np.float32)
    if design.kind == "nap":
        vectors -= mean
    else:
        for label in np.unique(classes):
            vectors[classes == label] -= vectors[classes == label].mean(0)
        if not vectors.any():
            raise InputError("WCCN needs several crops of a speaker, found one of each: raise `count` or `reuse`")
    variances, axes, _ = principal_axes(vectors, design.rank, SPARE_AXES)
    shrink = np.ones(len(axes)) if design.kind == "nap" else wccn_shrink(variances, variances[-1])
    projection = Projection(mean, round_to_eight_bits(axes), shrink.astype(np.float32))
    return CosineBranch(analyser, projection, design.relevance, root_lengths=True)


def _extractor(design: BranchDesign, analyser: Trainable, statistics: np.ndarray) -> Extractor | CovarianceExtractor:
    if isinstance(analyser, GmmAnalyser):
        return Extractor(round_to_eight_bits(train_extractor(statistics, design.rank, design.passes).matrix))
    extractor = train_covariance_extractor(statistics, design.rank)
    return replace(extractor, basis=round_to_eight_bits(extractor.basis))


def train_branch(design: BranchDesign, analyser: Trainable, statistics: np.ndarray, classes: np.ndarray) -> Branch:
    """From the analyser's (N, M, D + 1) statistics and their (N,) classes."""
    most = min(len(statistics) // CROPS_PER_DIRECTION, statistics[0, :, :-1].size // 4)
    design = replace(design, rank=max(1, min(design.rank, most)))
    if design.kind != "plda":
        assert isinstance(analyser, GmmAnalyser)
        return _cosine(design, analyser, statistics, classes)
    extractor = _extractor(design, analyser, statistics)
    return PldaBranch(analyser, extractor, train_plda(extractor.extract(statistics), classes.tolist()), pooled=True)


def remove_channels(design: BranchDesign, branch: Branch, statistics: np.ndarray) -> Branch:
    """The NAP branch, which now also removes the leading directions of what it left of these degraded crops.

    They are not centred, since the offset that all degraded audio shares is what raises impostors most.
    """
    assert isinstance(branch, CosineBranch)
    blocks = np.split(statistics, range(64, len(statistics), 64))
    vectors = np.concatenate([branch.prepare(_summaries(block)) for block in blocks], dtype=np.float32)
    most = min(len(vectors) // CROPS_PER_DIRECTION, branch.size // 8)
    axes = principal_axes(vectors, max(1, min(design.channel_rank, most)), SPARE_AXES)[1]
    basis = np.vstack([branch.projection.basis, round_to_eight_bits(axes)])
    return replace(branch, projection=replace(branch.projection, basis=basis, shrink=np.ones(len(basis), np.float32)))


def make_cohort(design: BranchDesign, branch: Branch, statistics: np.ndarray) -> Cohort:
    """From an even sample of the (N, M, D + 1) whitened statistics of the cohort's crops."""
    chosen = statistics[np.unique(np.linspace(0, len(statistics) - 1, design.cohort).astype(int))]
    rows = branch.prepare(_summaries(chosen)).astype(np.float32)
    if isinstance(branch, CosineBranch):
        rows = round_to_eight_bits(rows)
    return Cohort(rows, rows, min(design.top, max(2, len(rows) // 4)))
