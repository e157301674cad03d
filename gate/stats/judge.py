"""Correcting for a pass/fail judge that is sometimes wrong."""

import math

from msgspec import Struct

from gate.model import Interval
from gate.stats.distributions import critical_z
from gate.stats.single import RunMean
from gate.stats.values import Estimate


class Judge(Struct, frozen=True):
    """A judge's confusion counts against true labels. A positive is a pass."""

    tp: int
    fn: int
    tn: int
    fp: int

    @property
    def tpr(self) -> RunMean:
        return RunMean.of_rate(self.tp, self.tp + self.fn)

    @property
    def tnr(self) -> RunMean:
        return RunMean.of_rate(self.tn, self.tn + self.fp)

    @property
    def skill(self) -> float:
        """TPR + TNR − 1: the share of a true change that this judge sees."""
        return self.tpr.value + self.tnr.value - 1

    def skill_limits(self, alpha: float) -> Interval:
        rates = [(rate.value, *rate.limits(alpha)) for rate in (self.tpr, self.tnr)]
        return (
            self.skill - math.hypot(*(mean - low for mean, low, _ in rates)),
            self.skill + math.hypot(*(high - mean for mean, _, high in rates)),
        )

    def true_rate(self, judged: float) -> float:
        return _unit((judged + self.tnr.value - 1) / self.skill)

    def true_rate_limits(self, judged: float, cases: float, alpha: float) -> Interval:
        """Return the interval of Lee et al. (2025)."""
        z = critical_z(alpha)
        rate = (judged * cases + z * z / 2) / (cases + z * z)
        tpr = (self.tp + 1) / (self.tp + self.fn + 2)
        tnr = (self.tn + 1) / (self.tn + self.fp + 2)
        tpr_variance = tpr * (1 - tpr) / (self.tp + self.fn + 2)
        tnr_variance = tnr * (1 - tnr) / (self.tn + self.fp + 2)
        true = (rate + tnr - 1) / (tpr + tnr - 1)
        centre = true + 2 * z * z * (true * tpr_variance - (1 - true) * tnr_variance)
        variance = rate * (1 - rate) / (cases + z * z)
        variance += (1 - true) ** 2 * tnr_variance + true**2 * tpr_variance
        margin = z * math.sqrt(variance) / (tpr + tnr - 1)
        return _unit(centre - margin), _unit(centre + margin)

    def corrected(self, judged: Estimate) -> Estimate:
        """Divide a change by the judge's skill, carrying the uncertainty of both.

        This is the MOVER interval for a ratio (Donner and Zou 2012). It leaves zero exactly when
        the judged interval does, so the p-value stands.
        """

        def lower(change: float, low: float, alpha: float) -> float:
            # A gain is least if the judge sees much; a loss is worst if it sees little.
            skill_limit = self.skill_limits(alpha)[low > 0]
            if skill_limit <= 0:
                return -1.0
            top, bottom = low * (2 * change - low), skill_limit * (2 * self.skill - skill_limit)
            product = change * self.skill
            root = math.sqrt(max(product**2 - top * bottom, 0))
            limit = top / (product + root) if low > 0 else (product - root) / bottom
            return min(1.0, max(-1.0, limit))

        def limits(alpha: float) -> Interval:
            low, high = judged.limits(alpha)
            return lower(judged.value, low, alpha), -lower(-judged.value, -high, alpha)

        return Estimate(min(1.0, max(-1.0, judged.value / self.skill)), limits, judged.p_value)


def _unit(rate: float) -> float:
    return min(1.0, max(0.0, rate))
