"""The two hard rules, which need no statistics."""

import numpy as np

from gate.errors import GateError
from gate.model.result import Breach
from gate.model.types import Mask
from gate.pairing.groups import Selection
from gate.pairing.metrics import find_metric
from gate.settings.policy import Policy
from gate.text import counted, listed, quoted
from gate.verdict.questions import Comparison, Question

_MOST_NAMED = 1_000


def required_cases(selection: Selection, policy: Policy) -> Mask | None:
    masks = [selection.of(each, "must-pass", policy.slice) for each in policy.must_pass]
    return np.logical_or.reduce(masks) if masks else None


def must_pass_breach(comparison: Comparison, questions: list[Question]) -> Breach | None:
    """Every run of every named case must be there, and pass each pass/fail metric it has."""
    cases, policy = comparison.cases, comparison.policy
    required = required_cases(comparison.selection, policy)
    if required is None:
        return None
    metrics = {each.pairs.metric.name: each.pairs.metric for each in questions if not each.advisory}
    for name in cases.runs[0].default_metrics:
        if name not in metrics and name in cases.runs[1].scores:
            metrics[name] = find_metric(cases.runs, name, None)
    options = [comparison.pairs(metric, None) for metric in metrics.values()]
    options = [pairs for pairs in options if pairs.scale.pass_fail]
    if not options:
        raise GateError("must-pass", "the results have no pass/fail metric", "add a pass column")
    if policy.unpaired:
        required &= cases.present(1)
    passed = np.logical_or.reduce([pairs.in_scope for pairs in options]) & ~cases.changed
    for pairs in options:
        best = 0 if pairs.scale.lower_is_better else 1
        passed &= ~pairs.in_scope | (
            (pairs.candidate.mean == best) & (pairs.candidate.lost_runs == 0)
        )
    failed = np.flatnonzero(required & ~passed)
    if not len(failed):
        return None
    names = sorted(cases.labels(failed[:_MOST_NAMED], policy.case_text))
    where = f" in {quoted(comparison.variant)}" if comparison.variant else ""
    text = (
        f"{counted(len(failed), 'must-pass case')} failed or went missing{where}: "
        f"{listed(names, 5)}."
    )
    return Breach("must-pass", text, tuple(names))


def is_under_floor(question: Question, value: float) -> bool:
    floor = question.floor
    # The allowance keeps 0.1 + 0.7 from falling short of a floor of 0.8.
    return floor is not None and question.pairs.scale.sign * (value - floor) < -1e-12 * abs(floor)


def floor_breach(question: Question, value: float) -> Breach:
    scale, floor = question.pairs.scale, question.floor or 0.0
    factor, unit = (100, "%") if scale.pass_fail else (1, "")
    digits = next(n for n in range(3, 18) if f"{value:.{n}g}" != f"{floor:.{n}g}")
    where = f" in {quoted(question.variant)}" if question.variant else ""
    return Breach(
        "floor",
        f"{quoted(question.name)} is {value * factor:.{digits}g}{unit}{where}, "
        f"{'over' if scale.lower_is_better else 'under'} its floor of {floor * factor:g}{unit}.",
    )
