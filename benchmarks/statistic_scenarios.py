"""Invented evals whose true pass@k, percentile, F1 or the like is known, for the calibration study.

A scenario draws n cases under a change of some severity: none, a loss to use as the tolerance, or
a larger one to measure power on. Each draw holds both sides' true figures. Scores and predicted
labels are tables of cases by runs, with NaN for a run that was not made. Weights are fixed, so the
truth is that of a suite with the weights that were drawn.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, ndtr, ndtri

from benchmarks.scenarios import cluster_labels, runs_of

HARMLESS, LOSS, LARGE_LOSS = 0, 1, 3


class Draw(NamedTuple):
    baseline: np.ndarray
    candidate: np.ndarray
    truth: tuple[float, float]  # the baseline's figure and the candidate's
    clusters: np.ndarray | None = None
    weights: np.ndarray | None = None
    expected: tuple[np.ndarray, np.ndarray] | None = None  # each side's label for each case


class Scenario(NamedTuple):
    draw: Callable[..., Draw]  # given a generator, the number of cases and the severity
    statistic: str  # mean, quantile, precision, recall, f1, preference, or one such as pass@3
    level: float | None = None  # of a quantile
    positive: int | None = None  # None for macro-F1
    lower_is_better: bool = False


def units_of(random, n, sizes):
    """Return the clusters, if there are any, and each case's independent unit."""
    if sizes is None:
        return None, np.arange(n)
    clusters = np.arange(n) // 4 if sizes == "fours" else cluster_labels(random, n, sizes)
    return clusters, clusters


def shared(draw, units):
    return draw(size=units.max() + 1)[units]


# Weighted means

