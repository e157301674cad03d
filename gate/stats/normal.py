"""The textbook formulas: the mean give or take z standard errors, and tests on counts."""

import math

import numpy as np

from gate.model import Floats, Ints
from gate.stats.distributions import critical_z, normal_p
from gate.stats.values import Estimate, Tally


def count_moves(gains: Floats) -> tuple[int, int]:
    """Return how many cases were fixed and how many broken."""
    return int(np.count_nonzero(gains > 0)), int(np.count_nonzero(gains < 0))


def discordant_error(fixed: int, broken: int, cases: int) -> float:
    return math.sqrt(fixed + broken) / cases


def standard_error(tally: Tally) -> float:
    return math.sqrt(tally.variance / max(tally.size - 1, 1))


def unpaired_error(baseline_rate: float, candidate_rate: float, cases: int) -> float:
    return math.sqrt(sum(rate * (1 - rate) for rate in (baseline_rate, candidate_rate)) / cases)


def mantel_haenszel_z(before: Floats, after: Floats, runs_before: Ints, runs_after: Ints) -> float:
    """Test for a fall within each case's runs (Cochran 1954). On single runs it is McNemar's.

    Scores are shares of their range. Graded ones get the variance of passes and failures with the
    same mean, which is the most that they could have.
    """
    runs, pairings = runs_before + runs_after, runs_before.astype(float) * runs_after
    pooled = (before * runs_before + after * runs_after) / runs
    variance = float((pairings / (runs - 1)) @ (pooled * (1 - pooled)))
    return (
        float((pairings / runs) @ (before - after)) / math.sqrt(variance) if variance > 0 else 0.0
    )


def normal_estimate(mean: float, error: float) -> Estimate:
    return Estimate(
        mean,
        lambda alpha: (mean - critical_z(alpha) * error, mean + critical_z(alpha) * error),
        normal_p(mean / error) if error else float(mean == 0),
    )
