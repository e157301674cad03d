"""Gathering each check's interval, rules and doubts, for `decision` to make one verdict of."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from gate.errors import GateError
from gate.estimators import Estimator, Measured
from gate.estimators.choice import estimator_for
from gate.model import Mask, Progress, no_progress
from gate.model.result import EXIT_CODES, Breach, Note, Result, Stop, Verdict
from gate.settings.policy import Policy
from gate.stats.bootstrap import Resampling
from gate.stats.judge import Judge
from gate.suite import Suite
from gate.suite.pairs import Pairs
from gate.verdict.breakdown import unmoved_cases
from gate.verdict.caveats import caveats
from gate.verdict.check import build_check
from gate.verdict.collapse import can_collapse, collapse_findings, whole_collapse
from gate.verdict.decision import Decision, Finding, concluded, decide, settle
from gate.verdict.doubts import check_notes, lost_note, sample_doubts
from gate.verdict.drift import drift_notes
from gate.verdict.rechecks import Standing, confirmed_loss, luck_note, was_luck
from gate.verdict.rules import floor_breach, must_pass_breach
from gate.verdict.runs import run_notes

MOST_LISTED = 10_000
_UNDECIDED = Result(verdict="error", exit_code=EXIT_CODES["error"])


class Forecast(NamedTuple):
    """For a run that stopped early, what each check's interval would say on the whole suite."""

    stop: Stop
    seen: Mask
    shown: Sequence[Verdict]
    guarded: Sequence[Verdict]


class _Evidence(NamedTuple):
    """One check of one candidate."""

    pairs: Pairs
    estimator: Estimator
    measured: Measured
    decision: Decision
    guard: Decision  # with the lost runs scored as worst


def judge_suite(
    suite: Suite,
    policy: Policy,
    judge: Judge | None,
    forecast: Forecast | None = None,
    most_listed: int = MOST_LISTED,
    progress: Progress = no_progress,
) -> Result:
    """Compare each further run with the first."""
    baseline, *candidates = suite.cases.runs
    sides, seen = range(1, len(candidates) + 1), forecast.seen if forecast else None
    asked = [Pairs(suite, q, side, policy.missing, seen) for side in sides for q in suite.questions]
    _refuse_idle_settings(asked, policy, judge)
    whole = not (forecast or suite.is_subset)
    about_runs = {side: list(run_notes(suite, side, policy, whole)) for side in sides}
    breaches = [breach for side in sides for breach in must_pass_breach(suite, side, policy)]
    checks = []
    for each in _evidence(asked, policy, judge, forecast, progress):
        pairs, measured, decision = each.pairs, each.measured, each.decision
        by_interval, findings = _findings(each, policy)
        findings += check_notes(pairs, measured, decision)
        verdict = settle([by_interval], [*findings, *about_runs[pairs.side]])
        notes = [finding for finding in findings if isinstance(finding, Note)]
        for breach in (finding for finding in findings if isinstance(finding, Breach)):
            if pairs.question.advisory:
                notes.append(Note(breach.rule, "warning", breach.text))
            else:
                breaches.append(breach)
        check = build_check(pairs, measured, decision, verdict, notes, policy, most_listed)
        missed_floor = any(isinstance(e, Breach) and e.rule == "floor" for e in findings)
        if unmoved := unmoved_cases(pairs, missed_floor, most_listed, policy.case_text):
            check = replace(check, unmoved_cases=unmoved)
        if verdict == "pass":
            check = replace(check, notes=(*notes, *caveats(pairs, check, policy)))
        checks.append(check)
    result = replace(
        _UNDECIDED,
        checks=tuple(checks),
        breaches=tuple(breaches),
        stopped_early=forecast.stop if forecast else None,
        baseline=baseline.provenance,
        against=baseline.branch or UNSET,
        candidates=tuple(run.provenance for run in candidates),
    )
    return concluded(result, policy, *chain(*about_runs.values(), drift_notes(suite)))


def _refuse_idle_settings(asked: Sequence[Pairs], policy: Policy, judge: Judge | None) -> None:
    if judge and not any(pairs.question.judged for pairs in asked):
        finding = "the correction for judge error needs a pass/fail metric"
        raise GateError("judge-counts", finding, "choose one with metric, or leave it out")
    can_break = any(can_collapse(pairs) and not pairs.unpaired for pairs in asked)
    if policy.max_broken is not None and not can_break:
        fix = "leave it out, or check the paired mean of a score"
        raise GateError("max-broken", "no check has cases that could break", fix)


