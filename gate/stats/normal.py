"""The textbook margins: the mean, give or take z standard errors."""

import math

import numpy as np

from gate.model import Floats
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


def normal_estimate(mean: float, error: float) -> Estimate:
    return Estimate(
        mean,
        lambda alpha: (mean - critical_z(alpha) * error, mean + critical_z(alpha) * error),
        normal_p(mean / error) if error else float(mean == 0),
    )
