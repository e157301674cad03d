"""The difference of two means, with the cases paired or not."""

import numpy as np

from gate.errors import GateError
from gate.estimators import Estimator, Measured
from gate.model import Interval
from gate.stats.bootstrap import Resampling, bootstrap_mean
from gate.stats.clusters import Clusters, cluster_estimate
from gate.stats.exact import exact_estimate
from gate.stats.normal import count_moves, discordant_error, normal_estimate, standard_error
from gate.stats.score import score_estimate
from gate.stats.single import RunMean, unpaired_estimate
from gate.stats.values import Estimate, Tally
from gate.suite.pairs import Pairs, Sample, Side
from gate.suite.scale import Scale


def default_estimate(sample: Sample, scale: Scale) -> Estimate:
    gains, side, reach = sample.gains, sample.candidate, scale.reach or scale.span
    if side.weights is not None:
        from gate.stats.weights import weighted_estimate

        return weighted_estimate(gains, side.weights, side.groups, reach, sample.symmetric)
    if side.groups is None:
        return score_estimate(Tally.of(gains), reach, sample.symmetric)
    return cluster_estimate(Clusters.of(gains, side.groups), reach)


def run_mean(side: Side, bounds: Interval) -> RunMean:
    if side.weights is None:
        return RunMean.of(side.scores, side.groups, bounds)
    from gate.stats.weights import WeightedRunMean

    return WeightedRunMean(side.scores, side.weights, side.groups, bounds)


def _run_means(sample: Sample, scale: Scale) -> tuple[RunMean, RunMean]:
    sides = sample.baseline, sample.candidate
    # With no bound, a lost run's score can lie beyond every real one.
    ends = [*scale.bounds, *(float(end(side.scores)) for side in sides for end in (np.min, np.max))]
    before, after = (run_mean(side, (min(ends), max(ends))) for side in sides)
    return before, after


class PairedMean(Estimator):
    def __init__(self, pairs: Pairs, resampling: Resampling) -> None:
        self._pairs, self._resampling = pairs, resampling
        if pairs.question.method == "exact" and pairs.suite.clusters is not None:
            fix = "use score, or set cluster to none if the cases are independent"
            raise GateError("method", "exact cannot allow for clusters", fix)
        if pairs.question.method == "exact" and not pairs.single_pass_fail:
            finding = "exact needs one pass/fail run for each case, not repeats or graded scores"
            raise GateError("method", finding, "use score")

    def measure(self, sample: Sample) -> Measured:
        return Measured(*_run_means(sample, self._pairs.scale), self._gain(sample), True)

    def _gain(self, sample: Sample) -> Estimate:
        method, gains, groups = self._pairs.question.method, sample.gains, sample.candidate.groups
        if method == "score":
            return default_estimate(sample, self._pairs.scale)
        if method == "exact":
            return exact_estimate(*count_moves(gains), len(gains))
        units = (
            Clusters(gains, np.ones(len(gains))) if groups is None else Clusters.of(gains, groups)
        )
        if method == "bootstrap":
            return bootstrap_mean(units, self._resampling)
        if groups is not None:
            return normal_estimate(units.mean, units.cr0)
        if self._pairs.single_pass_fail:
            return normal_estimate(units.mean, discordant_error(*count_moves(gains), len(gains)))
        return normal_estimate(units.mean, standard_error(Tally.of(gains)))


class UnpairedMean(Estimator):
    def __init__(self, pairs: Pairs) -> None:
        self._scale = pairs.scale
        if pairs.question.method != "score":
            raise GateError("method", f"{pairs.question.method} needs paired cases", "use score")

    def measure(self, sample: Sample) -> Measured:
        before, after = _run_means(sample, self._scale)
        return Measured(before, after, unpaired_estimate(before, after).times(self._scale.sign))