def _evidence(
    asked: Sequence[Pairs],
    policy: Policy,
    judge: Judge | None,
    forecast: Forecast | None,
    progress: Progress,
) -> Iterator[_Evidence]:
    """Estimate every check, and read the intervals together."""
    questions, tries = [pairs.question for pairs in asked], max(policy.tried, asked[-1].side)
    resampling = Resampling(policy.seed, policy.alpha / max(tries, len(asked)), progress)
    estimators = [estimator_for(pairs, policy, judge, resampling) for pairs in asked]
    samples = [pairs.sample for pairs in asked]
    measured = [each.measure(sample) for each, sample in zip(estimators, samples, strict=True)]
    decisions = guards = decide(questions, samples, measured, policy.alpha, tries)
    if any(pairs.is_guarded for pairs in asked):
        at_worst = [
            each.measure(pairs.guarded) if pairs.is_guarded else shown
            for each, pairs, shown in zip(estimators, asked, measured, strict=True)
        ]
        guards = decide(questions, [each.guarded for each in asked], at_worst, policy.alpha, tries)
    if forecast:
        decisions, guards = (
            [replace(each, verdict=verdict) for each, verdict in zip(decisions, said, strict=True)]
            for said in (forecast.shown, forecast.guarded)
        )
    return map(_Evidence, asked, estimators, measured, decisions, guards)


def _findings(evidence: _Evidence, policy: Policy) -> tuple[Verdict, list[Finding]]:
    """Apply the rules to the cases as they are, and again with the lost ones scored as worst.

    Also return the interval's verdict, which rechecks can lift.
    """
    pairs, estimator, _, decision, guard = evidence
    shown: list[Finding] = list(floor_breach(pairs, estimator))
    shown += collapse_findings(pairs, pairs.sample, policy, decision.alpha)
    if not any(isinstance(each, Breach) and each.cases for each in shown):
        shown += confirmed_loss(pairs, policy, decision.alpha)
    by_interval = decision.verdict
    if _was_luck(evidence, shown):
        by_interval = "pass"
        shown = [luck_note(pairs), *(each for each in shown if not _is_large_drop(each))]
    verdict = settle([by_interval], shown)
    if verdict == "fail":
        # Doubts then add nothing, and nor does the suite's collapse if its interval has failed.
        said = whole_collapse(pairs) if by_interval == "fail" else None
        return by_interval, [e for e in shown if isinstance(e, Breach) and e.title != said]
    doubts = list(sample_doubts(pairs, estimator, decision, policy))
    if verdict == "pass" and not any(doubt.code == "lost-cases" for doubt in doubts):
        at_worst: list[Finding] = list(floor_breach(pairs, estimator, guarded=True))
        if pairs.is_guarded:
            at_worst += collapse_findings(pairs, pairs.guarded, policy, guard.alpha)
        if settle([guard.verdict] * pairs.is_guarded, at_worst) != "pass":
            shown.append(lost_note(pairs, policy))
    return by_interval, [*doubts, *shown]


def _is_large_drop(finding: Finding) -> bool:
    return isinstance(finding, Note) and finding.code == "large-drop"


def _standing(evidence: _Evidence, shown: Sequence[Finding]) -> Standing:
    decision, p_value = evidence.decision, evidence.measured.decisive.p_value
    blocked = decision.verdict == "fail" or any(map(_is_large_drop, shown))
    return Standing(decision.alpha, blocked, p_value, decision.delta is not None)


def _was_luck(evidence: _Evidence, shown: Sequence[Finding]) -> bool:
    moves, rechecked = evidence.pairs.moves, evidence.pairs.suite.rechecked
    if not (moves and rechecked and rechecked.trusted):
        return False
    return was_luck(moves, _standing(evidence, shown))


def standings(suite: Suite, policy: Policy, judge: Judge | None) -> list[Standing]:
    """Return where each of one candidate's checks stands before any recheck."""
    asked = [Pairs(suite, question, 1, policy.missing) for question in suite.questions]
    _refuse_idle_settings(asked, policy, judge)
    return [
        _standing(
            each,
            list(collapse_findings(each.pairs, each.pairs.sample, policy, each.decision.alpha)),
        )
        for each in _evidence(asked, policy, judge, None, no_progress)
    ]


def judge_alone(suites: Sequence[Suite], policy: Policy, absence: Note) -> Result:
    """With no baseline, apply to each candidate the rules that need none."""
    breaches: list[Breach] = []
    resampling = Resampling(policy.seed, policy.alpha, no_progress)
    for suite in suites:
        breaches += must_pass_breach(suite, 0, policy)
        for question in suite.questions:
            pairs = Pairs(suite, question, 0, policy.missing)
            estimator = estimator_for(pairs, policy, None, resampling)
            breaches += () if question.advisory else floor_breach(pairs, estimator)
    origins = tuple(suite.cases.runs[0].provenance for suite in suites)
    return concluded(
        replace(_UNDECIDED, breaches=tuple(breaches), candidates=origins), policy, absence
    )
