"""Tests in which worse is never better.

A mean over its standard error shrinks when one large value grows, since the error grows faster. So
a test of a gain may first cap the gains wherever suits it best: capped data has a lower mean, and
whatever is proven of that is true of the data. To test a loss, mirror the values.
"""

import math

import numpy as np

from gate.model import Floats
from gate.stats.roots import bisect
from gate.stats.values import Tally

FEWEST_BY_SIGNS = 5


def _under_each_cap(tally: Tally) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the values in order, the sum and sum of squares below each, and the count from it."""
    order = np.argsort(tally.values, kind="stable")
    values, counts = tally.values[order], tally.counts[order]
    sums, squares = (
        np.concatenate(([0.0], np.cumsum(counts * values**power)[:-1])) for power in (1, 2)
    )
    return values, sums, squares, counts[::-1].cumsum()[::-1]


def sign_statistic(tally: Tally) -> float:
    """Return the largest Σd/√Σd² under any cap. Under no change, flipped signs make it normal."""
    values, sums, squares, above = _under_each_cap(tally)
    gains = values > 0
    below = np.concatenate(([0.0], values[:-1]))[gains]
    values, sums, squares, above = values[gains], sums[gains], squares[gains], above[gains]
    # Between two neighbouring values, the statistic peaks at a cap of Σd²/Σd over those below.
    caps = np.divide(squares, sums, out=values.copy(), where=sums > 0).clip(below, values)
    largest = float(((sums + above * caps) / np.sqrt(squares + above * caps**2)).max(initial=0))
    # Four of four agree by chance one time in sixteen, which the normal curve understates.
    too_few = tally.size <= FEWEST_BY_SIGNS and above.max(initial=0) < FEWEST_BY_SIGNS
    return min(largest, math.sqrt(3)) if too_few else largest


def capped_totals(tally: Tally) -> tuple[Floats, Floats]:
    """Return the caps worth trying that are no smaller than any loss, and the sum under each."""
    values, sums, _, above = _under_each_cap(tally)
    usable = values > max(-values[0], 0)
    caps, totals = values[usable], (sums + above * values)[usable]
    if values[0] < 0:
        caps = np.append(caps, -values[0])
        totals = np.append(totals, tally.counts @ np.minimum(tally.values, -values[0]))
    return caps, totals


def capped_for_t(means: Floats, shares: Floats, counts: Floats, t: float) -> tuple[float, float]:
    """Return the mean and its standard error once capped so that mean − t·error is highest.

    `counts` units have each of the `means`, and each unit holds one of the `shares` of the cases.
    The error is CR2's, which for equal shares is the usual one. For any lower mean, the error is
    least with each unit capped at that mean plus a common slack times its own leeway. The limit is
    concave in that mean, so its peak is found by bisection.
    """
    masses, leeway = counts * shares, (1 - shares) / shares
    weights = masses / leeway

    def at(mean: float) -> tuple[float, bool]:
        """Return the least error at this mean, and whether the limit is already falling."""
        gaps = means - mean
        order = np.argsort(gaps / leeway, kind="stable")
        uncapped = np.concatenate(([0.0], (masses * gaps)[order].cumsum()[:-1]))
        slack = float((-uncapped / (masses * leeway)[order][::-1].cumsum()[::-1]).max())
        gaps = np.minimum(gaps, slack * leeway)
        error = math.sqrt(weights @ gaps**2)
        return error, slack > error / t + float(weights @ gaps)

    mean = float(masses @ means)
    error, falling = at(mean)
    if falling:
        mean = bisect(lambda each: at(each)[1], float(means.min()), mean, steps=36)
        error = at(mean)[0]
    return mean, error
