"""The baseline and one candidate on one question: the cases that pair, and what the rest are."""

from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple, replace

from gate.errors import GateError
from gate.model import Floats, Ints, Mask
from gate.model.cells import as_text
from gate.model.result import Accounting
from gate.model.run import POSITION
from gate.stats.moves import RUNS_A_SIDE, Moves
from gate.suite import Suite
from gate.suite.identity import ask_for_id
from gate.suite.past import Past
from gate.suite.questions import Question
from gate.suite.scores import with_absent_runs_lost
from gate.text import quoted

_USUAL_ERROR_RATE = 0.02


class Side(Struct, frozen=True):
    cases: Ints
    scores: Floats
    runs: Ints
    groups: Ints | None
    weights: Floats | None = None
    run: int = 0  # its number in the suite
    wiped: Mask | None = None  # where lost runs count as worst: the cases that have no other

    @property
    def mean(self) -> float:
        return float(np.average(self.scores, weights=self.weights))

    def at(self, places: Ints) -> "Side":
        def taken(values: Any) -> Any:
            return values[places] if isinstance(values, np.ndarray) else values

        return Side(*map(taken, astuple(self)))


class Sample(Struct, frozen=True):
    """What the statistics see. Unless the runs are unpaired, both sides hold the same cases."""

    baseline: Side
    candidate: Side
    gains: Floats
    symmetric: bool = False  # with no change, a case's gain is as likely as the same loss


