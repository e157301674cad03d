"""Precision, recall, F1 and macro-F1, with the values of scikit-learn's `zero_division=0`.

Each is a mean over classes of a ratio R = A/B of sums over runs. Between two sides, a ratio changes
by exactly (ΔA − R̄·ΔB)/B̄, where a bar is the mean of the two. That splits the change among the
cases that moved, and makes it a weighted mean in which a rare class's cases are the heavy ones.
For recall on single runs the interval is Tango's, on the positive cases. The rest is this project's
own.
"""

import math
from typing import Literal, TypeAlias

import numpy as np
from msgspec import Struct

from gate.model import Floats, Interval, Ints
from gate.stats.distributions import critical_z, normal_p
from gate.stats.values import Estimate
from gate.stats.weights import WeightedRunMean, run_shares, weighted_estimate

LabelStatistic: TypeAlias = Literal["precision", "recall", "f1"]

# How much a run adds to B for the class that it expects, and for the class that it predicts.
_COUNTS = {"precision": (0.0, 1.0), "recall": (1.0, 0.0), "f1": (0.5, 0.5)}
_SMALLEST_ALPHA = 1e-300
# Without this margin, up to 4.4% of losses at the tolerance passed in simulation.
_FOR_UNEQUAL_RATIOS = 1.5


class Labels(Struct, frozen=True):
    """One side's runs. Labels are coded from 0, and so are cases, each of which has a run."""

    expected: Ints
    predicted: Ints
    cases: Ints


class _Ratios:
    """One side's ratio for each class, times that class's share of the mean."""

    def __init__(
        self,
        labels: Labels,
        statistic: LabelStatistic,
        positive: int | None,
        weights: Floats | None,
        classes: int,
    ) -> None:
        shares = run_shares(labels.cases, weights)
        self._labels, self._hits = labels, shares * (labels.expected == labels.predicted)
        self._expected, self._predicted = (count * shares for count in _COUNTS[statistic])
        self.fixed = statistic == "recall"  # whether B is the same whatever is predicted
        expected = np.bincount(labels.expected, minlength=classes) > 0
        counted = expected if positive is None else np.arange(classes) == positive
        self.parts = counted / counted.sum()
        self.sizes = _sums(labels.expected, self._expected, classes)
        self.sizes += _sums(labels.predicted, self._predicted, classes)
        hits = _sums(labels.expected, self._hits, classes)
        self.ratios = self.parts * _over(hits, self.sizes)
        self.value = min(float(self.ratios.sum()), 1.0)

    def hits_by_case(self, of_class: Floats) -> Floats:
        """Return each case's additions to A, summed over classes with these factors."""
        labels = self._labels
        return _sums(labels.cases, self._hits * (self.parts * of_class)[labels.expected])

    def sizes_by_case(self, of_class: Floats) -> Floats:
        """Return the same for B."""
        labels = self._labels
        return _sums(
            labels.cases,
            self._expected * of_class[labels.expected]
            + self._predicted * of_class[labels.predicted],
        )

    def estimate(self, groups: Ints | None) -> Estimate:
        hits = self.hits_by_case(_over(np.ones(len(self.sizes)), self.sizes))
        masses = self.sizes_by_case(_over(self.parts, self.sizes))
        if not masses.any():
            return Estimate(0.0, lambda alpha: (0.0, 1.0), 1.0)
        run = WeightedRunMean(*_bearing(hits, masses, groups), (0.0, 1.0))
        return Estimate.from_limits(self.value, run.limits)


def figure_of(
    labels: Labels, statistic: LabelStatistic, positive: int | None, weights: Floats | None = None
) -> float:
    """Return the figure for the `positive` label, or with none its mean over those expected."""
    return _Ratios(labels, statistic, positive, weights, _classes(positive, labels)).value


