"""From estimated gains and deltas to verdicts, with one error rate for the whole gate."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from gate.model.result import Verdict
from gate.model.types import Interval
from gate.settings.policy import Policy
from gate.stats.holm import holm_levels
from gate.verdict.estimating import Measured
from gate.verdict.questions import Question


class Decision(Struct, frozen=True):
    verdict: Verdict
    delta: float | None
    alpha: float
    lower_alpha: float  # stricter than `alpha` for a winner that is checked without a delta
    limits: Interval  # of the gain


def verdict_of(limits: Interval, delta: float | None) -> Verdict:
    low, high = limits
    if high < (delta or 0):
        return "fail"
    return "pass" if delta is None or low > delta else "inconclusive"


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=["pass", "inconclusive", "fail"].index, default="pass")


def planned_alphas(questions: Sequence[Question], policy: Policy) -> list[float]:
    """Return the strictest level at which `decide` could judge each check, before any result."""
    sharing = max(sum(each.typed_delta is None and not each.advisory for each in questions), 1)
    return [policy.alpha / (policy.tried if each.typed_delta else sharing) for each in questions]


def decide(
    questions: Sequence[Question], measured: Sequence[Measured], alpha: float, tries: int
) -> list[Decision]:
    """Decide every check together.

    Any check without a delta can block, so those share alpha by Holm's procedure. Checks with a
    delta must all clear, which needs no correction but that for the variants tried.
    """
    levels = [alpha / tries] * len(questions)
    for advisory in (False, True):
        family = [
            index
            for index, question in enumerate(questions)
            if question.typed_delta is None and question.advisory == advisory
        ]
        gains = [measured[index].decisive for index in family]
        harm = [gain.p_value if gain.value < 0 else 1.0 for gain in gains]
        for index, level in zip(family, holm_levels(harm, alpha), strict=True):
            levels[index] = level
    decisions = []
    for question, each, level in zip(questions, measured, levels, strict=True):
        delta = question.delta(each.baseline.value)
        lower_level = min(level, alpha / tries)
        limits = each.decisive.limits(level)
        if lower_level < level:
            limits = each.decisive.limits(lower_level)[0], limits[1]
        decisions.append(Decision(verdict_of(limits, delta), delta, level, lower_level, limits))
    return decisions
