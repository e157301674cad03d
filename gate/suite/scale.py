"""The scores that a case could have: their kind, their range, and which end is the worst."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from msgspec import Struct

from gate.errors import GateError
from gate.model import Floats, Interval, Kind
from gate.model.run import Run
from gate.suite.names import is_usage
from gate.suite.scores import Scores
from gate.text import figure, quoted

_USUAL_TOPS = (1, 5, 10, 100)
_ANOTHER_SCALE = 1.5  # how far past the top of one scale a score must be to suggest another
_MANY_BEYOND = 0.3  # with fewer past it, they must be twice as far
_ANOTHER_UNIT = 50  # milliseconds against seconds, less a lot for a real change


class Scale(Struct, frozen=True):
    kind: Kind
    bounds: Interval  # they hold every score seen
    limits: tuple[float | None, float | None]  # those of the bounds that no score could pass
    # How far an unseen case might fall. The candidate has no say, or it could narrow its interval.
    span: float
    reason: str
    lower_is_better: bool
    reach: float | None = None  # in place of the span, where no case could move that far

    @classmethod
    def of(
        cls, scores: Sequence[Scores], lower_is_better: bool, stated: Interval | None, usage: bool
    ) -> "Scale":
        lows, highs = zip(*(_extremes(each.of_rows) for each in scores), strict=True)
        low, high, bounds = lows[0], highs[0], (min(lows), max(highs))
        binary = all(each.share_at_ends == 1 for each in scores)
        scale = partial(cls, lower_is_better=lower_is_better)
        if stated:
            kind: Kind = "pass/fail" if binary and stated == (0, 1) else "graded"
            return scale(kind, stated, stated, stated[1] - stated[0], "the policy sets it")
        if usage and lower_is_better:
            mean = abs(float(np.nansum(scores[0].of_rows))) / max(int(scores[0].runs.sum()), 1)
            reason = "it measures usage, which has no upper bound"
            return scale("amount", bounds, (bounds[0], None), mean / 2 or 1.0, reason)
        if binary:
            return scale("pass/fail", (0.0, 1.0), (0.0, 1.0), 1.0, "every score is 0 or 1")
        if low == 0 and high <= 1:
            bounds = bounds[0], max(bounds[1], 1.0)
            return scale("graded", bounds, bounds, 1.0, "the baseline lies within 0 to 1")
        limits = bounds[0] if low == 0 else None, bounds[1] if high == 0 else None
        reason = f"the baseline lies on {'both sides' if low * high else 'one side'} of 0"
        return scale("graded", bounds, limits, max(high - low, 1.0), reason)

    @property
    def pass_fail(self) -> bool:
        return self.kind == "pass/fail"

    @property
    def is_share(self) -> bool:
        return self.limits == (0, 1)

    @property
    def worst(self) -> float | None:
        return self.limits[self.lower_is_better]

    @property
    def sign(self) -> int:
        """What turns a change into a gain."""
        return -1 if self.lower_is_better else 1

    @property
    def possible_gains(self) -> Interval:
        width = self.bounds[1] - self.bounds[0] or self.span
        best = self.limits[not self.lower_is_better]
        return -np.inf if self.worst is None else -width, np.inf if best is None else width

    def gains(self, before: Floats, after: Floats) -> Floats:
        """Return each case's improvement, with float noise as no change."""
        gains = self.sign * (after - before)
        gains[np.abs(gains) <= 1e-10 * np.abs(before) + 1e-14 * self.span] = 0
        return gains


def _extremes(scores: Floats) -> Interval:
    """Return the lowest and highest score, stretched to hold zero, where scales start."""
    return float(np.fmin.reduce(scores, initial=0)), float(np.fmax.reduce(scores, initial=0))


def refuse_outside(name: str, stated: Interval, run: Run, scores: Scores) -> None:
    low, high = stated
    slack = 1e-6 * (high - low)  # a cosine can come out as 1.0000001
    for row in np.flatnonzero((scores.of_rows < low - slack) | (scores.of_rows > high + slack))[:1]:
        finding = f"{quoted(name)} is {scores.of_rows[row]:g}, outside {low:g}..{high:g}"
        raise GateError(run.place(int(row)), finding, "mend the score, or widen range")


def refuse_another_scale(
    name: str, scale: Scale, stated: bool, run: Run, before: Scores, after: Scores
) -> None:
    """Stop where the likeliest cause of a leap is a new scale or unit."""
    sizes = [] if scale.pass_fail else [np.abs(each.of_rows) for each in (before, after)]
    sizes = [each[each > 0] for each in sizes]
    if not sizes or not all(map(len, sizes)):
        return
    middles = [float(np.partition(each, len(each) // 2)[len(each) // 2]) for each in sizes]
    tops = [next((top for top in _USUAL_TOPS if each.max() <= top), np.inf) for each in sizes]
    small = int(middles[1] < middles[0])
    fractions = tops[small] == 1 and middles[small] < 1
    if stated:  # as when the change itself moves from shares to percentages
        plainly = fractions and max(middles) > 10 and not is_usage(name)
    elif scale.kind == "amount":
        plainly = max(middles) > _ANOTHER_UNIT * min(middles)
    elif scale.lower_is_better:  # a rise, however steep, fails by itself
        plainly = middles[0] > _ANOTHER_SCALE * tops[1]
    else:  # and so does a fall to the lowest marks, but a fall to fractions is a new scale
        many_beyond = (sizes[1] > tops[0]).mean() >= _MANY_BEYOND
        plainly = sizes[1].max() >= _ANOTHER_SCALE * tops[0] * (1 if many_beyond else 2)
        plainly |= fractions and middles[0] > _ANOTHER_SCALE
    if plainly:
        finding = (
            f"{quoted(name)} reaches {figure(sizes[1].max())} here and "
            f"{figure(sizes[0].max())} in the baseline, which looks like another scale"
        )
        fix = "score both runs alike" + ", or if they are, add `range: LOW..HIGH`" * (not stated)
        raise GateError(run.source, finding, fix)
