"""`gate plan` from a pilot: how the user's own policy would behave, and what would improve it."""

import math
from collections.abc import Callable

import numpy as np

from gate.errors import GateError
from gate.estimators.choice import estimator_for
from gate.model import no_progress
from gate.model.result import Note
from gate.model.sizing import MOST_RUNS, CheckPlan, Option, PilotPlan, RecheckOdds
from gate.planning import simulation
from gate.planning.breakage import Breakage
from gate.planning.pilot import Pilot
from gate.planning.spread import Spread
from gate.settings.assumptions import Assumptions
from gate.settings.policy import Policy
from gate.stats.bootstrap import Resampling
from gate.stats.clusters import Clusters
from gate.stats.distributions import critical_z, normal_cdf
from gate.stats.judge import Judge
from gate.stats.moves import RUNS_A_SIDE
from gate.suite import Suite
from gate.suite.pairs import Pairs, Sample
from gate.suite.past import Past
from gate.suite.scale import Scale
from gate.text import listed, quoted
from gate.verdict.decision import planned_alphas, shares_alpha

_DROPS = (0.02, 0.05, 0.1)
_RUNS = (1, 2, 3, 5)
_MOST_CASES = 10**8


def plan_from_pilot(
    suite: Suite, given: Assumptions, policy: Policy, judge: Judge | None
) -> PilotPlan:
    for name in ("rate", "discordant", "variance", "margin", "cluster_size", "correlation"):
        if getattr(given, name) is not None:
            raise GateError(name.replace("_", "-"), "the pilot's files give this", "leave it out")
    questions = [each for each in suite.questions if each.is_plain_mean]
    unplanned = [each.title for each in suite.questions if not each.is_plain_mean]
    if policy.unpaired or not questions:
        fix = "leave out unpaired and weight, and set statistic to mean"
        raise GateError("plan", "works for plain, paired means", fix)
    plans = []
    side = len(suite.cases.runs) - 1
    asked = [Pairs(suite, question, side, policy.missing) for question in questions]
    pilots = [_pilot(pairs, policy, judge) for pairs in asked]
    alphas = planned_alphas(questions, [shares_alpha(each.sample) for each in pilots], policy)
    for pairs, pilot, alpha in zip(asked, pilots, alphas, strict=True):
        skill = judge.skill if judge and pairs.question.judged else 1.0
        plans.append(_plan_check(pairs, pilot, given, policy, alpha, skill))
    text = f"These figures leave out {listed(unplanned, 5)}, since they are for plain means."
    notes = [Note("plan-means-only", "warning", text)] * bool(unplanned)
    if policy.factor or any(each.method != "score" for each in questions):
        text = "These figures are for the `score` method, with no factors."
        notes.append(Note("plan-approximate", "warning", text))
    floors = any(each.floor is not None for each in questions)
    if policy.must_pass or floors or policy.max_broken is not None:
        text = "These figures leave out `must-pass`, `floor` and `max-broken`, which block too."
        notes.append(Note("plan-without-rules", "warning", text))
    blocking = [plan for plan, each in zip(plans, questions, strict=True) if not each.advisory]
    return PilotPlan(
        confidence=policy.confidence,
        power=given.power,
        checks=tuple(plans),
        blocks_harmless=min(1.0, sum(plan.blocks_harmless for plan in blocking)),
        notes=tuple(notes),
    )


def _pilot(pairs: Pairs, policy: Policy, judge: Judge | None) -> Pilot:
    estimator_for(pairs, policy, judge, Resampling(0, policy.alpha, no_progress))  # or refuse it
    if pilot := Pilot.of_two_runs(pairs) if pairs.side else Pilot.of_history(pairs):
        return pilot
    finding = f"remembers no earlier runs of {quoted(pairs.question.metric.name)}"
    raise GateError(pairs.cases.runs[0].source, finding, "give a candidate too, or set history")


