"""What rechecks are needed for a check, and what they do to its verdict."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gate.model import Mask
from gate.model.result import Breach, Note, Outcome
from gate.settings.policy import Policy
from gate.stats.distributions import critical_z
from gate.stats.moves import RUNS_A_SIDE, Moves
from gate.suite.pairs import Pairs
from gate.text import listed
from gate.verdict.collapse import (
    CASE_DROP,
    DOUBTFUL_DROP,
    FEWEST_BROKEN,
    FEWEST_RUNS,
    fall_of,
    moved,
    title_of,
)
from gate.verdict.rules import names_of

ROUNDS = RUNS_A_SIDE - 1
FEWEST_ROUNDS = FEWEST_RUNS - 1  # with the first run, enough to say that a case broke for good
_TOO_CLEAR = 4  # a fail stands whatever follows, if its p is this many times under its level
_SURE = 1.0  # standard errors past the limit, at which more rounds would change nothing


class Standing(NamedTuple):
    """Where one check stands after the first run."""

    alpha: float
    blocked: bool  # by its interval, or by a large drop
    p_value: float
    has_delta: bool = False

    @property
    def may_be_luck(self) -> bool:
        return self.blocked and not self.has_delta and self.p_value > self.alpha / _TOO_CLEAR


def is_worth_rechecking(moves: Moves, max_broken: int | None = None) -> bool:
    steady = (moves.runs_of_main >= FEWEST_RUNS) & (moves.gains < 0)
    if (steady & (moves.lasting < -CASE_DROP - 1e-9)).sum() >= FEWEST_BROKEN:
        return True
    fell = int((moves.gains <= 1e-9 - CASE_DROP).sum())
    return moves.leans_worse() or (max_broken is not None and fell > max_broken)


def cases_in_doubt(moves: Moves, standing: Standing) -> Mask:
    """Return the cases to run in the next round, once a check is worth rechecking."""
    cases: Mask = moves.sizes > 0
    done = moves.asked.shape[1]
    if not done:
        return cases
    cases &= moves.asked[:, -1] & (done < ROUNDS)
    if standing.may_be_luck:
        return cases
    undecided = 0 < _strength(moves) < critical_z(standing.alpha) + _SURE
    undecided &= not (standing.blocked or standing.has_delta)
    return cases & moves.still_moving() & (undecided or done < FEWEST_ROUNDS)


def _strength(moves: Moves) -> float:
    """Return the z of the weaker of the two tests."""
    return min(moves.beyond_noise, moves.beyond_trade)


def is_confirmed(moves: Moves, alpha: float) -> bool:
    rounds = int(np.max(moves.answers, initial=0))
    return rounds >= FEWEST_ROUNDS and _strength(moves) > critical_z(alpha)


def was_luck(moves: Moves, standing: Standing) -> bool:
    left = moves.loss_on_second_try() if standing.may_be_luck else None
    return left is not None and left < DOUBTFUL_DROP - 1e-9


def outcomes_of(pairs: Pairs) -> dict[Outcome, Mask]:
    """Sort the sample's rechecked cases. A graded move is for good if most of it lasted."""
    if (moves := pairs.moves) is None or not moves.answers.any():
        return {}
    rechecked, size = moves.answers > 0, 1 if pairs.scale.pass_fail else np.abs(moves.gains)
    lasted = rechecked & (moves.lasting * np.sign(moves.gains) >= CASE_DROP * size - 1e-9)
    sure = lasted & (moves.runs_after + moves.runs_again >= FEWEST_RUNS)
    return {
        "broke for good": sure & (moves.gains < 0),
        "fixed for good": sure & (moves.gains > 0),
        "flaky": rechecked & ~lasted,
        "unsettled": lasted & ~sure,
    }


def confirmed_loss(pairs: Pairs, policy: Policy, alpha: float) -> Iterator[Breach]:
    if pairs.question.delta is not None or not (pairs.moves and is_confirmed(pairs.moves, alpha)):
        return
    outcomes = outcomes_of(pairs)
    broke, fixed = (int(outcomes[kind].sum()) for kind in ("broke for good", "fixed for good"))
    names = names_of(pairs.suite, pairs.sample.candidate.cases[outcomes["broke for good"]], policy)
    text = f"Run again, the cases that moved are still worse on {title_of(pairs)}, beyond noise."
    if broke < FEWEST_BROKEN:
        yield Breach("recheck", text, names, "rechecks confirm a loss")
        return
    title = f"{broke:,} cases {'broke' if pairs.scale.pass_fail else 'got worse'} for good"
    text += f" {title}: {listed(names, 5)}."
    text += f" {fixed:,} improved for good." * bool(fixed)
    yield Breach("recheck", text, names, title)


def luck_note(pairs: Pairs) -> Note:
    text = (
        f"{moved(pairs, fall_of(pairs, pairs.sample))} in the first run, but the cases that "
        "moved did as well as main when they ran again."
    )
    return Note(
        "bad-luck", "caveat", text, "If this recurs, the change may have made them flakier."
    )
