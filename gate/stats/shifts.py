"""Finding where a case's score on main stepped for good, as against wavering."""

from typing import NamedTuple

import numpy as np

from gate.model import Floats, Ints

_FEWEST_ON_A_SIDE, _FEWEST_PAIRINGS = 2, 9  # three runs against three, or two against five


class Shifts(NamedTuple):
    runs_since: Ints  # for each case, the columns from the step on; 0 where there is none
    before: Floats
    after: Floats


def find_shifts(scores: Floats, least: float) -> Shifts:
    """Take a line of scores for each case, newest first, and the smallest step that counts."""
    known, count = ~np.isnan(scores), len(scores)
    values = np.where(known, scores, 0)
    totals, runs = values.sum(axis=1), known.sum(axis=1)
    shifts = Shifts(np.zeros(count, np.intp), np.zeros(count), np.zeros(count))
    clearest, newer_total, newer = np.zeros(count), np.zeros(count), np.zeros(count, np.intp)
    for column in range(scores.shape[1] - 1):
        newer_total += values[:, column]
        newer += known[:, column]
        older = runs - newer
        after, before = newer_total / newer.clip(1), (totals - newer_total) / older.clip(1)
        step = np.abs(after - before)
        enough = (np.minimum(newer, older) >= _FEWEST_ON_A_SIDE) & (
            newer * older >= _FEWEST_PAIRINGS
        )
        clarity = step**2 * newer * older * (enough & (step >= least))
        better = clarity > clearest
        for kept, value in zip(
            (clearest, *shifts), (clarity, column + 1, before, after), strict=True
        ):
            np.copyto(kept, value, where=better)
    return shifts
