"""Variance from choices such as the judge model, which more cases do not shrink."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from gate.model import Floats, Interval
from gate.stats.distributions import critical_t, critical_z
from gate.stats.values import Estimate


class Factor(Struct, frozen=True):
    variance: float  # what it adds to the variance of the mean change
    levels: int | None  # those that it was estimated from, unless it is known

    @classmethod
    def of(cls, gains: Floats) -> "Factor":
        """Take a table of cases by levels, with NaN where a case lacks a level."""
        centred = gains - np.nanmean(gains, axis=1, keepdims=True)
        effects = np.nanmean(centred, axis=0)
        levels, cells = len(effects), int(np.count_nonzero(~np.isnan(gains)))
        interaction = np.nansum((centred - effects) ** 2) / max(cells - len(gains) - levels + 1, 1)
        # The interaction's part of the spread between levels is already in the cases' interval.
        return cls(max(0.0, float(effects.var(ddof=1) / levels - interaction / cells)), levels)


def with_factors(cases: Estimate, factors: Sequence[Factor]) -> Estimate:
    """Widen an interval by each factor's margin, taken at that factor's own degrees of freedom."""

    def limits(alpha: float) -> Interval:
        low, high = cases.limits(alpha)
        margins = [
            (critical_t(alpha, f.levels - 1) if f.levels else critical_z(alpha)) * f.variance**0.5
            for f in factors
        ]
        return (
            cases.value - math.hypot(cases.value - low, *margins),
            cases.value + math.hypot(high - cases.value, *margins),
        )

    return Estimate.from_limits(cases.value, limits)
