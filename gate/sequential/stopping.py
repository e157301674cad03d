"""The stopping rule: end a run once the whole suite's verdict is no longer in doubt.

It never tests the cases seen so far, which would multiply the error rate. It forecasts the one
test that the finished run would get.
"""

import numpy as np
from msgspec import Struct

from gate.errors import GateError
from gate.model import Mask
from gate.model.result import Note, Stop
from gate.sequential.forecast import Partial, collapse_chances, interval_chances
from gate.sequential.order import Order, seeded_order
from gate.settings.policy import Policy
from gate.suite import Suite
from gate.suite.pairs import Pairs
from gate.verdict import Forecast
from gate.verdict.decision import planned_alphas, shares_alpha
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


class _Odds(Struct, frozen=True, kw_only=True):
    """One blocking check's chances on the whole suite."""

    blocks: float  # by its interval or floor, lost cases included
    fails: float  # at the least
    might_fail: float  # at the most
    might_collapse: float  # lost cases included
    risks: _Risks


def look(suite: Suite, order: Order, cases_run: int, policy: Policy) -> Forecast | None:
    """Return the forecast if the run may stop after this many cases."""
    cases, questions = suite.cases, suite.questions
    in_order = cases.case_of_row[0][order.rows]
    seen, certain = ~cases.present(0), np.zeros(cases.count, bool)
    seen[in_order[:cases_run]] = certain[in_order[: order.required]] = True
    asked = [Pairs(suite, question, 1, policy.missing, seen) for question in questions]
    # More checks may yet turn out noisy, which would make each one's level stricter.
    loosest = planned_alphas(questions, [shares_alpha(pairs.sample) for pairs in asked], policy)
    strictest = planned_alphas(questions, [True] * len(asked), policy)
    shown, guarded, blocking = [], [], []
    for pairs, loose, strict in zip(asked, loosest, strictest, strict=True):
        unseen = Pairs(suite, pairs.question, 1, policy.missing, ~seen).owed
        as_it_is = Partial(pairs, False, unseen, certain)
        views = [as_it_is, *[as_it_is._replace(guarded=True)] * pairs.is_guarded]
        intervals = list(filter(None, (interval_chances(view, loose) for view in views)))
        if len(intervals) < len(views):
            return None
        shown.append(intervals[0].verdict)
        guarded.append(intervals[-1].verdict)
        if not pairs.question.advisory:
            surely = intervals[0] if strict == loose else interval_chances(as_it_is, strict)
            collapses = [collapse_chances(view, policy, loose / policy.alpha) for view in views]
            blocking.append(
                _Odds(
                    blocks=1 - min(each.passes for each in intervals),
                    fails=max(surely.fails if surely else 0, collapses[0].fails),
                    might_fail=intervals[0].fails + 1 - collapses[0].passes,
                    might_collapse=1 - min(each.passes for each in collapses),
                    risks=_WITH_DELTA if pairs.question.delta else _WITHOUT_DELTA,
                )
            )
    might_fail = sum(each.might_fail for each in blocking)
    settled = (
        sum((each.blocks + each.might_collapse) / each.risks.passing for each in blocking) <= 1
        or any(1 - each.fails <= each.risks.failing for each in blocking)
        or any(1 - each.blocks + might_fail <= _RISK_OF_INCONCLUSIVE for each in blocking)
        or any(must_pass_breach(suite, 1, policy))
    )
    stop = Stop(cases_run, len(order.sequence), policy.seed)
    return Forecast(stop, seen, shown, guarded) if settled else None


def cases_done(suite: Suite, order: Order) -> Mask:
    """Return, in the seeded order, which cases the candidate has."""
    return suite.cases.present(1)[suite.cases.case_of_row[0][order.rows]]


def first_stop(suite: Suite, order: Order, policy: Policy) -> Forecast | None:
    """Replay the rule over the looks that the candidate's cases reach."""
    done = cases_done(suite, order)
    looks = [count for count in order.looks[:-1] if done[:count].all()]
    return next(filter(None, (look(suite, order, count, policy) for count in looks)), None)


def verify_stop(suite: Suite, policy: Policy) -> Forecast | Note | None:
    """Accept a partial run only if it is the start of the order and the rule ends it just there."""
    if len(suite.cases.runs) > 2:
        raise GateError("early-stop", "works with one candidate", "compare each by itself")
    order = seeded_order(suite.cases.runs[0], policy)
    done = cases_done(suite, order)
    if done.all():
        return None
    forecast = first_stop(suite, order, policy)
    if forecast and forecast.stop.cases_run == done.sum():
        return forecast
    text = (
        f"The candidate has {done.sum():,} of {len(done):,} cases, but the stopping rule with "
        f"seed {policy.seed} does not end a run on just those."
    )
    fix = "Run the cases that `gate next` asks for, with the same seed and policy, or run them all."
    return Note("not-stopped-by-rule", "doubt", text, fix)
