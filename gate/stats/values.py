"""The values that every method takes and gives."""

import math
from collections.abc import Callable

import numpy as np
from msgspec import Struct

from gate.model import Floats, Interval
from gate.stats.roots import bisect


class Tally(Struct, frozen=True):
    """Values with counts, which may be fractions. A million pass/fail cases are three values."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, sample: Floats) -> "Tally":
        # Not np.unique, which imports numpy.ma: a tenth of the time of a small comparison.
        ordered = np.sort(sample)
        edges = np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1], [True])))
        return cls(ordered[edges[:-1]], (edges[1:] - edges[:-1]).astype(float))

    @property
    def size(self) -> float:
        return float(self.counts.sum())

    @property
    def mean(self) -> float:
        return float(self.counts @ self.values) / self.size

    @property
    def variance(self) -> float:
        """The mean squared deviation, with no correction for sample size."""
        return float(self.counts @ (self.values - self.mean) ** 2) / self.size

    @property
    def largest_move(self) -> float:
        return max(float(self.values.max()), -float(self.values.min()))

    def mirrored(self) -> "Tally":
        return Tally(-self.values, self.counts)

    def resized(self, size: float) -> "Tally":
        return self if size == self.size else Tally(self.values, self.counts * (size / self.size))


def turned(limits: Interval, sign: int) -> Interval:
    low, high = sorted(float(sign * limit) + 0.0 for limit in limits)  # adding 0 mends -0.0
    return low, high


class Estimate(Struct, frozen=True):
    """A change, with its interval at any level and the p-value that agrees with that interval."""

    value: float
    limits: Callable[[float], Interval]  # given alpha
    p_value: float

    def within(self, least: float, most: float) -> "Estimate":
        """Keep the interval inside what is possible."""

        def limits(alpha: float) -> Interval:
            low, high = self.limits(alpha)
            return max(low, least), min(high, most)

        return Estimate(self.value, limits, self.p_value)

    def times(self, sign: int) -> "Estimate":
        """Turn a change into a gain, or back."""

        def limits(alpha: float) -> Interval:
            return turned(self.limits(alpha), sign)

        return Estimate(sign * self.value + 0.0, limits, self.p_value)

    @classmethod
    def from_limits(cls, value: float, limits: Callable[[float], Interval]) -> "Estimate":
        """Take as the p-value the alpha at which the interval leaves zero."""

        def excludes_zero(log_alpha: float) -> bool:
            low, high = limits(math.exp(log_alpha))
            return low > 0 or high < 0

        return cls(value, limits, math.exp(bisect(excludes_zero, -25, 0, steps=18)))
