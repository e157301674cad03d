"""Forecasting a whole suite's verdict from a random part of it."""

import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from gate.model import Floats, Interval, Mask
from gate.model.result import Verdict
from gate.settings.policy import Policy
from gate.stats.clusters import Clusters
from gate.stats.distributions import critical_t, critical_z, normal_cdf
from gate.stats.score import score_limits
from gate.stats.values import Tally
from gate.suite.pairs import Pairs, Sample
from gate.verdict import collapse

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


class Chances(Struct, frozen=True):
    passes: float
    fails: float

    @property
    def verdict(self) -> Verdict:
        return "pass" if self.passes > 0.5 else "fail" if self.fails > 0.5 else "inconclusive"


class Partial(NamedTuple):
    """A check on the cases seen so far. The `certain` ones were not drawn at random."""

    pairs: Pairs
    guarded: bool
    unseen: Mask
    certain: Mask

    @property
    def sample(self) -> Sample:
        return self.pairs.guarded if self.guarded else self.pairs.sample

    def outlook(self, among: Mask, wary: bool = False) -> Outlook | None:
        """Forecast the mean gain of some cases, with their clusters as the units if any.

        To be `wary` is to allow for the unseen clusters being larger than the typical one.
        """
        sample, groups, span = self.sample, self.pairs.suite.clusters, self.pairs.scale.span

        def count(cases: Mask) -> int:
            return int(np.count_nonzero(cases if groups is None else np.bincount(groups[cases])))

        def totals(cases: Mask) -> Floats:
            chosen = cases[sample.candidate.cases]
            if sample.candidate.groups is None or not chosen.any():
                return sample.gains[chosen]
            return Clusters.of(sample.gains[chosen], sample.candidate.groups[chosen]).totals

        owed = among & (self.pairs.owed | self.unseen)
        first, drawn = totals(among & self.certain), totals(among & ~self.certain)
        if len(drawn) < 2 or not owed.any():
            return None
        size = np.count_nonzero(owed) / count(owed)
        left, stretch = count(among & self.unseen), 1.0
        if wary and groups is not None and left:
            sizes = np.bincount(groups[among & self.unseen]) / size
            span, stretch = span * max(sizes.max(), 1), max(math.sqrt(sizes @ sizes / left), 1)
        outlook = Outlook.of(first / size, drawn / size, left, (-span, span))
        return Outlook(outlook.whole, outlook.error * stretch)


def interval_chances(partial: Partial, alpha: float) -> Chances | None:
    """Forecast a check's interval and floor."""
    pairs, owed = partial.pairs, partial.pairs.owed | partial.unseen
    question, scale, groups = pairs.question, pairs.scale, pairs.suite.clusters
    if (gain := partial.outlook(np.ones(len(owed), bool))) is None:
        return None
    z = critical_z(alpha)
    if groups is not None:
        whole = Clusters.of(np.ones(np.count_nonzero(owed)), groups[owed])
        z = critical_t(alpha, whole.df) if whole.count > 1 else z
    baseline, mean = float(pairs.baseline.mean[owed].mean()), gain.whole.mean
    delta = question.threshold(baseline)
    symmetric = partial.sample.symmetric or groups is not None
    low, high = score_limits(gain.whole, z, scale.span, symmetric)
    high = mean + math.hypot(high - mean, z * question.machine_spread * baseline)
    below = gain.chance_positive((delta or 0) - high)
    passes = 1 - below if delta is None else gain.chance_positive(low - delta)
    if question.floor is None:
        return Chances(passes, below)
    # The baseline is known in full, so the candidate's mean is forecast by the gain.
    under = gain.chance_positive(scale.sign * (question.floor - baseline) - mean)
    shown = scale.sign * (pairs.whole_candidate(partial.guarded).scores.mean() - question.floor)
    if (under > 0.5) != (shown < 0):  # wait until the figure in the report agrees
        return None
    return Chances(max(passes - under, 0), max(below, under))


def collapse_chances(partial: Partial, policy: Policy, share_of_alpha: float) -> Chances:
    """Forecast the collapse rules. A fail is forecast only if the cases seen already show it."""
    pairs, sample, unseen = partial.pairs, partial.sample, partial.unseen
    if not collapse.can_collapse(pairs) or not len(sample.gains):
        return Chances(1, 0)
    broken, _, leapt = collapse.moves_of(pairs, sample)
    most = policy.max_broken
    if most is not None and broken.sum() > most:
        return Chances(0, 1)
    might, shown = float(most is not None), 0.0  # a hard limit holds only once every case has run
    if policy.on_collapse == "warn":
        return Chances(1 - might, shown)
    parts = pairs.parts_of(sample)
    for scope in collapse.scopes(pairs, share_of_alpha):
        part = parts.get(scope.slice) if scope.slice else sample
        seen_to = collapse.has_collapsed(pairs, part, scope)
        if not seen_to and might >= 1:
            continue
        chance = _chance_to_fall(partial, scope)
        might += 1 if chance is None else max(chance, seen_to)
        shown = max(shown, (chance or 0) * seen_to)
    if pairs.question.delta is None and not leapt.any():
        ran = int(np.count_nonzero(sample.baseline.runs >= collapse.FEWEST_RUNS))
        left = int(np.count_nonzero(pairs.baseline.runs[unseen] >= collapse.FEWEST_RUNS))
        might += _chance_of_enough(int(broken.sum()), left / max(ran + left, 1))
    return Chances(max(1 - might, 0), shown)


def _chance_to_fall(partial: Partial, scope: collapse.Scope) -> float | None:
    """Return the chance that a scope falls far enough to collapse, if enough of it was seen."""
    pairs = partial.pairs
    among = np.full(pairs.cases.count, scope.members is None)
    among[[] if scope.members is None else scope.members] = True
    runs = pairs.baseline.runs[among & (pairs.owed | partial.unseen)]
    # Even where nothing else moves, the test needs this much of a fall, or this many cases.
    least = scope.z**2 / max(float((2 * runs - 1).sum()), 1e-9)
    if least > 1:
        return 0.0
    if (outlook := partial.outlook(among, wary=True)) is None:
        return None
    drop = max(scope.drop, least * pairs.scale.pass_fail) * pairs.scale.span
    return outlook.chance_positive(1e-9 - drop - outlook.whole.mean)


def _chance_of_enough(broken: int, share_left: float) -> float:
    """Return the chance that enough cases break for good: a negative binomial tail."""
    shape = broken + _PRIOR_MOVES
    term, too_few = (1 - share_left) ** shape, 0.0
    for more in range(collapse.FEWEST_BROKEN - broken):
        too_few += term
        term *= share_left * (shape + more) / (more + 1)
    return 1 - too_few
