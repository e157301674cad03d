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
    crashed_before: np.ndarray | None = None
    slices: np.ndarray | None = None


class Scenario(NamedTuple):
    draw: Callable[..., Draw]
    loss: float
    lower_is_better: bool = False
    # Its harmless change is no rerun: some cases really get worse, and on average as many better.
    equal_merit: bool = False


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

    return Scenario(draw, 0.05, equal_merit=True)


def shared_effects(sizes):
    def draw(random, n, harmful):
        labels = cluster_labels(random, n, sizes)
        before = random.normal(0.6, 0.15, len(labels))
        shared = random.normal(-0.06 * harmful, 0.08, labels.max() + 1)[labels]
        return Draw(before, before + shared + random.normal(0, 0.1, len(labels)), labels)

    return Scenario(draw, 0.06, equal_merit=True)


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
    "Uneven clusters, 3 runs": Scenario(clustered_repeats, 0.105, equal_merit=True),
    "Crashes hide broken cases": Scenario(crashes_hide_failures, 0.05),
}


def product_rates(random, n):
    """Pass chances shaped like a real product's suite: 72% steady, 16% failing, 12% flaky."""
    kinds = random.choice(3, n, p=[0.72, 0.16, 0.12])
    return np.choose(kinds, [0.99, 0.01, random.uniform(0.2, 0.8, n)])


def product(runs, change=lambda random, rates, labels: rates, groups=None, errors=0.0):
    """A product's suite, in five `slices` or in `clusters`, with a change to its pass chances."""

    def draw(random, n):
        rates = product_rates(random, n)
        labels = cluster_labels(random, n, "equal") if groups == "clusters" else np.arange(n) % 5
        sides = (runs_of(random, each, runs) for each in (rates, change(random, rates, labels)))
        crashed, before = random.random((2, n, runs)) < errors
        return Draw(
            *sides, crashed=crashed, crashed_before=before, **{groups: labels} if groups else {}
        )

    return draw, {}


def graded_with_errors(random, n):
    quality = random.uniform(0.3, 0.9, n)
    crashed, before = random.random((2, n)) < 0.02
    return Draw(*(quality + random.uniform(-0.1, 0.1, (2, n))), None, crashed, before)


def machine(slower):
    def draw(random, n):
        times = random.lognormal(0, 0.5, n) * random.lognormal(0, 0.15, (2, n))
        return Draw(*(times * random.lognormal(0, 0.05, (2, 1)) * [[1], [1 + slower]]))

    return draw, {"metric": "latency"}


def trade(random, rates, labels):
    """Break 3% of the cases for good, and fix as many, on average."""
    chances = np.where(rates > 0.9, 0.03 / 0.72, np.where(rates < 0.1, 0.03 / 0.16, 0))
    return np.where(random.random(len(rates)) < chances, 1 - rates, rates)


def redraw(random, rates, labels):
    return np.where(random.random(len(rates)) < 0.1, product_rates(random, len(rates)), rates)


def three_break(random, rates, labels):
    return np.where((rates > 0.9).cumsum() <= 3, np.where(rates > 0.9, 0, rates), rates)


def hidden_by_a_crash(random, n):
    """A tenth of the cases would fail and crash instead, beside the usual errors on both sides."""
    draw = product(1, errors=0.02)[0](random, n)
    return draw._replace(crashed=draw.crashed | (np.arange(n) % 10 == 0)[:, None])


RULE_SCENARIOS = {
    "Unchanged: 5 slices": product(1, groups="slices"),
    "Unchanged: 5 slices, 3 runs": product(3, groups="slices"),
    "Unchanged: clusters, 5 runs": product(5, groups="clusters"),
    "Unchanged: 2% errors": product(1, groups="slices", errors=0.02),
    "Unchanged: 2% errors, 3 runs": product(3, errors=0.02),
    "Unchanged: 2% errors, graded": (graded_with_errors, {}),
    "Unchanged: latency, machines vary by 5%": machine(0),
    "Equal merit: 3% break and 3% are fixed, 5 runs": product(5, trade),
    "Equal merit: 10% of cases differ, 5 slices, 5 runs": product(5, redraw, "slices"),
    "Worse: 30% of clusters break": product(
        1, lambda _, r, c: r * (c >= 0.3 * (c.max() + 1)), "clusters"
    ),
    "Worse: one slice of 5 breaks": product(1, lambda _, rates, s: rates * (s > 0), "slices"),
    "Worse: three cases break, 5 runs": product(5, three_break),
    "Worse: 10% crash, beside 2% errors": (hidden_by_a_crash, {}),
    "Worse: latency 30% slower": machine(0.3),
}
