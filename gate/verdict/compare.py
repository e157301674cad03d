"""The whole comparison, from runs and a policy to the one result."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from gate.errors import GateError
from gate.model.result import EXIT_CODES, Breach, Check, Note, Result, Stop, Verdict
from gate.model.run import Run
from gate.model.types import Progress, no_progress
from gate.settings.policy import Policy
from gate.stats.bootstrap import Resampling
from gate.stats.judge import Judge
from gate.text import quoted
from gate.verdict.check import build_check
from gate.verdict.deciding import Decision, decide, worst
from gate.verdict.doubts import check_notes, lost_note, run_notes, sample_doubts
from gate.verdict.estimating import Measured, measure
from gate.verdict.questions import Comparison, Question, refuse_unanswerable
from gate.verdict.rules import floor_breach, is_under_floor, must_pass_breach

MOST_LISTED = 10_000


class Answer(NamedTuple):
    measured: Measured
    decision: Decision


def compare_runs(
    baseline: Run,
    candidates: Sequence[Run],
    policy: Policy,
    judge: Judge | None = None,
    *,
    most_listed: int = MOST_LISTED,
    progress: Progress = no_progress,
) -> Result:
    several = len(candidates) > 1
    comparisons = [
        Comparison(baseline, run, policy, run.source if several else None) for run in candidates
    ]
    notes: list[Note] = []
    stop = None
    if policy.early_stop:
        from gate.verdict.stopping import verify_stop

        stop, notes = verify_stop(comparisons)
    seen = stop.seen if stop else None
    asked = [(each, question) for each in comparisons for question in each.questions(seen, True)]
    questions = [question for _, question in asked]
    for question in questions:
        refuse_unanswerable(question)
    if judge and not any(question.judged for question in questions):
        finding = "the correction for judge error needs a pass/fail metric"
        raise GateError(
            "judge-counts", finding, "choose one with metric, or leave the correction out"
        )

    tries = max(policy.tried, len(candidates))
    resampling = Resampling(policy.seed, policy.alpha / max(tries, len(questions)), progress)
    measured = [measure(each, each.pairs.sample, policy, judge, resampling) for each in questions]
    at_worst = [
        shown
        if each.pairs.guarded is each.pairs.sample
        else measure(each, each.pairs.guarded, policy, judge, resampling)
        for each, shown in zip(questions, measured, strict=True)
    ]
    decisions = decide(questions, measured, policy.alpha, tries)
    guards = decisions if at_worst == measured else decide(questions, at_worst, policy.alpha, tries)
    if stop:
        decisions, guards = stop.applied_to(decisions)

    about_runs = {each: [*notes, *_about_runs(each, whole=not stop)] for each in comparisons}
    breaches: list[Breach] = []
    for comparison in comparisons:
        own = [question for each, question in asked if each is comparison]
        breaches += filter(None, [must_pass_breach(comparison, own)])
    checks: list[Check] = []
    for index, (comparison, question) in enumerate(asked):
        answer = Answer(measured[index], decisions[index])
        verdict, own_notes, breach = _rule_on(
            question, answer, Answer(at_worst[index], guards[index]), policy
        )
        breaches += filter(None, [breach])
        checks.append(
            build_check(
                question,
                *answer,
                verdict=worst([verdict, _allowed_by([*own_notes, *about_runs[comparison]])]),
                notes=own_notes,
                slices={} if question.slice else comparison.slices,
                policy=policy,
                most_listed=most_listed,
            )
        )

    notes = list({note: None for each in about_runs.values() for note in each})
    verdicts = [check.verdict for check in checks if not check.advisory]
    overall = "fail" if breaches else worst([*verdicts, _allowed_by(notes)])
    return Result(
        verdict=overall,
        exit_code=exit_code(overall, policy),
        checks=tuple(checks),
        breaches=tuple(breaches),
        notes=tuple(notes),
        stopped_early=Stop(stop.cases_run, stop.cases_total, policy.seed) if stop else None,
        baseline=baseline.provenance,
        candidates=tuple(run.provenance for run in candidates),
    )


def _rule_on(
    question: Question, shown: Answer, at_worst: Answer, policy: Policy
) -> tuple[Verdict, list[Note], Breach | None]:
    """Apply the floor and the lost-case guard to what the interval decided."""
    measured, decision = shown
    plain_mean = not (policy.statistic or measured.judge or measured.factors)
    notes = list(check_notes(question, decision, plain_mean))
    if is_under_floor(question, measured.candidate.value):
        breach = floor_breach(question, measured.candidate.value)
        if question.advisory:
            return "fail", [*notes, Note("floor", "warning", breach.text)], None
        return "fail", notes, breach
    if decision.verdict != "fail":
        notes += sample_doubts(question, decision.alpha)
    sinks = at_worst.decision.verdict != "pass" or is_under_floor(
        question, at_worst.measured.candidate.value
    )
    if decision.verdict == "pass" and sinks and at_worst.measured is not measured:
        notes.append(lost_note(question.pairs))
    return decision.verdict, notes, None


def exit_code(verdict: Verdict, policy: Policy) -> int:
    waived = verdict == "inconclusive" and policy.on_inconclusive == "warn"
    return 0 if waived else EXIT_CODES[verdict]


def _about_runs(comparison: Comparison, whole: bool) -> list[Note]:
    notes = run_notes(comparison.cases, comparison.policy, whole)
    prefix = f"{quoted(comparison.variant)}: " if comparison.variant else ""
    return [replace(note, text=prefix + note.text) for note in notes]


def _allowed_by(notes: Sequence[Note]) -> Verdict:
    return "inconclusive" if any(note.level == "doubt" for note in notes) else "pass"
