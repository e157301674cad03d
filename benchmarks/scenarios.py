"""Invented evals whose true change is known, for the calibration study.

A scenario draws n cases, either harmless or with a true loss of exactly `loss`. Scores are a table
of cases by runs, with NaN for a run that was not made.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Draw(NamedTuple):
    baseline: np.ndarray
    candidate: np.ndarray
    clusters: np.ndarray | None = None
    crashed: np.ndarray | None = None


class Scenario(NamedTuple):
    draw: Callable[..., Draw]
    loss: float
    lower_is_better: bool = False


def runs_of(random, rates, runs):
    return (random.random((len(rates), runs)) < rates[:, None]).astype(float)


def pass_fail(flips, loss):
    def draw(random, n, harmful):
        broken = flips + loss * harmful
        kinds = random.choice(4, n, p=[flips, broken, 0.85 - flips - broken, 0.15])
        return Draw(np.isin(kinds, (1, 2)).astype(float), np.isin(kinds, (0, 2)).astype(float))

    return Scenario(draw, loss)


def repeats_that_break(random, n, harmful):
    rates = np.where(random.random(n) < 0.2, 0.5, 1.0)
    after = rates * (random.random(n) >= 0.06 * harmful)
    return Draw(runs_of(random, rates, 5), runs_of(random, after, 5))


def flaky_repeats(random, n, harmful):
    rates = random.beta(1.4, 0.6, n)
    return Draw(runs_of(random, rates, 3), runs_of(random, rates * (1 - 0.1 * harmful), 3))


def unequal_repeats(random, n, harmful):
    rates = random.beta(4, 1, n)
    after = runs_of(random, rates * (1 - 0.1 * harmful), 5)
    after[np.arange(5) >= random.integers(1, 6, n)[:, None]] = np.nan
    return Draw(runs_of(random, rates, 1), after)


def collapsing(low, high, jitter):
    def draw(random, n, harmful):
        before = random.uniform(low, high, n)
        after = before + random.uniform(-jitter, jitter, n)
        return Draw(before, after * (random.random(n) >= 0.05 * harmful))

    return Scenario(draw, 0.05 * (low + high) / 2)


def normal_shift(random, n, harmful):
    before = random.normal(0.6, 0.15, n)
    return Draw(before, before + random.normal(-0.08 * harmful, 0.15, n))


def likert(random, n, harmful):
    quality = random.beta(3, 1, n)
    return Draw(*(1.0 + random.binomial(4, quality * f) for f in (1, 1 - 0.1 * harmful)))


def log_normal(random, n, harmful):
    size = random.lognormal(-0.125, 0.5, n)
    return Draw(*(size * random.lognormal(-0.08, 0.4, n) * f for f in (1, 1 + 0.15 * harmful)))


def token_probabilities(random, n, harmful):
    easy = random.beta(0.6, 0.4, n)
    sides = (random.binomial(30, easy) / 30 for _ in range(2))
    return Draw(next(sides), next(sides) * (1 - 0.05 * harmful))


def heavy_tails(random, n, harmful):
    return Draw(*(random.pareto(3, n) + 1 + extra for extra in (0, 0.2 * harmful)))


def cluster_labels(random, n, sizes):
    count = int(np.clip(n // 10, 5, 40))
    weights = {
        "equal": np.ones(count),
        "zipf": 1 / np.arange(1, count + 1),
        "mixed": random.lognormal(0, 0.7, count),
    }[sizes]
    return np.arange(count).repeat(np.maximum(1, (weights / weights.sum() * n).round()).astype(int))


def clusters_that_break(sizes):
    def draw(random, n, harmful):
        labels = cluster_labels(random, n, sizes)
        flips = 0.02
        moves = random.choice(
            [1, -1, 0],
            labels.max() + 1,
            p=[flips, flips + 0.05 * harmful, 1 - 2 * flips - 0.05 * harmful],
        )
        return Draw(1.0 * (moves[labels] <= 0), 1.0 * (moves[labels] >= 0), labels)

    return Scenario(draw, 0.05)


def shared_effects(sizes):
    def draw(random, n, harmful):
        labels = cluster_labels(random, n, sizes)
        before = random.normal(0.6, 0.15, len(labels))
        shared = random.normal(-0.06 * harmful, 0.08, labels.max() + 1)[labels]
        return Draw(before, before + shared + random.normal(0, 0.1, len(labels)), labels)

    return Scenario(draw, 0.06)


def clustered_repeats(random, n, harmful):
    labels = cluster_labels(random, n, "mixed")
    sides = (random.beta(7, 3, labels.max() + 1)[labels] * f for f in (1, 1 - 0.15 * harmful))
    return Draw(*(runs_of(random, rates, 3) for rates in sides), labels)


def crashes_hide_failures(random, n, harmful):
    before, after, *_ = pass_fail(0.02, 0.05).draw(random, n, harmful)
    return Draw(before, after, crashed=harmful & (after < before) & (random.random(n) < 0.8))


SCENARIOS = {
    "Pass/fail, 8% flip": pass_fail(0.04, 0.05),
    "5 runs, 6% of cases break": Scenario(repeats_that_break, 0.06 * 0.9),
    "3 flaky runs": Scenario(flaky_repeats, 0.07),
    "Graded, 5% collapse": collapsing(0.2, 0.95, 0.05),
    "Normal shift": Scenario(normal_shift, 0.08),
    "Likert": Scenario(likert, 0.3),
    "Log-normal latency": Scenario(log_normal, 0.15, lower_is_better=True),
    "Equal clusters, 5% break": clusters_that_break("equal"),
    "Zipf clusters, 5% break": clusters_that_break("zipf"),
    "Pass/fail, cases only break": pass_fail(0.0, 0.03),
    "Pass/fail, 40% flip": pass_fail(0.2, 0.1),
    "1 run against 1 to 5": Scenario(unequal_repeats, 0.08),
    "Similarities near 0.9, 5% collapse": collapsing(0.87, 0.93, 0.02),
    "Token probabilities": Scenario(token_probabilities, 0.03),
    "Heavy-tailed cost": Scenario(heavy_tails, 0.2, lower_is_better=True),
    "Zipf clusters, shared effects": shared_effects("zipf"),
    "Uneven clusters, 3 runs": Scenario(clustered_repeats, 0.105),
    "Crashes hide broken cases": Scenario(crashes_hide_failures, 0.05),
}
