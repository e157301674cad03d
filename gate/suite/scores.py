"""From a run's rows to one score for each case."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gate.model import Column, Floats, Ints, Mask
from gate.model.cells import as_flags, is_empty
from gate.stats.reducers import reduced
from gate.suite.cases import Cases


class Scores(Struct, frozen=True):
    """One run on one metric. The arrays after the first have an entry for each case."""

    of_rows: Floats  # NaN for a lost run
    mean: Floats  # NaN where no run has a score
    runs: Ints  # those with a score
    lost_runs: Ints
    skipped: Mask
    applies: Mask  # the run has the case, and the metric is one of the case's
    share_at_ends: float  # of the scores, those that are 0 or 1
    # Where `mean` holds a reducer's scores: the rule, its k, and each row's case.
    reducer: tuple[str, int, Ints] | None = None

    @classmethod
    def of(cls, cases: Cases, side: int, name: str, column: Column, sparse: bool) -> "Scores":
        """Fold a column. In a `sparse` one, an empty cell is a case that the metric is not for."""
        run, case_of_row = cases.runs[side], cases.case_of_row[side]

        def per_case(rows: Mask) -> Ints:
            return np.bincount(case_of_row[rows], minlength=cases.count).astype(np.int32)

        skipped = as_flags(run.fields.get("skipped"), run.size)
        scores = run.numbers(name, column)
        lost = np.isnan(scores)
        runs = per_case(~lost)
        mean = np.bincount(case_of_row, np.where(lost, 0, scores), cases.count) / runs.clip(1)
        mean[runs == 0] = np.nan
        applies = cases.present(side)
        if sparse and lost.any():
            applies = per_case(~np.fromiter(map(is_empty, column), bool, run.size)) > 0
        between = np.count_nonzero((scores != 0) & (scores != 1) & ~lost)
        at_ends = 1 - int(between) / max(int(runs.sum()), 1)
        return cls(scores, mean, runs, per_case(lost), per_case(skipped) > 0, applies, at_ends)

    @property
    def scored(self) -> Mask:
        return self.runs > 0

    def reduced_by(self, rule: str, k: int, case_of_row: Ints) -> "Scores":
        """A case for which too few runs are left is lost."""
        kept = ~np.isnan(self.of_rows)
        values = reduced(rule, k, self.of_rows[kept], case_of_row[kept], len(self.mean))
        runs = np.where(np.isnan(values), 0, self.runs)
        lost = self.lost_runs + self.runs - runs
        return replace(self, mean=values, runs=runs, lost_runs=lost, reducer=(rule, k, case_of_row))

    def mean_with_lost_as(self, worst: Floats) -> Floats:
        if self.reducer:
            (rule, k, case_of_row), kept = self.reducer, ~np.isnan(self.of_rows)
            had = np.bincount(case_of_row[kept], minlength=len(worst))
            lost = np.arange(len(worst)).repeat(self.runs + self.lost_runs - had)
            scores = np.concatenate((self.of_rows[kept], worst[lost]))
            values = reduced(rule, k, scores, np.concatenate((case_of_row[kept], lost)), len(worst))
            return np.where(np.isnan(values), worst, values)
        total = np.where(self.scored, self.mean, 0) * self.runs + worst * self.lost_runs
        return np.where(self.scored, total / (self.runs + self.lost_runs).clip(1), worst)


def with_absent_runs_lost(before: Scores, after: Scores) -> tuple[Scores, Scores]:
    """Where most cases ran equally often on both sides, one that is a row short has lost a run."""
    made = [each.runs + each.lost_runs for each in (before, after)]
    if max(each.max() for each in made) < 2:
        return before, after
    shared = (made[0] > 0) & (made[1] > 0)
    alike = np.bincount(made[0][shared & (made[0] == made[1])], minlength=1)
    if 2 * alike.max() <= np.count_nonzero(shared):
        return before, after
    due = np.maximum(*made).clip(max=alike.argmax())
    before, after = (
        replace(each, lost_runs=each.lost_runs + (due - count).clip(0) * shared)
        for each, count in zip((before, after), made, strict=True)
    )
    return before, after
