"""Which of a suite's cases to recheck in each round, over all its checks."""

import numpy as np

from gate.model import Ints
from gate.sequential.answers import Answers, Request
from gate.settings.policy import Policy
from gate.stats.judge import Judge
from gate.suite import Suite
from gate.suite.pairs import Pairs
from gate.suite.rechecked import Rechecked
from gate.verdict import standings
from gate.verdict.collapse import can_collapse
from gate.verdict.rechecks import Standing, cases_in_doubt, is_worth_rechecking
from gate.verdict.runs import run_notes

_LUCKY_TOO_OFTEN = 8  # a case that passes half the time does so this often in a row 1 time in 256
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio


def _checks(suite: Suite, policy: Policy) -> list[Pairs]:
    return [Pairs(suite, question, 1, policy.missing) for question in suite.questions]


def none_yet(suite: Suite, policy: Policy) -> Rechecked | None:
    """Return an empty record of rechecks, or None where they could settle nothing."""
    means = (each for each in _checks(suite, policy) if each.question.is_plain_mean)
    names = [each.question.metric.name for each in means if can_collapse(each)]
    doubted = any(note.level == "doubt" for note in run_notes(suite, 1, policy, True))
    if doubted or policy.unpaired or policy.factor or not names:
        return None
    nothing = np.empty((suite.cases.count, 0))
    return Rechecked(nothing.astype(bool), nothing.astype(np.intp), dict.fromkeys(names, nothing))


def doubtful_checks(suite: Suite, policy: Policy, judge: Judge | None) -> dict[int, Standing]:
    """Return, by their number, the blocking checks that look bad enough to recheck."""
    worth = [
        index
        for index, pairs in enumerate(_checks(suite, policy))
        if pairs.moves
        and not pairs.question.advisory
        and is_worth_rechecking(pairs.moves, policy.max_broken)
    ]
    standing = standings(suite, policy, judge) if worth else []
    return {index: standing[index] for index in worth}


def in_doubt(suite: Suite, policy: Policy, doubtful: dict[int, Standing]) -> Ints:
    """Return the cases for the next round, largest moves first.

    A budget may cut the list, so its order must be blind to which way a case moved.
    """
    sizes, checks = np.zeros(suite.cases.count), _checks(suite, policy)
    for index, standing in doubtful.items():
        moves, cases = checks[index].moves, checks[index].sample.candidate.cases
        assert moves
        chosen = cases_in_doubt(moves, standing) & checks[index].usable[cases]
        sizes[cases] = np.maximum(sizes[cases], chosen * moves.sizes)
    wanted = np.flatnonzero(sizes)
    return wanted[np.lexsort(((wanted.astype(np.uint64) + 1) * _SCRAMBLE, -sizes[wanted].round(9)))]


def with_round(so_far: Rechecked, request: Request, answers: Answers) -> Rechecked:
    count, case_of_row, tables = len(so_far.asked), request.cases[answers.places], {}
    for name, table in so_far.scores.items():
        runs = np.bincount(case_of_row, ~np.isnan(answers.scores[name]), count)
        totals = np.bincount(case_of_row, np.nan_to_num(answers.scores[name]), count)
        tables[name] = np.column_stack((table, totals / np.where(runs, runs, np.nan)))
    asked = np.bincount(request.cases, None, count) > 0
    rows = np.bincount(case_of_row, None, count)
    return Rechecked(
        np.column_stack((so_far.asked, asked)), np.column_stack((so_far.runs, rows)), tables
    )


def without_replays(suite: Suite, policy: Policy) -> Rechecked | None:
    """Notice a cache that nothing marks, and return the rechecks less those of flaky cases.

    A cache makes every flake look lasting. Cases that are steady on main still count, since the
    change may really have made the system steadier.
    """
    if not (suite.rechecked and suite.rechecked.asked.any()):
        return None
    checks = [(e.moves, e.sample.candidate.cases) for e in _checks(suite, policy) if e.moves]
    lucky = (each.answers[each.wavers & (each.gains > 0)].sum() for each, _ in checks)
    if not all(each.only_repeated(each.before + each.gains) for each, _ in checks):
        return None
    if max(lucky, default=0) < _LUCKY_TOO_OFTEN:
        return None
    kept = np.ones((suite.cases.count, 1), bool)
    for each, cases in checks:
        kept[cases[each.wavers]] = False
    scores = {name: np.where(kept, each, np.nan) for name, each in suite.rechecked.scores.items()}
    return Rechecked(suite.rechecked.asked, suite.rechecked.runs * kept, scores)
