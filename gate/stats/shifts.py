"""Finding where a case's score on main stepped for good, as against wavering."""

import math
from typing import NamedTuple

import numpy as np

from gate.model import Floats, Ints

_FEWEST_ON_A_SIDE = 2
_LEAST_EXPLAINED = 0.7  # of the case's variance, by the step alone
_FALSE_STEPS = 0.05  # how many a whole suite may show by chance


class Shifts(NamedTuple):
    runs_since: Ints  # for each case, the columns from the step on; 0 where there is none
    before: Floats
    after: Floats


def find_shifts(scores: Floats, least: float) -> Shifts:
    """Take a line of scores for each case, newest first, and the smallest step that counts."""
    known, (count, width) = ~np.isnan(scores), scores.shape
    values = np.where(known, scores, 0)
    totals, runs = values.sum(axis=1), known.sum(axis=1)
    squares = (values**2).sum(axis=1) - totals**2 / runs.clip(1)
    shifts = Shifts(np.zeros(count, np.intp), np.zeros(count), np.zeros(count))
    best, newer_at_best = _LEAST_EXPLAINED * squares, np.zeros(count, np.intp)
    newer_total, newer = np.zeros(count), np.zeros(count, np.intp)
    latest = values[np.arange(count), known.argmax(axis=1)]
    for column in range(width - 1):
        newer_total += values[:, column]
        newer += known[:, column]
        older = runs - newer
        after, before = newer_total / newer.clip(1), (totals - newer_total) / older.clip(1)
        explained = (after - before) ** 2 * newer * older / runs.clip(1)
        better = (explained > best) & (np.abs(after - before) >= least)
        better &= np.abs(latest - after) < np.abs(latest - before)
        better &= np.minimum(newer, older) >= _FEWEST_ON_A_SIDE
        found = explained, newer, column + 1, before, after
        for kept, value in zip((best, newer_at_best, *shifts), found, strict=True):
            np.copyto(kept, value, where=better)
    # A flaky case has any number of failures about as often, and all orders of them equally often.
    spread = np.fmax.reduce(scores, axis=1) - np.fmin.reduce(scores, axis=1)
    flaky = 1 + np.count_nonzero((spread >= least) & (shifts.runs_since == 0))
    ways = np.array([[n * math.comb(n, k) for k in range(width + 1)] for n in range(width + 1)])
    for each in shifts:
        each[2 * flaky > _FALSE_STEPS * ways[runs, newer_at_best]] = 0
    return shifts
