"""What a plan is made from: a pilot's two runs, or else every step of main's history."""

from typing import NamedTuple

import numpy as np

from gate.model import Floats
from gate.planning.spread import within_case_variances
from gate.suite import Suite
from gate.suite.metrics import Metric
from gate.suite.pairs import Pairs, Sample, Side
from gate.suite.past import Past
from gate.verdict.collapse import CASE_DROP

_MOST_POOLED = 200_000  # more pairs of scores than this say nothing new


class Pilot(NamedTuple):
    sample: Sample
    cases: int  # in one run; a history's sample holds each several times
    variances: list[float]  # of a single run, for each side where that is known
    past: Past | None

    @classmethod
    def of_two_runs(cls, pairs: Pairs) -> "Pilot":
        cases, chosen, variances = pairs.cases, pairs.sample.candidate.cases, []
        past = settled_past(pairs.suite, pairs.question.metric)
        for side, folded in enumerate((pairs.baseline, pairs.candidate)):
            within = within_case_variances(folded.of_rows, cases.case_of_row[side], cases.count)[2]
            variances += _mean_if_any((past.noise if past and not side else within)[chosen])
        return cls(pairs.sample, len(chosen), variances, past)

    @classmethod
    def of_history(cls, pairs: Pairs) -> "Pilot | None":
        """Pool main's steps from run to run. They are real changes, and so the best pilot."""
        metric, groups = pairs.question.metric, pairs.suite.clusters
        cases = pairs.sample.candidate.cases
        whole, settled = Past.of(pairs.suite, metric, cases), settled_past(pairs.suite, metric)
        if not (whole and settled):
            return None
        steps = whole.scores[:, : max(_MOST_POOLED // len(cases), 1) + 1]
        lines, newer = np.nonzero(~np.isnan(np.diff(steps, axis=1)))
        if not len(lines):
            return None
        pooled = None if groups is None else groups[cases[lines]] * steps.shape[1] + newer
        before, after = (
            Side(cases[lines], steps[lines, at], whole.runs[lines, at].astype(np.intp), pooled)
            for at in (newer + 1, newer)
        )
        gains = metric.scale.gains(before.scores, after.scores)
        sample = Sample(before, after, gains, pairs.sample.symmetric)
        return cls(sample, len(cases), _mean_if_any(settled.noise[cases]), settled)


def settled_past(suite: Suite, metric: Metric) -> Past | None:
    """Return each case's runs on main since it last broke or was fixed for good."""
    past = Past.of(suite, metric, np.arange(suite.cases.count))
    if past is None or np.isnan(past.scores[:, 1:]).all():
        return None
    return past.since(past.shifts(CASE_DROP * metric.scale.span))


def _mean_if_any(values: Floats) -> list[float]:
    return [float(np.nanmean(values))] if np.isfinite(values).any() else []
