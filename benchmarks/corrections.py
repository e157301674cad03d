"""Measure what the corrections for judges and factors buy, and whether `gate plan` keeps its word.

python -m benchmarks.corrections
"""

from multiprocessing import Pool

import numpy as np

import gate
from benchmarks.calibration import compare, percents, rows_of, seeded
from benchmarks.scenarios import SCENARIOS, Draw, product_rates, runs_of
from benchmarks.timing import print_header, print_row


def judge_false_passes(size, tpr, tnr, draws, labels=100, loss=0.05):
    """Return how often a true loss equal to the tolerance passes: as judged, then corrected."""
    random, passes = seeded("judge", size, tpr), []
    for _ in range(draws):
        truth = SCENARIOS["Pass/fail, 8% flip"].draw(random, size, True)[:2]
        judged = Draw(
            *(1.0 * (random.random(size) < np.where(side, tpr, 1 - tnr)) for side in truth)
        )
        tp, tn = random.binomial(labels, (tpr, tnr)).tolist()
        counts = {"tp": tp, "fn": labels - tp, "tn": tn, "fp": labels - tn}
        results = (compare(judged, delta=-loss, judge_counts=each) for each in (None, counts))
        passes.append([result.verdict == "pass" for result in results])
    return np.mean(passes, axis=0)


def factor_coverage(size, levels, draws):
    """Return how often the interval holds the true change of 0: without, then with, the factor."""
    random, held = seeded("factor", size, levels), []
    for _ in range(draws):
        before = random.normal(0.6, 0.1, (size, levels))
        after = before + sum(
            random.normal(0, spread, shape)
            for spread, shape in ((0.1, (size, 1)), (0.02, levels), (0.1, (size, levels)))
        )
        sides = [
            [
                {"id": case, "judge": f"j{level}", "score": score}
                for case, row in enumerate(side.tolist())
                for level, score in enumerate(row)
            ]
            for side in (before, after)
        ]
        limits = (
            gate.compare(*sides, factor=each, config="none").checks[0].ci
            for each in (None, "judge")
        )
        held.append([low <= 0 <= high for low, high in limits])
    return np.mean(held, axis=0)


def plan_against_gate(name, tolerance, draws, pilot=4_000):
    """Return the advised cases, the power promised there, and the power that the gate has."""
    scenario, random = SCENARIOS[name], seeded("plan", name)
    settings = {
        "lower_is_better": scenario.lower_is_better,
        "delta": -scenario.loss if tolerance else None,
    }
    first = scenario.draw(random, pilot, not tolerance)
    sides = rows_of(first.baseline, first.clusters), rows_of(first.candidate, first.clusters)
    detect = None if tolerance else scenario.loss
    check = gate.plan(*sides, detect=detect, config="none", **settings).checks[0]
    advice = next(option for option in check.options if option.runs == check.runs)
    verdicts = [
        compare(scenario.draw(random, advice.cases, not tolerance), **settings).verdict
        for _ in range(draws)
    ]
    passes = verdicts.count("pass") / draws
    return advice.cases, advice.power, passes if tolerance else 1 - passes


def plan_for_a_suite(size, runs, draws, drop=0.05):
    """Return the promised chance to block a drop, and those measured for three kinds of loss.

    Each draw is a suite shaped like a product's, planned from two runs of the unchanged system.
    """
    random, outcomes = seeded("suite", size, runs), []
    for _ in range(draws):
        rates = product_rates(random, size)
        share, order = drop / rates.mean(), random.permutation(size)
        # Just enough cases to make the drop, to the nearest one.
        totals = rates[order].cumsum()
        some = np.isin(np.arange(size), order[totals - rates[order] / 2 < drop * size])
        losses = rates * ~some, rates * (random.random(size) >= share), rates * (1 - share)
        before, rerun, *afters = (runs_of(random, each, runs) for each in (rates, rates, *losses))
        plan = gate.plan(rows_of(before), rows_of(rerun), config="none").checks[0]
        blocked = [compare(Draw(before, after)).verdict != "pass" for after in afters]
        outcomes.append([dict(plan.catches_drop)[drop], *blocked])
    return np.mean(outcomes, axis=0)


def main():
    with Pool() as pool:
        print_header("Judge's TPR, TNR", "Cases", "False pass: as judged / corrected")
        jobs = [
            (size, *rates, 2_000) for rates in ((0.95, 0.9), (0.85, 0.75)) for size in (200, 2_000)
        ]
        for (size, tpr, tnr, _), rates in zip(
            jobs, pool.starmap(judge_false_passes, jobs, 1), strict=True
        ):
            print_row(f"{tpr}, {tnr}", f"{size:,}", percents(rates))
        print()
        print_header("Levels", "Cases", "Coverage: naive / with the factor")
        jobs = [(size, levels, 1_500) for levels in (3, 6) for size in (50, 200, 1_000)]
        for (size, levels, _), rates in zip(
            jobs, pool.starmap(factor_coverage, jobs, 1), strict=True
        ):
            print_row(levels, f"{size:,}", percents(rates))
        print()
        print_header("Scenario", "Goal", "Advised cases", "Power: promised / measured")
        names = (
            "Pass/fail, 8% flip",
            "Pass/fail, cases only break",
            "3 flaky runs",
            "Normal shift",
            "Likert",
            "Log-normal latency",
        )
        jobs = [(name, tolerance, 1_000) for name in names for tolerance in (False, True)]
        for (name, tolerance, _), (cases, *power) in zip(
            jobs, pool.starmap(plan_against_gate, jobs, 1), strict=True
        ):
            print_row(
                name,
                "pass a harmless change" if tolerance else "catch the loss",
                cases,
                percents(power),
            )
        print()
        print_header("Cases", "Runs", "Promised", "Just enough break", "Each may break", "All fall")
        jobs = [(size, runs, 400) for size in (40, 100, 300) for runs in (1, 3, 5)]
        for job, rates in zip(jobs, pool.starmap(plan_for_a_suite, jobs, 1), strict=True):
            print_row(*job[:2], *(percents([rate], 0) for rate in rates))


if __name__ == "__main__":
    main()
