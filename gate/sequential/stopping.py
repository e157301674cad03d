"""The stopping rule: end a run once the whole suite's verdict is no longer in doubt.

It never tests the cases seen so far, which would multiply the error rate. It forecasts the one
test that the finished run would get.
"""

import numpy as np
from msgspec import Struct

from gate.errors import GateError
from gate.model import Mask
from gate.model.result import Note, Stop
from gate.sequential.forecast import chances_of
from gate.sequential.order import Order, seeded_order
from gate.settings.policy import Policy
from gate.suite import Suite
from gate.suite.pairs import Pairs
from gate.verdict import Forecast
from gate.verdict.decision import planned_alphas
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


def look(suite: Suite, order: Order, cases_run: int, policy: Policy) -> Forecast | None:
    """Return the forecast if the run may stop after this many cases."""
    cases, questions = suite.cases, suite.questions
    in_order = cases.case_of_row[0][order.rows]
    seen, certain = ~cases.present(0), np.zeros(cases.count, bool)
    seen[in_order[:cases_run]] = certain[in_order[: order.required]] = True
    shown, guarded, blocking = [], [], []
    for question, alpha in zip(questions, planned_alphas(questions, policy), strict=True):
        pairs = Pairs(suite, question, 1, policy.missing, seen)
        unseen = Pairs(suite, question, 1, policy.missing, ~seen).owed
        found = at_worst = chances_of(pairs, False, unseen, certain, alpha)
        if pairs.guarded is not pairs.sample:
            at_worst = chances_of(pairs, True, unseen, certain, alpha)
        if found is None or at_worst is None:
            return None
        shown.append(found.verdict)
        guarded.append(at_worst.verdict)
        if not question.advisory:
            risks = _WITH_DELTA if question.delta else _WITHOUT_DELTA
            blocking.append((1 - min(found.passes, at_worst.passes), found.fails, risks))
    any_fails = sum(fails for _, fails, _ in blocking)
    settled = (
        sum(blocks / risk.passing for blocks, _, risk in blocking) <= 1
        or any(1 - fails <= risk.failing for _, fails, risk in blocking)
        or any(1 - blocks + any_fails <= _RISK_OF_INCONCLUSIVE for blocks, _, _ in blocking)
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
