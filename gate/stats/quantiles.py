"""Percentiles over all runs, in which each case counts equally or by its weight.

A percentile's limits are read off the sorted runs, at the ranks between which the share of runs
below it could lie (Woodruff 1952). For a change, the two sides' ranks err together, within an
ellipse that pairing makes narrow, and the limits are the least and greatest difference around it.
That needs no density, so it holds with ties, gaps and unlike shapes. The ellipse and its guards are
this project's own.

No limit can lie beyond the runs that were seen, so under `fewest_to_pass` units the outer one is
too near and must clear nothing.
"""

import math

import numpy as np
from msgspec import Struct

from gate.model import Floats, Interval, Ints
from gate.stats.distributions import critical_t, critical_z
from gate.stats.values import Estimate
from gate.stats.weights import effective_cases, heaviness, run_shares, weighted_clusters

_ANGLES = np.linspace(0, 2 * math.pi, 256, endpoint=False)
# On a coarse scale both sides can sit on the edge of a step, and then either can err alone. That
# raises the error rate up to four times.
_ON_TWO_EDGES = 4


class Runs(Struct, frozen=True):
    """One side's runs. Cases are numbered from 0, and each has a run."""

    values: Floats
    cases: Ints


def quantile_of(runs: Runs, level: float, weights: Floats | None = None) -> float:
    """Return the quantile. With equal runs and no weights it is `np.quantile`'s."""
    return _Sorted(runs, weights).quantile(level)


def quantile_estimates(
    baseline: Runs,
    candidate: Runs,
    level: float,
    groups: Ints | None = None,
    weights: Floats | None = None,
) -> tuple[Estimate, Estimate, Estimate]:
    """Estimate each side's quantile, then their difference. `groups` and `weights` are by case.

    `level` lies strictly between 0 and 1.
    """
    weights = np.ones(int(baseline.cases.max()) + 1) if weights is None else weights
    before, after = (_Ranks(runs, level, groups, weights) for runs in (baseline, candidate))
    return before.estimate(), after.estimate(), _change(before, after, groups, weights)


def independent_units(weights: Floats, groups: Ints | None) -> float:
    """Return what the suite is worth in equal, independent units, to compare with the fewest."""
    count = weighted_clusters(weights, weights, groups).count
    return round(min(effective_cases(weights, groups), count / heaviness(weights, groups)), 6)


def fewest_to_fail(alpha: float) -> int:
    """Return the units that it takes to prove any change, at any level."""
    return math.floor(_lead(alpha)) + 1


def fewest_to_pass(level: float, alpha: float) -> int:
    """Return the units among which one is all but sure to lie beyond the quantile (Wilks 1941)."""
    return math.ceil(math.log(alpha / 2) / math.log(max(level, 1 - level)))


def _lead(alpha: float) -> float:
    """Return k such that the k furthest units come from one side with a chance of alpha."""
    return -math.log2(alpha)


class _Sorted:
    def __init__(self, runs: Runs, weights: Floats | None) -> None:
        self.shares, order = run_shares(runs.cases, weights), np.argsort(runs.values)
        self.count = effective_cases(self.shares)
        self._values = runs.values[order]
        self._ends = (self.shares[order] / self.shares.max()).cumsum()  # whole, if shares are equal

    def at(self, shares: Floats) -> Floats:
        """Return the least values that have these shares of the runs at or below them."""
        ranks: Ints = np.searchsorted(self._ends[:-1], (shares - 1e-12) * self._ends[-1])
        return self._values[ranks]

    def quantile(self, level: float) -> float:
        """Average over one effective run's width, which for equal runs interpolates linearly."""
        reached = self._ends * (self.count / self._ends[-1]) - level * (self.count - 1)
        parts = np.diff(reached.clip(0, 1), prepend=0)
        middle = float(self._values[parts.argmax()])
        return middle + float(np.where(parts > 1e-9, parts, 0) @ (self._values - middle))


