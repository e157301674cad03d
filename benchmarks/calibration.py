"""Measure the gate's error rates and power by simulation, through `gate.compare`.

python -m benchmarks.calibration [--effort 0.1] [--parts rules score]
"""

import argparse
import zlib
from multiprocessing import Pool
from typing import NamedTuple

import numpy as np
from scipy import stats

import gate
from benchmarks.scenarios import RULE_SCENARIOS, SCENARIOS
from benchmarks.timing import print_header, print_row

SIZES = (20, 50, 200, 2_000)
DRAWS = {
    "rules": (3_000, 3_000, 1_500, 400),
    "score": (2_500, 2_500, 1_500, 600),
    "normal": (300, 300, 200, 60),
    "bootstrap": (200, 200, 100, 40),
}


class Rates(NamedTuple):
    false_pass: float  # of a loss equal to the tolerance
    fails: float  # of a harmless change, with no delta
    inconclusive: float  # likewise
    fails_by_interval: float
    power: float
    t_power: float


def seeded(*parts):
    return np.random.default_rng(zlib.crc32(repr(parts).encode()))


def rows_of(scores, clusters=None, crashed=None, slices=None, metric="score"):
    scores = scores.reshape(len(scores), -1)
    cases, _ = made = np.nonzero(~np.isnan(scores))
    if crashed is not None:
        scores = np.where(crashed.reshape(len(scores), -1), np.nan, scores)
    pairs = zip(cases.tolist(), scores[made].tolist(), strict=True)
    rows = [{"id": case, metric: score} for case, score in pairs]
    for field, labels in (("cluster", clusters), ("slice", slices)):
        for row, label in zip(rows, () if labels is None else labels[cases].tolist(), strict=False):
            row[field] = label
    return rows


def compare(draw, metric="score", **settings):
    sides = (
        rows_of(scores, draw.clusters, crashed, draw.slices, metric)
        for scores, crashed in (
            (draw.baseline, draw.crashed_before),
            (draw.candidate, draw.crashed),
        )
    )
    return gate.compare(*sides, metric=metric, config="none", **settings)


def t_test_finds_loss(draw, sign):
    """The paired t test on the cases with scores, or on cluster totals where there are clusters."""
    before, after = (np.nanmean(side.reshape(len(side), -1), axis=1) for side in draw[:2])
    gains = sign * (after - before)
    gains = gains if draw.crashed is None else gains[~draw.crashed]
    gains = gains if draw.clusters is None else np.bincount(draw.clusters, gains)
    error = gains.std(ddof=1) / len(gains) ** 0.5
    return gains.mean() + stats.t.ppf(0.975, len(gains) - 1) * error < 0


def measure(name, size, method, draws):
    scenario, random = SCENARIOS[name], seeded(name, size)
    sign = -1 if scenario.lower_is_better else 1
    settings = {"method": method, "lower_is_better": scenario.lower_is_better}
    outcomes = []
    for _ in range(draws):
        harmful = scenario.draw(random, size, True)
        tolerated = compare(harmful, delta=-scenario.loss, **settings)
        harmless = compare(scenario.draw(random, size, False), **settings)
        outcomes.append(
            (
                tolerated.verdict == "pass",
                harmless.verdict == "fail",
                harmless.verdict == "inconclusive",
                max(sign * limit for limit in harmless.checks[0].ci) < 0,
                max(sign * limit for limit in tolerated.checks[0].ci) < 0,
                t_test_finds_loss(harmful, sign),
            )
        )
    return Rates(*np.mean(outcomes, axis=0))


def blocks(name, size, draws):
    """Return how often a rule's scenario fails, and how often it is inconclusive."""
    (draw, settings), random = RULE_SCENARIOS[name], seeded(name, size)
    verdicts = [compare(draw(random, size), **settings).verdict for _ in range(draws)]
    return verdicts.count("fail") / draws, verdicts.count("inconclusive") / draws


def many_metrics(size, draws, count=20):
    """Return the same for the gate as a whole, when none of its noisy metrics changed."""
    random, names = seeded("metrics", size), [f"m{index}" for index in range(count)]
    verdicts = []
    for _ in range(draws):
        sides = random.random((2, size, count))
        sides[:, :, ::2] = sides[:, :, ::2] < 0.7  # half are pass/fail
        rows = [
            [dict(zip(names, row, strict=True), id=i) for i, row in enumerate(s)]
            for s in sides.tolist()
        ]
        verdicts.append(gate.compare(*rows, metric=names, config="none").verdict)
    return verdicts.count("fail") / draws, verdicts.count("inconclusive") / draws


def percents(values, digits=1):
    return " / ".join(f"{100 * value:.{digits}f}" for value in values)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=1, help="the share of the draws to make")
    parser.add_argument("--parts", nargs="+", default=list(DRAWS))
    options = parser.parse_args()
    with Pool() as pool:
        for part in options.parts:
            draws = [round(count * options.effort) for count in DRAWS[part]]
            print(f"\n{part}, in percent, at {SIZES} cases with {draws} draws\n")

            def at_each_size(function, arguments, draws=draws):
                jobs = [arguments(*each) for each in zip(SIZES, draws, strict=True)]
                return list(zip(*pool.starmap(function, jobs[::-1], 1)[::-1], strict=True))

            if part == "rules":
                print_header("Scenario", "Fails", "Inconclusive")
                for name in RULE_SCENARIOS:
                    rates = at_each_size(blocks, lambda size, n, name=name: (name, size, n))
                    print_row(name, *map(percents, rates))
                rates = at_each_size(many_metrics, lambda size, n: (size, n // 3))
                print_row("Unchanged: 20 noisy metrics", *map(percents, rates))
                continue
            harmless = ("Harmless: fails", "Inconclusive", "Fails by the interval")
            print_header("Scenario", "False pass", *harmless, "Power", "t test's power")
            for name in SCENARIOS:
                rates = at_each_size(measure, lambda size, n, s=name, m=part: (s, size, m, n))
                label = name + " †" * SCENARIOS[name].equal_merit
                print_row(label, *map(percents, rates[:4]), *(percents(r, 0) for r in rates[4:]))


if __name__ == "__main__":
    main()
