import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import brentq

import gate
from gate.stats.holm import holm_adjusted, holm_levels
from gate.stats.score import lower_limit
from gate.stats.values import Tally
from tests.helpers import pair, rows

graded = st.lists(
    st.tuples(*[st.integers(0, 20).map(lambda k: k / 20)] * 2), min_size=1, max_size=60
)
counts = st.tuples(st.integers(0, 25), st.integers(0, 25), st.integers(1, 60))
methods = st.sampled_from(["score", "normal", "bootstrap"])


def sides(scores, **columns):
    return [rows(side, **columns) for side in zip(*scores, strict=True)]


@given(graded)
def test_the_reduced_equation_solves_the_defining_ones(scores):
    gains = np.array([after - before for before, after in scores])
    limit = lower_limit(Tally.of(gains), 1.96, 1.5)
    gaps, cap = gains - limit, 1 / (1.5 + limit)

    def pull(tilt):
        return (gaps / (1 + tilt * gaps)).sum()

    tilt = cap if pull(cap) >= 0 else brentq(pull, 0, cap)
    assert tilt * gaps.sum() == approx(1.96**2, rel=1e-6)


@given(graded, methods, st.booleans(), st.sampled_from([0.8, 0.95]))
def test_interval_and_p_value_agree(scores, method, clustered, confidence):
    columns = {"cluster": lambda case: int(case**0.6)} if clustered else {}
    check = gate.compare(*sides(scores, **columns), method=method, confidence=confidence).checks[0]
    low, high = check.ci
    assert (low > 0 or high < 0) == (check.p_value < round(1 - confidence, 9))
    if method == "score":
        assert low <= check.difference <= high
        assert low < high


@given(counts, st.sampled_from(["score", "exact", "normal"]))
def test_swapping_pass_fail_sides_mirrors_the_interval(counts, method):
    fixed, broken, rest = counts
    before, after = pair(fixed + broken + rest, fixed, broken)
    forward, back = (
        gate.compare(*s, method=method).checks[0] for s in ((before, after), (after, before))
    )
    assert forward.ci == approx((-back.ci[1], -back.ci[0]))
    assert (forward.ci[0] > 0 or forward.ci[1] < 0) == (forward.p_value < 0.05)


@given(graded, methods, st.randoms(use_true_random=False))
def test_row_order_changes_nothing(scores, method, random):
    before, after = sides(scores)
    first = gate.compare(before, after, method=method).checks[0]
    random.shuffle(before)
    random.shuffle(after)
    second = gate.compare(before, after, method=method).checks[0]
    assert second.ci == approx(first.ci, abs=1e-12)
    assert second.changed_cases == first.changed_cases


@given(graded, st.sampled_from([1e-20, 1e-6, 1e9]), methods)
def test_a_cost_s_unit_changes_nothing(scores, unit, method):
    def limits(factor):
        scaled = [((before + 2) * factor, (after + 2) * factor) for before, after in scores]
        runs = [[{"id": row["id"], "cost": row["score"]} for row in run] for run in sides(scaled)]
        return np.divide(gate.compare(*runs, metric="cost", method=method).checks[0].ci, factor)

    assert limits(unit) == approx(limits(1), abs=0.05 if method == "bootstrap" else 1e-6)


@given(counts)
def test_one_more_broken_case_never_helps(counts):
    fixed, broken, rest = counts
    before, worse = (
        gate.compare(*pair(fixed + broken + rest, fixed, b)).checks[0].ci
        for b in (broken, broken + 1)
    )
    assert worse[0] < before[0]
    assert worse[1] < before[1]


@given(st.lists(st.floats(0, 0.2), max_size=12))
def test_holm_levels_reject_what_adjusted_p_values_do(p_values):
    alpha = 0.0501234
    by_level = [p < level for p, level in zip(p_values, holm_levels(p_values, alpha), strict=True)]
    assert by_level == [p < alpha for p in holm_adjusted(p_values)]
