"""The two hard rules, which need no statistics and no baseline."""

from collections.abc import Iterator

import numpy as np
from msgspec import UNSET

from gate.estimators import Estimator
from gate.model import Ints
from gate.model.result import Breach, UnpairedCase
from gate.settings.policy import Policy
from gate.suite import Suite
from gate.suite.pairs import Pairs
from gate.text import counted, figure, listed, quoted
from gate.verdict.listing import Lister

_MOST_NAMED, _MOST_LISTED = 1_000, 10_000


def in_variant(suite: Suite, side: int) -> str:
    return f" in {quoted(variant)}" if (variant := suite.variant(side)) else ""


def names_of(suite: Suite, chosen: Ints, policy: Policy) -> tuple[str, ...]:
    return tuple(sorted(suite.cases.labels(chosen[:_MOST_NAMED], policy.case_text)))


def must_pass_breach(suite: Suite, side: int, policy: Policy) -> Iterator[Breach]:
    """Every named case must be there unchanged, and pass in every run.

    Passing is full marks on the main flag that the case has, and over half on any other.
    """
    cases, required = suite.cases, suite.required
    if required is None:
        return
    # Unpaired runs share no cases, so the baseline's count only where the candidate has none.
    theirs = not (policy.unpaired and (required & cases.present(side)).any())
    required = required & (cases.present(side) | (cases.present(0) & theirs))
    failed, judged = cases.changed[side].copy(), np.zeros(cases.count, bool)
    telling = np.zeros(cases.count, int)  # the first flag that each case failed
    for place, metric in enumerate(suite.flags):
        scores, least = metric.scores[side], np.ones(cases.count)
        marks = 1 - scores.of_rows if metric.scale.lower_is_better else scores.of_rows
        np.minimum.at(least, cases.case_of_row[side], np.nan_to_num(marks))
        applies = scores.applies | metric.scores[0].applies
        fails = applies & (~scores.scored | np.where(judged, least <= 0.5, least < 1))
        telling[fails & ~failed] = place
        failed |= fails
        judged |= applies
    if (failed := required & (failed | ~judged)).any():
        names, count = (
            names_of(suite, np.flatnonzero(failed), policy),
            counted(failed.sum(), "must-pass case"),
        )
        text = f"{count} failed, changed or went missing{in_variant(suite, side)}"
        chosen = np.flatnonzero(failed)[:_MOST_LISTED]
        shown: tuple[UnpairedCase, ...] = ()
        for place, metric in enumerate(suite.flags):
            if len(own := chosen[telling[chosen] == place]):
                lister = Lister(suite, metric, side, policy.case_text, one_is_pass=True)
                shown += lister.listed(own, ["must-pass"] * len(own))
        variant = suite.variant(side) or UNSET
        yield Breach("must-pass", f"{text}: {listed(names, 5)}.", names, UNSET, shown, variant)


def floor_breach(pairs: Pairs, estimator: Estimator, guarded: bool = False) -> Iterator[Breach]:
    question, scale = pairs.question, pairs.scale
    if (floor := question.floor) is None:
        return
    value = estimator.level(pairs.whole_candidate(guarded))
    # The allowance keeps 0.1 + 0.7 from falling short of a floor of 0.8.
    if scale.sign * (value - floor) < -1e-12 * abs(floor):
        in_percent = question.is_rate or (scale.pass_fail and question.figure.function)
        factor, unit = (100, "%") if in_percent else (1, "")
        digits = next(n for n in range(3, 18) if f"{value:.{n}g}" != f"{floor:.{n}g}")
        side = "over" if scale.lower_is_better else "under"
        yield Breach(
            "floor",
            f"{quoted(question.name)} is {figure(value * factor, digits)}{unit}"
            f"{in_variant(pairs.suite, pairs.side)}, "
            f"{side} its floor of {figure(floor * factor, 6)}{unit}.",
        )
