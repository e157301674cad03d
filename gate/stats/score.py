"""The score interval for the mean of any bounded values. On pass/fail pairs it is Tango's (1998).

To test a mean δ below the observed one, take y = value − δ and solve Σ y/(1 + λy) = 0: the
empirical-likelihood fit under δ. Cap λ at 1/(reach + δ), which lets the fit put weight on an
unseen case that fell as far as −reach. The statistic is z² = λ·Σy.
"""

import math

import numpy as np

from gate.model import Interval
from gate.stats.distributions import critical_z, normal_p
from gate.stats.roots import newton
from gate.stats.values import Estimate, Tally

_OFF_THE_POLE = 1 - 1e-12


def score_estimate(tally: Tally, score_range: float, symmetric: bool = False) -> Estimate:
    """Estimate the mean. `symmetric` says that with no change, d is as likely as −d."""
    mean = tally.mean
    if _tests_by_signs(tally, symmetric):
        z_squared = tally.size * mean**2 / (tally.variance + mean**2)
    else:
        gain = tally if mean > 0 else tally.mirrored()
        z_squared = tilt(gain, 0, gain.largest_move) * abs(mean) * gain.size
    return Estimate(
        mean,
        lambda alpha: score_limits(tally, critical_z(alpha), score_range, symmetric),
        normal_p(math.sqrt(z_squared)),
    )


def score_limits(tally: Tally, z: float, score_range: float, symmetric: bool = False) -> Interval:
    def cautious(side: Tally) -> float:
        return lower_limit(side, z, max(score_range, side.largest_move))

    def limit(side: Tally) -> float:
        # A change is proven against the moves that were seen. Tolerating a loss must also allow
        # for the rare case that collapses, so that takes the whole range.
        if side.mean > 0 and (proven := lower_limit(side, z, side.largest_move)) > 0:
            return proven
        return cautious(side)

    if not _tests_by_signs(tally, symmetric):
        return limit(tally), -limit(tally.mirrored())
    spare = tally.size - z * z
    high = tally.mean + z * math.sqrt(tally.variance / spare) if spare > 0 else 0.0
    return limit(tally), high if high < 0 else max(high, -cautious(tally.mirrored()))


def _tests_by_signs(tally: Tally, symmetric: bool) -> bool:
    """Whether to test a loss by Σd/√Σd², the variance that flipping signs would give.

    Allowing for an unseen gain as large as the worst loss costs power on heavy-tailed scores, and
    symmetry makes it needless.
    """
    return symmetric and tally.mean < 0 and tally.variance > 1e-12 * tally.mean**2


def lower_limit(tally: Tally, z: float, reach: float) -> float:
    """Return the δ at which the statistic is z², if an unseen value can be as low as −reach.

    With e = value − mean and t = 1/(mean + 1/λ − δ), the two equations reduce to one,
    Σ (te)²/(1 + te) = z², and then δ = mean − z²/((n + z²)·t).
    """
    mean, counts = tally.mean, tally.counts
    depth = mean + max(reach, -float(tally.values.min()))
    if depth <= 1e-13 * abs(mean):
        return mean
    # In units of depth, the cap on λ is t ≤ 1.
    deviations = (tally.values - mean) / depth
    squares = counts * deviations * deviations

    def excess(t: float) -> tuple[float, float]:
        weights = t * deviations  # then in place: a million values make large temporaries
        weights += 1
        np.reciprocal(np.maximum(weights, 1e-15, out=weights), out=weights)
        first = float(squares @ weights)
        second = float(squares @ np.square(weights, out=weights))
        root = math.sqrt(first)
        return t * root - z, (first + second) / (2 * root)

    spread = math.sqrt(squares.sum())
    capped = spread == 0 or excess(_OFF_THE_POLE)[0] <= 0
    t = 1.0 if capped else newton(excess, z / spread, 0, 1)
    return mean - depth * z * z / ((tally.size + z * z) * t)


def tilt(tally: Tally, delta: float, reach: float) -> float:
    """Return λ for a δ below the mean."""
    depth = reach + delta
    if depth <= 0 or tally.mean <= delta:
        return 0.0
    gaps = (tally.values - delta) / depth

    def shortfall(scaled: float) -> tuple[float, float]:
        pulls = gaps / (1 + scaled * gaps).clip(1e-15)
        return -float(tally.counts @ pulls), float(tally.counts @ (pulls * pulls))

    if shortfall(_OFF_THE_POLE)[0] <= 0:
        return 1 / depth
    pull, slope = shortfall(0)
    return newton(shortfall, -pull / slope, 0, 1) / depth
