"""How much cases differ between two runs, and so how the gate would behave at another size."""

import math

import numpy as np
from msgspec import Struct

from gate.model import Floats, Ints
from gate.stats.clusters import Clusters
from gate.stats.power import chance_to_clear, pass_fail_population, units_needed
from gate.stats.values import Tally
from gate.suite.scale import Scale


def within_case_variances(
    scores: Floats, case_of_row: Ints, count: int
) -> tuple[Floats, Floats, Floats]:
    """Return each case's runs, mean, and run-to-run variance (NaN with under two runs)."""
    scored = ~np.isnan(scores)
    scores, cases = scores[scored], case_of_row[scored]
    runs = np.bincount(cases, minlength=count).astype(float)
    means = np.bincount(cases, scores, count) / np.where(runs > 0, runs, np.nan)
    squares = np.bincount(cases, (scores - means[cases]) ** 2, count).astype(float)
    squares[squares < 1e-22 * np.nan_to_num(means) ** 2] = 0
    return runs, means, squares / np.where(runs > 1, runs - 1, np.nan)


class Spread(Struct, frozen=True, kw_only=True):
    shape: Tally  # the units' differences as they were seen
    unit_size: float
    surcharge: float  # units lost to unequal cluster sizes
    lasting: float  # the part of a unit's variance that repeats do not shrink
    noise: float  # a case's run-to-run variance, both sides together
    discordant: float | None  # with independent pass/fail cases: the share that moves in one run
    span: float
    symmetric: bool
    alpha: float

    @classmethod
    def of(
        cls,
        gains: Floats,
        groups: Ints | None,
        *,
        noise: float,
        noise_in_gains: float,
        discordant: float | None,
        scale: Scale,
        symmetric: bool,
        alpha: float,
    ) -> "Spread":
        clusters = None if groups is None else Clusters.of(gains, groups)
        shape = clusters.linearised() if clusters else Tally.of(gains)
        size = len(gains) / shape.size
        variance = shape.variance * shape.size / max(shape.size - 1, 1)
        return cls(
            shape=shape,
            unit_size=size,
            surcharge=clusters.t_surcharge(alpha) if clusters else 0.0,
            lasting=max(0.0, variance - noise_in_gains / size),
            noise=noise,
            discordant=None if clusters else discordant,
            span=scale.span,
            symmetric=symmetric or bool(clusters),  # the clusters' t test has the same power
            alpha=alpha,
        )

    def variance(self, runs: int) -> float:
        return self.lasting + self.noise / runs / self.unit_size

    def population(self, runs: int, gain: float) -> Tally:
        if self.discordant is not None and (runs == 1 or not self.noise):
            return pass_fail_population(self.discordant, max(-1.0, min(gain, 1.0)))
        shape = self.shape if self.shape.variance else Tally(np.array([-1.0, 1.0]), np.ones(2))
        stretch = math.sqrt(self.variance(runs) / shape.variance)
        return Tally((shape.values - shape.mean) * stretch + gain, shape.counts)

    def chance(self, gain: float, threshold: float, cases: int, runs: int, side: int = 1) -> float:
        """Return the chance that the interval lies above the threshold, or with side −1 below."""
        units = max(cases / self.unit_size - self.surcharge, 1)
        population, by_signs = self._facing(side, runs, gain), self.symmetric and side < 0
        return chance_to_clear(population, side * threshold, units, self.alpha, self.span, by_signs)

    def cases(
        self, gain: float, threshold: float, power: float, runs: int, side: int = 1
    ) -> int | None:
        population, by_signs = self._facing(side, runs, gain), self.symmetric and side < 0
        units = units_needed(population, side * threshold, self.alpha, power, self.span, by_signs)
        return units and math.ceil(math.ceil(units + self.surcharge) * self.unit_size)

    def _facing(self, side: int, runs: int, gain: float) -> Tally:
        population = self.population(runs, gain)
        return population if side > 0 else population.mirrored()
