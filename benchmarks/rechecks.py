"""Measure what history and rechecks catch, what they cost, and how often main seems to drift.

python -m benchmarks.rechecks [DRAWS]
"""

import sys
from multiprocessing import Pool

import numpy as np

import gate
from benchmarks.calibration import seeded
from benchmarks.timing import print_header, print_row
from gate.model.remembered import Origin
from gate.readers import load_run
from gate.settings.policy import Policy
from gate.suite import resolve
from gate.suite.past import remembered
from gate.verdict.drift import drift_notes

# The shares of cases that always pass, always fail and are flaky, as in two public suites.
STEADY, FLAKY = (0.72, 0.17, 0.11), (0.22, 0.4, 0.38)
SUITES = {
    "96 cases, 11% flaky": {"size": 96, "mix": STEADY},
    "200 cases, 38% flaky": {"size": 200, "mix": FLAKY},
    "200, with no history": {"size": 200, "mix": FLAKY, "earlier": 0},
    "96, graded": {"size": 96, "mix": STEADY, "graded": True},
    "96, in 24 clusters": {"size": 96, "mix": STEADY, "cluster": 4},
    "200, 3 runs on main": {"size": 200, "mix": FLAKY, "repeats": 3},
}
CHANGES = ("unchanged", "equal merit", "main just fell", "six break", "5-point loss")


def chances(random, size, mix):
    kinds = random.choice(3, size, p=mix)
    return np.choose(kinds, [0.99, 0.01, random.uniform(0.1, 0.9, size)])


def systems(random, change, size, mix):
    """Return each case's chance in main's earlier runs, in the baseline and in the candidate."""
    before = chances(random, size, mix)
    # A real change redraws some cases either way. A loss also breaks some outright.
    after = np.where(random.random(size) < 0.06, chances(random, size, mix), before)
    if change in ("main just fell", "5-point loss"):
        after = np.where(random.random(size) < 0.05 / before.mean(), 0.01, after)
    if change in ("unchanged", "six break"):
        after = before.copy()
        after[np.argsort(-before, kind="stable")[: 6 * (change == "six break")]] = 0.01
    return before, after if change == "main just fell" else before, after


def evaluate(random, means, cases, graded=False, cluster=0, repeats=1):
    cases = np.repeat(cases, repeats)
    scores = 1.0 * (random.random(len(cases)) < means[cases])
    if graded:  # a judge's mark for a right or a wrong answer
        scores = (0.25 + 0.6 * scores + random.normal(0, 0.08, len(cases))).clip(0, 1).round(2)
    return [
        {"id": case, "score": score} | ({"cluster": case // cluster} if cluster else {})
        for case, score in zip(cases.tolist(), scores.tolist(), strict=True)
    ]


def trial(change, seed, size, mix, earlier=4, repeats=1, **shape):
    """Return whether one run blocks, whether rechecks do, and the calls for each case."""
    random, every = seeded(change, seed, size), np.arange(size)
    older, before, after = systems(random, change, size, mix)
    baseline, *history = (
        evaluate(random, each, every, repeats=repeats, **shape)
        for each in (before, *[older] * earlier)
    )
    candidate = evaluate(random, after, every, **shape)
    once = gate.compare(baseline, candidate, config="none")
    full = gate.compare(
        baseline,
        candidate,
        history=history,
        recheck=lambda ids: evaluate(random, after, np.array(ids, int), **shape),
        config="none",
    )
    return once.verdict != "pass", full.verdict != "pass", 1 + full.rechecks.calls / size


def drift_alarms(seed, runs, size=60, breaks=0, churn=0.0, weather=0.0, errors=0.0):
    """Play main's runs, each stored after the last. Return which of them raised the alarm."""
    random, policy = seeded("drift", seed), Policy()
    means, cases, stored, alarms = chances(random, 4 * size, STEADY), np.arange(size), [], []
    steady = iter(np.flatnonzero(means[:size] > 0.9).tolist())
    for run in range(runs):
        if breaks and run % breaks == breaks - 1:
            means[next(steady)] = 0.01
        cases = np.where(random.random(size) < churn, (cases + size) % len(means), cases)
        rows = evaluate(random, means * (1 - abs(random.normal(0, weather))), cases)
        rows = [row | {"score": None} if random.random() < errors else row for row in rows]
        stored = [remembered(load_run(rows), stored, policy, Origin())]
        alarms.append(any(drift_notes(resolve(stored, policy, judging=False))))
    return alarms


def _call(function, arguments, keywords):
    return function(*arguments, **keywords)


def main(draws):
    with Pool() as pool:
        print_header("Suite", *CHANGES)
        for name, suite in SUITES.items():
            cells = []
            for change in CHANGES:
                jobs = [(trial, (change, seed), suite) for seed in range(draws)]
                once, full, calls = np.mean(pool.starmap(_call, jobs), axis=0)
                cells.append(f"{100 * once:.1f} / {100 * full:.1f} / {calls:.2f}")
            print_row(name, *cells)
        print()
        print_header("Main, with 60 cases", "Runs that warn of drift")
        for name, shape in {
            "Unchanged": {},
            "Unchanged, with 3% of runs lost": {"errors": 0.03},
            "Unchanged, with 2% of cases replaced in each run": {"churn": 0.02},
            "Unchanged, with a provider that has bad days": {"weather": 0.05},
        }.items():
            jobs = [(drift_alarms, (seed, 100), shape) for seed in range(draws // 10)]
            print_row(name, f"{100 * np.mean(pool.starmap(_call, jobs)):.2f}%")
        jobs = [(drift_alarms, (seed, 30), {"breaks": 3}) for seed in range(draws // 10)]
        alarms = np.mean(pool.starmap(_call, jobs), axis=0)
        cells = [f"{alarms[run - 1]:.0%} at run {run}" for run in (10, 15, 20, 30)]
        print_row("One more case breaks every third run", ", ".join(cells))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000)
