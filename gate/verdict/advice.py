"""How many cases would settle a question."""

import math

from gate.estimators import Measured
from gate.model import Floats, Ints
from gate.stats.clusters import Clusters
from gate.stats.distributions import critical_z, normal_quantile
from gate.stats.power import units_needed
from gate.stats.values import Tally
from gate.suite.pairs import Pairs
from gate.verdict.decision import Decision

POWER = 0.8


def cases_to_show(
    gains: Floats, groups: Ints | None, threshold: float, alpha: float, score_range: float
) -> int | None:
    """Return how many cases like these would clear a threshold four times in five."""
    if groups is None:
        return units_needed(Tally.of(gains), threshold, alpha, POWER, score_range)
    clusters = Clusters.of(gains, groups)
    needed = units_needed(clusters.linearised(), threshold, alpha, POWER, score_range)
    if needed is None:
        return None
    return math.ceil((needed + clusters.t_surcharge(alpha)) * len(gains) / clusters.count)


def cases_to_settle(pairs: Pairs, measured: Measured, decision: Decision) -> int | None:
    """Return None if more cases would not do: the estimate falls short, or a factor limits it."""
    gain, sample = measured.decisive.value, pairs.sample
    if decision.verdict != "inconclusive" or decision.delta is None or gain <= decision.delta:
        return None
    have, gap = len(sample.candidate.cases), gain - decision.delta
    if measured.factors:
        return None
    if measured.is_paired_mean and not pairs.question.weight:
        threshold = decision.delta * (measured.judge.skill if measured.judge else 1)
        groups, score_range = sample.candidate.groups, pairs.scale.reach or pairs.scale.span
        needed = cases_to_show(sample.gains, groups, threshold, decision.alpha, score_range)
    else:  # all that is known is that a margin shrinks with the square root of the size
        stretch = 1 + normal_quantile(POWER) / critical_z(decision.alpha)
        needed = math.ceil(have * (stretch * (gain - decision.limits[0]) / gap) ** 2)
    return needed and max(needed, have + 1)
