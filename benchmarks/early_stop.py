"""Measure what `gate.EarlyStop` saves, and what it costs in verdicts.

python -m benchmarks.early_stop              invented suites
python -m benchmarks.early_stop FOLDER ...   replay baseline.jsonl and candidate.jsonl in each
"""

import json
import sys
from collections import defaultdict
from multiprocessing import Pool
from pathlib import Path

import numpy as np

import gate
from benchmarks.calibration import percents, rows_of, seeded
from benchmarks.timing import print_header, print_row

# Cases, the delta, and the share of cases that flip under a harmless change.
SUITES = (
    (400, None, 0.1),
    (400, None, 0.2),
    (2_000, None, 0.1),
    (1_000, -0.05, 0.04),
    (1_000, -0.05, 0.1),
    (1_000, -0.05, 0.2),
    (2_000, -0.05, 0.1),
)


def replay(baseline, candidate, seed, **settings):
    """Return the share of cases run, and the verdicts of the stopped and of the whole run."""
    scores = defaultdict(list)
    for row in candidate:
        scores[str(row["id"])].append(row["score"])
    stop, run = gate.EarlyStop(baseline, seed=seed, config="none", **settings), 0
    for case in stop:
        run += 1
        for score in scores[case]:
            stop.record(case, score)
    whole = gate.compare(baseline, candidate, config="none", **settings)
    return run / len(scores), stop.result().verdict, whole.verdict


def simulate(size, delta, flips, change, seed):
    fixed, broken = flips / 2 + max(change, 0), flips / 2 + max(-change, 0)
    kinds = seeded(size, flips, change, seed).choice(3, size, p=[fixed, broken, 1 - fixed - broken])
    return replay(rows_of(1.0 * (kinds != 0)), rows_of(1.0 * (kinds != 1)), seed, delta=delta)


def study(starmap, suite, draws):
    delta = suite[1]
    random = seeded(suite)
    changes = random.choice([0, 1, -1], draws, p=[0.6, 0.2, 0.2]) * random.uniform(0.05, 0.1, draws)
    shares, stopped, whole = map(
        np.array,
        zip(*starmap(simulate, [(*suite, c, i) for i, c in enumerate(changes)]), strict=True),
    )
    # The promised error: a false block without a delta, a false pass at the tolerance with one.
    edge = list(starmap(simulate, [(*suite, delta or 0, draws + i) for i in range(2 * draws)]))
    errors = [
        np.mean([each[side] == ("pass" if delta else "fail") for each in edge]) for side in (1, 2)
    ]
    power = [np.mean(verdicts[changes < 0] == "fail") for verdicts in (stopped, whole)]
    return shares.mean(), np.mean(stopped == whole), errors, power


def main(folders):
    with Pool() as pool:
        if folders:
            print_header("Results", "Cases run", "Same verdict", "Whole run")
        for folder in map(Path, folders):
            sides = [
                list(map(json.loads, (folder / f"{name}.jsonl").read_text().splitlines()))
                for name in ("baseline", "candidate")
            ]
            shares, stopped, whole = zip(
                *pool.starmap(replay, [(*sides, seed) for seed in range(200)]), strict=True
            )
            print_row(
                folder.name,
                percents([np.mean(shares)], 0),
                percents([stopped.count(whole[0]) / 200]),
                whole[0],
            )
        if folders:
            return
        print_header(
            "Cases",
            "Delta",
            "Flips",
            "Calls",
            "Same verdict",
            "Error: stopped / whole",
            "Power: stopped / whole",
        )
        for suite in SUITES:
            calls, same, errors, power = study(pool.starmap, suite, 500)
            size, delta, flips = suite
            print_row(
                f"{size:,}",
                delta or "none",
                percents([flips], 0),
                percents([calls], 0),
                percents([same]),
                percents(errors),
                percents(power, 0),
            )


if __name__ == "__main__":
    main(sys.argv[1:])
