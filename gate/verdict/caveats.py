"""What a pass is worth: the signs that do not block, but that somebody should look at."""

from collections.abc import Iterator

import numpy as np

from gate.model.result import Check, Note
from gate.settings.policy import Policy
from gate.suite.pairs import Pairs
from gate.text import counted, quoted
from gate.verdict.collapse import broken_for_good, can_collapse, fall_of, in_points, title_of

_NOTABLE_DROP = 0.05
_MANY_LOST, _FEWEST_LOST = 0.05, 2


def caveats(pairs: Pairs, check: Check, policy: Policy) -> Iterator[Note]:
    sample, graded = pairs.sample, can_collapse(pairs, policy)
    if graded and not pairs.unpaired:
        names, text = broken_for_good(pairs, sample, policy)
        if names:
            fix = "Look at them. To block on this, set `max-broken`."
            yield Note("broke-for-good", "caveat", text, fix)
    for part in [part for part in check.slices if part.suspect][:2]:
        fall = -pairs.scale.sign * part.difference
        size = f" by {in_points(pairs, fall / pairs.scale.span)}" if graded else ""
        text = f"Slice {quoted(part.name, 40)} looks worse{size}, over {counted(part.n, 'case')}."
        fix = "Look at its cases. To block on it, give it an entry under `checks`."
        yield Note("suspect-slice", "caveat", text, fix)
    if graded and (fall := fall_of(pairs, sample)) >= _NOTABLE_DROP:
        text = f"{title_of(pairs)} fell {in_points(pairs, fall)}, which "
        text += "this run cannot tell from chance." if check.delta is None else "`delta` tolerates."
        yield Note("score-fell", "caveat", text, "Look at the cases that got worse.")
    due = pairs.owed | pairs.lost_by_baseline
    attempts = (pairs.candidate.runs + pairs.candidate.lost_runs).clip(1)
    whole = pairs.usable & (pairs.baseline.scored | pairs.unpaired)
    lost = float(np.where(whole, pairs.candidate.lost_runs / attempts, 1)[due].sum())
    if lost >= max(_MANY_LOST * due.sum(), _FEWEST_LOST):
        text = (
            f"{lost / due.sum():.0%} of the runs were lost, removed or changed, and tell nothing."
        )
        yield Note("many-lost", "caveat", text, "Check that this was meant.")
