"""The calibration in systems and stores of format version 2. It is only evaluated: nothing trains one.

Its constants are part of that format, so they never change.
"""

from dataclasses import dataclass

import numpy as np

from svtk.backend.calibration import Calibration
from svtk.system.branches.cosine import CosineBranch
from svtk.system.calibration.evidence import Pairs, branch_scores, side_measures
from svtk.system.ensemble import Ensemble

WIDE_BAND_TRUST = 1 / 3  # of a wide-band pair's ratio, in a system that was calibrated on telephone audio alone


@dataclass(frozen=True, eq=False)
class Forest:
    """Regression trees whose nodes are numbered together. A leaf is both of its own children."""

    roots: np.ndarray  # (trees,)
    features: np.ndarray  # (nodes,) the column that each node looks at
    thresholds: np.ndarray  # (nodes,) a value above it goes to the second child
    children: np.ndarray  # (nodes, 2)
    values: np.ndarray  # (nodes,)
    depth: int

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """(N, F) -> (N,) the mean over the trees."""
        inputs, nodes = inputs.astype(np.float32), np.tile(self.roots, (len(inputs), 1))
        for _ in range(self.depth):
            above = np.take_along_axis(inputs, self.features[nodes], 1) > self.thresholds[nodes]
            nodes = self.children.ravel()[2 * nodes + above]
        return self.values[nodes].mean(1)


@dataclass(frozen=True, eq=False)
class Oddity:
    """Shrinks a high ratio when the dot product of the two sides' whitened quality measures is above the usual."""

    mean: np.ndarray  # (Q,)
    whitening: np.ndarray  # (Q, Q - 1)
    usual: float
    width: float

    def trust(self, ratios: np.ndarray, sides: np.ndarray) -> np.ndarray:
        """(N,) ratios and (2, N, Q) quality measures -> (N,) factors."""
        excess = (((sides - self.mean) @ self.whitening).prod(0).sum(1) - self.usual).clip(0) / self.width
        return 1 - (1 - 1.5 / ratios.clip(1.5)) * (1 - (1 + excess**2) ** -3)


def _shared_sound_trust(system: Ensemble, models: np.ndarray, tests: np.ndarray, pairs: Pairs) -> np.ndarray:
    """(N,) factors that fall when the NAP branches' agreement lies in a few components, as one shared sound's does."""
    best, whole = np.zeros((2, len(pairs[0])))
    for number in system.used(wide=False):
        branch = system.branches[number]
        if isinstance(branch, CosineBranch) and branch.is_nap and (size := branch.analyser.ubm.size) >= 128:
            for rows in np.array_split(np.arange(len(best)), 1 + len(best) // 64):
                a, b = (own[f"branch{number}"][at[rows]] for own, at in zip((models, tests), pairs, strict=True))
                a, b = (each.reshape(-1, *branch.analyser.ubm.means.shape) for each in (a, b))
                dot, one, other = (np.einsum("nmd,nmd->nm", *two) for two in ((a, b), (a, a), (b, b)))
                agreement = np.sort(dot * (dot * dot / (one * other + np.float32(1e-30))))
                best[rows] += agreement[:, -(size // 32) :].sum(1)
                whole[rows] += np.abs(agreement).sum(1)
    duration = -np.log(1 / models["seconds"][pairs[0]] + 1 / tests["seconds"][pairs[1]])
    return 1 / (1 + ((best / (whole + 1e-30) - 0.48 + 0.08 * duration.clip(0, 2)).clip(0) / 0.07) ** 4)


@dataclass(frozen=True, eq=False)
class StackedCalibration:
    """A fusion, a forest's estimate of a shared channel's shift, two more regressions, and factors that shrink."""

    centre: np.ndarray
    fusion: Calibration
    shift: Forest
    final: Calibration
    lowest: np.ndarray  # (Q,) the range of the quality measures that it was fitted on
    highest: np.ndarray  # (Q,)
    deviations: np.ndarray  # (Q,)
    tail: Calibration | None = None
    oddity: Oddity | None = None

    def ratios(self, system: Ensemble, models: np.ndarray, tests: np.ndarray, pairs: Pairs, wide: bool) -> np.ndarray:
        """(N,) LLRs of trials in one band."""
        names = [f"channel{number}" for number in system.used(wide) if number in system.channel_branches]
        likeness = [np.einsum("nk,nk->n", models[name][pairs[0]], tests[name][pairs[1]]) for name in names]
        sides = np.array([side_measures(system, own, wide)[at] for own, at in zip((models, tests), pairs, strict=True)])
        inside = sides.clip(self.lowest, self.highest)
        outside = np.abs(sides - inside) / self.deviations
        outside[..., 0] *= sides[..., 0] < self.lowest[0]
        duration, ranges = -np.logaddexp(*-inside[..., 0]), [inside.min(0), inside.max(0)]
        centred = (
            np.column_stack([branch_scores(system, models, tests, pairs, wide), *likeness, duration]) - self.centre
        )
        fused, h = self.fusion.apply(np.hstack([centred, centred * centred[:, -1:], *ranges])), centred[:, -1]
        shift = self.shift.predict(np.column_stack([*ranges, duration, *likeness])).clip(0)
        shift = shift * np.exp((np.minimum(duration, 2.5) - 1) / 2)
        terms = fused, shift, fused * shift, shift.clip(max=1), (shift - 3).clip(0), h, h * fused, h * shift, h * h
        ratios = self.final.apply(np.column_stack(terms[: len(self.final.weights)]))
        if self.tail:
            ratios = self.tail.apply(np.column_stack([ratios.clip(-3), (ratios + 3).clip(max=0)]))
        ratios /= 1 + 2 * (outside.max((0, 2)) - 0.5).clip(0) ** 2
        if self.oddity:
            ratios *= self.oddity.trust(ratios, inside)
        high = ratios > 0
        ratios[high] *= _shared_sound_trust(system, models, tests, (pairs[0][high], pairs[1][high]))
        return ratios
