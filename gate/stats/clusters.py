"""Means of cases that come in groups, where the group is the independent unit."""

import math

import numpy as np
from msgspec import Struct

from gate.model import Floats, Interval, Ints
from gate.stats.distributions import critical_t, critical_z, t_p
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
        if not self.has_spread:
            return Tally(np.array([self.mean]), np.array([float(self.count)]))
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
    """Return the CR2 t interval, guarded against clusters that break too rarely to be seen."""
    units = clusters.units()
    if np.count_nonzero(clusters.totals) < _FEWEST_MOVED or not clusters.has_spread:
        return score_estimate(units, score_range)
    mean, error, df = clusters.mean, clusters.cr2, clusters.df

    def limits(alpha: float) -> Interval:
        margin = critical_t(alpha, df) * error
        low = mean - margin
        if low <= 0:
            low = min(low, lower_limit(units, critical_z(alpha), score_range))
        return low, mean + margin

    return Estimate(mean, limits, t_p(mean / error, df))
