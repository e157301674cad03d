"""The percentile bootstrap: seeded, independent of row order, in bounded memory."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct

from gate.model import Floats, Interval, Ints, Progress
from gate.stats.clusters import Clusters
from gate.stats.values import Estimate

_BATCH_CELLS = 250_000


class Resampling(Struct, frozen=True):
    seed: int
    smallest_alpha: float
    progress: Progress

    def count(self, costly: bool) -> int:
        """Return enough resamples for ten to fall beyond each limit."""
        return max(1_999 if costly else 9_999, min(math.ceil(20 / self.smallest_alpha), 200_000))


def bootstrap_mean(units: Clusters, resampling: Resampling) -> Estimate:
    """Resample whole clusters. Independent cases are clusters of one."""
    random = np.random.default_rng(resampling.seed)
    # One complex number holds a total and a size, so that they sort and are drawn together.
    ordered = np.sort(units.totals + 1j * units.sizes)
    kinds, counts = np.unique(ordered, return_counts=True)
    by_kind = len(kinds) * 10 < units.count  # then drawing how many of each kind is quicker
    width = len(kinds) if by_kind else units.count
    total = resampling.count(costly=width > 5_000)
    batch = max(1, _BATCH_CELLS // width)
    draws = []
    sums: Any  # complex totals, which numpy's stubs take for one number
    for done in range(0, total, batch):
        size = min(batch, total - done)
        if by_kind:
            sums = random.multinomial(units.count, counts / units.count, size) @ kinds
        else:
            sums = ordered.take(random.integers(units.count, size=(size, width))).sum(axis=1)
        draws.append(sums.real / sums.imag)
        resampling.progress("Resampling", (done + size) / total)
    return _percentiles(units.mean, np.concatenate(draws))


def resample(
    statistic: Callable[[Ints], tuple[float, float]], groups: Ints, resampling: Resampling
) -> tuple[Estimate, Estimate, Estimate]:
    """Bootstrap a statistic of chosen cases on two sides: each side's, then their difference."""
    random = np.random.default_rng(resampling.seed)
    cases = np.arange(len(groups))
    count = int(groups.max()) + 1
    total = resampling.count(costly=True)
    draws = np.empty((total, 2))
    for done in range(total):
        times_drawn = np.bincount(random.integers(count, size=count), minlength=count)
        draws[done] = statistic(cases.repeat(times_drawn[groups]))
        resampling.progress("Resampling", (done + 1) / total)
    before, after = statistic(cases)
    return (
        _percentiles(before, draws[:, 0]),
        _percentiles(after, draws[:, 1]),
        _percentiles(after - before, draws[:, 1] - draws[:, 0]),
    )


def _percentiles(value: float, draws: Floats) -> Estimate:
    draws = np.sort(draws)
    draws[np.abs(draws) <= 1e-12 * np.abs(draws).max()] = 0
    # Adding one keeps a sampled p-value above zero; the limits use the matching ranks.
    tail = min(np.count_nonzero(draws <= 0), np.count_nonzero(draws >= 0))

    def limits(alpha: float) -> Interval:
        rank = max(math.ceil(alpha / 2 * (len(draws) + 1) - 1e-9) - 2, 0)
        return float(draws[rank]), float(draws[-1 - rank])

    return Estimate(value, limits, min(1.0, 2 * (int(tail) + 1) / (len(draws) + 1)))
