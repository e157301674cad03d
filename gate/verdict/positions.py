"""A pairwise judge's wins, and how much it favours whichever answer it sees first."""

import math

import numpy as np

from gate.model import Floats, Mask
from gate.model.cells import as_scores
from gate.model.result import Note, Preference
from gate.model.run import SHOWN_FIRST
from gate.stats.distributions import normal_p, sign_test_p
from gate.suite.pairs import Pairs
from gate.text import counted

_CLEAR_BIAS = 0.01  # a p-value
_NOTABLE_TILT = 0.05  # what orders that were drawn fairly can add by luck


class Positions:
    def __init__(self, pairs: Pairs) -> None:
        self._side, run = pairs.sample.candidate, pairs.cases.runs[pairs.side]
        rows, places, _ = pairs.rows_of(self._side)
        column = run.fields.get(SHOWN_FIRST, [None] * run.size)
        shares, first = (
            pairs.candidate.of_rows[rows],
            as_scores(column, SHOWN_FIRST, run.place)[rows],
        )

        def by_case(values: Floats | Mask) -> Floats:
            return np.bincount(places, values, len(self._side.cases)).astype(float)

        counts = [by_case(first == order) for order in (0, 1)]
        # Each case's share of the wins when the candidate is shown second, and when first.
        self._second, self._first = (
            by_case(shares * (first == order)) / np.where(count, count, np.nan)
            for order, count in enumerate(counts)
        )
        self._shown_first = float(np.mean(counts[1] / (counts[0] + counts[1]).clip(1)))
        self._known = [each[~np.isnan(each)] for each in (self._first, self._second)]

    @property
    def preference(self) -> Preference:
        scores, (first, second) = self._side.scores, self._known
        wins, ties, losses = (int((np.sign(scores - 0.5) == way).sum()) for way in (1, 0, -1))
        for_first, for_second = (
            int(((way * (self._first - 0.5) > 0) & (way * (0.5 - self._second) > 0)).sum())
            for way in (1, -1)
        )
        is_known = len(first) and len(second)
        return Preference(
            wins=wins,
            ties=ties,
            losses=losses,
            first_wins=float(1 + first.mean() - second.mean()) / 2 if is_known else None,
            both_orders=int((~np.isnan(self._first + self._second)).sum()),
            for_first=for_first,
            for_second=for_second,
        )

    def note(self) -> Note:
        found = self.preference
        if found.first_wins is None:
            text = "The judge's taste for the first or second answer is unknown, with one order."
            return Note("position-bias", "info", text)
        text = f"Position bias: the answer shown first wins {found.first_wins:.0%} of the time."
        if flips := found.for_first + found.for_second:
            text += f" Of {counted(found.both_orders, 'case')} judged in both orders, {flips:,} "
            text += "went with the order, and so cancel out."
        lean = 2 * found.first_wins - 1
        error = math.sqrt(sum(0.25 / len(each) for each in self._known))
        p_value = min(sign_test_p(found.for_first, found.for_second), normal_p(abs(lean) / error))
        if p_value >= _CLEAR_BIAS:
            return Note("position-bias", "info", text)
        if (tilt := lean * (self._shown_first - 0.5)) < _NOTABLE_TILT:
            return Note("position-bias", "warning", text)
        text += (
            f" The candidate was first in {self._shown_first:.0%} of the cases, which adds about "
        )
        text += f"{100 * tilt:.0f} points to its win rate."
        return Note("position-bias", "doubt", text, "Judge each case in both orders.")
