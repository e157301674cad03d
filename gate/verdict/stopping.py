"""The stopping rule: end a run once the whole suite's verdict is no longer in doubt.

It never tests the cases seen so far, which would multiply the error rate. It forecasts the one
test that the finished run would get.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gate.errors import GateError
from gate.model.result import Note, Verdict
from gate.model.types import Floats, Mask
from gate.pairing.pairs import Sample
from gate.stats.clusters import Clusters
from gate.stats.distributions import critical_t, critical_z
from gate.stats.forecast import Forecast
from gate.verdict.deciding import Decision, planned_alphas
from gate.verdict.order import Order, seeded_order
from gate.verdict.questions import Comparison, Question
from gate.verdict.rules import must_pass_breach


class _Risks(Struct, frozen=True):
    """The chance of being wrong that is accepted at one look, for each verdict."""

    passing: float
    failing: float


# Strictest where a mistake would add to a promised error rate: a false block without a delta, a
# false pass with one. The values were tuned by simulation.
_WITHOUT_DELTA = _Risks(passing=0.015, failing=0.008)
_WITH_DELTA = _Risks(passing=0.003, failing=0.02)
_RISK_OF_INCONCLUSIVE = 0.03


class Chances(Struct, frozen=True):
    passes: float
    fails: float
    passes_guard: float

    @property
    def verdict(self) -> Verdict:
        return "pass" if self.passes > 0.5 else "fail" if self.fails > 0.5 else "inconclusive"


class Settled(Struct, frozen=True):
    seen: Mask
    cases_run: int
    cases_total: int
    chances: list[Chances]  # one for each check

    def applied_to(self, decisions: Sequence[Decision]) -> tuple[list[Decision], list[Decision]]:
        """Return the forecast decisions, as they stand and with lost cases scored worst."""
        both = list(zip(decisions, self.chances, strict=True))
        return (
            [replace(each, verdict=chances.verdict) for each, chances in both],
            [replace(each, verdict="pass" if c.passes_guard > 0.5 else "fail") for each, c in both],
        )


def look(comparison: Comparison, order: Order, cases_run: int) -> Settled | None:
    """Return the forecast if the run may stop after this many cases."""
    cases, total = comparison.cases, len(order.sequence)
    in_order = cases.case_of_row[0][order.rows]
    seen, certain = ~cases.present(0), np.zeros(cases.count, bool)
    seen[in_order[:cases_run]] = certain[in_order[: order.required]] = True
    questions = comparison.questions(seen)
    chances = []
    for question, alpha in zip(
        questions, planned_alphas(questions, comparison.policy), strict=True
    ):
        if (found := _chances(question, seen, certain, alpha)) is None:
            return None
        chances.append(found)
    blocking = [
        (
            1 - min(found.passes, found.passes_guard),
            found.fails,
            _WITH_DELTA if each.typed_delta else _WITHOUT_DELTA,
        )
        for found, each in zip(chances, questions, strict=True)
        if not each.advisory
    ]
    any_fails = sum(fails for _, fails, _ in blocking)
    settled = (
        sum(blocks / risk.passing for blocks, _, risk in blocking) <= 1
        or any(1 - fails <= risk.failing for _, fails, risk in blocking)
        or any(1 - blocks + any_fails <= _RISK_OF_INCONCLUSIVE for blocks, _, _ in blocking)
        or must_pass_breach(comparison, questions)
    )
    return Settled(seen, cases_run, total, chances) if settled else None


def _chances(question: Question, seen: Mask, certain: Mask, alpha: float) -> Chances | None:
    pairs, scale = question.pairs, question.pairs.scale
    unseen, groups = pairs.owed & ~seen, pairs.groups
    z, unit_size, units_left = critical_z(alpha), 1.0, int(np.count_nonzero(unseen))
    if groups is not None and pairs.owed.any():
        whole = Clusters.of(np.ones(np.count_nonzero(pairs.owed)), groups[pairs.owed])
        z = critical_t(alpha, whole.df) if whole.count > 1 else z
        unit_size = float(whole.sizes.mean())
        units_left = int(np.count_nonzero(np.bincount(groups[unseen])))

    def forecast(sample: Sample) -> Forecast | None:
        values, moves = sample.gains, (-scale.range, scale.range)

        def units(chosen: Mask) -> Floats:
            chosen = chosen[sample.candidate.cases]
            if sample.candidate.groups is None or not chosen.any():
                return values[chosen]
            return Clusters.of(values[chosen], sample.candidate.groups[chosen]).totals / unit_size

        drawn = units(seen & ~certain)
        return Forecast.of(units(certain), drawn, units_left, moves) if len(drawn) > 1 else None

    def passes_and_fails(sample: Sample) -> tuple[float, float] | None:
        gain = forecast(sample)
        if gain is None:
            return None
        baseline = float(pairs.baseline.mean[pairs.owed].mean())
        delta = question.delta(baseline)
        above, below = gain.chances(
            delta or 0, z, scale.range, pairs.symmetric or groups is not None
        )
        passes = 1 - below if delta is None else above
        if question.floor is None:
            return passes, below
        # The baseline is known in full, so the candidate's mean is forecast by the gain.
        under = gain.chance_positive(scale.sign * (question.floor - baseline) - gain.whole.mean)
        shown = scale.sign * (
            sample.candidate.scores[seen[sample.candidate.cases]].mean() - question.floor
        )
        if (under > 0.5) != (shown < 0):  # wait until the figure in the report agrees
            return None
        return max(passes - under, 0), max(below, under)

    shown = passes_and_fails(pairs.sample)
    lost = ((pairs.owed & ~pairs.usable) | (pairs.candidate.lost_runs > 0))[seen].any()
    at_worst = passes_and_fails(pairs.guarded) if lost else shown
    return None if shown is None or at_worst is None else Chances(*shown, at_worst[0])


def cases_done(comparison: Comparison, order: Order) -> Mask:
    """Return, in the seeded order, which cases the candidate has."""
    cases = comparison.cases
    return cases.present(1)[cases.case_of_row[0][order.rows]]


def first_stop(comparison: Comparison, order: Order) -> Settled | None:
    """Replay the rule over the looks that the candidate's cases reach."""
    done = cases_done(comparison, order)
    looks = [count for count in order.looks[:-1] if done[:count].all()]
    return next(filter(None, (look(comparison, order, count) for count in looks)), None)


def verify_stop(comparisons: Sequence[Comparison]) -> tuple[Settled | None, list[Note]]:
    """Accept a partial run only if it is the start of the order and the rule ends it just there."""
    if len(comparisons) > 1:
        raise GateError("early-stop", "works with one candidate", "compare each by itself")
    comparison = comparisons[0]
    order = seeded_order(comparison.cases.runs[0], comparison.policy)
    done = cases_done(comparison, order)
    if done.all():
        return None, []
    stop = first_stop(comparison, order)
    if stop and stop.cases_run == done.sum():
        return stop, []
    text = (
        f"The candidate has {done.sum():,} of {len(done):,} cases, but the stopping rule with "
        f"seed {comparison.policy.seed} does not end a run on just those."
    )
    fix = "Run the cases that `gate next` asks for, with the same seed and policy, or run them all."
    return None, [Note("not-stopped-by-rule", "doubt", text, fix)]
