"""The score interval for the mean of any bounded values. On pass/fail pairs it is Tango's (1998).

To test a mean δ below the observed one, take y = value − δ and solve Σ y/(1 + λy) = 0: the
empirical-likelihood fit under δ. Cap λ at 1/(reach + δ), which lets the fit put weight on an
unseen case that fell as far as −reach. The statistic is z² = λ·Σy.
"""

import math

import numpy as np

from gate.model import Floats, Interval
from gate.stats.distributions import critical_z, normal_p
from gate.stats.ordered import capped_for_t, capped_totals, sign_statistic
from gate.stats.roots import newton
from gate.stats.values import Estimate, Tally

_OFF_THE_POLE = 1 - 1e-12
# The price of choosing the cap. Without it, up to 4.6% of flaky reruns failed in simulation.
_BEYOND_THE_CAP = 1.2


def score_estimate(tally: Tally, score_range: float, symmetric: bool = False) -> Estimate:
    """Estimate the mean. `symmetric` says that with no change, d is as likely as −d."""
    gain = tally if tally.mean > 0 else tally.mirrored()
    z = sign_statistic(gain) if _tests_by_signs(tally, symmetric) else _proof(gain, score_range)
    return Estimate(
        tally.mean,
        lambda alpha: score_limits(tally, critical_z(alpha), score_range, symmetric),
        normal_p(z),
    )


def score_lower(gain: Tally, z: float, score_range: float) -> float:
    # A change is proven against the moves that were seen. Tolerating a loss must also allow for
    # the rare case that collapses, so that takes the whole range.
    if gain.mean > 0 and (proven := _proven_limit(gain, z, score_range)) > 0:
        return proven
    return min(lower_limit(gain, z, score_range), 0.0)


def score_limits(tally: Tally, z: float, score_range: float, symmetric: bool = False) -> Interval:
    low = score_lower(tally, z, score_range)
    losses, size = tally.mirrored(), tally.size
    if not _tests_by_signs(tally, symmetric):
        return low, -score_lower(losses, z, score_range)
    t = z * math.sqrt((size - 1) / (size - z * z)) if size > z * z else math.inf
    if sign_statistic(losses) > z:
        shares = np.full(len(losses.values), 1 / size)
        mean, error = capped_for_t(losses.values, shares, losses.counts, t)
        return low, -max(mean - t * error, 1e-12 * losses.mean)
    high = tally.mean + t * math.sqrt(tally.variance / (size - 1)) if t < math.inf else 0.0
    return low, max(high, -lower_limit(losses, z, score_range), 0.0)


def _reaches(gain: Tally, score_range: float) -> tuple[Floats, Floats]:
    """Return the reach and the total under each cap. The best counts, so a leap does no harm."""
    caps, totals = capped_totals(gain)
    return np.minimum(_BEYOND_THE_CAP * caps, np.maximum(caps, score_range)), totals


def _proven_limit(gain: Tally, z: float, score_range: float) -> float:
    """Return the lower limit if an unseen case can fall about as far as the seen ones moved."""
    reaches, totals = _reaches(gain, score_range)
    with_unseen = float((totals - z * z * reaches).max()) / (gain.size + z * z)
    return min(with_unseen, lower_limit(gain, z, -math.inf)) if with_unseen > 0 else with_unseen


def _proof(gain: Tally, score_range: float) -> float:
    """Return the z at which `_proven_limit` is zero."""
    reaches, totals = _reaches(gain, score_range)
    z_squared = float((totals / reaches).max(initial=0))
    if (loss := -float(gain.values.min())) > 0:
        z_squared = min(z_squared, tilt(gain, 0, loss) * gain.mean * gain.size)
    return math.sqrt(max(z_squared, 0))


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