class Pairs:
    def __init__(
        self, suite: Suite, question: Question, side: int, missing: str, within: Mask | None = None
    ) -> None:
        """Pair run number `side` with the first, on all the question's cases or those `within`."""
        self.suite, self.question, self.side, self.missing = suite, question, side, missing
        self.cases, self.scale = suite.cases, question.metric.scale
        self.unpaired = self.cases.paired_by is None
        self.baseline, self.candidate = with_absent_runs_lost(
            question.metric.scores[0], question.metric.scores[side]
        )
        self.whole_scope = self.baseline.applies | self.candidate.applies
        self.whole_scope &= True if question.chosen is None else question.chosen
        self.in_scope = self.whole_scope if within is None else self.whole_scope & within
        self.changed = self.cases.changed[side]
        regraded = self.changed & ~self.cases.edits["input"][side]
        if (regraded | ~(self.baseline.scored & self.candidate.scored)).all():
            # Nothing would be left to show. A doubt keeps these figures from passing.
            self.changed = self.changed & ~regraded
        self.usable = self.in_scope & self.candidate.scored & ~self.changed
        # The cases for which the candidate owes a score.
        self.owed = self.in_scope & (
            self.cases.present(side) if self.unpaired else self.baseline.scored
        )

    @cached_property
    def sample(self) -> Sample:
        """The cases behind the figures shown."""
        if self.missing == "fail":
            return self._sample(self.with_lost_as_worst(self.owed))
        return self._sample(self.scored_on(self.owed & self.usable))

    @property
    def is_guarded(self) -> bool:
        return self.missing == "guard" and bool(self.accounting.lost or self.accounting.lost_runs)

    @cached_property
    def guarded(self) -> Sample:
        """The cases on which a pass must also hold: with lost runs as worst, on both sides."""
        if not self.is_guarded:
            return self.sample
        return self._sample(self.with_lost_as_worst(self.owed | self._excused), self._excused)

    @cached_property
    def _past_of_moved(self) -> Past | None:
        moved = self.sample.candidate.cases[np.flatnonzero(self.sample.gains)]
        return Past.of(self.suite, self.question.metric, moved)

    @cached_property
    def variance_on_main(self) -> Floats | float:
        """Of each case that moved, from run to run; 0 where no earlier run is known."""
        return self._past_of_moved.variance if self._past_of_moved else 0.0

    @cached_property
    def moves(self) -> Moves | None:
        """The sample with each case's other runs, where the check's cases could be rechecked."""
        rechecked, metric, scale = self.suite.rechecked, self.question.metric, self.scale
        if not (rechecked and metric.name in rechecked.scores and self.question.is_plain_mean):
            return None
        sample, cases, unit = self.sample, self.sample.candidate.cases, scale.sign / scale.span
        gains, earlier = sample.gains / scale.span, np.full((len(cases), RUNS_A_SIDE - 1), np.nan)
        moved, again = np.flatnonzero(gains), rechecked.scores[metric.name]
        if past := self._past_of_moved:
            latest = past.scores[:, 1:RUNS_A_SIDE]
            earlier[moved, : latest.shape[1]] = latest
        return Moves(
            before=sample.baseline.scores * unit,
            gains=gains,
            runs_before=sample.baseline.runs,
            runs_after=sample.candidate.runs,
            earlier=earlier * unit,
            asked=rechecked.asked[cases] & (gains != 0)[:, None],
            again=np.where(gains[:, None], again[cases] * unit, np.nan),
            runs_again=(rechecked.runs * ~np.isnan(again))[cases].sum(axis=1),
            best=scale.bounds[not scale.lower_is_better] * unit,
            groups=sample.candidate.groups,
        )

    def whole_candidate(self, guarded: bool = False) -> Side:
        """Return all the cases that the candidate scored, paired or not, and any counted worst."""
        scored = self.in_scope & self.candidate.scored
        if self.missing != "fail" and not (guarded and self.missing == "guard"):
            return self.scored_on(scored)
        attempted = self.in_scope & self.cases.present(self.side) & ~self.candidate.skipped
        return self.with_lost_as_worst(scored | attempted | self.owed)

    def places_in(self, side: Side) -> dict[str, Ints]:
        """Return each slice's places in one side. A check on one slice is not divided further."""
        if self.question.slice or not self.suite.slices:
            return {}
        place = np.full(self.cases.count, -1)
        place[side.cases] = np.arange(len(side.cases))
        places = {name: place[members] for name, members in self.suite.slices.items()}
        return {name: each[each >= 0] for name, each in places.items() if each.max() >= 0}

    def parts_of(self, sample: Sample) -> dict[str, Sample]:
        """Return a sample for each slice that both sides have."""
        after = self.places_in(sample.candidate)
        before = self.places_in(sample.baseline) if self.unpaired else after
        return {
            name: Sample(
                sample.baseline.at(before[name]),
                sample.candidate.at(places),
                sample.gains if self.unpaired else sample.gains[places],
                sample.symmetric,
            )
            for name, places in after.items()
            if name in before
        }

    @property
    def single_pass_fail(self) -> bool:
        most = max((side.runs + side.lost_runs).max() for side in (self.baseline, self.candidate))
        return self.scale.pass_fail and bool(most <= 1)

    @cached_property
    def unpaired_by_reason(self) -> dict[str, Mask]:
        in_baseline, in_candidate = self.cases.present(0), self.cases.present(self.side)
        rest = self.in_scope & ~(self.baseline.scored & self.usable)
        skipped = self.baseline.skipped | self.candidate.skipped
        both = rest & in_baseline & in_candidate
        return {
            "errored": both & ~self.changed & ~skipped,
            "removed": rest & ~in_candidate,
            "changed": both & self.changed,
            "skipped": both & ~self.changed & skipped,
            "added": rest & ~in_baseline,
        }

    @cached_property
    def accounting(self) -> Accounting:
        def count(cases: Mask) -> int:
            return int(np.count_nonzero(cases))

        in_either = self.cases.present(0) | self.cases.present(self.side)
        return Accounting(
            paired=count(self.baseline.scored & self.usable),
            not_applicable=count(in_either & ~self.in_scope),
            lost=count(self.owed & ~self.usable),
            lost_runs=int(self.candidate.lost_runs[self.owed & self.usable].sum()),
            **{reason: count(cases) for reason, cases in self.unpaired_by_reason.items()},
        )

    @cached_property
    def lost_by_baseline(self) -> Mask:
        """The cases that the baseline should have scored, and did not."""
        unwanted = self.baseline.skipped & ~self.candidate.scored
        return self.whole_scope & self.cases.present(0) & ~self.baseline.scored & ~unwanted

    @cached_property
    def _worst(self) -> Floats:
        """What each case's lost run scores: with no bound, worse by the usual score or the span."""
        if self.scale.worst is not None:
            return np.full(self.cases.count, self.scale.worst)
        known = np.where(self.baseline.scored, self.baseline.mean, self.candidate.mean)
        usual = np.nansum(known) / max(np.count_nonzero(~np.isnan(known)), 1)
        fall = max(self.scale.span, abs(usual))
        return np.where(np.isnan(known), usual, known) - self.scale.sign * fall

    @cached_property
    def _excused(self) -> Mask:
        """The cases whose lost baseline runs count as worst too, and so offset the candidate's.

        They stop at what a provider's usual errors explain, or one outage could hide another.
        """
        baseline, excused = self.baseline, np.zeros(self.cases.count, bool)
        errored = np.flatnonzero(self.usable & (baseline.lost_runs > 0) & ~baseline.skipped)
        known = np.where(baseline.scored, baseline.mean, self.candidate.mean)[errored]
        credit = self.scale.gains(baseline.mean_with_lost_as(self._worst)[errored], known)
        errored = errored[np.argsort(-credit, kind="stable")]
        usual = _USUAL_ERROR_RATE * (baseline.runs + baseline.lost_runs)[self.in_scope].sum()
        excused[errored[baseline.lost_runs[errored].cumsum() <= usual + 3 * usual**0.5]] = True
        return excused

    def scored_on(self, chosen: Mask) -> Side:
        return self._side(chosen, self.candidate.mean, self.candidate.runs, self.side)

    def with_lost_as_worst(self, chosen: Mask) -> Side:
        candidate, kept = self.candidate, self.in_scope & ~self.changed
        scores = np.where(kept, candidate.mean_with_lost_as(self._worst), self._worst)
        attempts = np.where(self.usable, candidate.runs + candidate.lost_runs, self.baseline.runs)
        return replace(self._side(chosen, scores, attempts, self.side), wiped=~self.usable[chosen])

    def _side(self, chosen: Mask, scores: Floats, runs: Ints, run: int) -> Side:
        every = np.arange(self.cases.count), scores, self._worth(runs), self.suite.clusters
        return Side(*every, self.question.weights, run).at(np.flatnonzero(chosen))

    def _worth(self, runs: Ints) -> Ints:
        """A reducer's score is no surer than a single run's."""
        return np.minimum(runs, 1) if self.candidate.reducer else runs

    def rows_of(self, side: Side) -> tuple[Ints, Ints, Ints]:
        """Return a side's scored rows and their places in it, and a place for each lost run."""
        scores, place = self.question.metric.scores[side.run], np.full(self.cases.count, -1)
        kept = np.arange(len(side.cases)) if side.wiped is None else np.flatnonzero(~side.wiped)
        place[side.cases[kept]] = kept
        places = place[self.cases.case_of_row[side.run]]
        rows = np.flatnonzero((places >= 0) & ~np.isnan(scores.of_rows))
        lost = side.runs.clip(1) - np.bincount(places[rows], minlength=len(side.cases))
        return rows, places[rows], np.arange(len(side.cases)).repeat(lost.clip(0))

    def _sample(self, after: Side, excused: Mask | None = None) -> Sample:
        baseline = self.baseline
        if self.unpaired:
            before = self._side(self.in_scope & baseline.scored, baseline.mean, baseline.runs, 0)
            return Sample(before, after, np.empty(0))
        scores, runs = baseline.mean, baseline.runs
        if excused is not None:
            scores = np.where(excused, baseline.mean_with_lost_as(self._worst), scores)
            runs = runs + baseline.lost_runs * excused
        runs = self._worth(runs[after.cases])
        before = Side(after.cases, scores[after.cases], runs, after.groups, after.weights)
        return self.sample_of(before, after)

    def sample_of(self, before: Side, after: Side) -> Sample:
        symmetric = self.baseline.share_at_ends < 1 and bool((before.runs == after.runs).all())
        return Sample(before, after, self.scale.gains(before.scores, after.scores), symmetric)

    def refuse_if_empty(self) -> None:
        all_changed = self.accounting.changed and not self.accounting.paired
        if len(self.sample.candidate.cases) and len(self.sample.baseline.cases) and not all_changed:
            return
        cases, baseline, candidate = self.cases, self.cases.runs[0], self.cases.runs[self.side]
        if all_changed:
            finding = f"differs from {baseline.source} in the input or answer of every case"
            fix = "if only a template changed, add `accept-input-change: true`; or set unpaired"
            raise GateError(candidate.source, finding, fix)
        if not (cases.present(0) & cases.present(self.side)).any() and not self.unpaired:
            first = [
                quoted(cases.labels(cases.case_of_row[n][:1], False)[0]) for n in (self.side, 0)
            ]
            by_input = cases.paired_by == "input"
            finding = f"has no case in common with {baseline.source} "
            finding += "(by input)" if by_input else f"({first[0]} against {first[1]})"
            fix = ask_for_id(candidate)
            if by_input and POSITION in candidate.fields:
                fix = "for a new template, add `id: position` and `accept-input-change: true`"
            raise GateError(candidate.source, finding, f"{fix}; or set unpaired, for other cases")
        run = candidate if (self.in_scope & self.baseline.scored).any() else baseline
        errors = sum(bool(as_text(cell)) for cell in run.fields.get("error", ()))
        fix = f"mend the {errors:,} errored runs" if errors else "check that the eval scored them"
        finding = f"no case has a score for {quoted(self.question.name)} on both sides"
        raise GateError(run.source, finding, fix)
