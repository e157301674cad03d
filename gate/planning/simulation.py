"""What rechecks would buy on a suite, by playing them on cases as flaky as main's were."""

import numpy as np
from msgspec.structs import replace

from gate.model import Floats, Ints
from gate.model.sizing import RecheckOdds
from gate.stats.distributions import normal_p
from gate.stats.moves import RUNS_A_SIDE, Moves
from gate.verdict import rechecks
from gate.verdict.collapse import BEYOND_NOISE, CASE_GAIN, FEWEST_BROKEN, lasting_breaks

MOST_CASES = 2_000  # past this the simulation is slow, and one run already sees a small loss
_DRAWS = 200


def recheck_odds(
    chances: Floats, groups: Ints | None, earlier: int, repeats: int, drop: float, alpha: float
) -> RecheckOdds:
    """Take each case's chance to pass, and main's `earlier` runs. Break cases for the `drop`."""
    random, outcomes = np.random.default_rng(0), []
    for _ in range(_DRAWS):
        order = random.permutation(len(chances))
        broken = order[chances[order].cumsum() - chances[order] / 2 < drop * len(chances)]
        after = chances.copy()
        after[broken] = 0
        before, *others = random.binomial(repeats, chances, (1 + earlier, len(after))) / repeats
        first, *again = random.binomial(repeats, after, (RUNS_A_SIDE, len(after))) / repeats
        moves = Moves(
            before=before,
            gains=first - before,
            runs_before=np.full(len(after), repeats),
            runs_after=np.full(len(after), repeats),
            earlier=np.column_stack(others),
            asked=np.empty((len(after), 0), bool),
            again=np.empty((len(after), 0)),
            runs_again=np.zeros(len(after), np.intp),
            best=1,
            groups=groups,
        )
        outcomes.append(_play(moves, again, alpha))
    once, rechecked, calls = np.mean(outcomes, axis=0).tolist()
    return RecheckOdds(drop, once, rechecked, calls)


def _play(moves: Moves, again: list[Floats], alpha: float) -> tuple[bool, bool, float]:
    """Return whether one run blocks, whether rechecks do, and the calls for each case."""
    p_value = normal_p(moves.beyond_trade)
    standing = rechecks.Standing(alpha, p_value < alpha, p_value)
    once = standing.blocked or _enough_broke(moves)
    for scores in again if rechecks.is_worth_rechecking(moves) else ():
        asked = rechecks.cases_in_doubt(moves, standing)
        if not asked.any() or moves.asked.sum() + asked.sum() > len(asked):
            break
        moves = replace(
            moves,
            asked=np.column_stack((moves.asked, asked)),
            again=np.column_stack((moves.again, np.where(asked, scores, np.nan))),
            runs_again=moves.runs_again + asked * moves.runs_after,
        )
    stands = once and not rechecks.was_luck(moves, standing)
    confirmed = rechecks.is_confirmed(moves, alpha) or (
        _enough_broke(moves) and moves.beyond_noise >= BEYOND_NOISE
    )
    return once, stands or confirmed, 1 + moves.asked.sum() / len(moves.gains)


def _enough_broke(moves: Moves) -> bool:
    leapt = (moves.gains >= CASE_GAIN) & (moves.lasting >= CASE_GAIN - 1e-9)
    return int(lasting_breaks(moves).sum()) >= FEWEST_BROKEN and not leapt.any()
