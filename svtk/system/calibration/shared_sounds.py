"""A guard against one sound in both recordings, such as a clock, a dog or a baby.

It comes and goes, so no measure of the noise floor shows it, yet it raises an impostor to a true speaker's score. But
two recordings of one voice agree a little in most of a UBM's components, and a shared sound agrees closely in a few.
"""

import numpy as np

from svtk.system.branches.cosine import CosineBranch
from svtk.system.ensemble import Ensemble

FEW = 32  # one component in so many
FEWEST_COMPONENTS = 128  # with fewer, one sound has no components of its own, and the share is mostly chance
# These were chosen on dev-clean with ESC-10's fourth fold. Short sides reach few components, so their share is higher.
USUAL, PER_DURATION, WIDTH = 0.48, 0.08, 0.07
_BLOCK = 64  # trials whose supervectors are copied at once, so that they stay in the cache


def concentration(branches: list[tuple[np.ndarray, np.ndarray]], pairs: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """(N,) the share of a pair's agreement that lies in the best 1 / FEW of the components, over all the branches.

    Each branch is (K, M, D) models and (L, M, D) tests. Two blocks a and b agree by (a . b) cos^2(a, b).
    """
    best, whole = np.zeros((2, len(pairs[0])))
    for models, tests in branches:
        for start in range(0, len(best), _BLOCK):
            rows = slice(start, start + _BLOCK)
            first, second = models[pairs[0][rows]], tests[pairs[1][rows]]
            dot, one, other = (np.einsum("nmd,nmd->nm", *two) for two in ((first, second), (first,) * 2, (second,) * 2))
            agreement = np.sort(dot * (dot * dot / (one * other + np.float32(1e-30))))
            best[rows] += agreement[:, -(agreement.shape[1] // FEW) :].sum(1)
            whole[rows] += np.abs(agreement).sum(1)
    return best / (whole + 1e-30)


def trust(system: Ensemble, models: np.ndarray, tests: np.ndarray, pairs: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """(N,) factors for the ratios: 1 / (1 + (e / WIDTH)^4), with e the concentration above what is usual.

    It looks at the NAP branches at the lowest rate. WCCN keeps what many voices share, which hides the sound.
    """
    blocks = []
    for number in system.used(wide=False):
        branch = system.branches[number]
        if isinstance(branch, CosineBranch) and branch.is_nap and branch.analyser.ubm.size >= FEWEST_COMPONENTS:
            shape, name = branch.analyser.ubm.means.shape, f"branch{number}"
            blocks.append((models[name].reshape(-1, *shape), tests[name].reshape(-1, *shape)))
    duration = -np.log(1 / models["seconds"][pairs[0]] + 1 / tests["seconds"][pairs[1]])
    excess = concentration(blocks, pairs) - (USUAL - PER_DURATION * duration.clip(0, 2))
    return 1 / (1 + (excess.clip(0) / WIDTH) ** 4)