def label_estimates(
    baseline: Labels,
    candidate: Labels,
    statistic: LabelStatistic,
    positive: int | None,
    groups: Ints | None = None,
    weights: Floats | None = None,
) -> tuple[Estimate, Estimate, Estimate]:
    """Estimate each side's figure, then their difference. `groups` and `weights` are by case."""
    sides = baseline, candidate
    classes = _classes(positive, *sides)
    before, after = (_Ratios(side, statistic, positive, weights, classes) for side in sides)
    # A hit that becomes a miss keeps half its place in F1's B, unless another class counts it.
    kept = (before.value + after.value) / 4 if statistic == "f1" and positive is not None else 0
    return before.estimate(groups), after.estimate(groups), _change(before, after, groups, 1 - kept)


def label_units(
    labels: Labels, statistic: LabelStatistic, positive: int | None, groups: Ints | None = None
) -> int:
    """Return the cases or clusters that a side's figure rests on. Too few can prove nothing.

    For precision they are those that predict the label, and otherwise those that expect it.
    """
    answers = labels.predicted if statistic == "precision" else labels.expected
    cases = labels.cases if positive is None else labels.cases[answers == positive]
    return int(np.count_nonzero(np.bincount(cases if groups is None else groups[cases])))


def _change(before: _Ratios, after: _Ratios, groups: Ints | None, reach: float) -> Estimate:
    # 0/0 is 0 by convention only: a side that never said yes might be precise when it does.
    if not all(side.parts @ side.sizes for side in (before, after)):
        return Estimate(after.value - before.value, lambda alpha: (-1.0, 1.0), 1.0)
    per_size = _over(np.full(len(before.sizes), 2.0), before.sizes + after.sizes)
    ratios, parts = (before.ratios + after.ratios) / 2, (before.parts + after.parts) / 2
    old, new = (
        side.hits_by_case(per_size) - side.sizes_by_case(ratios * per_size)
        for side in (before, after)
    )
    masses = (before.sizes_by_case(parts * per_size) + after.sizes_by_case(parts * per_size)) / 2
    moves = np.where(np.abs(new - old) > 1e-10 * masses, new - old, 0.0)
    plain = weighted_estimate(*_bearing(moves, masses, groups), reach)
    upper = _stretch(before.sizes, after.sizes, parts)
    # Where B is not fixed, the two ratios were fitted to these cases and use up two of them.
    cases = int(np.count_nonzero(masses))
    lower = upper if before.fixed else upper * math.sqrt(cases / max(cases - 2, 1))

    def stretched(alpha: float, stretch: float) -> Interval:
        stricter = normal_p(critical_z(alpha) * stretch)
        return plain.limits(stricter) if stricter > _SMALLEST_ALPHA else (-1.0, 1.0)

    def limits(alpha: float) -> Interval:
        return stretched(alpha, lower)[0], stretched(alpha, upper)[1]

    z = critical_z(max(plain.p_value, _SMALLEST_ALPHA))
    p_value = normal_p(z / (lower if plain.value > 0 else upper))
    return Estimate(plain.value, limits, p_value).within(-1.0, 1.0)


def _stretch(before: Floats, after: Floats, parts: Floats) -> float:
    """Return how much the cases that did not move widen the interval, where B differs by side.

    For equal ratios, the variance grows by the squared mean of the two B's over their product.
    """
    growth = np.maximum(_over((before + after) ** 2 / 4, before * after), 1)
    return 1 + _FOR_UNEQUAL_RATIOS * (math.sqrt(parts @ growth) - 1)


def _classes(positive: int | None, *sides: Labels) -> int:
    return 1 + max(positive or 0, *(int(max(s.expected.max(), s.predicted.max())) for s in sides))


def _bearing(
    totals: Floats, masses: Floats, groups: Ints | None
) -> tuple[Floats, Floats, Ints | None]:
    """Return the values, weights and groups of the cases that bear on the figure."""
    kept = masses > 0
    return totals[kept] / masses[kept], masses[kept], None if groups is None else groups[kept]


def _sums(places: Ints, values: Floats, length: int = 0) -> Floats:
    return np.bincount(places, values, length).astype(float, copy=False)


def _over(tops: Floats, bottoms: Floats) -> Floats:
    return np.divide(tops, bottoms, out=np.zeros(len(tops)), where=bottoms > 0)
