"""Giving a system a network's branches. Its embeddings of altered crops give a mean, WCCN and a cohort."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from svtk.augment.policy import Policy
from svtk.augment.transforms import TELEPHONE_RATE
from svtk.corpus.dataset import DataSet
from svtk.corpus.sessions import Session, list_sessions
from svtk.errors import InputError, NoSpeech, located
from svtk.jobs.pool import Pool
from svtk.network.embedder import OURS, Network
from svtk.network.inputs import RATE
from svtk.seeding import generator
from svtk.settings import check_settings, setting
from svtk.system.branches.cohort import Cohort
from svtk.system.branches.network import EmbeddingBranch, NetworkAnalyser
from svtk.system.parts import round_to_eight_bits
from svtk.system.system import System
from svtk.system.training.crops import in_batches, make_crops, share_out
from svtk.system.training.design import CropsDesign
from svtk.vectors.projections import train_wccn

TASK = 50  # crops in one task
FEWEST_CROPS = 20
# Seconds that a network hears around the speech. It does best with pauses like those in its training, which were
# shortened for ours and whole for published ones.
OUR_MARGIN, PUBLISHED_MARGIN = 0.15, 0.5
POLICY = Policy(min_seconds=3.0, max_seconds=8.0, clean_share=0.2, band_share=0.35, hum_share=0.15, codec_share=0.5)
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NetworkDesign:
    """How a network's embeddings are adapted to training speakers."""

    crops: int = setting(1200, "Altered crops of the training set that the network embeds.", FEWEST_CROPS, 200000)
    regularisation: float = setting(1.0, "WCCN's ridge, in units of the mean variance within a speaker.", 1e-3, 1e6)
    top: int = setting(100, "The highest scores against the crops that adaptive S-norm keeps.", 2, 100000)
    seed: int = setting(0, "Seed of the random choices.", 0, 1 << 31)

    def __post_init__(self) -> None:
        check_settings(self)


def _embed_crops(
    analysers: Sequence[NetworkAnalyser], policy: Policy, detector: str, seed: int, sessions: list[Session]
) -> list[tuple[int, str, np.ndarray]]:
    """The analyser's rate, the class and the summary of each crop that an analyser can use."""
    found, rates = [], [analyser.rate for analyser in analysers]
    for session in sessions:
        rng = generator(seed, f"network {session.name}")
        for label, sounds, activity in make_crops(session, policy, rates, detector, rng):
            with suppress(NoSpeech):
                usable = [each for each in analysers if each.rate in sounds]
                found += [(each.rate, label, each.summarise(sounds[each.rate], activity)) for each in usable]
    return found


def _adapt(
    analyser: NetworkAnalyser, classes: Sequence[str], summaries: Sequence[np.ndarray], design: NetworkDesign
) -> tuple[EmbeddingBranch, Cohort]:
    vectors = EmbeddingBranch(analyser).prepare(summaries)
    branch = EmbeddingBranch(analyser, train_wccn(vectors, classes, design.regularisation))
    rows = round_to_eight_bits(branch.prepare(summaries).astype(np.float32))
    return branch, Cohort(rows, rows, min(design.top, len(rows) // 4))


def _analysers(system: System, network: Network) -> list[NetworkAnalyser]:
    """One for each of the system's bands, or for both bands if it has no branches."""
    rates = sorted({analyser.rate for analyser in system.analysers}) or [TELEPHONE_RATE]
    wide = rates[-1] if len(rates) > 1 else RATE
    rates = [rates[0], wide] if system.two_bands or not system.branches else rates[-1:]
    margin = OUR_MARGIN if network.kind == OURS else PUBLISHED_MARGIN
    return [NetworkAnalyser(network.content, network.kind, network.size(), rate, margin) for rate in rates]


def _extended(system: System, added: Sequence[tuple[EmbeddingBranch, Cohort | None]]) -> System:
    """The system with more branches, and so with no calibration."""
    branches, cohorts = zip(*added, strict=True)
    two_bands = system.two_bands or (not system.branches and branches[0].analyser is not branches[-1].analyser)
    uncalibrated = replace(system, calibrations=(), telephone_only=False, two_bands=two_bands)
    return replace(uncalibrated, branches=system.branches + branches, cohorts=system.cohorts + cohorts)


def add_cosine(system: System, network: Network) -> System:
    """The system with no calibration, and with the network's plain cosine for each band. It learns from no data."""
    return _extended(system, [(EmbeddingBranch(each), None) for each in _analysers(system, network)])


def add_network(
    system: System, network: Network, data: DataSet, policy: Policy, design: NetworkDesign, pool: Pool
) -> System:
    """The system with no calibration, and three more branches for each band.

    They are the plain cosine, and the adapted one without and with S-norm. The fusion gains from having all three.
    """
    analysers = _analysers(system, network)
    with located(data.name):
        sessions = share_out(list_sessions(data, design.seed), policy, CropsDesign(design.crops, balance=0.5))
    embed = partial(_embed_crops, analysers, policy, system.detector, design.seed)
    found = [each for batch in pool.map(embed, in_batches(sessions, TASK), "batches of crops") for each in batch]
    added: list[tuple[EmbeddingBranch, Cohort | None]] = []
    for analyser in analysers:
        own = [(label, summary) for rate, label, summary in found if rate == analyser.rate]
        if analyser is not analysers[0] and len(own) < max(FEWEST_CROPS, len(found) // 10):
            log.warning("%s has too little wide-band audio, so the network hears the telephone band alone", data.name)
            continue
        with located(data.name):
            if len(own) < FEWEST_CROPS:
                raise InputError(f"expected speech for at least {FEWEST_CROPS} crops, found enough for {len(own)}")
            branch, cohort = _adapt(analyser, [label for label, _ in own], [summary for _, summary in own], design)
        log.info("%d crops at %d Hz", len(own), analyser.rate)
        added += [(EmbeddingBranch(analyser), None), (branch, None), (branch, cohort)]
    return _extended(system, added)
