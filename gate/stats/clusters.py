"""Means of cases that come in groups, where the group is the independent unit."""

import math

import numpy as np
from msgspec import Struct

from gate.model import Floats, Ints
from gate.stats.distributions import critical_t, critical_z, normal_p, t_p
from gate.stats.ordered import capped_for_t, sign_statistic
from gate.stats.score import lower_limit, score_estimate
from gate.stats.values import Estimate, Tally

_FEWEST_MOVED = 4  # with fewer, even a sign test could show nothing


class Clusters(Struct, frozen=True):
    totals: Floats
    sizes: Floats

    @classmethod
    def of(cls, values: Floats, groups: Ints) -> "Clusters":
        if groups.max() > 4 * len(groups):  # a small slice of a large suite
            groups = np.searchsorted(np.sort(groups), groups)
        sizes = np.bincount(groups).astype(float)
        totals = np.bincount(groups, values).astype(float)
        totals[np.abs(totals) <= 1e-12 * np.abs(values).max()] = 0  # moves that cancel
        return cls(totals[sizes > 0], sizes[sizes > 0])

    @property
    def count(self) -> int:
        return len(self.sizes)

    @property
    def mean(self) -> float:
        return float(self.totals.sum() / self.sizes.sum())

    @property
    def residuals(self) -> Floats:
        return self.totals - self.sizes * self.mean

    @property
    def has_spread(self) -> bool:
        return bool(np.abs(self.residuals).max() > 1e-9 * np.abs(self.totals).max())

    @property
    def cr0(self) -> float:
        """The plain clustered standard error (Miller 2024)."""
        return math.sqrt(self.residuals @ self.residuals) / float(self.sizes.sum())

    @property
    def cr2(self) -> float:
        """The bias-reduced standard error (Bell and McCaffrey 2002). Needs two clusters."""
        cases = float(self.sizes.sum())
        return math.sqrt((self.residuals**2 / (1 - self.sizes / cases)).sum()) / cases

    @property
    def df(self) -> float:
        """Satterthwaite's degrees of freedom for `cr2`."""
        shares = self.sizes / self.sizes.sum()
        terms = shares**2 / (1 - shares)
        return max(1.0, 1 / float(shares @ shares + terms.sum() ** 2 - terms @ terms))

    def units(self) -> Tally:
        """Return one value for each cluster, such that their mean is the mean over cases."""
        return Tally.of(self.totals / self.sizes.mean())

    def linearised(self) -> Tally:
        """Return values whose mean has the variance of `cr0`, for planning."""
        return Tally.of(self.mean + self.residuals / self.sizes.mean())

    def t_surcharge(self, alpha: float) -> float:
        """Return the further clusters that make up for the t quantile when sizes are unequal."""
        return (
            0 if self.count < 2 else critical_z(alpha) ** 2 / 2 * ((self.count - 1) / self.df - 1)
        )

    def design_effect(self, case_variance: float) -> float:
        """Return how many times the variance exceeds that of as many independent cases."""
        cases = float(self.sizes.sum())
        if case_variance == 0 or self.count == 1:
            return cases / self.count  # nothing shows that a cluster's cases are independent
        return self.cr2**2 * (cases - 1) / case_variance


def cluster_estimate(clusters: Clusters, score_range: float) -> Estimate:
    """Return the CR2 t interval, guarded against clusters that break too rarely to be seen.

    A change is proven by the t test under its best caps. Among few clusters that alone errs too
    often, so flipping the signs of their totals must show it too.
    """
    units = clusters.units()
    if clusters.count < 2:
        return score_estimate(units, score_range)
    mean, error, df = clusters.mean, clusters.cr2, clusters.df
    sign = 1 if mean > 0 else -1
    by_signs = sign_statistic(units if sign > 0 else units.mirrored())
    barely_moved = np.count_nonzero(clusters.totals) < _FEWEST_MOVED or not clusters.has_spread

    def capped(side: int, t: float) -> tuple[float, float]:
        shares = clusters.sizes / clusters.sizes.sum()
        return capped_for_t(
            side * clusters.totals / clusters.sizes, shares, np.ones(len(shares)), t
        )

    def limit(side: int, alpha: float) -> float:
        """Return the lower limit of the gain, or with side −1 of the loss."""
        t, z = critical_t(alpha, df), critical_z(alpha)
        facing, low = units if side > 0 else units.mirrored(), side * mean - t * error
        guard = min(lower_limit(facing, z, score_range), 0.0) if side > 0 or barely_moved else 0.0
        proven = side == sign and by_signs > z
        if proven or (side > 0 and low < guard):
            best, its_error = capped(side, t)
            low = best - t * its_error
        return low if proven and low > 0 else min(low, guard)

    t = abs(mean) / error if clusters.has_spread else math.inf
    # Each step takes the caps that are best for the last t, until they no longer raise it.
    while t < math.inf and t > 0 and t_p(t, df) > normal_p(by_signs):
        best, its_error = capped(sign, t)
        if best <= t * its_error * (1 + 1e-7):
            break
        t = best / its_error if its_error > 1e-9 * best else math.inf
    p_value = max(normal_p(by_signs), t_p(t, df))
    return Estimate(mean, lambda alpha: (limit(1, alpha), -limit(-1, alpha)), p_value)
