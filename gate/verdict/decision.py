"""The one place that decides: from intervals, breaches and doubts to verdicts and an exit code."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from gate.estimators import Measured
from gate.model import Interval
from gate.model.result import EXIT_CODES, Breach, Note, Result, Verdict
from gate.settings.policy import Policy
from gate.stats.holm import holm_levels
from gate.suite.pairs import Sample
from gate.suite.questions import Question

Finding: TypeAlias = Note | Breach
_FEWEST_IMPROVED = 2


class Decision(Struct, frozen=True):
    """What a check's interval says by itself."""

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


def shares_alpha(sample: Sample) -> bool:
    """Whether a check is noisy enough to take a share of the error rate from the others.

    Noise moves cases both ways, so a check in which hardly a case improved could hardly have failed
    by chance. Counting its losses too would let a worse result here excuse a regression elsewhere.
    """
    return not len(sample.gains) or int((sample.gains > 0).sum()) >= _FEWEST_IMPROVED


def planned_alphas(
    questions: Sequence[Question], sharing: Sequence[bool], policy: Policy
) -> list[float]:
    """Return the level at which `decide` judges each check while no other has failed."""
    counted = [s and not (q.delta or q.advisory) for q, s in zip(questions, sharing, strict=True)]
    return [
        policy.alpha / (policy.tried if question.delta else sum(counted) + (not own))
        for question, own in zip(questions, counted, strict=True)
    ]


def decide(
    questions: Sequence[Question],
    samples: Sequence[Sample],
    measured: Sequence[Measured],
    alpha: float,
    tries: int,
) -> list[Decision]:
    """Read every check's interval, with one error rate for the whole gate.

    Any check without a delta can block, so those share alpha by Holm's procedure. Checks with a
    delta must all clear, which needs no correction but that for the variants tried.
    """
    levels = [alpha / tries] * len(questions)
    for advisory in (False, True):
        family = [
            index
            for index, question in enumerate(questions)
            if question.delta is None and question.advisory == advisory
        ]
        gains = [measured[index].decisive for index in family]
        harm = [gain.p_value if gain.value < 0 else 1.0 for gain in gains]
        sharing = [shares_alpha(samples[index]) for index in family]
        for index, level in zip(family, holm_levels(harm, alpha, sharing), strict=True):
            levels[index] = level
    decisions = []
    for question, each, level in zip(questions, measured, levels, strict=True):
        delta = question.threshold(each.baseline.value)
        lower_level = min(level, alpha / tries)
        limits = each.decisive.limits(level)
        if lower_level < level:
            limits = each.decisive.limits(lower_level)[0], limits[1]
        decisions.append(Decision(verdict_of(limits, delta), delta, level, lower_level, limits))
    return decisions


def settle(verdicts: Iterable[Verdict], findings: Iterable[Finding]) -> Verdict:
    """Return the worst verdict, where a breach is a fail and a doubt is never a pass."""
    found = set(verdicts)
    for finding in findings:
        if isinstance(finding, Breach):
            found.add("fail")
        elif finding.level == "doubt":
            found.add("inconclusive")
    return "fail" if "fail" in found else "inconclusive" if "inconclusive" in found else "pass"


def concluded(result: Result, policy: Policy, *notes: Note) -> Result:
    """Add any further notes to a result, and give it the verdict and exit code that follow."""
    notes = tuple(dict.fromkeys((*result.notes, *notes)))
    blocking = (check.verdict for check in result.checks if not check.advisory)
    verdict = settle(blocking, (*result.breaches, *notes))
    waived = verdict == "inconclusive" and policy.on_inconclusive == "warn"
    code = 0 if waived else EXIT_CODES[verdict]
    return replace(result, verdict=verdict, exit_code=code, notes=notes)
