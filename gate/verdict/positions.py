"""A pairwise judge's wins, and how much it favours whichever answer it sees first."""

from collections.abc import Iterator

import numpy as np

from gate.model.cells import as_scores
from gate.model.result import Note, Preference
from gate.model.run import SHOWN_FIRST
from gate.stats.distributions import sign_test_p
from gate.suite.pairs import Pairs
from gate.text import counted

_CLEAR_BIAS = 0.01  # a p-value


def preference_of(pairs: Pairs) -> Preference:
    side, run = pairs.sample.candidate, pairs.cases.runs[pairs.side]
    rows, places, _ = pairs.rows_of(side)
    shares = pairs.candidate.of_rows[rows]
    first = as_scores(run.fields.get(SHOWN_FIRST, [None] * run.size), SHOWN_FIRST, run.place)[rows]
    means = []  # each case's share of the wins when it is shown second, and when first
    for order in (0, 1):
        count = np.bincount(places, first == order, len(side.cases))
        total = np.bincount(places, shares * (first == order), len(side.cases))
        means.append(total / np.where(count, count, np.nan))
    second_place, first_place = means
    both = ~np.isnan(first_place + second_place)
    is_known = not any(np.isnan(each).all() for each in means)
    lean = float(np.nanmean(first_place) - np.nanmean(second_place)) if is_known else None
    for_first, for_second = (
        int(((way * (first_place - 0.5) > 0) & (way * (0.5 - second_place) > 0)).sum())
        for way in (1, -1)
    )
    wins, ties, losses = (int((np.sign(side.scores - 0.5) == way).sum()) for way in (1, 0, -1))
    return Preference(
        wins=wins,
        ties=ties,
        losses=losses,
        first_wins=None if lean is None else (1 + lean) / 2,
        both_orders=int(both.sum()),
        for_first=for_first,
        for_second=for_second,
    )


def position_notes(preference: Preference) -> Iterator[Note]:
    if preference.first_wins is None:
        text = "The judge's taste for the first or second answer is unknown, with only one order."
        yield Note("position-bias", "info", text)
        return
    text = f"Position bias: the answer shown first wins {preference.first_wins:.0%} of the time."
    flips = preference.for_first, preference.for_second
    if any(flips):
        text += (
            f" Of {counted(preference.both_orders, 'case')} judged in both orders, "
            f"{sum(flips):,} went with the order, and so cancel out."
        )
    is_clear = sign_test_p(*flips) < _CLEAR_BIAS
    yield Note("position-bias", "warning" if is_clear else "info", text)
