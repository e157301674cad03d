"""How often the default verdict blocks a loss in which a few cases break outright.

That is far harder to see than the same loss spread over all cases, and repeats barely help with it.
"""

import math

import numpy as np
from msgspec import Struct

from gate.planning.spread import Spread
from gate.stats.distributions import critical_z, normal_cdf, normal_quantile
from gate.suite.pairs import Sample
from gate.suite.scale import Scale
from gate.verdict import collapse


class Breakage(Struct, frozen=True, kw_only=True):
    spread: Spread
    own_change: float  # the part of the pilot's variance that was its net change
    # What breaks is a case, or a whole cluster: how far one can fall in all, and its variance.
    height: float
    height_variance: float
    case_height: float  # how far a case falls, weighted by that fall
    steady: float  # the share of cases that would have broken for good
    rules: bool  # whether a collapse blocks
    pilot_runs: int
    leaps: float  # the share of cases that gain enough to excuse the broken ones
    breaks: float  # the share that a harmless change breaks for good

    @classmethod
    def of(cls, sample: Sample, scale: Scale, spread: Spread, rules: bool) -> "Breakage | None":
        """Return None where no case has a worst score to fall to."""
        heights = scale.sign * (sample.baseline.scores - (scale.worst or 0))
        if scale.worst is None or not (heights > 0).any():
            return None
        # A harmless change moves cases either way alike, and a calm pilot may have been lucky.
        sizes, unseen = np.abs(sample.gains) / scale.span, float(spread.variance(1) > 0)
        groups = sample.candidate.groups
        totals = heights if groups is None else np.bincount(groups, heights)
        heights, totals = heights[heights > 0], totals[totals > 0]
        # A pilot's own clear loss or gain is not noise that the next change would have as well.
        error = math.sqrt(sample.gains.var() * spread.unit_size / len(sizes))
        net = max(abs(float(sample.gains.mean())) - 2 * error, 0)
        return cls(
            spread=spread,
            own_change=net * scale.span * float(sizes @ sizes / (sizes.sum() or 1)),
            height=float(totals.mean()),
            height_variance=float(totals.var()),
            case_height=float(heights @ heights / heights.sum()),
            steady=float((heights >= (collapse.CASE_DROP - 1e-9) * scale.span).mean()),
            rules=rules,
            pilot_runs=int(np.median(np.minimum(sample.baseline.runs, sample.candidate.runs))),
            leaps=(int((sizes >= collapse.CASE_GAIN - 1e-9).sum()) + unseen) / 2 / len(sizes),
            breaks=int((sizes >= collapse.CASE_DROP - 1e-9).sum()) / 2 / len(sizes),
        )

    def chance(self, drop: float, cases: int, runs: int) -> float:
        """Return the lesser chance: with just the number of breaks that make the drop, or about."""
        units = math.ceil(cases / self.spread.unit_size)
        expected = min(cases * drop / self.height, units)
        width = 4 * math.sqrt(expected) + 3
        low, high = int(max(expected - width, 0)), int(min(expected + width, units))
        counts = range(low, high + 1, 1 + (high - low) // 20)
        logs = [k * math.log(expected or 1e-300) - math.lgamma(k + 1) for k in counts]
        weights = np.exp(np.array(logs) - max(logs))
        about = float(weights @ [self._given(k, cases, runs) for k in counts] / weights.sum())
        return min(about, self._given(round(expected), cases, runs))

    def _given(self, broken: int, cases: int, runs: int) -> float:
        """Return the chance of a block if just so many cases or clusters break."""
        spread = self.spread
        noise = max(spread.variance(runs) * spread.unit_size - self.own_change, 0) * cases
        loss, squares = broken * self.height, broken * (self.height_variance + self.height**2)
        units = cases / spread.unit_size
        of_units = (noise + squares) * units / max(units - spread.surcharge, 1e-9)
        needed = critical_z(spread.alpha) * math.sqrt(of_units)
        if self.rules:
            of_cases = -normal_quantile(collapse.SUITE_P) * math.sqrt(
                noise + loss * self.case_height
            )
            needed = min(needed, max(of_cases, collapse.SUITE_DROP * cases * spread.span))
            needed = min(needed, collapse.DOUBTFUL_DROP * cases * spread.span * (1 - 1e-9))
        error = math.sqrt(noise + broken * self.height_variance)
        by_total = normal_cdf((loss - needed) / error) if error else float(loss > needed)
        return max(by_total, self._by_cases(int(broken * spread.unit_size), cases, runs))

    def sees_single_cases(self, runs: int) -> bool:
        """Whether cases that break for good block, and the pilot's repeats can say how often."""
        return self.rules and collapse.FEWEST_RUNS <= self.pilot_runs <= runs

    def _by_cases(self, broken: int, cases: int, runs: int) -> float:
        """Return the chance that enough cases break for good and none leaps."""
        if not self.sees_single_cases(runs):
            return 0.0
        share, fewest = self.steady, collapse.FEWEST_BROKEN
        by_chance = self.breaks * cases
        too_few = sum(
            math.comb(broken, ours)
            * share**ours
            * (1 - share) ** (broken - ours)
            * math.exp(-by_chance)
            * by_chance**others
            / math.factorial(others)
            for ours in range(min(fewest, broken + 1))
            for others in range(fewest - ours)
        )
        return float(1 - too_few) * math.exp(-self.leaps * cases)
