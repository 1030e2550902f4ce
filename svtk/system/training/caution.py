"""How a calibration from one corpus is made fit for corpora that it has not met.

The values were chosen with CAM++, calibrated on LibriSpeech's dev-clean and tried on four other real corpora.
"""

from dataclasses import replace

from svtk.system.branches.network import EmbeddingBranch
from svtk.system.calibration.fusion import FitSettings, Fusion
from svtk.system.system import System

# The altered trials count for most. Quality measures are all but left out, since they learn the corpus's microphones.
FIT = FitSettings(real_weight=0.01, gmm_penalty=0.06, quality_penalty=100, inside=100)
TELEPHONE_TRUST = 0.5  # of a narrow-band LLR: strangers sound far more alike on real lines than on simulated ones
REACH = 2.0  # of the domain of a network alone, in units of the furthest pair that the calibration met


def _scaled(fusion: Fusion, trust: float, reach: float) -> Fusion:
    """With every LLR multiplied by `trust`, and a domain that is `reach` times as wide."""
    linear = replace(fusion.linear, weights=fusion.linear.weights * trust, offset=fusion.linear.offset * trust)
    return replace(fusion, linear=linear, domain=replace(fusion.domain, whitening=fusion.domain.whitening / reach))


def for_other_corpora(system: System) -> System:
    """A system that has just been calibrated with `FIT`, corrected for what its one corpus could not show.

    A system keeps two bands only if it met wide-band speech, so that its telephone audio was simulated. A network's
    only quality measure is the length of its embeddings, which ordinary audio takes a little beyond one corpus's range.
    """
    reach = REACH if all(isinstance(branch, EmbeddingBranch) for branch in system.branches) else 1.0
    trusts = (TELEPHONE_TRUST, 1.0) if system.two_bands else (1.0,)
    fusions = [each for each in system.calibrations if isinstance(each, Fusion)]
    return replace(system, calibrations=tuple(_scaled(*pair, reach) for pair in zip(fusions, trusts, strict=True)))
