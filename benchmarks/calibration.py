"""Measure the gate's error rates and power by simulation, through `gate.compare`.

python -m benchmarks.calibration [--effort 0.1] [--methods score]
"""

import argparse
import zlib
from multiprocessing import Pool
from typing import NamedTuple

import numpy as np
from scipy import stats

import gate
from benchmarks.scenarios import SCENARIOS
from benchmarks.timing import print_header, print_row

SIZES = (20, 50, 200, 2_000)
DRAWS = {
    "score": (6_000, 6_000, 6_000, 3_000),
    "normal": (1_000,) * 3 + (500,),
    "bootstrap": (500,) * 3 + (150,),
}


class Rates(NamedTuple):
    false_pass: float  # of a loss equal to the tolerance
    false_block: float  # of a harmless change, with no delta
    power: float
    t_power: float


def seeded(*parts):
    return np.random.default_rng(zlib.crc32(repr(parts).encode()))


def rows_of(scores, clusters=None, crashed=None):
    scores = scores.reshape(len(scores), -1)
    cases, _ = made = np.nonzero(~np.isnan(scores))
    values = np.where(crashed[cases], np.nan, scores[made]) if crashed is not None else scores[made]
    pairs = zip(cases.tolist(), values.tolist(), strict=True)
    if clusters is None:
        return [{"id": case, "score": score} for case, score in pairs]
    labels = clusters.tolist()
    return [{"id": case, "score": score, "cluster": labels[case]} for case, score in pairs]


def compare(draw, **settings):
    sides = (
        rows_of(draw.baseline, draw.clusters),
        rows_of(draw.candidate, draw.clusters, draw.crashed),
    )
    return gate.compare(*sides, config="none", **settings)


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
        outcomes.append(
            (
                tolerated.verdict == "pass",
                compare(scenario.draw(random, size, False), **settings).verdict != "pass",
                max(sign * limit for limit in tolerated.checks[0].ci) < 0,
                t_test_finds_loss(harmful, sign),
            )
        )
    return Rates(*np.mean(outcomes, axis=0))


def many_metrics(size, draws, count=20):
    """Return how often the gate as a whole blocks when none of its metrics changed."""
    random, names = seeded("metrics", size), [f"m{index}" for index in range(count)]
    blocked = 0
    for _ in range(draws):
        sides = random.random((2, size, count))
        sides[:, :, ::2] = sides[:, :, ::2] < 0.7  # half are pass/fail
        rows = [
            [dict(zip(names, row, strict=True), id=i) for i, row in enumerate(s)]
            for s in sides.tolist()
        ]
        blocked += gate.compare(*rows, metric=names, config="none").verdict != "pass"
    return blocked / draws


def percents(values, digits=1):
    return " / ".join(f"{100 * value:.{digits}f}" for value in values)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=1, help="the share of the draws to make")
    parser.add_argument("--methods", nargs="+", default=list(DRAWS))
    options = parser.parse_args()
    with Pool() as pool:
        for method in options.methods:
            draws = [round(count * options.effort) for count in DRAWS[method]]
            print(f"\n`{method}`, in percent, at {SIZES} cases with {draws} draws\n")
            print_header("Scenario", "False pass", "False block", "Power", "t test's power")
            for name in SCENARIOS:
                jobs = [
                    (name, size, method, count) for size, count in zip(SIZES, draws, strict=True)
                ]
                passes, blocks, power, t_power = zip(
                    *pool.starmap(measure, jobs[::-1], 1)[::-1], strict=True
                )
                print_row(
                    name,
                    percents(passes),
                    percents(blocks),
                    percents(power, 0),
                    percents(t_power, 0),
                )
            if method == "score":
                jobs = [(size, count // 3) for size, count in zip(SIZES, draws, strict=True)]
                print_row(
                    "20 unchanged metrics", "", percents(pool.starmap(many_metrics, jobs)), "", ""
                )


if __name__ == "__main__":
    main()
