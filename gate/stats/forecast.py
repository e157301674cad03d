"""Forecasting a whole suite's interval from a random part of it."""

import math

import numpy as np
from msgspec import Struct

from gate.model.types import Floats, Interval
from gate.stats.distributions import normal_cdf
from gate.stats.score import score_limits
from gate.stats.values import Tally

# A share of one imagined collapse and one imagined leap, since a calm start proves little.
_PRIOR_MOVES = 0.5


class Forecast(Struct, frozen=True):
    whole: Tally  # what the finished suite is expected to look like
    error: float  # the standard deviation of its mean, given what has been seen

    @classmethod
    def of(cls, certain: Floats, drawn: Floats, unseen: float, moves: Interval) -> "Forecast":
        """Take the values run first on purpose, those drawn at random, and how many remain."""
        seen = Tally.of(drawn)
        likely = Tally(
            np.concatenate((seen.values, moves)), np.concatenate((seen.counts, [_PRIOR_MOVES] * 2))
        )
        grown = seen.resized(len(drawn) + unseen)
        whole = Tally(
            np.concatenate((grown.values, certain)),
            np.concatenate((grown.counts, np.ones(len(certain)))),
        )
        variance = likely.variance * unseen * (1 + unseen / len(drawn))
        return cls(whole, math.sqrt(variance) / whole.size)

    def chance_positive(self, surplus: float) -> float:
        return normal_cdf(surplus / self.error) if self.error else float(surplus > 0)

    def chances(
        self, threshold: float, z: float, score_range: float, symmetric: bool
    ) -> tuple[float, float]:
        """Return the chances that the final interval lies above, and below, the threshold."""
        low, high = score_limits(self.whole, z, score_range, symmetric)
        return self.chance_positive(low - threshold), self.chance_positive(threshold - high)
