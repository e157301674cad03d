"""Measure the error rates of pass@k, percentiles, F1, weights, win rates and `gate rank`.

python -m benchmarks.figures [--effort 0.1] [--sizes 50 200] [--groups p95 f1]

Among many scenarios the worst is partly bad luck. So each is screened, and the worst few are drawn
again, more often and afresh.
"""

import argparse
import re
from collections import defaultdict
from multiprocessing import Pool

import numpy as np

import gate
from benchmarks.calibration import percents, rows_of, seeded
from benchmarks.statistic_scenarios import HARMLESS, LARGE_LOSS, LOSS, SCENARIOS
from benchmarks.timing import print_header, print_row

DRAWS = {20: (100, 1_000), 50: (150, 1_500), 200: (150, 1_500), 2_000: (40, 500)}
REDRAWN = 2
RUNS_RANKED = (2, 5, 20)


def settings_of(name):
    scenario = SCENARIOS[name]
    if scenario.statistic == "quantile":
        statistic = f"p{100 * scenario.level:g}"
        return {"statistic": statistic, "lower_is_better": scenario.lower_is_better}
    if scenario.statistic == "preference":
        return {"preference": "score"}
    if scenario.statistic in ("precision", "recall", "f1"):
        if scenario.positive is None:
            return {"statistic": "macro-f1"}
        return {"statistic": scenario.statistic, "positive": scenario.positive}
    return {"statistic": scenario.statistic}


def group_of(name):
    statistic = settings_of(name).get("statistic", "win rate")
    return {"mean": "weights"}.get(statistic, re.sub(r"(?<=[@^])\d+", "k", statistic))


def outcome(name, draw, **settings):
    """Return the verdict, or None where the gate refuses the draw, as one with no positive case."""
    sides = []
    for index, scores in enumerate((draw.baseline, draw.candidate)):
        if scores is None:
            continue
        rows = rows_of(scores, draw.clusters, metric="output" if draw.expected else "score")
        for field, values in (
            ("expected", draw.expected and draw.expected[index]),
            ("weight", draw.weights),
        ):
            for row in () if values is None else rows:
                row[field] = float(values[row["id"]])
        sides.append(rows)
    settings |= settings_of(name) | {"weight": None if draw.weights is None else "weight"}
    try:
        return gate.compare(*sides, config="none", **settings).verdict
    except gate.GateError:
        return None


def rate(name, size, severity, draws, salt=0):
    """Return how often a loss equal to the tolerance passes, or how often another change fails."""
    scenario, random, count = SCENARIOS[name], seeded(name, size, severity, salt), 0
    for _ in range(draws):
        draw = scenario.draw(random, size, severity)
        if severity == LOSS:
            gain = (draw.truth[1] - draw.truth[0]) * (-1 if scenario.lower_is_better else 1)
            count += outcome(name, draw, delta=float(gain)) == "pass"
        else:
            count += outcome(name, draw) == "fail"
    return count / draws


def worst(pool, names, size, severity, effort):
    screen, again = (max(round(count * effort), 1) for count in DRAWS[size])
    rates = pool.starmap(rate, [(name, size, severity, screen) for name in names], 1)
    suspects = [names[index] for index in np.argsort(rates)[::-1][:REDRAWN]]
    rates = pool.starmap(rate, [(name, size, severity, again, 1) for name in suspects], 1)
    return max(zip(rates, suspects, strict=True))


def ranks_one_lower(count, size, draws):
    """Return how often any of several equal runs is called worse than the best."""
    random, wrong = seeded("rank", count, size), 0
    for _ in range(draws):
        runs = random.random((count, size)) < random.beta(1.5, 0.6, size)
        ranking = gate.rank(*(rows_of(1.0 * each) for each in runs), config="none")
        wrong += any(each.worse for each in ranking.runs)
    return wrong / draws


def main():
    groups = defaultdict(list)
    for name in SCENARIOS:
        groups[group_of(name)].append(name)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=1, help="the share of the draws to make")
    parser.add_argument("--sizes", nargs="+", type=int, default=list(DRAWS), choices=DRAWS)
    parser.add_argument("--groups", nargs="+", default=[*groups, "rank"])
    options = parser.parse_args()
    sizes, effort, notable = options.sizes, options.effort, []
    print(f"In percent, at {sizes} cases\n")
    print_header("Statistic", "Scenarios", "Worst false pass", "Worst false block", "Mean power")
    with Pool() as pool:
        for group in filter(groups.__contains__, options.groups):
            names, cells = groups[group], []
            for severity in (LOSS, HARMLESS):
                found = [worst(pool, names, size, severity, effort) for size in sizes]
                cells.append(percents(share for share, _ in found))
                notable += [
                    (*each, n) for each, n in zip(found, sizes, strict=True) if each[0] > 0.035
                ]
            jobs = [
                [(name, n, LARGE_LOSS, max(round(20 * effort), 1)) for name in names] for n in sizes
            ]
            power = percents((np.mean(pool.starmap(rate, each, 1)) for each in jobs), 0)
            print_row(group, len(names), *cells, power)
        for count in RUNS_RANKED if "rank" in options.groups else ():
            jobs = [
                (count, size, max(round(DRAWS[size][1] * effort * 2 / count), 1)) for size in sizes
            ]
            print_row(
                f"rank, {count} equal runs",
                1,
                "",
                percents(pool.starmap(ranks_one_lower, jobs, 1)),
                "",
            )
    for share, name, size in notable:
        print(f"{share:.1%}: {name}, at {size:,} cases")


if __name__ == "__main__":
    main()
