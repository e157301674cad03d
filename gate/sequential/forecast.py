"""Forecasting a whole suite's interval from a random part of it."""

import math

import numpy as np
from msgspec import Struct

from gate.model import Floats, Interval, Mask
from gate.model.result import Verdict
from gate.stats.clusters import Clusters
from gate.stats.distributions import critical_t, critical_z, normal_cdf
from gate.stats.score import score_limits
from gate.stats.values import Tally
from gate.suite.pairs import Pairs, Sample

# A share of one imagined collapse and one imagined leap, since a calm start proves little.
_PRIOR_MOVES = 0.5


class Outlook(Struct, frozen=True):
    whole: Tally  # what the finished suite is expected to look like
    error: float  # the standard deviation of its mean, given what has been seen

    @classmethod
    def of(cls, certain: Floats, drawn: Floats, unseen: float, moves: Interval) -> "Outlook":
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


class Chances(Struct, frozen=True):
    passes: float
    fails: float

    @property
    def verdict(self) -> Verdict:
        return "pass" if self.passes > 0.5 else "fail" if self.fails > 0.5 else "inconclusive"


def chances_of(
    pairs: Pairs, guarded: bool, unseen: Mask, certain: Mask, alpha: float
) -> Chances | None:
    """Forecast a check from the cases seen. The `certain` ones were not drawn at random."""
    sample = pairs.guarded if guarded else pairs.sample
    question, scale, groups = pairs.question, pairs.scale, pairs.suite.clusters
    owed = pairs.owed | unseen
    z, unit_size, units_left = critical_z(alpha), 1.0, int(np.count_nonzero(unseen))
    if groups is not None and owed.any():
        whole = Clusters.of(np.ones(np.count_nonzero(owed)), groups[owed])
        z = critical_t(alpha, whole.df) if whole.count > 1 else z
        unit_size = float(whole.sizes.mean())
        units_left = int(np.count_nonzero(np.bincount(groups[unseen])))
    first, drawn = (_units(sample, chosen) / unit_size for chosen in (certain, ~certain))
    if len(drawn) < 2:
        return None
    gain = Outlook.of(first, drawn, units_left, (-scale.span, scale.span))
    baseline = float(pairs.baseline.mean[owed].mean())
    delta = question.threshold(baseline)
    above, below = gain.chances(delta or 0, z, scale.span, sample.symmetric or groups is not None)
    passes = 1 - below if delta is None else above
    if question.floor is None:
        return Chances(passes, below)
    # The baseline is known in full, so the candidate's mean is forecast by the gain.
    under = gain.chance_positive(scale.sign * (question.floor - baseline) - gain.whole.mean)
    shown = scale.sign * (pairs.whole_candidate(guarded).scores.mean() - question.floor)
    if (under > 0.5) != (shown < 0):  # wait until the figure in the report agrees
        return None
    return Chances(max(passes - under, 0), max(below, under))


def _units(sample: Sample, chosen: Mask) -> Floats:
    """Return the gain of each chosen case, or the total of each of their clusters."""
    chosen, groups = chosen[sample.candidate.cases], sample.candidate.groups
    if groups is None or not chosen.any():
        return sample.gains[chosen]
    return Clusters.of(sample.gains[chosen], groups[chosen]).totals
