"""A run stops at the first look where the chance of another verdict is under the stated risk."""

import math

import pytest
from scipy import stats

import gate
from tests.helpers import rows
from tests.stats.test_guards import tango

CASES = 1_000


def run(fixing, breaking, **settings):
    """Fix and break cases at steady rates. Return the counts at each look, and the result."""
    before = rows([0, 1] * (CASES // 2))
    scores = {row["id"]: row["score"] for row in before}
    stop = gate.EarlyStop(before, seed=1, **settings)
    seen, moved, looks = 0, [0, 0], []
    for batch in stop.batches():
        for case in batch:
            seen, score = seen + 1, scores[case]
            moves = moved[score] + 1 <= seen * (fixing, breaking)[score]
            moved[score] += moves
            stop.record(case, 1 - score if moves else score)
        looks.append((seen, *moved))
    return looks, stop.result()


def chances(seen, fixed, broken, delta, alpha):
    """Return each verdict's chance on the whole suite, by the normal forecast of its interval."""
    low, high = tango(CASES, fixed * CASES / seen, broken * CASES / seen, alpha)
    # Half an imagined fix and half an imagined break join the cases seen.
    variance = (fixed + broken + 1) / (seen + 1) - ((fixed - broken) / (seen + 1)) ** 2
    error = math.sqrt(variance * (1 / seen - 1 / CASES))
    fails = stats.norm.cdf(delta or 0, high, error)
    passes = 1 - fails if delta is None else stats.norm.sf(delta, low, error)
    return {"pass": passes, "fail": fails, "inconclusive": 1 - passes - fails}


@pytest.mark.parametrize(
    ("delta", "tried", "verdict", "risk", "fixing", "breaking"),
    [
        (None, 1, "pass", 0.015, 0.05, 0.05),
        (None, 1, "fail", 0.008, 0.03, 0.07),
        (-0.04, 1, "pass", 0.003, 0.05, 0.05),
        (-0.02, 1, "fail", 0.02, 0.02, 0.08),
        (-0.02, 1, "inconclusive", 0.03, 0.04, 0.06),
        (-0.05, 10, "pass", 0.003, 0.05, 0.05),
    ],
)
def test_it_stops_as_soon_as_the_risk_allows_and_no_sooner(
    delta, tried, verdict, risk, fixing, breaking
):
    looks, result = run(fixing, breaking, delta=delta, tried=tried)
    *earlier, last = (1 - chances(*look, delta, 0.05 / tried)[verdict] for look in looks)
    assert last <= risk < min(earlier)
    assert (result.verdict, result.stopped_early.cases_run) == (verdict, looks[-1][0])
