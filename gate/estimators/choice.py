"""Choosing a check's estimator, and wrapping it in what the policy corrects for."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from gate.errors import GateError
from gate.estimators import Estimator, Measured, Shortfall
from gate.estimators.means import PairedMean, UnpairedMean
from gate.model import Floats, Interval, Ints
from gate.model.cells import as_texts
from gate.settings.policy import Policy
from gate.stats.bootstrap import Resampling
from gate.stats.factors import Factor, with_factors
from gate.stats.judge import Judge
from gate.suite.cases import number_texts
from gate.suite.pairs import Pairs, Sample, Side
from gate.text import quoted

_MOST_LEVELS = 100


def estimator_for(
    pairs: Pairs, policy: Policy, judge: Judge | None, resampling: Resampling
) -> Estimator:
    pairs.refuse_if_empty()
    figure, estimator = pairs.question.figure, _for_figure(pairs, resampling)
    factors = {name: _factor(pairs, name) for name in policy.factor}
    possible = (-np.inf, np.inf) if figure.function else pairs.scale.possible_gains
    judge = judge if pairs.question.judged else None
    return Corrected(estimator, factors, pairs.question.machine_spread, possible, judge)


def _for_figure(pairs: Pairs, resampling: Resampling) -> Estimator:
    figure = pairs.question.figure
    if figure.kind in ("mean", "reducer"):
        return UnpairedMean(pairs) if pairs.unpaired else PairedMean(pairs, resampling)
    if figure.function:
        from gate.estimators.statistic import Statistic

        return Statistic(pairs, figure.function, resampling)
    from gate.estimators.figures import Classifier, Percentile, WinRate

    kinds: dict[str, Callable[[Pairs], Estimator]]
    kinds = {"percentile": Percentile, "labels": Classifier, "preference": WinRate}
    return kinds[figure.kind](pairs)


class Corrected(Estimator):
    """Wraps any estimator in what its cases cannot show: factors, the machine and the judge."""

    def __init__(
        self,
        inner: Estimator,
        factors: dict[str, Factor],
        machine_spread: float,
        possible: Interval,
        judge: Judge | None,
    ) -> None:
        self._inner, self._factors, self._machine_spread = inner, factors, machine_spread
        self._possible, self._judge = possible, judge

    def measure(self, sample: Sample) -> Measured:
        measured, widening = self._inner.measure(sample), list(self._factors.values())
        if self._machine_spread:
            widening.append(Factor((self._machine_spread * measured.baseline.value) ** 2, None))
        gain = with_factors(measured.gain, widening) if widening else measured.gain
        gain = gain.within(*self._possible)
        return replace(measured, gain=gain, factors=self._factors, judge=self._judge)

    def level(self, candidate: Side) -> float:
        return self._inner.level(candidate)

    def shortfall(self, sample: Sample, alpha: float, to_clear: bool) -> Shortfall | None:
        return self._inner.shortfall(sample, alpha, to_clear)


def _factor(pairs: Pairs, field: str) -> Factor:
    cases = pairs.cases
    level_of_row, firsts = number_texts(
        *(as_texts(cases.runs[side].required_field(field)) for side in (0, pairs.side))
    )
    levels = len(firsts)
    if levels > _MOST_LEVELS:
        finding = f"{quoted(field)} has {levels:,} levels, over the limit of {_MOST_LEVELS}"
        raise GateError("factor", finding, "for groups of cases, set cluster instead")

    def table(side: int, level: Ints, scores: Floats) -> Floats:
        scored = ~np.isnan(scores)
        cells = (cases.case_of_row[side].astype(np.int64) * levels + level)[scored]
        counts = np.bincount(cells, minlength=cases.count * levels)
        means = np.bincount(cells, scores[scored], len(counts)) / np.where(counts, counts, np.nan)
        paired: Floats = means.reshape(-1, levels)[pairs.sample.candidate.cases]
        return paired

    split = cases.runs[0].size
    changes = table(pairs.side, level_of_row[split:], pairs.candidate.of_rows)
    changes -= table(0, level_of_row[:split], pairs.baseline.of_rows)
    known = ~np.isnan(changes)
    crossed = known.sum(axis=1) > 1
    if not crossed.any():
        finding = f"no case was run under two levels of {quoted(field)} on both sides"
        raise GateError("factor", finding, "run each case under every level, or remove the factor")
    return Factor.of(changes[crossed][:, known[crossed].any(axis=0)])
