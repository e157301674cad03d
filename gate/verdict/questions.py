"""Turning a policy and two runs into the questions to answer: one for each check."""

from functools import cached_property

import numpy as np
from msgspec import Struct

from gate.errors import GateError
from gate.model.cells import as_text
from gate.model.run import Run
from gate.model.types import Floats, Ints, Mask, Method
from gate.pairing.folding import Scale, row_scores
from gate.pairing.groups import Selection, cluster_of_cases, slices_of_cases
from gate.pairing.identity import ask_for_id, match_cases
from gate.pairing.metrics import Metric, default_metrics, find_metric
from gate.pairing.pairs import Pairs
from gate.settings.parsers import Delta
from gate.settings.policy import CheckPolicy, Policy
from gate.text import quoted


class Question(Struct, frozen=True, kw_only=True):
    name: str
    slice: str | None
    variant: str | None
    pairs: Pairs
    method: Method
    typed_delta: Delta | None
    floor: float | None
    advisory: bool
    judged: bool

    def delta(self, baseline: float) -> float | None:
        """Return the improvement to clear in the metric's units, given the baseline's value."""
        typed = self.typed_delta
        if typed is None:
            return None
        return typed.amount * abs(baseline) if typed.unit == "%" else typed.amount


class Comparison:
    """A baseline and one candidate, matched once for all the checks."""

    def __init__(self, baseline: Run, candidate: Run, policy: Policy, variant: str | None = None):
        self.policy, self.variant = policy, variant
        self.cases = match_cases([baseline, candidate], policy)
        self.groups = cluster_of_cases(self.cases, policy.cluster)
        self.selection = Selection(self.cases)
        self._scores: dict[str, tuple[Floats, Floats]] = {}

    @cached_property
    def slices(self) -> dict[str, Ints]:
        return slices_of_cases(self.cases, self.policy.slice)

    def pairs(self, metric: Metric, chosen: Mask | None, seen: Mask | None = None) -> Pairs:
        """Pair on a metric. With `seen`, the candidate's other cases are as if not yet run."""
        if metric.name not in self._scores:
            before, after = (row_scores(self.cases, side, metric) for side in (0, 1))
            self._scores[metric.name] = before, after
        before, after = self._scores[metric.name]
        if seen is not None:
            after = np.where(seen[self.cases.case_of_row[1]], after, np.nan)
        return Pairs(
            self.cases,
            metric,
            (before, after),
            groups=self.groups,
            chosen=chosen,
            missing=self.policy.missing,
            unpaired=self.policy.unpaired,
        )

    def questions(self, seen: Mask | None = None, only_seen: bool = False) -> list[Question]:
        policy, runs = self.policy, self.cases.runs
        checks = list(policy.checks) or [CheckPolicy()]
        return [
            self._question(check, name, seen, only_seen)
            for check in checks
            for name in ([check.metric] if check.metric else dict.fromkeys(policy.metric))
            or default_metrics(runs, policy)
        ]

    def _question(
        self, check: CheckPolicy, name: str | None, seen: Mask | None, only_seen: bool
    ) -> Question:
        policy = self.policy
        lower = policy.lower_is_better if check.lower_is_better is None else check.lower_is_better
        metric = find_metric(self.cases.runs, name, lower)
        chosen = self.selection.of(check.slice, "slice", policy.slice) if check.slice else None
        if only_seen and seen is not None:
            chosen = seen if chosen is None else chosen & seen
        pairs = self.pairs(metric, chosen, seen)
        delta = check.delta or policy.delta
        if delta:
            refuse_unfit_delta(delta, pairs.scale)
        return Question(
            name=check.name or metric.name + (f" on {check.slice}" if check.slice else ""),
            slice=str(check.slice) if check.slice else None,
            variant=self.variant,
            pairs=pairs,
            method="bootstrap" if policy.statistic else check.method or policy.method,
            typed_delta=delta,
            floor=policy.floor if check.floor is None else check.floor,
            advisory=check.advisory,
            judged=check.judged and pairs.scale.pass_fail,
        )


def refuse_unfit_delta(delta: Delta, scale: Scale) -> None:
    amount, percent = delta.amount, f"{delta.amount * 100:g}"
    if delta.unit == "%" and scale.pass_fail and amount:
        fix = f"write {percent}pp for points of the pass rate"
        raise GateError("delta", f"{percent}% could mean points or a share of the baseline", fix)
    if delta.unit == "pp" and max(map(abs, scale.bounds)) > 1:
        fix = f"give it in the metric's own units, or as {percent}% of the baseline"
        raise GateError("delta", f"{percent}pp needs scores from 0 to 1", fix)
    if delta.unit != "%" and scale.is_share and abs(amount) >= 1:
        fix = f"for points, write {amount:g}pp or {amount / 100:g}"
        raise GateError("delta", f"{amount:g} is the whole range of the score, or more", fix)


def refuse_unanswerable(question: Question) -> None:
    pairs = question.pairs
    if not len(pairs.sample.candidate.cases) or not len(pairs.sample.baseline.cases):
        raise _nothing_pairs(question)
    if pairs.unpaired and question.method != "score":
        raise GateError("method", f"{question.method} needs paired cases", "use score")
    if question.method == "exact" and pairs.groups is not None:
        fix = "use score, or set cluster to none if the cases are independent"
        raise GateError("method", "exact cannot allow for clusters", fix)
    if question.method == "exact" and not pairs.single_pass_fail:
        finding = "exact needs one pass/fail run for each case, not repeats or graded scores"
        raise GateError("method", finding, "use score")
    if question.floor is not None and pairs.scale.pass_fail and not 0 <= question.floor <= 1:
        fix = f"write {question.floor:g}% or {question.floor / 100:g}"
        raise GateError("floor", f"{question.floor:g} is not a pass rate", fix)


def _nothing_pairs(question: Question) -> GateError:
    cases = question.pairs.cases
    baseline, candidate = cases.runs
    if not cases.in_every_run.any() and not question.pairs.unpaired:
        first = [quoted(cases.labels(rows[:1], case_text=False)[0]) for rows in cases.case_of_row]
        finding = f"has no case in common with {baseline.source}"
        finding += " (by input)" if cases.by_content else f" ({first[1]} against {first[0]})"
        fix = f"{ask_for_id(candidate)}; or set unpaired, for two different sets of cases"
        return GateError(candidate.source, finding, fix)
    run = candidate if question.pairs.owed.any() else baseline
    finding = f"no case has a score for {quoted(question.name)} on both sides"
    errors = sum(bool(as_text(cell)) for cell in run.fields.get("error", ()))
    fix = f"mend the {errors:,} errored runs" if errors else "check that the eval scored them"
    return GateError(run.source, finding, fix)
