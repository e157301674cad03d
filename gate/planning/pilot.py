"""`gate plan` from a pilot: how the user's own policy would behave, and what would improve it."""

import numpy as np

from gate.errors import GateError
from gate.estimators.choice import estimator_for
from gate.model import no_progress
from gate.model.result import Note
from gate.model.sizing import CheckPlan, Option, PilotPlan
from gate.planning.spread import Spread, within_case_variances
from gate.settings.assumptions import Assumptions
from gate.settings.policy import Policy
from gate.stats.bootstrap import Resampling
from gate.stats.clusters import Clusters
from gate.stats.judge import Judge
from gate.suite import Suite
from gate.suite.pairs import Pairs
from gate.verdict.decision import planned_alphas

_DROPS = (0.02, 0.05, 0.1)
_RUNS = (1, 2, 3, 5)
_MOST_RUNS = 20


def plan_from_pilot(
    suite: Suite, given: Assumptions, policy: Policy, judge: Judge | None
) -> PilotPlan:
    for name in ("rate", "discordant", "variance", "margin", "cluster_size", "correlation"):
        if getattr(given, name) is not None:
            raise GateError(name.replace("_", "-"), "the pilot's files give this", "leave it out")
    if policy.unpaired or policy.statistic:
        raise GateError("plan", "works for paired means", "leave out unpaired and statistic")
    questions = suite.questions
    plans = []
    for question, alpha in zip(questions, planned_alphas(questions, policy), strict=True):
        pairs = Pairs(suite, question, 1, policy.missing)
        estimator_for(
            pairs, policy, judge, Resampling(0, alpha, no_progress)
        )  # or refuse the policy
        skill = judge.skill if judge and question.judged else 1.0
        plans.append(_plan_check(pairs, given, alpha, skill))
    notes = []
    if policy.factor or any(each.method != "score" for each in questions):
        text = "These figures are for the `score` method, with no factors."
        notes.append(Note("plan-approximate", "warning", text))
    if policy.must_pass or any(each.floor is not None for each in questions):
        text = "These figures leave out `must-pass` and `floor`, which block by themselves."
        notes.append(Note("plan-without-rules", "warning", text))
    blocking = [plan for plan, each in zip(plans, questions, strict=True) if not each.advisory]
    return PilotPlan(
        confidence=policy.confidence,
        power=given.power,
        checks=tuple(plans),
        blocks_harmless=min(1.0, sum(plan.blocks_harmless for plan in blocking)),
        notes=tuple(notes),
    )


def _plan_check(pairs: Pairs, given: Assumptions, alpha: float, skill: float) -> CheckPlan:
    question, sample = pairs.question, pairs.sample
    spread, noise_known = _spread_of(pairs, alpha)
    cases = given.cases or len(sample.gains)
    runs = max(1, round(float(pairs.candidate.runs[sample.candidate.cases].mean())))
    mean = float(sample.baseline.scores.mean())
    delta = question.threshold(mean)
    # A point of a rate, or a hundredth of the baseline where the metric has units of its own.
    point = 1.0 if pairs.scale.is_share else abs(mean) or pairs.scale.span
    threshold, side = (delta or 0) * skill, -1 if delta is None else 1

    def blocked(gain: float) -> float:
        chance = spread.chance(gain * skill, threshold, cases, runs, side)
        return chance if delta is None else 1 - chance

    if delta is None:
        change = -abs(given.detect or 0.05 * point)
    else:
        change = given.detect or (0.0 if delta < 0 else delta + 0.05 * point)
    if pairs.scale.is_share and abs(change) > 1:
        raise GateError("detect", f"a change of {change:g} is impossible", "5 points is 0.05")
    if delta is not None and change <= delta:
        finding = f"no sample could show that a change of {change:g} clears {delta:g}"
        raise GateError("detect", finding, "give a change above the delta")

    def power(cases: int, runs: int) -> float:
        return spread.chance(change * skill, threshold, cases, runs, side)

    def option(runs: int) -> Option:
        needed = spread.cases(change * skill, threshold, given.power, runs, side)
        table = {cases * times: power(cases * times, runs) for times in (1, 2, 4, 8)}
        return Option(runs, needed, needed and needed * runs, needed and power(needed, runs), table)

    groups = sample.candidate.groups
    variance = float(sample.gains.var())
    return CheckPlan(
        name=question.name,
        pass_fail=pairs.scale.pass_fail,
        delta=delta,
        cases=cases,
        runs=runs,
        discordant=_discordant(pairs),
        variance=max(0.0, variance - spread.noise / runs) if noise_known else variance,
        noise=spread.noise if noise_known else None,
        design_effect=None
        if groups is None
        else Clusters.of(sample.gains, groups).design_effect(variance),
        blocks_harmless=blocked(0),
        catches_drop=tuple((drop * point, blocked(-drop * point)) for drop in _DROPS),
        goal="catch" if delta is None else "pass",
        change=abs(change) if delta is None else change,
        options=tuple(map(option, sorted({*_RUNS, runs, given.runs}))),
        runs_needed=next(
            (k for k in range(1, _MOST_RUNS + 1) if power(cases, k) >= given.power), None
        ),
    )


def _discordant(pairs: Pairs) -> float | None:
    """Return the chance that one run of a case differs between the sides."""
    before, after = pairs.sample.baseline.scores, pairs.sample.candidate.scores
    return float((before + after - 2 * before * after).mean()) if pairs.scale.pass_fail else None


def _spread_of(pairs: Pairs, alpha: float) -> tuple[Spread, bool]:
    sample, cases = pairs.sample, pairs.cases
    variances, shrinkage = [], []
    for side, folded in enumerate((pairs.baseline, pairs.candidate)):
        runs, _, within = within_case_variances(
            folded.of_rows, cases.case_of_row[side], cases.count
        )
        within = within[sample.candidate.cases]
        variances += [float(np.nanmean(within))] if np.isfinite(within).any() else []
        shrinkage.append(float((1 / runs[sample.candidate.cases].clip(1)).mean()))
    # With repeats on one side only, the other is taken to be as noisy. With none, the best that
    # repeats could do is shown: that all the variance is noise.
    one_side = float(np.mean(variances)) if variances else float(sample.gains.var()) / 2
    each = variances if len(variances) == 2 else [one_side] * 2
    spread = Spread.of(
        sample.gains,
        sample.candidate.groups,
        noise=sum(each),
        noise_in_gains=float(np.dot(each, shrinkage)),
        discordant=_discordant(pairs),
        scale=pairs.scale,
        symmetric=sample.symmetric,
        alpha=alpha,
    )
    return spread, bool(variances)
