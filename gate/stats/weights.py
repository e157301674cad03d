"""Means in which some cases count for more than others. Weights are positive and taken as fixed.

Kish's effective number of cases is right only if heavy cases behave as light ones do. So the
intervals also use the spread that was seen, and allow for heavy cases that could have broken and
did not. That allowance is this project's own.
"""

import math

import numpy as np

from gate.model import Floats, Interval, Ints
from gate.stats.clusters import Clusters, cluster_estimate
from gate.stats.distributions import critical_z, normal_p
from gate.stats.ordered import capped_totals, sign_statistic
from gate.stats.score import lower_limit, score_estimate
from gate.stats.single import RunMean
from gate.stats.values import Estimate, Tally, turned

_SURPRISE = -math.log(0.025)
# Without this power, 4.2% of losses at the tolerance passed in simulation on Zipf-sized clusters.
_FOR_UNEQUAL_CLUSTERS = 0.25
_NOISE = 1e-9  # a share of a weight that rounding could hide


def effective_cases(weights: Floats, groups: Ints | None = None) -> float:
    """Return (Σw)²/Σw² over the cases, or over the clusters' total weights (Kish 1965)."""
    masses = _scaled(weights) if groups is None else np.bincount(groups, _scaled(weights))
    return float(masses.sum() ** 2 / (masses @ masses))


def run_shares(cases: Ints, weights: Floats | None) -> Floats:
    """Return each run's share of the whole, when a case's weight is split among its runs."""
    runs = np.bincount(cases)
    each = np.ones(len(runs)) if weights is None else weights
    shares: Floats = (each / each.sum() / runs)[cases]
    return shares


def weighted_clusters(values: Floats, weights: Floats, groups: Ints | None) -> Clusters:
    """Return the independent units, with their weights as their sizes."""
    if groups is None:
        return Clusters(weights * values, weights)
    return Clusters(*(Clusters.of(each, groups).totals for each in (weights * values, weights)))


def heaviness(weights: Floats, groups: Ints | None) -> float:
    """Return how many times as much of the suite could break unseen as with equal weights."""
    units = weighted_clusters(np.ones(len(weights)), weights, groups).sizes
    plain = np.ones(len(weights)) if groups is None else Clusters.of(weights, groups).sizes
    ratio = _unseen_share(units) / _unseen_share(plain)
    return ratio if ratio > 1 + _NOISE else 1.0


def weighted_estimate(
    gains: Floats, weights: Floats, groups: Ints | None, score_range: float, symmetric: bool = False
) -> Estimate:
    """Estimate the weighted mean gain. With equal weights this is the default interval.

    Each gain is multiplied by its weight, so one heavy case that moves is still one case's
    evidence. A gain is proven only if it outweighs the heavy cases that might have fallen.
    """
    weights = _scaled(weights)
    units = weighted_clusters(gains, weights, groups)
    reach, tally = score_range * heaviness(weights, groups), units.units()
    is_even = np.ptp(weights) < _NOISE
    if groups is not None and not is_even:
        sizes = Clusters.of(weights, groups).sizes
        reach *= (len(sizes) / effective_cases(sizes)) ** _FOR_UNEQUAL_CLUSTERS
    plain = (
        score_estimate(tally, reach, symmetric)
        if groups is None
        else cluster_estimate(units, reach)
    )
    if is_even:
        return plain
    sign = 1 if plain.value > 0 else -1
    facing = tally if sign > 0 else tally.mirrored()
    # The score test alone errs too often on a mix of large and small moves.
    proof = sign_statistic(facing)
    if sign > 0:
        size = len(gains) / heaviness(weights, None)
        caps, totals = capped_totals(Tally(gains, weights).resized(size))
        proof = min(proof, math.sqrt((totals / caps).max(initial=0)))

    def limits(alpha: float) -> Interval:
        (near, far), z = turned(plain.limits(alpha), sign), critical_z(alpha)
        if near > 0 and proof <= z:
            near = min(lower_limit(facing, z, reach), 0.0)
        elif near > 0 and sign > 0:
            near = min(near, float((totals - z * z * caps).max()) / (size + z * z))
        return turned((near, far), sign)

    return Estimate(plain.value, limits, max(plain.p_value, normal_p(proof)))


class WeightedRunMean(RunMean):
    """One run's weighted mean, on Kish's number of cases, or fewer if the heavy ones vary more."""

    def __init__(
        self, scores: Floats, weights: Floats, groups: Ints | None, bounds: Interval
    ) -> None:
        weights = _scaled(weights)
        heavy, cases = heaviness(weights, groups), effective_cases(weights)
        units = weighted_clusters(scores, weights * (cases / len(weights)), groups)
        tally = Tally(scores, weights)
        if groups is None and units.has_spread:
            cases = min(cases, tally.variance / units.cr0**2)
        super().__init__(tally.resized(cases), bounds, None if groups is None else units)
        self._heavy, self._units = heavy, units.count

    def limits(self, alpha: float) -> Interval:
        (low, high), (least, most) = super().limits(alpha), self._bounds
        if self._heavy == 1:
            return low, high
        unseen = min(1.0, self._heavy / (1 + self._units / critical_z(alpha) ** 2))
        return (
            min(low, least + (1 - unseen) * (self.value - least)),
            max(high, most - (1 - unseen) * (most - self.value)),
        )


def _scaled(weights: Floats) -> Floats:
    """Return the weights with a mean of 1."""
    relative = np.maximum(weights / weights.max(), _NOISE)
    scaled: Floats = relative / relative.mean()
    return scaled


def _unseen_share(weights: Floats) -> float:
    """Return the largest share of the weight that can be expected to break, if none did.

    Maximise Σwp while Π(1 − p), the chance of seeing no break, stays at 2.5%. That gives
    p = 1 − level/w to each unit above a common level.
    """
    logs = np.log(np.sort(weights)[::-1])
    level = math.exp(((logs.cumsum() - _SURPRISE) / np.arange(1, len(logs) + 1)).max())
    return float(np.maximum(weights - level, 0).sum() / weights.sum())
