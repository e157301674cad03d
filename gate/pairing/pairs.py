"""A baseline and a candidate on one metric: the cases that pair, and what became of the rest."""

from functools import cached_property

import numpy as np
from msgspec import Struct

from gate.model.result import Accounting
from gate.model.types import Floats, Ints, Mask
from gate.pairing.cases import Cases
from gate.pairing.folding import Folded, Scale, fold
from gate.pairing.metrics import Metric


class Side(Struct, frozen=True):
    cases: Ints
    scores: Floats
    groups: Ints | None


class Sample(Struct, frozen=True):
    """What the statistics see. Unless the runs are unpaired, both sides hold the same cases."""

    baseline: Side
    candidate: Side
    gains: Floats


class Pairs:
    def __init__(
        self,
        cases: Cases,
        metric: Metric,
        scores: tuple[Floats, Floats],
        *,
        groups: Ints | None,
        chosen: Mask | None,
        missing: str,
        unpaired: bool,
    ) -> None:
        """Take each side's row scores, and the cases that the check is about (None for all)."""
        self.cases, self.metric, self.groups = cases, metric, groups
        self.missing, self.unpaired = missing, unpaired
        self.scale = Scale.of(scores, metric.lower_is_better)
        self.baseline: Folded = fold(cases, 0, metric, scores[0])
        self.candidate: Folded = fold(cases, 1, metric, scores[1])
        self.in_scope = self.baseline.applies | self.candidate.applies
        if chosen is not None:
            self.in_scope &= chosen
        self.usable = self.in_scope & self.candidate.scored & ~cases.changed
        # The cases for which the candidate owes a score.
        self.owed = self.in_scope & (cases.present(1) if unpaired else self.baseline.scored)

    @cached_property
    def sample(self) -> Sample:
        """The cases behind the figures shown."""
        if self.missing == "fail":
            return self.with_lost_as_worst
        return self._sample(self.owed & self.usable, self.candidate.mean)

    @cached_property
    def with_lost_as_worst(self) -> Sample:
        worst = self.scale.worst
        scores = np.where(self.usable, self.candidate.mean_with_lost_as(worst), worst)
        return self._sample(self.owed, scores)

    @property
    def guarded(self) -> Sample:
        """The cases on which a pass must also hold."""
        lost = self.accounting.lost or self.accounting.lost_runs
        return self.with_lost_as_worst if lost and self.missing == "guard" else self.sample

    @property
    def single_pass_fail(self) -> bool:
        most = max((side.runs + side.lost_runs).max() for side in (self.baseline, self.candidate))
        return self.scale.pass_fail and bool(most <= 1)

    @cached_property
    def symmetric(self) -> bool:
        """Whether scores are graded and each case ran as often on both sides."""
        equal = self.baseline.runs == self.candidate.runs
        return not self.scale.pass_fail and bool(equal[self.owed & self.usable].all())

    @cached_property
    def unpaired_by_reason(self) -> dict[str, Mask]:
        in_baseline, in_candidate = self.cases.present(0), self.cases.present(1)
        rest = self.in_scope & ~(self.baseline.scored & self.usable)
        skipped = self.baseline.skipped | self.candidate.skipped
        both = rest & in_baseline & in_candidate
        unchanged = both & ~self.cases.changed
        return {
            "errored": unchanged & ~skipped,
            "removed": rest & ~in_candidate,
            "changed": both & self.cases.changed,
            "skipped": unchanged & skipped,
            "added": rest & ~in_baseline,
        }

    @cached_property
    def accounting(self) -> Accounting:
        def count(cases: Mask) -> int:
            return int(np.count_nonzero(cases))

        return Accounting(
            paired=count(self.baseline.scored & self.usable),
            not_applicable=count(~self.in_scope),
            lost=count(self.owed & ~self.usable),
            lost_runs=int(self.candidate.lost_runs[self.owed & self.usable].sum()),
            **{reason: count(cases) for reason, cases in self.unpaired_by_reason.items()},
        )

    def _sample(self, chosen: Mask, scores: Floats) -> Sample:
        def side(cases: Ints, of_case: Floats) -> Side:
            return Side(cases, of_case[cases], None if self.groups is None else self.groups[cases])

        after = side(np.flatnonzero(chosen), scores)
        if self.unpaired:
            before = side(np.flatnonzero(self.in_scope & self.baseline.scored), self.baseline.mean)
            return Sample(before, after, np.empty(0))
        before = Side(after.cases, self.baseline.mean[after.cases], after.groups)
        return Sample(before, after, self.scale.gains(before.scores, after.scores))
