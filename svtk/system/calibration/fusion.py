"""The calibration: one regularised logistic regression from a trial's evidence to its log-likelihood ratio (LLR).

With s the branches' scores, h = -log(1 / enrolled + 1 / tested seconds), and q a few quality measures of each side,

    LLR = a . s + h b . s + c h + d h^2 + e . min(q) + f . max(q) + k . (q1 - mean) (q2 - mean) + g.

A score's variance falls as exp(-h). The minimum and maximum are over the two sides, so their order does not matter. The
products tell two sides that are unusual in the same way from two that are so in opposite ways.
"""

from dataclasses import dataclass

import numpy as np

from svtk.backend.calibration import Calibration, fit_logistic
from svtk.settings import check_settings, setting
from svtk.system.calibration.domain import Domain, fit_domain
from svtk.system.calibration.evidence import Evidence, Pairs, Roles

PRIOR = 0.4  # of a target, in the fit: between the 0.5 that Cllr weighs and the 0.09 of the default decision
SCORE_PENALTY = 1e-3  # enough to share the weight among branches that say nearly the same
RANGE = 0.1, 99.9  # the percentiles that a measure is held between, so that the regression never extrapolates


@dataclass(frozen=True)
class FitSettings:
    """Options of `calibrate-system`. The defaults suit one dev set, and a system for audio of that set's kind."""

    # Channels differ more than the speakers on one of them do, so time is best spent on many channels.
    sharing: int = setting(0, "Models on each shared channel; 0 for 5, or up to 10 if there are few channels.", 0, 1000)
    # The dev set's own trials are the only ones that nothing simulated, so they count for most.
    real_weight: float = setting(12.0, "Weight of dev's own trials; the altered ones have 1.", 1e-3, 1e3)
    # Impostors score highest there, so more of this weight accepts fewer impostors and fewer true speakers.
    shared_weight: float = setting(1.0, "Weight of the trials whose two sides share a channel.", 1e-3, 1e3)
    # Only a corpus with several sessions of each speaker shows how far a true speaker's score can fall.
    first_weight: float = setting(1.0, "Weight of the first dev set; each other one has 1.", 1e-3, 1e3)
    # Only a system for other people's files needs these.
    wrong_rates: int = setting(0, "More shared channels, on which both sides have a mishandled sample rate.", 0, 100000)
    # GMM branches hear a shared line or script as a shared voice. A system for other corpora needs a higher penalty.
    gmm_penalty: float = setting(1e-3, "Penalty on GMM branches that stand beside a network.", 1e-6, 1e3)
    # Heavier than the scores', since quality measures also tell dev's few microphones apart.
    quality_penalty: float = setting(0.1, "Penalty on the quality measures.", 1e-6, 1e3)
    # The default all but removes them. They were measured to help only with several corpora.
    product_penalty: float = setting(1e3, "Penalty on the products of the two sides' quality measures.", 1e-6, 1e3)
    # One corpus covers little, and other corpora lie on its fringe. Several corpora can be trusted further.
    inside: float = setting(96.5, "Per cent of the made trials that lie inside the calibration's domain.", 50, 100)

    def __post_init__(self) -> None:
        check_settings(self)


def _taken(sides: np.ndarray, fused: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """(..., Q) quality measures -> (..., 1 + F): the log seconds and the columns `fused`, held within their limits."""
    columns = np.append(0, fused)
    return sides[..., columns].clip(*limits[:, columns])


def _inputs(
    scores: np.ndarray, model: np.ndarray, test: np.ndarray, limits: np.ndarray, mean: np.ndarray
) -> np.ndarray:
    """(N, 2 B + 2 + 3 F) terms of the formula, from (N, B) scores, each side's `_taken` measures and their mean."""
    h = -np.logaddexp(-model[:, :1], -test[:, :1]) - limits[:, 0].mean()  # roughly centred, so penalties act evenly
    first, second = model[:, 1:], test[:, 1:]
    qualities = np.minimum(first, second), np.maximum(first, second), (first - mean) * (second - mean)
    return np.hstack([scores, scores * h, h, h * h, *qualities])


@dataclass(frozen=True, eq=False)
class Fusion:
    """The regression of one band, and the domain in which it holds."""

    linear: Calibration
    fused: np.ndarray  # (F,) the columns of the quality measures that the regression takes
    limits: np.ndarray  # (2, Q) the lowest and highest of each quality measure that it was fitted on
    domain: Domain

    def ratios(self, evidence: Evidence, guarded: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """(N,) LLRs, and the (N,) mask of the pairs that lie outside the domain; unless `guarded`, none does.

        Such a pair gets log(sigmoid(LLR)), which is below 0 and so accepts nobody, but keeps the order of the pairs.
        """
        (models, tests), rows = evidence.sides, np.arange(len(evidence.scores))
        return self.of_pairs(evidence.scores, models, tests, (rows, rows), guarded)

    def of_pairs(
        self, scores: np.ndarray, models: np.ndarray, tests: np.ndarray, pairs: Pairs, guarded: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """`ratios`, from (N, B) scores and the (K, Q) and (L, Q) quality measures of sides that trials share."""
        sides = (models, pairs[0]), (tests, pairs[1])
        model, test = (_taken(own, self.fused, self.limits)[rows] for own, rows in sides)
        inputs = _inputs(scores, model, test, self.limits, self.domain.centres[0, self.fused])
        ratios = self.linear.apply(inputs[:, : len(self.linear.weights)])  # a stored one may lack the products
        strange = [self.domain.distances(self.within_durations(own))[rows] > 1 for own, rows in sides]
        outside = strange[0] & strange[1] & guarded
        ratios[outside] = -np.logaddexp(0, -ratios[outside])
        return ratios, outside

    def within_durations(self, sides: np.ndarray) -> np.ndarray:
        """(..., Q) quality measures with the duration held within the limits, since more speech is nothing strange."""
        return np.concatenate([sides[..., :1].clip(*self.limits[:, :1]), sides[..., 1:]], axis=-1)


def fit_fusion(evidence: Evidence, targets: np.ndarray, weights: np.ndarray, roles: Roles, fit: FitSettings) -> Fusion:
    """From N trials with (N,) boolean targets and (N,) weights."""
    limits = np.percentile(evidence.sides, RANGE, axis=(0, 1))
    of_scores = np.where(roles.secondary, fit.gmm_penalty, SCORE_PENALTY)
    of_qualities = np.repeat([fit.quality_penalty, fit.quality_penalty, fit.product_penalty], len(roles.fused))
    penalties = np.concatenate([of_scores, of_scores, [SCORE_PENALTY] * 2, of_qualities])
    domain = fit_domain(evidence.sides, np.r_[0, roles.fused, -1], fit.inside)  # with the duration and the bandwidth
    model, test = _taken(evidence.sides, roles.fused, limits)
    inputs = _inputs(evidence.scores, model, test, limits, domain.centres[0, roles.fused])
    return Fusion(fit_logistic(inputs, targets, PRIOR, penalties, weights), roles.fused, limits, domain)