WEIGHTS = {
    "Log-normal": lambda random, n: random.lognormal(0, 1, n),
    "Zipf": lambda random, n: 1 / random.permutation(np.arange(1, n + 1)),
    "Three at 10×": lambda random, n: np.where(random.permutation(n) < 3, 10.0, 1.0),
    "Three at 100×": lambda random, n: np.where(random.permutation(n) < 3, 100.0, 1.0),
    "A tenth at 10×": lambda random, n: np.where(random.permutation(n) < n // 10, 10.0, 1.0),
}


def weighted(kind, change, sizes=None):
    def draw(random, n, severity):
        clusters, units = units_of(random, n, sizes)
        weights = WEIGHTS[kind](random, len(units))
        before, after, *means = change(random, units, weights, severity)
        truth = tuple(float(np.average(each + 0 * weights, weights=weights)) for each in means)
        return Draw(before, after, truth, clusters, weights)

    return Scenario(draw, "mean")


def moved(random, units, fixed, broken):
    """Return pass/fail scores in which whole units are fixed or broken, and their expectations."""
    luck = shared(random.random, units)[:, None]
    fixed, broken = fixed + np.zeros(len(units)), broken + np.zeros(len(units))
    return 1.0 * (luck >= fixed[:, None]), 1.0 * (luck < 1 - broken[:, None]), 1 - fixed, 1 - broken


def heaviest(weights):
    return (weights >= np.sort(weights)[-3]) & (weights > weights.min())


def any_break(random, units, weights, severity):
    return moved(random, units, 0.04, 0.04 + 0.06 * severity)


def heavy_break(random, units, weights, severity):
    return moved(random, units, 0.01, 0.01 + 0.3 * severity * heaviest(weights))


def heavy_flaky(random, units, weights, severity):
    rates = np.where(heaviest(weights), 0.6, 0.97)
    after = rates * (1 - 0.05 * severity)
    return runs_of(random, rates, 3), runs_of(random, after, 3), rates, after


def heavy_pay_for_light(random, units, weights, severity):
    """Light cases are fixed and heavy ones break, which with no loss cancels exactly."""
    heavy = heaviest(weights)
    odds = weights[heavy].sum() / weights[~heavy].sum()
    broken = min(0.3, 0.3 / odds)
    return moved(random, units, broken * odds * ~heavy, (broken + 0.2 * severity) * heavy)


def graded_shift(random, units, weights, severity):
    before = random.uniform(0.35, 0.75, (len(units), 1))
    change = shared(random.normal, units) * 0.04 + random.normal(0, 0.04, len(units))
    return before, before + change[:, None] - 0.02 * severity, 0.55, 0.55 - 0.02 * severity


CHANGES = {
    "any case breaks": any_break,
    "heavy cases break": heavy_break,
    "heavy cases are flaky": heavy_flaky,
    "heavy cases pay for light ones": heavy_pay_for_light,
    "graded shift": graded_shift,
}
WEIGHT_SCENARIOS = {
    f"{kind} weights, {name}{f', clusters: {sizes}' * bool(sizes)}": weighted(kind, change, sizes)
    for kind in WEIGHTS
    for name, change in CHANGES.items()
    for sizes in {"Log-normal": (None, "zipf"), "Three at 100×": (None, "fours")}.get(kind, [None])
}


# Percentiles

SPREAD, SPIKE = 0.5, 10.0  # of the logarithm of a latency; how many times slower a spike is


@cache
def latency_quantile(level, spikes):
    def excess(log):
        usual, spiked = ndtr(log / SPREAD), ndtr((log - np.log(SPIKE)) / SPREAD)
        return (1 - spikes) * usual + spikes * spiked - level

    return float(np.exp(brentq(excess, -10, 10)))


def scaled(times, severity):
    return times * (1 + 0.15 * severity)


def shifted(times, severity):
    return times + 0.15 * severity


def longer_tail(times, severity):
    return times + 0.5 * severity * np.maximum(times - 1.5, 0)


def tripled(times, severity):
    return times * (1 + 2 * severity / LARGE_LOSS)


def unchanged(times, severity):
    return times


def latency(
    level,
    change=scaled,
    runs=(1, 1),
    noise=0.5,  # the share of the spread that is new in each run
    spikes=(0.0, 0.0),  # the share of runs that spike, and its rise with each step of severity
    whole=False,  # whether spikes strike whole units, not single runs
    trade=0.0,  # a share that starts to spike, while the rest speed up to keep the percentile
    step=None,  # to round to
    sizes=None,
    weights=None,
    ragged=False,
):
    """Log-normal latencies with an effect of each case. `change` must keep their order."""

    def rounded(times):
        return times if step is None else np.round(times / step) * step

    def draw(random, n, severity):
        clusters, units = units_of(random, n, sizes)
        n, luck = len(units), shared(random.random, units)[:, None]
        effects = 0.6 * shared(random.normal, units) + 0.8 * random.normal(size=n)
        sides, truth = [], []
        for count, harm, traded in zip(runs, (0, severity), (0, trade), strict=True):
            logs = (1 - noise**2) ** 0.5 * effects[:, None] + random.normal(0, noise, (n, count))
            share = spikes[0] + spikes[1] * harm
            spiked = (luck if whole else random.random((n, count))) < share + traded
            speed = latency_quantile(level, share) / latency_quantile(level, share + traded)
            times = rounded(
                change(np.exp(SPREAD * logs) * np.where(spiked, SPIKE, 1) * speed, harm)
            )
            if ragged:
                times[np.arange(count) >= random.integers(1, count + 1, n)[:, None]] = np.nan
            sides.append(times)
            truth.append(float(rounded(change(latency_quantile(level, share), harm))))
        return Draw(*sides, tuple(truth), clusters, weights and WEIGHTS[weights](random, n))

    return Scenario(draw, "quantile", level, lower_is_better=True)


def ratings(level, noise, margin):
    """Ratings of 1 to 5. The baseline's percentile is `margin` standard scores above a step."""
    steps = ndtri(level) - margin + (np.arange(4) - (2 if level > 0.2 else 1))

    def draw(random, n, severity):
        quality, falls = (1 - noise**2) ** 0.5 * random.normal(size=(n, 1)), (0, severity**2)
        falls = [fall * 2 * margin for fall in falls]
        sides = (quality + random.normal(0, noise, (n, 1)) - fall for fall in falls)
        truth = tuple(1.0 + np.searchsorted(steps, ndtri(level) - fall) for fall in falls)
        return Draw(*(1.0 + np.searchsorted(steps, side) for side in sides), truth)

    return Scenario(draw, "quantile", level)


def quality(level, collapses):
    """Scores from 0.5 to 1, in three runs, that all fall or of which a few cases fall to 0."""

    def draw(random, n, severity):
        ease = random.normal(0, 0.8, (n, 1))
        before, after = 0.5 + ndtr(ease + random.normal(0, 0.6, (2, n, 3))) / 2
        share, fall = (0.03 * severity, 0) if collapses else (0, 0.03 * severity)
        after = (after - fall) * (random.random((n, 1)) >= share)
        truth = 0.5 + (level - share) / (1 - share) / 2 - fall if level > share else 0.0
        return Draw(before, after, (0.5 + level / 2, truth))

    return Scenario(draw, "quantile", level)


LATENCIES = {
    "slower": {},
    "slower, 3 runs": {"runs": (3, 3)},
    "three times slower": {"change": tripled},
    "shifted, little pairing": {"change": shifted, "noise": 0.95},
    "slower, no noise": {"noise": 0.0},
    "shifted, little noise": {"change": shifted, "noise": 0.1},
    "a longer tail": {"change": longer_tail},
    "more runs spike, 5 runs": {"change": unchanged, "spikes": (0.03, 0.025), "runs": (5, 5)},
    "slower, 5% spike": {"spikes": (0.05, 0)},
    "cases start to spike, 3 runs": {
        "change": unchanged,
        "spikes": (0, 0.04),
        "whole": True,
        "runs": (3, 3),
        "noise": 0.1,
    },
    "most speed up, 3% spike": {"trade": 0.03, "whole": True, "noise": 0.1},
    "whole seconds": {"change": tripled, "step": 1.0},
    "token counts": {"step": 0.05, "noise": 0.2},
    "1 run against 1 to 5": {"runs": (1, 5), "ragged": True},
    "log-normal weights": {"weights": "Log-normal"},
    "three weights at 100×": {"weights": "Three at 100×"},
    "clusters of four": {"sizes": "fours"},
    "equal clusters": {"sizes": "equal"},
    "Zipf clusters, 3 runs": {"sizes": "zipf", "runs": (3, 3)},
    "clusters start to spike": {
        "change": unchanged,
        "spikes": (0, 0.05),
        "whole": True,
        "sizes": "equal",
        "noise": 0.1,
    },
}
QUANTILE_SCENARIOS = {
    **{
        f"p{percent}, {name}": latency(percent / 100, **options)
        for percent in (50, 90, 95, 99)
        for name, options in LATENCIES.items()
    },
    **{
        f"p{percent}, ratings {where}, {kind}": ratings(percent / 100, noise, margin)
        for percent in (5, 50)
        for where, margin in (("on an edge", 0.001), ("by an edge", 0.03), ("near an edge", 0.15))
        for kind, noise in (("steady", 0.15), ("noisy", 0.7))
    },
    "p5, quality falls": quality(0.05, collapses=False),
    "p5, cases collapse": quality(0.05, collapses=True),
}


# Labels


def true_figure(frequencies, confusion, statistic, positive):
    joint = frequencies[:, None] * confusion
    expected, predicted = joint.sum(axis=1), joint.sum(axis=0)
    sizes = {"precision": predicted, "recall": expected, "f1": (expected + predicted) / 2}[
        statistic
    ]
    ratios = np.diag(joint) / np.where(sizes > 0, sizes, 1)
    return float(ratios.mean() if positive is None else ratios[positive])


def classifier(
    statistic, positive, frequencies, confusion, redrawn=0.3, runs=1, sizes=None, weights=None
):
    """`confusion` gives each class's chances of each answer, at a severity or for the baseline.

    A run keeps its case's luck unless it is `redrawn`, and half of a cluster's cases share theirs.
    """

    def draw(random, n, severity):
        clusters, units = units_of(random, n, sizes)
        n = len(units)
        kind, luck = (
            np.where(random.random(n) < 0.5, shared(random.random, units), random.random(n))
            for _ in range(2)
        )
        expected = np.searchsorted(frequencies.cumsum()[:-1], kind)
        tables, sides = (confusion(None), confusion(severity)), []
        for table in tables:
            fresh = random.random((n, runs))
            lucks = np.where(random.random((n, runs)) < redrawn, fresh, luck[:, None])
            # The right answer comes first, so that luck means the same in every class.
            edges = np.array([np.roll(row, -k) for k, row in enumerate(table)]).cumsum(axis=1)
            steps = (lucks[:, :, None] >= edges[expected, None, :-1]).sum(axis=2)
            sides.append(1.0 * ((expected[:, None] + steps) % len(frequencies)))
        truth = tuple(true_figure(frequencies, table, statistic, positive) for table in tables)
        drawn = weights and WEIGHTS[weights](random, n)
        return Draw(*sides, truth, clusters, drawn, (expected, expected))

    return Scenario(draw, statistic, positive=positive)


def binary(statistic, share, recall=0.85, alarms=0.15, caution=1.0, silent=False, **options):
    """`alarms` are false ones for each positive case. A cautious candidate says yes less often."""

    def confusion(severity):
        found, false = recall, alarms * share / (1 - share)
        if severity is not None:
            found, false = found * (1 - 0.08 * severity), false + 0.08 * severity * share
            kept = 0.0 if silent and severity == LARGE_LOSS else caution
            found, false = found * kept, false * kept
        return np.array([[1 - false, false], [1 - found, found]])

    return classifier(statistic, 1, np.array([1 - share, share]), confusion, **options)


def macro(classes, accuracy=0.85, rare=False, **options):
    """Zipf frequencies, with a loss in every class or in the rarest alone."""
    frequencies = 1 / np.arange(1, classes + 1)
    frequencies /= frequencies.sum()
    harm = 0.33 * (np.arange(classes) == classes - 1) if rare else np.full(classes, 0.05)

    @cache
    def confusion(severity):
        right = accuracy * (1 - harm * (severity or 0))
        wrong = frequencies * (1 - np.eye(classes))
        return np.diag(right) + wrong * ((1 - right) / wrong.sum(axis=1))[:, None]

    return classifier("f1", None, frequencies, confusion, **options)


PERFECT = {"recall": 0.995, "alarms": 0.005, "redrawn": 0.0}
BINARIES = {
    "5% positive": (0.05, {}),
    "10% positive": (0.1, {}),
    "30% positive": (0.3, {}),
    "10% positive, near perfect": (0.1, PERFECT),
    "30% positive, near perfect": (0.3, PERFECT),
    "30% positive, weak": (0.3, {"recall": 0.5, "alarms": 0.7, "redrawn": 0.8}),
    "10% positive, falls silent": (0.1, {"silent": True}),
    "30% positive, 3 runs": (0.3, {"runs": 3}),
    "30% positive, log-normal weights": (0.3, {"weights": "Log-normal"}),
    "30% positive, clusters of four": (0.3, {"sizes": "fours"}),
    "30% positive, Zipf clusters": (0.3, {"sizes": "zipf"}),
}
MACROS = {
    "": {},
    ", near perfect": {"accuracy": 0.995, "redrawn": 0.0},
    ", loss in the rarest": {"rare": True},
    ", near perfect, loss in the rarest": {"accuracy": 0.995, "redrawn": 0.0, "rare": True},
    ", weak": {"accuracy": 0.5, "redrawn": 0.8},
    ", 3 runs": {"runs": 3},
    ", equal clusters": {"sizes": "equal"},
    ", log-normal weights": {"weights": "Log-normal"},
}
LABEL_SCENARIOS = {
    **{
        f"{statistic}, {name}": binary(statistic, share, **options)
        for statistic in ("precision", "recall", "f1")
        for name, (share, options) in BINARIES.items()
    },
    "precision, half as many yeses": binary("precision", 0.3, alarms=0.4, caution=0.5),
    "precision, a fiftieth as many yeses": binary("precision", 0.3, alarms=0.4, caution=0.02),
    "precision, a fifth as many yeses": binary("precision", 0.3, alarms=0.4, caution=0.2),
    **{
        f"macro-F1, {classes} classes{name}": macro(classes, **options)
        for classes in (3, 8, 20)
        for name, options in MACROS.items()
    },
}


# pass@k and pass^k


def attempts(statistic, runs, shape=(1.5, 0.6), breaks=False, sizes=None):
    """Each case has a chance to pass. A loss lowers every chance, or breaks whole units."""
    k = int(statistic[5:])

    def figure(chances):
        return chances**k if "^" in statistic else 1 - (1 - chances) ** k

    def draw(random, n, severity):
        clusters, units = units_of(random, n, sizes)
        chances, grid = random.beta(*shape, len(units)), beta_grid(*shape)
        kept = 1 - 0.05 * severity
        after = chances * ((shared(random.random, units) < kept) if breaks else kept)
        truth = figure(grid).mean(), (kept * figure(grid) if breaks else figure(kept * grid)).mean()
        return Draw(runs_of(random, chances, runs), runs_of(random, after, runs), truth, clusters)

    return Scenario(draw, statistic)


@cache
def beta_grid(*shape):
    return betaincinv(*shape, (np.arange(20_000) + 0.5) / 20_000)


ATTEMPT_SCENARIOS = {
    f"{statistic}, {name}": attempts(statistic, **options)
    for statistic in ("pass@3", "pass^3")
    for name, options in {
        "3 runs": {"runs": 3},
        "8 runs": {"runs": 8},
        "hard cases, 5 runs": {"runs": 5, "shape": (0.5, 1.5)},
        "steady cases break": {"runs": 5, "shape": (0.3, 0.03), "breaks": True},
        "clusters break": {"runs": 4, "breaks": True, "sizes": "equal"},
    }.items()
}


# Win rates


def judgments(ties=0.0, orders=1, shape=None, sizes=None):
    """Wins, ties and losses; or with a `shape`, probabilities whose mean is the win rate."""

    def draw(random, n, severity):
        clusters, units = units_of(random, n, sizes)
        rate, luck = 0.5 - 0.05 * severity, shared(random.random, units)[:, None]
        fresh = random.random((len(units), orders))
        luck = np.where(random.random(fresh.shape) < 0.6, luck, fresh)
        shares = (np.sign(rate - luck) + 1) / 2
        shares[np.abs(luck - rate) < ties / 2] = 0.5
        if shape == "lopsided":  # many narrow wins, and a few clear losses
            shares = np.where(luck < rate / 0.6, 0.6, 0.0)
        elif shape:
            shares = betaincinv(shape * rate, shape * (1 - rate), luck)
        return Draw(None, shares, (0.5, rate), clusters)

    return Scenario(draw, "preference")


PREFERENCE_SCENARIOS = {
    "win rate": judgments(),
    "win rate, 30% ties": judgments(0.3),
    "win rate, 70% ties": judgments(0.7),
    "win rate, both orders": judgments(0.2, orders=2),
    "win rate, sure probabilities": judgments(shape=0.3),
    "win rate, unsure probabilities": judgments(shape=10),
    "win rate, lopsided probabilities": judgments(shape="lopsided"),
    "win rate, clusters": judgments(0.2, sizes="equal"),
}

SCENARIOS = ATTEMPT_SCENARIOS | QUANTILE_SCENARIOS | LABEL_SCENARIOS
SCENARIOS |= WEIGHT_SCENARIOS | PREFERENCE_SCENARIOS
