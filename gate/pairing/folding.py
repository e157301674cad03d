"""From a run's rows to one score for each case."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from gate.model.cells import as_flags, as_scores
from gate.model.types import Floats, Interval, Ints, Mask
from gate.pairing.cases import Cases
from gate.pairing.metrics import Metric


class Folded(Struct, frozen=True):
    """One run on one metric. All but `row_scores` have an entry for each case."""

    row_scores: Floats  # NaN for a lost run
    mean: Floats  # NaN where no run has a score
    runs: Ints  # those with a score
    lost_runs: Ints
    skipped: Mask
    applies: Mask  # the run has the case, and the metric is one of the case's

    @property
    def scored(self) -> Mask:
        return self.runs > 0

    def mean_with_lost_as(self, worst: float) -> Floats:
        total = np.where(self.scored, self.mean, 0) * self.runs + worst * self.lost_runs
        attempts = self.runs + self.lost_runs
        return np.where(attempts > 0, total / attempts.clip(1), worst)


def row_scores(cases: Cases, side: int, metric: Metric) -> Floats:
    run, column = cases.runs[side], metric.columns[side]
    lost = as_flags(run.fields.get("error"), run.size) | as_flags(
        run.fields.get("skipped"), run.size
    )
    if lost.any():  # whatever such a row holds, it is no score
        column = [None if gone else cell for cell, gone in zip(column, lost.tolist(), strict=True)]
    return as_scores(column, metric.name, run.place)


def fold(cases: Cases, side: int, metric: Metric, scores: Floats) -> Folded:
    case_of_row, count = cases.case_of_row[side], cases.count
    run = cases.runs[side]

    def per_case(rows: Mask) -> Ints:
        return np.bincount(case_of_row[rows], minlength=count).astype(np.int32)

    lost = np.isnan(scores)
    runs = per_case(~lost)
    mean = np.bincount(case_of_row, np.where(lost, 0, scores), count) / runs.clip(1)
    mean[runs == 0] = np.nan
    applies = cases.present(side)
    if metric.sparse:
        applies = per_case(np.array([cell is not None for cell in metric.columns[side]])) > 0
    skipped = per_case(as_flags(run.fields.get("skipped"), run.size)) > 0
    return Folded(scores, mean, runs, per_case(lost), skipped, applies)


class Scale(Struct, frozen=True):
    """The scores that a case could have, judging by those seen."""

    bounds: Interval
    pass_fail: bool
    lower_is_better: bool

    @classmethod
    def of(cls, scores: Sequence[Floats], lower_is_better: bool) -> "Scale":
        if not any(((each != 0) & (each != 1) & ~np.isnan(each)).any() for each in scores):
            return cls((0.0, 1.0), True, lower_is_better)
        low = min(float(np.fmin.reduce(each, initial=np.inf)) for each in scores)
        high = max(float(np.fmax.reduce(each, initial=-np.inf)) for each in scores)
        # Similarities of 0.85 to 0.95 can still collapse, and the usual scales start at 0 or 1.
        if not lower_is_better and 0 <= low <= high <= 100:
            low = 0.0 if high <= 1 else min(low, 1.0)
        if high - low <= 1e-9 * abs(high):
            low, high = min(0.0, 2 * high), max(0.0, 2 * high)
        return cls((low, high), False, lower_is_better)

    @property
    def range(self) -> float:
        return self.bounds[1] - self.bounds[0]

    @property
    def worst(self) -> float:
        return self.bounds[self.lower_is_better]

    @property
    def sign(self) -> int:
        """What turns a change into a gain."""
        return -1 if self.lower_is_better else 1

    @property
    def is_share(self) -> bool:
        return self.pass_fail or (
            not self.lower_is_better and 0 <= self.bounds[0] < self.bounds[1] <= 1
        )

    def as_change(self, gain: Interval) -> Interval:
        """Turn the limits of a gain back into candidate minus baseline."""
        low, high = sorted(float(self.sign * limit) + 0.0 for limit in gain)
        return low, high

    def gains(self, before: Floats, after: Floats) -> Floats:
        """Return each case's improvement, with float noise as no change."""
        gains = self.sign * (after - before)
        gains[np.abs(gains) <= 1e-10 * np.abs(before) + 1e-14 * self.range] = 0
        return gains