def _plan_check(
    pairs: Pairs, pilot: Pilot, given: Assumptions, policy: Policy, alpha: float, skill: float
) -> CheckPlan:
    question, sample = pairs.question, pilot.sample
    spread, noise_known = _spread_of(pilot, pairs.scale, alpha), bool(pilot.variances)
    cases = given.cases or pilot.cases
    runs = max(1, round(float(pairs.candidate.runs[sample.candidate.cases].mean())))
    mean = float(sample.baseline.scores.mean())
    delta = question.threshold(mean)
    # A point of a rate, or a hundredth of the baseline where the metric has units of its own.
    point = 1.0 if pairs.scale.is_share else abs(mean) or pairs.scale.span
    threshold, side = (delta or 0) * skill, -1 if delta is None else 1

    rules = policy.on_collapse == "fail"
    breakage = Breakage.of(sample, pairs.scale, spread, rules) if delta is None else None

    def at_hardest(gain: float, cases: int, runs: int) -> float:
        """Return the chance to block a loss of broken cases, or one timed on another machine."""
        if not question.machine_spread:
            return breakage.chance(-gain * skill, cases, runs) if breakage else 1.0
        error = math.sqrt(spread.variance(runs) * spread.unit_size / cases)
        error = math.hypot(error, question.machine_spread * mean)
        return normal_cdf(-gain / error - critical_z(alpha)) if error else 1.0

    def only_breaks(runs: int) -> bool:
        """A pass/fail case that never varies cannot fall by a little."""
        steady = pairs.scale.pass_fail and not spread.noise
        return bool(breakage and steady and breakage.sees_single_cases(runs))

    def chance(gain: float, cases: int, runs: int) -> float:
        """Return the chance to clear the delta, or without one to be blocked."""
        hardest = at_hardest(gain, cases, runs)
        if only_breaks(runs) or (breakage and not gain and not spread.variance(runs)):
            return hardest
        alike = spread.chance(gain * skill, threshold, cases, runs, side)
        # Promise the lesser power of the two kinds of loss, and the more false blocks.
        return max(alike, hardest) if breakage and not gain else min(alike, hardest)

    def blocked(gain: float) -> float:
        return chance(gain, cases, runs) if delta is None else 1 - chance(gain, cases, runs)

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
        return chance(change, cases, runs)

    def option(runs: int) -> Option:
        needed = spread.cases(change * skill, threshold, given.power, runs, side)
        if needed:
            least = 1 if only_breaks(runs) else needed
            needed = _fewest(lambda cases: at_hardest(change, cases, runs) >= given.power, least)
        table = {cases * times: power(cases * times, runs) for times in (1, 2, 4, 8)}
        return Option(runs, needed, needed and needed * runs, needed and power(needed, runs), table)

    groups = sample.candidate.groups
    variance = float(sample.gains.var())
    return CheckPlan(
        name=question.name,
        advisory=question.advisory,
        pass_fail=pairs.scale.pass_fail,
        delta=delta,
        cases=cases,
        runs=runs,
        discordant=_discordant(sample, pairs.scale),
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
            (k for k in range(1, MOST_RUNS + 1) if power(cases, k) >= given.power), None
        ),
        rechecks=_with_rechecks(pairs, pilot.past, alpha) if delta is None and rules else (),
    )


def _fewest(enough: Callable[[int], bool], least: int) -> int | None:
    """Return about the smallest size from `least` up that is enough."""
    low = high = least
    while not enough(high):
        if high > _MOST_CASES:
            return None
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def _with_rechecks(pairs: Pairs, past: Past | None, alpha: float) -> tuple[RecheckOdds, ...]:
    cases, groups = pairs.sample.candidate.cases, pairs.sample.candidate.groups
    if not (past and pairs.scale.pass_fail and len(cases) <= simulation.MOST_CASES):
        return ()
    # A few runs make a flaky case look surer than it is, but its variance is estimated fairly.
    mean, noise = past.mean[cases], np.nan_to_num(past.noise[cases])
    seen = float(mean @ (1 - mean))
    shrink = math.sqrt(max(len(mean) / 4 - float(noise.sum()), 0) / max(len(mean) / 4 - seen, 1e-9))
    chances = 0.5 + pairs.scale.sign * (mean - 0.5) * min(shrink, 1)
    earlier = min(past.scores.shape[1], RUNS_A_SIDE) - 1
    return tuple(
        simulation.recheck_odds(chances, groups, earlier, past.repeats, drop, alpha)
        for drop in (0, *_DROPS)
    )


def _discordant(sample: Sample, scale: Scale) -> float | None:
    """Return the chance that one run of a case differs between the sides."""
    before, after = sample.baseline.scores, sample.candidate.scores
    return float((before + after - 2 * before * after).mean()) if scale.pass_fail else None


def _spread_of(pilot: Pilot, scale: Scale, alpha: float) -> Spread:
    sample, variances = pilot.sample, pilot.variances
    shrinkage = [
        float((1 / each.runs.clip(1)).mean()) for each in (sample.baseline, sample.candidate)
    ]
    # With repeats on one side only, the other is taken to be as noisy. With none, the best that
    # repeats could do is shown: that all the variance is noise.
    one_side = float(np.mean(variances)) if variances else float(sample.gains.var()) / 2
    each = variances if len(variances) == 2 else [one_side] * 2
    return Spread.of(
        sample.gains,
        sample.candidate.groups,
        noise=sum(each),
        noise_in_gains=float(np.dot(each, shrinkage)),
        discordant=_discordant(sample, scale),
        scale=scale,
        symmetric=sample.symmetric,
        alpha=alpha,
    )
