"""One run's mean, and the difference of two runs that cannot be paired."""

import math

import numpy as np

from gate.model import Floats, Interval, Ints
from gate.stats.clusters import Clusters
from gate.stats.distributions import critical_t, critical_z
from gate.stats.score import lower_limit
from gate.stats.values import Estimate, Tally


class RunMean:
    """The score interval of one run. On independent pass/fail cases it is Wilson's.

    Clusters count as their effective number of cases, with a t quantile (Korn and Graubard 1998).
    """

    def __init__(self, tally: Tally, bounds: Interval, clusters: Clusters | None = None) -> None:
        self.value = tally.mean
        self._bounds = bounds
        self._df = clusters.df if clusters and clusters.count > 1 else None
        effect = max(1.0, clusters.design_effect(tally.variance)) if clusters else 1.0
        self.cases = tally.size / effect
        self._tally = tally.resized(self.cases)

    @classmethod
    def of(cls, scores: Floats, groups: Ints | None, bounds: Interval) -> "RunMean":
        clusters = None if groups is None else Clusters.of(scores, groups)
        return cls(Tally.of(scores), bounds, clusters)

    @classmethod
    def of_rate(cls, passes: float, cases: float) -> "RunMean":
        return cls(Tally(np.array([0.0, 1.0]), np.array([cases - passes, passes], float)), (0, 1))

    def limits(self, alpha: float) -> Interval:
        z = critical_z(alpha) if self._df is None else critical_t(alpha, self._df)
        low, high = self._bounds
        return (
            max(low, lower_limit(self._tally, z, -low)),
            min(high, -lower_limit(self._tally.mirrored(), z, high)),
        )


def unpaired_estimate(baseline: RunMean, candidate: RunMean) -> Estimate:
    """Combine two runs' own intervals (Newcombe 1998, method 10)."""
    difference = candidate.value - baseline.value

    def limits(alpha: float) -> Interval:
        (base_low, base_high), (low, high) = baseline.limits(alpha), candidate.limits(alpha)
        return (
            difference - math.hypot(candidate.value - low, base_high - baseline.value),
            difference + math.hypot(high - candidate.value, baseline.value - base_low),
        )

    return Estimate.from_limits(difference, limits)
