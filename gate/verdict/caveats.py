"""What a pass is worth: the signs that do not block, but that somebody should look at."""

from collections.abc import Iterator

import numpy as np

from gate.estimators.means import default_estimate
from gate.model.result import Check, Note
from gate.settings.policy import Policy
from gate.suite.pairs import Pairs
from gate.text import counted, figure, listed, quoted
from gate.verdict import collapse
from gate.verdict.rechecks import outcomes_of
from gate.verdict.rules import names_of

_NOTABLE_DROP = 0.05
_NOTABLE_SHARE = 0.3  # of the baseline, for a percentile
_MANY, _FEWEST = 0.05, 2  # a share of the cases, and a number
_SHARES = ("labels", "preference")  # figures that run from 0 to 1, though they cannot collapse
_NONE = np.zeros(0, bool)
_LOOK = "Look at the cases that got worse."


def caveats(pairs: Pairs, check: Check, policy: Policy) -> Iterator[Note]:
    for code, text, fix in (*_about_losses(pairs, check, policy), *_about_gaps(pairs)):
        yield Note(code, "caveat", text, fix)


def _about_losses(pairs: Pairs, check: Check, policy: Policy) -> Iterator[tuple[str, str, str]]:
    sample, scale, graded = pairs.sample, pairs.scale, collapse.can_collapse(pairs)
    if graded and not pairs.unpaired:
        names, text = collapse.broken_for_good(pairs, sample, policy)
        verb = "set" if policy.max_broken is None else "lower"
        if names:
            yield "broke-for-good", text, f"Look at them. To block on this, {verb} `max-broken`."
        elif scale.pass_fail and (broke := outcomes_of(pairs).get("broke for good", _NONE)).any():
            names = names_of(pairs.suite, sample.candidate.cases[broke], policy)
            text = f"{counted(broke.sum(), 'case')} broke for good: {listed(names, 5)}."
            yield "broke-for-good", text, "Look at them. Main has too few runs to be sure of them."
    # Among many slices, even a wiped-out one can fall short of being a suspect.
    far = -collapse.SLICE_DROP * scale.span if graded else -np.inf
    bad = [
        part
        for part in check.slices
        if part.suspect or (scale.sign * part.difference <= far and part.p_value < collapse.SLICE_P)
    ]
    for part in sorted(bad, key=lambda part: part.p_value)[:2]:
        fall = collapse.moved(pairs, -scale.sign * part.difference / scale.span)
        text = f"Slice {quoted(part.name, 200)} looks worse{f': {fall}' * graded}"
        fix = "Look at its cases. To block on it, give it a check beside the whole suite's."
        yield "suspect-slice", f"{text} over its {counted(part.n, 'case')}.", fix
    if any(note.level == "caveat" and note.code != "added-failing" for note in check.notes):
        return  # a collapse that only warns has said more
    fall_by = 1e-9 - scale.sign * (check.corrected or check).difference / scale.span
    if (graded or pairs.question.figure.kind in _SHARES) and fall_by >= _NOTABLE_DROP:
        why = "this run cannot tell from chance" if check.delta is None else "`delta` tolerates"
        yield "score-fell", f"{collapse.moved(pairs, fall_by)}, which {why}.", _LOOK
    elif pairs.question.figure.kind == "percentile" and check.delta is None:
        before, after = check.baseline.mean, check.candidate.mean
        if scale.sign * (before - after) > _NOTABLE_SHARE * abs(before):
            text = f"{collapse.title_of(pairs)} went from {figure(before)} to {figure(after)}"
            fix = "A tail needs many runs: add cases or repeats."
            yield "score-fell", f"{text}, which this run cannot tell from chance.", fix
    elif policy.factor and check.delta is None:
        gain = default_estimate(sample, scale)
        if gain.limits(policy.alpha)[1] < 0:
            text = f"{collapse.title_of(pairs)} is worse under these levels of `factor`"
            yield "score-fell", f"{text}, though it need not be under others.", _LOOK


def _about_gaps(pairs: Pairs) -> Iterator[tuple[str, str, str]]:
    due, fix = pairs.owed | (pairs.lost_by_baseline & pairs.in_scope), "Check that this was meant."
    compared = pairs.usable & (pairs.baseline.scored | pairs.unpaired)
    shares = [
        s.lost_runs / (s.runs + s.lost_runs).clip(1) for s in (pairs.baseline, pairs.candidate)
    ]
    lost = float(np.where(compared, np.maximum(*shares), 1)[due].sum())
    if is_many(lost, int(due.sum())):
        share = f"{lost / due.sum():.0%} of the runs"
        yield "many-lost", f"{share} were lost, removed or changed, and tell nothing.", fix
    elif lost and not pairs.question.slice:
        slices = pairs.suite.slices.items()
        gone = [name for name, of in slices if due[of].sum() >= _FEWEST and not compared[of].any()]
        if gone:
            yield "many-lost", f"No case could be compared in slice {listed(gone, 3)}.", fix


def is_many(count: float, among: int) -> bool:
    return count >= max(_MANY * among, _FEWEST)
