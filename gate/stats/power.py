"""How likely the score test is to clear a threshold, and how many units that takes.

A `population` is a tally of the differences that new cases (or clusters) would be drawn from.
`by_signs` is for the test that finds a loss in symmetric graded scores.
"""

import math

import numpy as np

from gate.stats.distributions import critical_z, normal_cdf, normal_quantile
from gate.stats.score import score_lower, tilt
from gate.stats.values import Tally

# With fewer pass/fail cases expected to move, the odds rise in steps and are counted exactly.
_FEW_MOVES = 20


def pass_fail_population(discordant: float, change: float) -> Tally:
    moved = min(1.0, max(discordant, abs(change)))
    shares = np.array([(moved - change) / 2, 1 - moved, (moved + change) / 2])
    return Tally(np.array([-1.0, 0.0, 1.0])[shares > 1e-15], shares[shares > 1e-15])


def chance_to_clear(
    population: Tally,
    threshold: float,
    units: float,
    alpha: float,
    score_range: float,
    by_signs: bool = False,
) -> float:
    """Return the chance that the lower limit lies above the threshold."""
    if _few_moves(population, units):
        return _counted_chance(population, threshold, round(units), alpha)
    side = 1 if population.mean >= threshold else -1
    facing, chances = population if side > 0 else population.mirrored(), []
    for drift, spread in _drifts(facing, side * threshold, score_range, by_signs):
        surplus = side * drift * math.sqrt(units) - critical_z(alpha)
        chances.append(normal_cdf(surplus / spread) if spread > 1e-9 else float(surplus > 0))
    return min(chances)


def units_needed(
    population: Tally,
    threshold: float,
    alpha: float,
    power: float,
    score_range: float,
    by_signs: bool = False,
) -> int | None:
    """Return the units that clear the threshold with that power, or None if no number would."""
    units = 1
    for drift, spread in _drifts(population, threshold, score_range, by_signs):
        if drift < 1e-7:
            return None
        required = max(critical_z(alpha) + normal_quantile(power) * spread, 0)
        units = max(units, math.floor((required / drift) ** 2) + 1)
    while (
        _few_moves(population, units)
        and _counted_chance(population, threshold, units, alpha) < power - 0.01
    ):
        units += 1 + units // 50
    return units


def _few_moves(population: Tally, units: float) -> bool:
    moved = float(population.counts @ np.abs(population.values)) / population.size
    return 0 < moved * units < _FEW_MOVES and set(population.values.tolist()) <= {-1, 0, 1}


def _counted_chance(population: Tally, threshold: float, cases: int, alpha: float) -> float:
    """Add up the probabilities of all the pass/fail outcomes that clear the threshold."""
    moves = np.array([1.0, -1.0, 0.0])
    shares = [
        population.counts[population.values == move].sum() / population.size for move in moves
    ]
    logs = [math.log(max(share, 1e-300)) for share in shares]
    most = min(cases, math.ceil(2 * cases * (1 - shares[2])) + 8)

    def clears(fixed: int, broken: int) -> bool:
        counts = np.array([fixed, broken, cases - fixed - broken], float)
        outcome = Tally(moves[counts > 0], counts[counts > 0])
        return score_lower(outcome, critical_z(alpha), 1) > threshold

    chance, too_many = 0.0, 0
    for fixed in range(most + 1):
        # One more fixed case never lowers the number of broken ones that can be borne.
        while fixed + too_many <= most and clears(fixed, too_many):
            too_many += 1
        for broken in range(min(too_many, most - fixed + 1)):
            counts = (fixed, broken, cases - fixed - broken)
            terms = [k * log - math.lgamma(k + 1) for k, log in zip(counts, logs, strict=True)]
            chance += math.exp(math.lgamma(cases + 1) + sum(terms))
    return min(chance, 1.0)


def _drifts(
    population: Tally, threshold: float, score_range: float, by_signs: bool
) -> list[tuple[float, float]]:
    """A sample must clear both the spread that it shows and the collapse that it may not show."""
    reaches = [score_range, 0.0] if population.values.min() < threshold < 0 else [score_range]
    return [_drift(population, threshold, each, by_signs) for each in reaches]


def _drift(
    population: Tally, threshold: float, score_range: float, by_signs: bool
) -> tuple[float, float]:
    """Return the statistic z's mean at one unit, and its standard deviation at any size.

    The usual formula takes that deviation as 1. It is nearer 0.5 when cases only break, so it is
    worked out here by the delta method, from each value's influence on z² = λ·Σy.
    """
    reach = population.largest_move
    reach = max(reach, score_range) if threshold < 0 else reach
    gap = population.mean - threshold
    squares = population.variance + gap**2
    lam = gap / (squares or 1) if by_signs else tilt(population, threshold, reach)
    if lam * gap < 1e-14:
        return 0.0, 1.0
    shares = population.counts / population.size
    gaps = population.values - threshold
    influence = lam * (gaps - gap)
    if by_signs:
        influence = 2 * influence - lam**2 * (gaps**2 - squares)
    elif lam * (reach + threshold) < 1 - 1e-9:  # below its cap, λ varies with the sample too
        pulls = gaps / (1 + lam * gaps)
        influence = influence + gap * pulls / (shares @ pulls**2)
    drift = math.sqrt(lam * gap)
    return drift, math.sqrt(shares @ influence**2) / (2 * drift)