class _Ranks:
    """How far one side's share of runs below its quantile can be from the level.

    Variances are in units of level·(1 − level), so that n independent runs have 1/n.
    """

    def __init__(self, runs: Runs, level: float, groups: Ints | None, weights: Floats) -> None:
        self.level, self.runs = level, _Sorted(runs, weights)
        self.value, self.units = self.runs.quantile(level), independent_units(weights, groups)
        middle, shares = self.runs.at(np.array(level)), self.runs.shares
        edges = runs.values < middle, runs.values <= middle
        # Of the two edges of a tie, the one in doubt is the nearer that has runs on both sides.
        below = min(
            edges, key=lambda e: (e.all() or not e.any(), round(abs(float(shares @ e) - level), 9))
        )
        share = float(shares @ below)
        spread = 0.0 if below.all() else math.sqrt(share * (1 - share))
        self.scores = np.bincount(runs.cases, below) / np.bincount(runs.cases) / (spread or 1)

        clusters = weighted_clusters(self.scores, weights, groups)
        self._df = clusters.df if groups is not None and clusters.count > 1 else None
        self._most = 1 / effective_cases(weights, groups)
        is_seen = spread and clusters.count > 1
        self.error = clusters.cr2 if is_seen and clusters.has_spread else 0.0
        self.variance = min(max(self.error**2, 1 / self.runs.count), self._most)
        if not is_seen:
            self.variance = self._most

        tied = shares[runs.values == middle]
        width = 4 * math.sqrt(level * (1 - level) * self.variance)  # about that of the interval
        self.coarseness = min(1.0, float(tied.sum() - tied.max()) / width)

    def surcharge(self, alpha: float) -> float:
        """Return the factor on a variance that makes up for a t quantile."""
        return (critical_t(alpha, self._df) / critical_z(alpha)) ** 2 if self._df else 1.0

    def unseen(self, z: float, units: float) -> float:
        """Return the variance that leaves room for z² units to have crossed the quantile."""
        return (z / units) ** 2 / (self.level * (1 - self.level))

    def widened(self, z: float, surcharge: float, wary: bool) -> float:
        return min(self.variance * surcharge + wary * self.unseen(z, self.units), self._most)

    def shares_at(self, cosines: Floats, z: float, variance: float, wary: bool) -> Floats:
        """Return binomial quantiles by Cornish and Fisher's expansion, half a unit out if wary."""
        error = math.sqrt(self.level * (1 - self.level) * variance)
        skew, deviates = (1 - 2 * self.level) * variance / 6, z * cosines
        if skew:  # past its turning point, the expansion would come back
            deviates = np.where(2 * skew * deviates < -error, -error / (2 * skew), deviates)
        shift = error * deviates + skew * (deviates**2 - 1) + wary * cosines * variance / 2
        return self.level + shift

    def estimate(self) -> Estimate:
        def limits(alpha: float) -> Interval:
            z = critical_z(alpha)
            variance = self.widened(z, self.surcharge(alpha), True)
            low, high = self.runs.at(self.shares_at(np.array([-1.0, 1.0]), z, variance, True))
            return min(float(low), self.value), max(float(high), self.value)

        return Estimate.from_limits(self.value, limits)


def _change(before: _Ranks, after: _Ranks, groups: Ints | None, weights: Floats) -> Estimate:
    value, seen = after.value - before.value, max(before.variance, after.variance)
    apart = before.variance + after.variance  # the variance of the difference in ranks
    if before.error and after.error:
        gaps = after.scores / after.error - before.scores / before.error
        correlation = 1 - weighted_clusters(gaps, weights, groups).cr2 ** 2 / 2
        apart -= 2 * correlation * math.sqrt(before.variance * after.variance)
    strictness = 1 + (_ON_TWO_EDGES - 1) * max(before.coarseness, after.coarseness)

    def around(alpha: float, surcharge: float, wary: bool) -> Interval:
        z = critical_z(alpha / strictness)
        old, new = (side.widened(z, surcharge, wary) for side in (before, after))
        between = max(apart * surcharge, before.unseen(z, before.units if wary else 1 / seen))
        lag = math.acos(max(-1, min(1, (old + new - between) / (2 * math.sqrt(old * new)))))
        first = before.shares_at(np.cos(_ANGLES), z, old, wary)
        second = after.shares_at(np.cos(_ANGLES + lag), z, new, wary)
        # Where the ellipse runs off an end of the data, one side must lead there by a streak.
        lead, both = _lead(alpha) * seen, np.append(first, second)
        for end, inner, reached in (0, lead, both.min() <= 0), (1, 1 - lead, both.max() >= 1):
            if reached:
                first, second = np.append(first, [end, inner]), np.append(second, [inner, end])
        changes = after.runs.at(second) - before.runs.at(first)
        return min(float(changes.min()), value), max(float(changes.max()), value)

    def limits(alpha: float) -> Interval:
        # As for a mean, a change is proven against what was seen, and tolerating a loss must also
        # allow for whole units that break too rarely to be seen.
        surcharge = before.surcharge(alpha / strictness)
        (low, high), (least, most) = (around(alpha, surcharge, wary) for wary in (False, True))
        if before.units < fewest_to_fail(alpha):
            low, high = min(low, 0.0), max(high, 0.0)
        return low if low > 0 else min(low, least), high if high < 0 else max(high, most)

    return Estimate.from_limits(value, limits)
